import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import calibrum
from bench import ANSWER, MPICH, PROGRAMS, alive, answers, wait_until
from calibrum.workers.launch import launcher_command
from calibrum.workers.single_runs import try_once
from calibrum.workers.teams import Rank, form_teams

OPEN_MPI = ["mpirun.openmpi", "--oversubscribe"]
BOTH = pytest.mark.parametrize(
    "launcher",
    [MPICH[:1], pytest.param(OPEN_MPI, marks=pytest.mark.needs("openmpi"))],
    ids=["mpich", "openmpi"],
)


@pytest.fixture(autouse=True)
def open_mpi_on_loopback(request, monkeypatch):
    if request.node.get_closest_marker("needs") and not shutil.which(OPEN_MPI[0]):
        pytest.skip("needs Open MPI")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
    monkeypatch.setenv("OMPI_MCA_oob_tcp_if_include", "lo")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")


def test_any_number_of_ranks_gives_the_local_answer_and_then_makes_no_new_run(bench):
    bench.solver(f"sleep 0.1; {ANSWER}")
    bench.write_study(runs=12)
    local = calibrum.Study.from_file(bench.study).run(bench.folder / "local").summary()
    assert bench.finish(launcher=[*MPICH, 3]) == local
    assert len({record.worker for record in bench.recorded().values()}) == 3
    assert bench.finish(launcher=[*MPICH, 1])["runs"]["new"] == 0
    assert bench.calls == 24


@BOTH
def test_a_solver_that_is_itself_an_mpi_program(bench, launcher):
    bench.write_parallel_solver()
    options = {"command": [sys.executable, "solver.py"], "files": [], "ranks": 2}
    bench.write_study(runs=3, launcher=list(map(str, launcher)), **options)
    bench.finish(launcher=[*launcher, "-n", 2])
    records = list(bench.recorded().values())
    assert answers(records) == [2 * record.values["x"] for record in records]


@BOTH
def test_a_model_with_a_communicator_survives_an_error_on_one_rank(bench, launcher):
    bench.write(
        "model.py",
        "import pathlib\n"
        "def f(x, comm):\n"
        "    if comm.rank == 1 and not (note := pathlib.Path(__file__).with_name('n')).exists():\n"
        "        note.touch()\n"
        "        raise ValueError('only here')\n"
        "    return {'y': comm.allreduce(x)}\n",
    )
    model = {"kind": "python", "function": "model.py:f", "ranks": 2}
    bench.write_study(model=model | {"launcher": list(map(str, launcher))})
    assert bench.finish(launcher=[*launcher, "-n", 2])["verdict"] == "unverified"
    first, *others = bench.recorded().values()
    assert first.reason == "ValueError: only here (model.py, line 5)"
    assert answers(others) == [2 * record.values["x"] for record in others]


@BOTH
@pytest.mark.parametrize(
    ("ending", "status"), [("kill -KILL $$", "interrupted"), ("exit 9", "failed")]
)
def test_a_rank_that_is_killed_says_nothing_against_its_point(bench, launcher, ending, status):
    bench.solver(ending)
    record = try_once(bench.model(launcher=list(map(str, launcher))), {"x": 1.0}, bench.out)
    assert record.status == status


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"timeot": 5}, 2, "did you mean 'timeout'"),
        ({"ranks": 3}, 2, "the job has 2 ranks"),
        ({"command": ["false"]}, 1, "all failed"),
        ({"command": ["./garbage"]}, 2, "cannot start"),
    ],
)
def test_a_fatal_error_ends_every_rank_with_one_message(bench, options, status, message):
    bench.write("garbage", "no program").chmod(0o755)
    bench.write_study(**options)
    process = bench.start(launcher=[*MPICH, 2])
    _, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints.count(message)) == (status, 1)
    assert "Traceback" not in complaints


def test_a_rank_that_leaves_early_hangs_nobody(bench):
    bench.write_study()
    other = [":", "-n", 1]
    process = bench.start(launcher=[*MPICH, 1, PROGRAMS / "calibrum", "run", "absent.toml", *other])
    _, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints.count("error:")) == (2, 1)


