"""Names for inputs and targets, which let one model read a table's columns or a topic's fields."""

from collections.abc import Iterable, Sequence

from robot_learning.errors import RobotLearningError

ARROW = ':='


class Naming:
    """Translates between the names that a model knows and the selectors that a source reads.

    >>> naming = Naming(['force:=wrench.wrench.force'])
    >>> naming.selector('force'), naming.columns(['wrench.wrench.force.x', 'speed'])
    ('wrench.wrench.force', ['force.x', 'speed'])
    """

    def __init__(self, items: Iterable[str]) -> None:
        self._selectors: dict[str, str] = {}
        self._names: dict[str, str] = {}
        for item in items:
            name, _, selector = (part.strip() for part in item.partition(ARROW))
            if not name or not selector:
                raise RobotLearningError(f"{item!r} is not NAME:=SELECTOR, as in 'ax:=accel.x'.")
            if self._selectors.setdefault(name, selector) != selector:
                raise RobotLearningError(f'The name {name!r} is given twice. Choose another.')
            if self._names.setdefault(selector, name) != name:
                raise RobotLearningError(f'{selector!r} is given two names. Keep one.')

    @property
    def names(self) -> list[str]:
        return list(self._selectors)

    def selector(self, name: str) -> str:
        return self._selectors.get(name, name)

    def name(self, selector: str) -> str:
        return self._names.get(selector, selector)

    def column(self, read: str) -> str:
        """Return the model's name for a column as it is read."""
        return _renamed(read, self._names)

    def as_read(self, column: str) -> str:
        return _renamed(column, self._selectors) if self._selectors else column

    def columns(self, read: Sequence[str], selectors: Sequence[str] = ()) -> list[str]:
        """Name the columns that `selectors` gave. A lone column takes its selector's name whole."""
        if not self._names:
            return list(read)
        names = {**self._names, **{selector: self.name(selector) for selector in selectors}}
        for selector in filter(self._names.__contains__, selectors):
            own = [selector] if selector in read else [c for c in read if is_below(c, selector)]
            if not own:
                raise RobotLearningError(
                    f'{names[selector]!r} cannot name all of {selector!r}. Name each column by '
                    f"itself, as in 'NAME{ARROW}{read[0]}'."
                )
            if len(own) == 1:
                names[own[0]] = names[selector]
        return [_renamed(column, names) for column in read]


def is_below(column: str, selector: str) -> bool:
    return column.startswith((f'{selector}.', f'{selector}['))


def _renamed(column: str, names: dict[str, str]) -> str:
    if column in names:
        return names[column]
    above = (old for old in names if is_below(column, old))
    old = max(above, key=len, default='')
    return names[old] + column.removeprefix(old) if old else column
