"""Decision trees in flat arrays, which answer all together."""

from collections.abc import Sequence

import numpy as np

from robot_learning.saving.state import Saved

# Above every standard score, so that a row stays in its leaf.
NO_CUT = 128.0


class Grove(Saved):
    """A node's children are neighbours, and a leaf is its own child."""

    saved = ('roots', 'columns', 'cuts', 'children', 'values', 'depth')

    def __init__(self, trees: int) -> None:
        self.roots = np.arange(trees)
        self.columns = np.zeros(trees, dtype=np.int64)
        self.cuts = np.full(trees, NO_CUT, dtype=np.float32)
        self.children = np.arange(trees)
        self.values = np.zeros((trees, 0), dtype=np.float32)
        self.depth = 0

    @classmethod
    def joined(cls, groves: Sequence['Grove']) -> 'Grove':
        whole = cls(0)
        starts = np.cumsum([0, *(len(grove.cuts) for grove in groves)]).tolist()
        whole.roots = np.concatenate([g.roots + start for g, start in zip(groves, starts)])
        whole.children = np.concatenate([g.children + start for g, start in zip(groves, starts)])
        whole.columns = np.concatenate([grove.columns for grove in groves])
        whole.cuts = np.concatenate([grove.cuts for grove in groves])
        whole.values = np.concatenate([grove.values for grove in groves])
        whole.depth = max(grove.depth for grove in groves)
        return whole

    def split(self, nodes: np.ndarray, columns: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """Give leaves two children each, and return those."""
        new = len(self.cuts) + np.arange(2 * len(nodes))
        self.columns[nodes], self.cuts[nodes], self.children[nodes] = columns, cuts, new[::2]
        self.columns = np.concatenate((self.columns, np.zeros_like(new)))
        self.cuts = np.concatenate((self.cuts, np.full(len(new), NO_CUT, dtype=np.float32)))
        self.children = np.concatenate((self.children, new))
        self.depth += 1
        return new

    def leaves(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's leaf in each tree, with shape (trees, rows)."""
        flat, starts = rows.ravel(), np.arange(len(rows)) * rows.shape[1]
        nodes = np.repeat(self.roots[:, None], len(rows), axis=1)
        for _ in range(self.depth):
            values = flat.take(starts + self.columns.take(nodes))
            nodes = self.children.take(nodes) + (values > self.cuts.take(nodes))
        return nodes

    def total(self, row: np.ndarray) -> np.ndarray:
        """Return the sum of one row's leaves."""
        nodes = self.roots
        for _ in range(self.depth):
            values = row.take(self.columns.take(nodes))
            nodes = self.children.take(nodes) + (values > self.cuts.take(nodes))
        return self.values.take(nodes, axis=0).sum(axis=0, dtype=float)

    def sums(self, leaves: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Add up amounts of shape (targets, *leaves.shape) for each node and target."""
        flat, nodes = leaves.ravel(), len(self.cuts)
        return np.column_stack([np.bincount(flat, each.ravel(), nodes) for each in amounts])
