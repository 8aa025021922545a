"""Find the best of a grid without trying it all: change one setting at a time, while that gains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from robot_learning.offline.tuning.ranking import Candidate, Ranking, Runner, Standing, rank

# An error is close to the best, or clearly worse, beyond these shares of the best error and of
# the baseline's.
CLOSE, CLEARLY_WORSE = (0.05, 0.005), (0.25, 0.05)

# The number of a value on each axis.
Point = tuple[int, ...]


class Axis(NamedTuple):
    size: int
    # Whether its values are sizes in order, so that what lies beyond a bad one is worse still.
    ordered: bool = False


def within(margin: tuple[float, float], standing: Standing, best: Standing) -> bool:
    of_best, of_baseline = margin
    return standing.error <= (1 + of_best) * best.error + of_baseline * best.headline.baseline_error


class Climb:
    """`candidate_at` gives None where there is nothing to try, and one object for equal configs."""

    def __init__(
        self, axes: Sequence[Axis], candidate_at: Callable[[Point], Candidate | None], run: Runner
    ) -> None:
        self._axes, self._candidate_at, self._run = axes, candidate_at, run
        # Of those that were scored on all their splits.
        self.ranking = Ranking()
        # Those that clearly lost on their first split.
        self.dropped: list[Standing] = []
        self._points: dict[Candidate, Point] = {}
        self._finished: list[Candidate] = []
        # The axes and values that have clearly lost once.
        self._losers: set[tuple[int, int]] = set()

    def go(self, starts: Sequence[Point], may_go_on: Callable[[], bool] = lambda: True) -> None:
        self._try(starts)
        began = None
        while self.ranking.standings and began != self._best:
            began = self._best
            for axis in range(len(self._axes)):
                self._explore(axis, may_go_on)

    @property
    def _best(self) -> Point:
        return self._points[self.ranking.standings[0].candidate]

    def _explore(self, axis: int, may_go_on: Callable[[], bool]) -> None:
        """Try an axis's other values. Sizes are followed downwards, and failing that upwards."""
        origin, (size, ordered) = self._best, self._axes[axis]
        if not ordered:
            if may_go_on():
                self._vary(origin, axis, range(size))
            return
        for values in (range(origin[axis] - 1, -1, -1), range(origin[axis] + 1, size)):
            for value in values:
                if not may_go_on() or not self._vary(origin, axis, [value]):
                    break
            if self._best != origin:
                return

    def _vary(self, origin: Point, axis: int, values: Sequence[int]) -> bool:
        """Try values on an axis, and say whether a new one came close to the best."""
        wanted = [value for value in values if (axis, value) not in self._losers]
        points = [(*origin[:axis], value, *origin[axis + 1 :]) for value in wanted]
        known = set(self._points)
        self._try(points)
        best, promising = self.ranking.standings[0], False
        standings = {each.candidate: each for each in self.ranking.standings}
        dropped = {each.combination.key for each in self.dropped}
        for value, candidate in zip(wanted, map(self._candidate_at, points)):
            if candidate is None:
                continue
            standing = standings.get(candidate)
            lost = standing and not within(CLEARLY_WORSE, standing, best)
            if lost or candidate.combination.key in dropped:
                self._losers.add((axis, value))
            elif standing and candidate not in known:
                promising |= within(CLOSE, standing, best)
        return promising

    def _try(self, points: Sequence[Point]) -> None:
        new = []
        for point in points:
            if (candidate := self._candidate_at(point)) and candidate not in self._points:
                self._points[candidate] = point
                new.append(candidate)
        self._finished += self._survivors(new)
        self.ranking = rank(sorted(self._finished, key=self._points.__getitem__), self._run)

    def _survivors(self, new: list[Candidate]) -> list[Candidate]:
        """Leave out those that the best so far clearly beats on the first of several splits."""
        if not new or not self.ranking.standings or len(new[0].splits) < 2:
            return new
        leader = self.ranking.standings[0].candidate
        firsts = {each: replace(each, splits=each.splits[:1]) for each in (leader, *new)}
        found = {each.candidate: each for each in rank(list(firsts.values()), self._run).standings}
        mark = found.get(firsts[leader])
        survivors = []
        for candidate in new:
            standing = found.get(firsts[candidate])
            if mark and standing and not within(CLEARLY_WORSE, standing, mark):
                self.dropped.append(standing)
            else:
                survivors.append(candidate)
        return survivors
