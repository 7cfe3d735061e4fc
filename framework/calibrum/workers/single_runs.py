"""Single runs outside any journal, for checking a study."""

import contextlib
from pathlib import Path

from calibrum.arrays import Values
from calibrum.errors import InputError
from calibrum.journal.packing import pack_values
from calibrum.journal.record import Record, Task
from calibrum.models.model import Model
from calibrum.workers.pools import InlinePool, Pool, local_pool


def try_once(model: Model, values: Values, folder: Path) -> Record:
    """Make one run as a campaign would, in a new or empty folder that is kept whole."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and a run needs a fresh folder")
    pool = local_pool(model, ["0"], (), lambda _: None)
    return _perform(pool, Task(values, str(folder.absolute())))


def read_folder(model: Model, values: Values, folder: Path) -> Record:
    """Read the outputs of a run that was made by hand. The folder is left as it is."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not model.read_patterns():
        raise InputError("this kind of model has no output files to read")
    return _perform(InlinePool(model), Task(values, str(folder.absolute()), read_only=True))


def _perform(pool: Pool, task: Task) -> Record:
    with contextlib.closing(pool):
        pool.submit(0, [task])
        while not (report := pool.collect(0.1)):
            pass
    if isinstance(report[1], Exception):
        raise report[1]
    (outcome,) = report[1]
    return Record(
        pack_values(task.values, ordered=True),
        outcome.status,
        outcome.reason,
        outcome.started,
        outcome.seconds,
        outcome.worker,
        task.folder if Path(task.folder).is_dir() else None,
        lambda *_: outcome.outputs,
        length=len(outcome.outputs),
    )
