"""Keep BLAS to one thread. Call this before NumPy is imported, which reads the variables once."""

import os

VARIABLES = ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS')


def use_one_thread() -> None:
    """Idle BLAS threads spin, and on small matrices only take cores from navigation and control.

    Setting any of the variables leaves all to the user, as the specific ones override the first.
    """
    if not any(name in os.environ for name in VARIABLES):
        os.environ.update(dict.fromkeys(VARIABLES, '1'))
