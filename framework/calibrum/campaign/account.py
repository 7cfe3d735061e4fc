"""One stage's dealings with the campaign: its budget, its warm start and its replay."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from calibrum.arrays import Values
from calibrum.campaign.campaign import Campaign
from calibrum.errors import BudgetSpent
from calibrum.journal.ledger import Trail
from calibrum.journal.packing import pack_values
from calibrum.journal.record import Record

ROUNDING = 1e-6
"""Fractional costs add up to a budget only to within rounding."""
T = TypeVar("T")


class _Diverged(BaseException):
    """Replay has left its trail. It is no `Exception`, so that no algorithm catches it."""


class Account:
    """Runs for one stage, which never cost more than its budget over all calls.

    A point is paid for once, by the stage that first has it run. What a stage is told of its budget
    and its warm start is frozen in its trail, so that a replay is told the same.
    """

    def __init__(self, campaign: Campaign, stage: str, version: str, budget: int | None) -> None:
        self.campaign, self.stage, self._version, self.budget = campaign, stage, version, budget
        self.closed = False
        """Whether the stage has ended, so that only the runs that it has had can be asked for."""
        self._ledger = campaign.ledger
        self._trail: Trail | None = None
        self._step, self._spent = 0, 0.0
        self._paid: list[set[bytes]] = [set() for _ in campaign.dispatchers]

    @property
    def left(self) -> float:
        """What may still be spent."""
        if self.closed:
            return 0
        if self.budget is None:
            return math.inf
        return max(self.budget - self._follow().spent - self._spent, 0)

    def warm_start(self, model: int) -> list[Record]:
        """A model's runs that had ended when this course began, and that need no repeating."""
        stored = self._ledger.stored[model]
        keys = sorted(list(stored.ended)[: self._follow().known[model]])
        return [stored[k] for k in keys if k not in stored.interrupted and k not in stored.outdated]

    def run(self, model: int, values: Sequence[Values], cost: float = 1) -> list[Record]:
        """One record for each set of values, in order. Equal values are run once."""
        campaign, stored, left = self.campaign, self._ledger.stored[model], self.left
        keys = [pack_values(row, campaign.dispatchers[model].model.ordered) for row in values]
        unpaid = set(keys) - self._paid[model]
        self._pay(len(unpaid), cost, left)
        if keys and not self.closed:
            owed = campaign.owed(model, dict(zip(keys, values, strict=True)))
            if self._trail:
                self._take_step(model, keys, cost * sum(key not in stored for key in owed))
            if owed:
                if self._step > 1:
                    campaign.advise_on_round(model, len(keys))
                campaign.complete(model, owed, self.stage, cost)
            self._paid[model] |= unpaid
        return [stored[key] for key in keys]

    def pay_unjournalled(self, count: int, cost: float) -> None:
        """Count calls that the journal never sees, and that so draw on the budget of this call."""
        self._pay(count, cost, math.inf if self.budget is None else self.budget - self._spent)

    @property
    def borrowed_in_vain(self) -> bool:
        """Whether it took the warm start of another version's trail, and none of its steps."""
        return bool(self._trail and self._trail.version != self._version and not self._step)

    def begin_course(self) -> None:
        """Take every stored run as the warm start, and all that was spent as spent."""
        self._ledger.write("path", stage=self.stage, version=self._version, budget=self.budget)

    def _pay(self, count: int, cost: float, left: float) -> None:
        if count * cost <= left + ROUNDING:
            self._spent += count * cost
        elif self.closed:
            raise BudgetSpent(f"stage '{self.stage}' has ended, and makes no more solver runs")
        else:
            raise BudgetSpent(
                f"Stage '{self.stage}' asked for {count:,} more solver runs, but its budget of "
                f"{self.budget:,} has {int(left / cost + ROUNDING):,} left. Raise `budget` and run "
                "again; the runs so far are kept. A new output folder has the whole budget."
            )

    def _follow(self) -> Trail:
        """The trail, which a stage needs from the moment that it may depend on earlier calls."""
        if not self._trail:
            if not self._ledger.trail(self.stage, self._version, self.budget):
                self.begin_course()
            self._trail = self._ledger.trail(self.stage, self._version, self.budget)
            assert self._trail
            for paid, stored, known in zip(
                self._paid, self._ledger.stored, self._trail.known, strict=True
            ):
                paid.update(list(stored.ended)[:known])
        return self._trail

    def _take_step(self, model: int, keys: list[bytes], cost: float) -> None:
        trail = self._follow()
        # Another version of the stage may have spent what this trail still counts on.
        if cost and self._ledger.spent[self.stage] + cost > (self.budget or math.inf) + ROUNDING:
            raise _Diverged
        solver = self._ledger.stored[model].model["solver"] if model else ""
        digest = hashlib.sha256(solver.encode() + b"".join(keys)).hexdigest()[:16]
        if self._step == len(trail.steps):
            course = {"stage": self.stage, "version": trail.version, "budget": trail.budget}
            self._ledger.write("step", **course, digest=digest)
        elif trail.steps[self._step] != digest:
            raise _Diverged
        self._step += 1


def replay(
    campaign: Campaign, stage: str, version: str, budget: int | None, work: Callable[[Account], T]
) -> T:
    """Do a stage's work along its trail; if it leaves that, do it again from every stored run.

    `version` is a digest of all that steers the stage.
    """
    try:
        account = Account(campaign, stage, version, budget)
        found = work(account)
        if not account.borrowed_in_vain:
            return found
    except _Diverged:
        campaign.notify(f"'{stage}' takes a new course, from {len(campaign.ledger):,} stored runs")
    account = Account(campaign, stage, version, budget)
    account.begin_course()
    return work(account)
