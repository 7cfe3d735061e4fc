"""The contract of a stage: one step of a study, with its own budget and its own replay trail."""

import zlib
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt

from calibrum.errors import CalibrumError
from calibrum.evaluation.evaluator import Evaluator
from calibrum.loading.options import Plugin
from calibrum.posterior.calibrated import Calibrated
from calibrum.priors.prior import Prior
from calibrum.stages.findings import Findings

_STREAMS = {"calibration": 0, "propagation": 2}
"""Stored runs are found again only if these stages keep the random numbers that they had."""


@dataclass(frozen=True)
class StageContext:
    """What a stage works with."""

    evaluate: Evaluator
    earlier: Findings
    """What the stages before it found, laid out as in the summary and in results.h5."""
    rng: np.random.Generator
    """Its own random numbers, which depend only on the study's seed and the stage's name."""
    progress: Callable[[str], None]
    """Tell the user what is going on, in one line."""

    @property
    def posterior(self) -> Calibrated:
        """The calibration's answer, for a stage that sets `needs_posterior`."""
        if self.earlier.posterior is None:
            raise CalibrumError("a stage that reads the posterior must set `needs_posterior`")
        return self.earlier.posterior


class Stage(Plugin):
    """Spends solver runs on a question, or answers one from earlier findings."""

    role: ClassVar[str] = "stage"
    needs_posterior: ClassVar[bool] = False
    """Whether it builds on the calibration, so that its verdict is no better than that one's."""
    threaded: ClassVar[bool] = False
    """Whether linear algebra may use several threads. Its rounding then depends on the machine's
    cores, which would break the replay of a stage that chooses runs by it."""

    name: str | None = Field(default=None, pattern=r"^\w[\w .+-]*$")
    """Its key in the results, under which its runs are counted too. By default its kind."""
    budget: PositiveInt | None = None
    """The most solver runs that it may make, over all calls."""
    failures: Literal["unknown", "impossible"] = "unknown"
    """What a failed run means: nothing about the output there, or that the point is ruled out."""

    @abstractmethod
    def run(self, context: StageContext) -> Findings:
        """Do the work. The same context must ask for the same runs."""

    def check(self, inputs: Prior, outputs: list[str] | None) -> None:
        """Raise `InputError`, before any run, if the model's inputs or outputs will not do.

        `outputs` is None if the model cannot name them without a run.
        """


def stage_rng(seed: int, name: str) -> np.random.Generator:
    """A stream of random numbers that no other stage, added or removed, can change."""
    stream = _STREAMS.get(name, zlib.crc32(name.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream,)))
