"""Judge each cycle of a repeated program by its whole shape, as the stage `episode` gives it."""

from collections.abc import Mapping, Sequence

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.classifier import FaultClassifier, NormalValues, learn_faults
from robot_learning.models.faults.frames import CONSTANT, CYCLES
from robot_learning.models.faults.names import COUNTER, named
from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

# The cycles that a fit needs, and that it waits for while learning is on.
LEAST_CYCLES, WANTED_CYCLES = 10, 40
FOLDS = 5
# A few cycles show the variance at each point badly, so this much of its column's mean is added.
POOLING = 2.0
# The least deviation of a logarithm, of a level as a share of its column's swing in a cycle, and of
# a column that never changed as a share of its size or of 1.
LOG_DEVIATION, SWING_DEVIATION, CONSTANT_DEVIATION = 0.05, 0.002, 0.05
# Healthy cycles differ in a few ways, as the machine warms or its load changes. A cycle may go
# further along those axes than any taught one, up to so many deviations.
MOST_AXES, CYCLES_AN_AXIS, AXIS_REACH = 4, 5, 8.0
# A column drifts if its mean has this correlation with the number of the cycle.
DRIFT_CORRELATION = 0.9
# It may then go anywhere, but not by this many times its taught range at once. A clock may.
JUMP_RANGES = 2.0
# A limit is this many times the greatest held-out signal, or than the least peak and RMS.
MARGIN, LEAST_SIGNALS = 2.3, ((2.5,), (1.0,))
# Up to this share of the cycles are left out, if they are so many times as far out as most.
GLITCH_SHARE, GLITCH_GAP = 0.1, 6.0


