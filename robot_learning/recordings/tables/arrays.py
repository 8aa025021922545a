"""A table whose file a library loads whole, as named arrays."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.time_names import sure_times
from robot_learning.stream.blocks import BLOCK_VALUES
from robot_learning.text import listed


class ArrayFile(TableFile):
    """The columns are the variables as long as most of the data. A matrix gives `q[0]`, `q[1]`.

    `load` is called for each reading, so that files which are not being read take no memory.
    """

    def __init__(self, path: Path, given: Sequence[str], load: Callable, has_rows: bool) -> None:
        super().__init__(path)
        self._load, arrays, names = load, load(), []
        # For each column: its array's name, and its place in a row of that.
        self._places: list[tuple[str, int]] = []
        if has_rows:
            rows = max(map(len, arrays.values()), default=0)
        else:
            rows = self._count(arrays, len(given))
        self._rows = rows
        for name, array in arrays.items():
            fits = array.size and rows in (*array.shape[:1], *array.shape[-1:])
            is_ragged = array.dtype == object and any(getattr(c, 'size', 1) > 1 for c in array.flat)
            if not fits or array.dtype.kind == 'c' or is_ragged:
                self.left_out[name] = 'not a text, or equally many real numbers, in each row'
            elif (width := array.size // rows) > limits.COLUMNS:
                self.left_out[name] = f'over the limit of {limits.COLUMNS:,} values in a row'
            else:
                self._places += [(name, n) for n in range(width)]
                names += [f'{name}[{n}]' if width > 1 else name for n in range(width)]
        if not names:
            raise RobotLearningError(
                f'{path} has no array with a row for each sample. Save one for each signal, and '
                'each run in a file of its own.'
            )
        self._name(names, given)

    def _count(self, loaded: Mapping[str, np.ndarray], named: int) -> int:
        """Rows run along a matrix's longer side, unless times or classes go with only its first."""
        arrays, sizes = {n: own for n, own in loaded.items() if own.size > 1}, Counter[int]()
        for own in arrays.values():
            sizes[max(len(own), own.shape[-1])] += own.size
        rows = max(sizes, key=lambda rows: (sizes[rows], rows), default=1)
        short = max((own for own in arrays.values() if rows in own.shape), key=np.size, default=())
        vectors = {n: own.ravel() for n, own in arrays.items() if own.size in own.shape}
        beside = {n: own for n, own in vectors.items() if len(own) == len(short)}
        if not beside or rows in map(len, vectors.values()):
            return rows
        distinct = [own for own in beside.values() if len({*map(str, own)}) == len(own)]
        if not distinct or named >= rows or sure_times([n.split('.')[-1] for n in beside]):
            return len(short)
        # A list of texts that never repeat holds the names of the signals.
        if named or (len(beside) == 1 and isinstance(distinct[0][0], str)):
            return rows
        raise RobotLearningError(
            f'{self.path} may have {rows} rows, or {len(short)} that go with {listed([*beside])}. '
            f'Give --columns, with {len(short)} names or at least {rows}.'
        )

    def _chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str], size: int
    ) -> Iterator[Lines]:
        arrays = {
            n: own if own.shape[:1] == (self._rows,) else own.T for n, own in self._load().items()
        }
        places = {i: self._places[i] for i in (*numbers, *texts)}
        size = min(size, BLOCK_VALUES // len(self._places) + 1)
        for start in range(0, self._rows, size):
            end = min(start + size, self._rows)
            self.done = end / self._rows
            parts = {name: _as_cells(arrays[name][start:end]) for name in dict(places.values())}
            cells = {i: parts[name][:, n].copy() for i, (name, n) in places.items()}
            yield Lines(np.arange(start, end) + 1, cells)


def flattened(variables: Mapping[str, Any], above: str = '') -> Iterator[tuple[str, np.ndarray]]:
    """Give the fields of structs dotted names, and stack the vectors that fill a column."""
    for name, value in variables.items():
        if fields := getattr(getattr(value, 'dtype', None), 'names', None):
            value = {field: value[field] for field in fields}
        elif isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            value = {field: [own.get(field) for own in value] for field in value[0]}
        if isinstance(value, Mapping):
            yield from flattened(value, f'{above}{name}.')
            continue
        array = np.asarray(value, object if isinstance(value, list) else None)
        array = np.char.decode(array, 'utf-8') if array.dtype.kind == 'S' else array
        while array.dtype == object:
            shapes = {own.shape for own in array.flat if isinstance(own, np.ndarray) and own.size}
            if len(shapes) != 1 or not (shape := shapes.pop()):
                break
            missing = np.full(shape, np.nan)
            cells = [own if np.shape(own) == shape else missing for own in array.flat]
            array = np.stack(cells).reshape(*array.shape, *shape)
        yield f'{above}{name}', array


def _as_cells(array: np.ndarray) -> np.ndarray:
    """Keep numbers, and make texts of the rest."""
    array = array.reshape(len(array), -1)
    if array.dtype.kind in 'biufm':
        return array / np.timedelta64(1, 's') if array.dtype.kind == 'm' else array
    texts = ('' if own is None or getattr(own, 'size', 1) == 0 else str(own) for own in array.flat)
    return np.array([text.strip() or np.nan for text in texts], object).reshape(array.shape)
