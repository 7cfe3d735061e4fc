"""The ranks of an MPI job as workers. Rank 0 coordinates, and lends its slot too.

`mpi4py.futures` would not do: it cannot end a run in flight, give one run the cores of several
ranks, or put rank 0's core to work.
"""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from calibrum.errors import CalibrumError, InputError
from calibrum.journal.record import Task
from calibrum.models.model import Model
from calibrum.workers.mpi import pause, poll, wait_for
from calibrum.workers.pools import Pool, Report, local_pool
from calibrum.workers.runner import explain
from calibrum.workers.stopping import Alarm
from calibrum.workers.teams import Rank, form_teams


@dataclass
class MpiCampaign:
    """One rank's view of a campaign. Every rank has the same `models`, and names one by number."""

    comm: Any
    ranks: Sequence[Rank]
    models: Sequence[Model]
    local_files: Sequence[Path]
    alarm: Alarm
    pools: dict[int, Pool] = field(default_factory=dict)
    """This rank's own worker for each model of which it leads a team."""

    def serve(self) -> int:
        """On the other ranks: make runs until the campaign ends. Return its exit status."""
        busy, warned, last_message = None, False, time.monotonic()
        while True:
            if self.alarm.cause and not warned:
                self.send(0, "signal", self.alarm.cause)
                warned = True
            try:
                if busy and (report := busy[0].collect(0.05)):
                    if isinstance(report[1], Exception):
                        raise report[1]
                    self.send(0, "report", (busy[1], report[1]))
                    busy, last_message = None, time.monotonic()
                match poll(self.comm):
                    case None if not busy:
                        time.sleep(pause(last_message))
                    case _, ("lead", (model, team)):
                        self.lead(model, team, lambda _: None)
                    case _, ("run", (model, slot, tasks)) if model in self.pools:
                        busy = self.pools[model], slot
                        self.pools[model].submit(0, tasks)
                    case _, ("close", _):
                        self.close()
                        busy = None
                    case _, ("end", status):
                        break
            except Exception as error:
                known = type(error) in (CalibrumError, InputError)
                self.send(0, "fault", error if known else CalibrumError(explain(error)))
                self.close()
                busy = None
        self.close()
        self.send(0, "gone", None)
        self.comm.Free()
        return status

    def dismiss(self, status: int) -> None:
        """On the coordinator: tell every rank to end, and read what each still sends."""
        others = set(range(1, self.comm.size))
        sent = [self.comm.isend(("end", status), rank) for rank in others]

        def all_gone() -> bool:
            while received := poll(self.comm):
                if received[1][0] == "gone":
                    others.discard(received[0])
            return not others

        wait_for(all_gone)
        for request in sent:
            request.wait()
        self.comm.Free()

    def lead(self, number: int, team: list[Rank], notify: Callable[[str], None]) -> None:
        """Become the rank that starts this team's runs of a model."""
        model, me = self.models[number], team[0]
        if hasattr(os, "sched_setaffinity"):
            # The solver inherits this rank's binding, and is owed the cores of the whole team.
            cores = (rank.cores for rank in team if rank.host == me.host)
            os.sched_setaffinity(0, os.sched_getaffinity(0).union(*cores))
        spread = len({rank.host for rank in self.ranks}) > 1 or "SLURM_JOB_ID" in os.environ
        hosts = [rank.host for rank in team[:: len(team) // model.ranks]] if spread else []
        names = [f"rank{me.number}"]
        self.pools[number] = local_pool(model, names, self.local_files, notify, hosts)

    def close(self) -> None:
        """End this rank's runs in flight."""
        while self.pools:
            self.pools.popitem()[1].close()

    def send(self, rank: int, subject: str, content: Any) -> None:
        wait_for(self.comm.isend((subject, content), rank).Test)


class MpiPool:
    """On the coordinator: a slot for each team of ranks that can run one model."""

    def __init__(
        self, mpi: MpiCampaign, model: int, workers: int | None, notify: Callable[[str], None]
    ) -> None:
        teams = form_teams(mpi.ranks, mpi.models[model], workers)
        self._mpi, self._model, self._last_message = mpi, model, time.monotonic()
        self._leaders, self.slots = [team[0].number for team in teams], len(teams)
        if (idle := len(mpi.ranks) - sum(map(len, teams))) > 1:
            notify(f"{idle} of {len(mpi.ranks)} ranks stay idle: a run takes {len(teams[0])}")
        for team in teams:
            if team[0].number:
                mpi.send(team[0].number, "lead", (model, team))
            else:
                mpi.lead(model, team, notify)
        self._own = mpi.pools.get(model)

    def submit(self, slot: int, tasks: list[Task]) -> None:
        self._last_message = time.monotonic()
        if rank := self._leaders[slot]:
            self._mpi.send(rank, "run", (self._model, slot, tasks))
        elif self._own:
            self._own.submit(0, tasks)

    def collect(self, timeout: float) -> Report | None:
        deadline, wait = time.monotonic() + timeout, 0.0
        while True:
            if received := poll(self._mpi.comm):
                subject, content = received[1]
                if subject == "report":
                    return content
                if subject == "fault":
                    raise content
                self._mpi.alarm.request_stop(content)
            elif not self._own:
                time.sleep(wait)
            elif report := self._own.collect(wait):
                return self._leaders.index(0), report[1]
            if time.monotonic() >= deadline:
                return None
            wait = pause(self._last_message)

    def close(self) -> None:
        for rank in filter(None, self._leaders):
            self._mpi.send(rank, "close", None)
        self._mpi.close()
