import numpy as np
import pytest
from scipy.optimize import brentq

from calibrum import InputError, Prior, create
from calibrum_plugins.numerics.kernels import KERNELS

CELLS = {"start": 0.0025, "stop": 0.9975, "count": 200}


def field(**options):
    return create(
        "prior", "karhunen-loeve", **{"points": CELLS, "sd": 0.5, "length": 0.3, **options}
    )


def exact_modes(x, count):
    """The exponential kernel on (0, 1), with sd 0.5 and length 0.3, has modes in closed form."""
    c = 1 / 0.3

    def equation(w):
        return (w * w - c * c) * np.sin(w) - 2 * c * w * np.cos(w)

    w = np.array([[brentq(equation, np.pi * i + 1e-6, np.pi * (i + 1))] for i in range(count)])
    shapes = (w * np.cos(w * x) + c * np.sin(w * x)) / np.sqrt((w * w + c * c) / 2 + c)
    return np.sqrt(0.25 * 2 * c / (w * w + c * c)) * shapes


@pytest.mark.parametrize("count", [200, 6000], ids=["whole", "from a subset"])
def test_modes_match_the_closed_form(count):
    x = (np.arange(count) + 0.5) / count
    assert field(points=x, modes=8).basis == pytest.approx(exact_modes(x, 8), abs=2e-3)


def test_all_the_modes_give_the_covariance_of_scattered_points():
    points = np.random.default_rng(0).uniform(size=(40, 3))
    basis = field(points=points, length=[0.3, 1, 2], kernel="matern-3/2", variance=1).basis
    expected = 0.25 * KERNELS["matern-3/2"].matrix(points, points, np.array([0.3, 1, 2]))
    assert basis.T @ basis == pytest.approx(expected, abs=1e-10)


def test_variance_keeps_the_fewest_modes_that_hold_it():
    shares = np.cumsum((field(variance=0.9).basis ** 2).mean(axis=1)) / 0.25
    assert shares[-2] < 0.9 <= shares[-1]


@pytest.mark.parametrize("exponentiate", [False, True])
def test_fields_map_back_to_their_coordinates(exponentiate):
    prior = Prior({"a": 2, "k": field(modes=5, mean=-12.0, exponentiate=exponentiate)})
    points = prior.sample(50, np.random.default_rng(0))
    values = prior.values(points)
    assert prior.names == [f"k[{i}]" for i in range(5)]
    assert ((values["k"] > 0) == exponentiate).all()
    assert prior.points(values) == pytest.approx(points)
    values["k"][0, 7] *= 1.01
    assert np.isnan(prior.points(values)[0]).all()


def test_a_field_has_the_same_bits_in_any_batch():
    marginal, points = field(modes=15), np.random.default_rng(0).normal(size=(67, 15))
    singly = np.vstack([marginal.value(point[None]) for point in points])
    assert (marginal.value(points) == singly).all()
    assert (marginal.value(np.asfortranarray(points)) == singly).all()


def test_points_from_a_file(tmp_path):
    (tmp_path / "mesh.csv").write_text("id,x,y\n1,0,0\n2,0.3,0.4\n")
    marginal = field(points={"file": tmp_path / "mesh.csv", "along": ["x", "y"]}, modes=2)
    assert (marginal.basis.T @ marginal.basis)[0, 1] == pytest.approx(0.25 * np.exp(-0.5 / 0.3))
    assert marginal.value_coordinates().tolist() == [[0, 0], [0.3, 0.4]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `modes` or `variance`"),
        ({"modes": 201}, "only 200"),
        ({"modes": 60, "kernel": "squared-exponential"}, r"only 1\d "),
        ({"modes": 1, "length": [1, 2]}, "2 lengths"),
        ({"modes": 1, "mean": [1, 2]}, "2 means for 200"),
        ({"modes": 1, "points": []}, "one or more"),
        ({"modes": 1, "points": [[0, 1], [2]]}, "as many coordinates"),
        ({"modes": 1, "points": {"start": 0, "stop": 1, "cont": 9}}, "points: .* 'count'\\?$"),
    ],
)
def test_bad_fields_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        field(**options)
