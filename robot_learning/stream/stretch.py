"""Rows in which nothing happens, joined and paired as arrays.

Gaps, late rows, doubtful stamps and samples that must wait are left to the single messages' way,
so only that one has rules for them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from robot_learning.answers.sample import Samples
from robot_learning.limits import LARGEST_VALUE
from robot_learning.stream.blocks import Block, Messages
from robot_learning.stream.clock import DENSE_ROWS
from robot_learning.stream.joiner import Joiner, LatestValues
from robot_learning.stream.pairing import LabelSpans, LabelTrack, TargetTrack
from robot_learning.stream.side_channels import (
    FAULT,
    QUEUED_MESSAGES,
    SideChannels,
    Track,
)


def plain_periods(
    sides: SideChannels, rows: Messages, others: Mapping[Track, Messages]
) -> np.ndarray:
    """Return the clock's period after each of the first rows that can make a `Stretch`."""
    options = sides.options
    if sides.arrived or options.label_delay or (sides.targets and options.horizon):
        return np.empty(0)
    rows = rows[:DENSE_ROWS]
    plain = np.ones(len(rows), dtype=bool)
    for track in {*others, *sides.targets.values()}:
        messages = others.get(track, rows[:0])
        arrived = np.searchsorted(messages.order, rows.order)
        counts = np.diff(arrived, prepend=0)
        if not isinstance(track, TargetTrack):
            plain &= counts <= QUEUED_MESSAGES
        elif not len(messages) or track.newest > sides.clock.time:
            return np.empty(0)
        else:
            # Only a whole target that comes in its row's message is surely the nearest.
            own = messages[arrived - 1]
            plain &= (counts == 1) & (own.received == rows.received)
            plain &= np.isnan(own.stamps) | (own.stamps == rows.stamps)
            plain &= (np.abs(own.values) < LARGEST_VALUE).all(axis=1)
    rows = rows[: np.append(plain, False).argmin()]
    return sides.clock.ordinary_periods(rows.stamps, rows.received, options.max_gap)


def quiet_periods(sides: SideChannels, block: Block, due: float) -> np.ndarray:
    """The same for the rows before another message, and before the time that a sample is `due`.

    They make a `Stretch` however samples are paired, since they give none.
    """
    if sides.arrived:
        return np.empty(0)
    rows = block.rows
    for connection, messages in block.messages.items():
        if connection != block.leading and len(messages):
            rows = rows[: rows.order.searchsorted(messages.order[0])]
    periods = sides.clock.ordinary_periods(rows.stamps, rows.received, sides.options.max_gap)
    times = rows.stamps if sides.clock.stamped else rows.received
    return periods[: times[: len(periods)].searchsorted(due)]


