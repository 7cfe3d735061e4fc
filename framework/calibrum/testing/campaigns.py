"""Run a model as a study would, for the suites of models and executors."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from calibrum.arrays import Tree, Values
from calibrum.campaign.campaign import Campaign
from calibrum.campaign.coordinator import conduct
from calibrum.models.model import Model
from calibrum.workers import mpi
from calibrum.workers.settings import Settings


def outputs_of(model: Model, runs: Sequence[Values], **settings: Any) -> Tree:
    """The outputs of each run, by its number. Under MPI only the coordinator gets them."""
    outputs: Tree = {}

    def job(campaign: Campaign) -> None:
        for number, record in enumerate(campaign.run(runs)):
            assert record.status == "ok", f"the run at {record.values} failed: {record.reason}"
            outputs[str(number)] = record.outputs()

    with tempfile.TemporaryDirectory(prefix="calibrum-") as own:
        folder = mpi.import_mpi().COMM_WORLD.bcast(own) if mpi.world() else own
        conduct(model, Path(folder), Settings(**settings), "", job)
    return outputs
