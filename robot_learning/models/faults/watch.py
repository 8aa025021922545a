"""A fault detector's place in the stream, which is never saved."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from robot_learning.answers.evidence import Evidence
from robot_learning.answers.prediction import Prediction
from robot_learning.models.faults.cycles import CycleReference
from robot_learning.models.faults.frames import Frame, Framer, FrameTiming
from robot_learning.models.faults.health import Tracker, trackers_of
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
        self._reference: Reference | CycleReference | None = None
        self._trackers: list[Tracker] = []
        self._lead: deque[Frame] = deque(maxlen=0 if timing.of_cycles else LEAD_FRAMES)
        self._last_alarm: list[Frame] = []
        self._since_over = np.inf
        self.marks, self.work = Marks(), WorkFilter(inputs, timing)
        self.pause()

    @property
    def woken(self) -> np.ndarray:
        """The columns that were dead in the teaching, and have come to life."""
        screen = self._trackers and self._trackers[0].screen
        return screen.woken if screen else NO_COLUMNS

    def drop_evidence(self) -> None:
        self.pause()
        self._reference = None

    def pause(self) -> None:
        """Judge nothing for now."""
        self.health, self.suspect, self._fault = 0.0, '', ''
        self._evidence = FrameEvidence(False)

    def healths(
        self, frame: Frame, reference: Reference | CycleReference, sensitivity: float
    ) -> list[float]:
        """Show a frame to each tracker."""
        if self._reference is not reference:
            self._reference, self._trackers = reference, trackers_of(reference, self.framer.timing)
        in_doubt = 0 < self.framer.odd_frames < RATE_FRAMES
        healths = [tracker.add(frame, sensitivity, in_doubt) for tracker in self._trackers]
        if self._trackers[0].resting:
            self.framer.restart_baseline()
        return healths

    def work_in(self, frame: Frame, rests: bool) -> list[Frame]:
        """Return the frames that there are to learn, now that this one has come."""
        if self.framer.timing.of_cycles:
            return [frame]
        frames = self.work.passed(frame, rests)
        if self.work.idle:
            self.framer.restart_baseline()
        return frames

    def judge(
        self, frame: Frame, reference: Reference | CycleReference, sensitivity: float
    ) -> None:
        healths, trackers = self.healths(frame, reference, sensitivity), self._trackers
        self.health = max(healths)
        self.suspect = self.inputs[trackers[healths.index(self.health)].suspect]
        self._fault, over = trackers[0].fault, [each for each in trackers if each.over]
        self._remember(frame, bool(over))
        lingers = self._since_over < LINGER_SECONDS
        self._evidence = FrameEvidence(True, bool(over), None, None, frame, lingers)
        if over:
            shares = np.max([each.column_shares() for each in over], axis=0)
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
