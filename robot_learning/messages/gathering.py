"""Reads many serialised messages into a block."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from robot_learning.messages.layout import Slot
from robot_learning.messages.locations import NoValue
from robot_learning.messages.topics import Plan, TopicReader, TopicRouter
from robot_learning.stream.blocks import (
    BLOCK_ROWS,
    BLOCK_VALUES,
    Block,
    Connection,
    Messages,
    Pushed,
)
from robot_learning.stream.wiring import Push, Role, Wiring

# Fewer messages than this are quicker to read one by one.
_SHORTEST_RUN = 16

Owner = TypeVar('Owner')


def by_owner(
    batch: Sequence[tuple[int, Owner, bytes]],
) -> Iterator[tuple[Owner, list[bytes], np.ndarray, np.ndarray]]:
    """Yield each owner with its messages, their receive times in seconds, and their places."""
    places = defaultdict(list)
    for place, (_, owner, _) in enumerate(batch):
        places[owner].append(place)
    for owner, own in places.items():
        received = np.array([batch[place][0] for place in own], dtype=float) / 1e9
        yield owner, [batch[place][2] for place in own], received, np.array(own)


class Gatherer:
    """The sink of a router. The first message of a run shows its layout, and so all the others'."""

    def __init__(self, wiring: Wiring, resolve: Callable[[str], str]) -> None:
        self.router = TopicRouter(wiring, self, resolve)
        # The number of messages read, and that of the one being handled.
        self._count = self._number = 0
        # Each push's connection, and its turn among those that one message feeds.
        self._turns: dict[Push, tuple[Connection, int]] = {}
        self._singles: defaultdict[Connection, list[tuple[int, Pushed]]] = defaultdict(list)
        self._runs: defaultdict[Connection, list[Messages]] = defaultdict(list)
        self._skipped: Counter[str] = Counter()
        self._warnings: list[str] = []

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        connection, groups = Connection(role, tuple(selectors), tuple(columns)), self.router.groups
        turn = [(g.role, tuple(s.text for s in g.selectors)) for g in groups].index(connection[:2])

        def push(stamp: float | None, received: float, value: object) -> None:
            pushed = stamp, received, value
            self._singles[connection].append((self._number * len(groups) + turn, pushed))

        self._turns[push] = connection, turn
        return push

    def warn(self, text: str) -> None:
        self._warnings.append(text)

    def untimed(self) -> None:
        """Messages always have time."""

    def skip(self, reason: str) -> None:
        self._skipped[reason] += 1

    def read(self, batch: Sequence[tuple[int, TopicReader, bytes]]) -> None:
        """Take messages in order, each with its receive time in nanoseconds and its reader."""
        for reader, raws, received, places in by_owner(batch):
            self.read_topic(reader, raws, received, self._count + places)
        self._count += len(batch)

    def read_topic(
        self, reader: TopicReader, raws: list[bytes], received: np.ndarray, numbers: np.ndarray
    ) -> None:
        lengths = np.fromiter(map(len, raws), np.int64, len(raws))
        edges = [0, *(np.flatnonzero(np.diff(lengths)) + 1).tolist(), len(raws)]
        for first, end in pairwise(edges):
            self._number = numbers[first]
            reader.handle(raws[first], float(received[first]))
            rest = first + 1
            if end - first >= _SHORTEST_RUN and (plan := reader.plan):
                rows = np.frombuffer(b''.join(raws[first:end]), np.uint8).reshape(end - first, -1)
                rest = first + plan.layout.count_alike(rows)
                run = slice(first + 1, rest)
                stamps = _stamps(reader, plan, rows[1 : rest - first])
                times = Messages(numbers[run], stamps, received[run], rows[1 : rest - first])
                self._add_run(plan, times, raws[run])
            for index in range(rest, end):
                self._number = numbers[index]
                reader.handle(raws[index], float(received[index]))

    def _add_run(self, plan: Plan, run: Messages, raws: list[bytes]) -> None:
        """The values of `run` are the messages' bytes."""
        for read, push, places in plan.deliveries:
            connection, turn = self._turns[push]
            slots = [place for place in places if isinstance(place, Slot)]
            if connection.role.is_text:
                values = np.array(list(map(read, raws)), dtype=object)
            elif len(slots) == len(places):
                values = plan.layout.gather(run.values, slots)
            else:
                values = np.array(list(map(read, raws)), dtype=float).reshape(-1, len(places))
            gaps = [place is NoValue.ABSENT for place in places]
            absent = np.broadcast_to(gaps, values.shape) if any(gaps) else None
            order = run.order * len(self.router.groups) + turn
            self._runs[connection].append(Messages(order, run.stamps, run.received, values, absent))

    @property
    def is_full(self) -> bool:
        for connection, _ in self._turns.values():
            count = len(self._singles[connection]) + sum(map(len, self._runs[connection]))
            if count >= BLOCK_ROWS or count * len(connection.columns) >= BLOCK_VALUES:
                return True
        return False

    def block(self, done: float = 0.0) -> Block:
        """Give up all that has been read since the last one."""
        messages, leading = {}, None
        for connection, turn in self._turns.values():
            singles = Messages.of(connection, self._singles.pop(connection, ()))
            messages[connection] = Messages.merged([singles, *self._runs.pop(connection, ())])
            if turn == len(self.router.groups) - 1:
                leading = connection
        block = Block(messages, leading, True, self._skipped, self._warnings, done)
        self._skipped, self._warnings = Counter(), []
        return block


def _stamps(reader: TopicReader, plan: Plan, rows: np.ndarray) -> np.ndarray:
    if plan.read_stamp is None:
        return np.full(len(rows), np.nan)
    slots = list(plan.layout.fields['header']['stamp'].values())
    seconds, nanoseconds = plan.layout.gather(rows, slots).T
    stamps = seconds + nanoseconds / 1e9
    if not stamps.all():
        reader.tell_of_zero_stamps()
    return np.where(stamps == 0, np.nan, stamps)
