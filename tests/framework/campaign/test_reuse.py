"""Which stored runs hold after a change, and what happens to failed ones."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench import ANSWER, Bench, answers
from calibrum import CalibrumError


def edit(bench, name):
    bench.write(name, (bench.folder / name).read_text() + "\n")


@pytest.mark.parametrize(
    ("name", "told"),
    [("solver", "file solver"), ("in.tpl", "template in.txt"), ("mesh/a/b", "file mesh")],
)
def test_a_changed_file_makes_new_runs_and_the_old_ones_are_kept(bench, name, told):
    bench.write("mesh/a/b", "1")
    original = (bench.folder / name).read_text()
    bench.run([1, 2], bench.model(links=["mesh"]))
    edit(bench, name)
    bench.run([1, 2], bench.model(links=["mesh"]))
    assert bench.calls == 4
    assert f"({told})" in bench.notes[-1]
    bench.write(name, original)
    bench.run([1, 2], bench.model(links=["mesh"]))
    assert bench.calls == 4


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"env": {"MODE": "fine"}}, 2),
        ({"command": ["./solver", "-v"]}, 2),
        ({"version": "2"}, 2),
        ({"timeout": 99, "threads": 2}, 1),
    ],
)
def test_the_solver_counts_and_its_resources_do_not(bench, options, calls):
    bench.run([1])
    bench.run([1], bench.model(**options), workers=3)
    assert bench.calls == calls


@pytest.mark.parametrize("command", [["./solver"], ["sh", "solver"]])
def test_code_that_is_not_copied_counts_too(bench, command):
    for _ in range(2):
        bench.run([1], bench.model(command=command, files=[]))
        edit(bench, "solver")
    assert bench.calls == 2


def test_a_version_stands_for_the_executable_alone(bench):
    for name, calls in [("solver", 1), ("in.tpl", 1), ("solver", 2)]:
        bench.run([1], bench.model(version="1"))
        assert bench.calls == calls
        edit(bench, name)


def test_a_study_can_be_moved(tmp_path):
    before = Bench(tmp_path / "before")
    before.write("solver", "#!/bin/sh\ncp in.txt out.txt\n")
    (first,) = before.run([1])
    shutil.move(before.folder, tmp_path / "after")
    after = Bench(tmp_path / "after")
    after.write("solver", "#!/bin/sh\ncp in.txt out.txt\n")
    (second,) = after.run([1])
    assert second.started == first.started
    assert (second.folder / "out.txt").exists()


@pytest.mark.parametrize("name", ["solver", "in.tpl"])
def test_an_edit_during_the_campaign_stops_it_once_the_runs_in_flight_are_safe(bench, name):
    bench.solver(f'[ "$x" = 0.0 ] || {{ sleep 1; echo >> "$home/{name}"; sleep 0.5; }}; {ANSWER}')
    with pytest.raises(CalibrumError, match=f"{name} changed"):
        bench.run(range(20), workers=1)
    assert len(bench.recorded()) == bench.calls == 2


def test_a_run_that_was_queued_until_after_an_edit_is_not_recorded(bench):
    bench.solver(f'sleep 1; echo >> "$home/solver"; sleep 0.5; {ANSWER}')
    with ThreadPoolExecutor(1) as queue, pytest.raises(CalibrumError, match="solver changed"):
        bench.run(range(5), workers=2, executor=queue)
    assert (len(bench.recorded()), bench.calls) == (1, 2)


@pytest.mark.parametrize("name", ["size", "cache"])
def test_a_solver_that_writes_through_a_link_is_stopped_at_its_first_run(bench, name):
    bench.write("mesh/size", "7")
    bench.solver(f"echo $x > mesh/{name}; sleep 500")
    with pytest.raises(CalibrumError, match=f"mesh/{name} changed"):
        bench.run(range(5), bench.model(links=["mesh"]), workers=1)
    assert (len(bench.recorded()), bench.calls) == (0, 1)


def test_what_editors_leave_in_a_folder_does_not_count(bench):
    for name in ("size", ".DS_Store", ".size.swp", "size~"):
        bench.write(f"mesh/{name}", "7")
        bench.write(f"case/{name}", "7")
        bench.run([1], bench.model(links=["mesh"], contents="case"))
    assert bench.calls == 1


def reading(bench, file="out.txt", **options):
    return bench.model(outputs={"y": {"file": file, **options}})


def test_a_corrected_reader_reads_kept_folders_again(bench):
    bench.solver('echo "$x 7" > out.txt')
    assert answers(bench.run([1, 2, 3], reading(bench, value=1))) == [7, 7, 7]
    with pytest.raises(CalibrumError, match="read again, the 3 kept runs all failed"):
        bench.run([1, 2, 3], reading(bench, value=5))
    assert answers(bench.run([1, 2, 3], reading(bench, value=0))) == [1, 2, 3]
    assert answers(bench.run([1, 2, 3], reading(bench, value=1))) == [7, 7, 7]
    assert bench.calls == 3


def test_runs_that_a_wrong_reader_failed_are_rescued_and_crashed_ones_are_not(bench):
    bench.solver(f'{ANSWER}; [ "$x" != 3.0 ]')
    with pytest.raises(CalibrumError, match=r"wrote no uot\.txt"):
        bench.run([1, 2, 3], reading(bench, "uot.txt"))
    assert [record.status for record in bench.run([1, 2, 3])] == ["ok", "ok", "failed"]
    assert bench.calls == 3


@pytest.mark.parametrize(("keep", "calls"), [("read", 2), ("all", 1), ("none", 2)])
def test_a_wider_glob_never_reads_a_thinned_folder(bench, keep, calls):
    bench.solver("echo 1 > g1; echo 2 > g2")
    bench.run([1], reading(bench, "g1"), keep=keep)
    assert answers(bench.run([1], reading(bench, "g*"))) == [[1, 2]]
    assert bench.calls == calls


@pytest.mark.parametrize("file", ["out.txt", "latest/y"])
def test_an_output_that_is_a_link_is_kept_with_its_target(bench, file):
    bench.solver("mkdir step9; echo $x 7 > step9/y; ln -s step9/y out.txt; ln -s step9 latest")
    bench.run([1], reading(bench, file, value=0))
    assert answers(bench.run([1], reading(bench, file, value=1))) == [7]
    assert bench.calls == 1


def test_a_deleted_folder_is_run_again_rather_than_read(bench):
    shutil.rmtree(bench.run([1])[0].folder)
    assert answers(bench.run([1], reading(bench, value=0))) == [1]
    assert bench.calls == 2


@pytest.mark.parametrize("limit", [{"keep_files": 6}, {"keep_size": 9}])
def test_successful_folders_keep_what_was_read_within_limits_that_span_calls(bench, limit):
    bench.solver(f"mkdir junk; echo 1 > junk/a; {ANSWER}")
    bench.run([0], workers=1, **limit)
    records = bench.run(range(5), workers=1, **limit)
    assert sorted(path.name for path in records[0].folder.iterdir()) == ["out.txt", "solver.log"]
    assert [bool(record.folder) for record in records] == [True, True, False, False, False]
    assert len(list((bench.out / "runs").iterdir())) == 2
    assert answers(records) == list(range(5))


def test_only_a_longer_timeout_repeats_a_run_that_timed_out(bench):
    bench.solver(f'[ "$x" = 0.0 -o -e "$home/quick" ] || sleep 500; {ANSWER}')
    bench.run([0])
    bench.run([1], bench.model(timeout=0.3))
    bench.write("quick", "")
    for timeout, status in [(0.3, "timed out"), (0.2, "timed out"), (60, "ok")]:
        assert bench.run([1], bench.model(timeout=timeout))[0].status == status


def test_a_failure_stands_until_a_retry_is_asked_for(bench):
    bench.solver(f'[ "$x" = 0.0 -o -e "$home/licence" ] || exit 1; {ANSWER}')
    bench.run([0, 1])
    bench.write("licence", "")
    assert bench.run([0, 1])[1].status == "failed"
    assert answers(bench.run([0, 1], retry_failed=True)) == [0, 1]
    assert bench.calls == 3


@pytest.mark.parametrize(("retries", "status"), [(1, "failed"), (2, "ok"), (9, "ok")])
def test_retries_are_bounded(bench, retries, status):
    bench.solver(f'[ $(wc -l < "$home/calls") = 3 ] || exit 1; {ANSWER}')
    assert bench.run([1], retries=retries)[0].status == status
    assert bench.calls == min(retries + 1, 3)
    assert len(list((bench.out / "runs").iterdir())) == 1


def test_a_killed_solver_is_interrupted_and_repeated_but_never_failed(bench):
    bench.solver(f'[ "$x" = 0.0 -o $(wc -l < "$home/calls") = 6 ] || kill -KILL $$; {ANSWER}')
    assert bench.run([0, 1], workers=1)[1].status == "interrupted"
    assert bench.calls == 4
    assert answers(bench.run([0, 1])) == [0, 1]


def test_a_solver_that_always_fails_stops_early_in_its_own_words_and_can_be_mended(bench):
    bench.solver(f'[ -e "$home/licence" ] || {{ echo no licence; echo bye; exit 1; }}; {ANSWER}')
    with pytest.raises(CalibrumError, match=r"(?s)first 10 runs all failed.*no licence"):
        bench.run(range(60), workers=1)
    assert bench.calls == 10
    bench.write("licence", "")
    assert answers(bench.run(range(15))) == list(range(15))


def test_quick_failures_do_not_condemn_a_slow_success(bench):
    wait = 'until [ $(wc -l < "$home/calls") = 15 ]; do sleep 0.05; done'
    bench.solver(f'[ "$x" = 0.0 ] || exit 1; {wait}; {ANSWER}')
    assert [r.status for r in bench.run(range(15), workers=2)] == ["ok"] + ["failed"] * 14
