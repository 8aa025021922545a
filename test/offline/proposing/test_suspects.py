import numpy as np
import pytest

from robot_learning.offline.proposing import sampling
from robot_learning.offline.proposing.menu import Choice, Menu
from robot_learning.offline.proposing.suspects import suspects_in
from robot_learning.offline.rows import Rows


def rows_of(labels, **columns):
    count, values = len(labels), np.array(list(columns.values()), float).T
    seconds, targets = np.arange(count) / 100, np.zeros((count, 0))
    return Rows(list(columns), [], seconds, values, targets, np.array(labels, object))


def left_out(rows):
    return [each.column for each in suspects_in([rows]) if each.flaw]


@pytest.mark.parametrize('shuffled', [False, True])
def test_a_label_that_is_spread_over_flags_is_found(shuffled):
    random, numbers = np.random.default_rng(0), np.repeat([0, 1, 2, 0, 1, 3], [99] * 5 + [5])
    numbers = random.permutation(numbers) if shuffled else numbers
    flags = {f'is{n}': numbers == n for n in range(4)}
    sensors = {'bumper': random.integers(2, size=500), 'x': random.normal(numbers)}
    assert left_out(rows_of(numbers.astype(str), **flags, **sensors)) == list(flags)


def test_settings_that_only_together_give_the_label_are_found():
    one, other = np.repeat([0, 0, 1, 1], 50), np.repeat([0, 1, 1, 0], 50)
    assert left_out(rows_of((one ^ other).astype(str), a=one, b=other)) == ['a', 'b']
    assert left_out(rows_of((one ^ other).astype(str), a=one)) == []


def test_a_checksum_is_found_without_its_name():
    random = np.random.default_rng(0)
    encoder = np.abs(np.arange(-250, 250)) * 262
    rows = rows_of([''] * 500, tail=random.integers(2**16, size=500), encoder=encoder)
    assert left_out(rows) == ['tail']


def test_a_sample_of_long_recordings_has_a_class_of_a_few_rows(monkeypatch):
    monkeypatch.setattr(sampling, 'MOST_ROWS', 1000)
    chunks = [rows_of(['rare' if n == 57 else 'usual'] * 100, x=range(100)) for n in range(100)]
    kept = sampling.sample_of([chunks], 10_000, 1)[0]
    assert 'rare' in kept.labels and len(kept) <= 1200


def test_the_grid_reaches_from_a_few_rows_to_seconds_and_has_the_lengths_of_vectors():
    rows = rows_of(['a'] * 3000 + ['b'] * 3000, ax=range(6000), ay=range(6000))
    menu = Menu([rows], [], {}, rate=100, room=1500, episodic=False)
    recipes = [menu.recipe_at(Choice(length=n, magnitude=1)) for n in range(1, menu.axes[1].size)]
    seconds = [recipe.stages['window']['seconds'] for recipe in recipes]
    assert seconds[0] <= 0.05 and 1.7 in seconds and seconds[-1] > 4
    assert list(recipes[0].stages) == ['magnitude', 'window']
