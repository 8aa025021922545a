"""What several recordings offer to select, taken together."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from robot_learning.component import matches, matching, spelled_as
from robot_learning.offline.proposing import names
from robot_learning.recordings.survey import MOST_CLASSES, Column, Selection, Survey, Timing
from robot_learning.stream.wiring import Sampling

MOST_SPELLED_OUT = 32


@dataclass(eq=False)
class Source:
    """A topic, or the columns of a table that are filled together."""

    name: str
    type: str
    in_table: bool
    # By the number of each recording that has it.
    timings: dict[int, Timing] = field(default_factory=dict)
    sampling: Sampling | None = None

    @property
    def count(self) -> int:
        return sum(timing.count for timing in self.timings.values())

    @property
    def rate(self) -> float:
        return max(self.timings.values(), key=lambda timing: timing.count).rate


@dataclass(eq=False)
class Offer:
    """A selector, and those of its columns that are still wanted."""

    source: Source
    selector: str
    columns: list[Column]
    problem: str
    is_scan: bool
    width: int
    # In how many recordings it has the same columns.
    found: int = 1
    # Whether another column of the table differs from it only by case.
    has_twin: bool = False

    @property
    def is_divisible(self) -> bool:
        """Whether the columns are few, and their names are selectors as they stand."""
        plain = re.compile(r'(\.\w+|\[[\w/. -]+\])*')
        few = len(self.columns) <= MOST_SPELLED_OUT
        return few and not self.is_scan and all(map(plain.fullmatch, self._tails()))

    def _tails(self) -> list[str]:
        return [column.name.removeprefix(self.selector) for column in self.columns]

    def selectors(self) -> list[str]:
        if len(self.columns) == self.width:
            return [self.selector]
        if all(re.fullmatch(r'\[[^][]+\]', tail) for tail in self._tails()):
            return [f'{self.selector}[{",".join(tail[1:-1] for tail in self._tails())}]']
        return [column.name for column in self.columns]

    def selected_by(self, selector: str) -> list[Column]:
        """Return the columns that a user's selector takes. Of an array, that may be too many."""
        if self.source.in_table:
            text, name = ' '.join(selector.split()), self.selector
            globs = [text, f'{text}[*]'] if name.endswith(']') and '*' not in text else [text]
            fits = (matches(name, g) if self.has_twin else matching([name], g) for g in globs)
            return self.columns if any(fits) else []
        path = selector.strip().lstrip('/')
        exact = [column for column in self.columns if column.name == path]
        field_path = path.partition('[')[0]
        below = (f'{field_path}.', f'{field_path}[')
        return exact or [column for column in self.columns if column.name.startswith(below)]


def offers_of(surveys: Sequence[Survey]) -> list[Offer]:
    offers: dict[str, Offer] = {}
    for number, survey in enumerate(surveys):
        uses = Counter(s.selector.casefold() for own in survey.streams for s in own.selections)
        for stream in survey.streams:
            if survey.is_table and number:
                stream = replace(
                    stream,
                    selections=[
                        s if uses[s.selector.casefold()] > 1 else _respelled(s, offers)
                        for s in stream.selections
                    ],
                )
            if not stream.timing.count or names.PLUMBING_TYPE.match(stream.type):
                continue
            known = (offers[s.selector].source for s in stream.selections if s.selector in offers)
            source = next(known, Source(stream.name, stream.type, survey.is_table))
            source.timings[number], source.sampling = stream.timing, stream.sampling
            for each in stream.selections:
                problem, width = stream.problem or each.problem, len(each.columns)
                new = Offer(source, each.selector, each.columns, problem, each.is_scan, width)
                new.has_twin = uses[each.selector.casefold()] > 1
                earlier = offers.get(each.selector)
                offers[each.selector] = _together(earlier, new) if earlier else new
    return list(offers.values())


def _respelled(own: Selection, earlier: Collection[str]) -> Selection:
    """Spell a table's column as the earlier tables do."""
    name = spelled_as(own.selector, earlier)
    return replace(own, selector=name, columns=[replace(own.columns[0], name=name)])


def _together(earlier: Offer, later: Offer) -> Offer:
    theirs = {column.name: column for column in later.columns}
    if theirs.keys() != {column.name for column in earlier.columns}:
        return earlier
    return replace(
        earlier,
        columns=[_column_of_both(column, theirs[column.name]) for column in earlier.columns],
        problem=earlier.problem or later.problem,
        found=earlier.found + 1,
    )


def _column_of_both(one: Column, other: Column) -> Column:
    return replace(
        one,
        is_text=one.is_text or other.is_text,
        count=one.count + other.count,
        low=min(one.low, other.low),
        high=max(one.high, other.high),
        whole=one.whole and other.whole,
        rising=one.rising and other.rising,
        values=one.values if len(one.values) > MOST_CLASSES else one.values | other.values,
        runs=one.runs + other.runs,
    )
