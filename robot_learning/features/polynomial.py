"""Powers and products of columns."""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from robot_learning import limits
from robot_learning.features.base import StackingStage
from robot_learning.settings import Integer


class Polynomial(StackingStage):
    """Give every product of up to `degree` columns, the columns themselves first.

    >>> stage = Polynomial(['a', 'b'])
    >>> stage.outputs, stage.transform(np.array([2.0, 3.0]))
    (['a', 'b', 'a:power2', 'a*b', 'b:power2'], array([2., 3., 4., 6., 9.]))
    """

    degree = Integer(2, 'The most columns in one product.', low=1, high=10)

    def setup(self) -> None:
        limits.require_within(
            math.comb(len(self.inputs) + self.degree, self.degree) - 1,
            limits.POLYNOMIAL_COLUMNS,
            'Polynomial columns',
            'Lower `degree`, choose fewer `columns`, or use `kernel`.',
        )
        self.outputs = [self._name(term) for term in self._terms()]

    def _terms(self) -> list[tuple[int, ...]]:
        return [
            term
            for degree in range(1, self.degree + 1)
            for term in combinations_with_replacement(range(len(self.inputs)), degree)
        ]

    def _name(self, term: tuple[int, ...]) -> str:
        return '*'.join(
            self.inputs[column] + (f':power{power}' if power > 1 else '')
            for column, power in Counter(term).items()
        )

    def reset_caches(self) -> None:
        # Short terms are padded with the index of a column of ones.
        padded = [term + (-1,) * (self.degree - len(term)) for term in self._terms()]
        self._factors = np.array(padded).T.copy()

    def transform(self, x: np.ndarray) -> np.ndarray:
        with_ones = np.concatenate((x, np.ones_like(x[..., :1])), -1)
        return with_ones[..., self._factors].prod(axis=-2)
