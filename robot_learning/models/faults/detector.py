"""A model of what is normal, which stays fixed while the machine is watched."""

import math
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.evidence import ALARM, NOVELTY
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import (
    Alarming,
    Mergeable,
    Renamable,
    Reporting,
    StreamModel,
)
from robot_learning.models.faults import status
from robot_learning.models.faults.first_rows import FirstRows
from robot_learning.models.faults.frames import LEAST_GAP_SECONDS, Frame, Framer, FrameTiming
from robot_learning.models.faults.reference import Reference, ReferenceFit
from robot_learning.models.faults.taught_frames import (
    FALSE_ALARM,
    LEAST_FRAMES,
    LEAST_ROWS,
    NORMAL_LABELS,
    TaughtFrames,
)
from robot_learning.models.faults.watch import LINGER_SECONDS, Watch
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Flag, Names, Number, Text

MOST_COLUMNS = 1024
# `accept` learns for this long, or for `alarm_after` if that is less, and at least so many frames.
ACCEPT_SECONDS, ACCEPT_FRAMES = 30.0, 20
# A sample is followed by a slice of fitting for each of these that it lasts.
SECONDS_A_SLICE = 0.02


class FaultDetector(StreamModel, Alarming, Renamable, Mergeable, Reporting):
    """Learns what is normal, then raises an alarm on sudden faults and slow ones."""

    alarm = Flag(True, 'Raise alarms. The health is given either way.', live=True)
    alarm_hold = Number(0, 'Seconds over a limit before an alarm.', low=0, live=True)
    sensitivity = Number(
        1, 'Multiplies the health: 2 halves every limit.', low=0.1, high=10, live=True
    )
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
    # Its reference is fixed anyway, and faults are taught during alarms.
    linger, pauses_learning = LINGER_SECONDS, False
    saved_fit = fields('frame_timing', reference=Reference)
    saved = fields(
        *('normal_rows', 'normal_seconds', 'fixed', 'frames_to_accept', 'accepting', 'fit_seed'),
        first_rows=FirstRows,
        frames=TaughtFrames,
        fitting=ReferenceFit,
    )

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [
            NOVELTY,
            ALARM.used_if(settings['alarm']),
            Output('health', float, 'health'),
            Output('suspect', str, 'suspect', absent=''),
            Output('fault', str, 'fault', absent=''),
        ]

    def setup(self) -> None:
        remedy = 'Select fewer inputs, or thin them with a stage such as `sectors`.'
        limits.require_within(len(self.inputs), MOST_COLUMNS, 'Columns of fault_detector', remedy)
        self.first_rows: FirstRows | None = FirstRows(len(self.inputs))
        self.frame_timing: tuple[Any, ...] = (1, 1.0)
        self.frames = TaughtFrames(len(self.inputs))
        self.normal_rows, self.normal_seconds = 0, 0.0
        # Whether it has stopped taking unmarked rows for normal.
        self.fixed = False
        self.frames_to_accept, self.accepting = 0, False
        self.fitting: ReferenceFit | None = None
        self.reference: Reference | None = None
        self.fit_seed = int(self.random.integers(2**32))

    def clear_stream(self) -> None:
        self._watch = Watch(self.inputs, self.timing)
        self._learned_at = math.inf
        # The frame that is accepted next, unless its label says that it is a fault.
        self._offered: Frame | None = None
        self._has_advanced = True

    @property
    def timing(self) -> FrameTiming:
        return FrameTiming(*self.frame_timing)

    @property
    def armed(self) -> bool:
        return self.has_limits and not self._watch.framer.starved

    @property
    def has_limits(self) -> bool:
        return self.fixed and self.reference is not None and not self.accepting

    # Answering

    def follow(self, time: float, x: np.ndarray, gate_open: bool) -> Prediction:
        """An acceptance, and the fit that arms it, go on even if a program only predicts."""
        if not (self._has_advanced or self.has_limits):
            self.advance()
        self._has_advanced = False
        watch, frame = self._watch, None
        if not gate_open:
            watch.rest()
        elif self.first_rows is None and (frame := watch.framer.add(time, x)):
            if self.frames_to_accept:
                self._accept_frame(frame)
            if self.has_limits and self.reference is not None:
                watch.judge(frame, self.reference, self.sensitivity)
        return watch.answer(frame)

    def accept(self) -> None:
        """Take the next frames for normal, and raise no alarm until they are part of it."""
        if self.fixed:
            seconds = min(self.alarm_after, ACCEPT_SECONDS)
            self.frames_to_accept = max(self.timing.frames_in(seconds), ACCEPT_FRAMES)
            self.accepting, self._offered = True, None
            self._watch.rest()

    def _accept_frame(self, frame: Frame) -> None:
        offered, self._offered = self._offered, frame
        if offered is not None and not self.is_fault(self._watch.last_label):
            self.frames.add_excused([offered])
            self.frames_to_accept -= 1
            if not self.frames_to_accept:
                self._refit()

    # Learning

    def is_fault(self, label: str | None) -> bool:
        if label is None:
            return False
        return label in self.faults if self.faults else label.lower() not in NORMAL_LABELS

    def learn_at(
        self, time: float, x: np.ndarray, truth: Any, published: Prediction | None
    ) -> None:
        watch = self._watch
        # A fault that lasts one row gives its name to the whole frame.
        if not self.is_fault(watch.label):
            watch.label = truth
        if published is not None and (frame := published.evidence.frame):
            self._learn_frame(frame, watch.label, published.evidence.lingers)
            watch.label, watch.last_label = None, watch.label
        if self.fixed:
            return
        if self.first_rows is not None and self.first_rows.add(time, x, truth):
            self._end_first_rows()
        seconds, self._learned_at = max(time - self._learned_at, 0.0), time
        if not self.is_fault(truth):
            self._count_normal_row(seconds)

    def _count_normal_row(self, seconds: float) -> None:
        """Count towards `alarm_after`, to which a gap adds little."""
        self.normal_rows += 1
        longest = max(10 * self.normal_seconds / self.normal_rows, LEAST_GAP_SECONDS)
        self.normal_seconds += min(seconds, longest)
        if self.normal_seconds >= self.alarm_after:
            self._fix()

    def _end_first_rows(self) -> None:
        """The length of a frame is known now."""
        if (first := self.first_rows) is None:
            return
        self.first_rows, self.frame_timing = None, tuple(first.timing())
        self.clear_stream()
        framer = Framer(self.timing)
        for time, row, label in zip(first.times.tolist(), first.rows, first.labels):
            if frame := framer.add(time, row):
                self._store(frame, label)

    def _learn_frame(self, frame: Frame, label: str | None, alarmed: bool) -> None:
        changed, fault = label != self._watch.last_label, self.is_fault(label)
        word = '' if label is None else label.lower()
        self._watch.real_alarm = alarmed and (self._watch.real_alarm or fault)
        if fault:
            self._watch.take_last_alarm()
        elif changed and word == FALSE_ALARM:
            self.frames.add_excused(self._watch.take_last_alarm())

        if alarmed and word in NORMAL_LABELS and not self._watch.real_alarm:
            self.frames.add_excused([frame])
        elif fault or not self.frames_to_accept:
            self._store(frame, label)
        idle = self.fixed and self.fitting is None and not self.accepting
        ended = changed or label is None
        if idle and self.frames.fresh and self.frames.outgrown(self.timing, ended=ended):
            self._refit()

    def _store(self, frame: Frame, label: str | None) -> None:
        """Keep a frame as its label says. With none, it is normal until the reference is fixed."""
        if label is not None and self.is_fault(label):
            self.frames.add_fault(label, frame, self.timing)
        elif label is not None and label.lower() == FALSE_ALARM:
            self.frames.add_excused([frame])
        elif not self.fixed or (label is not None and label.lower() in NORMAL_LABELS):
            self.frames.add_normal(frame)
        else:
            self.frames.skip()

    def freeze(self) -> None:
        self._watch.label = self._watch.last_label = None
        self._fix()

    def _fix(self) -> None:
        """Stop learning what is normal, if enough of it has been seen."""
        if not self.fixed and self._has_enough():
            self.fixed = True
            self.wrap_up()

    def _has_enough(self) -> bool:
        if self.normal_rows < LEAST_ROWS:
            return False
        self._end_first_rows()
        return self.frames.normal.size >= LEAST_FRAMES

    def wrap_up(self) -> None:
        if self._has_enough() and self.frames.fresh:
            self._refit()

    def _refit(self) -> None:
        self.fitting = ReferenceFit(self.frames, self.timing, self.fit_seed)
        self.frames.mark_fitted()

    def advance(self) -> bool:
        self._has_advanced = True
        if self.fitting is None:
            return False
        slices = max(round(min(self.timing.period, 1.0) / SECONDS_A_SLICE), 1)
        if reference := self.fitting.advance(slices):
            self.reference, self.fitting = reference, None
            self.accepting = self.frames_to_accept > 0
        return self.fitting is not None

    # Corrections

    def forget(self, name: str) -> None:
        """Drop a taught fault, or with a normal label, all that was accepted or excused."""
        if self.is_fault(name):
            self.frames.forget_fault(name)
        elif name.lower() in NORMAL_LABELS:
            self.frames.forget_excused()
        self._refit_if_fitted()

    def rename(self, old: str, new: str) -> bool:
        if self.is_fault(new):
            self.frames.rename_fault(old, new)
        elif self.is_fault(old):
            self.frames.excuse_fault(old)
        self._refit_if_fitted()
        return True

    def _refit_if_fitted(self) -> None:
        if self.reference is not None or self.fitting is not None:
            self._refit()

    def merge(self, other: 'FaultDetector') -> None:
        """Keep all the teaching of both. Frames that they have in common count once."""
        if not (self._has_enough() and other._has_enough()):
            raise RobotLearningError(f'A fault_detector needs {LEAST_ROWS} rows to be merged.')
        ours, theirs = self.timing, other.timing
        if not (0.8 < ours.rows / theirs.rows < 1.25 and 0.8 < ours.period / theirs.period < 1.25):
            raise RobotLearningError(
                'These fault detectors were taught at different rates, or one for too short a time.'
            )
        new_share = self.frames.merge(other.frames) / other.frames.normal.size
        self.normal_rows += round(new_share * other.normal_rows)
        self.normal_seconds += new_share * other.normal_seconds
        self.fixed |= other.fixed
        self._refit()
        while self.advance():
            pass

    # What it can tell

    def summary(self) -> dict[str, Any]:
        facts: dict[str, Any] = {'armed': self.armed, 'normal_seconds': self.normal_seconds}
        if reference := self.reference:
            facts['regimes'] = len(reference.regimes.costs)
            facts['taught_faults'] = reference.classifier.names if reference.classifier else []
            facts['drifting_columns'] = list(compress(self.inputs, reference.features.drifting))
            facts['glitched_frames'] = reference.glitches
        return facts

    def warnings(self, learning: bool) -> Iterator[str]:
        return status.warnings(self, self._watch, learning)


@migration(FaultDetector, to=1)
def _from_format_2(state: Record) -> None:
    del state['wrapping_up']
    state['first_rows'], state['frames'] = state.pop('opening'), state.pop('lessons')
    state['frame_timing'] = state.pop('frame_pacing')
    if (fitting := state['fitting']) is not None:
        fitting.update(timing=fitting.pop('pacing'), slices=0)
