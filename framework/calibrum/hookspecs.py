"""Every hook that a plugin package can implement.

A registration hook runs once, when plugins are listed or a study is read. It returns
`{name: class}`, or `{name: "module:Class"}` to have the module imported only when it is used.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import pluggy

API_VERSION = 1
"""A plugin module states the version that it was written for as `CALIBRUM_API = 1`."""

hookspec = pluggy.HookspecMarker("calibrum")
hookimpl = pluggy.HookimplMarker("calibrum")

Registrations: TypeAlias = Mapping[str, type | str]

ROLES = {
    "model": "models",
    "prior": "priors",
    "sampler": "samplers",
    "surrogate": "surrogates",
    "reducer": "reducers",
    "design": "designs",
    "noise": "noise",
    "calibration": "calibrations",
    "analysis": "analyses",
    "reader": "readers",
    "executor": "executors",
    "stage": "stages",
}
"""Each kind of plugin, and the plural that names its hook."""


@hookspec
def calibrum_models() -> Registrations | None:
    """Offer forward models: subclasses of `Model`."""


@hookspec
def calibrum_priors() -> Registrations | None:
    """Offer distributions for one parameter: subclasses of `Marginal`."""


@hookspec
def calibrum_samplers() -> Registrations | None:
    """Offer posterior samplers: subclasses of `Sampler`."""


@hookspec
def calibrum_surrogates() -> Registrations | None:
    """Offer cheap stand-ins for a model: subclasses of `Surrogate`."""


@hookspec
def calibrum_reducers() -> Registrations | None:
    """Offer maps from outputs to fewer numbers: subclasses of `Reducer`."""


@hookspec
def calibrum_designs() -> Registrations | None:
    """Offer ways to choose points under the prior: subclasses of `Design`."""


@hookspec
def calibrum_noise() -> Registrations | None:
    """Offer models of measurement and model error: subclasses of `Noise`."""


@hookspec
def calibrum_calibrations() -> Registrations | None:
    """Offer strategies that spend solver runs on a posterior: subclasses of `Calibration`."""


@hookspec
def calibrum_analyses() -> Registrations | None:
    """Offer statistics of a model's outputs: subclasses of `Analysis`."""


@hookspec
def calibrum_readers() -> Registrations | None:
    """Offer readers of a solver's output files: subclasses of `Reader`."""


@hookspec
def calibrum_executors() -> Registrations | None:
    """Offer places to carry out runs: subclasses of `Executor`."""


@hookspec
def calibrum_stages() -> Registrations | None:
    """Offer steps of a study, such as a forecast or a statistic: subclasses of `Stage`."""


@hookspec
def calibrum_default(role: str, given: Any) -> Any:
    """Say which plugin is meant where a study names none: return its table, or None to pass.

    `given` is what stands there: a table with no kind, a number or a function. It is None where the
    host needs a plugin of its own accord: a surrogate of outputs near a posterior, a reducer of
    large fields, and the list of stages that give a posterior's statistics.
    """


@hookspec
def calibrum_run_finished(record: Any) -> None:
    """Hear, on the coordinator, of each new solver run, a `Record`, once the journal holds it."""


@hookspec
def calibrum_stage_finished(stage: str, summary: Mapping[str, Any]) -> None:
    """Hear, on the coordinator, that a stage is done. `summary` is its part of the JSON summary."""
