import numpy as np
import pytest

from robot_learning import Pipeline


def taught(**settings):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 8))
    rows[1::2, :2] += 5
    pipeline = Pipeline(
        {'inputs': list('abcdefgh'), 'label': 'kind', 'models': ['auto'], 'auto': settings}
    )
    pipeline.want_answers(False)
    pipeline.step_many(rows, labels=['low', 'high'] * 200)
    pipeline.finish()
    pipeline.want_answers(True)
    return pipeline


def test_auto_is_sure_where_it_was_taught_and_guesses_far_from_there():
    pipeline = taught()
    answers = [pipeline.predict([5, 5, *[offset] * 6])['auto'] for offset in (0, 0.5, 3, 5)]
    sure, near, far, farther = (answer.confidence for answer in answers)
    assert min(sure, near) > 0.95
    assert 0.5 < farther < far < 0.7
    assert {answer.label for answer in answers} == {'high'}


def test_context_lowers_the_confidence_and_has_no_say_in_the_label(tmp_path):
    taught(context=['b', 'c']).save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    usual, odd = (pipeline.predict([4, b, c, *[0] * 5])['auto'] for b, c in ((5, 0), (-9, 9)))
    assert usual.label == odd.label == 'high'
    assert odd.confidence < 0.7 < usual.confidence
    shares = [pipeline.predict([2.5, b, *[0] * 6])['auto'].values[0] for b in (0, 5)]
    assert shares[0] == pytest.approx(shares[1])


def test_new_rows_like_the_taught_ones_keep_their_confidence():
    pipeline, rows = taught(), np.random.default_rng(1).normal(size=(300, 8))
    confidences = np.array([pipeline.predict(row)['auto'].confidence for row in rows])
    assert confidences.mean() > 0.99
