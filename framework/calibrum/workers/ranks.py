"""The ranks of an MPI job as workers. Rank 0 coordinates, and lends its slot too."""

import math
import os
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibrum.errors import CalibrumError, InputError
from calibrum.journal.record import Task
from calibrum.models.model import Model
from calibrum.workers.launch import thread_count
from calibrum.workers.mpi import pause, poll, wait_until
from calibrum.workers.pools import Pool, Report, local_pool, usable_cores
from calibrum.workers.runner import explain
from calibrum.workers.stopping import Alarm


@dataclass(frozen=True)
class Seat:
    """Where a rank is."""

    rank: int
    host: str
    cores: set[int]

    @classmethod
    def here(cls, rank: int) -> "Seat":
        return cls(rank, os.environ.get("SLURMD_NODENAME") or socket.gethostname(), usable_cores())


def form_teams(seats: Sequence[Seat], model: Model, workers: int | None) -> list[list[Seat]]:
    """Share the ranks among runs. A team's first rank starts the run, and the others sleep."""
    per_rank = math.ceil(thread_count(model) / int(os.environ.get("SLURM_CPUS_PER_TASK", 1)))
    hosts: dict[str, list[Seat]] = {}
    for seat in seats:
        hosts.setdefault(seat.host, []).append(seat)
    # Threads cannot span hosts. The coordinator comes last, to be the first rank left idle.
    places = []
    for together in reversed(hosts.values()):
        width = min(per_rank, len(together))
        places += _split(together[::-1], width)
    if len(places) < model.ranks:
        raise InputError(
            f"a run takes {model.ranks * per_rank} slots, but the job has {len(seats)} ranks; "
            "start more, or lower `ranks` or `threads`"
        )
    teams = [[seat for place in team for seat in place] for team in _split(places, model.ranks)]
    return teams[: workers or None]


def _split(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]


class Crew:
    """One rank's view of a campaign."""

    def __init__(self, comm: Any, seats: Sequence[Seat], model: Model, alarm: Alarm) -> None:
        self._comm, self._seats, self._model, self._alarm = comm, seats, model, alarm
        self._own: Pool | None = None
        self._leaders: list[int] = []
        self._last_news = time.monotonic()
        self.slots = 0

    def open(
        self, workers: int | None, local_files: Sequence[Path], notify: Callable[[str], None]
    ) -> "Crew":
        """On the coordinator: tell each team's first rank its place."""
        teams = form_teams(self._seats, self._model, workers)
        self._leaders, self.slots = [team[0].rank for team in teams], len(teams)
        if (idle := len(self._seats) - sum(map(len, teams))) > 1:
            notify(f"{idle} of {len(self._seats)} ranks stay idle: a run takes {len(teams[0])}")
        for team in teams:
            if team[0].rank:
                self._send(team[0].rank, "lead", team)
            else:
                self._lead(team, local_files, notify)
        return self

    def submit(self, slot: int, tasks: list[Task]) -> None:
        self._last_news = time.monotonic()
        if rank := self._leaders[slot]:
            self._send(rank, "run", (slot, tasks))
        elif self._own:
            self._own.submit(0, tasks)

    def collect(self, timeout: float) -> Report | None:
        deadline, wait = time.monotonic() + timeout, 0.0
        while True:
            if received := poll(self._comm):
                subject, content = received[1]
                if subject == "report":
                    return content
                if subject == "fault":
                    raise content
                self._alarm.ring(content)
            elif not self._own:
                time.sleep(wait)
            elif report := self._own.collect(wait):
                return self._leaders.index(0), report[1]
            if time.monotonic() >= deadline:
                return None
            wait = pause(self._last_news)

    def close(self) -> None:
        for rank in filter(None, self._leaders):
            self._send(rank, "close", None)
        if self._own:
            self._own.close()

    def dismiss(self, status: int) -> None:
        """On the coordinator: send every rank home, and hear each out so that none is stuck."""
        others = set(range(1, self._comm.size))
        sent = [self._comm.isend(("end", status), rank) for rank in others]

        def all_gone() -> bool:
            while received := poll(self._comm):
                others.difference_update([received[0]] if received[1][0] == "gone" else [])
            return not others

        wait_until(all_gone)
        for request in sent:
            request.wait()
        self._comm.Free()

    def serve(self, local_files: Sequence[Path]) -> int:
        """On the other ranks: make runs until the campaign ends. Return its exit status."""
        slot, warned = None, False
        while True:
            if self._alarm.cause and not warned:
                self._send(0, "signal", self._alarm.cause)
                warned = True
            try:
                if slot is not None and self._own and (report := self._own.collect(0.05)):
                    if isinstance(report[1], Exception):
                        raise report[1]
                    self._send(0, "report", (slot, report[1]))
                    slot, self._last_news = None, time.monotonic()
                match poll(self._comm):
                    case None if slot is None:
                        time.sleep(pause(self._last_news))
                    case _, ("lead", team):
                        self._lead(team, local_files, lambda _: None)
                    case _, ("run", (slot, tasks)) if self._own:
                        self._own.submit(0, tasks)
                    case _, ("close", _):
                        self.close()
                        slot = self._own = None
                    case _, ("end", status):
                        break
            except Exception as error:
                known = type(error) in (CalibrumError, InputError)
                self._send(0, "fault", error if known else CalibrumError(explain(error)))
                self.close()
                slot = self._own = None
        self.close()
        self._send(0, "gone", None)
        self._comm.Free()
        return status

    def _lead(
        self, team: list[Seat], local_files: Sequence[Path], notify: Callable[[str], None]
    ) -> None:
        model, me = self._model, team[0]
        if hasattr(os, "sched_setaffinity"):
            # The solver inherits this rank's binding, and is owed the cores of the whole team.
            os.sched_setaffinity(0, set().union(*(s.cores for s in team if s.host == me.host)))
        spread = len({seat.host for seat in self._seats}) > 1 or "SLURM_JOB_ID" in os.environ
        hosts = [seat.host for seat in team[:: len(team) // model.ranks]] if spread else []
        self._own = local_pool(model, [f"rank{me.rank}"], local_files, notify, hosts)

    def _send(self, rank: int, subject: str, content: Any) -> None:
        request = self._comm.isend((subject, content), rank)
        wait_until(request.Test)
