"""Models of any type share a pipeline without harm to each other."""

import numpy as np
import pytest
from learning_support import blobs, pipeline_of, state, teach

from robot_learning import Classifier, Integer, Prediction, RobotLearningError, register
from robot_learning.models import MODELS
from robot_learning.models.base import Refittable


class Centres(Classifier):
    """Its attributes have the names of hooks that it has not opted into, and it cannot forget."""

    def setup(self):
        self.means = {}
        self.advance = self.rename = self.summary = self.settle = self.restart = self.answer = 0
        self.relearn = self.learn_many = self.longest_block = self.reexpress = 0

    def predict(self, x):
        nearness = [1 / (1 + float(np.sum((x - mean) ** 2))) for mean in self.means.values()]
        return Prediction.of_classes(list(self.means), nearness) if nearness else None

    def learn(self, x, truth):
        if truth == 'taboo':
            raise RobotLearningError('Not that name.')
        self.means[truth] = 0.9 * self.means.get(truth, x) + 0.1 * x


class Solver(Classifier, Refittable):
    """Like a batch solver, it begins another refit if it is asked to settle again."""

    slices = Integer(1, 'How long a refit takes.', low=1, high=100)

    def setup(self):
        self.restart()

    def restart(self):
        self.done = 0

    def predict(self, x):
        return None

    def learn(self, x, truth):
        pass

    def relearn(self, rows, truths, weights):
        pass

    def settle(self):
        self.done += 1
        return self.done % self.slices == 0


class MyAuto(MODELS['auto']):
    pass


@pytest.fixture(autouse=True, scope='module')
def own_types():
    register('centres', Centres)
    register('solver', Solver)
    register('my_auto', MyAuto)
    yield
    del MODELS['centres'], MODELS['solver'], MODELS['my_auto']


def test_a_users_attributes_cannot_clash_with_the_hooks():
    (rows, labels), pipeline = blobs(400), pipeline_of(['centres'])
    pipeline.step_many(rows, labels=labels)
    pipeline.rename('class0', 'tile')
    answers = pipeline.predict_many(rows).columns['centres']['label']
    assert np.mean(answers == np.where(labels == 'class0', 'tile', labels)) > 0.95
    assert pipeline.heads[0].summary() == {}


@pytest.mark.parametrize(
    'change', [lambda p: p.forget('class1'), lambda p: p.rename('class1', 'taboo')]
)
def test_a_refused_change_of_a_class_changes_nothing(change):
    pipeline = pipeline_of(['bayes', 'centres'])
    teach(pipeline, *blobs(300))
    before = state(pipeline)
    with pytest.raises(RobotLearningError):
        change(pipeline)
    assert state(pipeline) == before


def test_a_subclass_of_a_built_in_model_gets_its_background_work():
    pipeline = pipeline_of({'my_auto': {'budget': 0.05}})
    teach(pipeline, *blobs(200))
    assert pipeline.heads[0].summary()['refits'] > 0


def test_solvers_that_finish_at_different_times_do_not_hold_up_a_revision():
    models = {f'takes_{n}': {'type': 'solver', 'slices': n} for n in (31, 37)}
    pipeline = pipeline_of(models, features=['scale', 'pca'])
    teach(pipeline, *blobs(1000))
    assert min(stage.fitted_rows for stage in pipeline.chain.back) > 400


def test_a_model_that_needs_fixed_inputs_refuses_a_stage_that_learns():
    with pytest.raises(RobotLearningError, match=r"fault_detector\.input: .*'pca'.*'raw'"):
        pipeline_of({'fault_detector': {'input': 'pca'}}, features=['pca'])
