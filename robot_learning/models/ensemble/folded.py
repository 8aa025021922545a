"""What experts are fitted to."""

import numpy as np

from robot_learning.numerics.folds import region_folds, time_folds
from robot_learning.numerics.sampling import spread_over

FOLDS, POSE_HALVINGS = 4, 3
LEAST_CHECKED_ROWS, MOST_CHECKED_ROWS = 6, 2000


class FoldedData:
    """Standardised rows in order of time, cut into folds that are stretches of time.

    `targets` has a column for each target, or for each class with a 1 in the true one.
    `checked` lists the rows that experts answer without having seen their fold.
    """

    def __init__(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        classifies: bool,
        budget: float,
        hurried: bool = False,
    ) -> None:
        self.rows, self.targets = rows, targets.astype(np.float32)
        self.weights = weights / weights.mean()
        self.classifies = classifies
        # Scales each dimension of an expert's work, so that their product follows the budget.
        self.effort = budget**0.5
        # Whether samples come so fast that each answer has to be cheap.
        self.hurried = hurried
        self.folds, self.by_pose = np.zeros(len(rows), dtype=np.int64), False
        self.checked = np.zeros(0, dtype=np.int64)
        # How much each column counts in a distance. The mean is 1.
        self.relevance = np.ones(rows.shape[1])

    @property
    def fold_count(self) -> int:
        """The number of folds to hold out in turn."""
        return FOLDS if len(self.checked) else 0

    @property
    def effective_rows(self) -> float:
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def most_relevant(self, count: int) -> np.ndarray:
        """Return the numbers of up to `count` columns, in their order."""
        return np.sort(np.argsort(-self.relevance, kind='stable')[:count])

    def training_weights(self, folds: np.ndarray) -> np.ndarray:
        """Return the rows' weights with each of the folds left out: shape (folds, rows)."""
        return np.where((self.folds == folds[:, None]) & (self.fold_count > 0), 0.0, self.weights)

    def hold_out(self, poses: np.ndarray | None = None) -> None:
        """Cut the folds, and choose the rows to check: those whose class is in other folds too.

        An arm comes back to its `poses`, so its folds are regions of those.
        """
        groups = np.zeros(len(self.rows), dtype=np.int64)
        if self.classifies:
            groups = self.targets.argmax(axis=1)
            folds = time_folds(groups, FOLDS, weights=self.weights)
        elif poses is not None:
            folds, self.by_pose = region_folds(poses, FOLDS, POSE_HALVINGS), True
        else:
            # With two stretches to a fold, few checks lie wholly outside the taught range.
            folds = time_folds(groups, FOLDS, weights=self.weights, stretches=2)
        present = np.zeros((groups.max() + 1, FOLDS), dtype=bool)
        present[groups, folds] = True
        able = np.flatnonzero(present.sum(axis=1)[groups] > 1)
        most = MOST_CHECKED_ROWS if self.classifies else MOST_CHECKED_ROWS // 3
        if len(able) >= LEAST_CHECKED_ROWS:
            self.folds = folds
            self.checked = able[spread_over(np.sqrt(self.weights[able]), most)]

    @property
    def checked_weights(self) -> np.ndarray:
        """Return weights that sum to 1 and undo the choice of heavy rows for checking."""
        weights = self.weights[self.checked]
        if len(self.checked) < 0.9 * len(self.rows):
            weights = np.sqrt(weights)
        return weights / weights.sum()
