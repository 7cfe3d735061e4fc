"""Whatever ends a campaign, it loses only the runs in flight."""

import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import calibrum
from bench import ANSWER, MPICH, PROGRAMS, Bench, alive, kill_at_random, wait_until
from calibrum.campaign.status import read_status

# The first three runs finish, and later ones hang until the file `go` exists.
HANGING = (
    "trap 'exit 1' TERM\n"
    'if [ $(wc -l < "$home/calls") -gt 3 -a ! -e "$home/go" ]; then\n'
    '  (setsid sleep 500 & echo $! >> "$home/pids"); echo $$ >> "$home/pids"; sleep 500 & wait\n'
    f"fi\n{ANSWER}"
)


def hung(bench, *arguments, **options):
    bench.solver(HANGING)
    bench.write_study()
    process = bench.start("--workers", 1, *arguments, **options)
    wait_until(lambda: len(bench.lines("pids")) == 2)
    return process


def resume(bench):
    wait_until(lambda: not alive(bench.lines("pids")), 30)
    assert len(bench.recorded()) == 3
    bench.write("go", "")
    summary = calibrum.Study.from_file(bench.study).run(workers=3).summary()
    assert (summary["runs"]["total"], summary["runs"]["new"], summary["verdict"]) == (8, 5, "exact")
    assert len(list((bench.out / "runs").iterdir())) == 8


@pytest.mark.parametrize("launcher", [(), (*MPICH, 2)], ids=["local", "mpi"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_solvers_and_the_same_command_resumes(bench, number, launcher):
    process = hung(bench, launcher=launcher, start_new_session=True)
    os.killpg(process.pid, number)
    _, complaints = process.communicate(timeout=60)
    assert "Traceback" not in complaints
    if number != signal.SIGKILL:
        assert complaints.count("Run the same command again") == 1
        assert launcher or process.returncode == 1
    state = "killed" if number == signal.SIGKILL else "stopped"
    wait_until(lambda: read_status(bench.out)["state"] == state, 30)
    resume(bench)


def test_a_live_campaign_can_be_watched_and_refuses_a_second_writer(bench, cli):
    process = hung(bench)
    status = json.loads(cli("status", bench.out, "--json").stdout)
    assert (status["state"], status["runs"]["ok"], status["runs"]["pending"]) == ("running", 3, 5)
    with pytest.raises(calibrum.CalibrumError, match="already running"):
        calibrum.Study.from_file(bench.study).run()
    assert process.poll() is None
    process.kill()
    process.wait()
    resume(bench)


def test_the_wall_time_stops_a_run_and_a_computation_alike(bench):
    bench.solver(HANGING)
    with pytest.raises(calibrum.Stopped, match="stopped by the wall time"):
        bench.run(range(8), workers=1, walltime="00:00:04")
    assert (len(bench.recorded()), alive(bench.lines("pids"))) == (3, [])
    start = time.monotonic()
    with pytest.raises(calibrum.Stopped, match="before any new run ended, with 3 runs safe"):
        bench.carry_out(lambda _: time.sleep(60), walltime=0.5)
    assert time.monotonic() - start < 30


def test_the_commands_wall_time_includes_its_start(bench):
    bench.write("slow.py", "import time; time.sleep(2)\ndef f(x): return {'y': x}")
    bench.write_study(model={"kind": "python", "function": "slow.py:f"})
    process = bench.start("--walltime", 1.5, "--workers", 0)
    assert "before any new run ended" in process.communicate(timeout=120)[1]


def test_a_stop_ends_the_solvers_of_a_borrowed_executor(bench):
    bench.solver('echo $$ >> "$home/pids"; kill -USR1 $PPID; sleep 100')
    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(calibrum.Stopped):
            bench.run([1], executor=executor)
        wait_until(lambda: not alive(bench.lines("pids")), 30)


def test_a_solver_that_hears_the_signal_first_has_not_failed(bench):
    process = hung(bench)
    os.kill(int(bench.lines("pids")[1]), signal.SIGTERM)
    wait_until(lambda: len(bench.lines("pids")) == 4)
    process.terminate()
    process.wait(60)
    runs = read_status(bench.out)["runs"]
    assert (runs["ok"], runs["failed"], runs["interrupted"]) == (3, 0, 1)


def test_a_killed_worker_is_replaced(bench):
    bench.write(
        "model.py",
        "import os, pathlib, time\n"
        "def f(x):\n"
        "    if not (note := pathlib.Path(__file__).with_name('pids')).exists():\n"
        "        note.write_text(str(os.getpid()))\n"
        "        time.sleep(500)\n"
        "    print('chatter')\n"
        "    return {'y': x}\n",
    )
    bench.write_study(model={"kind": "python", "function": "model.py:f"})
    process = bench.start("--workers", 1)
    wait_until(lambda: bench.lines("pids"))
    psutil.Process(int(bench.lines("pids")[0])).kill()
    runs = json.loads(process.communicate(timeout=120)[0])["runs"]
    assert (runs["total"], runs["failed"]) == (8, 0)


@pytest.mark.needs("namespaces")
def test_a_full_disk_stops_the_campaign_and_fails_no_run(bench):
    if subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    bench.write_study(runs=150)
    bench.out.mkdir()
    run = '"$1" run study.toml --json'
    script = f"mount -t tmpfs -o size=200k none study.out; {run}; echo $? >&2; "
    script += f"mount -o remount,size=20m study.out; {run}"
    command = ["unshare", "--mount", "sh", "-c", script, "sh", PROGRAMS / "calibrum"]
    done = subprocess.run(command, cwd=bench.folder, capture_output=True, text=True, check=True)
    assert "make room, and run the same command again\n1\n" in done.stderr
    runs = json.loads(done.stdout)["runs"]
    assert (runs["total"], runs["failed"]) == (150, 0)
    assert 0 < runs["new"] < 150


def test_kills_at_random_moments_lose_no_recorded_run_and_change_no_answer(bench, tmp_path):
    calm = Bench(tmp_path / "calm")
    for each in (bench, calm):
        each.write_study(runs=300)
    rng = random.Random(1)
    for launcher in [(), (*MPICH, 2)] * 2:
        kill_at_random(bench, launcher, rng, 0.3)
    expected = calibrum.Study.from_file(calm.study).run().summary()
    assert bench.finish()["analyses"] == expected["analyses"]
    assert bench.calls <= 300 + 4 * 2 * max(2, min(8, os.cpu_count()))