def test_every_rank_of_a_script_gets_the_result(bench):
    script = bench.write(
        "script.py",
        "import calibrum, mpi4py, os\n"
        "mpi4py.rc(initialize=False, finalize=False)  # as Devito does\n"
        "for k in (2, 4):\n"
        "    study = calibrum.Study(parameters={'x': {'prior': 'normal', 'mean': 0, 'sd': 1}},\n"
        "        model=lambda x: {'y': k + 0 * x}, design={'kind': 'lhs', 'runs': 8},\n"
        "        analyses=[{'kind': 'moments'}])\n"
        "    mean = study.run().summary()['analyses']['moments']['y']['mean']\n"
        "    os.write(1, b'%d ' % mean)\n",
    )
    done = bench.execute(*MPICH, 2, sys.executable, script)
    assert sorted(done.stdout.split()) == ["2", "2", "4", "4"]


def test_an_interrupt_as_the_ranks_part_ends_the_job(bench):
    script = bench.write(
        "script.py",
        "import signal, time\n"
        "from calibrum.workers.mpi import is_coordinator\n"
        "signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "signal.alarm(1) if is_coordinator() else time.sleep(3)\n",
    )
    command = list(map(str, [*MPICH, 2, sys.executable, script]))
    assert subprocess.run(command, capture_output=True, timeout=60).returncode


def test_waiting_ranks_leave_their_cores_alone_and_a_lost_one_leaves_no_solver(bench):
    bench.solver('echo $$ >> "$home/pids"; sleep 500')
    bench.write_study()
    process = bench.start("--workers", 1, launcher=[*MPICH, 3])
    wait_until(lambda: bench.lines("pids"))
    ranks = psutil.Process(process.pid).children()[0].children()
    time.sleep(0.5)
    before = [sum(rank.cpu_times()[:2]) for rank in ranks]
    time.sleep(2)
    used = [sum(rank.cpu_times()[:2]) - start for rank, start in zip(ranks, before, strict=True)]
    assert len(used) == 3
    assert max(used) < 0.1
    ranks[1].kill()
    process.communicate(timeout=60)
    wait_until(lambda: not alive(bench.lines("pids")), 30)


def test_a_launcher_of_another_library_is_named(bench, cli):
    bench.write_study()
    done = cli("run", bench.study, env=os.environ | {"SLURM_STEP_NUM_TASKS": "4"})
    assert done.returncode == 2
    assert "started 4 ranks" in done.stderr


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        ({}, "b b b b a a a a"),
        ({"ranks": 4}, "bbbb aaaa"),
        ({"ranks": 3}, "bbb baa"),
        ({"threads": 3}, "bbb aaa"),
        ({"ranks": 2, "threads": 4}, "bbbbaaaa"),
    ],
)
def test_runs_share_no_slot_and_threads_stay_on_one_host(bench, options, hosts):
    ranks = [Rank(rank, "ab"[rank % 2], set()) for rank in range(8)]
    teams = form_teams(ranks, bench.model(**options), None)
    assert " ".join("".join(rank.host for rank in team) for team in teams) == hosts
    ranks = [rank.number for team in teams for rank in team]
    assert len(set(ranks)) == len(ranks)
    assert (0 in ranks) == (len(ranks) == 8)


@pytest.mark.parametrize(
    ("launcher", "expected"),
    [
        ("mpirun --quiet", "mpirun --quiet -n 3 -host a:2,b:1"),
        (["aprun", "-n", "{{ ranks }}", "-L{nodes}"], "aprun -n 3 -La,b"),
        ("srun", "srun -n 3 --overlap --cpu-bind=none --distribution=arbitrary --nodelist=a,a,b"),
    ],
)
def test_the_launcher_is_told_the_runs_hosts(bench, launcher, expected):
    model = bench.model(ranks=3, launcher=launcher)
    assert launcher_command(model, ["a", "a", "b"]) == expected.split()
