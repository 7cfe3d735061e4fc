"""Surrogates: their accuracy, the honesty of their errors, and saving them."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

import calibrum
from forward_cases import (
    ISHIGAMI_INPUTS,
    ISHIGAMI_SD,
    NORMAL,
    analyse,
    cube,
    fit,
    ishigami,
    runs_of,
    study,
    true_error,
    uniform,
)

MOMENTS = [{"kind": "moments"}]


def wave(x):
    return np.sin(np.outer(1 + 3 * x[:, 0], np.linspace(0, 3, 300))) * (1 + x[:, 1:2])


def test_chaos_recovers_polynomials_of_any_scale():
    prior = calibrum.Prior({"a": scipy.stats.uniform(-1, 2), "b": scipy.stats.norm()})
    x, new = np.split(prior.sample(90, np.random.default_rng(0)), [60])

    def model(x):
        a, b = x.T
        return np.c_[1e9 * (a**3 * b**2 - a), 1e-9 * (5 + b**5), np.full(len(a), 7.0)]

    for shared in (False, True):
        fitted = calibrum.create("surrogate", "pce", degree=5, shared=shared).fit(
            prior, x, model(x)
        )
        np.testing.assert_allclose(fitted.predict(new), model(new), rtol=1e-9)


def test_chaos_finds_a_few_terms_among_a_hundred_inputs():
    def model(x):
        return x[:, 3] + 2 * x[:, 40] * x[:, 77] + x[:, 3] ** 2 * x[:, 40] + np.sin(2 * x[:, 99])

    assert true_error(fit(model, cube(100, -1, 1), 1000), model) < 1e-6


@pytest.mark.parametrize("kind", ["pce", "gp", "multi-element"])
@pytest.mark.parametrize("model", [ishigami, lambda x: np.abs(x[:, 0] + x[:, 1]) + x[:, 2]])
def test_the_reported_error_is_near_the_true_one_and_not_flattering(kind, model):
    fitted = fit(lambda x: model(x) + 0.1 * np.sin(1e4 * x[:, 0]), ISHIGAMI_INPUTS, 150, kind)
    actual = true_error(fitted, lambda x: model(x) + 0.1 * np.sin(1e4 * x[:, 0]))
    assert 0.7 * actual < fitted.error.total < 3 * actual


def test_noise_is_not_learnt_even_from_repeated_points():
    rng = np.random.default_rng(0)
    prior, x, y = runs_of(lambda x: rng.normal(size=len(x)), cube(10), 60)
    fitted = calibrum.create("surrogate", "pce").fit(prior, x.repeat(3, axis=0), y.repeat(3))
    assert fitted.error.total > 0.9


def test_truncation_and_surrogate_errors_are_told_apart():
    few_modes = fit(wave, cube(2), 100, reducer={"kind": "eof", "rank": 2})
    low_degree = fit(wave, cube(2), 100, degree=2, reducer={"kind": "eof", "rank": 12})
    assert few_modes.error.truncation > 100 * few_modes.error.surrogate
    assert low_degree.error.surrogate > 100 * low_degree.error.truncation
    for fitted in (few_modes, low_degree):
        assert fitted.error.total == pytest.approx(true_error(fitted, wave), rel=0.2)


def test_truncation_is_measured_on_runs_that_the_modes_have_not_seen():
    rng = np.random.default_rng(0)
    noise = fit(lambda x: rng.normal(size=(len(x), 400)), cube(2), 20, reducer="eof")
    assert noise.error.truncation > 0.9


def test_the_shortcut_to_the_truncation_error_equals_refitting():
    fitted = fit(wave, cube(2), 30, reducer={"kind": "eof", "rank": 3})
    refitted = replace(fitted, reduction=replace(fitted.reduction, gram=None))
    np.testing.assert_allclose(fitted.error.discarded, refitted.error.discarded, rtol=1e-6)


@pytest.mark.parametrize("size", [30, 300])
def test_eofs_are_the_leading_singular_vectors(size):
    y = wave(runs_of(len, cube(2), 64)[1])[:, :: 300 // size]
    modes = calibrum.create("reducer", "eof", variance=0.99).fit(calibrum.Snapshots(y))
    _, singular, vectors = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
    rank = np.count_nonzero(np.cumsum(singular**2) < 0.99 * np.sum(singular**2)) + 1
    np.testing.assert_allclose(np.abs(modes.modes @ vectors[:rank].T), np.eye(rank), atol=1e-9)
    assert not modes.expand(modes.reduce(y))[:, 0].any()


@pytest.mark.parametrize("kind", ["pce", "gp", "multi-element"])
@pytest.mark.parametrize("reducer", [None, "eof"])
def test_a_saved_surrogate_predicts_the_same(kind, reducer, tmp_path):
    parameters = {"a": scipy.stats.beta(2, 3), "held": 4, "b": scipy.stats.loguniform(0.1, 1)}
    fitted = fit(lambda x: wave(x)[:, ::20], parameters, 40, kind, reducer=reducer)
    fitted.save(tmp_path / "saved.h5")
    loaded = calibrum.load_surrogate(tmp_path / "saved.h5")
    x = fitted.prior.sample(5, np.random.default_rng(0))
    np.testing.assert_allclose(loaded.predict(x), fitted.predict(x), atol=1e-9)
    assert loaded.error.summary() == fitted.error.summary()


def test_a_file_that_is_no_surrogate_is_refused(tmp_path):
    (tmp_path / "other.h5").write_text("text")
    with pytest.raises(calibrum.InputError, match=r"other\.h5 is not a surrogate"):
        calibrum.load_surrogate(tmp_path / "other.h5")


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.ones((5, 3)), np.ones(5), r"shape \(n, 2\)"),
        (np.ones((5, 2)), np.ones(4), "one row of y for each"),
        (np.ones((3, 2)), [1, np.nan, 2], "y is NaN or infinite in 1 of 3 rows, first in row 1"),
    ],
)
def test_bad_runs_are_refused(x, y, message):
    with pytest.raises(calibrum.InputError, match=message):
        calibrum.create("surrogate", "pce").fit(calibrum.Prior(cube(2)), x, y)


@pytest.mark.parametrize(
    ("kind", "options", "level"), [("sparse-grid", {}, 2), ("pce", {"method": "projection"}, 3)]
)
def test_a_sparse_grid_is_exact_for_polynomials_under_any_marginals(kind, options, level):
    prior = calibrum.Prior({"a": scipy.stats.gamma(3), "b": NORMAL, "c": uniform(1, 2)})
    x = calibrum.create("design", "sparse-grid", level=level).points(
        prior, np.random.default_rng(0)
    )

    def model(x):
        return x[:, 0] ** 2 * x[:, 1] + x[:, 2] ** 3 + x[:, 0] * x[:, 2]

    fitted = calibrum.create("surrogate", kind, **options).fit(prior, x[::-1], model(x[::-1]))
    assert max(true_error(fitted, model), fitted.error.total) < 1e-10
    assert analyse("moments", fitted).maps["mean"] == pytest.approx(15 / 4 + 4.5)


def test_an_adaptive_grid_beats_an_even_one_where_inputs_differ():
    def model(x):
        return 1 / (1 + x @ (0.6 / 3.0 ** np.arange(6)))

    errors = [
        true_error(
            study(model, cube(6, -1, 1), {"kind": "sparse-grid", **size}, MOMENTS).run().surrogate,
            model,
        )
        for size in ({"level": 3}, {"runs": 400})
    ]
    assert errors[1] < errors[0] / 3


def test_an_adaptive_grid_finds_an_input_that_does_nothing_alone():
    summary = (
        study(ishigami, ISHIGAMI_INPUTS, {"kind": "sparse-grid", "runs": 300}, MOMENTS)
        .run()
        .summary()
    )
    assert summary["verdict"] == "verified"
    assert summary["analyses"]["moments"]["y"]["sd"] == pytest.approx(ISHIGAMI_SD, rel=1e-3)


def test_a_grid_with_no_checks_is_unverified():
    design = {"kind": "sparse-grid", "level": 2, "checks": 0}
    assert study(lambda x: x[:, 0], cube(2), design, MOMENTS).run().verdict == "unverified"


@pytest.mark.parametrize("jump", [1 / 3, 0.0, 0.2504])
def test_multi_element_chaos_closes_in_on_a_step(jump):
    design = {"kind": "multi-element", "runs": 1000}
    summary = (
        study(lambda x: 1.0 * (x[:, 0] > jump), cube(1, -1, 1), design, MOMENTS).run().summary()
    )
    moments, mean = summary["analyses"]["moments"]["y"], (1 - jump) / 2
    assert moments["mean"] == pytest.approx(mean, abs=1e-6)
    assert moments["sd"] ** 2 == pytest.approx(mean * (1 - mean), abs=1e-6)
    assert summary["surrogate"]["y"]["converged"]
    assert summary["verdict"] == "verified"
    assert summary["runs"]["total"] < 400


@pytest.mark.parametrize("limit", [{"runs": 40}, {"runs": 500, "depth": 3}])
def test_multi_element_chaos_says_when_a_limit_stopped_it(limit):
    design = {"kind": "multi-element", **limit}
    summary = (
        study(lambda x: 1.0 * (x[:, 0] > 1 / 3), cube(1, -1, 1), design, MOMENTS).run().summary()
    )
    assert summary["surrogate"]["y"]["converged"] is False
    assert summary["runs"]["total"] < 100


def test_multi_element_chaos_beats_one_polynomial_at_a_jump():
    def model(x):
        return np.where(x[:, 0] > 0.3, 2 + x[:, 1], np.sin(x[:, 1]))

    pieces = study(model, cube(2), {"kind": "multi-element", "runs": 300}, MOMENTS).run().surrogate
    assert true_error(pieces, model) < true_error(fit(model, cube(2), 300), model) / 4
