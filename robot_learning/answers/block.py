"""One model's answers for a block of samples, as columns."""

import gc
from collections import UserList
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from itertools import chain, islice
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

    def __init__(self, count: int, columns: dict[str, Any] | None = None) -> None:
        # A column may stay an array until it is read.
        self._count, self._columns = count, columns or {}

    @classmethod
    def of_values(cls, names: Sequence[str], values: np.ndarray, **others: np.ndarray) -> 'Answers':
        """Take values of shape (n, names), and arrays for other fields such as `surprise`."""
        return cls(len(values), {'names': [names] * len(values), 'values': values, **others})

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
        return parts[0] if len(parts) == 1 else _Joined(parts)

    def spread(self, positions: np.ndarray, count: int) -> 'Answers':
        """Return `count` answers, of which these are those at `positions`."""
        if count == len(self):
            return self
        places = np.full(count, len(self))
        places[positions] = range(len(self))
        used = [field for field in FIELDS if self[field].count(None) < len(self)]
        columns = {field: [*self[field], None].__getitem__ for field in used}
        return Answers(count, {f: list(map(read, places.tolist())) for f, read in columns.items()})

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, field: str) -> list[Any]:
        if field == 'confidence':
            return [max(values) if values else None for values in self['values']]
        if isinstance(column := self._columns.get(field), np.ndarray):
            column = self._columns[field] = column.tolist()
        return column or [None] * self._count

    def __setitem__(self, field: str, column: list[Any]) -> None:
        self._columns[field] = column

    def predictions(self) -> list[Prediction | None]:
        """Return the rows."""
        names = self['names']
        rows: list[Any] = list(map(Prediction, names, self['values'], self['label']))
        for field in self._columns.keys() - {'names', 'values', 'label'}:
            for row, value in zip(rows, self[field]):
                if value is not None:
                    setattr(row, field, value)
        if None in names:
            return [None if own is None else row for own, row in zip(names, rows)]
        return rows


class _Joined(Answers):
    def __init__(self, parts: Sequence[Answers]) -> None:
        super().__init__(sum(map(len, parts)))
        self._parts = parts

    def __getitem__(self, field: str) -> list[Any]:
        if field not in self._columns:
            self._columns[field] = list(chain.from_iterable(part[field] for part in self._parts))
        return self._columns[field]

    def __setitem__(self, field: str, column: list[Any]) -> None:
        """The parts make the predictions, so they too must have what a decision adds."""
        self._columns[field], items = column, iter(column)
        for part in self._parts:
            part[field] = list(islice(items, len(part)))

    def predictions(self) -> list[Prediction | None]:
        return list(chain.from_iterable(part.predictions() for part in self._parts))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Going through new objects again and again would take twice as long as making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class AnswerList(UserList[dict[str, Prediction | None]]):
    """For each row, each model's answer. Those objects are made when one is first asked for.

    They cost more than the arithmetic, so `columns` has each model's `Answers` without them.
    """

    columns: dict[str, Answers]

    @classmethod
    def of(cls, columns: dict[str, Answers]) -> 'AnswerList':
        rows = cls.__new__(cls)
        rows.columns = columns
        return rows

    @cached_property
    def data(self) -> list[dict[str, Prediction | None]]:  # type: ignore[override]
        (first, answers), *others = self.columns.items()
        with _collector_paused():
            rows = [{first: prediction} for prediction in answers.predictions()]
            for name, answers in others:
                for row, prediction in zip(rows, answers.predictions()):
                    row[name] = prediction
        return rows

    def __iter__(self) -> Iterator[dict[str, Prediction | None]]:
        return iter(self.data)

    # What is made from it is a plain list, since it has no columns.

    def __getitem__(self, index: Any) -> Any:
        return self.data[index]

    def __add__(self, other: Any) -> Any:
        return self.data + list(other)

    def __radd__(self, other: Any) -> Any:
        return list(other) + self.data

    def __copy__(self) -> Any:
        return self.data.copy()

    copy = __copy__
