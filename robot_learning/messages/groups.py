"""Selectors whose values travel together, and keep their columns from message to message."""

from collections.abc import Sequence
from typing import NamedTuple

from robot_learning import limits
from robot_learning.errors import suggest
from robot_learning.messages.columns import Picked
from robot_learning.messages.layout import Layout
from robot_learning.messages.readers import Reader, label_reader, number_reader
from robot_learning.messages.runs import Location, NoValue
from robot_learning.messages.schema import Schema
from robot_learning.messages.selectors import Selector
from robot_learning.messages.turns import Sighting
from robot_learning.stream.wiring import Push, Role, Sink, Wiring

_REMEMBERED_NAMES = 1000


class Delivery(NamedTuple):
    read: Reader
    push: Push
    places: list[Location]


class SelectorGroup:
    """One connection to the sink. The first message that yields columns fixes them."""

    def __init__(
        self,
        role: Role,
        topic: str,
        selectors: Sequence[Selector],
        wiring: Wiring,
        sink: Sink,
        *,
        is_operand: bool = False,
    ) -> None:
        # An operand is needed as much as its signal is, so it has that one's role.
        self.role, self.connects_as = role, Role.OPERAND if is_operand else role
        self.topic = topic
        self.selectors = list(selectors)
        self.push: Push | None = None
        # Those of the message last given to `delivery`.
        self.sightings: list[Sighting] = []
        self._wiring = wiring
        self._sink = sink
        self._first: list[Picked] = []
        self._latest: list[Picked] = []
        self._reduced: dict[str, set[str]] = {}
        self._had_values: set[str] = set()
        self._names_seen: dict[str, None] = {}
        self._told: set[str] = set()

    def _is_signal(self, selector: Selector) -> bool:
        """Such a selector reads the first column of the first operand, to mark its turn."""
        return selector.text in self._wiring.signals

    def reads(self, selector: Selector) -> Role:
        return Role.OPERAND if self._is_signal(selector) else self.connects_as

    def delivery(self, schema: Schema, layout: Layout) -> Delivery | None:
        """Return how to read and push messages of this layout, or None if they hold nothing."""
        picks = [self._pick(selector, schema, layout) for selector in self.selectors]
        self.sightings = [sighting for pick in picks for sighting in pick.sightings]
        if picks[0].other_frames:
            return None
        self._latest = picks
        if self.push is None:
            gaps_only = all(p is NoValue.ABSENT for pick in picks for p in pick.places.values())
            if gaps_only or not all(pick.places for pick in picks):
                return None
            self.push = self._connect(picks)
        places = [p for first, pick in zip(self._first, picks) for p in self._align(first, pick)]
        if all(place is NoValue.ABSENT for place in places):
            return None
        if self.connects_as.is_text:
            return Delivery(label_reader(layout, places[0]), self.push, places)
        return Delivery(number_reader(layout, places), self.push, places)

    def problems(self) -> list[str]:
        """Explain each selector that the messages so far have left without some value."""
        if self._names_seen and not self._latest:
            selector = self.selectors[0]
            hint = suggest(selector.frame, self._names_seen)
            return [
                f'Selector {selector.text!r}: no message on {self.topic} has that frame. {hint}'
            ]
        texts = []
        for pick in self._first or self._latest:
            if self._is_signal(pick.selector):
                continue
            start = f'Selector {pick.selector.text!r}:'
            lacking = [column for column in pick.places if column not in self._had_values]
            keys = [key for step in pick.selector.steps for key in step.keys]
            unknown = [key for key in keys if key not in self._names_seen]
            if lacking and unknown and lacking[0] in pick.named:
                hint = suggest(unknown[0], self._names_seen)
                texts.append(f'{start} no message on {self.topic} names {unknown[0]!r}. {hint}')
            elif lacking and pick.unmeasured:
                texts.append(
                    f'{start} the covariance of {pick.unmeasured[0]} starts with -1, so it is not '
                    'measured. Leave it out, and teach a model that had it again.'
                )
            elif lacking:
                texts.append(f'{start} no message has a value for {lacking[0]}. Leave it out.')
            elif not pick.places:
                texts.append(f'{start} that part of {self.topic} is empty. Select another field.')
        return texts

    def _pick(self, selector: Selector, schema: Schema, layout: Layout) -> Picked:
        reduced = self._reduced.setdefault(selector.text, set())
        pick = Picked(selector, layout, self._wiring, self.reads(selector), reduced)
        pick.fill(schema)
        if len(self._names_seen) < _REMEMBERED_NAMES:
            self._names_seen.update(dict.fromkeys(pick.names + pick.other_frames))
        if len(self._had_values) < 2 * limits.COLUMNS:
            self._had_values.update(c for c, p in pick.places.items() if not isinstance(p, NoValue))
        for path, length in pick.too_short.items():
            self._tell_once(
                path,
                f'Selector {selector.text!r}: {path} came with only {length} values, '
                'so the index reads as missing.',
            )
        return pick

    def _connect(self, picks: list[Picked]) -> Push:
        columns: list[str] = []
        for pick in picks:
            columns += [pick.selector.text] if self._is_signal(pick.selector) else pick.places
        limits.require_within(
            len(columns), limits.COLUMNS, f'Columns of {self.topic}', 'Select fewer fields.'
        )
        if self.connects_as not in (Role.INPUT, Role.TARGET, Role.OPERAND) and len(columns) > 1:
            self.selectors[0].refuse(
                f'{self.role.value} takes one value, and this gives {len(columns)}. '
                f'Select one, such as {columns[0]!r}.'
            )
        self._first = picks
        return self._sink.connect(self.connects_as, [s.text for s in self.selectors], columns)

    def _align(self, first: Picked, pick: Picked) -> list[Location]:
        """Return this message's place for each of the first message's columns."""
        for column in pick.places:
            if column in first.places:
                continue
            if column not in pick.named:
                self._refuse_new_length(pick, column[: column.rindex('[')])
            self._tell_once(
                pick.selector.text,
                f'Selector {pick.selector.text!r} took its names from the first message, so '
                f'{column} is left out. To choose, list the names in brackets.',
            )
        places: list[Location] = []
        for column in first.places:
            array = first.counted.get(column, '')
            # An empty array is a sensor with nothing to say, not a change of shape.
            if column not in pick.places and pick.lengths.get(array):
                self._refuse_new_length(pick, array)
            held = column in first.named and pick.names
            places.append(pick.places.get(column, NoValue.ABSENT if held else NoValue.MISSING))
        return places[:1] if self._is_signal(pick.selector) else places

    def _refuse_new_length(self, pick: Picked, array: str) -> None:
        remedy = f"Select an index or a slice that every message has, such as '{array}[0]'."
        if array.endswith(('.ranges', '.intensities')):
            remedy = f"For scans of any length, add the `sectors` stage: columns: ['{array}[*]']."
        elif named := [each for each in pick.sightings if each.place.startswith(array)]:
            remedy = f'Select its elements by name, as in {named[0].remedy!r}.'
        pick.selector.refuse(f'the length of {array} changes between messages. {remedy}')

    def _tell_once(self, subject: str, text: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            self._sink.warn(text)
