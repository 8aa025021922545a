"""One self-contained page about a replay. Importing this imports matplotlib."""

from robot_learning.report.page import render
from robot_learning.report.trace import Trace

__all__ = ['Trace', 'render']
