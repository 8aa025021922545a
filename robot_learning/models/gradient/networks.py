"""Functions with weights and gradients: layers of units, and pairwise factors."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved, fields

Elementwise = Callable[[np.ndarray], np.ndarray]
# Each activation, with its slope in terms of its output.
ACTIVATIONS: dict[str, tuple[Elementwise, Elementwise]] = {
    'tanh': (np.tanh, lambda out: 1 - out * out),
    'relu': (lambda z: np.maximum(z, 0.0), lambda out: out > 0),
    # The tanh form of 1 / (1 + exp(-z)) cannot overflow.
    'sigmoid': (lambda z: 0.5 + 0.5 * np.tanh(0.5 * z), lambda out: out * (1 - out)),
}


class Network(Saved):
    """Weights in one flat vector, for the optimisers, with a view of each array in it.

    The last two arrays are the output weights and biases. One-dimensional arrays are biases.
    """

    # The positions of the arrays whose first axis runs over the outputs.
    per_output: Sequence[int] = (-2, -1)
    saved = fields('shapes', 'weights')

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.set_arrays(arrays)

    def set_arrays(self, arrays: Sequence[np.ndarray]) -> None:
        self.shapes = [array.shape for array in arrays]
        self.weights = np.concatenate([array.ravel() for array in arrays]).astype(float)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._arrays = self.split(self.weights)
        self._penalised = np.concatenate([np.full(a.size, a.ndim > 1.0) for a in self._arrays])

    @property
    def arrays(self) -> list[np.ndarray]:
        return self._arrays

    @property
    def penalised(self) -> np.ndarray:
        """Which of the weights L2 applies to: all but the biases."""
        return self._penalised

    def split(self, weights: np.ndarray) -> list[np.ndarray]:
        arrays, start = [], 0
        for shape in self.shapes:
            size = int(np.prod(shape))
            arrays.append(weights[start : start + size].reshape(shape))
            start += size
        return arrays

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Answer for one row or many, with the same rounding."""
        raise NotImplementedError

    def forward(self, rows: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, Any]:
        """Return (n, outputs) scores, and what `backward` needs to know."""
        raise NotImplementedError

    def backward(self, slopes: np.ndarray, trace: Any, arrays: list[np.ndarray]) -> np.ndarray:
        """Return the flat gradient, given the cost's (n, outputs) slopes in the scores."""
        raise NotImplementedError

    def random_arrays(self, random: np.random.Generator) -> list[np.ndarray]:
        """Return a starting point. Output weights start at 0."""
        raise NotImplementedError

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Take `gain * x + offset` where it took x."""
        raise NotImplementedError

    def add_output(self, random: np.random.Generator) -> None:
        arrays, old = list(self._arrays), self.shapes[-1][0]
        for index in self.per_output:
            self.shapes[index] = (old + 1, *self.shapes[index][1:])
        fresh = self.random_arrays(random)
        for index in self.per_output:
            arrays[index] = np.concatenate([arrays[index], fresh[index][old:]])
        self.set_arrays(arrays)

    def drop_output(self, output: int) -> None:
        arrays = list(self._arrays)
        for index in self.per_output:
            arrays[index] = np.delete(arrays[index], output, axis=0)
        self.set_arrays(arrays)

    def rescale_outputs(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Give `gain * scores + offset` from now on."""
        weights, biases = self._arrays[-2:]
        weights *= gain[:, None]
        biases[:] = gain * biases + offset


