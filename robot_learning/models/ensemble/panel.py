"""A memory, the committees that answer from it, and the refits that replace them."""

from typing import Any, Generic, TypeVar

import numpy as np

from robot_learning.models.ensemble.committee import Committee
from robot_learning.models.ensemble.drift_watch import DriftWatch
from robot_learning.models.ensemble.pace import Pace
from robot_learning.models.ensemble.timeline import Timeline
from robot_learning.saving.state import Saved

MOST_ROWS, LEAST_ROWS, MOST_VALUES = 8000, 200, 1_600_000
# A refit is due when this share of a group is new to the committees...
REFIT_SHARE = 0.25
# ...or when this many samples have passed without a truth.
PAUSE_SAMPLES = 25
REVIEW_GROWTH = 1.2
# Values of rows and scores. A refit to more begins again after a load.
MOST_SAVED_REFIT = 600_000
Kind = TypeVar('Kind', bound=Committee)


class Panel(Saved, Generic[Kind]):
    """The committees are slow to refit. For what they have hardly seen, quick stand-ins answer.

    A group is a class; rows with numbers to learn are all in one.
    """

    saved: tuple[str, ...] = (
        *('experts', 'budget', 'random', 'memory', 'pace', 'watch'),
        *('committees', 'successors', 'stand_ins', 'unseen', 'taught', 'reviewed'),
        *('fitted_to', 'fitting_to', 'refits', 'idle', 'unlabelled', 'urgent', 'period'),
    )
    # With more than this share of a group unseen, stand-ins are needed.
    stand_in_share: float

    def __init__(self, width: int, experts: list[Any], budget: float, seed: int) -> None:
        self.experts, self.budget = experts, budget
        self.random = np.random.default_rng(seed)
        rows = max(int(budget * min(MOST_ROWS, MOST_VALUES / width)), LEAST_ROWS)
        self.memory, self.pace, self.watch = Timeline(width, rows), Pace(), DriftWatch()
        self.committees: list[Kind] = []
        self.successors: list[Kind] = []
        self.stand_ins: list[Kind] = []
        # For each group: the share that is new to the committees, and its samples since the last
        # drift, now and at the last review.
        self.unseen = np.zeros(0)
        self.taught: list[int] = []
        self.reviewed: list[int] = []
        # The arrivals that the committees and their successors know.
        self.fitted_to = self.fitting_to = 0
        self.refits = 0
        # Samples since the last truth, and all without one while rows have waited for a refit.
        self.idle = self.unlabelled = 0
        self.urgent = False
        self.period = 1.0
        self.reset_caches()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        """A large refit would double the file, and each copy that is kept for an undo."""
        answers = len(self.taught) + self.memory.targets.shape[1]
        values = self.memory.rows.size + 5 * answers * self.memory.size
        return ('successors',) if self.successors and values > MOST_SAVED_REFIT else ()

    def reset_caches(self) -> None:
        if self.successors is None:
            self.successors, self.urgent = [], True

    def convene(self, *, stand_in: bool) -> list[Kind]:
        """Return new committees for the memory as it is now."""
        raise NotImplementedError

    def remember(self, row: np.ndarray, group: int, targets: list[float], count: float) -> bool:
        """Return whether older rows were dropped."""
        if group == len(self.taught):
            self.taught.append(0)
            self.reviewed.append(0)
        self.taught[group] += 1
        if self.fitting_to == self.memory.arrivals:
            self.unlabelled = 0
        self.idle = 0
        return self.memory.add(row, group, targets, self.random, count)

    def review_if_due(self, group: int) -> None:
        due = min(REVIEW_GROWTH * self.reviewed[group], self.reviewed[group] + 200)
        if self.taught[group] > due:
            self.reviewed[group] = self.taught[group]
            self.review()

    def review(self) -> None:
        """Measure how much the committees have not seen, and refit the stand-ins if need be."""
        memory, groups = self.memory, self.memory.groups
        trusts = memory.trusts()
        # Of the present state of the sensors, rows from before a drift say next to nothing.
        era = memory.eras[-1] if memory.eras else 0
        trusts[memory.births < era] *= 1e-3
        seen = np.where(memory.births < self.fitted_to, trusts, 0.0)
        totals = np.bincount(groups, trusts, len(self.taught))
        self.unseen = 1 - np.bincount(groups, seen, len(self.taught)) / (totals + 1e-30)
        if self.fitted_to <= era:
            self.unseen[:] = 1.0
        self.stand_ins = []
        if self.unseen.max(initial=0.0) > self.stand_in_share:
            self.stand_ins = self.convene(stand_in=True)
        for stand_in in self.stand_ins:
            while not stand_in.ready:
                stand_in.step(self.random)

    def notice(self, missed: bool, expected: float) -> None:
        """Weigh the answer for the row that comes next as evidence of a drift."""
        since = self.watch.notice(missed, self.memory.arrivals, expected)
        if since is not None:
            self.memory.begin_era(since)
            self.taught, self.reviewed = [0] * len(self.taught), [0] * len(self.taught)
            self.successors = []

    def wrap_up(self) -> None:
        """Refit to everything, without waiting."""
        if self.successors and self.fitting_to < self.memory.arrivals:
            self.successors = []
        if not self.successors and self.fitted_to < self.memory.arrivals:
            self.urgent = True

    def settle(self, period: float) -> bool:
        """Do a slice towards a first fit, after rows were only remembered. Return True if done."""
        if not self.committees and self.memory.size:
            self.urgent = not self.successors
            self.pace.allow_a_slice()
            self.advance(period)
            return False
        if len(self.unseen) < len(self.taught) or not self.up_to_date:
            self.review()
            self.reset_caches()
        return True

    def invalidate(self) -> None:
        """The memory has changed in a way that only a refit can follow."""
        self.successors, self.urgent = [], True
        self.review()

    def advance(self, period: float) -> bool:
        """Let a sample's worth of time pass. Return True while there is more to do."""
        self.period = period
        self.pace.tick(period, self.budget)
        if self.idle:
            self.unlabelled += 1
        self.idle += 1
        if not self.successors and self._refit_is_due():
            self.successors = self.convene(stand_in=False)
            self.fitting_to, self.urgent = self.memory.arrivals, False
            self.pace.spend(0.5 + self.memory.rows.size * 1.5e-5)
        while self.successors and self.pace.may_work:
            unready = next((each for each in self.successors if not each.ready), None)
            if unready is None:
                self._hand_over()
            else:
                self.pace.spend(unready.step(self.random))
        return not self.up_to_date or not self.pace.may_begin

    @property
    def up_to_date(self) -> bool:
        waiting = self.urgent or self.fitted_to < self.memory.arrivals
        return not self.memory.size or not (waiting or self.successors)

    def _refit_is_due(self) -> bool:
        if self.up_to_date:
            return False
        overdue = self.memory.arrivals - self.fitted_to >= self.memory.capacity
        wanted = (
            overdue
            or self.unlabelled > PAUSE_SAMPLES
            or self.unseen.max(initial=0.0) >= REFIT_SHARE
        )
        return self.urgent or (wanted and self.pace.may_begin)

    def _hand_over(self) -> None:
        self.committees, self.successors = self.successors, []
        self.fitted_to = self.fitting_to
        self.refits += 1
        self.review()
        self.reset_caches()

    def summary(self, names: list[str]) -> dict[str, Any]:
        """Return the experts' shares and the held-out scores, for classes or targets so named."""
        if not self.committees:
            return {}
        shares: dict[str, float] = {}
        for committee in self.committees:
            for expert, share in zip(committee.experts, committee.shares.tolist()):
                shares[expert.name] = shares.get(expert.name, 0.0) + share / len(self.committees)
        samples = max(committee.checks for committee in self.committees)
        return {
            'experts': shares,
            'held_out': {**self.held_out(names), 'samples': samples},
            'remembered': self.memory.size,
            'refits': self.refits,
            'refitting': bool(self.successors),
        }

    def held_out(self, names: list[str]) -> dict[str, Any]:
        raise NotImplementedError
