"""Adaptive methods resume by replay, with no code of their own."""

import pytest

from bench import answers

BUDGET = 100


class Cut(Exception):
    pass


def adaptive(rounds, cut=None, nudge=0.0):
    """Each round depends on every run so far. `nudge` stands for another machine's rounding."""

    def job(account):
        seen = answers(known := account.warm_start(0))
        spent = BUDGET - account.left
        for index in range(rounds):
            if index == cut:
                raise Cut
            start = sum(seen) / 2 + 1 + nudge * (index == 1)
            seen += answers(account.run(0, [{"x": start}, {"x": start + 0.5}]))
        return {"seen": seen, "known": len(known), "spent": spent, "new": account.campaign.new}

    return job


def test_a_resumed_method_sees_the_same_warm_start_and_repeats_nothing(bench):
    bench.run([0.75, 0.25])
    with pytest.raises(Cut):
        bench.carry_out(adaptive(3, cut=2), version="a", budget=BUDGET, workers=1)
    bench.run([100])
    resumed = bench.carry_out(adaptive(3), version="a", budget=BUDGET, workers=3)
    assert (resumed["known"], resumed["spent"], resumed["new"]) == (2, 2, 2)
    assert bench.carry_out(adaptive(3), version="a", budget=BUDGET) == resumed | {"new": 0}
    assert bench.carry_out(adaptive(2), version="a", budget=BUDGET)["seen"] == resumed["seen"][:-2]
    assert bench.calls == 9
    assert bench.carry_out(adaptive(3), version="b", budget=BUDGET) == resumed | {"new": 0}
    assert bench.carry_out(adaptive(2, nudge=1), version="b", budget=BUDGET)["known"] == 9


def test_the_warm_start_does_not_depend_on_the_order_of_completion(bench):
    seen = []
    for order in ([1, 2, 3], [3, 1, 2]):
        bench.out = bench.folder / str(order[0])
        bench.run(order, workers=1)
        seen.append(bench.carry_out(adaptive(0), version="a", budget=BUDGET)["seen"])
    assert seen[0] == seen[1]


def test_a_replay_that_leaves_its_path_starts_again_from_every_stored_run(bench):
    bench.run([0.25])
    bench.carry_out(adaptive(3), version="a", budget=BUDGET)
    moved = bench.carry_out(adaptive(2, nudge=1e-9), version="a", budget=BUDGET)
    assert (moved["known"], moved["spent"], moved["new"]) == (7, 7, 4)
    assert "new course" in bench.notes[-1]
    assert bench.carry_out(adaptive(2, nudge=1e-9), version="a", budget=BUDGET) == moved | {
        "new": 0
    }


def test_small_rounds_are_told_of_idle_slots_once(bench):
    bench.carry_out(adaptive(3), workers=5, budget=BUDGET)
    assert len(bench.notes) == 1
    assert "3 of 5 slots idle" in bench.notes[0]
