"""A shell-script solver that counts its calls, and a study around it."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

import calibrum
from calibrum.campaign.account import replay
from calibrum.campaign.coordinator import run_campaign
from calibrum.journal.ledger import Ledger
from calibrum.workers.settings import Settings

PROGRAMS = Path(sys.executable).parent
MPICH = [PROGRAMS / "mpiexec", "-n"]
ANSWER = 'echo "$x" > out.txt'


class Bench:
    """The solver reads `x`, and by default answers with it."""

    def __init__(self, folder):
        self.folder, self.out, self.study = folder, folder / "study.out", folder / "study.toml"
        self.notes, self._started = [], []
        self.write("in.tpl", "{{ x }}\n")
        self.solver()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def solver(self, body=ANSWER):
        start = f'#!/bin/sh\nhome="{self.folder}"\nread x < in.txt\necho "$x" >> "$home/calls"\n'
        self.write("solver", f"{start}{body}\n")

    def write_parallel_solver(self):
        """It adds up x over its ranks, and logs their hosts."""
        self.write(
            "solver.py",
            "import os, socket\n"
            "if 'OMPI_COMM_WORLD_SIZE' in os.environ:\n"
            "    os.environ['MPI4PY_LIBMPI'] = 'libmpi.so.40'\n"
            "from mpi4py.MPI import COMM_WORLD as world\n"
            "total = world.allreduce(float(open('in.txt').read()))\n"
            "hosts = world.gather(os.environ.get('SLURMD_NODENAME', socket.gethostname()))\n"
            "if world.rank == 0:\n"
            "    print(*hosts)\n"
            "    print(total, file=open('out.txt', 'w'))\n",
        )

    def execute(self, *command):
        words = list(map(str, command))
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def calls(self):
        return len(self.lines("calls"))

    def model(self, **options):
        with contextlib.chdir(self.folder):
            return calibrum.create("model", "command", **{**self.options(), **options})

    @staticmethod
    def options():
        return {
            "command": ["./solver"],
            "files": ["solver"],
            "templates": {"in.txt": "in.tpl"},
            "outputs": {"y": {"file": "out.txt"}},
        }

    def carry_out(self, job, model=None, version="", budget=None, **settings):
        """Call a job on a stage's account with a campaign, and return what it last returned."""
        results = []
        run_campaign(
            [model or self.model()],
            self.out,
            Settings(**settings),
            {"version": version},
            lambda campaign: results.append(replay(campaign, "test", version, budget, job)),
            notify=self.notes.append,
        )
        return results[-1]

    def run(self, xs, model=None, **settings):
        model = model or self.model()
        model.check({"x": ()})
        return self.carry_out(lambda a: a.run(0, [{"x": float(x)} for x in xs]), model, **settings)

    def write_study(self, runs=8, model=None, extra="", **options):
        options = model or {"kind": "command", **self.options(), **options}
        table = "\n".join(f"{key} = {toml(value)}" for key, value in options.items())
        prior = 'x = { prior = "uniform", low = 0, high = 1 }'
        design = f'[design]\nkind = "monte-carlo"\nruns = {runs}\n[[analyses]]\nkind = "moments"'
        return self.write(
            "study.toml", f"[parameters]\n{prior}\n[model]\n{table}\n{design}\n{extra}"
        )

    def start(self, *arguments, launcher=(), **options):
        command = [*launcher, PROGRAMS / "calibrum", "run", self.study, "--json", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(list(map(str, command)), **pipes, **options)
        self._started.append(process)
        return process

    def finish(self, *arguments, **options):
        """Run the study to its end, and return its summary."""
        process = self.start(*arguments, **options)
        printed, complaints = process.communicate(timeout=300)
        assert process.returncode in (0, 3), complaints
        return json.loads(printed)

    def recorded(self):
        return Ledger(self.out, None).stored[0].ended if (self.out / "journal").exists() else {}

    def end_processes(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
            process.communicate(timeout=60)


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f'"{key}" = {toml(part)}' for key, part in value.items()) + " }"
    return json.dumps(value)


def answers(records, name="y"):
    return [record.outputs()[name].values.tolist() for record in records]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def alive(pids):
    living = []
    for pid in map(int, pids):
        with contextlib.suppress(psutil.NoSuchProcess):
            living += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return living


def kill_at_random(bench, launcher, rng, latest):
    """Signal one process of a campaign, or all of them, and check that nothing stored is harmed.

    The moment is up to `latest` seconds after the campaign has opened its journal. Return whether
    the campaign was still going by then.
    """
    journal = bench.out / "journal"
    size = journal.stat().st_size if journal.exists() else 0
    process = bench.start(launcher=launcher)
    wait_until(
        lambda: process.poll() is not None or (journal.exists() and journal.stat().st_size != size)
    )
    time.sleep(rng.uniform(0, latest))
    before = {key: (r.started, r.outputs()) for key, r in bench.recorded().items()}
    family = []
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
    number = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
    live = process.poll() is None
    for victim in rng.choice([family, family[:1], rng.sample(family, min(1, len(family)))]):
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.send_signal(number)
    process.communicate(timeout=300)
    wait_until(lambda: not alive(member.pid for member in family))
    after = bench.recorded()
    assert all(record.status == "ok" for record in after.values())
    assert before == {key: (after[key].started, after[key].outputs()) for key in before}
    if (bench.out / "results.h5").exists():
        assert calibrum.load(bench.out).summary()["runs"]["failed"] == 0
    return live
