"""Settings: checked as a whole, read from files and written to them."""

from robot_learning.config.config import Config, flatten
from robot_learning.config.entry import Entry
from robot_learning.config.registry import load_plugins, register

__all__ = ['Config', 'Entry', 'flatten', 'load_plugins', 'register']
