"""Ask the final models about samples, real and made up. Nothing here changes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from robot_learning.features.projection import Pca
from robot_learning.models.base import Prediction
from robot_learning.numerics.causes import by_input
from robot_learning.pipeline.head import Head
from robot_learning.report.trace import Trace

MOST_REMEMBERED = 600
GRID = (72, 54)
NEIGHBOURS = 12
MOST_GROUPS = 100
SHUFFLED_PREDICTIONS = 6000


def answer_of(prediction: Prediction | None) -> Any:
    """Return a class or a cluster."""
    return prediction and (prediction.label if prediction.cluster is None else prediction.cluster)


class Probe:
    """The samples kept from the run, then some from the model's memory, and their map.

    Both are rows from before the first learning stage, so the final stages apply to them all.
    """

    def __init__(self, trace: Trace) -> None:
        self.pipeline = pipeline = trace.replay.pipeline
        self.chain, memory = pipeline.chain, pipeline.memory
        kept = [sample for sample in trace.kept if np.isfinite(sample.row).all()]
        slots = np.random.default_rng(0).permutation(memory.size)[:MOST_REMEMBERED]
        self.from_run = len(kept)
        self.rows = np.vstack([*(sample.row for sample in kept), memory.rows[slots]])
        self.labels = [sample.labels for sample in kept] + memory.keys_of(slots)
        self.usable = len(self.rows) >= 3 and bool(np.ptp(self.rows, axis=0).any())
        if self.usable:
            self.points, self.axis_names, self.origin = self._project()
            self.xs, self.ys = (self._ticks(v, n) for v, n in zip(self.points.T, GRID))

    def predictions(self, head: Head, rows: np.ndarray) -> list[Prediction | None]:
        inputs = self.chain.views(rows)[head.tap]
        if inputs is None:
            return [None] * len(rows)
        return [head.model.predict(x) if np.isfinite(x).all() else None for x in inputs]

    def _project(self) -> tuple[np.ndarray, list[str], str]:
        for view, outputs in enumerate(self.chain.views(self.rows)):
            stage = self.chain.stage_at(view)
            if isinstance(stage, Pca) and outputs is not None and stage.count > 1:
                largest = np.argsort(-stage.variances, kind='stable')[:2]
                names = [stage.outputs[axis] for axis in largest]
                return outputs[:, largest], names, 'the two widest axes of the PCA stage'
        varied = self.rows[:, np.ptp(self.rows, axis=0) > 0]
        scaled = (varied - varied.mean(axis=0)) / varied.std(axis=0)
        axes = np.linalg.svd(scaled, full_matrices=False)[2][:2]
        points = np.pad(scaled @ axes.T, ((0, 0), (0, 2 - len(axes))))
        origin = 'two principal axes of the scaled features, found for this picture alone'
        return points, ['first axis', 'second axis'], origin

    @staticmethod
    def _ticks(values: np.ndarray, count: int) -> np.ndarray:
        # A few wild samples must not squeeze the rest into a corner.
        low, high = np.quantile(values, [0.005, 0.995])
        margin = 0.1 * (high - low) if high - low > 1e-9 else 1.0
        return np.linspace(low - margin, high + margin, count)

    def grid_rows(self) -> np.ndarray:
        """Return a row for each cell of the map.

        The directions that the map leaves out are taken from the nearest samples. A flat slice
        would pass where no sample lies, and show answers that the model never gives.
        """
        cells = np.stack(np.meshgrid(self.xs, self.ys), axis=-1).reshape(-1, 2)
        centre, mean = self.points.mean(axis=0), self.rows.mean(axis=0)
        slopes = np.linalg.lstsq(self.points - centre, self.rows - mean, rcond=1e-9)[0]
        rest = self.rows - (self.points - centre) @ slopes
        nearest = cKDTree(self.points).query(cells, min(NEIGHBOURS, len(rest)))[1].T
        return (cells - centre) @ slopes + sum(rest[own] for own in nearest) / len(nearest)

    def reliance(self, head: Head) -> dict[str, float]:
        """Return how far the answers move when each input is swapped for another sample's."""
        groups = self._groups()
        random = np.random.default_rng(0)
        affordable = SHUFFLED_PREDICTIONS // 4 if head.refits_slowly else SHUFFLED_PREDICTIONS
        count = min(affordable // len(groups), 400)
        rows = self.rows[random.permutation(len(self.rows))[:count]]
        donors = self.rows[random.integers(len(self.rows), size=len(rows))]
        before, moved = self.predictions(head, rows), {}
        for name, members in groups.items():
            mixed = rows.copy()
            mixed[:, members] = donors[:, members]
            pairs = [(a, b) for a, b in zip(before, self.predictions(head, mixed)) if a and b]
            if pairs and (change := _change(head, pairs)) > 0:
                moved[name] = change
        return dict(sorted(moved.items(), key=lambda item: -item[1]))

    def _groups(self) -> dict[str, list[int]]:
        """Return the features of each input column, or of runs of columns if there are many."""
        groups = by_input(self.chain.names, self.pipeline.columns)
        names, size = list(groups), -(-len(groups) // MOST_GROUPS)
        runs = [names[start : start + size] for start in range(0, len(names), size)]
        return {
            ' to '.join(dict.fromkeys((run[0], run[-1]))): [i for n in run for i in groups[n]]
            for run in runs
        }


def _change(head: Head, pairs: Sequence[tuple[Prediction, Prediction]]) -> float:
    if head.model.task == 'regress':
        before, after = (np.nan_to_num([p.values for p in side]) for side in zip(*pairs))
        spread = before.std(axis=0)
        shifts = (after - before)[:, spread > 0] / spread[spread > 0]
        return float(np.sqrt(np.mean(shifts**2))) if shifts.size else 0.0
    if answer_of(pairs[0][0]) is not None:
        return float(np.mean([answer_of(a) != answer_of(b) for a, b in pairs]))
    before, after = (np.array([p.surprise or 0.0 for p in side]) for side in zip(*pairs))
    ranked = np.sort(before)
    shifts = ranked.searchsorted(after) - ranked.searchsorted(before)
    return float(np.abs(shifts).mean() / len(ranked))
