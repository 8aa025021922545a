"""Play recordings into an engine, and know the place in them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.offline.excerpts import Excerpt, Playhead, Relay
from robot_learning.pipeline import Pipeline
from robot_learning.recordings import Recording
from robot_learning.stream.episodes import episode_name
from robot_learning.stream.wiring import Push, Role

# A row's second and the number of earlier rows in that same instant, or an episode's number and 0.
# Places rise through a recording, and mean the same under any settings, even another leading input.
Place = tuple[float, int]
Progress = Callable[[float], None]


class Player(Relay):
    """Stands between recordings and an engine. When the engine answers, it is for `place`."""

    def __init__(self, config: Config, listener: Listener) -> None:
        self.engine = Engine(config, listener)
        super().__init__(self.engine)
        self._leading = self.engine.wiring().inputs[0]
        self._rewind(0.0)

    def _rewind(self, start: float) -> None:
        self._playhead, self._episode = Playhead(start), ''
        self.place: Place = (-1, 0)
        # The second of the present row, or that at which the present episode began.
        self.seconds = 0.0

    def connect_all(self, recordings: Sequence[Recording]) -> Pipeline:
        """Check each recording against the config, and return the pipeline for their columns."""
        for recording in recordings:
            self.engine.begin()
            recording.connect(self.engine.wiring(), self.engine)
            pipeline = self.engine.prepare()
        return pipeline

    def play(self, recording: Recording, until: float, progress: Progress) -> None:
        wiring = self.engine.wiring()
        self._rewind(recording.start(wiring))
        self.engine.begin()
        if until < math.inf:
            recording = Excerpt(recording, 0, until)
        recording.play(wiring, self, progress)
        self.engine.finish()

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        push = self.engine.connect(role, selectors, columns)

        def row(stamp: float | None, received: float, values: Any) -> None:
            self.seconds = seconds = self._playhead.at(received)
            before, repeats = self.place
            self.place = seconds, repeats + 1 if seconds == before else 0
            self.pass_row(push, stamp, received, values)

        def row_of_episode(stamp: float | None, received: float, values: Any) -> None:
            self._playhead.at(received)
            push(stamp, received, values)

        def marker(stamp: float | None, received: float, text: str) -> None:
            # This answers the episode that ends, so the place moves on only afterwards.
            push(stamp, received, text)
            if (name := episode_name(text)) != self._episode:
                self._episode, self.place = name, (self.place[0] + 1, 0)
                self.seconds = self._playhead.at(received)
                self.episode_changed()

        if role is Role.EPISODE:
            return marker
        if role is Role.INPUT and self._leading in selectors:
            return row_of_episode if self.engine.options.episode else row
        return push

    def pass_row(self, push: Push, stamp: float | None, received: float, values: Any) -> None:
        """Pass on a row that is no part of an episode. A subclass can act before and after it."""
        push(stamp, received, values)

    def episode_changed(self) -> None:
        """The place has moved on from an episode, or from the pause between two."""
