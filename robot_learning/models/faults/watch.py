"""A fault detector's place in the stream, which is never saved."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from robot_learning.answers.evidence import Evidence
from robot_learning.answers.prediction import Prediction
from robot_learning.models.faults.frames import Frame, Framer, FrameTiming
from robot_learning.models.faults.health import HealthTracker
from robot_learning.models.faults.labels import REMEMBERED_SECONDS, Marks
from robot_learning.models.faults.motion import WorkFilter
from robot_learning.models.faults.reference import Reference

# An alarm outlasts its evidence by this long, so that the briefest one is seen.
LINGER_SECONDS = 1.0
# So many frames of an alarm are kept for a mark that it was false, and of those before it.
ALARM_FRAMES, LEAD_FRAMES = 256, 16
# By this many frames of another length, the rate has been found to be another one, or it is not.
RATE_FRAMES = 32
NO_COLUMNS = np.zeros(0, dtype=int)


@dataclass(slots=True)
class FrameEvidence(Evidence):
    """Evidence with the frame that its sample completed, if any, to be learned with the label."""

    frame: Frame | None = field(default=None, compare=False, repr=False)
    # Whether it is over a limit, or was a moment ago.
    lingers: bool = False


class Watch:
    """Holds the verdict on the latest frame, which stands for the rows until the next one."""

    def __init__(self, inputs: list[str], timing: FrameTiming) -> None:
        self.inputs, self.framer = inputs, Framer(timing)
        self.frame_seconds = timing.seconds
        self._tracker: HealthTracker | None = None
        self._lead: deque[Frame] = deque(maxlen=LEAD_FRAMES)
        self._last_alarm: list[Frame] = []
        self._since_over = np.inf
        self.marks, self.work = Marks(), WorkFilter(inputs, timing)
        self.pause()

    @property
    def woken(self) -> np.ndarray:
        """The columns that were dead in the teaching, and have come to life."""
        screen = self._tracker and self._tracker.screen
        return screen.woken if screen else NO_COLUMNS

    def drop_evidence(self) -> None:
        self.pause()
        if self._tracker is not None:
            self._tracker.restart()

    def pause(self) -> None:
        """Judge nothing for now."""
        self.health, self.suspect, self._fault = 0.0, '', ''
        self._evidence = FrameEvidence(False)

    def _tracker_of(self, reference: Reference, sensitivity: float) -> HealthTracker:
        if self._tracker is None or self._tracker.reference is not reference:
            self._tracker = HealthTracker(reference, self.framer.timing)
        self._tracker.tune(sensitivity)
        return self._tracker

    def would_alarm(self, frame: Frame, reference: Reference, sensitivity: float) -> bool:
        return self._health_of(frame, self._tracker_of(reference, sensitivity)) > 1

    def _health_of(self, frame: Frame, tracker: HealthTracker) -> float:
        health = tracker.add(frame, 0 < self.framer.odd_frames < RATE_FRAMES)
        if tracker.resting:
            self.framer.restart_baseline()
        return health

    def work_in(self, frame: Frame, rests: bool) -> list[Frame]:
        """Return the frames that there are to learn, now that this one has come."""
        frames = self.work.passed(frame, rests)
        if self.work.idle:
            self.framer.restart_baseline()
        return frames

    def judge(self, frame: Frame, reference: Reference, sensitivity: float) -> None:
        tracker = self._tracker_of(reference, sensitivity)
        self.health = self._health_of(frame, tracker)
        self.suspect, self._fault = self.inputs[tracker.suspect], tracker.fault
        self._remember(frame, tracker.over)
        lingers = self._since_over < LINGER_SECONDS
        self._evidence = FrameEvidence(True, tracker.over, None, None, frame, lingers)
        if tracker.over:
            shares = tracker.column_shares()
            weights = (shares / (shares.max() or 1.0)) ** 4
            self._evidence.inputs = dict(zip(self.inputs, weights.tolist()))

    def _remember(self, frame: Frame, over: bool) -> None:
        if over and self._since_over >= LINGER_SECONDS:
            self._last_alarm = list(self._lead)
        self._since_over = 0.0 if over else self._since_over + self.frame_seconds
        self._lead.append(frame)
        if self._since_over < LINGER_SECONDS and len(self._last_alarm) < ALARM_FRAMES:
            self._last_alarm.append(frame)

    @property
    def lingers(self) -> bool:
        return self._evidence.lingers

    def answer(self, frame: Frame | None) -> Prediction:
        if (evidence := self._evidence).frame is not frame:
            evidence = self._evidence = FrameEvidence(
                evidence.judged, evidence.over, evidence.inputs, None, frame, evidence.lingers
            )
        return Prediction(
            (),
            [],
            novelty=self.health / (1 + self.health),
            health=self.health,
            fault=self._fault,
            suspect=self.suspect,
            evidence=evidence,
        )

    def take_last_alarm(self) -> list[Frame]:
        """Hand over the frames of the present alarm, or of one that has just ended."""
        frames, self._last_alarm = self._last_alarm, []
        return frames if self._since_over <= LINGER_SECONDS + REMEMBERED_SECONDS else []
