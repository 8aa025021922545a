"""Describe rows as a mix of a few atoms, and learn the atoms."""

import numpy as np

from robot_learning.saving.state import Saved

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

    saved = ('atoms', 'penalty', 'non_negative')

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


class AtomFit(Saved):
    """Improves atoms a batch at a time, from running products of codes and rows."""

    saved: tuple[str, ...] = (
        'rows',
        'atoms',
        'non_negative',
        'penalty',
        'code_products',
        'row_products',
        'batches',
        'batches_done',
    )

    def __init__(
        self, rows: np.ndarray, atoms: np.ndarray, sparsity: float, *, non_negative: bool
    ) -> None:
        self.rows, self.atoms, self.non_negative = rows.copy(), atoms.copy(), non_negative
        self.penalty = sparsity * float(np.linalg.norm(rows)) / len(rows) ** 0.5
        self.code_products = np.zeros((len(atoms), len(atoms)))
        self.row_products = np.zeros(atoms.shape)
        # A first output from a handful of rows should not wait for a long fit.
        self.batches = min(8 + len(rows) // 8, 120)
        self.batches_done = 0

    def coder(self) -> Coder:
        return Coder(self.atoms, self.penalty, non_negative=self.non_negative)

    def advance(self, random: np.random.Generator) -> bool:
        size = min(max(BATCH_VALUES // len(self.atoms), 64), 512)
        batch = self.rows[random.permutation(len(self.rows))[:size]]
        codes = self.coder().encode(batch)
        self.code_products = CARRIED * self.code_products + codes.T @ codes
        self.row_products = CARRIED * self.row_products + codes.T @ batch
        self._update_atoms()
        if self.batches_done < self.batches // 2 and self.batches_done % 4 == 0:
            self._replace_idle_atoms(batch - codes @ self.atoms, batch, random)
        self.batches_done += 1
        return self.batches_done == self.batches

    def _update_atoms(self) -> None:
        for index, (products, target) in enumerate(zip(self.code_products, self.row_products)):
            # The best atom with the others held: A_jj d_j + B_j - A_j D, brought to length 1.
            atom = products[index] * self.atoms[index] + target - products @ self.atoms
            if self.non_negative:
                atom = np.maximum(atom, 0.0)
            if (length := np.linalg.norm(atom)) > 1e-100:
                self.atoms[index] = atom / length

    def _replace_idle_atoms(
        self, residuals: np.ndarray, batch: np.ndarray, random: np.random.Generator
    ) -> None:
        """Move unused and duplicate atoms to rows that are badly described, as in a new regime."""
        use = self.code_products.diagonal()
        duplicate = np.triu(np.abs(self.atoms @ self.atoms.T), 1).max(axis=0) > 0.98
        idle = np.flatnonzero((use <= 1e-3 * use.mean()) | duplicate)[: len(batch)]
        errors = np.einsum('ij,ij->i', residuals, residuals)
        worst = np.argsort(-errors * random.random(len(batch)))[: len(idle)]
        self.atoms[idle] = unit_rows(batch[worst])
        self.code_products[idle] = self.code_products[:, idle] = self.row_products[idle] = 0.0
