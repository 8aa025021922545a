"""A fault detector's place in the stream, which is never saved."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from robot_learning.answers.evidence import Evidence
from robot_learning.answers.prediction import Prediction
from robot_learning.models.faults.frames import Frame, Framer, FrameTiming
from robot_learning.models.faults.health import HealthTracker
from robot_learning.models.faults.reference import Reference

# An alarm outlasts its evidence by this long, so that the briefest one is seen.
LINGER_SECONDS = 1.0
# An alarm can be marked as false for this long after it ends. So many of its frames are kept, and
# of those before it.
REMEMBERED_SECONDS, ALARM_FRAMES, LEAD_FRAMES = 30.0, 256, 16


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
        self._tracker: HealthTracker | None = None
        self._lead: deque[Frame] = deque(maxlen=LEAD_FRAMES)
        self._last_alarm: list[Frame] = []
        self._since_over = np.inf
        # The label of the frame being filled, and that of the one before.
        self.label: str | None = None
        self.last_label: str | None = None
        # Whether the present alarm has been marked as a fault. No label can excuse its end.
        self.real_alarm = False
        self.rest()

    def rest(self) -> None:
        """Judge nothing for now."""
        self.health, self.suspect, self._fault = 0.0, '', ''
        self._judged = self._over = False
        self._weights: dict[str, float] | None = None

    def judge(self, frame: Frame, reference: Reference, sensitivity: float) -> None:
        tracker, timing = self._tracker, self.framer.timing
        if tracker is None or tracker.reference is not reference:
            tracker = self._tracker = HealthTracker(reference, timing)
        tracker.tune(sensitivity)
        self.health = tracker.add(frame)
        self.suspect, self._fault = self.inputs[tracker.suspect], tracker.fault
        self._judged, self._over, self._weights = True, tracker.over, None
        if tracker.over:
            shares = tracker.column_shares()
            weights = (shares / (shares.max() or 1.0)) ** 4
            self._weights = dict(zip(self.inputs, weights.tolist()))
        self._remember(frame, timing.seconds)

    def _remember(self, frame: Frame, seconds: float) -> None:
        if self._over and self._since_over >= LINGER_SECONDS:
            self._last_alarm = list(self._lead)
        self._since_over = 0.0 if self._over else self._since_over + seconds
        self._lead.append(frame)
        if self._since_over < LINGER_SECONDS and len(self._last_alarm) < ALARM_FRAMES:
            self._last_alarm.append(frame)

    @property
    def lingers(self) -> bool:
        return self._judged and self._since_over < LINGER_SECONDS

    def answer(self, frame: Frame | None) -> Prediction:
        return Prediction(
            (),
            [],
            novelty=self.health / (1 + self.health),
            health=self.health,
            fault=self._fault,
            suspect=self.suspect,
            evidence=FrameEvidence(
                self._judged, self._over, self._weights, None, frame, self.lingers
            ),
        )

    def take_last_alarm(self) -> list[Frame]:
        """Hand over the frames of the present alarm, or of one that has just ended."""
        frames, self._last_alarm = self._last_alarm, []
        return frames if self._since_over <= LINGER_SECONDS + REMEMBERED_SECONDS else []
