"""A table whose file a library loads whole, as named arrays."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.stream.blocks import BLOCK_VALUES


class Arrays:
    """The columns are the variables as long as most of the data. A matrix gives `q[0]`, `q[1]`."""

    def __init__(self, variables: Mapping[str, Any], rows: int = 0) -> None:
        arrays = dict(_flattened(variables))
        self.rows = rows = rows or _row_count([own for own in arrays.values() if own.size > 1])
        self.columns: dict[str, np.ndarray] = {}
        self.left_out: dict[str, str] = {}
        for name, array in arrays.items():
            array = array if array.shape[:1] == (rows,) else array.T
            is_ragged = array.dtype == object and max(map(_size, array.flat), default=0) > 1
            if array.shape[:1] != (rows,) or not array.size or array.dtype.kind == 'c' or is_ragged:
                self.left_out[name] = 'not a text, or equally many real numbers, in each row'
            elif array.size > rows * limits.COLUMNS:
                self.left_out[name] = f'over the limit of {limits.COLUMNS:,} values in a row'
            else:
                columns = _as_cells(array).reshape(rows, -1).T
                for n, column in enumerate(columns):
                    self.columns[f'{name}[{n}]' if len(columns) > 1 else name] = column


class ArrayFile(TableFile):
    """`load` is called for each reading, so that files which are not being read take no memory."""

    def __init__(self, path: Path, given: Sequence[str], load: Callable[[], Arrays]) -> None:
        super().__init__(path)
        self._load, arrays = load, load()
        if not arrays.columns:
            raise RobotLearningError(
                f'{path} has no array with a row for each sample. Save one for each signal, and '
                'each run in a file of its own.'
            )
        self.left_out = dict(arrays.left_out)
        self._name(list(arrays.columns), given)

    def _chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str], size: int
    ) -> Iterator[Lines]:
        arrays = self._load()
        columns = list(arrays.columns.values())
        size = min(size, BLOCK_VALUES // len(columns) + 1)
        for start in range(0, arrays.rows, size):
            end = min(start + size, arrays.rows)
            self.done = end / arrays.rows
            cells = {i: columns[i][start:end].copy() for i in (*numbers, *texts)}
            yield Lines(np.arange(start, end) + 1, cells)


def _row_count(arrays: Collection[np.ndarray]) -> int:
    """Rows run along a matrix's longer side, unless a vector goes with only its first."""
    vectors, sizes = {own.size for own in arrays if own.size in own.shape}, Counter[int]()
    for own in arrays:
        longest = max(len(own), own.shape[-1])
        sizes[len(own) if len(own) in vectors and longest not in vectors else longest] += own.size
    return max(sizes, key=lambda rows: (sizes[rows], rows), default=1)


def _flattened(variables: Mapping[str, Any], above: str = '') -> Iterator[tuple[str, np.ndarray]]:
    """Give the fields of structs dotted names, and stack the vectors that fill a column."""
    for name, value in variables.items():
        if fields := getattr(getattr(value, 'dtype', None), 'names', None):
            value = {field: value[field] for field in fields}
        elif isinstance(value, list) and value and all(isinstance(own, dict) for own in value):
            value = {field: [own.get(field) for own in value] for field in value[0]}
        if isinstance(value, Mapping):
            yield from _flattened(value, f'{above}{name}.')
            continue
        array = np.asarray(value, object if isinstance(value, list) else None)
        while array.dtype == object:
            shapes = {own.shape for own in array.flat if isinstance(own, np.ndarray) and own.size}
            if len(shapes) != 1 or not (shape := shapes.pop()):
                break
            missing = np.full(shape, np.nan)
            cells = [own if np.shape(own) == shape else missing for own in array.flat]
            array = np.stack(cells).reshape(*array.shape, *shape)
        yield f'{above}{name}', array


def _size(cell: object) -> int:
    return 0 if cell is None else getattr(cell, 'size', 1)


def _as_cells(array: np.ndarray) -> np.ndarray:
    """Keep numbers, and make texts of the rest."""
    if array.dtype.kind in 'biuf':
        return array
    if array.dtype.kind == 'm':
        return array / np.timedelta64(1, 's')
    known = np.char.decode(array, 'utf-8') if array.dtype.kind == 'S' else array
    texts = ('' if not _size(cell) else str(cell) for cell in known.flat)
    return np.array([text.strip() or np.nan for text in texts], object).reshape(array.shape)
