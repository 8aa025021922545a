"""Spectra of sound and vibration. Signals have shape (channels, n), and are evenly sampled."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import ifft, irfft, next_fast_len, rfft

MEL_BANDS, ENVELOPE_BANDS = 40, 48
FRAME_SECONDS, FRAMES_OVER_A_ROW, LEAST_FRAME = 0.025, 2.5, 128
# Above this share of the rate, the anti-aliasing filters of two devices differ.
TOP_SHARE = 0.45
# Knocks ring above this share of the rate. Below it, a shaft's own tones would drown them.
RINGING_SHARE = 0.125
# The rates of knocking, in Hz. Where the rows are too slow for them, both ends are scaled down.
SLOWEST_KNOCKS, FASTEST_KNOCKS = 10.0, 500.0


def resampled(signals: np.ndarray, count: int) -> np.ndarray:
    """Return `count` samples over the same time, without the frequencies that they cannot hold.

    >>> resampled(np.array([[2.0, 0.0, 2.0, 0.0, 2.0, 0.0]]), 3).round(6).tolist()
    [[1.0, 1.0, 1.0]]
    """
    return irfft(rfft(signals), count) * (count / signals.shape[1])


def _triangles(edges: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return weights of shape (frequencies, bands). A band narrower than a bin is widened."""
    centres, spacing = edges[1:-1], frequencies[1]
    widths = np.maximum(np.diff(edges), spacing)
    offsets = frequencies[:, None] - centres
    return np.maximum(1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:]), 0)


@lru_cache(maxsize=8)
def _mel_filters(rate: float, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a frame's taper, and the weights that give each band's share of the variance."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(TOP_SHARE * rate / 700), MEL_BANDS + 2))
    taper, size = np.hanning(length + 2)[1:-1], next_fast_len(length, real=True)
    weights = _triangles(edges, np.arange(size // 2 + 1) * rate / size)
    return taper, weights * 2 / (size * taper @ taper)


def mel_powers(signals: np.ndarray, rate: float, breaks: np.ndarray) -> np.ndarray:
    """Return the power in each mel band of each short frame, as (channels, frames, bands).

    Samples were lost just before each of the `breaks`. A frame across one would hear a click.
    """
    length = max(round(FRAME_SECONDS * rate), LEAST_FRAME)
    if signals.shape[1] < length:
        signals = np.pad(signals, ((0, 0), (0, length - signals.shape[1])))
    starts = np.arange(0, signals.shape[1] - length + 1, round(length / FRAMES_OVER_A_ROW))
    whole = breaks.searchsorted(starts, 'right') == breaks.searchsorted(starts + length)
    taper, weights = _mel_filters(rate, length)
    frames = sliding_window_view(signals, length, axis=1)[:, starts[whole if whole.any() else ...]]
    spectra = rfft(frames * taper, next_fast_len(length, real=True))
    return (np.square(spectra.real) + np.square(spectra.imag)) @ weights


def envelope_shares(signals: np.ndarray, rate: float) -> np.ndarray:
    """Return how the beat of each channel's loudness is shared among (channels, bands).

    A damaged bearing or gear knocks at a rate that its geometry sets, whatever rings in answer.
    """
    size = next_fast_len(max(signals.shape[1], LEAST_FRAME), real=True)
    ringing = rfft(signals, size)[:, int(RINGING_SHARE * size) : int(TOP_SHARE * size)]
    # The size of a one-sided spectrum's inverse is the envelope. The root tames a single jolt.
    envelope = np.cbrt(np.abs(ifft(ringing, next_fast_len(size // 2))))
    heard = envelope[:, : max(envelope.shape[1] * signals.shape[1] // size, 1)]
    beats = (heard - heard.mean(axis=1, keepdims=True)) * np.hanning(heard.shape[1])
    weights = _knock_filters(rate, size)
    powers = np.square(np.abs(rfft(beats, envelope.shape[1])[:, : len(weights)])) @ weights
    return powers / (powers.sum(axis=1, keepdims=True) + 1e-300)


@lru_cache(maxsize=8)
def _knock_filters(rate: float, size: int) -> np.ndarray:
    """Bands of equal ratio, 8% apart, so that a small change of speed moves a line little."""
    fastest = min(FASTEST_KNOCKS, RINGING_SHARE * rate)
    edges = np.geomspace(fastest * SLOWEST_KNOCKS / FASTEST_KNOCKS, fastest, ENVELOPE_BANDS + 2)
    return _triangles(edges, np.arange(int(fastest * size / rate) + 2) * rate / size)
