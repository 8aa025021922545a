"""Turn flickering evidence into a steady alarm."""

from robot_learning.answers.prediction import Doubt

ROUNDING = 1e-5


class Latch:
    """Time over a limit fills it, and time under the limit drains it. Full is on, and empty off.

    So a fault that shows in most samples raises the alarm, and one quiet sample does not end it.

    >>> latch = Latch()
    >>> [latch.update(over, 0.5, rise=1, fall=1) for over in (True, True, True, False)]
    [False, False, True, True]
    """

    def __init__(self) -> None:
        self.on = self._over = False
        self._level = 0.0

    @property
    def idle(self) -> bool:
        return not (self._over or self._level)

    @property
    def doubt(self) -> Doubt:
        return Doubt.ALARM if self.on else Doubt.NONE if self.idle else Doubt.SUSPECT

    def update(self, over: bool, seconds: float, *, rise: float, fall: float) -> bool:
        """It fills in `rise` seconds, and drains in `fall`. Return whether it is on."""
        span = rise if over else fall
        # Where it takes time to rise, one sample must never be enough. So an interval then counts
        # only between two samples that agree.
        counts = not rise or over == self._over or not (over or self.on)
        step = counts * seconds / span if span else 1.0
        self._level += step if over else -step
        self._over = over
        if over and self._level >= 1 - ROUNDING:
            self.on, self._level = True, 1.0
        elif not over and self._level <= ROUNDING:
            self.on, self._level = False, 0.0
        return self.on
