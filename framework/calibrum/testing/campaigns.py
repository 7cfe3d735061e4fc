"""Run a plugin as a study would, in a folder that is then deleted."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from calibrum import Model, Tree, Values
from calibrum.campaign.account import Account
from calibrum.campaign.campaign import Campaign
from calibrum.campaign.coordinator import run_campaign
from calibrum.workers import mpi
from calibrum.workers.settings import Settings

T = TypeVar("T")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder, which all MPI ranks share."""
    with tempfile.TemporaryDirectory(prefix="calibrum-") as own:
        if not mpi.world():
            yield Path(own)
            return
        world = mpi.import_mpi().COMM_WORLD
        yield Path(world.bcast(own))
        world.Barrier()


def with_account(model: Model, work: Callable[[Account], T], **settings: Any) -> list[T]:
    """What some work with a model's runs returns. Under MPI only the coordinator does it."""
    results = []

    def job(campaign: Campaign) -> None:
        results.append(work(Account(campaign, "test", "", None)))

    with scratch_folder() as folder:
        run_campaign([model], folder, Settings(**settings), {"version": ""}, job)
    return results


def outputs_of(model: Model, runs: Sequence[Values], **settings: Any) -> Tree:
    """The outputs of each run, by its number."""
    outputs = {}
    for records in with_account(model, lambda account: account.run(0, runs), **settings):
        for number, record in enumerate(records):
            assert record.status == "ok", f"the run at {record.values} failed: {record.reason}"
            outputs[str(number)] = record.outputs()
    return outputs
