"""Parts of a recording, which play as a whole one does.

A recording is cut between its units: its rows or, if the config has them, its episodes.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import Recording
from robot_learning.recordings.survey import Survey
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.pairing import SLACK
from robot_learning.stream.wiring import Role, Wiring, episode_name

# Receive times that step back by less than this are only out of order.
RESTART_SECONDS = 0.05
# The value of `options.episode` that makes each recording one episode.
WHOLE_RECORDING = 'recording'
# Names that come back, in runs of fewer rows than this, are of episodes that are interleaved.
SHORTEST_EPISODE, FEWEST_JUDGED, JUDGED_ROWS = 2, 20, 100_000
# From a position until but not including another. Several are in order, and do not overlap.
Range = tuple[float, float]


class Playable(Protocol):
    """As much of a `Recording` as a replay needs."""

    path: Path

    def outline(self, wiring: Wiring) -> Block: ...

    def blocks(self, wiring: Wiring) -> Iterator[Block]: ...


class Playhead:
    """Seconds since the start of a recording. Where its time starts over, these run on.

    >>> Playhead(100.0).at(np.array([101.0, 103.0, 0.0, 1.0])).tolist()
    [1.0, 3.0, 3.0, 4.0]
    """

    def __init__(self, start: float) -> None:
        self._origin = start
        self.seconds = 0.0

    def at(self, received: np.ndarray) -> np.ndarray:
        seconds, first = np.empty(len(received)), 0
        while first < len(received):
            own = received[first:] - self._origin
            reached = np.maximum.accumulate(np.maximum(own, self.seconds))
            seconds[first:] = reached
            # Rows ahead of the start are from before the clock was set.
            is_back = (own < reached - RESTART_SECONDS) & (reached > 0)
            restart = int(np.append(is_back, True).argmax())
            self.seconds = float(reached[: restart + 1][-1])
            first += restart
            if first < len(received):
                self._origin = float(received[first]) - self.seconds
        return seconds


class Derived:
    """A recording that is made from another."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.path = recording, recording.path

    def outline(self, wiring: Wiring) -> Block:
        return self.recording.outline(wiring)

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        return self.recording.blocks(wiring)

    def start(self, wiring: Wiring) -> float:
        return self.recording.start(wiring)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return self.recording.survey(wiring)


class OneEpisode(Derived):
    """Under `options.episode: recording`, all its rows are one episode, which has that name."""

    _MARKER = Connection(Role.EPISODE, (WHOLE_RECORDING,), (WHOLE_RECORDING,))

    def __init__(self, recording: Recording, name: str) -> None:
        super().__init__(recording)
        self._name = name

    def outline(self, wiring: Wiring) -> Block:
        if wiring.episode != WHOLE_RECORDING:
            return self.recording.outline(wiring)
        return self._marked(self.recording.outline(replace(wiring, episode='')), False)

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        if wiring.episode != WHOLE_RECORDING:
            yield from self.recording.blocks(wiring)
            return
        begun = False
        for block in self.recording.blocks(replace(wiring, episode='')):
            yield self._marked(block, not begun and len(block) > 0)
            begun = begun or len(block) > 0

    def _marked(self, block: Block, begins: bool) -> Block:
        marks = []
        if begins:
            first = min(own.order.item(0) for own in block.messages.values() if len(own))
            marks.append((first - 1, (None, block.rows.received.item(0), self._name)))
        marker = {self._MARKER: Messages.of(self._MARKER, marks)}
        return replace(block, messages={**marker, **block.messages})


class Excerpt(Derived):
    """The rows from `begin` until `end` seconds, or the whole episodes that start among them."""

    def __init__(self, recording: Recording, begin: float = 0.0, end: float = math.inf) -> None:
        super().__init__(recording)
        self._begin, self._end = begin, end

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        playhead = Playhead(start := self.start(wiring))
        wiring = replace(wiring, unused_before=start + self._begin - RESTART_SECONDS)

        def seconds(block: Block, units: Messages, first: int) -> np.ndarray:
            # The rows between the starts of episodes show where the time starts over.
            in_turn = np.argsort(np.append(block.rows.order, units.order))
            found = np.append(block.rows.received, units.received)
            found[in_turn] = playhead.at(found[in_turn])
            return found[len(block) :] + SLACK

        rows = 0
        for block in _within(self.recording, wiring, [(self._begin, self._end)], seconds):
            rows += len(block)
            yield block
        if not rows:
            text = f'{self.path} has no rows from {self._begin:g} s until {self._end:g} s.'
            yield Block({}, None, warnings=[text])


def numbered_blocks(
    recording: Playable, wiring: Wiring, ranges: Sequence[Range]
) -> Iterator[Block]:
    """Read the units whose numbers, from 0, are in the ranges."""
    return _within(recording, wiring, ranges, lambda _, units, first: first + np.arange(len(units)))


def units_of(blocks: Iterable[Block], wiring: Wiring) -> Iterator[tuple[Block, Messages, int]]:
    """Give each block with the messages that begin its units, and the number of the first."""
    first, episode = 0, ''
    rows, seen = 0, set[str]()
    for block in blocks:
        units = block.rows[:0] if wiring.episode else block.rows
        for connection, markers in block.messages.items():
            if connection.role is Role.EPISODE:
                names = np.array([episode, *map(episode_name, markers.values)], object)
                units, episode = markers[(names[1:] != names[:-1]) & (names[1:] != '')], names[-1]
                if rows < JUDGED_ROWS:
                    rows += len(block)
                    seen.update(units.values)
                    _require_apart(wiring.episode, rows, first + len(units), len(seen))
        yield block, units, first
        first += len(units)


def _require_apart(marker: str, rows: int, episodes: int, names: int) -> None:
    if rows >= FEWEST_JUDGED and names > 1 and 2 * names < episodes > rows / SHORTEST_EPISODE:
        raise RobotLearningError(
            f'The episodes of {marker!r} are interleaved: its {names:,} values take turns '
            f'{episodes:,} times in {rows:,} rows. Sort the table by {marker!r}, then by time.'
        )


def _within(
    recording: Playable,
    wiring: Wiring,
    ranges: Sequence[Range],
    positions_of: Callable[[Block, Messages, int], np.ndarray],
) -> Iterator[Block]:
    """Of what is passed over, the latest value of each other channel is kept, since it holds."""
    edges, inside = np.ravel(ranges), not ranges[0][0]
    for block, units, first in units_of(recording.blocks(wiring), wiring):
        passed = edges.searchsorted(positions_of(block, units, first), 'right')
        # A row takes along what arrives ahead of it. A marker also ends the episode before.
        cuts = units.order if wiring.episode else np.append(-math.inf, units.order)
        for change in np.flatnonzero(np.diff(passed % 2 == 1, prepend=inside)):
            before, block = block.cut(cuts[change])
            yield before if inside else before.without_rows()
            if passed[change] == len(edges):
                return
            inside = not inside
        yield block if inside else block.without_rows()
