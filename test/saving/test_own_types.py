"""Users' types in a model file."""

import numpy as np
import pytest

from robot_learning import Classifier, Number, Pipeline, Prediction, RobotLearningError, register
from robot_learning.models import MODELS
from robot_learning.saving.state import USERS_TYPES

SETTINGS = {'inputs': ['force'], 'label': 'contact'}


@pytest.fixture(autouse=True)
def _own_registry():
    before = dict(MODELS), dict(USERS_TYPES)
    yield
    for registry, kept in zip((MODELS, USERS_TYPES), before):
        registry.clear()
        registry.update(kept)


def last_label_type(module='first_home'):
    class LastLabel(Classifier):
        __module__ = module
        needs = 'any'
        steady = Number(2, 'A setting that shares its name with that of a decision.')

        def setup(self):
            # Names that built-in models use for other things.
            self.last, self.summary, self.advance = None, 'mine', 3
            self.nearest = np.full(2, np.inf)

        def predict(self, x):
            return self.last and Prediction.of_classes([self.last], [1.0])

        def learn(self, x, truth):
            self.last = truth

    return LastLabel


def saved_with(name, path):
    register(name, last_label_type())
    pipeline = Pipeline({**SETTINGS, 'models': [name]})
    for number in range(200):
        pipeline.step([number % 7], label=f'class{number % 3}')
        assert number < 3 or pipeline.predict([0])[name].label == f'class{number % 3}'
    pipeline.save(path)
    return path


def test_a_type_can_move_to_another_module(tmp_path):
    path = saved_with('last_label', tmp_path / 'model.npz')
    del MODELS['last_label'], USERS_TYPES['last_label']
    with pytest.raises(RobotLearningError, match="needs the type 'last_label'"):
        Pipeline.load(path)
    register('last_label', last_label_type('second_home'))
    assert Pipeline.load(path).predict([0])['last_label'].label == 'class1'


def test_a_type_that_fails_is_blamed_and_not_the_file(tmp_path):
    path = saved_with('last_label', tmp_path / 'model.npz')
    MODELS['last_label'].predict = lambda self, x: 1 / 0
    with pytest.raises(RobotLearningError, match="'last_label' failed with ZeroDiv") as caught:
        Pipeline.load(path)
    assert 'damaged' not in str(caught.value)


def test_a_type_wins_over_a_built_in_but_not_over_another_users(tmp_path):
    answer = Pipeline.load(saved_with('trees', tmp_path / 'model.npz')).predict([0])['trees']
    assert (answer.names, answer.steady_label) == (['class1'], None)
    with pytest.raises(RobotLearningError, match='free name'):
        register('trees', last_label_type('another_package'))
