"""Run a job with a campaign at its service, alone or as one rank of many."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from calibrum.campaign.campaign import Campaign, Diverged
from calibrum.campaign.dispatch import Dispatcher, Job, hopeless
from calibrum.campaign.locking import writing
from calibrum.errors import CalibrumError, InputError
from calibrum.journal.identity import Identity
from calibrum.journal.ledger import RUNS, Ledger
from calibrum.journal.packing import unpack_values
from calibrum.journal.record import Record
from calibrum.models.model import Model
from calibrum.workers import mpi
from calibrum.workers.pools import Pool, open_pool
from calibrum.workers.ranks import Crew, Seat
from calibrum.workers.settings import Settings
from calibrum.workers.stopping import WALLTIME, Alarm, Halt, Stopped


def _ignore(_: object) -> None:
    pass


def conduct(
    model: Model,
    folder: Path,
    settings: Settings,
    version: str,
    job: Callable[[Campaign], None],
    *,
    local_files: Sequence[Path] = (),
    on_run: Callable[[Record], None] = _ignore,
    notify: Callable[[str], None] = _ignore,
) -> None:
    """Call `job` on the coordinator, with the folder locked, while any other ranks make its runs.

    Every rank calls this, and returns when the job is done. If it fails, the coordinator raises
    the error and the others exit quietly. `version` tells one study from another; `job` is called
    again if its replay leaves the recorded path.
    """
    folder = folder.absolute()
    world = mpi.world()
    with Alarm(None if world and world.rank else settings.walltime) as alarm:
        crew = _join(world, model, alarm) if world else None
        if world and world.rank and crew:
            if status := crew.serve(local_files):
                raise SystemExit(status)
            return
        status = 1
        try:
            identity = Identity(model)
            with writing(folder, model, identity, version, notify) as ledger:
                pool: Pool
                if crew and not settings.executor:
                    pool = crew.open(settings.workers, local_files, notify)
                else:
                    pool = open_pool(model, settings, folder, local_files, notify)
                with contextlib.closing(pool):
                    dispatcher = Dispatcher(model, identity, settings, ledger, pool, alarm, on_run)
                    try:
                        alarm.urgent = True
                        alarm.check()
                        _replay(ledger, dispatcher, job, notify)
                    except Halt:
                        dispatcher.pardon()
                        raise _stopped(alarm.cause, ledger, dispatcher.advanced) from None
                    finally:
                        alarm.urgent = False
            status = 0
        except InputError:
            status = 2
            raise
        finally:
            if crew:
                crew.dismiss(status)


def _stopped(cause: str, ledger: Ledger, advanced: bool) -> Stopped:
    safe = f"with {len(ledger.runs):,} runs safe in {ledger.folder}"
    # A batch script that requeues on the usual message would otherwise do so for ever.
    if cause == WALLTIME and not advanced:
        return Stopped(f"the wall time passed before any new run ended, {safe}. Allow more time")
    return Stopped(f"stopped by {cause}, {safe}. Run the same command again to resume")


def _join(world: mpi.World, model: Model, alarm: Alarm) -> Crew:
    if met := world.meet(Seat.here(world.rank)):
        return Crew(*met, model, alarm)
    if world.rank:
        # Launchers combine the ranks' statuses, and the one that left has the right one.
        raise SystemExit(0)
    raise CalibrumError(
        "an MPI rank ended before the study began. Every rank must run the study, and every host "
        "must see its files"
    )


def _replay(
    ledger: Ledger,
    dispatcher: Dispatcher,
    job: Callable[[Campaign], None],
    notify: Callable[[str], None],
) -> None:
    _read_again(ledger, dispatcher)
    told = not (dispatcher.settings.workers or mpi.world())

    def on_round(size: int) -> None:
        nonlocal told
        if not told and size < dispatcher.slots:
            told = True
            notify(
                f"this round leaves {dispatcher.slots - size} of {dispatcher.slots} slots idle; "
                "raise [calibration] batch to fill them, or ask for fewer slots"
            )

    while True:
        try:
            return job(Campaign(ledger, dispatcher, on_round))
        except Diverged:
            notify(f"the study takes a new course, from all {len(ledger.runs)} stored runs")
            ledger.trail = None


def _read_again(ledger: Ledger, dispatcher: Dispatcher) -> None:
    """Read the kept folders that were read with other output tables."""
    present = {k: u for k, u in ledger.unread.items() if (ledger.folder / RUNS / u.folder).is_dir()}
    dispatcher.complete(Job(key, unpack_values(key), unread) for key, unread in present.items())
    # A slip in an output table must not cost the runs again.
    records = [ledger.runs[key] for key in present]
    if len(records) >= 3 and not dispatcher.proven:
        raise hopeless(f"read again, the {len(records)} kept runs", records[0])
