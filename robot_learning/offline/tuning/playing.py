"""An engine that knows its place in a recording, and can stop there."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from robot_learning.engine import Engine
from robot_learning.recordings import Recording
from robot_learning.stream.wiring import Push, Role

# Jumps back in time so far, the receive time, and earlier rows with that same time. Places rise
# through a recording, and mean the same under any settings, even another leading input.
Place = tuple[int, float, int]
START: Place = (0, -math.inf, 0)
END: Place = (2**62, math.inf, 0)


class _Stop(Exception):
    pass


class PlacedEngine(Engine):
    place = START
    _until = END

    def play(
        self,
        recording: Recording,
        progress: Callable[[float], None] = lambda done: None,
        until: Place = END,
    ) -> None:
        self.place, self._until = START, until
        self.begin()
        with suppress(_Stop):
            recording.play(self.wiring(), self, progress)
        self.finish()

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        push = super().connect(role, selectors, columns)
        if role is not Role.INPUT or self.options.inputs[0] not in selectors:
            return push

        def placed(stamp: float | None, received: float, values: Any) -> None:
            jumps, before, repeats = self.place
            repeats = repeats + 1 if received == before else 0
            self.place = (jumps + (received < before), received, repeats)
            if self.place >= self._until:
                raise _Stop
            self.lead(push, stamp, received, values)

        return placed

    def lead(self, push: Push, stamp: float | None, received: float, values: Any) -> None:
        """Pass on a row. A subclass can act before and after it."""
        push(stamp, received, values)
