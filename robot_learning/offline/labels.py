"""Give recordings the labels that were written for them afterwards."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.offline.excerpts import Derived, Playhead
from robot_learning.offline.labels_file import EARLIEST_DATE, LabelledSpan
from robot_learning.recordings import Recording
from robot_learning.stream.blocks import Block
from robot_learning.stream.pairing import SLACK
from robot_learning.stream.wiring import Role, Wiring
from robot_learning.text import listed

# People place the ends of stretches to within about this many seconds.
ROUGHLY = 0.5


def short_names(paths: Sequence[Path]) -> list[str]:
    """Name the recordings with as few of their folders as tell them apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    depths = range(1, max(map(len, parts)))
    depth = next((n for n in depths if len({own[-n:] for own in parts}) == len(set(parts))), 1)
    return [str(Path(*own[-depth:])) for own in parts]


class Labelled(Derived):
    """A recording whose first label comes from stretches of time. The rest is `background`.

    With `on_clock` their times are those of the recording's own clock, as dates always are.
    """

    def __init__(
        self,
        recording: Recording,
        stretches: Sequence[LabelledSpan],
        background: str = '',
        *,
        on_clock: bool = False,
    ) -> None:
        super().__init__(recording)
        self._stretches, self._background, self._fits = stretches, background, False
        times = (time for each in stretches for time in each[1:3])
        self._on_clock = on_clock or any(EARLIEST_DATE < time < math.inf for time in times)

    def outline(self, wiring: Wiring) -> Block:
        return self.recording.outline(_unlabelled(wiring)).with_labels(wiring.labels[0], [])

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        if not self._stretches:
            for block in self.recording.blocks(_unlabelled(wiring)):
                yield block.with_labels(wiring.labels[0], self._background)
            return
        start, rest, timed = self.start(wiring), self._background, True
        # Each label holds until the next time. The last of equal times counts.
        times = np.ravel([each[1:3] for each in self._stretches]) - start * self._on_clock
        names = [rest, *(name for each in self._stretches for name in (each.label, rest))]
        labels, playhead = np.array(names, object), Playhead(start)
        spans, is_first = times.reshape(-1, 2), True
        for block in self.recording.blocks(_unlabelled(wiring)):
            places = np.searchsorted(times - SLACK, playhead.at(block.rows.received), 'right')
            timed = block.timed
            if is_first and len(block):
                is_first = False
                self._look_ahead(spans, start, playhead.seconds / (block.done or 1.0), wiring)
            yield block.with_labels(wiring.labels[0], labels[places])
        self._require_fit(spans, start, playhead.seconds, timed)

    def _look_ahead(self, times: np.ndarray, start: float, guess: float, wiring: Wiring) -> None:
        """If the length that the first rows suggest casts doubt, measure it at once."""
        may_be_clock = not self._on_clock and ROUGHLY <= start < times[0, 0] + ROUGHLY
        if self._fits or not (may_be_clock or _misses(times, 1.1 * guess).any()):
            return
        playhead, timed = Playhead(start), True
        for block in self.recording.blocks(replace(_unlabelled(wiring), unused_before=math.inf)):
            playhead.at(block.rows.received)
            timed = block.timed
        self._require_fit(times, start, playhead.seconds, timed)

    def _require_fit(self, times: np.ndarray, start: float, length: float, timed: bool) -> None:
        first, last = times[0, 0], times[times < math.inf].max()
        misses = _misses(times, length)
        is_clock = start >= ROUGHLY and start - ROUGHLY < first and last < start + length + ROUGHLY
        is_clock &= not self._on_clock and last > length + ROUGHLY / 2
        if not misses.any() and not is_clock:
            self._fits = True
            return
        lines = listed([str(own.line) for own, miss in zip(self._stretches, misses) if miss])
        remedy = f'Correct or delete what lies outside it: line {lines}.'
        if is_clock:
            remedy = 'These fit its clock: give --labels-on-clock if they were read from that.'
        elif not timed:
            remedy = 'It has no time column, so each row counts as a second. Give --rate.'
        elif 100 * length < last < 1100 * (start + length):
            remedy = 'If they are milliseconds, name the columns start_ms and end_ms.'
        zero = 'on that clock' if self._on_clock else "from the recording's start"
        shift = start * self._on_clock
        raise RobotLearningError(
            f'The labels in {self._stretches[0].file} miss {self.path}. It lasts {length:,.1f} s, '
            f'from {start:.1f} to {start + length:.1f} s on its own clock, and they run from '
            f'{first + shift:.1f} to {last + shift:.1f}, taken as seconds {zero}. {remedy}'
        )


def _misses(times: np.ndarray, length: float) -> np.ndarray:
    return (times[:, 0] > length + SLACK) | (times[:, 1] < 0)


def _unlabelled(wiring: Wiring) -> Wiring:
    return replace(wiring, labels=wiring.labels[1:], unread=[*wiring.unread, *wiring.labels[:1]])


class Relabelled(Derived):
    """A label takes the name of the first glob that it matches."""

    def __init__(self, recording: Recording, rules: Sequence[tuple[str, str]]) -> None:
        super().__init__(recording)
        self._rules = rules

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        for block in self.recording.blocks(wiring):
            renamed = {
                key: replace(own, values=self._renamed(own.values))
                for key, own in block.messages.items()
                if key.role is Role.LABEL and wiring.labels[0] in key.selectors
            }
            yield replace(block, messages={**block.messages, **renamed})

    def _renamed(self, labels: np.ndarray) -> np.ndarray:
        names = {
            label: next((new for old, new in self._rules if _matches(label, old)), label)
            for label in set(labels)
        }
        return np.array(list(map(names.get, labels)), object)


def _matches(label: str, pattern: str) -> bool:
    name = label.strip().casefold()
    return bool(name) and (name == pattern.casefold() or fnmatchcase(name, pattern.casefold()))
