"""Which columns a selector gives, and where in one message their values lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from typing import Any, NamedTuple

from robot_learning import limits
from robot_learning.messages.checks import holds_values
from robot_learning.messages.layout import Layout, Numbers, source_name
from robot_learning.messages.runs import (
    Attitude,
    Beams,
    Distance,
    InRun,
    Limits,
    Location,
    NoValue,
    Run,
)
from robot_learning.messages.schema import RANGE_LIMITS, SCAN_LIMITS, Field, Schema
from robot_learning.messages.selectors import Selector, Step, closing_bracket, is_index
from robot_learning.messages.turns import Sighting
from robot_learning.stream.wiring import Role, Wiring


class ChosenBy(Enum):
    NAME = 'by a name or a frame'
    INDEX = 'by an index or a slice'
    WHOLE = 'as part of a whole array, so that it exists only while the array is as long'


class Element(NamedTuple):
    """An element of an array: the text in its column's brackets, and where this message has it."""

    key: str
    position: int | NoValue
    choice: ChosenBy


@dataclass
class Picked:
    """The columns that one selector finds in one message."""

    selector: Selector
    layout: Layout
    wiring: Wiring
    role: Role
    # The arrays that earlier messages had reduced to sectors. It is added to.
    reduced: set[str]
    places: dict[str, Location] = field(default_factory=dict)
    # Columns that stand for a name, and columns that exist only while their array is as long.
    named: set[str] = field(default_factory=set)
    counted: dict[str, str] = field(default_factory=dict)
    # The lengths of the arrays that were taken whole, and of those too short for an index.
    lengths: dict[str, int] = field(default_factory=dict)
    too_short: dict[str, int] = field(default_factory=dict)
    # The names and frames that the message offers to choose from.
    names: list[str] = field(default_factory=list)
    # Those of a message that is passed over, since it is not of the selector's frame.
    other_frames: list[str] = field(default_factory=list)
    # What the message has in the places that the selector does not choose by name.
    sightings: list[Sighting] = field(default_factory=list)
    # An Imu's quantities that its covariances mark as not measured.
    unmeasured: list[str] = field(default_factory=list)
    # The names from the nearest message that has some, around the one being walked.
    _names_above: list[str] | None = None

    def fill(self, schema: Schema) -> None:
        selector, root = self.selector, self.layout.fields
        # The names in a JointState already keep its publishers apart.
        reads_frames = selector.frame or not schema.names_field
        sources = self.layout.sources(schema, root) if reads_frames else {}
        if not selector.frame:
            self._sight(sources, selector.topic, '', selector.steps)
            self._message(schema, root, selector.steps, selector.topic)
        elif source_name(selector.frame) in sources.values():
            self._message(schema, root, selector.steps, f'{selector.topic}[{selector.frame}]')
        else:
            self.other_frames = list(sources.values())

    def _message(self, schema: Schema, node: Any, steps: Sequence[Step], path: str) -> None:
        """Add the columns under a message. `node` is its part of the layout, or a NoValue."""
        outer = self._names_above
        if schema.names_field:
            slots = [] if isinstance(node, NoValue) else node[schema.names_field]
            self._names_above = [self.layout.text(slot).strip() for slot in slots]
        for step in steps[:1] or [Step(f.name) for f in schema.fields if not f.is_bookkeeping]:
            found = schema.field(step.field)
            assert found
            if not steps and not holds_values(found.kind, texts=self.role.is_text):
                continue
            below = f'{path}.{step.field}'
            if found.length is not None:
                self._array(schema, node, found, step, steps[1:], below)
            elif covariance := schema.covariance_of(found.name):
                self._estimate(found, node, covariance, steps, below)
            else:
                self._value(found.kind, self._scalar(schema, node, found), steps[1:], below)
        self._names_above = outer

    def _estimate(
        self, quantity: Field, node: Any, covariance: str, steps: Sequence[Step], path: str
    ) -> None:
        """Add an Imu's quantity. One that it does not measure is missing, if it is asked for."""
        before = len(self.places)
        if isinstance(node, NoValue):
            self._value(quantity.kind, node, steps[1:], path)
        elif not self.layout.is_near_minus_one(node[covariance].slot(0)):
            self._value(quantity.kind, node[quantity.name], steps[1:], path)
        elif steps or any(column.startswith(f'{path}.') for column in self.wiring.known_columns):
            self._value(quantity.kind, NoValue.MISSING, steps[1:], path)
            self.unmeasured.append(path)
        if not steps:
            self.named.update(self._added_since(before))

    def _added_since(self, count: int) -> Iterator[str]:
        return islice(reversed(self.places), len(self.places) - count)

    def _scalar(self, owner: Schema, node: Any, scalar: Field) -> Any:
        if isinstance(node, NoValue):
            return node
        if scalar.name == 'range' and owner.is_range:
            return InRun(Distance(node['range'], _limits(node, RANGE_LIMITS)), 0)
        if self._aligns and owner.is_quaternion:
            first = owner.fields[0].name
            run = Attitude(Numbers(node[first].offset, node[first].code, 4), first == 'w')
            return InRun(run, owner.fields.index(scalar))
        return node[scalar.name]

    @property
    def _aligns(self) -> bool:
        return self.wiring.align_quaternions and self.role in (
            Role.INPUT,
            Role.TARGET,
            Role.OPERAND,
        )

    def _value(self, kind: str | Schema, node: Any, steps: Sequence[Step], path: str) -> None:
        if isinstance(kind, Schema):
            self._message(kind, node, steps, path)
        else:
            self.places[path] = node
            self._require_room(0)

    def _array(
        self, owner: Schema, node: Any, array: Field, step: Step, rest: Sequence[Step], path: str
    ) -> None:
        items: Any = [node] * max(array.length or 0, 0)
        names: list[str] = []
        run: Beams | Attitude | None = None
        if not isinstance(node, NoValue):
            items, run = node[array.name], self._run_of(owner, node, array)
            names = self._names_in(owner, node, array, step)
        length = items.length if isinstance(items, Numbers) else len(items)
        if step.keys:
            elements = self._listed(step.keys, names, length, path)
        elif not step.span and self._goes_by_name(owner, names, length, path):
            elements = self._all_named(names, length, path)
        else:
            elements = self._sliced(items, step.span, run, path)
        for key, index, choice in elements:
            if isinstance(index, NoValue):
                child: Any = node if isinstance(node, NoValue) else index
            elif run:
                child = InRun(run, index)
            else:
                child = items.slot(index) if isinstance(items, Numbers) else items[index]
            if choice is not ChosenBy.NAME and isinstance(index, int):
                sources = {'name': names[index]} if index < len(names) else {}
                if isinstance(child, dict) and isinstance(array.kind, Schema) and not sources:
                    sources = self.layout.sources(array.kind, child)
                self._sight(sources, path, key, rest)
            self._element(array.kind, child, rest, path, Element(key, index, choice))

    def _element(
        self, kind: str | Schema, node: Any, rest: Sequence[Step], array: str, element: Element
    ) -> None:
        before = len(self.places)
        self._value(kind, node, rest, f'{array}[{element.key}]')
        added = self._added_since(before)
        if element.choice is ChosenBy.NAME:
            self.named.update(added)
        elif element.choice is ChosenBy.WHOLE:
            self.counted.update(dict.fromkeys(added, array))

    def _run_of(self, owner: Schema, node: Any, array: Field) -> Beams | Attitude | None:
        items = node[array.name]
        if array.name == 'ranges' and owner.is_scan:
            return Beams(items, range(items.length), 0, _limits(node, SCAN_LIMITS))
        if self._aligns and owner.holds_quaternion(array.name):
            return Attitude(items, w_first=True)
        return None

    def _names_in(self, owner: Schema, node: Any, array: Field, step: Step) -> list[str]:
        """Return the names of an array's elements: from an array of names, or else their own."""
        names = []
        kind = array.kind
        if self._names_above is not None and owner.names_elements_of(array):
            names = self._names_above
        elif (
            isinstance(kind, Schema)
            and kind.source_fields
            and (kind.has_own_name or not all(map(is_index, step.keys)))
        ):
            spelled = {source_name(key): key for key in step.keys}
            for item in node[array.name]:
                name = next(iter(self.layout.sources(kind, item).values()))
                names.append(spelled.get(name, name))
        self.names += names
        return names

    def _goes_by_name(self, owner: Schema, names: Sequence[str], length: int, path: str) -> bool:
        """Whether a whole array's columns are called by names, and not by positions."""
        if owner.names_field == 'name':
            return length <= len(names)
        known = self._known_names(path)
        if known and known == list(map(str, range(len(known)))) and known[0] not in names:
            return False  # The model was taught positions.
        return bool(names) and all(names) and length in (0, len(set(names)))

    def _listed(
        self, keys: Sequence[str], names: Sequence[str], length: int, path: str
    ) -> list[Element]:
        positions = dict(zip(names, range(length)))
        # Where the names are themselves numbers, as classes may be, a number is a name.
        numbered = any(map(is_index, names))
        elements = []
        for key in keys:
            if numbered or not is_index(key):
                elements.append(Element(key, positions.get(key, _unnamed(names)), ChosenBy.NAME))
            elif -length <= int(key) < length:
                elements.append(Element(key, int(key) % length, ChosenBy.INDEX))
            else:
                self.too_short[path] = length
                elements.append(Element(key, NoValue.MISSING, ChosenBy.INDEX))
        return elements

    def _all_named(self, names: Sequence[str], length: int, path: str) -> list[Element]:
        positions, known = dict(zip(names, range(length))), self._known_names(path)
        fits = set(positions) <= set(known) or (known and set(known) <= set(positions))
        chosen = known if fits else list(positions)
        return [
            Element(name, positions.get(name, _unnamed(names)), ChosenBy.NAME) for name in chosen
        ]

    def _sliced(self, items: Any, span: slice | None, run: Run | None, path: str) -> list[Element]:
        """Return the elements of a slice or a whole array, or none if it becomes sectors."""
        length = items.length if isinstance(items, Numbers) else len(items)
        indices = range(length)[span or slice(None)]
        # Counting from the end keeps the columns of [-3:] the same at any length.
        shift = length if span and (span.start or 0) < 0 else 0
        if not span:
            self.lengths[path] = length
        if indices and isinstance(items, Numbers):
            sectors = self.wiring.sector_count(f'{path}[{indices[0] - shift}]')
            if 0 < sectors <= len(indices):
                scan_limits = run.limits if isinstance(run, Beams) else None
                self._sectors(Beams(items, indices, sectors, scan_limits), path)
            if path in self.reduced:
                return []
        self._require_room(len(indices))
        choice = ChosenBy.INDEX if span else ChosenBy.WHOLE
        return [Element(str(index - shift), index, choice) for index in indices]

    def _sight(self, sources: dict[str, str], path: str, key: str, rest: Sequence[Step]) -> None:
        text, fields = self.selector.text, ''.join(f'.{step.field}' for step in rest)
        self.sightings += [
            Sighting(text, f'{path}[{key}].{where}', source, f'{path}[{source}]{fields}')
            for where, source in sources.items()
            if source
        ]

    def _sectors(self, run: Beams, path: str) -> None:
        self._require_room(run.sectors)
        self.reduced.add(path)
        self.places.update({f'{path}[{i}]': InRun(run, i) for i in range(run.sectors)})

    def _known_names(self, path: str) -> list[str]:
        names = []
        for column in self.wiring.known_columns:
            if column.startswith(path + '['):
                names.append(column[len(path) + 1 : closing_bracket(column, len(path))])
        return list(dict.fromkeys(names))

    def _require_room(self, more: int) -> None:
        if len(self.places) + more > limits.COLUMNS:
            limits.require_within(
                len(self.places) + more,
                limits.COLUMNS,
                f'Columns of {self.selector.text!r}',
                'Select a slice, or reduce the array with the `sectors` stage.',
            )


def _limits(node: Any, names: tuple[str, str]) -> Limits:
    return node[names[0]], node[names[1]]


def _unnamed(names: Sequence[str]) -> NoValue:
    """Return what stands for a name that a message lacks. With no names at all it has no values."""
    return NoValue.ABSENT if names else NoValue.MISSING
