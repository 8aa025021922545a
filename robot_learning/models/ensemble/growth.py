"""Grow decision trees, several at a time and a level at a time."""

import numpy as np

from robot_learning.models.ensemble.grove import Grove
from robot_learning.saving.state import Saved

# Splits are sought for this many mixtures of the targets, where there are more targets.
MOST_TARGETS = 8
# Standard scores stay well inside this, so a node's number and a score make one sort key.
KEY_SPAN = 128.0


class Growth(Saved):
    """Trees on their way down. Each entry is one row in one tree, and entries are sorted by node.

    A node tries a few columns, each at a random cut, and then finds the best cut of the best
    column. The gain of a split is that of `|sum of slopes|^2 / (sum of masses + damping)`.
    """

    saved = (
        *('grove', 'entries', 'amounts', 'open', 'sizes', 'trees'),
        *('menus', 'tries', 'least_rows', 'damping', 'gains'),
    )

    def __init__(
        self,
        picked: np.ndarray,
        slopes: np.ndarray,
        masses: np.ndarray,
        menus: np.ndarray,
        random: np.random.Generator,
        *,
        tries: int,
        least_rows: int,
        damping: float,
    ) -> None:
        """`picked` says which rows each tree has, and `slopes` and `masses` are of those, in turn.

        Each tree draws the columns to try from its row of `menus`, which lists every column.
        """
        if slopes.shape[1] > MOST_TARGETS:
            mixing = random.normal(size=(slopes.shape[1], MOST_TARGETS))
            slopes = slopes @ (mixing / MOST_TARGETS**0.5)
        self.grove = Grove(len(picked))
        self.entries = np.nonzero(picked)[1]
        self.amounts = np.column_stack((slopes, masses)).astype(np.float32)
        sizes = picked.sum(axis=1)
        # The nodes that may still be split, with their numbers of entries and their trees.
        self.open = self.trees = np.flatnonzero(sizes)
        self.sizes = sizes[self.open]
        self.menus, self.tries = menus, tries
        self.least_rows, self.damping = least_rows, damping
        self.gains = np.zeros((len(picked), menus.max() + 1))

    @property
    def cost(self) -> float:
        """The milliseconds that the next level takes."""
        return 0.7 + len(self.entries) * (self.tries + 25) * 1.7e-5

    def deepen(self, rows: np.ndarray, random: np.random.Generator) -> None:
        if not len(self.open):
            return
        starts = np.cumsum(self.sizes) - self.sizes
        nodes = np.repeat(np.arange(len(starts)), self.sizes)
        totals = np.add.reduceat(self.amounts, starts, dtype=float)
        columns = self._best_columns(rows, starts, nodes, totals.astype(np.float32), random)
        values = rows[self.entries, columns[nodes]]
        order = np.argsort(nodes * KEY_SPAN + values)
        values, self.entries = values[order], self.entries[order]
        self.amounts = self.amounts.take(order, axis=0)
        lasts, gains = self._best_cuts(values, starts, nodes, totals)
        good = gains > 1e-5 * totals[:, -1]
        lasts, columns, trees = lasts[good], columns[good], self.trees[good]
        np.add.at(self.gains, (trees, columns), gains[good])
        below, above = values[lasts], values[lasts + 1]
        middle = (below + above) / 2
        children = self.grove.split(
            self.open[good], columns, np.where(middle < above, middle, below)
        )
        lower = lasts + 1 - starts[good]
        sizes = np.column_stack((lower, self.sizes[good] - lower)).ravel()
        large = sizes >= 2 * self.least_rows
        kept = np.flatnonzero(good[nodes])[np.repeat(large, sizes)]
        self.entries, self.amounts = self.entries[kept], self.amounts.take(kept, axis=0)
        self.open, self.sizes, self.trees = children[large], sizes[large], trees.repeat(2)[large]

    def _worth(self, sums: np.ndarray) -> np.ndarray:
        """Take sums with slopes and mass on their second axis."""
        slopes = sums[:, :-1]
        return np.einsum('nt...,nt...->n...', slopes, slopes) / (np.abs(sums[:, -1]) + self.damping)

    def _best_columns(
        self,
        rows: np.ndarray,
        starts: np.ndarray,
        nodes: np.ndarray,
        totals: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        count, (size, width) = len(starts), self.amounts.shape
        draws = random.random((3, count, self.tries))
        columns = self.menus[self.trees[:, None], (draws[0] * self.menus.shape[1]).astype(int)]
        flat, offsets = rows.ravel(), self.entries * rows.shape[1]
        # Half way between two of the node's rows is a cut that suits any distribution.
        pairs = starts[:, None] + (draws[1:] * self.sizes[:, None]).astype(int)
        cuts = flat.take(offsets.take(pairs) + columns).mean(axis=0)
        values = flat.take(columns.repeat(self.sizes, axis=0) + offsets[:, None])
        above = (values > cuts.repeat(self.sizes, axis=0)).astype(np.float32)
        places = (nodes[:, None] * width + np.arange(width)).astype(np.int32).ravel()
        steps = np.arange(size + 1, dtype=np.int32) * width
        # Imported here, so that nodes without trees start without it.
        from scipy.sparse import csc_matrix

        summing = csc_matrix((self.amounts.ravel(), places, steps), (count * width, size))
        upper = (summing @ above).reshape(count, width, self.tries)
        worth = self._worth(upper) + self._worth(totals[:, :, None] - upper)
        return columns[np.arange(count), worth.argmax(axis=1)]

    def _best_cuts(
        self, values: np.ndarray, starts: np.ndarray, nodes: np.ndarray, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return for each node the last entry below its best cut, and the gain."""
        lower = np.cumsum(self.amounts, axis=0, dtype=float)
        lower -= (np.cumsum(totals, axis=0) - totals).repeat(self.sizes, axis=0)
        worth = self._worth(lower) + self._worth(totals.repeat(self.sizes, axis=0) - lower)
        counts = np.arange(1, len(values) + 1) - starts[nodes]
        allowed = np.minimum(counts, self.sizes[nodes] - counts) >= self.least_rows
        allowed[:-1] &= values[:-1] < values[1:]
        worth[~allowed] = -1.0
        best = np.maximum.reduceat(worth, starts)
        lasts = np.maximum.reduceat(np.where(worth == best[nodes], counts - 1, 0), starts) + starts
        return lasts, best - self._worth(totals)
