"""Reads many serialised messages into a block."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from robot_learning.messages.batch import Batch
from robot_learning.messages.layout import Slot
from robot_learning.messages.runs import NoValue
from robot_learning.messages.topics import Plan, TopicReader, TopicRouter
from robot_learning.stream.blocks import (
    BLOCK_ROWS,
    BLOCK_VALUES,
    Block,
    Burst,
    Connection,
    Messages,
    Pushed,
)
from robot_learning.stream.signals import SignalBlocks
from robot_learning.stream.wiring import Push, Role, Wiring

# Fewer messages than this are quicker to read one by one.
_SHORTEST_RUN = 16


class Gatherer:
    """The sink of a router. The first message of a run shows its layout, and so all the others'."""

    def __init__(self, wiring: Wiring, resolve: Callable[[str], str]) -> None:
        self.router = TopicRouter(wiring, self, resolve)
        self._signals = SignalBlocks(wiring)
        # The number of messages read, and that of the one being handled.
        self._count = self._number = 0
        # The values in the bursts that have been read since the last block.
        self._samples = 0
        # Each push's connection, and its turn among those that one message feeds.
        self._turns: dict[Push, tuple[Connection, int]] = {}
        self._singles: defaultdict[Connection, list[tuple[int, Pushed]]] = defaultdict(list)
        self._runs: defaultdict[Connection, list[Messages]] = defaultdict(list)
        self._skipped: Counter[str] = Counter()
        self._warnings: list[str] = []

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        connection, groups = Connection(role, tuple(selectors), tuple(columns)), self.router.groups
        known = [(g.connects_as, tuple(s.text for s in g.selectors)) for g in groups]
        turn = known.index(connection[:2])

        def push(stamp: float | None, received: float, value: object) -> None:
            pushed = stamp, received, value
            if type(value) is Burst:
                self._samples += value.values.size
            self._singles[connection].append((self._number * len(groups) + turn, pushed))

        self._turns[push] = connection, turn
        return push

    def warn(self, text: str) -> None:
        self._warnings.append(text)

    def skip(self, reason: str) -> None:
        self._skipped[reason] += 1

    def read(self, batch: Batch, readers: Sequence[TopicReader]) -> None:
        """Take the next messages, given the reader of each channel."""
        if any(reader.is_sampled for reader in readers):
            # How samples are read depends on the messages before them, also on another topic.
            for number, (time, channel, raw) in enumerate(batch, self._count):
                self._number = number
                readers[channel].handle(raw, time / 1e9)
        else:
            for channel, own, places in batch.by_channel():
                self._read_topic(readers[channel], own, self._count + places)
        self._count += len(batch)

    def _read_topic(self, reader: TopicReader, batch: Batch, numbers: np.ndarray) -> None:
        edges = np.flatnonzero(np.diff(batch.lengths, prepend=-1, append=-1))
        done = 0
        for run in np.flatnonzero(np.diff(edges) >= _SHORTEST_RUN):
            first, end = edges[run : run + 2]
            self._read_singly(reader, batch[done : first + 1], numbers[done : first + 1])
            done = first + 1
            if plan := reader.plan:
                rows = batch[first:end].as_rows()
                done = first + plan.layout.count_alike(rows)
                rest = slice(first + 1, done)
                self._read_alike(reader, plan, batch[rest], rows[1 : done - first], numbers[rest])
        self._read_singly(reader, batch[done:], numbers[done:])

    def _read_singly(self, reader: TopicReader, batch: Batch, numbers: np.ndarray) -> None:
        for number, raw, received in zip(numbers.tolist(), batch.raws(), batch.received.tolist()):
            self._number = number
            reader.handle(raw, received)

    def _read_alike(
        self, reader: TopicReader, plan: Plan, batch: Batch, rows: np.ndarray, numbers: np.ndarray
    ) -> None:
        stamps, received = _stamps(reader, plan, rows), batch.received
        for read, push, places in plan.deliveries:
            connection, turn = self._turns[push]
            slots = [place for place in places if isinstance(place, Slot)]
            if connection.role.is_text:
                values = np.array(list(map(read, batch.raws())), dtype=object)
            elif len(slots) == len(places):
                values = plan.layout.gather(rows, slots)
            else:
                values = np.array(list(map(read, batch.raws())), dtype=float).reshape(
                    -1, len(places)
                )
            gaps = [place is NoValue.ABSENT for place in places]
            absent = np.broadcast_to(gaps, values.shape) if any(gaps) else None
            order = numbers * len(self.router.groups) + turn
            self._runs[connection].append(Messages(order, stamps, received, values, absent))

    @property
    def is_full(self) -> bool:
        for connection, _ in self._turns.values():
            count = len(self._singles[connection]) + sum(map(len, self._runs[connection]))
            if count >= BLOCK_ROWS or count * len(connection.columns) >= BLOCK_VALUES:
                return True
        return self._samples >= BLOCK_VALUES

    def block(self, done: float = 0.0) -> Block:
        """Give up all that has been read since the last one."""
        messages, leading = {}, None
        for connection, turn in self._turns.values():
            singles = Messages.of(connection, self._singles.pop(connection, ()))
            runs = self._runs.pop(connection, ())
            messages[connection] = Messages.merged([singles, *runs]) if runs else singles
            if turn == len(self.router.groups) - 1:
                leading = connection
        block = Block(messages, leading, True, self._skipped, self._warnings, done)
        has_bursts, self._samples = bool(self._samples), 0
        self._skipped, self._warnings = Counter(), []
        block = self._signals.fill(block)
        return block.unpacked() if has_bursts else block


def _stamps(reader: TopicReader, plan: Plan, rows: np.ndarray) -> np.ndarray:
    if plan.read_stamp is None:
        return np.full(len(rows), np.nan)
    slots = list(plan.layout.fields['header']['stamp'].values())
    seconds, nanoseconds = plan.layout.gather(rows, slots).T
    stamps = seconds + nanoseconds / 1e9
    if not stamps.all():
        reader.tell_of_zero_stamps()
    return np.where(stamps == 0, np.nan, stamps)
