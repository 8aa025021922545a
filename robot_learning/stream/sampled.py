"""Samples that come many at a time, as sound does: their channels, and the time of each."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.stream.blocks import Burst

# Stamps that step back by more than this have started over.
RESTART_SECONDS = 0.5
# Samples were lost if a message is later than the others by this share of its length.
LOST_SHARE = 0.5
# In seconds a second: how fast a delay is forgotten, and how fast the count gives way to stamps.
FORGETTING, SLEW = 1e-3, 5e-4
# The count gives way once it is this many seconds ahead.
MOST_AHEAD = 0.01
# The rate is doubted if so many seconds of samples come in less than this share of that time.
DOUBT_SECONDS, DOUBT_SHARE = 5.0, 0.75


def channel_names(name: str, count: int, known: Sequence[str] = ()) -> list[str]:
    """Return the columns of a source, which are a model's `known` ones if one of them is mono.

    >>> channel_names('audio', 2), channel_names('audio', 2, known=['audio'])
    (['audio[0]', 'audio[1]'], ['audio'])
    """
    own = [name] if count == 1 else [f'{name}[{number}]' for number in range(count)]
    theirs = [column for column in known if column == name or column.startswith(f'{name}[')]
    return theirs if theirs and 1 in (count, len(theirs)) else own


def in_channels(rows: np.ndarray, count: int) -> np.ndarray:
    """Mix rows of shape (n, channels) down to mono, or spread mono over `count` channels."""
    if rows.shape[1] == count:
        return rows
    if 1 not in (count, rows.shape[1]):
        raise RobotLearningError(f'The channels have changed from {count} to {rows.shape[1]}.')
    return (sum(rows.T) / rows.shape[1])[:, None].repeat(count, axis=1)


class SampleClock:
    """Counts samples at their rate, since stamps jitter by far more than a sample's period.

    Lost messages leave a hole in the times. So does a delay longer than any lately, which cannot
    be told from a loss when it happens.
    """

    def __init__(self, topic: str, warn: Callable[[str], None]) -> None:
        self._topic, self._warn = topic, warn
        # The time of sample 0, its rate, and how many samples have come since.
        self._origin, self._rate, self._count = 0.0, 0.0, 0
        # How late the latest of the recent messages was on the count, in seconds. At most 0.
        self._latest = 0.0
        self._given, self._received = math.inf, -math.inf
        # A message's time, and the seconds of samples since.
        self._watched_from = self._watched = 0.0

    def burst(self, stamp: float | None, received: float, rows: np.ndarray, rate: float) -> Burst:
        """A stamp is the time of a message's first sample."""
        seconds, numbers = len(rows) / rate, np.arange(len(rows))
        given = received - seconds if stamp is None else stamp
        if given < self._given - RESTART_SECONDS - seconds:
            self._origin, self._count, self._latest = given, 0, 0.0
            self._watched_from, self._watched = given, 0.0
        else:
            self._follow(given, seconds, rate)
        self._watch_rate(given, seconds, rate)
        self._rate = rate * (1 + SLEW) if self._latest < -MOST_AHEAD and self._rate else rate
        stamps = self._origin + (self._count + numbers) / self._rate
        arrivals = np.maximum(received - numbers[::-1] / rate, min(self._received, received))
        self._count, self._given, self._received = self._count + len(rows), given, received
        return Burst(stamps, arrivals, rows)

    def _follow(self, given: float, seconds: float, rate: float) -> None:
        counted = self._origin + self._count / self._rate
        lost = given - counted - self._latest
        if lost > LOST_SHARE * seconds:
            self._origin, self._count = counted + lost, 0
            return
        self._latest = min(self._latest + max(lost, -FORGETTING * seconds), 0.0)
        if rate != self._rate or self._latest < -MOST_AHEAD:
            self._origin, self._count = counted, 0

    def _watch_rate(self, given: float, seconds: float, rate: float) -> None:
        if self._watched >= DOUBT_SECONDS:
            if given - self._watched_from < DOUBT_SHARE * self._watched:
                self._warn(
                    f'By their times, the messages on {self._topic} hold more than {rate:g} '
                    'samples a second. Check the rate, the channels and the sample format.'
                )
            self._watched_from, self._watched = given, 0.0
        self._watched += seconds
