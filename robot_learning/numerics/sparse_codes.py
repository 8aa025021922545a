"""Describe rows as a mix of a few atoms, and learn the atoms."""

import numpy as np

from robot_learning.numerics.alignment import match
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

ITERATIONS = 40
RELAXATION = 0.9
BATCH_VALUES = 4096
# The share of the running statistics that survives a batch. Old codes came from worse atoms.
CARRIED = 0.3


class Coder(Saved):
    """Finds the c that minimises |x - c @ atoms|^2 / 2 + penalty |c|_1, optionally with c >= 0.

    Douglas-Rachford splitting copes with correlated atoms far better than gradient steps do. The
    number of iterations is fixed, so that a row's code does not depend on the rows beside it.

    >>> Coder(np.eye(2), 0.5, non_negative=False).encode(np.array([-2.0, 0.3])).round(3)
    array([-1.5,  0. ])
    """

    saved = fields('atoms', 'penalty', 'non_negative')

    def __init__(self, atoms: np.ndarray, penalty: float, *, non_negative: bool) -> None:
        """`atoms` has shape (k, d), with rows of length 1 or 0."""
        self.atoms, self.penalty, self.non_negative = atoms.copy(), penalty, non_negative
        self.reset_caches()

    def reset_caches(self) -> None:
        spectrum, basis = np.linalg.eigh(self.atoms @ self.atoms.T)
        stiffness = np.sqrt(spectrum[0].clip(0.01) * spectrum[-1].clip(1.0, 4.0))
        solve = (basis / (spectrum + stiffness)) @ basis.T
        self._threshold = self.penalty / stiffness
        self._drive = 2 * RELAXATION * solve @ self.atoms
        # A round is v = (1 - a) v + a reflect_fit(2 shrink(v) - v). With shrink(v) = v - clip(v),
        # everything but the clip is linear in (v, clip(v)), and so one matrix product.
        identity = np.eye(len(solve))
        reflect = RELAXATION * (2 * stiffness * solve - identity)
        self._round = np.concatenate(((1 - RELAXATION) * identity + reflect, -2 * reflect), 1)

    def encode(self, x: np.ndarray) -> np.ndarray:
        """Map shape (d,) or (n, d) to (k,) or (n, k)."""
        drive = self._drive @ x.T
        both = np.concatenate((drive, drive))
        v, clipped = both[: len(drive)], both[len(drive) :]
        high, low = np.full(v.shape, self._threshold), np.full(v.shape, -self._threshold)
        for round_number in range(ITERATIONS):
            if round_number:
                np.add(self._round.dot(both), drive, out=v)
            np.minimum(v, high, out=clipped)
            if not self.non_negative:
                np.maximum(clipped, low, out=clipped)
        return (v - clipped).T


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-150)


def _penalty(rows: np.ndarray, sparsity: float) -> float:
    return sparsity * float(np.linalg.norm(rows)) / len(rows) ** 0.5


def learn_atoms(
    rows: np.ndarray,
    atoms: np.ndarray,
    sparsity: float,
    random: np.random.Generator,
    *,
    non_negative: bool,
) -> Sliced[Coder]:
    """Improve the atoms a batch at a time, from running products of codes and rows."""
    atoms, penalty = atoms.copy(), _penalty(rows, sparsity)
    code_products, row_products = np.zeros((len(atoms), len(atoms))), np.zeros(atoms.shape)
    size = min(max(BATCH_VALUES // len(atoms), 64), 512)
    # A first output from a handful of rows should not wait for a long fit.
    batches = min(8 + len(rows) // 8, 120)
    for number in range(batches):
        yield None
        batch = rows[random.permutation(len(rows))[:size]]
        codes = Coder(atoms, penalty, non_negative=non_negative).encode(batch)
        code_products = CARRIED * code_products + codes.T @ codes
        row_products = CARRIED * row_products + codes.T @ batch
        for index, (products, target) in enumerate(zip(code_products, row_products)):
            # The best atom with the others held: A_jj d_j + B_j - A_j D, brought to length 1.
            atom = products[index] * atoms[index] + target - products @ atoms
            if non_negative:
                atom = np.maximum(atom, 0.0)
            if (length := np.linalg.norm(atom)) > 1e-100:
                atoms[index] = atom / length
        if number < batches // 2 and number % 4 == 0:
            # Idle atoms move to rows that are badly described, as in a new regime.
            idle = _idle(atoms, code_products.diagonal())[: len(batch)]
            errors = np.square(batch - codes @ atoms).sum(axis=1)
            worst = np.argsort(-errors * random.random(len(batch)))[: len(idle)]
            atoms[idle] = unit_rows(batch[worst])
            code_products[idle] = code_products[:, idle] = row_products[idle] = 0.0
    return Coder(atoms, penalty, non_negative=non_negative)


def _idle(atoms: np.ndarray, use: np.ndarray) -> np.ndarray:
    """Return the numbers of the atoms that are unused or duplicates."""
    duplicate = np.triu(np.abs(atoms @ atoms.T), 1).max(axis=0) > 0.98
    return np.flatnonzero((use <= 1e-3 * use.mean()) | duplicate)


def choose_anchors(rows: np.ndarray, atoms: np.ndarray, sparsity: float) -> Sliced[Coder]:
    """Put the purest of non-negative rows in the places of the atoms most like them.

    This is successive projection: each is the row furthest from the span of those before it.
    """
    # Scaled to a sum of 1, mixtures lie inside the simplex of the pure rows. Faint rows are
    # mostly noise, so they are not scaled up as far.
    sums = rows.sum(axis=1, keepdims=True)
    residuals = rows / np.maximum(sums, 0.25 * sums.mean() + 1e-150)
    found = np.zeros(atoms.shape)
    for anchor in found:
        yield None
        lengths = np.einsum('ij,ij->i', residuals, residuals)
        furthest = int(lengths.argmax())
        if lengths[furthest] <= 1e-20:
            break
        anchor[:], direction = unit_rows(rows[furthest]), unit_rows(residuals[furthest])
        residuals -= np.outer(residuals @ direction, direction)
    return Coder(found[match(atoms @ found.T)], _penalty(rows, sparsity), non_negative=True)
