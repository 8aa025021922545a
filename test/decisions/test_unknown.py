import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.saving.state import clone


class World:
    """Classes that differ in a few of many correlated columns, and wander slowly."""

    def __init__(self, seed, width=40):
        self.random = random = np.random.default_rng(seed)
        self.mixing = random.normal(size=(width, width)) * 10.0 ** random.uniform(-3, 3, width)
        self.centres = dict(zip('abc', 9 * np.eye(3, width)))
        self.centres['between'] = np.mean(list(self.centres.values()), axis=0)
        self.centres['aside'] = self.centres['a'] + 20 * np.eye(width)[-1]

    def rows(self, name, count):
        width = len(self.mixing)
        wander = self.random.normal(size=(count // 10, width)).repeat(10, axis=0)
        noise = 0.7 * (wander + self.random.normal(size=wander.shape))
        return (self.centres[name] + noise) @ self.mixing

    def taught(self, count=600, share=0.95):
        columns = [f'x{n}' for n in range(len(self.mixing))]
        settings = {'label': 'y', 'models': ['bayes'], 'bayes': {'unknown_quantile': share}}
        pipeline = Pipeline({'inputs': columns, **settings})
        for name in 'abc':
            pipeline.step_many(self.rows(name, count), labels=[name] * count)
        return pipeline


def unknown_share(pipeline, rows):
    return np.mean([answer['bayes'].label == 'unknown' for answer in pipeline.predict_many(rows)])


@pytest.mark.parametrize('seed', range(2))
def test_the_quantile_holds_on_unseen_stretches_and_untaught_classes_are_unknown(seed):
    world = World(seed)
    pipeline = world.taught()
    pipeline.set({'learning': False})
    assert 0.01 < np.mean([unknown_share(pipeline, world.rows(name, 400)) for name in 'abc']) < 0.1
    assert unknown_share(pipeline, world.rows('between', 200)) > 0.7
    assert unknown_share(pipeline, world.rows('aside', 200)) > 0.7


def test_a_class_is_known_soon_after_it_is_taught_and_unknown_once_forgotten():
    world = World(0, width=6)
    pipeline = world.taught(300, share=0.99)
    assert unknown_share(pipeline, world.rows('aside', 100)) == 1
    pipeline.step_many(world.rows('aside', 60), labels=['aside'] * 60)
    assert unknown_share(pipeline, world.rows('aside', 100)) < 0.15
    pipeline.forget('aside')
    assert unknown_share(pipeline, world.rows('aside', 100)) == 1


def test_a_save_and_a_load_in_the_middle_of_a_refit_change_nothing():
    world = World(0)
    pipeline, rows = world.taught(500), iter(world.rows('a', 2000))
    while not pipeline.heads[0].decisions['unknown'].refit:
        pipeline.step(next(rows), label='a')
    copy, more = clone(pipeline), world.rows('a', 400)
    for each in (pipeline, copy):
        each.step_many(more, labels=['a'] * 400)
    ours, theirs = (each.heads[0].decisions['unknown'].strangeness for each in (pipeline, copy))
    assert ours.ranked == theirs.ranked


@pytest.mark.filterwarnings('error::RuntimeWarning')
@pytest.mark.parametrize('width', [1, 600])
@pytest.mark.parametrize('classes', [1, 2])
def test_constant_columns_few_rows_and_any_width_work(width, classes):
    columns = [f'x{n}' for n in range(width)]
    pipeline = Pipeline({'inputs': columns, 'label': 'y', 'models': ['logistic']})
    rows = (np.arange(60) % classes)[:, None] * np.ones(width)
    pipeline.step_many(rows, labels=np.arange(60) % classes)
    pipeline.set({'logistic.unknown_quantile': 0.99, 'learning': False})
    assert pipeline.predict(rows[0])['logistic'].label == '0'
    assert pipeline.predict(rows[0] + 5)['logistic'].label == 'unknown'
