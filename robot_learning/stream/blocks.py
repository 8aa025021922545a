"""A stretch of a recording as arrays: plain data, which can be cached, cut and sent.

Nothing here is tied to serialised messages. A step ahead of the rows, such as `Block.unpacked`, is
a function from blocks to blocks.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from robot_learning.stream.wiring import OwnRow, Partial, Role

# A source ends a block once it has this many rows or values.
BLOCK_ROWS, BLOCK_VALUES = 4096, 500_000
# A burst's rows get this many places in the order. No array in a message is longer.
BURST_PLACES = 2**26
# Rows that are closer than this many seconds share their labels.
DENSE_SECONDS = 0.002
# The arguments of a `Push`.
Pushed = tuple[float | None, float, Any]


class Connection(NamedTuple):
    """Selectors whose values travel together, and their columns."""

    role: Role
    selectors: tuple[str, ...]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Burst:
    """The rows of one message of many samples, with the stamp and the receive time of each."""

    stamps: np.ndarray
    received: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Messages:
    """Those of one connection. Each array has an item for each message."""

    # Rising numbers, which put the messages of all of a block's connections in one order.
    order: np.ndarray
    # NaN where there is no usable stamp.
    stamps: np.ndarray
    received: np.ndarray
    # A row of floats for each message, or for a label or an episode an object that is a text.
    values: np.ndarray
    # Which values the messages leave out, as a `Partial` does. Those are NaN in `values`.
    absent: np.ndarray | None = None
    # Whether the labels are each an `OwnRow`.
    own_row: bool = False

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, which: slice | np.ndarray) -> 'Messages':
        absent = None if self.absent is None else self.absent[which]
        arrays = self.order[which], self.stamps[which], self.received[which], self.values[which]
        return Messages(*arrays, absent, self.own_row)

    @classmethod
    def of(cls, connection: Connection, numbered: Sequence[tuple[int, Pushed]] = ()) -> 'Messages':
        """Gather single messages, each with its place in the order."""
        order = np.array([number for number, _ in numbered], dtype=np.int64)
        times = np.array([pushed[:2] for _, pushed in numbered], dtype=float).reshape(-1, 2)
        values = [pushed[2] for _, pushed in numbered]
        if connection.role.is_text or Burst in map(type, values[:1]):
            own_row = OwnRow in map(type, values)
            return cls(order, times[:, 0], times[:, 1], np.array(values, object), None, own_row)
        absent = None
        if Partial in map(type, values):
            absent = np.array([[value is None for value in row] for row in values])
        numbers = np.array(values, dtype=float).reshape(-1, len(connection.columns))
        return cls(order, times[:, 0], times[:, 1], numbers, absent)

    @classmethod
    def merged(cls, parts: Sequence['Messages']) -> 'Messages':
        arrays = zip(*((part.order, part.stamps, part.received, part.values) for part in parts))
        order, stamps, received, values = map(np.concatenate, arrays)
        absent = None
        if any(part.absent is not None for part in parts):
            absent = np.concatenate(
                [np.zeros(p.values.shape, bool) if p.absent is None else p.absent for p in parts]
            )
        whole = cls(order, stamps, received, values, absent, any(part.own_row for part in parts))
        return whole[np.argsort(order)] if (np.diff(order) < 0).any() else whole

    def singly(self) -> Iterator[Pushed]:
        values = self.values.tolist()
        if self.values.ndim == 2:
            values = list(map(tuple, values))
        elif self.own_row:
            values = list(map(OwnRow, values))
        if self.absent is not None:
            for number in np.flatnonzero(self.absent.any(axis=1)):
                pairs = zip(values[number], self.absent[number].tolist())
                values[number] = Partial(None if absent else value for value, absent in pairs)
        stamps = np.where(np.isnan(self.stamps), np.array(None), self.stamps)
        return zip(stamps.tolist(), self.received.tolist(), values)


@dataclass(frozen=True)
class Block:
    """Its rows are the messages of the `leading` connection, which is None until that is known."""

    messages: dict[Connection, Messages]
    leading: Connection | None
    # Without time, each row counts as a second.
    timed: bool = True
    # The messages or lines that could not be used, by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: Sequence[str] = ()
    # The fraction of the recording that has been read.
    done: float = 0.0
    # The units that a table states, by column.
    units: dict[str, str] = field(default_factory=dict)
    # Whether the rows are samples of sound or the like, whose times were counted from its rate.
    counted: bool = False

    @classmethod
    def of_burst(cls, leading: Connection, burst: Burst) -> 'Block':
        rows = Messages(np.arange(len(burst.values)), burst.stamps, burst.received, burst.values)
        return cls({leading: rows}, leading, counted=True)

    def unpacked(self) -> 'Block':
        """Put the rows of the leading connection's bursts in their place."""
        assert self.leading is not None
        start = min(each.order[0] for each in self.messages.values() if len(each))
        spread = {
            key: replace(each, order=BURST_PLACES * (each.order - start))
            for key, each in self.messages.items()
        }
        bursts = spread[self.leading]
        parts = [
            (order + np.arange(len(burst.values)), burst.stamps, burst.received, burst.values)
            for order, burst in zip(bursts.order, bursts.values)
        ]
        order, stamps, received, values = map(np.concatenate, zip(*parts))
        spread[self.leading] = Messages(order, stamps, received, values)
        return replace(self, messages=spread, counted=True)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> Messages:
        if self.leading is None:
            return Messages(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty((0, 0)))
        return self.messages[self.leading]

    @property
    def nbytes(self) -> int:
        return sum(each.values.nbytes + 3 * each.order.nbytes for each in self.messages.values())

    def split(self, row: int) -> tuple['Block', 'Block']:
        """Return the rows before `row` and the rest, each with what arrives ahead of its rows."""
        if row > len(self):
            return self.cut(math.inf)
        return self.cut(self.rows.order[row - 1] if row else -math.inf)

    def cut(self, last: float) -> tuple['Block', 'Block']:
        """Return the messages up to a place in the order, and the rest."""
        before, after = {}, {}
        for connection, messages in self.messages.items():
            count = int(np.searchsorted(messages.order, last, 'right'))
            before[connection], after[connection] = messages[:count], messages[count:]
        rest = replace(self, messages=after, skipped=Counter(), warnings=())
        return replace(self, messages=before), rest

    def outline(self) -> 'Block':
        """Return the connections and the warnings, with no message."""
        empty = {connection: messages[:0] for connection, messages in self.messages.items()}
        return replace(self, messages=empty, skipped=Counter(), done=0.0)

    def without_rows(self) -> 'Block':
        """Return what still holds after the block: the latest message of each other connection."""
        latest = {
            connection: messages[:0] if connection == self.leading else messages[-1:]
            for connection, messages in self.messages.items()
        }
        return replace(self, messages=latest, skipped=Counter())

    def with_labels(self, selector: str, names: Sequence[str] | np.ndarray) -> 'Block':
        """Put a label ahead of each row, or one text ahead of all. Empty is no label."""
        rows = self.rows
        spread = {key: replace(each, order=2 * each.order) for key, each in self.messages.items()}
        texts = np.broadcast_to(np.asarray(names, dtype=object), len(rows))
        steps = np.diff(rows.received, prepend=-math.inf)
        # Such a label holds until the next, so sound needs one only where it changes.
        own = (steps < 0) | (steps >= DENSE_SECONDS)
        if not own.all():
            own[1:] |= not isinstance(names, str) and texts[1:] != texts[:-1]
            rows, texts = rows[own], texts[own]
        stamps = np.full(len(rows), np.nan)
        labels = Messages(2 * rows.order - 1, stamps, rows.received, texts.copy(), own_row=True)
        connection = Connection(Role.LABEL, (selector,), (selector,))
        return replace(self, messages={connection: labels, **spread})

    def singly(self) -> Iterator[tuple[Connection, Pushed]]:
        """Yield every message in its turn."""
        each = self.messages
        pushes = [(key, pushed) for key, messages in each.items() for pushed in messages.singly()]
        order = np.concatenate([self.rows.order[:0], *(m.order for m in each.values())])
        return map(pushes.__getitem__, np.argsort(order).tolist())
