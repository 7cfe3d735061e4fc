"""Share the ranks of an MPI job among runs."""

import math
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from calibrum.errors import InputError
from calibrum.models.model import Model
from calibrum.workers.launch import thread_count
from calibrum.workers.pools import usable_cores


@dataclass(frozen=True)
class Rank:
    """One process of an MPI job, and where it is."""

    number: int
    host: str
    cores: set[int]

    @classmethod
    def here(cls, number: int) -> "Rank":
        return cls(
            number, os.environ.get("SLURMD_NODENAME") or socket.gethostname(), usable_cores()
        )


def form_teams(ranks: Sequence[Rank], model: Model, workers: int | None) -> list[list[Rank]]:
    """Share the ranks among runs. A team's first rank starts the run, and the others sleep."""
    per_rank = math.ceil(thread_count(model) / int(os.environ.get("SLURM_CPUS_PER_TASK", 1)))
    hosts: dict[str, list[Rank]] = {}
    for rank in ranks:
        hosts.setdefault(rank.host, []).append(rank)
    # Threads cannot span hosts. The coordinator comes last, to be the first rank left idle.
    places = []
    for together in reversed(hosts.values()):
        width = min(per_rank, len(together))
        places += _split(together[::-1], width)
    if len(places) < model.ranks:
        raise InputError(
            f"a run takes {model.ranks * per_rank} slots, but the job has {len(ranks)} ranks; "
            "start more, or lower `ranks` or `threads`"
        )
    teams = [[rank for place in team for rank in place] for team in _split(places, model.ranks)]
    return teams[: workers or None]


def _split(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
