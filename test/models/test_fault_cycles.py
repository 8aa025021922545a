"""A fault detector that gives one verdict for each cycle."""

import copy

import numpy as np
import pandas as pd
import pytest

from robot_learning import Pipeline
from robot_learning.cli.main import main
from robot_learning.fleet.merging import merge

pytestmark = pytest.mark.slow
COLUMNS = ['force', 'travel', 'oil', 'flag']
SETTINGS = {'inputs': COLUMNS, 'options.episode': 'cycle', 'models': ['fault_detector']}


class Press:
    """Its stroke varies from cycle to cycle, and its oil keeps warming."""

    def __init__(self, seed=0, **settings):
        self.random, self.cycles = np.random.default_rng(seed), 0
        self.pipeline = Pipeline({**SETTINGS, 'label': 'mark', **settings})

    def rows(self, peak_at=0.5, stroke=1.0, rows=60, flag=0, jolt=0.0):
        self.cycles += 1
        course = np.linspace(0, 1, rows + self.random.integers(2))
        stroke += 0.03 * self.random.normal()
        force = 10 * stroke * np.exp(-(((course - peak_at) / 0.08) ** 2))
        force[5] += jolt
        values = np.column_stack([force, 5 * stroke * course, 30 + 0.2 * self.cycles + 0 * course])
        values += 0.05 * self.random.normal(size=values.shape)
        return np.column_stack([values, np.full(len(course), flag)])

    def run(self, count, label=None, **conditions):
        cycles = (self.rows(**conditions) for _ in range(count))
        return [self.pipeline.step_episode(rows, label=label)['fault_detector'] for rows in cycles]

    def alarms(self, count, label=None, **conditions):
        return [answer.alarm for answer in self.run(count, label, **conditions)]

    @property
    def head(self):
        return self.pipeline.heads[0]


@pytest.fixture(scope='module')
def armed():
    press = Press()
    press.run(39)
    assert 'It has 39 normal cycles, and needs 40' in str(list(press.head.findings()))
    assert not any(press.alarms(6)) and press.head.alarm.armed
    return press


@pytest.fixture
def press(armed):
    return copy.deepcopy(armed)


@pytest.mark.parametrize(
    ('change', 'column'),
    [
        ({'peak_at': 0.53}, 'force'),
        ({'jolt': 3}, 'force'),
        ({'flag': 1}, 'flag'),
        ({'rows': 90}, 'episode:log_rows'),
    ],
)
def test_each_cycle_has_a_verdict_of_its_own(press, change, column):
    for _ in range(2):
        (answer,) = press.run(1, **change)
        assert (answer.alarm, answer.suspect) == (True, column)
        assert press.alarms(2) == [False, False]


def test_drift_and_a_longer_stroke_of_the_same_shape_are_no_fault(press):
    assert not any(press.alarms(40)) and not any(press.alarms(5, stroke=1.15))
    assert press.head.summary()['drifting_columns'] == ['oil']


def test_a_column_that_drifts_may_neither_jump_nor_stick(press):
    stuck = press.rows()
    stuck[:, 2] = stuck[0, 2]
    for rows in (stuck, press.rows() + np.array([0, 0, 25, 0])):
        answer = press.pipeline.step_episode(rows)['fault_detector']
        assert (answer.alarm, answer.suspect) == (True, 'oil')
        assert press.alarms(2) == [False, False]


def test_ten_cycles_arm_it_once_learning_is_off_and_a_wild_one_does_not_blind_it():
    press = Press()
    press.run(5), press.run(1, jolt=1e4), press.run(6)
    press.pipeline.set({'learning': False})
    assert press.head.summary()['glitched_frames'] == 1
    assert press.alarms(3) + press.alarms(1, jolt=5) == [False, False, False, True]


def test_a_fault_is_taught_and_a_false_alarm_excused(press):
    press.run(8, 'late', peak_at=0.6), press.run(80)
    assert press.run(1, peak_at=0.6)[0].fault == 'late'
    assert press.alarms(1, jolt=3) == [True]
    press.run(1, 'false_alarm'), press.run(80)
    assert press.alarms(1, jolt=3) + press.alarms(1, jolt=-3) == [False, True]


def test_an_accepted_program_is_known_beside_the_first(press):
    press.pipeline.accept()
    press.run(60, peak_at=0.25)
    assert press.head.alarm.armed
    verdicts = [any(press.alarms(3, peak_at=place)) for place in (0.25, 0.5, 0.3)]
    assert verdicts == [False, False, True]


def test_it_is_saved_and_merged(press, tmp_path):
    other = Press(seed=1)
    other.run(12)
    press.pipeline.save(tmp_path / 'model.npz')
    press.pipeline, _ = merge({'a': Pipeline.load(tmp_path / 'model.npz'), 'b': other.pipeline})
    assert press.alarms(2) + press.alarms(1, peak_at=0.6) == [False, False, True]


def test_replay_gives_the_same_verdicts_as_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    press, places = Press(), [0.5] * 46 + [0.6, 0.5]
    cycles = [pd.DataFrame(press.rows(place), columns=COLUMNS) for place in places]
    table = pd.concat([each.assign(cycle=n + 1) for n, each in enumerate(cycles)])
    table.assign(time=range(len(table))).to_csv('press.csv', index=False)
    (tmp_path / 'config.yaml').write_text(str({'/**': {'ros__parameters': SETTINGS}}))
    assert not main(['replay', 'config.yaml', 'press.csv', '--out', 'out.csv'])
    out, pipeline = pd.read_csv('out.csv'), Pipeline(SETTINGS)
    answers = [pipeline.step_episode(each.to_numpy())['fault_detector'] for each in cycles]
    assert out.filter(like='health').squeeze().tolist() == pytest.approx(
        [a.health for a in answers]
    )
    assert out.filter(like='alarm').squeeze().tolist()[-3:] == [False, True, False]
