"""A short simulation-based calibration. benchmarks/simulation_based_calibration.py is longer."""

from simulation_based import trial, uniformity


def test_the_truth_ranks_uniformly():
    trials = [trial(seed) for seed in range(20)]
    assert {verdict for verdict, _ in trials} == {"verified"}
    assert min(uniformity(trials).values()) > 0.002


def test_it_notices_a_noise_level_that_is_too_small():
    trials = [trial(seed, assumed_sigma=0.005) for seed in range(10)]
    assert min(uniformity(trials).values()) < 0.002
