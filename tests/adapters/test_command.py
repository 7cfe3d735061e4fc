import re
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from bench import ANSWER, alive, answers
from calibrum import CalibrumError, InputError
from calibrum.workers.single_runs import read_folder, try_once
from calibrum_adapters.templates import Template


def once(bench, x=0.5, **options):
    model = bench.model(**options)
    model.check({"x": ()})
    return try_once(model, {"x": x}, bench.folder / "trial")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_templates_keep_every_digit(x):
    template = Template("{{ x }} {{ y }} {{ v[1] }} {{ v }}", "test")
    text = template.render({"x": x, "y": np.float64(x), "v": np.array([x, x])})
    assert [float(word) for word in text.split()] == [x] * 5


def test_templates_compute_and_format_when_asked():
    template = Template('{{ 2 * x }} {{ "%8.3e" % x }} {{ sqrt(x) }} ${#list}', "test")
    assert template.render({"x": 0.25}) == "0.5 2.500e-01 0.5 ${#list}"


@pytest.mark.parametrize("text", [b"{{ x }}\r\nb\r\n", b"{{ x }}\n\xb5m \xc2\xb0\n\n", b"{{ x }}"])
def test_the_rest_of_a_template_reaches_the_solver_byte_for_byte(bench, text):
    (bench.folder / "in.tpl").write_bytes(b"\xef\xbb\xbf" + text)
    assert (once(bench).folder / "in.txt").read_bytes() == text.replace(b"{{ x }}", b"0.5")


def test_values_come_back_exactly_in_order_and_equal_ones_run_once(bench):
    xs = [1 / 3, 1e-300, 0.1 + 0.2, 1 / 3]
    assert answers(bench.run(xs)) == xs
    assert bench.calls == 3


def test_arguments_and_env_are_filled_and_no_shell_sees_them(bench):
    bench.solver('echo "$1 $LEVEL" > out.txt; echo "$2"')
    command = ["./solver", "{{ 2 * x }}", "$(touch a); *"]
    record = once(bench, command=command, env={"LEVEL": "{{ x }}"})
    assert answers([record]) == [[1, 0.5]]
    assert (record.folder / "solver.log").read_text() == "$(touch a); *\n"


def test_commands_run_in_turn_with_copies_and_links(bench):
    bench.write("mesh/size", "7\n")
    bench.write("case/deep/setting", "3\n")
    bench.write("mesher.sh", "cat mesh/size deep/setting > made; echo 0 > deep/setting")
    bench.solver("cp made out.txt")
    record = once(
        bench, command=[["sh", "mesher.sh"], ["./solver"]], links=["mesh"], contents="case"
    )
    assert answers([record]) == [[7, 3]]
    assert (record.folder / "mesh").is_symlink()
    assert bench.lines("case/deep/setting") == ["3"]


def test_tidying_a_folder_spares_what_it_links_to(bench):
    bench.write("mesh/size", "7\n")
    for x, keep in enumerate(["read", "none"]):
        bench.run([x], bench.model(links=["mesh"]), keep=keep)
    assert bench.lines("mesh/size") == ["7"]


def test_cases_globs_and_resampling(bench):
    bench.write("in.tpl", "{{ x * rate }}\n")
    bench.solver('printf "0 0\\n1 $x\\n" > g2.txt; printf "0 0\\n0.3 3\\n1 10\\n" > g10.txt')
    outputs = {"y": {"file": "g*.txt", "value": 1, "along": 0, "at": [0.5]}}
    model = bench.model(cases={"slow": {"rate": 1}, "fast": {"rate": 4}}, outputs=outputs)
    records = bench.run([2], model)
    assert model.output_names() == ["slow.y", "fast.y"]
    assert np.allclose(answers(records, "slow.y"), [[[1], [5]]])
    assert np.allclose(answers(records, "fast.y"), [[[4], [5]]])
    assert sorted(p.name for p in (records[0].folder / "fast").iterdir()) == [
        "g10.txt",
        "g2.txt",
        "solver.log",
    ]