class Layers(Network):
    """A feed-forward network. Without hidden layers it is a linear model."""

    saved = fields(
        'activation',
    )

    def __init__(
        self, sizes: Sequence[int], random: np.random.Generator, activation: str = 'tanh'
    ) -> None:
        self.activation = activation
        self.shapes = [s for into, out in pairwise(sizes) for s in ((out, into), (out,))]
        super().__init__(self.random_arrays(random))

    def random_arrays(self, random: np.random.Generator) -> list[np.ndarray]:
        # The sigmoid's slope is a quarter of the others'.
        size = 3.0 if self.activation == 'sigmoid' else 1.0
        hidden = [
            random.normal(0, size * (shape[1] ** -0.5 if shape[1:] else 0.3), shape)
            for shape in self.shapes[:-2]
        ]
        return hidden + [np.zeros(shape) for shape in self.shapes[-2:]]

    def scores(self, x: np.ndarray) -> np.ndarray:
        *hidden, weights, biases = self._arrays
        for into, offsets in zip(hidden[::2], hidden[1::2]):
            x = ACTIVATIONS[self.activation][0](by_row(x, into.T) + offsets)
        return by_row(x, weights.T) + biases

    def forward(self, rows: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, Any]:
        levels = [rows]
        for index in range(0, len(arrays) - 2, 2):
            summed = levels[-1].dot(arrays[index].T) + arrays[index + 1]
            levels.append(ACTIVATIONS[self.activation][0](summed))
        return levels[-1].dot(arrays[-2].T) + arrays[-1], levels

    def backward(self, slopes: np.ndarray, trace: Any, arrays: list[np.ndarray]) -> np.ndarray:
        gradients: list[np.ndarray] = []
        for depth in reversed(range(len(trace))):
            gradients = [slopes.T.dot(trace[depth]).ravel(), slopes.sum(axis=0), *gradients]
            if depth:
                slopes = slopes.dot(arrays[2 * depth]) * ACTIVATIONS[self.activation][1](
                    trace[depth]
                )
        return np.concatenate(gradients)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Exact, except for a column whose spread has more than doubled.

        That one's weight was fitted to the noise of a parked robot, and would be wild over the
        new range.
        """
        weights, biases = self._arrays[:2]
        weights /= np.maximum(gain, 0.5)
        biases -= weights @ offset


class Factors(Network):
    """A factorization machine: score = b + w.x + sum over i < j of (v_i . v_j) x_i x_j."""

    per_output = (0, 1, 2)

    def __init__(self, width: int, rank: int, random: np.random.Generator) -> None:
        self.shapes = [(0, width, rank), (0, width), (0,)]
        super().__init__(self.random_arrays(random))

    def random_arrays(self, random: np.random.Generator) -> list[np.ndarray]:
        factors = random.normal(0, 0.2 * self.shapes[0][1] ** -0.5, self.shapes[0])
        return [factors, *map(np.zeros, self.shapes[1:])]

    def scores(self, x: np.ndarray) -> np.ndarray:
        factors, weights, biases = self._arrays
        pairs = np.square(x[..., None, None, :] @ factors)[..., 0, :].sum(axis=-1)
        pairs -= by_row(x * x, np.square(factors).sum(axis=2).T)
        return 0.5 * pairs + by_row(x, weights.T) + biases

    def forward(self, rows: np.ndarray, arrays: list[np.ndarray]) -> tuple[np.ndarray, Any]:
        factors, weights, biases = arrays
        # The sum over pairs is 1/2 (|V'x|^2 - sum of |v_i|^2 x_i^2), which is linear in the width.
        summed, squares = rows @ factors, rows * rows
        pairs = np.einsum('onr,onr->no', summed, summed)
        pairs -= squares @ np.einsum('oir,oir->io', factors, factors)
        return 0.5 * pairs + rows.dot(weights.T) + biases, (rows, summed, squares)

    def backward(self, slopes: np.ndarray, trace: Any, arrays: list[np.ndarray]) -> np.ndarray:
        rows, summed, squares = trace
        factors = rows.T @ (summed * slopes.T[:, :, None])
        factors -= arrays[0] * (slopes.T @ squares)[:, :, None]
        return np.concatenate([factors.ravel(), slopes.T.dot(rows).ravel(), slopes.sum(axis=0)])

    def rescale_outputs(self, gain: np.ndarray, offset: np.ndarray) -> None:
        super().rescale_outputs(gain, offset)
        # Factors at 0 have no gradient, so they are not shrunk all the way.
        self._arrays[0] *= np.sqrt(np.maximum(gain, 0.1))[:, None, None]


NETWORKS = {'layers': Layers, 'factors': Factors}
