"""Decision trees in flat arrays, which are grown and asked several at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

# Above every value, so that a row stays in its leaf.
NO_CUT = np.finfo(np.float32).max
# Splits are sought for this many mixtures of the targets, where there are more targets.
MOST_TARGETS = 8


class Grove(Saved):
    """A node's children are neighbours, and a leaf is its own child."""

    saved = fields('roots', 'columns', 'cuts', 'children', 'values', 'depth')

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

    def total(self, rows: np.ndarray) -> np.ndarray:
        """Return the sum of each row's leaves, with shape (rows, targets)."""
        return self.values.take(self.leaves(rows).T, axis=0).astype(float).sum(axis=1)

    def sums(self, leaves: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Add up amounts of shape (targets, *leaves.shape) for each node and target."""
        flat, nodes = leaves.ravel(), len(self.cuts)
        return np.column_stack([np.bincount(flat, each.ravel(), nodes) for each in amounts])


class Level(NamedTuple):
    """The nodes that may still be split. Entries, each one row in one tree, are sorted by node."""

    # For each entry: its row, its slopes followed by its mass, and its node's position.
    entries: np.ndarray
    amounts: np.ndarray
    nodes: np.ndarray
    # For each node: its first entry, how many it has, and the sum of their amounts.
    starts: np.ndarray
    sizes: np.ndarray
    totals: np.ndarray


def grow(
    rows: np.ndarray,
    picked: np.ndarray,
    slopes: np.ndarray,
    masses: np.ndarray,
    random: np.random.Generator,
    *,
    depth: int,
    tries: int,
    least_rows: int,
    damping: float,
    menus: np.ndarray | None = None,
) -> Sliced[tuple[Grove, np.ndarray]]:
    """Return trees without values, and what each column gained in each. A slice is one level.

    `rows` are 32-bit floats whose columns are of comparable size. `picked` (trees, rows) says
    which of them each tree has; `slopes` (picked, targets) and `masses` are of those, in turn.
    A node tries a few columns from its tree's row of `menus`, each at a random cut, and then finds
    the best cut of the best one. It gains in `|sum of slopes|^2 / (sum of masses + damping)`.
    """
    if slopes.shape[1] > MOST_TARGETS:
        slopes = slopes @ (random.normal(size=(slopes.shape[1], MOST_TARGETS)) / MOST_TARGETS**0.5)
    if menus is None:
        menus = np.tile(np.arange(rows.shape[1]), (len(picked), 1))
    grove, gained = Grove(len(picked)), np.zeros((len(picked), rows.shape[1]))
    entries, amounts = np.nonzero(picked)[1], np.column_stack((slopes, masses)).astype(np.float32)
    leaves = trees = np.flatnonzero(picked.any(axis=1))
    sizes = picked.sum(axis=1)[trees]
    while len(leaves) and grove.depth < depth:
        starts, nodes = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        totals = np.add.reduceat(amounts, starts, dtype=float)
        level = Level(entries, amounts, nodes, starts, sizes, totals)
        columns = _best_columns(rows, level, menus, trees, tries, damping, random)
        values = rows[entries, columns[nodes]]
        order = np.argsort(nodes * (2.0 * float(np.ptp(values)) + 1) + values)
        values, entries, amounts = values[order], entries[order], amounts.take(order, axis=0)
        lasts, gains = _best_cuts(values, level._replace(amounts=amounts), least_rows, damping)

        good = gains > 1e-5 * totals[:, -1]
        lasts, columns, trees = lasts[good], columns[good], trees[good]
        np.add.at(gained, (trees, columns), gains[good])
        below, above = values[lasts], values[lasts + 1]
        middle = (below + above) / 2
        children = grove.split(leaves[good], columns, np.where(middle < above, middle, below))

        lower = lasts + 1 - starts[good]
        sizes = np.column_stack((lower, sizes[good] - lower)).ravel()
        large = sizes >= 2 * least_rows
        kept = np.flatnonzero(good[nodes])[np.repeat(large, sizes)]
        entries, amounts = entries[kept], amounts.take(kept, axis=0)
        leaves, sizes, trees = children[large], sizes[large], trees.repeat(2)[large]
        yield 0.7 + len(nodes) * (tries + 25) * 1.7e-5
    return grove, gained


def _worth(sums: np.ndarray, damping: float) -> np.ndarray:
    """Take sums with slopes and mass on their second axis."""
    slopes = sums[:, :-1]
    return np.einsum('nt...,nt...->n...', slopes, slopes) / (np.abs(sums[:, -1]) + damping)


def _best_columns(
    rows: np.ndarray,
    level: Level,
    menus: np.ndarray,
    trees: np.ndarray,
    tries: int,
    damping: float,
    random: np.random.Generator,
) -> np.ndarray:
    # Imported here, so that nodes without trees start without it.
    from scipy.sparse import csc_matrix

    entries, amounts, nodes, starts, sizes, totals = level
    count, (size, width) = len(starts), amounts.shape
    draws = random.random((3, count, tries))
    columns = menus[trees[:, None], (draws[0] * menus.shape[1]).astype(int)]
    flat, offsets = rows.ravel(), entries * rows.shape[1]
    # Half way between two of the node's rows is a cut that suits any distribution.
    pairs = starts[:, None] + (draws[1:] * sizes[:, None]).astype(int)
    cuts = flat.take(offsets.take(pairs) + columns).mean(axis=0)
    values = flat.take(columns.repeat(sizes, axis=0) + offsets[:, None])
    above = (values > cuts.repeat(sizes, axis=0)).astype(np.float32)
    places = (nodes[:, None] * width + np.arange(width)).astype(np.int32).ravel()
    steps = np.arange(size + 1, dtype=np.int32) * width
    summing = csc_matrix((amounts.ravel(), places, steps), (count * width, size))
    upper = (summing @ above).reshape(count, width, tries)
    lower = totals.astype(np.float32)[:, :, None] - upper
    worth = _worth(upper, damping) + _worth(lower, damping)
    return columns[np.arange(count), worth.argmax(axis=1)]


def _best_cuts(
    values: np.ndarray, level: Level, least_rows: int, damping: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each node the last entry below its best cut, and the gain."""
    _, amounts, nodes, starts, sizes, totals = level
    lower = np.cumsum(amounts, axis=0, dtype=float)
    lower -= (np.cumsum(totals, axis=0) - totals).repeat(sizes, axis=0)
    worth = _worth(lower, damping) + _worth(totals.repeat(sizes, axis=0) - lower, damping)
    counts = np.arange(1, len(values) + 1) - starts[nodes]
    allowed = np.minimum(counts, sizes[nodes] - counts) >= least_rows
    allowed[:-1] &= values[:-1] < values[1:]
    worth[~allowed] = -1.0
    best = np.maximum.reduceat(worth, starts)
    lasts = np.maximum.reduceat(np.where(worth == best[nodes], counts - 1, 0), starts) + starts
    return lasts, best - _worth(totals, damping)
