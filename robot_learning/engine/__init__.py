"""The one engine behind the node and replay. It reads no clock, so both give the same numbers."""

from robot_learning.engine.engine import GOLDEN_RATIO, Engine
from robot_learning.engine.listener import Listener

__all__ = ['GOLDEN_RATIO', 'Engine', 'Listener']
