"""A recording's rows as arrays, for work that looks at many of them at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.config.naming import Naming
from robot_learning.offline.excerpts import Nowhere, Playhead
from robot_learning.recordings import Recording
from robot_learning.stream.episodes import episode_name
from robot_learning.stream.wiring import Partial, Push, Role, Wiring

NO_EPISODE = -1


@dataclass(frozen=True)
class Rows:
    """Each array has an item for each row. NaN is a missing number, and '' a missing label."""

    columns: list[str]
    target_columns: list[str]
    # Seconds from the recording's start, and the stamp where there is one.
    seconds: np.ndarray
    stamps: np.ndarray
    values: np.ndarray
    targets: np.ndarray
    faults: np.ndarray
    labels: np.ndarray
    # Episodes are numbered in the order in which they begin.
    episodes: np.ndarray

    def __len__(self) -> int:
        return len(self.seconds)

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def take(self, which: np.ndarray | slice) -> 'Rows':
        return replace(self, **{name: part[which] for name, part in self._arrays().items()})

    def select(self, columns: Sequence[str]) -> 'Rows':
        places = [self.columns.index(name) for name in columns]
        return replace(self, columns=list(columns), values=self.values[:, places])

    @staticmethod
    def joined(parts: Sequence['Rows']) -> 'Rows':
        each = [part._arrays() for part in parts]
        arrays: dict[str, Any] = {
            name: np.concatenate([own[name] for own in each]) for name in each[0]
        }
        return replace(parts[0], **arrays)


def read_rows(
    recording: Recording,
    wiring: Wiring,
    take: Callable[[Rows], None],
    *,
    chunk: int,
    naming: Naming | None = None,
    warn: Callable[[str], None] = lambda text: None,
) -> None:
    """Pass the rows to `take` in chunks of about that many, which never part an episode."""
    playhead = Playhead(recording.start(wiring))
    gatherer = _Gatherer(wiring, playhead, take, chunk, naming or Naming(()), warn)
    recording.play(wiring, gatherer, lambda done: None)
    gatherer.flush()


class _Latest:
    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)
        self.nothing = self.values = (math.nan,) * len(columns)

    def put(self, stamp: float | None, received: float, values: Any) -> None:
        if type(values) is Partial:
            values = tuple(old if new is None else new for old, new in zip(self.values, values))
        self.values = values


class _Gatherer(Nowhere):
    """A sink that gives each row the latest values. A target goes to the next row alone."""

    def __init__(
        self,
        wiring: Wiring,
        playhead: Playhead,
        take: Callable[[Rows], None],
        chunk: int,
        naming: Naming,
        warn: Callable[[str], None],
    ) -> None:
        self._wiring, self._playhead, self._naming = wiring, playhead, naming
        self._take, self._chunk, self._warn = take, chunk, warn
        self._inputs: dict[str, _Latest] = {}
        self._targets: dict[str, _Latest] = {}
        self._fault = _Latest(['fault'])
        self._label = self._marker = ''
        self._episode, self._episodes = NO_EPISODE, 0
        self._rows: list[tuple[Any, ...]] = []

    def warn(self, text: str) -> None:
        self._warn(text)

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        if role is Role.LABEL:
            return self._put_label
        if role is Role.EPISODE:
            return self._mark
        if role is Role.TRUTH:
            return self._fault.put
        # The rows so far lack these columns.
        self._rows.clear()
        latest = _Latest(self._naming.columns(columns, selectors))
        if role is Role.TARGET:
            self._targets[selectors[0]] = latest
            self._targets = _in_order(self._targets, self._wiring.targets)
            return latest.put
        self._inputs[selectors[0]] = latest
        self._inputs = _in_order(self._inputs, self._wiring.inputs)

        def lead(stamp: float | None, received: float, values: Any) -> None:
            latest.put(stamp, received, values)
            self._add_row(stamp, received)

        return lead if self._wiring.inputs[0] in selectors else latest.put

    def _put_label(self, stamp: float | None, received: float, name: str) -> None:
        self._label = name.strip()

    def _mark(self, stamp: float | None, received: float, text: str) -> None:
        if (name := episode_name(text)) != self._marker:
            if len(self._rows) >= self._chunk:
                self.flush()
            self._marker, self._episodes = name, self._episodes + 1
            self._episode = self._episodes if name else NO_EPISODE

    def _add_row(self, stamp: float | None, received: float) -> None:
        seconds = self._playhead.at(received)
        values: tuple[float, ...] = ()
        targets: tuple[float, ...] = ()
        for latest in self._inputs.values():
            values += latest.values
        for latest in self._targets.values():
            targets += latest.values
            latest.values = latest.nothing
        if self._wiring.episode and not self._marker:
            return
        fault = self._fault.values[0]
        self._rows.append((seconds, stamp, values, targets, fault, self._label, self._episode))
        if len(self._rows) >= self._chunk and not self._marker:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        seconds, stamps, values, targets, faults, labels, episodes = zip(*self._rows)
        self._rows = []
        self._take(
            Rows(
                [name for latest in self._inputs.values() for name in latest.columns],
                [name for latest in self._targets.values() for name in latest.columns],
                _numbers(seconds),
                _numbers(stamps),
                _numbers(values),
                _numbers(targets),
                _numbers(faults),
                np.array(labels, dtype=object),
                np.array(episodes),
            )
        )


def _in_order(groups: dict[str, _Latest], selectors: Sequence[str]) -> dict[str, _Latest]:
    return {selector: groups[selector] for selector in selectors if selector in groups}


def _numbers(items: Sequence[Any]) -> np.ndarray:
    array = np.array(items, dtype=float)
    return np.where(np.abs(array) < limits.LARGEST_VALUE, array, np.nan)