def _labels(
    found: list[tuple[LabelSpans, np.ndarray]], at: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> list[tuple[str | None, ...]]:
    return list(zip(*(spans.covering(counts[at], starts, ends) for spans, counts in found)))


class Stretch:
    """Making one leaves the clock, the joiner and the side channels as after its last row."""

    def __init__(
        self,
        sides: SideChannels,
        joiner: Joiner,
        rows: Messages,
        others: Mapping[Track, Messages],
        periods: np.ndarray,
    ) -> None:
        self._sides, self._rows, self._others, self._periods = sides, rows, others, periods
        self.times = rows.received if np.isnan(rows.stamps[0]) else rows.stamps
        self._times = np.concatenate(([sides.clock.time], self.times))
        self.values = joiner.join_many(
            [self._leading(joiner.groups[0]), *map(self._held, joiner.groups[1:])]
        )
        self.gate_opened = self._gate() if sides.options.learn_when else None
        # A label that has no news matters only if there are samples, which most sound has not.
        self._spans = {t: self._label_spans(t) for t in sides.labels.values() if t in others}
        self._faults = None
        if FAULT in others or sides.fault is not None:
            faults, counts = self._states(FAULT, lambda: sides.fault)
            self._faults = np.array(faults, dtype=object)[counts]
        for track in filter(others.__contains__, sides.targets.values()):
            # No later sample looks back past a whole target.
            track.clear()
            track.put(self._times.item(-1), others[track].values[-1].tolist())
        self._move_clock(len(rows) - 1)

    def pair(self, samples: Samples) -> None:
        """Give the stretch's samples their truths."""
        at = samples.positions
        if tracks := self._sides.labels.values():
            found = [self._spans.get(track) or self._label_spans(track) for track in tracks]
            samples.labels = _labels(found, at, samples.start, self.times[at])
            samples.last_labels = _labels(found, at, samples.time, self.times[at])
        if self._faults is not None:
            samples.fault = self._faults[at].tolist()
        for track in self._sides.targets.values():
            samples.targets[:, track.places] = self._others[track].values[at]

    def _messages(self, track: Track) -> tuple[Messages, np.ndarray]:
        """Return a track's messages, and the row at which each takes effect."""
        messages = self._others.get(track, self._rows[:0])
        return messages, np.searchsorted(self._rows.order, messages.order)

    def _counts(self, at: np.ndarray) -> np.ndarray:
        """Count for each row the messages that have taken effect by then."""
        return np.cumsum(np.bincount(at, minlength=len(self._rows)))

    def _move_clock(self, row: int) -> None:
        previous, time = self._times[row : row + 2].tolist()
        self._sides.clock.move(
            previous, time, self._rows.received.item(row), self._periods.item(row)
        )

    def _states(self, track: Track, look: Callable[[], Any]) -> tuple[list[Any], np.ndarray]:
        """Apply a track's messages. Return its state before and after each, and each row's."""
        messages, at = self._messages(track)
        states = [look()]
        for row, message in zip(at.tolist(), messages.singly()):
            self._move_clock(row)
            self._sides.apply(track, message)
            states.append(look())
        return states, self._counts(at)

    def _leading(self, lead: LatestValues) -> np.ndarray:
        if self._rows.absent is None:
            lead.put(self._times.item(-1), tuple(self._rows.values[-1].tolist()))
            return self._rows.values
        rows = []
        for time, (_, _, values) in zip(self.times.tolist(), self._rows.singly()):
            lead.put(time, values)
            rows.append(lead.since(time - self._sides.options.max_age))
        return np.array(rows)

    def _held(self, held: LatestValues) -> np.ndarray:
        width = len(held.columns)
        states, at = self._states(held, lambda: (held.values, held.times or [held.oldest] * width))
        values, dates = np.array(states)[at].swapaxes(0, 1)
        return np.where(dates >= self.times[:, None] - self._sides.options.max_age, values, np.nan)

    def _gate(self) -> np.ndarray:
        sides = self._sides
        values = self._held(sides.gate)[:, 0]
        is_open = sides.opens_gate(values)
        was_open = np.append(sides.gate_opened < np.inf, is_open[:-1])
        openings = np.where(is_open & ~was_open, self.times, -np.inf)
        if was_open[0]:
            openings[0] = sides.gate_opened
        opened = np.where(is_open, np.maximum.accumulate(openings), np.inf)
        sides.gate_opened = opened.item(-1)
        return np.where(np.isnan(values), np.nan, opened)

    def _label_spans(self, track: LabelTrack) -> tuple[LabelSpans, np.ndarray]:
        messages, at = self._messages(track)
        texts, timeout = messages.values.tolist(), self._sides.options.label_timeout
        names = {text: self._sides.class_in(text) for text in set(texts)}
        waited = self._rows.received[at] - messages.received
        times = self.times[at] - np.where(waited > (timeout or np.inf), waited, 0.0)
        spans = track.put_many(
            times, list(map(names.__getitem__, texts)), timeout=0 if messages.own_row else timeout
        )
        return spans, self._counts(at)
