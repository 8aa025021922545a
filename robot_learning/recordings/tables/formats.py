"""Opens a table by its suffix. Each format but text is one call of a library."""

import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables.arrays import ArrayFile, flattened
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.text import TextFile


def _mat(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    variables = loadmat(path, simplify_cells=True)
    return dict(flattened({n: own for n, own in variables.items() if not n.startswith('__')}))


def _npz(path: Path) -> dict[str, np.ndarray]:
    with path.open('rb') as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if 'format_version' in archive:
            raise RobotLearningError(f'{path} is a model, and not a recording. Give it to --load.')
        return dict(flattened(archive))


def _parquet(path: Path) -> dict[str, np.ndarray]:
    from pyarrow.parquet import read_table

    table = read_table(path).flatten().flatten()
    # pandas has a name for an index without one. pyarrow's `to_numpy` fills empty categories.
    names = (name.removeprefix('__index_level_0__') for name in table.column_names)
    return dict(flattened({n: own.to_pandas().to_numpy() for n, own in zip(names, table.columns)}))


def _xlsx(path: Path) -> dict[str, bytes]:
    """Return the sheets as text, the largest first. Their headers are then found as in text."""
    import openpyxl
    from pandas import read_excel

    sheets = read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine=openpyxl.__name__
    )
    filled = sorted((pair for pair in sheets.items() if len(pair[1])), key=lambda p: -p[1].size)
    return {name: own.to_csv(sep='\t', header=False, index=False).encode() for name, own in filled}


# By suffix: the loader, and how to save a file that it can read.
LOADERS: dict[str, tuple[Callable[[Path], Any], str]] = {
    '.mat': (_mat, "with save(..., '-v7')"),
    '.npz': (_npz, 'with arrays of numbers or texts, since pickled objects are never loaded'),
    '.parquet': (_parquet, 'or export it as CSV'),
    '.xlsx': (_xlsx, 'without a password, or as CSV'),
}
SUFFIXES = ('.csv', '.tsv', '.txt', '.dat', '.log', '.gz', *LOADERS)


def open_table(path: Path, columns: Sequence[str] = ()) -> TableFile:
    """`columns` are names by position. A file of any other suffix is read as text."""
    columns = _spelled_out(columns)
    if (suffix := path.suffix.lower()) not in LOADERS:
        return TextFile(path, columns, lambda: path.open('rb'))
    load = partial(_load, path, (path.stat().st_mtime_ns, path.stat().st_size))
    if suffix != '.xlsx':
        return ArrayFile(path, columns, load, has_rows=suffix == '.parquet')
    sheet = TextFile(path, columns, lambda: io.BytesIO(next(iter(load().values()), b'')))
    sheet.left_out.update(dict.fromkeys(list(load())[1:], 'only the largest sheet is read'))
    return sheet


def _spelled_out(given: Sequence[str]) -> list[str]:
    """Write out the ranges among names.

    >>> _spelled_out(['t', 'q1..3', '', 'i0..i1'])
    ['t', 'q1', 'q2', 'q3', '', 'i0', 'i1']
    """
    names: list[str] = []
    for name in map(str.strip, given):
        span = re.fullmatch(r'(.*?)(\d{1,6})\.\.\1?(\d{1,6})(\D*)', name)
        numbers = range(int(span[2]), int(span[3]) + 1) if span else ()
        names += [f'{span[1]}{n}{span[4]}' for n in numbers] if span and numbers else [name]
        limits.require_within(len(names), limits.COLUMNS, 'Names in --columns', 'Give fewer.')
    return names


@lru_cache(maxsize=2)
def _load(path: Path, version: object) -> Any:
    load, remedy = LOADERS[path.suffix.lower()]
    try:
        return load(path)
    except (RobotLearningError, ModuleNotFoundError):
        raise
    except Exception as error:  # Each library has many errors of its own for a damaged file.
        raise RobotLearningError(
            f'{path} cannot be read as {path.suffix} ({error}). Save it again {remedy}.'
        ) from error
