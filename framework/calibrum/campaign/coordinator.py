"""Run a job with a campaign at its service, alone or as one rank of many."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from calibrum.arrays import Tree
from calibrum.campaign.campaign import Campaign
from calibrum.campaign.dispatch import Dispatcher
from calibrum.campaign.locking import writing
from calibrum.errors import CalibrumError, InputError
from calibrum.journal.identity import Identity
from calibrum.journal.record import Record
from calibrum.models.model import Model
from calibrum.workers import mpi
from calibrum.workers.pools import Pool, open_pool
from calibrum.workers.ranks import MpiCampaign, MpiPool
from calibrum.workers.settings import Settings
from calibrum.workers.stopping import WALLTIME, Alarm, Halt, Stopped
from calibrum.workers.teams import Rank


def run_campaign(
    models: Sequence[Model],
    folder: Path,
    settings: Settings,
    study: Tree,
    job: Callable[[Campaign], None],
    *,
    local_files: Sequence[Path] = (),
    on_run: Callable[[Record], None] = lambda record: None,
    notify: Callable[[str], None] = lambda message: None,
) -> None:
    """Call `job` on the coordinator, with the folder locked, while any other ranks make its runs.

    Every rank calls this, and returns when the job is done. If it fails, the coordinator raises
    the error and the others exit quietly. `study` has the call's `version` and `design`.
    """
    folder, world = folder.absolute(), mpi.world()
    with Alarm(None if world and world.rank else settings.walltime) as alarm:
        ranks = _join(world, models, local_files, alarm) if world else None
        if world and world.rank and ranks:
            if status := ranks.serve():
                raise SystemExit(status)
            return
        status = 1
        try:
            identities = [Identity(model) for model in models]
            with (
                writing(folder, identities, study, notify) as ledger,
                contextlib.ExitStack() as pools,
            ):
                dispatchers = []
                for number, (model, identity) in enumerate(zip(models, identities, strict=True)):
                    pool: Pool
                    if ranks and not settings.executor:
                        pool = MpiPool(ranks, number, settings.workers, notify)
                    else:
                        pool = open_pool(model, number, settings, folder, local_files, notify)
                    pools.callback(pool.close)
                    dispatchers.append(
                        Dispatcher(number, identity, settings, ledger, pool, alarm, on_run)
                    )
                try:
                    alarm.urgent = True
                    alarm.check()
                    for dispatcher in dispatchers:
                        dispatcher.read_again()
                    job(Campaign(ledger, dispatchers, notify))
                except Halt:
                    safe = f"with {len(ledger):,} runs safe in {folder}"
                    raise _stopped(alarm.cause, safe, dispatchers) from None
                finally:
                    alarm.urgent = False
            status = 0
        except InputError:
            status = 2
            raise
        finally:
            if ranks:
                ranks.dismiss(status)


def _stopped(cause: str, safe: str, dispatchers: Sequence[Dispatcher]) -> Stopped:
    for dispatcher in dispatchers:
        dispatcher.mark_interrupted()
    # A batch script that requeues on the usual message would otherwise do so for ever.
    if cause == WALLTIME and not any(dispatcher.advanced for dispatcher in dispatchers):
        return Stopped(f"the wall time passed before any new run ended, {safe}. Allow more time")
    return Stopped(f"stopped by {cause}, {safe}. Run the same command again to resume")


def _join(
    world: mpi.World, models: Sequence[Model], local_files: Sequence[Path], alarm: Alarm
) -> MpiCampaign:
    if met := world.meet(Rank.here(world.rank)):
        return MpiCampaign(*met, models, local_files, alarm)
    if world.rank:
        # Launchers combine the ranks' statuses, and the one that left has the right one.
        raise SystemExit(0)
    raise CalibrumError(
        "an MPI rank ended before the study began. Every rank must run the study, and every host "
        "must see its files"
    )
