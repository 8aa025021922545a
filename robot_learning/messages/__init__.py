"""Selectors, and reading their values out of serialised ROS messages."""
