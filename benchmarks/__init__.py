"""Measurements for the docs. Run them as modules, such as `python -m benchmarks.accuracy`."""

from robot_learning.blas_threads import use_one_thread

use_one_thread()
