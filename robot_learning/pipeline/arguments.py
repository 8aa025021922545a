"""Check what a program hands to a `Pipeline`."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.stream.wiring import usable
from robot_learning.text import class_name

FLOAT = np.dtype(float)


def as_row(row: Any, width: int) -> np.ndarray:
    """Return a copy, in which None has become NaN."""
    try:
        values = np.array(row, FLOAT)
    except (TypeError, ValueError, OverflowError) as error:
        raise RobotLearningError(f'A row must be a list of numbers: {error}.') from error
    if values.ndim != 1 or len(values) != width:
        given = f'{len(values)} values' if values.ndim == 1 else f'The shape {values.shape}'
        raise RobotLearningError(f'{given} given for {width} inputs.')
    return values


def as_label(label: Any) -> str | None:
    """Return the class that a label stands for, as it would on a topic."""
    if type(label) is not str:
        value = (
            label.item()
            if isinstance(label, np.ndarray | np.generic) and label.size == 1
            else label
        )
        if not isinstance(value, str | bytes | int | float):
            raise RobotLearningError(f'A label must be one text or number, not {label!r}.')
        label = str(value) if isinstance(value, str) else class_name(value)
    if len(label) > limits.LABEL_CHARACTERS:
        limits.require_within(
            len(label), limits.LABEL_CHARACTERS, 'Characters of a label', 'Shorten it.'
        )
    return label or None


def as_targets(targets: Any, columns: Sequence[str]) -> list[float]:
    try:
        if len(targets) == len(columns):
            return usable(targets)
    except (TypeError, ValueError) as error:
        raise RobotLearningError(f'Targets must be a list of numbers, not {targets!r}.') from error
    raise RobotLearningError(f'{len(targets)} targets given for {list(columns)}.')


def as_seconds(time: Any) -> float:
    try:
        if math.isfinite(time):
            return float(time)
    except (TypeError, OverflowError):
        pass
    raise RobotLearningError(f'time must be a finite number of seconds, not {time!r}.')


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise RobotLearningError(f'A path must be a text or a Path, not {path!r}.')
    return Path(path)


def as_rows(rows: Any, width: int) -> np.ndarray:
    """Return an array of shape (n, width), which may be the one that was given."""
    with suppress(TypeError, ValueError, OverflowError):
        rows = np.asarray(rows, FLOAT) if isinstance(rows, list | tuple | np.ndarray) else rows
    if not _is_numeric(rows, 2) or rows.shape[1] != width:
        rows = np.array([as_row(row, width) for row in _as_list(rows, 'rows')]).reshape(-1, width)
    return np.ascontiguousarray(rows, FLOAT)


def as_labels(labels: Any, count: int) -> list[str | None]:
    each = _one_each(labels, count, 'labels')
    return [None if label is None else as_label(label) for label in each]


def as_target_rows(targets: Any, count: int, columns: Sequence[str]) -> np.ndarray:
    """Return an array of shape (count, columns). One target needs no list of its own."""
    table = np.full((count, len(columns)), np.nan)
    if _is_numeric(targets, 1):
        targets = targets[:, None]
    if _is_numeric(targets, 2) and targets.shape == table.shape:
        return np.where(np.abs(targets) < limits.LARGEST_VALUE, targets, table)
    for number, y in enumerate(_one_each(targets, count, 'targets')):
        if y is not None:
            table[number] = as_targets([y] if np.isscalar(y) else y, columns)
    return table


def as_times(times: Any, count: int) -> list[float] | None:
    if _is_numeric(times, 1) and len(times) == count and np.isfinite(times).all():
        return list(times.astype(float).tolist())
    return None if times is None else list(map(as_seconds, _one_each(times, count, 'times')))


def _is_numeric(values: Any, dimensions: int) -> bool:
    return type(values) is np.ndarray and values.ndim == dimensions and values.dtype.kind in 'biuf'


def _as_list(values: Any, what: str) -> list[Any]:
    if isinstance(values, list | tuple | range):
        return list(values)
    if (array := np.asarray(values)).ndim == 0:
        raise RobotLearningError(f'`{what}` must be a list or an array, not {values!r}.')
    return array.tolist() if array.ndim == 1 and array.dtype.kind in 'biufU' else list(array)


def _one_each(values: Any, count: int, what: str) -> list[Any]:
    each = [None] * count if values is None else _as_list(values, what)
    if len(each) != count:
        raise RobotLearningError(f'{len(each)} {what} given for {count} rows.')
    return each
