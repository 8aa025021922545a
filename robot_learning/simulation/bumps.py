"""Short jolts, as from a kerb or a stone under one wheel."""

import numpy as np

SECONDS = 0.25
FREQUENCY, DECAY = 14.0, 9.0  # Hz, and 1/s
# Roll, pitch and yaw rates and the three accelerations, of a middling bump at 1 m/s.
JOLT = np.array([0.7, 1.0, 0.15, -4.0, 1.5, 9.0])
# The axes whose sign depends on the wheel that is hit.
SIDED = np.array([True, False, True, False, True, False])


def bumps_at(time: np.ndarray, per_minute: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row is in a bump, and the (rows, 6) jolts at 1 m/s.

    Each period has one, drawn from the period's number, so the length of a drive changes nothing.
    """
    within, jolts = np.zeros(len(time), bool), np.zeros((len(time), 6))
    periods = (time * per_minute / 60).astype(int)
    for period in np.unique(periods).tolist() if per_minute else ():
        place, size, side = np.random.default_rng([seed, 5, period]).random(3)
        age = time - (period + 0.1 + 0.6 * place) * 60 / per_minute
        own = (age >= 0) & (age < SECONDS)
        ringing = np.exp(-DECAY * age[own]) * np.cos(2 * np.pi * FREQUENCY * age[own])
        jolts[own] = np.outer(ringing, (0.7 + 0.6 * size) * JOLT * np.where(SIDED, 2 * side - 1, 1))
        within |= own
    return within, jolts
