"""One Slurm job for each run. Run as a module, this file is also the body of such a job."""

import getpass
import hashlib
import os
import pickle
import secrets
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Any

from pydantic import Field

from calibrum import CalibrumError, Executor, InputError, Model

_ATTRIBUTE_CACHE = 65.0
"""Seconds for which NFS may hide a file that another host has written."""


class Slurm(Executor):
    """Submits each run with `sbatch`, asking for the model's `ranks` and `threads`."""

    partition: str | None = None
    """The partition, if not the cluster's default."""
    account: str | None = None
    """The account to charge."""
    time: str | None = None
    """Each job's time limit, as `sbatch --time` takes it. A job that reaches it is interrupted."""
    memory: str | None = None
    """Each job's memory per node, as `sbatch --mem` takes it."""
    options: list[str] = Field(default_factory=list)
    """Further arguments of `sbatch`, such as "--gres=gpu:1"."""

    def start(self, model: Model, scratch: Path) -> futures.Executor:
        if not shutil.which("sbatch"):
            raise InputError("the slurm executor needs sbatch, which is not on the PATH")
        named = {"partition": self.partition, "account": self.account, "time": self.time}
        named |= {"mem": self.memory, "ntasks": str(model.ranks)}
        named["cpus-per-task"] = str(model.threads or 1)
        flags = [f"--{flag}={value}" for flag, value in named.items() if value]
        return _Jobs([*flags, *self.options], scratch)


class _Jobs(futures.ThreadPoolExecutor):
    """A thread waits for each job. The call and its result pass through files in `scratch`."""

    def __init__(self, flags: list[str], scratch: Path) -> None:
        super().__init__(max_workers=100_000)
        self._flags, self._scratch = flags, scratch
        self._name = f"calibrum-{hashlib.sha256(bytes(scratch)).hexdigest()[:12]}"
        self._closing = threading.Event()
        # A coordinator that is itself a job must not hand on its allocation or thread count.
        own = ("SLURM_", "SRUN_", "OMP_NUM_THREADS")
        self._env = {
            k: v for k, v in os.environ.items() if k == "SLURM_CONF" or not k.startswith(own)
        }
        self._clear()
        scratch.mkdir(exist_ok=True)

    def submit(
        self, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> "futures.Future[Any]":
        return super().submit(self._job, pickle.dumps((function, args, kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            self._closing.set()
        super().shutdown(cancel_futures=cancel_futures)
        self._clear()

    def _clear(self) -> None:
        """Cancel this study's jobs, those that a killed coordinator left behind included."""
        command = ["scancel", f"--name={self._name}", f"--user={getpass.getuser()}"]
        subprocess.run(command, env=self._env, capture_output=True, check=False)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _job(self, pickled: bytes) -> Any:
        call = self._scratch / f"{secrets.token_hex(8)}.call"
        result, log = call.with_suffix(".result"), call.with_suffix(".log")
        call.write_bytes(pickled)
        body = shlex.join(["exec", sys.executable, "-P", "-m", __name__, str(call)])
        fixed = [f"--job-name={self._name}", f"--output={str(log).replace('%', '%%')}"]
        command = ["sbatch", "--wait", "--parsable", "--no-requeue", *self._flags, *fixed]
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, f"--wrap={body}"], env=self._env, **pipes) as sbatch:
            # sbatch itself looks for the job's end only every half minute.
            while sbatch.poll() is None and not result.exists() and not self._closing.wait(0.5):
                pass
            sbatch.terminate()
            job, complaint = sbatch.communicate()
        if sbatch.returncode > 0 and not job and not result.exists():
            raise CalibrumError(f"Slurm refused the job: {' '.join(complaint.split())}")
        deadline = time.monotonic() + (0 if sbatch.returncode else _ATTRIBUTE_CACHE)
        while not result.exists() and time.monotonic() < deadline and not self._closing.wait(1):
            pass
        try:
            if not result.exists():
                said = log.read_text(errors="replace").splitlines()[-1:] if log.exists() else []
                raise ChildProcessError(": ".join([f"job {job.strip()} left no result", *said]))
            if isinstance(answer := pickle.loads(result.read_bytes()), Exception):
                raise answer
            return answer
        finally:
            for file in (call, result, log):
                file.unlink(missing_ok=True)


def _carry_out(call: Path) -> None:
    function, args, kwargs = pickle.loads(call.read_bytes())
    try:
        answer = function(*args, **kwargs)
    except CalibrumError as error:
        answer = error
    partial = call.with_suffix(".partial")
    partial.write_bytes(pickle.dumps(answer))
    partial.replace(call.with_suffix(".result"))


if __name__ == "__main__":
    _carry_out(Path(sys.argv[1]))
