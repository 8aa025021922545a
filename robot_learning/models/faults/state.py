"""Turn a fault detector's health into a steady alarm, with its causes."""

from collections import deque
from collections.abc import Sequence

from robot_learning.models.faults.detector import FaultDetector
from robot_learning.models.faults.frames import Frame
from robot_learning.models.faults.watch import Watch
from robot_learning.numerics.causes import by_input, leading_shares

# An alarm outlasts its evidence by this long, so that the briefest one is seen.
HOLD_SECONDS = 1.0
# An alarm can be marked as false for this long after it ends. So many of its frames are kept, and
# of those before it.
REMEMBERED_SECONDS, ALARM_FRAMES, LEAD_FRAMES = 30.0, 256, 16


class FaultState:
    """The latest health, and the alarm. It belongs to the stream, and is never saved."""

    def __init__(self) -> None:
        self._watch: Watch | None = None
        self._lead: deque[Frame] = deque(maxlen=LEAD_FRAMES)
        self._last_alarm: list[Frame] = []
        # Seconds since any evidence was over its limit, and since the alarm was on.
        self._since_over = self._since_alarm = 0.0
        self.rest()

    def rest(self) -> None:
        """Judge nothing for now."""
        self.health, self.suspect = 0.0, ''
        self._end()

    def _end(self) -> None:
        self.on, self.fault = False, ''
        # The columns behind the present alarm when it was at its worst, with their shares.
        self.causes: dict[str, float] = {}
        self._worst = 0.0

    def follow(
        self, model: FaultDetector, frame: Frame, sensitivity: float, columns: Sequence[str]
    ) -> None:
        """Judge a frame. What the model reads is named by the input `columns` it comes from."""
        if not model.armed or model.reference is None:
            self.rest()
            return
        watch = self._watch
        if watch is None or watch.reference is not model.reference:
            watch = self._watch = Watch(model.reference, model.pacing)
            self._groups = by_input(model.inputs, columns)
            self._sources = {n: name for name, members in self._groups.items() for n in members}
        watch.tune(sensitivity)
        self.health = watch.add(frame)
        self.suspect = self._sources[watch.suspect]

        seconds = model.pacing.seconds
        self._since_over = 0.0 if watch.tripped else self._since_over + seconds
        if watch.tripped and not self.on:
            self.on, self._last_alarm = True, list(self._lead)
        elif self.on and self._since_over >= HOLD_SECONDS:
            self._end()
        self._lead.append(frame)
        self._since_alarm = 0.0 if self.on else self._since_alarm + seconds
        if self.on:
            self._explain(watch)
            if len(self._last_alarm) < ALARM_FRAMES:
                self._last_alarm.append(frame)

    def _explain(self, watch: Watch) -> None:
        self.fault = watch.fault or self.fault
        # Causes are renewed only for a clear rise, so that they stand still while a fault lasts.
        if self.health > 1.2 * self._worst:
            self._worst = self.health
            shares = watch.column_shares()
            weights = (shares / (shares.max() or 1.0)) ** 4
            self.causes = leading_shares(
                {name: float(weights[members].max()) for name, members in self._groups.items()}
            )

    def take_last_alarm(self) -> list[Frame]:
        """Hand over the frames of the present alarm, or of one that has just ended."""
        frames, self._last_alarm = self._last_alarm, []
        return frames if self._since_alarm <= REMEMBERED_SECONDS else []
