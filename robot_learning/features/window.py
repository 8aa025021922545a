"""Summarise the last stretch of each channel."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap
from struct import pack

import numpy as np

from robot_learning import limits
from robot_learning.features.base import Pushed
from robot_learning.features.sound import (
    MOST_LOST,
    SOUND_STATISTICS,
    SoundStage,
    sound_statistics,
    sound_suffixes,
)
from robot_learning.features.window_statistics import STATISTICS, WindowStatistics
from robot_learning.settings import Integer, Names, Number

# Seconds since 1970 are only good to about a microsecond in a float.
TIME_SLACK = 1e-5
# Windows are summarised together up to this many values, which stay in the processor's cache.
BATCH_VALUES = 2**14


class Window(SoundStage):
    """Statistics of each channel over a sliding stretch of time.

    >>> window = Window(['x'], seconds=2, statistics=['mean', 'max'])
    >>> window.push(0.0, [1.0]), window.push(1.0, [3.0])
    (None, array([2., 3.]))
    """

    seconds = Number(1.0, 'Length of the window.', above=0, high=limits.WINDOW_SECONDS)
    every = Number(0.2, 'Seconds between samples. 0 gives one for each row.', low=0)
    statistics = Names(
        ('mean', 'log_deviation', 'bands'),
        'What to compute for each channel.',
        options=(*STATISTICS, *SOUND_STATISTICS),
    )
    bands = Integer(8, 'Equal frequency bands, up to half the row rate.', low=1, high=256)
    parts = Integer(1, 'Equal parts of what is audible, each with its `cepstra`.', low=1, high=256)
    floor = Number(1e-6, 'A deviation below this counts as still, in sensor units.', above=0)

    def setup(self) -> None:
        super().setup()
        self.statistics = tuple(dict.fromkeys(self.statistics)) or ('mean',)
        self.reset_caches()
        suffixes = [each for name in self._of_sound for each in sound_suffixes(name, self.parts)]
        self.outputs = self._statistics.outputs + [
            f'{column}:{suffix}' for suffix in suffixes for column in self.inputs
        ]

    def reset_caches(self) -> None:
        self._of_sound = [name for name in self.statistics if name in SOUND_STATISTICS]
        others = [name for name in self.statistics if name not in SOUND_STATISTICS]
        self._statistics = WindowStatistics(self.inputs, others, self.bands, self.floor)
        self._pack_row = partial(pack, f'{len(self.inputs)}d')

    def clear_stream(self) -> None:
        super().clear_stream()
        # Packing tuples into bytes, many at once, is far quicker than writing each into an array.
        self._values = bytearray()
        self._unpacked: list[tuple[float, ...]] = []
        self._times = array('d')
        self._slack = TIME_SLACK
        self._room = 64
        self._due = -math.inf
        self._oldest = 0.0
        # The time of the latest window that had enough rows, and the rows of those since.
        self._enough_at, self._too_few = -math.inf, 0

    @property
    def oldest(self) -> float:
        """The time of the first row in the latest output."""
        return self._oldest

    @property
    def due(self) -> float:
        """No row before this time gives an output."""
        return self._due

    @property
    def needs_seconds(self) -> bool:
        return True

    def echoes(self, period: float) -> int:
        return int(self.seconds / max(self.every, period)) + 2

    def trouble(self) -> str:
        if rates := self._rates.other_rate:
            if rates[0] > rates[1]:
                return f'{self._rates.trouble()} Windows are thinned to that rate.'
            return (
                f'{self._rates.trouble()} The upper frequencies are missing, so there is no '
                'answer. Restore the rate, or teach a new model.'
            )
        if self._too_few:
            return (
                f'A window holds too few rows: {self._too_few}, where its statistics need '
                f'{self._statistics.least_rows}. Raise `seconds`, lower `bands`, or check the '
                "rows' times."
            )
        return super().trouble()

    def push(self, time: float, x: np.ndarray | Sequence[float]) -> np.ndarray | None:
        times = self._times
        if len(times) == self._room:
            self._make_room(time)
        if type(x) is tuple:
            self._unpacked.append(x)
        else:
            self._pack()
            self._values += np.asarray(x, float).tobytes()
        times.append(time)
        if time < self._due:
            return None
        window = self._window_ending_at(time)
        if window is None:
            return None
        return self._summary_of_sound(window) if self._of_sound else self._statistics.of(window)

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        positions, starts = [], []
        outputs = [np.zeros((0, len(self.outputs)))]
        batch: list[np.ndarray] = []
        for position, window in self._windows_in(np.asarray(times, dtype=float), rows):
            if not self._of_sound:
                batch.append(window)
            elif (summary := self._summary_of_sound(window)) is not None:
                outputs.append(summary[None])
            else:
                continue
            positions.append(position)
            starts.append(self._oldest)
            if learning:
                self.taught()
            if len(batch) * window.size >= BATCH_VALUES:
                outputs.append(self._statistics.of_each(batch))
                batch.clear()
        if batch:
            outputs.append(self._statistics.of_each(batch))
        return Pushed(np.array(positions, dtype=int), np.concatenate(outputs), np.array(starts))

    def _windows_in(self, times: np.ndarray, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Take in the rows, all those up to the next window at once. Give it with its last row."""
        self._pack()
        rows, taken = np.asarray(rows, dtype=float), 0
        while taken < len(times):
            if len(self._times) == self._room:
                self._make_room(times.item(taken))
            due = max(int(times.searchsorted(self._due)), taken)
            end = min(due + 1, taken + self._room - len(self._times), len(times))
            self._times.frombytes(times[taken:end].tobytes())
            self._values += rows[taken:end].tobytes()
            taken = end
            if due < end and (window := self._window_ending_at(times.item(due))) is not None:
                yield due, window

    def _window_ending_at(self, time: float) -> np.ndarray | None:
        """Return the rows to summarise, if they fill a window, and plan the next."""
        times = self._times
        count = len(times)
        period = (time - times[0]) / (count - 1 or 1)
        if count * period < self.seconds - 0.5 * period:
            # However the next rows come, they cannot fill it sooner.
            self._due = times[0] + self.seconds / (1 + 1.5 / count) - TIME_SLACK
            return None
        self._slack = min(TIME_SLACK, 0.25 * period)
        # Half a period of slack keeps jitter in the stamps from changing the rate or the length.
        self._due = time + self.every - 0.5 * period
        first = min(self._first_inside(time + min(0.5 * period, 0.25 * self.seconds)), count - 1)
        self._oldest = times[first]
        self._pack()
        width = len(self.inputs)
        rows = np.frombuffer(self._values[8 * width * first :]).reshape(-1, width)
        self._check_rows(len(rows), time)
        is_thinned = self._statistics.depend_on_rate and not self._of_sound
        return self._at_taught_rate(rows, first) if is_thinned else rows

    def _summary_of_sound(self, rows: np.ndarray) -> np.ndarray | None:
        times = np.frombuffer(self._times[-len(rows) :])
        # A window that begins in a gap is short, though its rows show no break.
        if times[-1] - times[0] < (1 - MOST_LOST) * self.seconds:
            return None
        if (sound := self.sound_of(times, rows)) is None:
            return None
        spectra = sound_statistics(sound, self._of_sound, self.parts, self.floor)
        if not self._statistics.outputs:
            return spectra
        return np.concatenate((self._statistics.of(sound.rows), spectra))

    def _pack(self) -> None:
        self._values += b''.join(starmap(self._pack_row, self._unpacked))
        self._unpacked.clear()

    def _check_rows(self, count: int, time: float) -> None:
        if count >= self._statistics.least_rows:
            self._enough_at, self._too_few = time, 0
        elif not self._too_few and time - self._enough_at > 2 * self.seconds:
            self._too_few = count

    def _at_taught_rate(self, rows: np.ndarray, first: int) -> np.ndarray | None:
        """Take the nearest row for each taught one. Filtering would change the level of noise."""
        times, before = self._times, max(first - 1, 0)
        span = times[-1] - times[before]
        rate = (len(times) - 1 - before) / span if span else 0.0
        self._rates.hear(rate, times[before], times[-1], self.taught_rates)
        if self._rates.is_too_slow(self.taught_rates):
            return None
        if self._rates.other_rate is None:
            return rows
        count = max(round(self._rates.other_rate[1] * self.seconds), 1)
        return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]

    def _first_inside(self, time: float) -> int:
        return bisect_right(self._times, time - self.seconds + self._slack)

    def _make_room(self, time: float) -> None:
        # One row beyond the window stays, as the proof that the window is full.
        first, width = max(self._first_inside(time) - 1, 0), len(self.inputs)
        kept = len(self._times) - first
        remedy = 'Shorten `seconds`, or limit `columns`.'
        limits.require_within(kept * width, limits.WINDOW_VALUES, 'Values in a window', remedy)
        self._pack()
        del self._times[:first], self._values[: 8 * width * first]
        self._room = 2 * kept + 256

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Summarise rows of shape (n, inputs) in one output."""
        return self._statistics.of(x)
