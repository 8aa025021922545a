"""Tell the samples that add something from those of a robot that is standing still."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.pipeline.head import Head
from robot_learning.pipeline.queue import Labels
from robot_learning.pipeline.rest import Rest, known_mean, may_rest, quick_limits
from robot_learning.pipeline.spreads import LATEST, Spreads
from robot_learning.saving.state import GAPS, Saved, fields

# A check looks at this many consecutive samples.
CHECKED = 8
# So many pass between checks in a rest. In a fast stream that moves, the gap grows to that, by a
# check's length for each so many probes.
LONGEST_GAP, FAST_PERIOD, PROBES_A_GAP = 56, 0.02, 32
# This many samples in a row with an input outside a rest end it.
STRAYS = 3
# A rest of more checks than this is no mere pause, and a class with so many probes is not young.
LONG_REST, WELL_TAUGHT = 8, 32
# A model that is set to forget also follows an error of this many spreads at rest.
FAR_OFF = 0.1
# It follows for at most these half-lives. Others stop at as many samples as they had learned, or at
# this many.
HALF_LIVES, LEAST_FOLLOWED = 6, 2000


class NewsFilter(Saved):
    """Finds rests in the raw rows. Within one, with the same truth, a sample is idle.

    It goes by raw rows because many features, such as correlations, vary as much in a parked
    robot as in a moving one.
    """

    saved = fields(
        *('gap', 'strays', 'echoing', 'opening'),
        checked=GAPS,
        latest=GAPS,
        wild=GAPS,
        spreads=Spreads,
        rest=Rest,
        past=Rest,
    )

    def __init__(self, *, opening: bool = True) -> None:
        self.spreads = Spreads()
        self.rest: Rest | None = None
        # The last that has ended under each set of labels. A robot often parks the same way again.
        self.past: dict[Labels, Rest] = {}
        # The samples left before the next check, and those of it so far: raw row, labels, targets
        # and, in a rest, the row that models read.
        self.gap = 0
        self.checked: list[tuple[np.ndarray, Labels, Any, np.ndarray | None]] = []
        self.strays = 0
        # How many more samples reach back into a long rest that has ended.
        self.echoing = 0
        # Whether all that was learned may yet prove to be one rest. Until then: the raw rows of
        # the latest probes, and of some samples since that the guard has held back.
        self.opening = opening
        self.latest: list[np.ndarray] = []
        self.wild: list[np.ndarray] = []
        self.reset_caches()

    def reset_caches(self) -> None:
        self._limits: dict[Labels, tuple[np.ndarray, float] | None] = {}

    def plan(self, period: float, echoes: int) -> None:
        """A `period` of 0 is unknown. A row is part of `echoes` samples after its own."""
        self._timed, self._fast, self._echoes = period > 0, period < FAST_PERIOD, echoes

    # One sample

    def is_idle(self, raw: np.ndarray, labels: Labels, targets: Sequence[float]) -> bool:
        """Judge a sample during a rest, which it may end."""
        rest = self.rest
        assert rest is not None
        beyond = rest.beyond(np.concatenate((raw, targets)))
        outside = beyond.any()
        self.strays = self.strays + 1 if outside and beyond[: rest.inputs].any() else 0
        if self.strays >= STRAYS or labels != rest.labels:
            self.end_rest()
            # A window that is half a stop is an outlier in its class. After a mere pause, or for a
            # young class, it may hold the very event that is being taught.
            if rest.checks - rest.left_at > LONG_REST:
                self.echoing = self._echoes
            rest.left_at = rest.checks
            return self.echoes_rest(labels)
        if rest.owed:
            rest.owed -= 1
            return False
        return not (outside or rest.following)

    def echoes_rest(self, labels: Labels) -> bool:
        """Judge a sample just after a rest."""
        idle = self.echoing > 0 and any(labels) and self.spreads.count(labels) >= WELL_TAUGHT
        self.echoing = self.echoing - 1 if idle else 0
        return idle

    def end_rest(self) -> None:
        if (rest := self.rest) is not None and not (rest.restless or rest.following):
            self.past[rest.labels] = rest
        self.rest, self.gap, self.checked, self.strays = None, 0, [], 0

    def watch(self, raw: np.ndarray, row: np.ndarray, labels: Labels, targets: Any) -> bool:
        """Count a sample, and return whether it completes a check of a rest, for `review`."""
        if self.gap:
            self.gap -= 1
            return False
        checked = self.checked
        checked.append((raw, labels, targets, row if self.rest else None))
        if len(checked) < CHECKED:
            return False
        if self.rest is not None:
            return True
        raws, keys, listed, _ = zip(*checked)
        self.checked = []
        self._conclude(raw, labels, targets, self._rest_in(raws, keys, listed))
        return False

    def _rest_in(self, raws: Any, labels: Sequence[Labels], targets: Any) -> Rest | None:
        key = labels[-1]
        past = self.past.get(key)
        if past and not any(past.beyond(np.append(raws[n], targets[n])).any() for n in (-1, -2)):
            return past
        if key not in self._limits:
            spread = self.spreads.of(key)
            self._limits[key] = None if spread is None else quick_limits(spread[: len(raws[0])])
        limits = self._limits[key]
        if limits is None or not may_rest(raws[0], raws[-1], *limits):
            return None
        spread = self.spreads.of(key)
        if spread is None or labels.count(key) < len(labels):
            return None
        return Rest.shown_by(np.asarray(raws), targets, key, spread, timed=self._timed)

    def _gap_after(self, labels: Labels) -> int:
        # The more has been learned, the less it matters that a rest is found late.
        return min(self.spreads.count(labels) // PROBES_A_GAP * CHECKED, LONGEST_GAP) * self._fast

    def _conclude(self, raw: np.ndarray, labels: Labels, targets: Any, rest: Rest | None) -> None:
        if rest is not None:
            self.rest, self.gap, self.opening, self.latest = rest, CHECKED, False, []
            self.past.pop(labels, None)
            return
        self.gap = self._gap_after(labels)
        self.spreads.waiting.append((raw, labels, targets))
        if self.opening:
            self.latest, self.wild = [*self.latest[1 - LATEST :], raw], []

    def note_wild(self, raw: Any, held: int) -> None:
        """A first move is wild beside a rest, so the guard holds it back for a while."""
        if self.opening and not held % (2 * CHECKED):
            self.wild = [*self.wild[1 - LATEST :], np.array(raw)]

    def note_release(self) -> None:
        """What the guard held back has proved to be real."""
        self.latest, self.wild = (self.latest + self.wild)[-LATEST:], []

    def review(self, regressors: Sequence[Head], learned: int) -> None:
        """End a check of a rest, after `learned` samples in all."""
        rest = self.rest
        assert rest is not None
        raws, _, listed, rows = zip(*self.checked)
        self.checked, self.gap, targets = [], LONGEST_GAP, np.array(listed)
        rest.refine(np.hstack((np.array(raws), targets)))
        if rest.restless:
            self.end_rest()
        elif targets.size:
            self._follow(rest, np.array(rows), targets, regressors, learned)

    @staticmethod
    def _follow(
        rest: Rest, rows: np.ndarray, targets: np.ndarray, regressors: Sequence[Head], learned: int
    ) -> None:
        """Let targets that have shifted be learned until the models agree with them."""
        means = known_mean(targets)
        shifted, behind = rest.shifted(means), np.zeros(len(means), bool)
        followed = rest.followed * (CHECKED + LONGEST_GAP)
        longest = max(learned - followed, LEAST_FOLLOWED)
        # Any other error at rest, as from static friction, is no reason to learn one pose.
        if shifted.any() or rest.following or rest.checks == 2:
            far_off = FAR_OFF * rest.spread[rest.inputs :]
            for head in regressors:
                forgets = math.isfinite(head.half_life)
                most = HALF_LIVES * head.half_life if forgets else longest
                if followed < most and (forgets or shifted.any()):
                    off = np.abs(known_mean(head.errors(rows, targets))) - rest.tolerance
                    behind |= (shifted & (off > 0)) | (forgets & (off > far_off))
        rest.following = bool(behind.any())
        rest.followed = rest.followed + 1 if rest.following else 0
        if shifted.any() and not rest.following:
            rest.settle(means, shifted)

    # A run of samples

    @property
    def idle_room(self) -> int:
        """In a rest, the most samples that can be idle with no review before the last."""
        rest = self.rest
        assert rest is not None
        return 0 if rest.owed or rest.following else self.gap + CHECKED - len(self.checked)

    def leading_alike(self, raws: np.ndarray, labels: list[Labels], targets: np.ndarray) -> int:
        """Return how many samples from the first are all idle, or all news with no rest begun."""
        if (rest := self.rest) is not None:
            ends: Any = rest.beyond(np.hstack((raws, targets))).any(axis=1)
            if labels.count(rest.labels) < len(labels):
                ends |= [each != rest.labels for each in labels]
            return int(ends.argmax()) if ends.any() else len(raws)
        start, before = self.gap - len(self.checked), self.checked
        while (end := start + CHECKED) <= len(raws):
            part = slice(max(start, 0), end)
            check: Any = raws[part], labels[part], targets[part]
            if start < 0:
                check = [[*earlier, *later] for earlier, later in zip(zip(*before), check)]
            if self._rest_in(*check) is not None:
                return end - 1
            start = end + self._gap_after(labels[end - 1])
        return len(raws)

    def watch_many(
        self, raws: np.ndarray, rows: np.ndarray, labels: list[Labels], targets: list[Any]
    ) -> bool:
        """Do as `watch` for each of the samples that `leading_alike` has allowed."""
        self.strays, start = 0, self.gap - len(self.checked)
        while self.rest is None and (end := start + CHECKED) <= len(raws):
            self.checked = []
            self._conclude(raws[end - 1].copy(), labels[end - 1], targets[end - 1], None)
            start = end + self.gap
        self.gap = max(start - len(raws), 0)
        self.checked += [
            (raws[n].copy(), labels[n], targets[n], rows[n].copy() if self.rest else None)
            for n in range(max(start, 0), len(raws))
        ]
        return len(self.checked) == CHECKED

    # Between samples

    def take_in(self) -> None:
        """Let the latest probes count, if they are enough."""
        self.spreads.take_in()
        if not self.spreads.waiting:
            self.reset_caches()

    def interrupt(self) -> None:
        """The classes or the targets are about to change."""
        self.spreads.take_in(now=True)
        self.end_rest()
        self.past = {}
        self.reset_caches()

    def ends_opening(self, labels: Labels) -> bool:
        """Whether the robot has just got under way for the first time. If so, start afresh."""
        if not (self.opening and self.spreads.dwarfed_by(self.latest, labels)):
            return False
        self.spreads, self.opening, self.latest = Spreads(), False, []
        self.reset_caches()
        return True
