"""Turn flickering evidence into a steady alarm."""

from robot_learning.answers.prediction import Doubt


class AlarmState:
    """Time over the threshold counts up to the hold time, and time under it counts back down.

    So a fault that shows in most samples raises the alarm, and one quiet sample does not end it.

    >>> alarm = AlarmState()
    >>> [alarm.update(over, 0.5, hold=1).name for over in (True, True, True, False)]
    ['SUSPECT', 'SUSPECT', 'ALARM', 'ALARM']
    """

    def __init__(self) -> None:
        self.on = False
        self.level = 0.0
        self.was_over = False
        # The columns behind the present alarm, with their shares.
        self.causes: dict[str, float] = {}

    def update(self, over: bool, interval: float, *, hold: float) -> Doubt:
        # An interval counts only between two samples that agree, so one sample is never enough.
        if over == self.was_over or not (over or self.on):
            self.level = min(max(self.level + (interval if over else -interval), 0.0), hold)
        self.was_over = over
        if over and self.level >= hold - 1e-5:
            self.on = True
        elif not over and self.level <= 1e-5:
            self.on, self.causes = False, {}
        return Doubt.ALARM if self.on else Doubt.SUSPECT if over or self.level else Doubt.NONE
