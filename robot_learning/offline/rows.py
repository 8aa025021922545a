"""A recording's joined rows as arrays, for work that looks at many of them at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_learning.answers.sample import Samples
from robot_learning.component import spelled_as
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.models.base import Model
from robot_learning.offline.excerpts import Playhead
from robot_learning.recordings import Recording
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Role, Wiring

UNREAD = Role.EPISODE, Role.TRUTH


@dataclass(frozen=True)
class Rows:
    """Each array has an item for each row. NaN is a missing number, and '' a missing label."""

    columns: list[str]
    target_columns: list[str]
    # From the first row, or from the recording's start.
    seconds: np.ndarray
    values: np.ndarray
    targets: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.seconds)

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def take(self, which: np.ndarray | slice) -> 'Rows':
        return replace(self, **{name: part[which] for name, part in self._arrays().items()})

    def select(self, columns: Sequence[str]) -> 'Rows':
        where = {name: place for place, name in enumerate(self.columns)}
        places = [where[spelled_as(name, where)] for name in columns]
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
    settings: Mapping[str, Any],
    *,
    chunk: int,
    warn: Callable[[str], None] = lambda text: None,
    as_received: bool = False,
) -> Iterator[Rows]:
    """Give the rows that the engine joins, in chunks of that many. `settings` name the inputs.

    Their seconds go by the stamps or, `as_received`, as those of labels files and stretches do.
    """
    start, outline = recording.start(wiring) if as_received else None, recording.outline(wiring)
    return rows_in(outline, recording.blocks(wiring), start, settings, chunk=chunk, warn=warn)


def rows_in(
    outline: Block,
    blocks: Iterable[Block],
    start: float | None,
    settings: Mapping[str, Any],
    *,
    chunk: int,
    warn: Callable[[str], None] = lambda text: None,
) -> Iterator[Rows]:
    """Do the same for some of the blocks of a recording."""
    reader = _Reader(settings, start)
    reader.engine.take(_for_rows(outline, start is None))
    reader.engine.prepare()
    reader.engine.begin()
    for block in blocks:
        for text in block.warnings:
            warn(text)
        reader.engine.take(_for_rows(block, start is None))
        yield from reader.chunks(chunk)
    reader.engine.finish()
    yield from reader.chunks(chunk)
    yield from filter(len, reader.rows)


def _for_rows(block: Block, stamped: bool) -> Block:
    read = {
        key: own if stamped else replace(own, stamps=np.full(len(own), np.nan))
        for key, own in block.messages.items()
        if key.role not in UNREAD
    }
    return replace(block, messages=read)


class _Silent(Model):
    """A pipeline needs a model. This one lets rows with missing values through."""

    accepts_missing = True

    def predict(self, x: np.ndarray) -> None:
        return None


class _Reader(Listener):
    def __init__(self, settings: Mapping[str, Any], start: float | None) -> None:
        config = Config({**settings, 'models': ['kmeans'], 'learning': False})
        config.models = [replace(config.models[0], kind=_Silent)]
        self.engine = Engine(config, self)
        self._playhead = None if start is None else Playhead(start)
        self.rows: list[Rows] = []

    def concluded_many(self, samples: Samples) -> None:
        pipeline = self.engine.pipeline
        assert pipeline is not None
        labels = np.array([(own and own[0]) or '' for own in samples.labels], object)
        names = pipeline.columns, pipeline.target_columns
        self._playhead = self._playhead or Playhead(samples.time.item(0))
        seconds = self._playhead.at(samples.time)
        self.rows.append(Rows(*names, seconds, samples.rows, samples.targets, labels))

    def chunks(self, size: int) -> Iterator[Rows]:
        if sum(map(len, self.rows)) >= size:
            rows = Rows.joined(self.rows)
            whole = len(rows) - len(rows) % size
            self.rows = [rows.take(slice(whole, None))]
            yield from (rows.take(np.arange(size) + first) for first in range(0, whole, size))
