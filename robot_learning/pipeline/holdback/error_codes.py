"""Recognise the values that a target's sensor gives in place of a reading, such as -127."""

from collections.abc import Sequence
from operator import gt, lt

import numpy as np

from robot_learning.numerics.extent import Extent
from robot_learning.numerics.kernels import squared_distances
from robot_learning.pipeline.holdback.target_judge import TargetJudge
from robot_learning.saving.state import Saved, fields

LEAST_REPEATS, MOST_SUSPECTS, MOST_CODES = 3, 96, 64
# The columns of `suspects` that stand before the row.
TARGET, VALUE, NUMBER, ROW = range(4)
# The number of a target, and one of its values.
Code = tuple[int, float]


class ErrorCodes(Saved):
    """A code is one exact value that keeps coming where the inputs call for quite another.

    A change of the robot moves a target to many new values, and the 0 of a motor that is off
    comes with inputs of its own. So neither is a code.
    """

    saved = fields('known', 'cleared', 'meant', 'suspects')

    def __init__(self, width: int) -> None:
        self.known: list[Code] = []
        # Values that have come often and are no code, which spares trying them again for a while.
        self.cleared: list[Code] = []
        # The targets whose values are all meant.
        self.meant: list[int] = []
        # The latest targets that were far from what was expected.
        self.suspects = np.zeros((0, ROW + width))

    def follow(self, seen: Extent) -> None:
        """The range of the targets has changed."""
        span = seen.high - seen.low if seen.trusted else np.full(len(seen.low), np.nan)
        self._low, self._high = (seen.low - span).tolist(), (seen.high + span).tolist()

    def are_plain(self, targets: Sequence[float]) -> bool:
        """Whether none is a code, or lies a whole range beyond those seen."""
        if any(map(lt, targets, self._low)) or any(map(gt, targets, self._high)):
            return False
        return not (self.known and self.among(targets))

    def leading_plain(self, targets: np.ndarray) -> int:
        """Return how many rows of targets, from the first, are plain."""
        if not targets.size:
            return len(targets)
        odd = ((targets < self._low) | (targets > self._high)).any(axis=1)
        for target, value in self.known:
            odd |= targets[:, target] == value
        return int(odd.argmax()) if odd.any() else len(targets)

    def among(self, targets: Sequence[float]) -> list[int]:
        """Return the numbers of the targets that hold a code."""
        return [target for target, value in self.known if targets[target] == value]

    def allow(self, target: int) -> None:
        self.known = [code for code in self.known if code[0] != target]
        self.meant.append(target)

    def search(
        self, rows: np.ndarray, targets: np.ndarray, numbers: np.ndarray, judge: TargetJudge
    ) -> list[Code]:
        """Look through samples, with their numbers in the stream. Return any new codes."""
        odd = judge.may_miss(rows, targets)
        odd[:, self.meant] = False
        if not odd.any():
            return []
        at, target = np.argwhere(odd)[-MOST_SUSPECTS:].T
        new = np.column_stack((target, targets[at, target], numbers[at], rows[at]))
        self.suspects = suspects = np.vstack((self.suspects, new))[-MOST_SUSPECTS:]
        same = (new[:, None, :NUMBER] == suspects[:, :NUMBER]).all(axis=2)
        repeated = new[same.sum(axis=1) >= LEAST_REPEATS, :NUMBER].tolist()
        tried = {(int(target), value) for target, value in repeated} - {*self.known, *self.cleared}
        codes = [code for code in sorted(tried) if self._is_code(*code, judge)]
        often = new[same.sum(axis=1) >= MOST_SUSPECTS // 2, :NUMBER].tolist()
        self.cleared += sorted({(int(n), value) for n, value in often} & tried - set(codes))
        codes = codes[: MOST_CODES - len(self.known)]
        self.known += codes
        return codes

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
