"""A model of what is normal, which stays fixed while the machine is watched."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import (
    BlockModel,
    Mergeable,
    Prediction,
    Renamable,
    Reporting,
    SlowlyRefitted,
)
from robot_learning.models.faults.frames import Frame, Framer, Pacing
from robot_learning.models.faults.lessons import Lessons
from robot_learning.models.faults.opening import Opening
from robot_learning.models.faults.reference import Fitting, Reference
from robot_learning.settings import Names, Number, Text

FALSE_ALARM = 'false_alarm'
NORMAL_LABELS = frozenset({'normal', 'ok', 'none', '0', 'false', FALSE_ALARM})
MOST_COLUMNS = 1024
LEAST_ROWS, LEAST_FRAMES = 200, 100
# `accept` learns for this long, or for `alarm_after` if that is less, and at least so many frames.
ACCEPT_SECONDS, ACCEPT_FRAMES = 30.0, 20
# A sample is followed by a slice of fitting for each of these that it lasts.
SECONDS_A_SLICE = 0.02


class FaultDetector(BlockModel, SlowlyRefitted, Renamable, Mergeable, Reporting):
    """Learns what is normal, then raises an alarm on sudden faults and slow ones."""

    alarm_after = Number(
        300,
        'Seconds of normal running to learn before it arms. Turning learning off arms it sooner.',
        low=0,
        live=True,
    )
    label = Text('', 'Selector of the faults to learn, in place of the top-level `label`.')
    faults = Names(
        (), 'The labels that name faults. Empty is every label but `normal` and its like.'
    )
    half_life = Number(0, 'Always 0: it must not get used to wear.', low=0, high=0, live=True)
    needs = 'fixed'
    gives_surprise = False
    takes_label = True
    refits_slowly = True
    saved = (
        'opening',
        'frame_pacing',
        'lessons',
        'normal_rows',
        'normal_seconds',
        'fixed',
        'frames_to_accept',
        'accepting',
        'fitting',
        'wrapping_up',
        'reference',
        'fit_seed',
    )

    def setup(self) -> None:
        remedy = 'Select fewer inputs, or thin them with a stage such as `sectors`.'
        limits.require_within(len(self.inputs), MOST_COLUMNS, 'Columns of fault_detector', remedy)
        self.opening: Opening | None = Opening(len(self.inputs))
        self.frame_pacing: tuple[Any, ...] = (1, 1.0)
        self.lessons = Lessons(len(self.inputs))
        self.normal_rows, self.normal_seconds = 0, 0.0
        # Whether it has stopped taking unmarked rows for normal.
        self.fixed = False
        self.frames_to_accept, self.accepting = 0, False
        self.fitting: Fitting | None = None
        self.wrapping_up = False
        self.reference: Reference | None = None
        self.fit_seed = int(self.random.integers(2**32))

    def reset_caches(self) -> None:
        self._pacing = Pacing(*self.frame_pacing)

    @property
    def pacing(self) -> Pacing:
        return self._pacing

    @property
    def armed(self) -> bool:
        return self.fixed and self.reference is not None and not self.accepting

    def predict(self, x: np.ndarray) -> Prediction:
        """One row says too little. The decision `FaultAlarm` follows the stream, and answers."""
        return Prediction((), [])

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        """Blocks have lost their times. The decision teaches row by row instead."""

    def is_fault(self, label: str | None) -> bool:
        if label is None:
            return False
        return label in self.faults if self.faults else label.lower() not in NORMAL_LABELS

    def count_normal_row(self, seconds: float) -> None:
        """Count towards `alarm_after`, to which a gap adds little."""
        self.normal_rows += 1
        self.normal_seconds += min(seconds, 10 * self.pacing.period)
        if self.normal_seconds >= self.alarm_after:
            self.fix()

    def teach_early_row(self, time: float, row: np.ndarray, label: str | None) -> None:
        """Learn one of the first rows, before the length of a frame is known."""
        assert self.opening is not None
        if self.opening.add(time, row, label):
            self._end_opening()

    def _end_opening(self) -> None:
        if (opening := self.opening) is None:
            return
        self.opening, self.frame_pacing = None, tuple(opening.pacing())
        self.reset_caches()
        framer = Framer(self.pacing)
        for time, row, label in zip(opening.times.tolist(), opening.rows, opening.labels):
            if frame := framer.add(time, row):
                self.teach(frame, label)

    def teach(self, frame: Frame, label: str | None) -> None:
        """Learn a frame as its label says. With none, it is normal until the reference is fixed."""
        if label is not None and self.is_fault(label):
            self.lessons.add_fault(label, frame, self.pacing)
        elif label is not None and label.lower() == FALSE_ALARM:
            self.lessons.add_excused([frame])
        elif not self.fixed or (label is not None and label.lower() in NORMAL_LABELS):
            self.lessons.add_normal(frame)
        else:
            self.lessons.skip()

    def excuse(self, frames: Iterable[Frame]) -> None:
        """Learn frames that raised a false alarm."""
        self.lessons.add_excused(frames)

    def accept(self) -> None:
        """Take the next frames for normal, and raise no alarm until they are part of it."""
        if self.fixed:
            seconds = min(self.alarm_after, ACCEPT_SECONDS)
            self.frames_to_accept = max(self.pacing.frames_in(seconds), ACCEPT_FRAMES)
            self.accepting = True

    def teach_accepted(self, frame: Frame) -> None:
        self.excuse([frame])
        self.frames_to_accept -= 1
        if not self.frames_to_accept:
            self._refit()

    def fix(self) -> None:
        """Stop learning what is normal, if enough of it has been seen."""
        if not self.fixed and self._has_enough():
            self.fixed = True
            if self.lessons.fresh:
                self._refit()

    def _has_enough(self) -> bool:
        if self.normal_rows < LEAST_ROWS:
            return False
        self._end_opening()
        return self.lessons.normal.size >= LEAST_FRAMES

    def refit_if_due(self, *, ended: bool) -> None:
        """Use what has been marked since the last fit; `ended` says that no mark holds now."""
        idle = self.fixed and self.fitting is None and not self.accepting
        if idle and self.lessons.fresh and self.lessons.outgrown(self.pacing, ended=ended):
            self._refit()

    def wrap_up(self) -> None:
        if self._has_enough() and self.lessons.fresh:
            self._refit()
        self.wrapping_up = self.fitting is not None

    def _refit(self) -> None:
        self.fitting = Fitting(self.lessons, self.pacing, self.fit_seed)
        self.lessons.mark_fitted()

    def advance(self) -> bool:
        return self.wrapping_up and self.go_on_fitting()

    def go_on_fitting(self) -> bool:
        """Do one sample's share of any fit that is under way; return True if more remains."""
        if self.fitting is None:
            return False
        slices = max(round(min(self.pacing.period, 1.0) / SECONDS_A_SLICE), 1)
        if reference := self.fitting.advance(slices):
            self.reference, self.fitting, self.wrapping_up = reference, None, False
            self.accepting = self.frames_to_accept > 0
        return self.fitting is not None

    def forget(self, name: str) -> None:
        """Drop a taught fault, or with a normal label, all that was accepted or excused."""
        if self.is_fault(name):
            self.lessons.forget_fault(name)
        elif name.lower() in NORMAL_LABELS:
            self.lessons.forget_excused()
        self._refit_if_fitted()

    def rename(self, old: str, new: str) -> bool:
        if self.is_fault(new):
            self.lessons.rename_fault(old, new)
        elif self.is_fault(old):
            self.lessons.excuse_fault(old)
        self._refit_if_fitted()
        return True

    def _refit_if_fitted(self) -> None:
        if self.reference is not None or self.fitting is not None:
            self._refit()

    @property
    def merges_exactly(self) -> bool:
        return True

    def merge(self, other: 'FaultDetector') -> None:
        """Keep all the teaching of both. Frames that they have in common count once."""
        if not (self._has_enough() and other._has_enough()):
            raise RobotLearningError(f'A fault_detector needs {LEAST_ROWS} rows to be merged.')
        ours, theirs = self.pacing, other.pacing
        if not (0.8 < ours.rows / theirs.rows < 1.25 and 0.8 < ours.period / theirs.period < 1.25):
            raise RobotLearningError(
                'These fault detectors were taught at different rates, or one for too short a time.'
            )
        new_share = self.lessons.merge(other.lessons) / other.lessons.normal.size
        self.normal_rows += round(new_share * other.normal_rows)
        self.normal_seconds += new_share * other.normal_seconds
        self.fixed |= other.fixed
        self._refit()
        while self.go_on_fitting():
            pass

    def summary(self) -> dict[str, Any]:
        facts: dict[str, Any] = {'armed': self.armed, 'normal_seconds': self.normal_seconds}
        if reference := self.reference:
            facts['regimes'] = len(reference.regimes.costs)
            facts['taught_faults'] = reference.taught.names if reference.taught else []
            facts['drifting_columns'] = list(compress(self.inputs, reference.description.drifting))
            facts['glitched_frames'] = reference.glitches
        return facts
