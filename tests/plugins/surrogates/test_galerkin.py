"""Stochastic Galerkin against closed forms and against runs of the same system."""

import numpy as np
import pytest
from scipy import sparse

import calibrum
from forward_cases import NORMAL, analyse, cube, study, uniform

CELLS = 24
GRADIENT = CELLS * sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(CELLS, CELLS - 1))
LAYERS = [
    GRADIENT.T @ sparse.diags_array(1.0 * (np.arange(CELLS) // 12 == k)) @ GRADIENT
    for k in range(2)
]


def scalar():
    return {"matrix": 1, "rhs": 1, "matrix_terms": {"x": 0.5}}


def layers():
    return {
        "matrix": 0 * LAYERS[0],
        "rhs": np.zeros(CELLS - 1),
        "matrix_terms": {"left": LAYERS[0], "right": LAYERS[1]},
        "rhs_terms": {"source": np.ones(CELLS - 1)},
    }


def solve(system, parameters, degree=3):
    return calibrum.create("surrogate", "galerkin", system=system, degree=degree).solve(
        calibrum.Prior(parameters)
    )


def test_a_scalar_equation_has_its_closed_form_moments():
    moments = analyse("moments", solve(scalar, {"x": uniform(-1, 1)}, degree=8)).maps
    assert moments["mean"] == pytest.approx(np.log(3), abs=2e-9)
    assert moments["sd"] ** 2 == pytest.approx(4 / 3 - np.log(3) ** 2, abs=2e-9)


def test_diffusion_matches_the_non_intrusive_result():
    def heads(x):
        ones = np.ones(CELLS - 1)
        return np.array(
            [np.linalg.solve((a * LAYERS[0] + b * LAYERS[1]).toarray(), s * ones) for a, b, s in x]
        )

    parameters = {
        "left": uniform(1, 2),
        "right": {"prior": "loguniform", "low": 0.5, "high": 3},
        "source": {**NORMAL, "mean": 5},
    }
    analyses = [{"kind": "moments"}, {"kind": "sobol"}]
    intrusive, sampled = (
        study(
            heads, parameters, {"kind": "sobol", "runs": runs}, analyses, surrogate=surrogate
        ).run()
        for runs, surrogate in [
            (8, {"kind": "galerkin", "system": layers, "degree": 6}),
            (256, "pce"),
        ]
    )
    assert intrusive.verdict == "verified"
    assert intrusive.summary()["surrogate"]["y"]["error"] < 1e-3
    for path in ("moments/y/mean", "moments/y/sd", "sobol/y/total/left"):
        np.testing.assert_allclose(
            intrusive.read(f"analyses/{path}"), sampled.read(f"analyses/{path}"), rtol=1e-3
        )


def test_a_system_that_is_not_the_model_is_unverified():
    surrogate = {"kind": "galerkin", "system": scalar}
    wrong = study(
        lambda x: 1 / (1 + x[:, 0] / 3),
        {"x": uniform(-1, 1)},
        {"kind": "sobol", "runs": 8},
        surrogate=surrogate,
    )
    assert wrong.run().verdict == "unverified"


@pytest.mark.parametrize(
    ("system", "parameters", "message"),
    [
        (scalar, {"x": NORMAL}, "not positive definite at x = -8"),
        (scalar, {"z": uniform()}, "a term for 'x'"),
        (lambda: {"matrix": [[2, 1], [0, 2]], "rhs": [1, 1]}, cube(1), "symmetric"),
        (
            lambda: {**scalar(), "matrix_terms": dict.fromkeys(cube(9), 0.12)},
            cube(9, -1, 1),
            "not positive definite",
        ),
    ],
)
def test_an_unusable_system_is_refused(system, parameters, message):
    with pytest.raises(calibrum.InputError, match=message):
        solve(system, parameters)
