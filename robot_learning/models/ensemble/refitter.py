"""A memory, the ensembles that answer from it, and the refits that replace them."""

from typing import Any, Generic, TypeVar

import numpy as np

from robot_learning.models.ensemble.drift import DriftWatch, old_rows_mislead
from robot_learning.models.ensemble.fitted import FittedEnsemble
from robot_learning.models.ensemble.standard import Standard
from robot_learning.models.ensemble.thinning import (
    births_of,
    fair_chances,
    favouring_new,
    freshness,
)
from robot_learning.numerics.jobs import Budget, Job
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Saved, fields

MOST_ROWS, LEAST_ROWS, MOST_VALUES = 8000, 200, 1_600_000
# A refit is due when this share of a group is new to the ensembles...
REFIT_SHARE = 0.25
# ...or when this many samples have passed without a truth.
PAUSE_SAMPLES = 25
# With more than this share of a group unseen, stand-ins are needed.
STAND_IN_SHARE = 0.6
REVIEW_GROWTH = 1.2
MOST_ERAS = 4
# Values of rows and scores. A refit to more begins again after a load.
MOST_SAVED_REFIT = 600_000
Kind = TypeVar('Kind', bound=FittedEnsemble)


class Refitter(Saved, Generic[Kind]):
    """The ensembles are slow to refit. For what they have hardly seen, quick stand-ins answer.

    A group is a class, by its number; rows with numbers to learn are all in group 0.
    """

    saved_fit = fields('unseen')
    saved = fields(
        *('experts', 'scale', 'eras', 'taught', 'reviewed', 'fitted_to', 'fitting_to', 'refits'),
        *('idle', 'unlabelled', 'urgent', 'unreviewed', 'period', 'retention'),
        memory=RowStore,
        budget=Budget,
        watch=DriftWatch,
    )

    def __init__(self, width: int, experts: list[str], scale: float, seed: int) -> None:
        """`scale` is the model's `budget` setting."""
        self.experts, self.scale = experts, scale
        self.memory = RowStore(width, 0, seed, np.float32)
        self.memory.capacity = max(int(scale * min(MOST_ROWS, MOST_VALUES / width)), LEAST_ROWS)
        self.budget, self.watch = Budget(), DriftWatch()
        # The births with which the sensors were found to have drifted.
        self.eras: list[int] = []
        self.ensembles: list[Kind] = []
        self.stand_ins: list[Kind] = []
        self.job: Job[list[Kind]] | None = None
        # For each group: the share that is new to the ensembles, and its samples since the last
        # drift, now and at the last review.
        self.unseen = np.zeros(0)
        self.taught: list[int] = []
        self.reviewed: list[int] = []
        # The arrivals that the ensembles and the job know.
        self.fitted_to = self.fitting_to = 0
        self.refits = 0
        # Samples since the last truth, and all without one while rows have waited for a refit.
        self.idle = self.unlabelled = 0
        # Whether a refit is owed at once, and whether rows were stored that no answer knows of.
        self.urgent = self.unreviewed = False
        # The seconds between samples, and the share of its weight that a row keeps at each.
        self.period = self.retention = 1.0
        self.reset_caches()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        """A large refit would double the file, and each copy that is kept for an undo."""
        memory = self.memory
        answers = len(self.taught) + memory.targets.shape[1]
        values = memory.size * (memory.rows.shape[1] + 5 * answers)
        return ('job',) if lean or values > MOST_SAVED_REFIT else ()

    def reset_caches(self) -> None:
        self.urgent |= self.job is None and self.fitting_to > self.fitted_to

    def refit(self, *, stand_in: bool) -> Job[list[Kind]]:
        """Return the job that fits the memory as it is now."""
        raise NotImplementedError

    def drop_job(self) -> None:
        self.job, self.fitting_to = None, self.fitted_to

    def trusts(self, *, stand_in: bool) -> np.ndarray:
        """Return each row's weight within its group: 1, unless it has faded or predates a drift.

        A stand-in answers for a short while, so it may act on the mere suspicion of a drift.
        """
        memory, fresh = self.memory, freshness(self.memory, self.retention)
        if self.eras and not stand_in:
            rows, targets = memory.rows[: memory.size], memory.targets[: memory.size]
            rows, old = Standard(rows, fresh).apply(rows), births_of(memory) < self.eras[-1]
            if not old_rows_mislead(rows, memory.group_numbers(), targets, old):
                return fresh
        return favouring_new(memory, fresh, self.eras)

    def remember(self, row: np.ndarray, group: int, targets: Any, count: float = 1.0) -> bool:
        """Return whether older rows were dropped."""
        if group == len(self.taught):
            self.taught.append(0)
            self.reviewed.append(0)
        self.taught[group] += 1
        if self.fitting_to == self.memory.arrivals:
            self.unlabelled = 0
        self.idle = 0
        return self.memory.append(row, self._chances, group, targets, count)

    def _chances(self, memory: RowStore) -> np.ndarray:
        return fair_chances(memory, self.retention, self.eras)

    def review_if_due(self, group: int) -> None:
        due = min(REVIEW_GROWTH * self.reviewed[group], self.reviewed[group] + 200)
        if self.taught[group] > due:
            self.reviewed[group] = self.taught[group]
            self.review()

    def review(self) -> None:
        """Measure how much the ensembles have not seen, and refit the stand-ins if need be."""
        groups, births = self.memory.group_numbers(), births_of(self.memory)
        trusts = self.trusts(stand_in=True)
        # Of the present state of the sensors, rows from before a drift say next to nothing.
        era = self.eras[-1] if self.eras else 0
        trusts[births < era] *= 1e-3
        seen = np.where(births < self.fitted_to, trusts, 0.0)
        totals = np.bincount(groups, trusts, len(self.taught))
        self.unseen = 1 - np.bincount(groups, seen, len(self.taught)) / (totals + 1e-30)
        if self.fitted_to <= era:
            self.unseen[:] = 1.0
        needed = self.unseen.max(initial=0.0) > STAND_IN_SHARE
        self.stand_ins = self.refit(stand_in=True).finish() if needed else []

    def catch_up(self) -> None:
        """Let the answers use the rows that were only stored."""
        if self.unreviewed:
            self.unreviewed = False
            self.review()
            self.reset_caches()

    def notice(self, missed: bool, expected: float) -> None:
        """Weigh the answer for the row that comes next as evidence of a drift."""
        since = self.watch.notice(missed, self.memory.arrivals, expected)
        if since is not None:
            self.eras = [*self.eras, since][-MOST_ERAS:]
            self.taught, self.reviewed = [0] * len(self.taught), [0] * len(self.taught)
            self.drop_job()

    def wrap_up(self) -> None:
        """Refit to everything, without waiting."""
        self.catch_up()
        if self.fitting_to < self.memory.arrivals:
            self.drop_job()
            self.urgent = True

    def settle(self, period: float) -> bool:
        """Do a slice towards a first fit, after rows were only stored. Return True if done."""
        if not self.ensembles and self.memory.size:
            self.urgent = True
            self.budget.allow_a_slice()
            self.advance(period)
            return False
        self.catch_up()
        return True

    def advance(self, period: float) -> bool:
        """Let a sample's worth of time pass. Return True while there is more to do."""
        self.period = period
        self.budget.tick(period, self.scale)
        if self.idle:
            self.unlabelled += 1
        self.idle += 1
        if self.job is None and self._refit_is_due():
            self.job, self.fitting_to = self.refit(stand_in=False), self.memory.arrivals
        elif self.job is not None and (fitted := self.budget.run(self.job)) is not None:
            self.ensembles, self.job, self.fitted_to = fitted, None, self.fitting_to
            self.stand_ins, self.refits = [], self.refits + 1
            self.urgent, self.unreviewed = False, True
            self.catch_up()
        return not self.up_to_date or not self.budget.may_begin

    @property
    def up_to_date(self) -> bool:
        return not self.memory.size or not (self.urgent or self.fitted_to < self.memory.arrivals)

    def _refit_is_due(self) -> bool:
        if self.up_to_date:
            return False
        overdue = self.memory.arrivals - self.fitted_to >= self.memory.capacity
        wanted = (
            overdue
            or self.unlabelled > PAUSE_SAMPLES
            or self.unseen.max(initial=0.0) >= REFIT_SHARE
        )
        return self.urgent or (wanted and self.budget.may_begin)

    def summary(self, names: list[str]) -> dict[str, Any]:
        """Return the experts' shares and the held-out scores, for classes or targets so named."""
        if not self.ensembles:
            return {}
        shares: dict[str, float] = {}
        for ensemble in self.ensembles:
            for name, share in ensemble.parts:
                shares[name] = shares.get(name, 0.0) + share / len(self.ensembles)
        samples = max(ensemble.checks for ensemble in self.ensembles)
        return {
            'experts': shares,
            'held_out': {**self.held_out(names), 'samples': samples},
            'remembered': self.memory.size,
            'refits': self.refits,
            'refitting': self.job is not None,
        }

    def held_out(self, names: list[str]) -> dict[str, Any]:
        raise NotImplementedError
