"""Which columns a selector gives, and where in one message their values lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from robot_learning import limits
from robot_learning.errors import suggest
from robot_learning.messages.layout import Layout, Numbers, Slot
from robot_learning.messages.schema import NUMBER_CODES, SEQUENCE, Field, Schema
from robot_learning.messages.selectors import Selector, Step, closing_bracket, is_index
from robot_learning.stream.wiring import Wiring


class Gap(Enum):
    ABSENT = 'the message does not speak of this name, so the last value holds'
    MISSING = 'the message says that there is no value'


class Run(NamedTuple):
    """Numbers that are worked on together: a scan to clean, or an array to reduce to sectors."""

    numbers: Numbers
    indices: range
    sectors: int
    range_limits: tuple[Slot, Slot] | None


class InRun(NamedTuple):
    run: Run
    position: int


Place = Slot | InRun | Gap


def check(selector: Selector, schema: Schema, *, texts: bool) -> None:
    """Refuse a selector that no message of this type can satisfy."""
    kind: str | Schema = schema
    path = selector.topic
    for step in selector.steps:
        if not isinstance(kind, Schema):
            selector.refuse(f'{path} is a {kind} and has no fields. Remove .{step.field}.')
        found = kind.field(step.field)
        if found is None:
            hint = suggest(step.field, [known.name for known in kind.fields])
            selector.refuse(f'{kind.name} has no field {step.field!r}. {hint}')
        path += f'.{step.field}'
        if found.length is None and (step.keys or step.span):
            selector.refuse(f'{path} is not an array. Remove the brackets.')
        for key in () if kind.has_names else step.keys:
            if not is_index(key):
                selector.refuse(
                    f'{kind.name} has no `name` array to find {key!r} in. Use an index or a slice.'
                )
            if found.length and found.length > 0 and not -found.length <= int(key) < found.length:
                selector.refuse(f'{path} has {found.length} values. Use an index below that.')
        kind = found.kind
    if not holds_values(kind, texts=texts):
        selector.refuse(f'{path} holds no numbers. Select a numeric field; text can be a label.')


def holds_values(kind: str | Schema, *, texts: bool) -> bool:
    if isinstance(kind, Schema):
        return any(holds_values(f.kind, texts=texts) for f in kind.fields if not f.is_bookkeeping)
    return kind in NUMBER_CODES or (texts and kind == 'string')


@dataclass
class Picked:
    """The columns that one selector finds in one message."""

    selector: Selector
    layout: Layout
    wiring: Wiring
    texts: bool
    # The arrays that earlier messages had reduced to sectors. It is added to.
    reduced: set[str]
    places: dict[str, Place] = field(default_factory=dict)
    # Columns that stand for a name, and columns that exist only while their array is as long.
    named: set[str] = field(default_factory=set)
    counted: dict[str, str] = field(default_factory=dict)
    # The lengths of the arrays that were taken whole, and of those too short for an index.
    lengths: dict[str, int] = field(default_factory=dict)
    too_short: dict[str, int] = field(default_factory=dict)
    # The message's names, or None if the selector met no `name` array.
    names: list[str] | None = None

    def message(self, schema: Schema, node: Any, steps: Sequence[Step], path: str) -> None:
        """Add the columns under a message. `node` is its part of the layout, or a Gap."""
        for step in steps[:1] or [Step(f.name) for f in schema.fields if not f.is_bookkeeping]:
            found = schema.field(step.field)
            assert found
            if not steps and not holds_values(found.kind, texts=self.texts):
                continue
            below = f'{path}.{step.field}'
            if found.length is None:
                child = node if isinstance(node, Gap) else node[step.field]
                self._value(found.kind, child, steps[1:], below)
            else:
                self._array(schema, node, found, step, steps[1:], below)

    def _value(self, kind: str | Schema, node: Any, steps: Sequence[Step], path: str) -> None:
        if isinstance(kind, Schema):
            self.message(kind, node, steps, path)
        else:
            self.places[path] = node
            self._require_room(0)

    def _array(
        self, owner: Schema, node: Any, array: Field, step: Step, rest: Sequence[Step], path: str
    ) -> None:
        names: list[str] = []
        if isinstance(node, Gap):
            items: Any = [node] * (0 if array.length == SEQUENCE else array.length or 0)
        else:
            items = node[array.name]
            if owner.has_names:
                self.names = names = [self.layout.text(slot).strip() for slot in node['name']]
        length = items.length if isinstance(items, Numbers) else len(items)
        range_limits = None
        if owner.is_scan and array.name == 'ranges' and not isinstance(node, Gap):
            range_limits = node['range_min'], node['range_max']

        def add(key: str, index: int | Gap, by_name: bool = False, counted: bool = False) -> None:
            if isinstance(index, Gap):
                child: Any = node if isinstance(node, Gap) else index
            elif range_limits:
                child = InRun(Run(items, range(length), 0, range_limits), index)
            else:
                child = items.slot(index) if isinstance(items, Numbers) else items[index]
            if isinstance(array.kind, Schema):
                before = len(self.places)
                self.message(array.kind, child, rest, f'{path}[{key}]')
                added = list(self.places)[before:]
            else:
                self._value(array.kind, child, rest, f'{path}[{key}]')
                added = [f'{path}[{key}]']
            if by_name:
                self.named.update(added)
            elif counted:
                self.counted.update(dict.fromkeys(added, path))

        positions = dict(zip(names, range(length)))
        unnamed = Gap.ABSENT if names else Gap.MISSING
        if step.keys:
            # Where the names are themselves numbers, as classes may be, a number is a name.
            numbered = any(map(is_index, names))
            for key in step.keys:
                if numbered or not is_index(key):
                    add(key, positions.get(key, unnamed), by_name=True)
                elif -length <= int(key) < length:
                    add(key, int(key) % length)
                else:
                    self.too_short[path] = length
                    add(key, Gap.MISSING)
        elif not step.span and owner.has_names and length <= len(names):
            known = self._known_names(path)
            for name in known if set(positions) <= set(known) else positions:
                add(name, positions.get(name, unnamed), by_name=True)
        else:
            indices = range(length)[step.span or slice(None)]
            # Counting from the end keeps the columns of [-3:] the same at any length.
            shift = length if step.span and (step.span.start or 0) < 0 else 0
            if not step.span:
                self.lengths[path] = length
            if indices and isinstance(items, Numbers):
                sectors = self.wiring.sector_count(f'{path}[{indices[0] - shift}]')
                if 0 < sectors <= len(indices):
                    self._sectors(Run(items, indices, sectors, range_limits), path)
                    return
                if path in self.reduced:
                    return
            self._require_room(len(indices))
            for index in indices:
                add(str(index - shift), index, counted=not step.span)

    def _sectors(self, run: Run, path: str) -> None:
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
