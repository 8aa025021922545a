"""How long `accept` goes on learning."""

from robot_learning.models.faults.cycles import LEAST_CYCLES
from robot_learning.models.faults.frames import FrameTiming
from robot_learning.saving.state import Saved, fields

# The first round lasts this long, or for `alarm_after` if that is less, but at least these frames.
FIRST_SECONDS, LEAST_FRAMES = 30.0, 20
MOST_ROUNDS = 5


class Acceptance(Saved):
    """Each round lasts as long as all before it, and the last is one that brings nothing new.

    So a program is seen whole, without anyone saying how long it is.

    >>> acceptance = Acceptance(2)
    >>> [acceptance.take(new) for new in (False, False, True, False, *[False] * 4)]
    [False, True, False, True, False, False, False, True]
    >>> acceptance.frames_left
    0
    """

    saved = fields('frames_left', 'frames_taken', 'rounds', 'surprised')

    def __init__(self, frames: int) -> None:
        self.frames_left, self.frames_taken, self.rounds = frames, 0, 0
        self.surprised = True

    @classmethod
    def of(cls, timing: FrameTiming, alarm_after: float) -> 'Acceptance':
        if timing.of_cycles:
            return cls(LEAST_CYCLES)
        return cls(max(timing.frames_in(min(alarm_after, FIRST_SECONDS)), LEAST_FRAMES))

    def take(self, new: bool) -> bool:
        """Count a frame, which is `new` if it would raise an alarm. Return whether a round ends."""
        self.surprised |= new
        self.frames_left, self.frames_taken = self.frames_left - 1, self.frames_taken + 1
        if self.frames_left:
            return False
        self.rounds += 1
        if self.surprised and self.rounds < MOST_ROUNDS:
            self.frames_left, self.surprised = self.frames_taken, False
        return True
