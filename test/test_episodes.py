"""Episodes, through the engine."""

import math

import numpy as np
import pytest

from robot_learning import RobotLearningError, limits
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.wiring import Role


class Rig(Listener):
    """A robot with one force sensor at 10 Hz, and topics for the episode and its label."""

    def __init__(self, **settings):
        self.answers, self.samples, self.warnings, self.time = [], [], [], 0.0
        base = {'inputs': ['force'], 'label': 'outcome', 'models': ['bayes']}
        self.engine = Engine(Config({**base, 'options.episode': 'grasp', **settings}), self)
        self.pushes = {
            role: self.engine.connect(role, [name], [name])
            for role, name in (
                (Role.EPISODE, 'grasp'),
                (Role.LABEL, 'outcome'),
                (Role.INPUT, 'force'),
            )
        }

    def answered(self, sample):
        self.answers.append(sample)

    def concluded(self, sample):
        self.samples.append(sample)

    def warn(self, text):
        self.warnings.append(text)

    def mark(self, text):
        self.pushes[Role.EPISODE](None, self.time, text)

    def label(self, text):
        self.pushes[Role.LABEL](None, self.time, text)

    def feel(self, *forces):
        for force in forces:
            self.time += 0.1
            self.pushes[Role.INPUT](None, self.time, (force,))

    def taught(self):
        return [(sample.episode, sample.labels[0]) for sample in self.samples]

    def statistic(self, name):
        place = self.engine.pipeline.chain.names.index(name)
        return [sample.row[place] for sample in self.samples]


def test_an_episode_is_answered_when_it_ends_and_rows_between_are_ignored():
    rig = Rig()
    rig.feel(100)
    rig.mark('true')
    rig.feel(1, 2, 3)
    assert not rig.answers
    rig.mark('false')
    assert len(rig.answers) == 1
    rig.feel(100, 100)
    rig.mark('true')
    rig.feel(4, 8)
    rig.engine.finish()
    assert rig.statistic('force:mean') == pytest.approx([2, 6])
    assert rig.statistic('force:part0') == pytest.approx([1, 4])
    assert np.exp(rig.statistic('episode:log_rows')) == pytest.approx([3, 2])


def test_a_label_just_before_a_new_episode_is_its_own_and_just_before_an_end_is_the_outcome():
    rig = Rig()
    for name, label in (('1', 'wave'), ('2', 'punch')):
        rig.label(label)
        rig.mark(name)
        rig.feel(1, 2)
    rig.mark('3')
    rig.feel(1, 2)
    rig.label('slip')
    rig.mark('')
    assert rig.taught() == [('1', 'wave'), ('2', 'punch'), ('3', 'slip')]


def test_with_a_label_delay_an_outcome_may_follow_its_episode_and_does_not_hold():
    rig = Rig(label_delay=1.0)
    for name, wait, label in (('1', 3, 'held'), ('2', 15, ''), ('3', 0, 'slip')):
        rig.mark(name)
        rig.feel(1, 2)
        rig.mark('')
        rig.feel(*[0] * wait)
        rig.label(label)
    assert rig.taught() == [('1', 'held'), ('2', None), ('3', 'slip')]


def test_time_may_start_over_with_each_episode_and_pause_within_one():
    rig = Rig()
    for name in 'ab':
        rig.time = 0.0
        rig.mark(name)
        rig.label(name)
        rig.feel(1, 1, 1)
        rig.time += 30
        rig.feel(5, math.nan)
    rig.engine.finish()
    assert rig.taught() == [('a', 'a'), ('b', 'b')]
    assert rig.statistic('force:mean') == pytest.approx([2, 2])
    assert not rig.warnings


def test_an_episode_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, 'WINDOW_VALUES', 20)
    rig = Rig()
    rig.mark('1')
    rig.feel(*range(30))
    rig.mark('2')
    rig.feel(1, 2)
    rig.engine.finish()
    assert rig.taught() == [('2', None)]
    assert 'over the limit' in rig.warnings[0]


def test_the_summary_goes_between_the_stages_for_rows_and_those_that_learn():
    rig = Rig(features=['derivative', 'pca'])
    config = rig.engine.config
    assert config.options.features == ('derivative', 'episode', 'pca')
    assert Config(config.values()).values() == config.values()
    with pytest.raises(RobotLearningError, match='Take window out'):
        Rig(features=['window'])
