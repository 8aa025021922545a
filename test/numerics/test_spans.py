import numpy as np

from robot_learning.numerics import spans


def numbers_of(pairs):
    return {number for start, end in pairs for number in range(start, end)}


def test_spans_behave_as_a_set_of_numbers():
    random, edges, expected = np.random.default_rng(0), [], set()
    for _ in range(1000):
        start, end, low, high = random.integers(30, size=4).tolist()
        if random.random() < 0.5:
            spans.include(edges, start, end)
            expected |= set(range(start, end))
        else:
            spans.exclude(edges, start, end)
            expected -= set(range(start, end))
        assert edges == sorted(set(edges))
        assert {number for number in range(30) if spans.holds(edges, number)} == expected
        part = spans.within(edges, low, high)
        assert part == sorted(set(part))
        assert numbers_of(spans.pairs(part)) == expected & set(range(low, high))
        assert numbers_of(spans.gaps(edges, high)) == set(range(high)) - expected
