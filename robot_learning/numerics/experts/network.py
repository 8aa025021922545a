"""Small neural networks, one for each fold, trained side by side."""

import numpy as np

from robot_learning.numerics.experts.lesson import FOLDS, Expert, Lesson, tempered
from robot_learning.numerics.experts.pools import normalised_exp

UNITS, BATCH_ROWS, STEPS = 96, 128, 300
MOST_COLUMNS = 512
RATE, DECAY = 0.01, 0.1
NOISE = 0.3


class Networks(Expert):
    """One hidden layer of rectified units, trained by Adam. Their answers are averaged."""

    name = 'network'
    saved = ('classifies', 'columns', 'scales', 'layers', 'momenta', 'powers', 'steps', 'wanted')

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.classifies = lesson.classifies
        self.columns = lesson.most_relevant(MOST_COLUMNS)
        self.scales = np.sqrt(lesson.relevance[self.columns]).astype(np.float32)
        self.layers: list[np.ndarray] = []
        self.momenta: list[np.ndarray] = []
        self.powers: list[np.ndarray] = []
        self.steps = 0
        self.wanted = int(min(STEPS * lesson.budget**0.5, 30 + len(lesson.rows) / 4))

    def _begin(self, lesson: Lesson, random: np.random.Generator) -> None:
        width, targets = len(self.columns), lesson.targets.shape[1]
        first = random.normal(0, width**-0.5, (FOLDS, width, UNITS))
        first_biases = random.normal(0, 0.3, (FOLDS, 1, UNITS))
        second, second_biases = np.zeros((FOLDS, UNITS, targets)), np.zeros((FOLDS, 1, targets))
        self.layers = [a.astype(np.float32) for a in (first, first_biases, second, second_biases)]
        self.momenta = [np.zeros_like(layer) for layer in self.layers]
        self.powers = [np.zeros((FOLDS, 1, layer.shape[2]), np.float32) for layer in self.layers]

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=-1) * self.scales

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, first_biases, second, second_biases = self.layers
        hidden = np.maximum(inputs @ first + first_biases, 0)
        return hidden, hidden @ second + second_biases

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        if not self.layers:
            self._begin(lesson, random)
        if self.steps < self.wanted:
            self._descend(lesson, random)
            return 0.3 + len(self.columns) * 0.004
        sums = self._forward(self._inputs(lesson.rows[lesson.checked]))[1]
        self.held_out = self._scores(sums[lesson.folds[lesson.checked], np.arange(sums.shape[1])])
        self.momenta, self.powers, self.done = [], [], True
        return 3.0

    def _descend(self, lesson: Lesson, random: np.random.Generator) -> None:
        ladders = np.cumsum(lesson.training_weights(np.arange(FOLDS)), axis=1)
        draws = random.random((FOLDS, BATCH_ROWS)) * ladders[:, -1:]
        rows = np.array([np.searchsorted(*pair) for pair in zip(ladders, draws)])
        inputs = self._inputs(lesson.rows[rows])
        if NOISE:
            inputs += NOISE * (inputs[:, ::-1] - np.roll(inputs, 1, axis=1)) * np.float32(0.7)
        hidden, sums = self._forward(inputs)
        errors = (normalised_exp(sums) if self.classifies else sums) - lesson.targets[rows]
        blames = errors @ self.layers[2].swapaxes(1, 2)
        blames *= hidden > 0
        gradients = (
            inputs.swapaxes(1, 2) @ blames,
            blames.sum(axis=1, keepdims=True),
            hidden.swapaxes(1, 2) @ errors,
            errors.sum(axis=1, keepdims=True),
        )
        self.steps += 1
        rate = RATE * min(self.steps / 10, 1.02 - self.steps / self.wanted)
        for layer, gradient, momentum, power in zip(self.layers, gradients, self.momenta, self.powers):
            square = np.einsum('fio,fio->fo', gradient, gradient)[:, None] / gradient.shape[1]
            power += (square - power) * max(1 / self.steps, 0.02)
            momentum *= 0.9
            momentum += gradient
            layer *= 1 - rate * DECAY
            layer -= momentum * (0.1 * rate / (np.sqrt(power) + 1e-6))

    def _scores(self, sums: np.ndarray) -> np.ndarray:
        sums = sums.astype(float)
        return 2 * tempered(sums) if self.classifies else sums

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self._forward(self._inputs(row[None]))[1].mean(axis=(0, 1)))
