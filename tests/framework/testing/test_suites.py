"""Each check of the conformance suites passes a right plugin, and fails it once it has a fault."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

from calibrum import Registry, Series, import_file, testing
from calibrum.testing import ranks

WRONG = Path(__file__).parents[2] / "support/wrong_plugins.py"
OPTIONS = {
    "prior": {"low": 1, "peak": 2, "high": 5},
    "design": {"runs": 200},
    "reducer": {"rank": 5},
    "noise": {"sigma": "sigma", "share": 0.05},
    "calibration": {"draws": 50_000, "budget": 50_000},
    "analysis": {"share": 0.2},
    "stage": {"draws": 100, "output": "y", "variant": {"set": {"gain": 3}}},
    "reader": {"file": "run.log", "value": "level", "along": "time"},
    "model": {"times": [0, 1]},
}
ATTRIBUTES = {
    "surrogate": {"tolerance": 0.2},
    "stage": {
        "study": {
            "parameters": {"x": {"prior": "normal", "mean": 0, "sd": 10}, "gain": 1},
            "model": lambda x, gain: {"y": gain * x},
            "observations": {"y": {"value": [2], "noise": {"sigma": 0.1}}},
            "calibration": {"budget": 30},
            "campaign": {"workers": 0},
        },
        "expected": {"mean": 6},
    },
    "analysis": {"expected": {"mean": [0.9, 2.8]}},
    "reader": {"expected": Series([2, 1.5], [0, 0.5])},
    "model": {"values": {"height": 2.0, "rate": np.log(2)}, "expected": {"level": [2, 1]}},
}
FAULTS = """
prior        | flattens       | acts_on_each_element                 | must be an array of shape
prior        | wrong quantile | quantile_inverts_cdf                 | must be p
prior        | unnormalised   | density_integrates_to_cdf            | must integrate
prior        | leaks          | nothing_lies_beyond_the_bounds       | minus infinity
prior        | mirrored       | normal_scores_match_quantiles        | must match
prior        | one way        | stored_values_give_back_their_points | must invert
design       | unseeded       | is_repeatable                        | no randomness
design       | per process    | works_under_mpi                      | another answer
design       | unit cube      | points_follow_the_prior              | outside the prior
design       | diagonal       | points_follow_the_prior              | covariance is wrong
design       | independent    | correlation_is_followed_or_refused   | covariance is wrong
design       | independent    | a_constraint_is_obeyed_or_refused    | outside the prior
design       | trusts runs    | survives_failed_runs                 | outside the prior
surrogate    | units          | predicts_unseen_points               | any units
surrogate    | batch          | predicts_each_point_alone            | any batch
surrogate    | flattering     | does_not_understate_its_error        | held_out
surrogate    | sure           | does_not_understate_its_error        | variance implies
surrogate    | lossy          | can_be_saved_and_loaded              | must rebuild
reducer      | batch          | reduces_each_output_alone            | any batch
reducer      | blind          | keeps_information                    | say little
reducer      | weights        | weights_and_expansion_agree_with_reduce | derivative
reducer      | expand         | weights_and_expansion_agree_with_reduce | must undo
reducer      | state          | can_be_saved_or_fitted_again         | must rebuild
noise        | first sigma    | treats_each_prediction_alone         | any batch
noise        | no log sigma   | density_is_normalised                | missing term
noise        | too wide       | simulated_measurements_whiten_to_standard_normal | disagree
noise        | correlated     | correlated_errors_have_a_root        | must factor
noise        | basis          | agrees_on_a_basis                    | must agree
noise        | hides nan      | a_failed_run_spoils_only_its_own_row | must give NaN
calibration  | overspends     | finds_the_posterior                  | budget of 50,000 has
calibration  | too narrow     | finds_the_posterior                  | posterior is wrong
calibration  | no evidence    | finds_the_posterior                  | not checked
calibration  | wrong prediction | finds_the_posterior                | must map
calibration  | trusts runs    | survives_failed_runs                 | spoils the draws
stage        | ignores variant | finds_the_expected_and_resumes      | findings are wrong
stage        | no evidence    | finds_the_expected_and_resumes       | no check
stage        | clock          | finds_the_expected_and_resumes       | must retrace
analysis     | sorts in place | is_right_on_runs                     | change a copy
analysis     | ignores spread | is_right_on_a_surrogate              | statistics are wrong
analysis     | misaligned     | leaves_failed_runs_out               | statistics are wrong
analysis     | constant       | each_value_has_its_own_statistics    | spoils the others
reader       | swapped        | reads_the_sample                     | misread
reader       | caches         | leaves_the_files_as_they_are         | write nothing
reader       | fragile        | a_cut_file_raises_nothing_but_run_failed | not IndexError
reader       | gullible       | another_kind_of_file_fails_the_run   | was read as
model        | ignores rate   | gives_the_expected_outputs           | outputs are wrong
model        | remembers      | is_repeatable                        | earlier runs
model        | clock          | identity_is_stable                   | no stored run
model        | one process    | works_under_mpi                      | licence
executor     | swallows       | calls_get_their_own_results_and_errors | must reach
"""


@pytest.fixture
def check(tmp_path_factory):
    def run(name, plugin):
        suite = getattr(testing, f"{plugin.role.capitalize()}Conformance")()
        sample = tmp_path_factory.mktemp("sample")
        (sample / "run.log").write_text("time=0 level=2\ntime=0.5 level=1.5\n")
        vars(suite).update(
            ATTRIBUTES.get(plugin.role, {}), plugin=plugin, files=[WRONG], sample=sample
        )
        test = getattr(suite, f"test_{name}")
        test(*(tmp_path_factory.mktemp("work") for _ in inspect.signature(test).parameters))

    return run


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("role", "fault", "name", "message"),
    [[cell.strip() for cell in line.split("|")] for line in FAULTS.strip().splitlines()],
)
def test_a_fault_fails_its_check(check, role, fault, name, message):
    cls, options = Registry([WRONG]).find(role, "faulty"), OPTIONS.get(role, {})
    check(name, cls(**options))
    with pytest.raises(AssertionError, match=message):
        check(name, cls(**options, fault=fault))


@pytest.mark.parametrize(
    ("cls", "name", "message"),
    [
        ("Unregistered", "is_registered", "no hook offers"),
        ("Undocumented", "is_documented", "docstring"),
        ("Drifting", "options_can_be_saved", "options change"),
    ],
)
def test_a_careless_class_fails(check, cls, name, message):
    with pytest.raises(AssertionError, match=message):
        check(name, getattr(import_file(WRONG), cls)(runs=10))


def test_a_launcher_that_cannot_start_is_no_fault_of_a_plugin(check, monkeypatch, tmp_path):
    (mpiexec := tmp_path / "mpiexec").write_text("#!/bin/sh\necho not enough slots >&2; exit 1\n")
    mpiexec.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(ranks, "_job", ranks._job.__wrapped__)
    with pytest.raises(pytest.skip.Exception, match="cannot start 2 ranks: not enough slots"):
        check("works_under_mpi", Registry([WRONG]).find("design", "faulty")(runs=10))