SERIES = {"outputs": {"y": {"file": "out.txt", "value": 1, "along": 0, "reaches": 2}}}


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("true", {}, "wrote no out.txt"),
        (": > out.txt", {}, "empty"),
        ("echo 1 -nan > out.txt", {}, "line 1, column 1: found '-nan'"),
        ("printf '0 1\\n1 1\\n' > out.txt", SERIES, "does not reach 2"),
        ("printf '0 1\\n1 ****\\n2 1\\n' > out.txt", SERIES, r"out.txt, line 2.*\*\*\*\*"),
        ("true", {"files": ["solver", "out.txt"]}, "stale"),
        ("true", {"files": ["solver", "out.txt"], "outputs": {"y": "o*.txt"}}, "stale"),
        (ANSWER, {"success": "^Normal end"}, "the log lacks"),
        (f"{ANSWER}; echo 'x: DIVERGED at 3'", {"failure": "DIVERGED"}, "x: DIVERGED at 3"),
        (ANSWER, {"expect": ["done*"]}, r"left no done\*"),
        (f"{ANSWER}; echo no licence >&2; exit 4", {}, "status 4: no licence"),
        ("kill -SEGV $$", {}, "signal 11"),
    ],
)
def test_a_bad_run_fails_with_its_reason_folder_and_log(bench, body, options, reason):
    bench.write("out.txt", "1\n")
    bench.solver(f"echo starting; {body}")
    (record,) = bench.run([1], bench.model(**options))
    assert (record.status, record.outputs()) == ("failed", {})
    assert re.search(reason, record.reason)
    assert (record.folder / "solver.log").read_text().startswith("starting")
    assert (record.folder / "in.txt").exists()


def test_a_reader_may_need_an_input_file_beside_the_outputs(bench):
    bench.write("DATA/STATIONS", "S1 AA 40 0\n")
    bench.solver('printf "0 0\\n1 -$x\\n" > AA.S1.BXX.semv')
    outputs = {"y": {"kind": "specfem2d-peak", "file": "*.semv"}}
    record = once(bench, files=["solver", "DATA"], outputs=outputs)
    assert record.status == "ok", record.reason
    assert answers([record]) == [[0.5]]


def test_fortran_numbers_are_read(bench):
    bench.solver("echo 1.0D+03 1.0-100 > out.txt")
    assert answers([once(bench)]) == [[1000, 1e-100]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"templates": {"in.txt": "typo.tpl"}}, r"typo.tpl: 'xx' is not a parameter.*'x'"),
        ({"templates": {"in.txt": "broken.tpl"}}, "broken.tpl, line 2"),
        ({"templates": {}}, "never receives 'x'"),
        ({"templates": {"../in.txt": "in.tpl"}}, "outside the run's folder"),
        ({"templates": {"mesh/in.txt": "in.tpl"}, "links": ["mesh"]}, "through the link"),
        ({"contents": "."}, "holds the study itself"),
        ({"command": ["./solvr"]}, "cannot start './solvr'"),
        ({"command": ["no-such-program"]}, "PATH"),
        ({"command": [["./solver"], ["no-such-program"]]}, "PATH"),
        ({"command": ["./in.tpl"]}, "not executable"),
        ({"command": ["./windows"]}, "Windows line endings"),
        ({"command": ["./orphan"]}, "/no/such/shell"),
        ({"command": [sys.executable, "missing.py"]}, "missing.py"),
        ({"command": "./solver in.txt"}, r"\['./solver', 'in.txt'\]"),
        ({"command": []}, "'command' is missing"),
        ({"outputs": {}}, "outputs is empty"),
        ({"cases": {"a": {"x": 1}}}, "also a parameter"),
        ({"cases": {"a": {"q": 1}, "b": {}}}, "b lacks 'q'"),
        ({"ranks": 2, "launcher": "no-such-mpiexec"}, "no-such-mpiexec"),
    ],
)
def test_bad_input_is_refused_before_any_run(bench, options, message):
    bench.write("typo.tpl", "{{ xx }}")
    bench.write("broken.tpl", "\n{{ x ")
    bench.write("mesh/size", "")
    bench.write("windows", "#!/bin/sh\r\n")
    bench.write("orphan", "#!/no/such/shell\n")
    with pytest.raises(InputError, match=message):
        bench.run([1], bench.model(**options))
    assert bench.calls == 0


