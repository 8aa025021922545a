"""The ROS 2 nodes: the only modules that import rclpy."""

import os

# BLAS reads these once, when numpy loads. Its idle threads spin, and on small matrices they only
# take cores from navigation and control. Setting any of them leaves all to the user, because the
# specific ones would override OMP_NUM_THREADS.
_THREAD_VARIABLES = ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS')
if not any(name in os.environ for name in _THREAD_VARIABLES):
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, '1'))
