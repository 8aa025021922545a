"""What a recording holds, gathered in bounded memory, and its description for the user."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.recordings.timing import MOST_GAPS, Timing
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Sampling
from robot_learning.text import listed, printable

MOST_CLASSES = 30
_LISTED_COLUMNS = 12
_WITH_UNIT = re.compile(r'[-+]?[\d.,]+ ?([^\d\s]\S{0,7})')


@dataclass(eq=False)
class Column:
    """One number or text. `values` holds its distinct values, up to just over MOST_CLASSES."""

    name: str
    is_text: bool = False
    count: int = 0
    low: float = math.inf
    high: float = -math.inf
    whole: bool = True
    rising: bool = True
    values: set[Any] = field(default_factory=set)
    # How many stretches of one value there are, and the value of the latest.
    runs: int = 0
    last: Any = None

    @property
    def live(self) -> bool:
        return len(self.values) > 1

    @property
    def has_few_values(self) -> bool:
        return 1 < len(self.values) <= MOST_CLASSES

    @property
    def has_units(self) -> bool:
        """Whether its texts are numbers with one unit, such as `90%`."""
        found = [_WITH_UNIT.fullmatch(text) for text in self.values] if self.is_text else [None]
        return all(found) and len({each[1] for each in found if each}) == 1

    @property
    def is_counter(self) -> bool:
        return self.whole and self.rising and len(self.values) > MOST_CLASSES

    def add_texts(self, texts: Iterable[str]) -> None:
        for text, same in groupby(filter(None, texts)):
            self.count += len(list(same))
            self.runs += bool(text != self.last)
            self.last = text
            if len(self.values) <= MOST_CLASSES:
                self.values.add(text[: limits.LABEL_CHARACTERS])

    def add_numbers(self, numbers: np.ndarray) -> None:
        numbers = numbers[np.abs(numbers) <= limits.LARGEST_VALUE]
        if numbers.size:
            self.count += numbers.size
            self.runs += int(np.count_nonzero(np.diff(numbers)))
            if numbers[0] != self.last:
                self.runs += 1
            self.last = numbers[-1]
            self.rising &= bool(numbers[0] >= self.high and np.all(np.diff(numbers) >= 0))
            self.whole &= bool(np.all(numbers == np.round(numbers)))
            self.low = min(self.low, float(numbers.min()))
            self.high = max(self.high, float(numbers.max()))
            if len(self.values) <= MOST_CLASSES:
                self.values.update(np.unique(numbers)[: MOST_CLASSES + 1].tolist())


@dataclass(eq=False)
class Selection:
    """A selector and its columns, or the `problem` that keeps it from being used as it stands."""

    selector: str
    columns: list[Column] = field(default_factory=list)
    problem: str = ''
    # Whether the columns are the sector minima of a scan.
    is_scan: bool = False
    # The size and encoding of a picture. Its columns come from an encoder, and are not surveyed.
    picture: str = ''


@dataclass(eq=False)
class Stream:
    """A topic, or the columns of a table that are filled together."""

    name: str
    type: str = ''
    timing: Timing = field(default_factory=Timing)
    selections: list[Selection] = field(default_factory=list)
    problem: str = ''
    # How it is read, if it is sound or the like. Its timing then counts samples.
    sampling: Sampling | None = None

    def describe_samples(self, selector: str, sampling: Sampling, blocks: Iterable[Block]) -> None:
        """One column stands for all the channels, so that mono and stereo are alike."""
        column, period = Column(selector), 0.0
        self.sampling, self.selections = sampling, [Selection(selector, [column])]
        for rows in (block.rows for block in blocks if len(block) > 1):
            if not period:
                steps = np.diff(rows.received if np.isnan(rows.stamps[0]) else rows.stamps)
                period = float(steps[np.abs(steps / np.median(steps) - 1) < 0.5].mean())
            self.timing.add_evenly(rows.received, period)
            column.add_numbers(np.array([np.fmin.reduce(rows.values, None), rows.values.max()]))
            column.count, column.whole = self.timing.count, False


@dataclass
class Survey:
    path: Path
    streams: list[Stream]
    is_table: bool = False
    warnings: list[str] = field(default_factory=list)
    has_time: bool = True
    # The columns that give a table its time, and the value for `time_unit` if that was guessed.
    time_columns: list[str] = field(default_factory=list)
    time_unit: str = 'auto'
    # What else a table's file holds, each with the reason that it cannot be selected.
    left_out: dict[str, str] = field(default_factory=dict)
    # What it is, if neither a bag nor a table.
    title: str = ''

    @property
    def time_column(self) -> str:
        """The value for `time_column`, from which the others are found again."""
        return self.time_columns[0] if self.time_columns else ''


def describe(survey: Survey) -> str:
    """Return the text that `robot-learning inspect` prints."""
    timings = [stream.timing for stream in survey.streams if stream.timing.count]
    title = f'{survey.path}: {survey.title or ("a table" if survey.is_table else "a bag")}'
    if not timings:
        title += ' with no messages'
    elif survey.has_time:
        span = max(t.last for t in timings) - min(t.first for t in timings)
        title += f' of {max(span, *(t.duration for t in timings)):,.1f} s'
    if survey.time_columns:
        title += f', timed by {" and ".join(map(repr, survey.time_columns))}'
    elif survey.is_table:
        title += ' with no time column'
    lines = [title, *(f'Warning: {warning}' for warning in survey.warnings)]
    for stream in survey.streams:
        lines += ['', _heading(stream, survey)]
        if stream.problem:
            lines.append(f'  {stream.problem}')
        entries = [entry for selection in stream.selections for entry in _entries(selection)]
        width = max((len(name) for name, _ in entries), default=0)
        lines += [f'  {name:<{width}}  {text}'.rstrip() for name, text in entries]
    for reason in dict.fromkeys(survey.left_out.values()):
        names = [name for name, own in survey.left_out.items() if own == reason]
        lines += ['', f'Left out ({reason}): {listed(names, _LISTED_COLUMNS)}']
    return '\n'.join(map(printable, lines))


def _heading(stream: Stream, survey: Survey) -> str:
    timing = stream.timing
    unit = 'samples' if stream.sampling else 'rows' if survey.is_table else 'messages'
    facts = [f'{timing.count:,} {unit}']
    if survey.has_time and timing.rate:
        facts.append(f'{timing.rate:,.1f} Hz' if timing.rate >= 1 else f'{timing.rate:.2g} Hz')
        gaps = timing.gaps
        more = ' or more' if len(gaps) == MOST_GAPS else ''
        if not stream.sampling:
            facts.append(f'gaps: {len(gaps)}{more}, up to {gaps[0]:.3g} s' if gaps else 'no gaps')
    kind = f' ({stream.type})' if stream.type else ''
    return f'{stream.name}{kind}: {", ".join(facts)}'


def _entries(selection: Selection) -> Iterable[tuple[str, str]]:
    columns = selection.columns
    if selection.picture:
        return [(selection.selector, f'pictures: {selection.picture}')]
    if selection.problem or not columns:
        return [(selection.selector, selection.problem or 'empty')]
    if selection.is_scan:
        return [(selection.selector, 'a scan, for the `sectors` stage')]
    if len(columns) > _LISTED_COLUMNS and all(
        c.name.endswith(f'[{i}]') for i, c in enumerate(columns)
    ):
        live = sum(column.live for column in columns)
        return [(selection.selector, f'{len(columns):,} values, of which {live:,} change')]
    return [(column.name, _contents(column)) for column in columns]


def _contents(column: Column) -> str:
    if not column.count:
        return 'empty'
    if not column.is_text:
        return (
            f'{column.low:.6g} to {column.high:.6g}'
            if column.live
            else f'always {column.low + 0.0:g}'
        )
    texts = sorted(column.values)
    more = ', ...' if len(texts) > 6 else ''
    return f'text: {", ".join(repr(text[:30]) for text in texts[:6])}{more}'
