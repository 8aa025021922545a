"""The rules of time, labels and targets."""

import math

import numpy as np
import pytest

from robot_learning import limits
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.wiring import Partial, Role

EPOCH = 1.7e9


class Robot(Listener):
    """Feeds an engine by hand. A row's value is its stamp, and so is its receive time."""

    def __init__(self, other=False, **settings):
        base = {'inputs': ['lead', 'other'][: 1 + other], 'label': 'label', 'models': ['ppca']}
        self.engine = engine = Engine(Config({**base, **settings}), self)
        self.samples, self.warnings, self.now = [], [], 0.0
        self.lead = engine.connect(Role.INPUT, ['lead'], ['lead'])
        self.other = other and engine.connect(Role.INPUT, ['other'], ['a', 'b'])
        self.labeller = engine.connect(Role.LABEL, ['label'], ['label'])
        self.targets = {t: engine.connect(Role.TARGET, [t], [t]) for t in engine.config.targets}

    def warn(self, text):
        self.warnings.append(text)

    def concluded(self, sample):
        self.samples.append(sample)

    def rows(self, start, stop, step=0.1):
        for time in np.arange(start, stop - step / 2, step).tolist():
            self.now += step
            self.lead(EPOCH + time, self.now, (time,))

    def label(self, name):
        self.labeller(None, self.now, name)

    def target(self, time, value, name='y'):
        self.targets[name](EPOCH + time, self.now, (value,))

    @property
    def labels(self):
        return [sample.labels[0] for sample in self.samples]

    @property
    def truths(self):
        return [[None if math.isnan(y) else y for y in sample.targets] for sample in self.samples]


def test_a_label_holds_from_the_next_row_until_another_or_an_empty_one():
    robot = Robot()
    for start, name in enumerate([None, 'ice', 'snow', '']):
        if name is not None:
            robot.label(name)
        robot.rows(start, start + 1, 0.5)
    assert robot.labels == [None, None, 'ice', 'ice', 'snow', 'snow', None, None]


def test_a_label_times_out_unless_it_is_repeated():
    robot = Robot(label_timeout=0.25)
    for start in (0, 0.2):
        robot.label('ice')
        robot.rows(start, start + 0.2)
    robot.rows(0.4, 0.6)
    assert robot.labels == ['ice'] * 5 + [None]


def test_a_window_teaches_only_if_one_label_covers_all_of_it():
    robot = Robot(features=['window'], window={'seconds': 0.3, 'every': 0.1})
    for start, name in [(0, 'ice'), (0.4, 'ice'), (0.8, 'snow')]:
        robot.label(name)
        robot.rows(start, start + 0.4)
    assert robot.labels == ['ice'] * 6 + [None] * 2 + ['snow'] * 2
    assert robot.samples[0].row[0] == pytest.approx(0.1)


def test_a_late_label_is_moved_back_by_its_delay():
    robot = Robot(label_delay=0.3)
    robot.label('ice')
    robot.rows(0, 0.8)
    robot.label('snow')
    robot.rows(0.8, 1.2)
    robot.engine.finish()
    assert robot.labels == ['ice'] * 5 + ['snow'] * 4 + [None] * 3


def test_a_gap_clears_windows_but_keeps_the_label():
    robot = Robot(features=['window'], window={'seconds': 0.3, 'every': 0.1})
    robot.label('ice')
    robot.rows(0, 0.4)
    robot.rows(5, 5.4)
    assert [round(sample.row[0], 2) for sample in robot.samples] == [0.1, 0.2, 5.1, 5.2]
    assert robot.labels == ['ice'] * 4


def test_a_slow_sensor_has_no_gaps():
    robot = Robot(features=['lags'])
    robot.rows(0, 50, 5)
    assert len(robot.samples) == 9


def test_a_looping_bag_clears_label_and_held_inputs_but_keeps_the_model_and_says_so_once():
    robot = Robot(other=True, models=['gmm'])
    robot.label('ice')
    for _ in range(3):
        robot.rows(10, 10.2)
        robot.other(None, robot.now, (1.0, 2.0))
        robot.rows(10.2, 11)
    assert robot.labels == ['ice'] * 8 + [None] * 16
    assert robot.engine.pipeline.samples_learned == 24
    assert len(robot.warnings) == 1
    assert 'jumped back' in robot.warnings[0]


