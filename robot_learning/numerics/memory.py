"""Bounded stores of samples."""

from robot_learning.numerics.row_store import COURSE, FROM_PEER, NUMBER, RowStore

__all__ = ['COURSE', 'FROM_PEER', 'NUMBER', 'SampleMemory']
SampleMemory = RowStore
