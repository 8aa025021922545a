"""A matrix product whose rounding does not depend on how many rows are asked at once."""

import numpy as np


def by_row(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `x @ matrix` for one row or many. BLAS would sum a block in another order."""
    return (
        x.dot(matrix) if x.ndim == 1 else np.matmul(np.ascontiguousarray(x)[:, None], matrix)[:, 0]
    )
