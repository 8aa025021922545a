import numpy as np

from robot_learning import Pipeline
from robot_learning.models.ensemble.model import ROWS_AT_ONCE
from robot_learning.saving.state import clone


def test_auto_keeps_its_decisions_in_a_block_that_it_answers_in_pieces():
    random = np.random.default_rng(0)
    auto = {'unknown_quantile': 0.95, 'map': ['low=1', 'high=2']}
    pipeline = Pipeline({'inputs': ['a', 'b'], 'label': 'kind', 'models': ['auto'], 'auto': auto})
    rows = random.normal(size=(60, 2)) + np.repeat([[0], [5]], 30, axis=0)
    pipeline.step_many(rows, labels=['low'] * 30 + ['high'] * 30)
    pipeline.finish()
    asked = 0.3 * random.normal(size=(ROWS_AT_ONCE + 10, 2))
    asked[-5:] = -12
    singly = clone(pipeline)
    expected = [singly.predict(row)['auto'] for row in asked]
    given = [answers['auto'] for answers in clone(pipeline).predict_many(asked)]
    for name in ('label', 'steady_label', 'mapped'):
        assert [getattr(own, name) for own in given] == [getattr(own, name) for own in expected]
    assert (given[0].steady_label, given[-1].label) == ('low', 'unknown')
