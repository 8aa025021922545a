"""Spectra of sound and vibration. Signals have shape (channels, n), and are evenly sampled.

scipy.fft is imported when used, since it would add a tenth of a second to the start of every node.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MEL_BANDS, ENVELOPE_BANDS = 40, 48
FRAME_SECONDS, FRAMES_OVER_A_ROW, LEAST_FRAME = 0.025, 2.5, 128
# So many frames stay in the processor's cache.
FRAMES_AT_ONCE = 24
# Above this share of the rate, the anti-aliasing filters of two devices differ.
TOP_SHARE = 0.45
# Knocks ring above this share of the rate. Below it, a shaft's own tones would drown them.
RINGING_SHARE, WHITENED_SHARE = 0.125, 0.02
# The noise around a line is taken from this share of the envelope's spectrum.
NOISE_SHARE = 0.07
TINY = 1e-200
# The rates of knocking, in Hz. Where the rows are too slow for them, both ends are scaled down.
SLOWEST_KNOCKS, FASTEST_KNOCKS = 10.0, 500.0


def resampled(signals: np.ndarray, count: int) -> np.ndarray:
    """Return `count` samples over the same time, without the frequencies that they cannot hold.

    >>> resampled(np.array([[2.0, 0.0, 2.0, 0.0, 2.0, 0.0]]), 3).round(6).tolist()
    [[1.0, 1.0, 1.0]]
    """
    from scipy.fft import irfft, rfft

    return irfft(rfft(signals), count) * (count / signals.shape[1])


def _triangles(edges: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return weights of shape (frequencies, bands). A band narrower than a bin is widened."""
    centres, spacing = edges[1:-1], frequencies[1]
    widths = np.maximum(np.diff(edges), spacing)
    offsets = frequencies[:, None] - centres
    return np.maximum(1 - np.maximum(-offsets / widths[:-1], offsets / widths[1:]), 0)


@lru_cache(maxsize=8)
def _mel_filters(rate: float, length: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a frame's taper, and the weights that give each band's share of the variance."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(TOP_SHARE * rate / 700), MEL_BANDS + 2))
    taper = np.hanning(length + 2)[1:-1]
    weights = _triangles(edges, np.arange(size // 2 + 1) * rate / size)
    weights *= 2 / (size * taper @ taper)
    return taper.astype(np.float32), weights.astype(np.float32)


def mel_powers(signals: np.ndarray, rate: float, breaks: np.ndarray) -> np.ndarray:
    """Return the power in each mel band of each short frame, as (channels, frames, bands).

    Samples were lost just before each of the `breaks`. A frame across one would hear a click.
    """
    from scipy.fft import next_fast_len, rfft

    length = max(round(FRAME_SECONDS * rate), LEAST_FRAME)
    if signals.shape[1] < length:
        signals = np.pad(signals, ((0, 0), (0, length - signals.shape[1])))
    starts = np.arange(0, signals.shape[1] - length + 1, round(length / FRAMES_OVER_A_ROW))
    whole = breaks.searchsorted(starts, 'right') == breaks.searchsorted(starts + length)
    padded = next_fast_len(length, real=True)
    taper, weights = _mel_filters(rate, length, padded)
    starts = starts[whole] if whole.any() else starts
    powers = np.empty((len(signals), len(starts), MEL_BANDS))
    for signal, own in zip(signals, powers):
        # 32 bits are twice as quick. At unit size their squares cannot overflow.
        size = np.abs(signal).max() or 1.0
        frames = sliding_window_view((signal / size).astype(np.float32), length)
        for first in range(0, len(starts), FRAMES_AT_ONCE):
            some = slice(first, first + FRAMES_AT_ONCE)
            spectra = rfft(frames[starts[some]] * taper, padded)
            own[some] = (np.square(spectra.real) + np.square(spectra.imag)) @ weights
        own *= size * size
    return powers


def envelope_spectra(signals: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return how the beat of the loudness is shared among (channels, bands), in two ways.

    A damaged bearing or gear knocks at a rate that its geometry sets, whatever rings in answer.
    The first shares are of the power. The second are of each band's sharpest line over the noise
    around it, with all pitches made equally loud, so that faint knocks show beside loud ringing.
    """
    from scipy.fft import ifft, next_fast_len, rfft
    from scipy.ndimage import uniform_filter1d

    length = signals.shape[1]
    size = next_fast_len(max(length, LEAST_FRAME), real=True)
    spectrum, weights = rfft(signals, size)[:, : int(TOP_SHARE * size)], _knock_filters(rate, size)

    def beats(band: np.ndarray, exponent: float) -> np.ndarray:
        # The size of a one-sided spectrum's inverse is the envelope.
        envelope = np.abs(ifft(band, count := next_fast_len(size // 2))) ** exponent
        heard = envelope[:, : max(count * length // size, 1)]
        tapered = (heard - heard.mean(axis=1, keepdims=True)) * np.hanning(heard.shape[1])
        return np.square(np.abs(rfft(tapered, count)[:, : len(weights)])) + TINY

    # The root tames a single jolt.
    powers = beats(spectrum[:, int(RINGING_SHARE * size) :], 1 / 3) @ weights
    whitened = spectrum[:, int(WHITENED_SHARE * size) :]
    logs = np.log(beats(whitened / (np.abs(whitened) + TINY), 1))
    prominences = np.exp(logs - uniform_filter1d(logs, int(NOISE_SHARE * len(weights)) | 1))
    lines = np.array([(own[:, None] * weights).max(axis=0) for own in prominences])
    return powers / powers.sum(axis=1, keepdims=True), lines / lines.sum(axis=1, keepdims=True)


@lru_cache(maxsize=8)
def _knock_filters(rate: float, size: int) -> np.ndarray:
    """Bands of equal ratio, 8% apart, so that a small change of speed moves a line little."""
    fastest = min(FASTEST_KNOCKS, RINGING_SHARE * rate)
    edges = np.geomspace(fastest * SLOWEST_KNOCKS / FASTEST_KNOCKS, fastest, ENVELOPE_BANDS + 2)
    return _triangles(edges, np.arange(int(fastest * size / rate) + 2) * rate / size)
