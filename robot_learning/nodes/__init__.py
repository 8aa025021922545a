"""The ROS 2 nodes: the only modules that import rclpy."""

from robot_learning.blas_threads import use_one_thread

use_one_thread()
