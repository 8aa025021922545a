"""A simulated wheeled robot. It needs no ROS, reads no clock and repeats with its seed."""