class Shape(Saved):
    """The usual cycle. A column's signals are the peak and the RMS of its residuals."""

    saved = fields(
        *('owners', 'logs', 'drifting', 'most_jump'),
        *('centres', 'deviations', 'axes', 'reach', 'limits'),
    )
    # A row for each signal, set once the shape has been fitted.
    limits: np.ndarray

    def __init__(self, cycles: np.ndarray, names: Sequence[str]) -> None:
        columns, _, statistics = zip(*(name.rpartition(':') for name in names))
        # The number of the column that each value comes from, and whether it is a logarithm.
        self.owners = np.unique(columns, return_inverse=True)[1]
        self.logs = np.array([statistic.startswith('log_') for statistic in statistics])
        self.reset_caches()
        means, order = self._column_means(cycles), np.linspace(-1, 1, len(cycles))
        trend = np.abs(order @ means) / (len(order) * order.std())
        self.drifting = trend > DRIFT_CORRELATION * means.std(axis=0) + CONSTANT * np.abs(means[0])
        # Its steps from row to row do not drift, and show a sensor that is stuck or noisy.
        self.drifting &= np.array(statistics) != 'log_step'
        may_jump = ~self.drifting | named(COUNTER, columns)
        self.most_jump = np.where(may_jump, LARGEST_VALUE, JUMP_RANGES * np.ptp(means, axis=0))

    def reset_caches(self) -> None:
        self._order = np.argsort(self.owners, kind='stable')
        self._counts = np.bincount(self.owners)
        self._starts = self._counts.cumsum() - self._counts

    def _by_column(self, reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduce.reduceat(values[..., self._order], self._starts, axis=-1)

    def _column_means(self, values: np.ndarray) -> np.ndarray:
        """Return for each value the mean of its column's levels."""
        counts = np.maximum(np.bincount(self.owners, ~self.logs), 1)
        return (self._by_column(np.add, values * ~self.logs) / counts)[..., self.owners]

    def _steadied(self, cycles: np.ndarray) -> np.ndarray:
        """Of a column that drifts, such as a temperature or a clock, only the course counts."""
        return cycles - self.drifting * np.where(self.logs, cycles, self._column_means(cycles))

    def fit(self, cycles: np.ndarray) -> None:
        values = self._steadied(cycles)
        centre, variances = values.mean(axis=0), values.var(axis=0)
        level, pooled = self._column_means(centre), self._column_means(variances)
        swing = self._column_means((centre - level) ** 2)
        least = POOLING * pooled + SWING_DEVIATION**2 * swing
        constant = pooled + swing <= (CONSTANT * level) ** 2
        least[constant] = (CONSTANT_DEVIATION * np.maximum(np.abs(level[constant]), 1)) ** 2
        variances = np.where(
            self.logs, (1 + POOLING) * variances + LOG_DEVIATION**2, variances + least
        )
        self.centres, self.deviations = centre[None], np.sqrt(variances)
        scaled, count = self.scaled(cycles), min(MOST_AXES, len(cycles) // CYCLES_AN_AXIS)
        _, lengths, axes = np.linalg.svd(scaled, full_matrices=False)
        self.axes, self.reach = (
            axes[:count].copy(),
            AXIS_REACH * lengths[:count] / len(cycles) ** 0.5,
        )

    def allow(self, cycles: np.ndarray) -> None:
        """Take each of these for another usual cycle."""
        self.centres = np.vstack([self.centres, self._steadied(cycles)])

    def scaled(self, cycles: np.ndarray) -> np.ndarray:
        return (self._steadied(cycles) - self.centres[0]) / self.deviations

    def jumps(self, cycle: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Return for each value the share of its limit by which its column's mean has moved."""
        return np.abs(self._column_means(cycle - before)) / self.most_jump

    def signals(self, cycles: np.ndarray) -> np.ndarray:
        """Return (n, 2, columns): for n cycles and one centre, or one cycle and n centres."""
        scaled = (self._steadied(cycles) - self.centres) / self.deviations
        sizes = np.abs(scaled - (scaled @ self.axes.T).clip(-self.reach, self.reach) @ self.axes)
        rms = np.sqrt(self._by_column(np.add, sizes * sizes) / self._counts)
        return np.stack([self._by_column(np.maximum, sizes), rms], axis=1)


def _learn_shape(cycles: np.ndarray, names: Sequence[str]) -> Sliced[tuple[Shape, int]]:
    """Also count the wild cycles that were left out."""
    shape, held_out = yield from _held_out(cycles, names)
    worst = held_out.max(axis=(1, 2))
    wild = worst > max(GLITCH_GAP * np.median(worst), np.quantile(worst, 1 - GLITCH_SHARE))
    if wild.any():
        shape, held_out = yield from _held_out(cycles[~wild], names)
    peaks = held_out.max(axis=0)
    least = np.maximum(np.median(peaks, axis=1, keepdims=True), LEAST_SIGNALS)
    shape.limits = MARGIN * np.maximum(peaks, least)
    return shape, int(wild.sum())


def _held_out(cycles: np.ndarray, names: Sequence[str]) -> Sliced[tuple[Shape, np.ndarray]]:
    shape, signals = Shape(cycles, names), []
    for fold in np.array_split(np.arange(len(cycles)), FOLDS):
        yield None
        shape.fit(np.delete(cycles, fold, axis=0))
        signals.append(shape.signals(cycles[fold]))
    shape.fit(cycles)
    return shape, np.concatenate(signals)


class CycleReference(Saved):
    """The taught shape, and that of what was excused once there is enough of it."""

    saved = fields('glitches', shapes=Shape, classifier=FaultClassifier)

    def __init__(self, shapes: list[Shape], glitches: int) -> None:
        self.shapes, self.glitches = shapes, glitches
        self.classifier: FaultClassifier | None = None

    def shares(self, cycle: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Return for each value its column's share of its limit, by the shape that fits best."""
        shares = np.vstack([(own.signals(cycle) / own.limits).max(axis=1) for own in self.shapes])
        taught = self.shapes[0]
        best = shares[shares.max(axis=1).argmin(), taught.owners]
        return np.maximum(best, taught.jumps(cycle, before))


def learn_cycles(
    names: Sequence[str],
    cycles: np.ndarray,
    excused: np.ndarray,
    faults: Mapping[str, np.ndarray],
    random: np.random.Generator,
) -> Sliced[CycleReference]:
    shape, glitches = yield from _learn_shape(cycles[~excused], names)
    shape.allow(cycles[excused])
    reference = CycleReference([shape], glitches)
    if excused.sum() >= LEAST_CYCLES:
        accepted, _ = yield from _learn_shape(cycles[excused], names)
        reference.shapes.append(accepted)
    if faults:
        values, folds = shape.scaled(cycles), time_folds(excused.astype(int), FOLDS)
        normal = NormalValues(values, folds, excused, np.zeros_like(excused), values[:0])
        faults = {name: shape.scaled(own) for name, own in faults.items()}
        reference.classifier = yield from learn_faults(normal, faults, CYCLES, random)
    return reference
