"""Places to carry out runs."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_executors() -> Registrations:
    return {"slurm": f"{__name__}.slurm:Slurm"}
