"""The sample memory."""

import numpy as np
import pytest

from robot_learning.numerics.memory import SampleMemory


@pytest.mark.parametrize('block', [7, 128, 2000])
def test_the_size_of_the_blocks_does_not_change_what_is_kept(block):
    keys = ['grass'] * 900 + ['ice'] * 20 + ['sand'] * 300 + ['grass', 'ice'] * 100
    rows = np.arange(len(keys), dtype=float)[:, None]
    singly, in_blocks = SampleMemory(1, 120, seed=0), SampleMemory(1, 120, seed=0)
    for memory, size in ((singly, 1), (in_blocks, block)):
        for start in range(0, len(keys), size):
            memory.add(rows[start : start + size], keys[start : start + size])
    assert [len(group.slots) for group in in_blocks.groups.values()] == [40, 40, 40]
    np.testing.assert_array_equal(in_blocks.rows, singly.rows)
