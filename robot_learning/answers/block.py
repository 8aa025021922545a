"""One model's answers for a block of samples, as columns."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

import numpy as np

from robot_learning.answers.prediction import Prediction

FIELDS = tuple(field.name for field in fields(Prediction))


class Answers:
    """For each field of `Prediction`, a list with an item for each sample.

    A sample without an answer has None in every column.

    >>> answers = Answers.of_classes(['ice', 'snow'], np.array([[0.9, 0.1], [0.3, 0.7]]))
    >>> answers['label'], answers['confidence'], answers['novelty']
    (['ice', 'snow'], [0.9, 0.7], [None, None])
    """

    def __init__(self, count: int, columns: dict[str, list[Any]] | None = None) -> None:
        self._count, self._columns = count, columns or {}

    @classmethod
    def of_values(cls, names: Sequence[str], values: np.ndarray, **others: np.ndarray) -> 'Answers':
        """Take values of shape (n, names), and arrays for other fields such as `surprise`."""
        columns = {field: array.tolist() for field, array in others.items()}
        count = len(values)
        return cls(count, {'names': [names] * count, 'values': values.tolist(), **columns})

    @classmethod
    def of_classes(cls, classes: Sequence[str], probabilities: np.ndarray) -> 'Answers':
        labels = np.array(classes, dtype=object)[probabilities.argmax(axis=1)]
        return cls.of_values(classes, probabilities, label=labels)

    @classmethod
    def of(cls, predictions: Iterable[Prediction | None]) -> 'Answers':
        read, blank = attrgetter(*FIELDS), (None,) * len(FIELDS)
        rows = [blank if each is None else read(each) for each in predictions]
        return cls(len(rows), dict(zip(FIELDS, map(list, zip(*rows)))))

    @classmethod
    def joined(cls, parts: Sequence['Answers']) -> 'Answers':
        columns: dict[str, list[Any]] = {field: [] for part in parts for field in part._columns}
        for field, column in columns.items():
            for part in parts:
                column += part[field]
        return cls(sum(map(len, parts)), columns)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, field: str) -> list[Any]:
        if field == 'confidence':
            return [max(values) if values else None for values in self['values']]
        return self._columns.get(field) or [None] * self._count

    def __setitem__(self, field: str, column: list[Any]) -> None:
        self._columns[field] = column

    def predictions(self) -> list[Prediction | None]:
        """Return the rows."""
        names = self['names']
        rows: list[Any] = list(map(Prediction, names, self['values'], self['label']))
        for field in self._columns.keys() - {'names', 'values', 'label'}:
            for row, value in zip(rows, self._columns[field]):
                if value is not None:
                    setattr(row, field, value)
        if None in names:
            return [None if own is None else row for own, row in zip(names, rows)]
        return rows
