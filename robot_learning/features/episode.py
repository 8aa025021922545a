"""Summarise a whole grasp, insertion or gesture in one sample."""

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.features.base import TemporalStage
from robot_learning.features.window_statistics import WindowStatistics
from robot_learning.settings import Integer, Number

STATISTICS = ('mean', 'log_deviation', 'min', 'max')


class Episode(TemporalStage):
    """Statistics of each channel over an episode of any length, and its course in a few parts.

    >>> stage = Episode(['force'], parts=2)
    >>> stage.begin()
    >>> stage.push(0.0, np.array([1.0]))
    >>> stage.end_with_next_row()
    >>> dict(zip(stage.outputs, stage.push(1.0, np.array([3.0])).tolist()))['force:part1']
    3.0
    """

    parts = Integer(4, 'Equal parts of an episode, each of which gives its mean.', low=1, high=256)
    floor = Number(1e-6, 'A deviation below this counts as still, in sensor units.', above=0)

    def setup(self) -> None:
        suffixes = [*STATISTICS, 'log_step', 'log_rms', *(f'part{n}' for n in range(self.parts))]
        self.outputs = [f'{column}:{suffix}' for suffix in suffixes for column in self.inputs]
        self.outputs.append('episode:log_rows')

    def reset_caches(self) -> None:
        self._statistics = WindowStatistics(self.inputs, STATISTICS, floor=self.floor)

    def clear_stream(self) -> None:
        self._rows: list[np.ndarray] = []
        self._open = self._ending = False

    def begin(self) -> None:
        self.clear_stream()
        self._open = True

    def end_with_next_row(self) -> None:
        self._ending = True

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        if not self._open:
            raise RobotLearningError(
                'This model answers whole episodes. Use step_episode or predict_episode.'
            )
        self._rows.append(x)
        size = len(self._rows) * len(x)
        limits.require_within(size, limits.WINDOW_VALUES, 'Values in an episode', 'Shorten it.')
        return self.transform(np.array(self._rows)) if self._ending else None

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Summarise rows of shape (n, inputs) in one output."""
        step = np.abs(np.diff(x, axis=0)).sum(axis=0) / max(len(x) - 1, 1)
        rms = np.sqrt(np.mean(x * x, axis=0))
        sizes = np.log(np.concatenate((step, rms)) + self.floor)
        return np.concatenate((self._statistics.of(x), sizes, self._course(x), [np.log(len(x))]))

    def _course(self, x: np.ndarray) -> np.ndarray:
        """Return each part's means. A row on the edge of two parts is shared between them."""
        edges, starts = np.linspace(0, len(x), self.parts + 1)[:, None], np.arange(len(x))
        shares = np.clip(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0, 1)
        return (shares @ x).ravel() * self.parts / len(x)
