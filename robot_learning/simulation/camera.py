"""What the simulated robot sees of the ground ahead of it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from robot_learning.simulation.surfaces import SURFACES

HEIGHT, WIDTH = 120, 160
# The robot reaches the ground at the bottom and at the top of the picture after these seconds.
NEAREST_SECONDS, FARTHEST_SECONDS = 1.8, 4.0
TEXTURE_SIDE, TEXELS_A_METRE = 256, 120
# Each surface's colour, the size of its grain in texels, and the contrast of that grain.
LOOKS = {
    'asphalt': ((88, 88, 92), 0.7, 0.16),
    'tile': ((168, 160, 150), 12.0, 0.03),
    'gravel': ((128, 122, 114), 2.2, 0.34),
    'grass': ((84, 118, 58), 1.1, 0.26),
    'sand': ((186, 164, 122), 5.0, 0.07),
}


def view(time: float, metres: float, surface_at: Callable[[float], str]) -> np.ndarray:
    """Return (height, width, 3) bytes of RGB, after that long and that far a drive."""
    # In perspective, equal steps up the picture are equal steps in 1 / distance.
    ahead = 1 / np.linspace(1 / FARTHEST_SECONDS, 1 / NEAREST_SECONDS, HEIGHT)
    kinds = [list(SURFACES).index(surface_at(time + seconds)) for seconds in ahead.tolist()]
    along = (metres + ahead) * TEXELS_A_METRE
    across = np.outer(ahead / NEAREST_SECONDS, np.arange(WIDTH) - WIDTH / 2) + 17 * metres
    rows, columns = (np.floor(each).astype(int) % TEXTURE_SIDE for each in (along, across))
    pixels = _textures()[np.array(kinds)[:, None], rows[:, None], columns]
    # Clouds pass, so that brightness alone tells little.
    light = 1 + 0.2 * np.sin(0.37 * time) + 0.1 * np.sin(1.3 * time)
    noise = np.random.default_rng(round(1000 * time)).normal(0, 2, (HEIGHT, WIDTH, 1))
    return np.clip(light * pixels + noise, 0, 255).astype(np.uint8)


@cache
def _textures() -> np.ndarray:
    """Noise that is smoothed by way of its spectrum repeats without a seam."""
    random, textures = np.random.default_rng(0), []
    frequency = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(TEXTURE_SIDE)]))
    for name in SURFACES:
        colour, grain, contrast = LOOKS[name]
        spectrum = np.fft.fft2(random.normal(size=frequency.shape))
        noise = np.fft.ifft2(spectrum * np.exp(-2 * (np.pi * grain * frequency) ** 2)).real
        shade = 1 + 1.5 * contrast * np.tanh(noise / noise.std())
        if name == 'tile':
            joints = np.arange(TEXTURE_SIDE) % 32 < 2
            shade[joints[:, None] | joints] = 0.55
        textures.append(shade[..., None] * colour)
    return np.array(textures, np.float32)
