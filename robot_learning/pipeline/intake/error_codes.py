"""Recognise the values that a target's sensor gives in place of a reading, such as -127."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_learning.numerics.kernels import squared_distances
from robot_learning.pipeline.intake.held import COLUMN
from robot_learning.pipeline.intake.target_judge import TargetJudge
from robot_learning.pipeline.taught import NOTHING, Labels, Taught
from robot_learning.saving.state import Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

# Samples with a far target wait until that has taken so many values, or so many have come.
FAR_TARGETS, VARIED, MOST_FAR = ('far', None), 3, 16
LEAST_REPEATS, MOST_SUSPECTS, MOST_CODES = 3, 96, 64
# The columns of `suspects` that stand before the row.
TARGET, VALUE, NUMBER, ROW = range(4)
# The number of a target, and one of its values.
Code = tuple[int, float]


class CodeWatch(Saved):
    """A code is one exact value that keeps coming where the inputs call for quite another.

    A change of the robot moves a target to many new values, and the 0 of a motor that is off
    comes with inputs of its own. So neither is a code. A code is missing to the models, so the
    rest of its sample is learned.
    """

    saved = fields('known', 'cleared', 'suspects')

    def __init__(self, width: int) -> None:
        self.known: list[Code] = []
        # Values that have come often and are no code, which spares trying them again for a while.
        self.cleared: list[Code] = []
        # The latest targets that were far from what was expected.
        self.suspects = np.zeros((0, ROW + width))

    def sift(self, samples: Taught, intake: 'Intake') -> Taught:
        held, trainer = intake.held, intake.trainer
        concerned = self.known or any(samples.far) or FAR_TARGETS in held.cases
        if not (concerned and samples.targets.size):
            return samples
        samples, far = self._split(self.without_codes(samples, intake), intake)
        if far and self.search(far, trainer.memory.arrivals + len(trainer.queue), intake):
            far = self.without_codes(held.close(FAR_TARGETS) + far, intake)
            samples = self.without_codes(samples, intake)
        if far:
            near, far = self._split(far, intake, unexplained=True)
            samples += near
        case = held.wait(FAR_TARGETS, far) if far else held.cases.get(FAR_TARGETS)
        if case is None:
            return samples
        targets = case.waiting.targets
        odd = trainer.ranges.far_targets(targets)
        varied = max(len(set(targets[own, n])) for n, own in enumerate(odd.T)) >= VARIED
        real = varied or len(targets) >= MOST_FAR or not odd.any(axis=1).all()
        return samples + held.close(FAR_TARGETS) if real else samples

    @staticmethod
    def _split(
        samples: Taught, intake: 'Intake', *, unexplained: bool = False
    ) -> tuple[Taught, Taught]:
        """Set apart those with a far target; or only if it is not wild, and the inputs belie it."""
        ranges = intake.trainer.ranges
        judge = any(samples.far) and intake.judges.for_targets(intake.trainer.memory)
        if not judge:
            return samples, NOTHING
        far: Any = ranges.far_targets(samples.targets).any(axis=1)
        if unexplained:
            values, tolerance = judge.expect(samples.rows)
            far &= (np.abs(samples.targets - values) > tolerance).any(axis=1)
            far &= ~ranges.wild(samples)
        return samples[~far], samples[far]

    def without_codes(self, samples: Taught, intake: 'Intake', *, keep: bool = True) -> Taught:
        """Make each code a missing value, and drop the samples that then teach nothing."""
        if not (self.known and samples):
            return samples
        coded = np.zeros(samples.targets.shape, bool)
        for target, value in self.known:
            coded[:, target] |= samples.targets[:, target] == value
        if not coded.any():
            return samples
        for target in np.flatnonzero(coded.any(axis=0)).tolist() if keep else ():
            own = samples[coded[:, target]]
            alone = np.where(np.arange(own.targets.shape[1]) == target, own.targets, np.nan)
            labels: list[Labels] = [(None,) * len(own.labels[0])] * len(own)
            intake.held.keep((COLUMN, target), target, Taught.of(own.rows, labels, alone))
        left = replace(samples, targets=np.where(coded, np.nan, samples.targets))
        teaches = ~np.isnan(left.targets).all(axis=1) | list(map(any, left.labels))
        return left[teaches | ~coded.any(axis=1)]

    def search(self, samples: Taught, first: int, intake: 'Intake') -> bool:
        """Look through samples, the `first` of the stream and on. Return whether a code is new."""
        rows, targets = samples.rows, samples.targets
        if not targets.size or not (judge := intake.judges.for_targets(intake.trainer.memory)):
            return False
        odd = judge.may_miss(rows, targets)
        odd[:, [target for kind, target in intake.meant if kind == COLUMN]] = False
        if not odd.any():
            return False
        at, target = np.argwhere(odd)[-MOST_SUSPECTS:].T
        new = np.column_stack((target, targets[at, target], first + at, rows[at]))
        self.suspects = suspects = np.vstack((self.suspects, new))[-MOST_SUSPECTS:]
        same = (new[:, None, :NUMBER] == suspects[:, :NUMBER]).all(axis=2)
        repeated = new[same.sum(axis=1) >= LEAST_REPEATS, :NUMBER].tolist()
        tried = {(int(target), value) for target, value in repeated} - {*self.known, *self.cleared}
        codes = [code for code in sorted(tried) if self._is_code(*code, judge)]
        often = new[same.sum(axis=1) >= MOST_SUSPECTS // 2, :NUMBER].tolist()
        self.cleared += sorted({(int(n), value) for n, value in often} & tried - set(codes))
        codes = codes[: MOST_CODES - len(self.known)]
        self.known += codes
        for code in codes:
            self._take_back(*code, intake)
        return bool(codes)

    def _take_back(self, target: int, value: float, intake: 'Intake') -> None:
        trainer, memory = intake.trainer, intake.trainer.memory
        trainer.flush()
        if len(slots := np.flatnonzero(memory.targets[: memory.size, target] == value)):
            self.without_codes(Taught.stored(memory, slots), intake)
            memory.targets[slots, target] = np.nan
            intake.judges.of_targets = None
            trainer.unlearn([], describers_too=False)

    def _is_code(self, target: int, value: float, judge: TargetJudge) -> bool:
        suspects = self.suspects[self.suspects[:, TARGET] == target]
        own = np.unique(suspects[suspects[:, VALUE] == value], axis=0)
        others = suspects[suspects[:, VALUE] != value, VALUE]
        rows = own[:, ROW:]
        if len(np.unique(rows, axis=0)) < LEAST_REPEATS and np.ptp(own[:, NUMBER]) < len(own):
            return False
        expected, tolerance = (each[:, target] for each in judge.expect(rows))
        misses = np.abs(value - expected)
        if len(own) < LEAST_REPEATS or np.mean(misses > tolerance) < 0.6:
            return False
        if 10 * np.sum(np.abs(others - value) < 0.25 * np.median(misses)) > len(own):
            return False
        # A coarse target that has moved to a new level also repeats, while nothing else changes.
        comes_and_goes = np.sum(np.diff(own[:, NUMBER]) > 1) >= LEAST_REPEATS - 1
        should_move = np.ptp(expected) > judge.margin(2, 0.5)[target]
        if not (comes_and_goes or should_move):
            return False
        readings = judge.rows[np.abs(judge.targets[:, target] - value) > 0]
        return not _lie_apart(judge.scaled(rows), judge.scaled(readings))


def _lie_apart(points: np.ndarray, others: np.ndarray) -> bool:
    """Whether some input, or the direction between their means, tells points from the others."""
    direction = points.mean(axis=0) - others.mean(axis=0)
    own, rest = (np.column_stack((each, each @ direction)) for each in (points, others))
    inside = ((own.min(axis=0) <= rest) & (rest <= own.max(axis=0))).mean(axis=0)
    nearest = squared_distances(points, others).min(axis=1)
    between = np.partition(squared_distances(others, others), 1, axis=1)[:, 1]
    return bool(inside.min() < 0.05 or np.median(nearest) > 9 * np.quantile(between, 0.9))
