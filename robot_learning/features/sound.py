"""The statistics of sound and vibration, which `window` and `episode` share."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robot_learning.features.rate_watch import KEPT_RATES, RateBoundStage, slowest_rate, usual_rate
from robot_learning.numerics.acoustics import (
    ENVELOPE_BANDS,
    MEL_BANDS,
    envelope_spectra,
    mel_powers,
    resampled,
)
from robot_learning.settings import Number

SOUND_STATISTICS = ('mel', 'cepstra', 'envelope')
CEPSTRA = 13
_COSINES = np.cos(np.pi / MEL_BANDS * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(CEPSTRA)))
_COSINES /= np.linalg.norm(_COSINES, axis=0)
# What lies this far below the loudest band is silence. Cepstra leave out the room's noise too.
MEL_RANGE, CEPSTRA_RANGE = 1e-8, 1e-4
# In decibels below the loudest frame: where a frame begins to count, and where it counts in full.
FAINT, AUDIBLE = 35.0, 25.0
# Samples were lost where a step in time is as long as this many.
BREAK_PERIODS = 8
# Rates within this share of each other are one, and so much may be lost from what is summarised.
SAME_RATE, MOST_LOST = 0.02, 0.1
# Rows this fast are timed by a converter. The first rate is no ragged start, and it stands.
CONVERTER_HZ = 2000


class Sound(NamedTuple):
    """Rows of shape (n, channels) at a known rate, and the numbers of those that follow a loss."""

    rows: np.ndarray
    rate: float
    breaks: np.ndarray


def sound_suffixes(statistic: str, parts: int) -> list[str]:
    """Return the names of what a statistic gives for each channel."""
    if statistic == 'envelope':
        return [f'envelope{band}{kind}' for kind in ('', '_line') for band in range(ENVELOPE_BANDS)]
    if statistic == 'mel':
        kinds = '', '_deviation', '_max', '_step'
        return [f'mel{band}{kind}' for kind in kinds for band in range(MEL_BANDS)]
    courses = [f'_part{part}' for part in range(parts)] if parts > 1 else ['']
    return [f'cepstrum{n}{kind}' for kind in (*courses, '_deviation') for n in range(CEPSTRA)]


class _Spectra:
    """Each statistic is the method of its name, and has shape (channels, values)."""

    def __init__(self, sound: Sound, parts: int, floor: float) -> None:
        self._sound, self._parts, self._floor = sound, parts, floor
        self._signals = sound.rows.T.copy()
        self._signals -= self._signals.mean(axis=1, keepdims=True)

    @cached_property
    def _powers(self) -> np.ndarray:
        powers = mel_powers(self._signals, self._sound.rate, self._sound.breaks)
        return powers + self._floor**2 / MEL_BANDS

    def _logs(self, heard_range: float) -> np.ndarray:
        return np.log(self._powers + heard_range * self._powers.max(axis=(1, 2), keepdims=True))

    def mel(self) -> np.ndarray:
        logs = self._logs(MEL_RANGE)
        steps = np.abs(np.diff(logs, axis=1)).sum(axis=1) / max(logs.shape[1] - 1, 1)
        return np.hstack((logs.mean(axis=1), logs.std(axis=1), logs.max(axis=1), steps))

    def cepstra(self) -> np.ndarray:
        """Parts share out the audible frames, so neither silence nor loudness has a say."""
        cepstra = self._logs(CEPSTRA_RANGE) @ _COSINES
        levels = 10 * np.log10(self._powers.sum(axis=2))
        below = levels.max(axis=1, keepdims=True) - levels
        weights = np.clip((FAINT - below) / (FAINT - AUDIBLE), 0, 1)[:, None]
        weights /= weights.sum(axis=2, keepdims=True)
        mean = weights @ cepstra
        deviation = np.sqrt(weights @ np.square(cepstra - mean))
        cepstra[..., 0] -= mean[..., 0]
        ends, edges = weights.cumsum(axis=2), np.linspace(0, 1, self._parts + 1)[:, None]
        shares = np.maximum(np.minimum(edges[1:], ends) - np.maximum(edges[:-1], ends - weights), 0)
        course = self._parts * shares @ cepstra
        return np.concatenate((course, deviation), 1).reshape(len(cepstra), -1)

    def envelope(self) -> np.ndarray:
        return np.sqrt(np.hstack(envelope_spectra(self._signals, self._sound.rate)))


def sound_statistics(sound: Sound, names: Sequence[str], parts: int, floor: float) -> np.ndarray:
    """Return a value for each of the `sound_suffixes`, and within that for each channel."""
    spectra = _Spectra(sound, parts, floor)
    return np.hstack([getattr(spectra, name)() for name in names]).T.ravel()


class SoundStage(RateBoundStage):
    """A band is a range of hertz, so all sound is brought to one rate before it is summarised."""

    rate = Number(
        0, 'Rate that `mel`, `cepstra` and `envelope` resample to. 0 is the taught one.', low=0
    )
    # Why the latest sound got no answer. It outlasts an episode.
    _unheard = ''

    def sound_of(self, times: np.ndarray, rows: np.ndarray) -> Sound | None:
        """Return None where the rows lack too much, be it frequencies or samples."""
        steps, span = np.diff(times), times.item(-1) - times.item(0)
        if not span > 0:
            self._unheard = 'Sound needs many rows, and times that advance.'
            return None
        breaks = np.flatnonzero(steps > BREAK_PERIODS * span / len(steps))
        if (lost := steps[breaks].sum() / span) > 0.5:
            # These are rows that are timed as they come, in batches.
            breaks, lost = breaks[:0], 0.0
        # Rounding takes out the error of the times.
        rate = float(f'{(len(steps) - len(breaks)) / (span * (1 - lost)):.5g}')
        wanted = self.rate or (usual_rate(self.taught_rates) if self.taught_rates else rate)
        is_sure = rate >= CONVERTER_HZ
        self._rates.hear(wanted if is_sure else rate, times.item(0), times.item(-1), ())
        settled = is_sure or bool(self.rate) or len(self.taught_rates) == KEPT_RATES
        if rate < slowest_rate(wanted, settled=settled) or lost > MOST_LOST:
            self._unheard = _why_unheard(rate, wanted, lost)
            return None
        self._unheard, breaks = '', breaks + 1
        if abs(rate / wanted - 1) > SAME_RATE:
            rows = resampled(rows.T, max(round(len(rows) * wanted / rate), 1)).T
            breaks = np.round(breaks * wanted / rate).astype(int)
        return Sound(rows, wanted, breaks)

    def trouble(self) -> str:
        return self._unheard


def _why_unheard(rate: float, wanted: float, lost: float) -> str:
    if lost > MOST_LOST:
        return (
            'Over a tenth of the samples are missing, so there is no answer. Messages are being '
            'lost, or the sample rate is lower than it is said to be.'
        )
    rate, wanted = (float(f'{each:.3g}') for each in (rate, wanted))
    return (
        f'Sound comes at {rate:g} Hz, but the model needs {wanted:g} Hz. The upper frequencies are '
        'missing, so there is no answer. Restore the rate, or teach again with a lower `rate`.'
    )
