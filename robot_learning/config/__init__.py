"""Settings: checked as a whole, read from files and written to them."""

from robot_learning.config.config import Config, Entry, flatten, load_plugins, register

__all__ = ['Config', 'Entry', 'flatten', 'load_plugins', 'register']