def test_jitter_in_the_stamps_is_no_jump():
    robot = Robot()
    robot.label('ice')
    for time in (0, 0.01, 0.03, 0.02, 0.04):
        robot.lead(EPOCH + time, time, (time,))
    assert (robot.labels, robot.warnings) == (['ice'] * 5, [])


def test_stamps_that_start_at_zero_keep_the_label():
    robot = Robot()
    robot.label('ice')
    for stamp in (None, 0.1, 0.2):
        robot.lead(stamp, EPOCH + (stamp or 0), (1.0,))
    assert robot.labels == ['ice'] * 3


def test_stamps_that_never_advance_give_way_to_receive_times():
    robot = Robot(features=['window'])
    for number in range(40):
        robot.lead(5.0, EPOCH + number / 10, (float(number),))
    assert robot.samples[-1].time > EPOCH + 3
    assert 'do not advance' in robot.warnings[0]


@pytest.mark.parametrize('clock', [None, EPOCH, 0.5])
def test_other_inputs_hold_until_max_age_on_any_clock(clock):
    robot = Robot(other=True, max_age=0.25, models=['gmm'])
    robot.rows(-0.1, 0)
    robot.other(clock, robot.now, (1.0, 2.0))
    robot.rows(0, 0.5)
    assert [sample.row[1:].tolist() for sample in robot.samples] == [[1, 2]] * 3
    assert robot.engine.tally.skipped == {
        'another input has not spoken yet': 1,
        'missing values': 2,
    }
    assert len(robot.warnings) == (clock == 0.5)


def test_joints_from_separate_messages_hold_separately():
    robot = Robot(other=True, models=['gmm'])
    for start, values in enumerate([(1.0, None), (None, 2.0), (3.0, None)]):
        robot.other(None, robot.now, Partial(values))
        robot.rows(start / 10, start / 10 + 0.1)
    assert [sample.row[1:].tolist() for sample in robot.samples] == [[1, 2], [3, 2]]


def test_each_sample_takes_each_targets_nearest_value_once_however_late_it_comes():
    robot = Robot(targets=['y', 'z'], target_tolerance=0.04)
    robot.rows(0, 0.4)
    for time, value in [(-0.03, 1), (0.01, 2), (0.12, 3), (0.25, 4), (0.3, math.nan), (0.33, 5)]:
        robot.target(time, value)
    robot.target(0.1, 7, 'z')
    robot.rows(0.4, 1.5)
    assert robot.truths[:4] == [[2, None], [3, 7], [None, None], [5, None]]


def test_a_target_later_than_target_wait_is_not_learned():
    robot = Robot(targets=['y'], target_wait=0.5)
    robot.rows(0, 0.8)
    robot.target(0, 1)
    robot.rows(0.8, 0.9)
    assert robot.truths[0] == [None]


def test_a_horizon_pairs_a_sample_with_a_future_target():
    robot = Robot(targets=['y'], horizon=2, target_tolerance=0.01, models=['linear'])
    for number in range(30):
        robot.target(number / 10, number)
        robot.rows(number / 10, number / 10 + 0.1)
    assert robot.truths == [[20 + number] for number in range(10)]


def test_samples_whose_targets_never_come_are_capped_and_counted(monkeypatch):
    monkeypatch.setattr(limits, 'WAITING_SAMPLES', 50)
    robot = Robot(targets=['y'], target_wait=600, models=['linear'])
    robot.rows(0, 20)
    assert (len(robot.engine.waiting), robot.engine.tally.without_targets) == (50, 150)
    assert 'limit of 50' in robot.warnings[0]


def test_the_gate_lets_it_learn_only_while_the_robot_moves():
    robot = Robot(learn_when='speed', learn_when_min=0.1, learn_when_abs=True, max_age=0.35)
    speed = robot.engine.connect(Role.GATE, ['speed'], ['speed'])
    for start, value in [(0, 0.0), (0.5, -1.0)]:
        speed(None, robot.now, (value,))
        robot.rows(start, start + 0.5)
    assert [sample.gate_open for sample in robot.samples] == [False] * 5 + [True] * 4 + [False]
    assert robot.engine.pipeline.samples_learned == 4


def test_a_reset_clears_the_label_and_the_model():
    robot = Robot()
    robot.label('ice')
    robot.rows(0, 0.3)
    robot.engine.replace(None)
    robot.rows(0.3, 0.5)
    assert robot.labels == ['ice'] * 3 + [None] * 2
    assert robot.engine.pipeline.samples_learned == 2
