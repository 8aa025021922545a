import copy

import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.decisions.latch import Latch


@pytest.mark.parametrize('way', ['predict_many', 'step_many'])
def test_an_acceptance_from_which_nothing_is_learned_runs_out(way):
    settings = {'alarm': True, 'alarm_after': 100, 'alarm_hold': 0, 'components': 1}
    pipeline = Pipeline({'inputs': ['a', 'b'], 'models': ['gmm'], 'gmm': settings})
    rows = np.random.default_rng(0).normal(size=(300, 2))
    pipeline.step_many(rows)
    pipeline.set({'learning': False})
    pipeline.accept()
    alarms = [answers['gmm'].alarm for answers in getattr(pipeline, way)(rows[:120] + 30)]
    assert alarms == [False] * 99 + [True] * 21


@pytest.mark.parametrize(
    ('rise', 'fall', 'evidence', 'alarms'),
    [
        (0, 0, '.x.xx.', '.x.xx.'),
        (0, 2, '.x....', '.xx...'),
        (0, 2, 'x.x...', 'xxxx..'),
        (2, 2, '.x.x.x.', '.......'),
        (2, 2, 'xxx.xx....', '..xxxxxx..'),
    ],
)
def test_the_latch_rises_and_falls_in_its_own_times(rise, fall, evidence, alarms):
    latch = Latch()
    found = [latch.update(mark == 'x', 1.0, rise=rise, fall=fall) for mark in evidence]
    assert found == [mark == 'x' for mark in alarms]


def test_a_frozen_alarm_is_the_same_by_the_block_as_by_the_row():
    settings = {'alarm': True, 'alarm_after': 100, 'alarm_hold': 2, 'alarm_quantile': 0.7}
    single = Pipeline({'inputs': ['a', 'b'], 'models': ['gmm'], 'gmm': settings})
    rows = np.random.default_rng(0).normal(size=(600, 2))
    single.step_many(0.7 * rows[:300])
    single.set({'learning': False})
    whole = copy.deepcopy(single)
    expected = [single.step(row) for row in rows[300:]]
    assert 0.1 < np.mean([answers['gmm'].alarm for answers in expected]) < 0.9
    assert whole.step_many(rows[300:]) == expected
    assert whole.heads[0].alarm.causes == single.heads[0].alarm.causes
