"""The bundled debris-flow solver, against conservation, an exact solution, itself and D-Claw."""

import numpy as np
import pytest

import calibrum


@pytest.fixture(scope="module")
def flume(examples):
    return calibrum.import_file(examples / "debris_flow/flume.py")


def mean_distance(a, b):
    """The L1 distance of two series, relative to the second."""
    return np.abs(a - b).sum() / np.abs(b).sum()


@pytest.mark.parametrize("dx", [1, 0.25])
def test_mass_is_conserved_while_the_mixture_drains(flume, dx):
    def mass_and_volume(duration):
        case = flume.Case(duration=duration, kref=1e-8, mu=0.005, dx=dx)
        _, h, _, m, p = flume.simulate(case)[1].T
        assert (h >= 0).all()
        assert ((p >= 0) & (p <= case.density(m) * case.gz * h * (1 + 1e-12))).all()
        return case.dx * (case.density(m) * h).sum(), case.dx * h.sum()

    (mass, volume), (later_mass, later_volume) = mass_and_volume(0), mass_and_volume(4)
    assert 2 * volume == pytest.approx(9.9, abs=0.01)
    assert later_mass == pytest.approx(mass, rel=1e-10)
    assert abs(later_volume / volume - 1) > 1e-3


@pytest.mark.parametrize("slope", [0, 31])
def test_a_dam_break_converges_to_ritters_solution(flume, slope):
    """Without friction, the solution for a flat bed slides down the slope as a whole."""

    def error(dx):
        dam = {"pile_x": [-30, 0], "pile_h": [1, 1], "start": -15, "end": 15, "duration": 1}
        case = flume.Case(granular=False, slope=slope, dry=1e-6, dx=dx, **dam)
        profile = flume.simulate(case)[1]
        x, h, *_ = profile[profile[:, 0] > -6].T  # beyond the reach of the wall
        return mean_distance(h, np.clip(2 / 3 - (x - case.gx / 2) / 3 / case.gz**0.5, 0, 1) ** 2)

    coarse, fine = error(0.2), error(0.05)
    assert fine < min(0.004, coarse / 3)


def test_friction_holds_a_gentle_pile(flume):
    pile = {"pile_x": [-5, 0, 5], "pile_h": [0, 0.2, 0], "slope": 5, "end": 10}
    before, after = (flume.simulate(flume.Case(duration=t, **pile))[1] for t in (0, 3))
    assert after[:, 1] == pytest.approx(before[:, 1], abs=1e-12)


def test_the_gauges_converge_as_the_grid_is_refined(flume):
    *coarser, finest = (
        flume.simulate(flume.Case(dx=dx, duration=10))[0][:, 1:] for dx in (1, 0.5, 0.25, 0.0625)
    )
    errors = [mean_distance(gauges, finest) for gauges in coarser]
    assert errors[2] < errors[1] / 1.5 < errors[0] / 1.5**2
    assert errors[2] < 0.05


def test_it_agrees_with_dclaw_on_the_same_grid(flume, recorded):
    theirs = np.loadtxt(recorded / "dclaw/thickness.csv", delimiter=",", skiprows=1)[:, 1:]

    def ours(**changes):
        return flume.simulate(flume.Case(duration=12, interval=0.05, **changes))[0][:, 1:]

    assert mean_distance(ours(), theirs) < 0.08 < mean_distance(ours(phi=37), theirs)
