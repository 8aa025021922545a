"""Summarise a whole grasp, insertion, gesture or word in one sample."""

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.features.base import Pushed
from robot_learning.features.sound import (
    SOUND_STATISTICS,
    SoundStage,
    sound_statistics,
    sound_suffixes,
)
from robot_learning.features.window_statistics import WindowStatistics
from robot_learning.settings import Integer, Names, Number

STATISTICS = ('mean', 'log_deviation', 'min', 'max')


class Episode(SoundStage):
    """Statistics of each channel over an episode of any length, and its course in a few parts.

    >>> stage = Episode(['force'], parts=2)
    >>> stage.begin()
    >>> stage.push(0.0, np.array([1.0]))
    >>> stage.end_with_next_row()
    >>> dict(zip(stage.outputs, stage.push(1.0, np.array([3.0])).tolist()))['force:part1']
    3.0
    """

    statistics = Names(
        ('levels',), 'What to compute for each channel.', options=('levels', *SOUND_STATISTICS)
    )
    parts = Integer(
        4, 'Equal parts of an episode, each with its mean or its `cepstra`.', low=1, high=256
    )
    floor = Number(1e-6, 'A deviation below this counts as still, in sensor units.', above=0)

    def setup(self) -> None:
        super().setup()
        self.statistics = tuple(dict.fromkeys(self.statistics)) or ('levels',)
        self.reset_caches()
        self.outputs = []
        if 'levels' in self.statistics:
            parts = (f'part{n}' for n in range(self.parts))
            self.outputs += self._named([*STATISTICS, 'log_step', 'log_rms', *parts])
            self.outputs.append('episode:log_rows')
        for name in self._of_sound:
            self.outputs += self._named(sound_suffixes(name, self.parts))

    def _named(self, suffixes: list[str]) -> list[str]:
        return [f'{column}:{suffix}' for suffix in suffixes for column in self.inputs]

    def reset_caches(self) -> None:
        self._statistics = WindowStatistics(self.inputs, STATISTICS, floor=self.floor)
        self._of_sound = [name for name in self.statistics if name in SOUND_STATISTICS]

    @property
    def needs_seconds(self) -> bool:
        return bool(self._of_sound)

    def clear_stream(self) -> None:
        super().clear_stream()
        self._times: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self._size = 0
        self._open = self._ending = False

    def begin(self) -> None:
        self.clear_stream()
        self._open = True

    def end_with_next_row(self) -> None:
        self._ending = True

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        self._keep(np.array([time]), np.array([x]))
        if not self._ending:
            return None
        rows = np.concatenate(self._rows)
        if not self._of_sound:
            return self.transform(rows)
        if (sound := self.sound_of(np.concatenate(self._times), rows)) is None:
            return None
        levels = self.transform(sound.rows) if 'levels' in self.statistics else np.empty(0)
        return np.append(levels, sound_statistics(sound, self._of_sound, self.parts, self.floor))

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        if self._ending:
            return super().push_many(times, rows, learning)
        self._keep(times, rows)
        return Pushed.for_last_rows(times, np.empty((0, len(self.outputs))))

    def _keep(self, times: np.ndarray, rows: np.ndarray) -> None:
        if not self._open:
            raise RobotLearningError(
                'This model answers whole episodes. Use step_episode or predict_episode.'
            )
        self._size += rows.size
        what = 'Values in an episode'
        limits.require_within(self._size, limits.WINDOW_VALUES, what, 'Shorten it.')
        self._times.append(times)
        # Sums round by the order in memory, which must not depend on how the rows came.
        self._rows.append(np.ascontiguousarray(rows))

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Return the `levels` of rows of shape (n, inputs)."""
        step = np.abs(np.diff(x, axis=0)).sum(axis=0) / max(len(x) - 1, 1)
        rms = np.sqrt(np.mean(x * x, axis=0))
        sizes = np.log(np.concatenate((step, rms)) + self.floor)
        return np.concatenate((self._statistics.of(x), sizes, self._course(x), [np.log(len(x))]))

    def _course(self, x: np.ndarray) -> np.ndarray:
        """Return each part's means. A row on the edge of two parts is shared between them."""
        edges, starts = np.linspace(0, len(x), self.parts + 1)[:, None], np.arange(len(x))
        shares = np.clip(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0, 1)
        return (shares @ x).ravel() * self.parts / len(x)