def test_a_timeout_ends_the_whole_tree(bench):
    note = 'echo $! >> "$home/pids"'
    bench.solver(
        f"trap '' TERM; sleep 500 & {note}; (setsid sleep 500 & {note}); "
        f"env -i setsid sleep 500 & {note}; wait"
    )
    (record,) = bench.run([1], bench.model(timeout=1.5))
    assert record.status == "timed out"
    assert len(bench.lines("pids")) == 3
    assert not alive(bench.lines("pids"))


def test_a_daemon_outlives_neither_a_long_run_nor_the_campaign(bench):
    bench.solver(f'setsid sleep 500 & echo $! >> "$home/pids"; sleep $x; {ANSWER}')

    def job(account):
        account.run(0, [{"x": 1.1}])
        assert not alive(bench.lines("pids"))
        account.run(0, [{"x": 0.1}])

    bench.carry_out(job, workers=1)
    assert len(bench.lines("pids")) == 2
    assert not alive(bench.lines("pids"))


def test_a_solver_that_asks_for_input_gets_none_and_does_not_hang(bench):
    bench.solver(f"read reply && exit 1; read reply < /dev/tty && exit 1; {ANSWER}")
    assert answers([once(bench)]) == [0.5]


@pytest.mark.parametrize("before", [0, 399_999, 400_000, 900_000])
def test_a_match_of_two_lines_is_found_anywhere_in_a_long_log(bench, before):
    bench.solver(f"yes 123456789 | head -{before}; printf 'step 7\\r\\nfailed\\r\\n'; {ANSWER}")
    (record,) = bench.run([1], bench.model(failure=r"7\nfailed$"))
    assert record.reason == "the log says: step 7"


def test_an_output_folder_among_the_copies_is_refused(bench):
    bench.out = bench.write("case/setting", "").parent / "out"
    with pytest.raises(InputError, match="cannot hold the output folder"):
        bench.run([1], bench.model(files=["solver", "case"]))


def test_threads_and_the_users_mpi_settings_reach_the_solver(bench, monkeypatch):
    for name in ("PMIX_SERVER_URI4", "PMI_FD", "OMPI_MCA_ess", "OMPI_MCA_btl", "I_MPI_FABRICS"):
        monkeypatch.setenv(name, "given")
    bench.solver(f"env; {ANSWER}")
    log = (once(bench, threads=3).folder / "solver.log").read_text()
    assert set(re.findall(r"(\w+)=given", log)) == {"OMPI_MCA_btl", "I_MPI_FABRICS"}
    assert "OMP_NUM_THREADS=3" in log


def test_a_folder_made_by_hand_is_read_and_left_alone(bench):
    made = bench.write("by-hand/out.txt", "4\n").parent
    bench.write("by-hand/notes", "")
    assert answers([read_folder(bench.model(), {"x": 1.0}, made)]) == [4]
    assert len(list(made.iterdir())) == 2


def test_a_solver_that_meets_a_full_disk_has_not_failed(bench):
    bench.solver(f'[ -e "$home/room" ] || /bin/echo 1 > /dev/full || exit 1; {ANSWER}')
    with pytest.raises(CalibrumError, match="no space is left"):
        bench.run([1])
    assert not bench.recorded()
    bench.write("room", "")
    assert answers(bench.run([1])) == [1]
