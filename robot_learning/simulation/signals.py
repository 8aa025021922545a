"""Random signals that are the same however they are cut into blocks."""

import numpy as np


class Resonance:
    """Gaussian noise of unit variance with one spectral peak, at any sampling rate."""

    def __init__(self, channels: int, random: np.random.Generator) -> None:
        self._random = random
        self._channels = channels
        self._last = self._white(1)

    def sample(self, rows: int, rate: float, frequency: float, bandwidth: float) -> np.ndarray:
        """Return the next (rows, channels) values. Frequencies are in Hz."""
        # z[n] = p z[n-1] + sqrt(1 - |p|²) w[n] samples a damped oscillator exactly. Its state is
        # its output, so the pole may change between blocks without a transient.
        pole = np.exp(np.pi * complex(-bandwidth, 2 * frequency) / rate)
        values = np.sqrt(1 - abs(pole) ** 2) * self._white(rows)
        values[:1] += pole * self._last
        # Each pass doubles how far back the sum reaches. scipy.signal.lfilter does the same, but
        # importing it would be most of the node's start-up time.
        reach = 1
        while reach < rows and abs(pole) > 1e-16:
            values[reach:] += pole * values[:-reach]
            reach, pole = 2 * reach, pole**2
        self._last = values[-1:]
        return values.real

    def _white(self, rows: int) -> np.ndarray:
        return self._random.standard_normal((rows, 2 * self._channels)).view(complex)


class Meander:
    """A smooth curve between -1 and 1: sines whose periods share no small multiple."""

    def __init__(self, periods: tuple[float, ...], random: np.random.Generator) -> None:
        self._pulsations = 2 * np.pi / np.array(periods)
        self._phases = random.uniform(0, 2 * np.pi, len(periods))

    def at(self, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the curve and its slope."""
        angles = time[:, None] * self._pulsations + self._phases
        return np.sin(angles).mean(axis=1), (np.cos(angles) * self._pulsations).mean(axis=1)
