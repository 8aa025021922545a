"""The row store."""

import numpy as np
import pytest

from robot_learning.numerics.row_store import RowStore


@pytest.mark.parametrize('block', [7, 50, 128, 2000])
def test_the_size_of_the_blocks_does_not_change_what_is_kept(block):
    keys = ['grass'] * 900 + ['ice'] * 20 + ['sand'] * 300 + ['grass', 'ice'] * 100
    rows = np.arange(len(keys), dtype=float)[:, None]
    singly, in_blocks = RowStore(1, 120, seed=0), RowStore(1, 120, seed=0)
    for memory, size in ((singly, 1), (in_blocks, block)):
        for start in range(0, len(keys), size):
            memory.add(rows[start : start + size], keys[start : start + size])
    assert [len(group.slots) for group in in_blocks.groups.values()] == [40, 40, 40]
    np.testing.assert_array_equal(in_blocks.rows, singly.rows)
    np.testing.assert_array_equal(in_blocks.births, singly.births)


@pytest.mark.parametrize(
    ('weight', 'retention', 'share'), [(1, 1, 0.5), (3, 1, 0.75), (1, 0.25, 0.8)]
)
def test_changes_are_kept_by_their_weight(weight, retention, share):
    random, store = np.random.default_rng(0), RowStore(1, 1000)
    store.add_changes(-random.random((20_000, 1)), None, 1.0)
    store.add_changes(random.random((20_000, 1)), np.full(20_000, float(weight)), retention)
    assert (store.rows > 0).mean() == pytest.approx(share, abs=0.04)


def test_a_run_of_identical_rows_counts_once():
    store = RowStore(1, 100)
    for block in ([1, 1, 2], [2, 2], [2, 1]):
        store.add_changes(np.array(block, dtype=float)[:, None], None, 1.0)
    assert store.rows[: store.size, 0].tolist() == [1, 2, 1]


def test_appended_rows_stay_in_order_and_stand_for_those_that_the_rule_drops():
    store = RowStore(1, 8)
    thinned = [store.append(np.array([n]), lambda _: np.full(8, 0.5), n % 2) for n in range(9)]
    assert thinned == [False] * 8 + [True]
    rows = store.rows[: store.size, 0]
    assert (np.diff(rows) > 0).all()
    assert store.keys_of(slice(None)) == (rows % 2).tolist()
    assert store.counts[: store.size].tolist() == [2, 2, 2, 2, 1]


def test_draws_take_turns_among_the_classes_as_they_are_now():
    store = RowStore(1, 100)
    store.add(np.zeros((100, 1)), ['grass'] * 100)
    store.draw(1)
    store.add(np.ones((5, 1)), ['ice'] * 5)
    slots, classes = store.draw(40)
    assert np.bincount(classes).tolist() == [20, 20]
    assert store.rows[slots, 0].tolist() == classes.tolist()
