"""A model of what is normal, which stays fixed while the machine is watched."""

import math
from collections.abc import Iterator, Mapping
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
from robot_learning.models.faults import marking, status
from robot_learning.models.faults.acceptance import Acceptance
from robot_learning.models.faults.cycles import LEAST_CYCLES, WANTED_CYCLES, CycleReference
from robot_learning.models.faults.first_rows import FirstRows
from robot_learning.models.faults.frames import (
    CYCLES,
    LEAST_GAP_SECONDS,
    Frame,
    FrameTiming,
    timing_of,
)
from robot_learning.models.faults.labels import says_sound
from robot_learning.models.faults.reference import Reference, ReferenceFit
from robot_learning.models.faults.taught_frames import LEAST_FRAMES, LEAST_ROWS, TaughtFrames
from robot_learning.models.faults.watch import LINGER_SECONDS, Watch
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Flag, Names, Number, Text
from robot_learning.text import find_class

MOST_COLUMNS, MOST_CYCLE_VALUES = 1024, 4096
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
        'Seconds of normal work to learn before it arms. Turning learning off arms it sooner.',
        low=0,
        live=True,
    )
    rests = Flag(
        True, 'Take standing still for rest. Turn it off for a machine that works without moving.'
    )
    label = Text('', 'Selector of the faults to learn, in place of the top-level `label`.')
    faults = Names(
        (), 'The labels that name faults. Empty is every label but `normal` and its like.'
    )
    half_life = Number(0, 'Always 0: it must not get used to wear.', low=0, high=0, live=True)
    needs = 'fixed'
    gives_surprise = False
    takes_label = True
    # A config gives the stage `episode` so many parts, to show a cycle's whole shape.
    episode_parts = 32
    # Its reference is fixed anyway, and faults are taught during alarms.
    pauses_learning = False
    saved_fit = fields('frame_timing', reference={'stream': Reference, 'cycles': CycleReference})
    saved = fields(
        *('normal_rows', 'normal_seconds', 'fixed', 'fit_seed'),
        acceptance=Acceptance,
        first_rows=FirstRows,
        frames=TaughtFrames,
        fitting=ReferenceFit,
    )

    # Names the last stretch that was labelled normal and raised an alarm.
    _contradiction = ''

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
        cycles = 'episode:log_rows' in self.inputs
        most = MOST_CYCLE_VALUES if cycles else MOST_COLUMNS
        limits.require_within(len(self.inputs), most, 'Columns of fault_detector', remedy)
        self.first_rows = None if cycles else FirstRows(len(self.inputs))
        self.frame_timing: tuple[Any, ...] = tuple(CYCLES) if cycles else (1, 1.0)
        self.frames = TaughtFrames(len(self.inputs))
        self.normal_rows, self.normal_seconds = 0, 0.0
        # Whether it has stopped taking unmarked rows for normal.
        self.fixed = False
        self.acceptance: Acceptance | None = None
        self.fitting: ReferenceFit | None = None
        self.reference: Reference | CycleReference | None = None
        self.fit_seed = int(self.random.integers(2**32))

    def clear_stream(self) -> None:
        self._watch = Watch(self.inputs, self.timing)
        self._learned_at = math.inf
        # The frame that is accepted next unless its label names a fault, and whether it is new.
        self._offered: tuple[Frame, bool] | None = None
        self._has_advanced = True
        self._seconds_at_other_rate = 0.0

    @property
    def timing(self) -> FrameTiming:
        return timing_of(*self.frame_timing)

    @property
    def linger(self) -> float:
        return 0.0 if self.timing.of_cycles else LINGER_SECONDS

    @property
    def armed(self) -> bool:
        return self.has_limits and self._watch.framer.serves_rate

    @property
    def has_limits(self) -> bool:
        return self.fixed and self.reference is not None and self.acceptance is None

    @property
    def accepts(self) -> bool:
        return self.acceptance is not None and self.acceptance.frames_left > 0

    # Answering

    def follow(self, time: float, x: np.ndarray, gate_open: bool) -> Prediction | None:
        """An acceptance, and the fit that arms it, go on even if a program only predicts."""
        if not (self._has_advanced or self.has_limits):
            self.advance()
        self._has_advanced = False
        watch, frame = self._watch, None
        if not gate_open:
            watch.pause()
        elif self.first_rows is None:
            frame = watch.framer.add(time, x)
            # An alarm that began at the right rate goes on, since a fault may cost rows too.
            if not (watch.framer.serves_rate or watch.lingers):
                watch.drop_evidence()
                return None
            if frame and self.has_limits and self.reference is not None:
                watch.judge(frame, self.reference, self.sensitivity)
            elif frame and self.accepts:
                self._accept_frame(frame)
        return watch.answer(frame)

    def accept(self) -> None:
        """Take the next frames for normal, and raise no alarm until they are part of it."""
        if self.fixed:
            self.acceptance, self._offered = Acceptance.of(self.timing, self.alarm_after), None
            self._watch.pause()
            self._watch.work.begin_pause()
            self._contradiction = ''

    def _accept_frame(self, frame: Frame) -> None:
        watch, reference, acceptance = self._watch, self.reference, self.acceptance
        new = False
        if reference is not None and self.fitting is None:
            new = max(watch.healths(frame, reference, self.sensitivity)) > 1
        offered, self._offered = self._offered, (frame, new)
        if acceptance is None or offered is None or self.is_fault(watch.marks.last_label):
            return
        if frames := watch.work_in(offered[0], self.rests):
            self.frames.add_excused(frames)
            if acceptance.take(offered[1]):
                self._refit()

    # Learning

    def is_fault(self, label: str | None) -> bool:
        if label is None:
            return False
        if self.faults:
            return find_class(label, self.faults) is not None
        return label in self.frames.faults or not says_sound(label)

    def learn_at(
        self, time: float, x: np.ndarray, truth: Any, published: Prediction | None
    ) -> None:
        watch, marks = self._watch, self._watch.marks
        # A fault that lasts one row gives its name to the whole frame.
        if marks.label is None or not self.is_fault(marks.label):
            marks.label = truth
        if published is not None and (frame := published.evidence.frame):
            alarmed = published.evidence.lingers
            if marking.learn_frame(self, watch, time, frame, alarmed):
                self._refit()
        if self.fixed:
            return
        seconds, self._learned_at = max(time - self._learned_at, 0.0), time
        if watch.framer.other_rate:
            self._wait_for_rate(seconds)
        elif not (self.is_fault(truth) or watch.work.idle or watch.work.dead):
            self._count_normal_row(seconds)
        if self.first_rows is not None and self.first_rows.add(time, x, truth):
            self._end_first_rows()
        few_cycles = self.timing.of_cycles and self.frames.normal.size < WANTED_CYCLES
        if self.normal_seconds >= self.alarm_after and not few_cycles:
            self._fix()

    def _count_normal_row(self, seconds: float) -> None:
        """Count towards `alarm_after`, to which a gap adds little."""
        self.normal_rows += 1
        longest = max(10 * self.normal_seconds / self.normal_rows, LEAST_GAP_SECONDS)
        # Each cycle may come with a clock of its own, and then counts as a second.
        self.normal_seconds += max(min(seconds, longest), float(self.timing.of_cycles))

    def _wait_for_rate(self, seconds: float) -> None:
        """If the first rate proves to be the exception, and nothing was marked, start again."""
        self._seconds_at_other_rate += min(seconds, 10 * self.timing.period)
        unmarked = not (self.frames.faults or self.frames.excused.size)
        if unmarked and self._seconds_at_other_rate > self.normal_seconds + LEAST_GAP_SECONDS:
            self.setup()
            self.clear_stream()

    def _end_first_rows(self) -> None:
        """The length of a frame is known now, and with it how many of the rows showed work."""
        if (first := self.first_rows) is None:
            return
        self.first_rows, self.frame_timing = None, tuple(first.timing())
        self.clear_stream()
        share = marking.store_first_rows(self, self._watch, first)
        self.normal_rows = round(share * self.normal_rows)
        self.normal_seconds *= share

    def freeze(self) -> None:
        self._watch.marks.label = self._watch.marks.last_label = None
        self._fix()

    def _fix(self) -> None:
        """Stop learning what is normal, if enough of it has been seen."""
        if not self.fixed and self._has_enough():
            self.fixed = True
            self.wrap_up()

    def _has_enough(self) -> bool:
        if self.timing.of_cycles:
            return self.frames.normal.size >= LEAST_CYCLES
        if self.normal_rows < LEAST_ROWS:
            return False
        self._end_first_rows()
        return self.frames.normal.size >= LEAST_FRAMES

    def wrap_up(self) -> None:
        self.frames.end_pending(believed=True)
        if self._has_enough() and self.frames.fresh:
            self._refit()

    def _refit(self) -> None:
        self.fitting = ReferenceFit(
            self.frames, self.timing, self.fit_seed, self.inputs, self.rests
        )
        self.frames.mark_fitted()

    def advance(self) -> bool:
        self._has_advanced = True
        if self.fitting is None:
            return False
        slices = max(round(min(self.timing.period, 1.0) / SECONDS_A_SLICE), 1)
        if reference := self.fitting.advance(slices):
            self.reference, self.fitting = reference, None
            self.acceptance = self.acceptance if self.accepts else None
        return self.fitting is not None

    # Corrections

    def forget(self, name: str) -> None:
        """Drop a taught fault, or with a normal label, all that was accepted or excused."""
        if self.is_fault(name):
            self.frames.forget_fault(name)
        elif says_sound(name):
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
            raise RobotLearningError(
                f'A fault_detector needs {LEAST_ROWS} rows, or {LEAST_CYCLES} cycles, to be merged.'
            )
        ours, theirs = self.timing, other.timing
        if not all(0.8 * b <= a <= 1.25 * b for a, b in zip(ours, theirs)):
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
        return facts | (status.facts(self.reference, self.inputs) if self.reference else {})

    def report(self, contradiction: str) -> None:
        self._contradiction = contradiction

    def trouble(self) -> str:
        return self._contradiction

    def warnings(self, learning: bool) -> Iterator[str]:
        return status.warnings(self, self._watch, learning)


@migration(FaultDetector, to=1)
def _from_format_2(state: Record) -> None:
    del state['wrapping_up']
    state['first_rows'], state['frames'] = state.pop('opening'), state.pop('lessons')
    state['frame_timing'] = state.pop('frame_pacing')
    if state['reference'] is not None:
        state['reference'].type = 'stream'
    frames_left = state.pop('frames_to_accept')
    state['acceptance'] = Acceptance(frames_left) if state.pop('accepting') else None
    if (fitting := state['fitting']) is not None:
        fitting.update(timing=fitting.pop('pacing'), slices=0, columns=state['inputs'], rests=False)
