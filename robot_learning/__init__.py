"""Online learning for ROS 2 robots."""
