"""What a fault detector sees, with no labels."""

import copy

import numpy as np
import pytest
from machine_support import COLUMNS, NOISE, Machine

from benchmarks.simulated import drive, pipeline_for
from robot_learning import Pipeline
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.merging import merge
from robot_learning.saving.state import clone
from robot_learning.simulation.robot import SimulatedRobot


@pytest.fixture(scope='module')
def armed():
    return Machine.taught()


@pytest.fixture
def machine(armed):
    return copy.deepcopy(armed)


def test_a_sudden_fault_raises_an_alarm_that_names_it_and_ends_with_it(machine):
    assert not machine.alarms(600).any()
    assert machine.alarms(100, current=3)[4:].all()
    assert next(iter(machine.head.alarm.causes)) == 'current'
    assert 'from current' in machine.findings()
    assert not machine.alarms(100)[25:].any()


def test_slow_wear_is_not_learned_and_the_health_rises_first(machine):
    answers = machine.run(1500, shake=np.linspace(0, 4 * NOISE, 1500))
    onset = [answer.alarm for answer in answers].index(True)
    health = [answer.health for answer in answers]
    assert np.mean(health[:50]) < 0.45 < 0.7 < np.mean(health[onset - 50 : onset]) < 1
    assert answers[onset - 5].suspect == 'shake'
    assert all(answer.alarm for answer in answers[-300:])


def test_a_column_that_grows_noisy_is_a_fault(machine):
    assert machine.alarms(60, shake=5 * NOISE * machine.random.normal(size=60))[30:].all()


def test_a_sensor_that_repeats_a_plausible_value_is_a_fault(machine):
    rows = machine.rows(30)
    rows[:, COLUMNS.index('shake')] = 0.01
    assert machine.play(rows)[-1].alarm
    assert next(iter(machine.head.alarm.causes)) == 'shake'


def test_sensitivity_scales_the_health_at_once(machine):
    keen = copy.deepcopy(machine)
    keen.pipeline.set({'fault_detector.sensitivity': 2})
    assert keen.run(5)[-1].health == pytest.approx(2 * machine.run(5)[-1].health)
    assert keen.alarms(60, shake=NOISE).any() and not machine.alarms(60, shake=NOISE).any()


def test_with_the_alarm_off_it_still_gives_the_health(machine):
    machine.pipeline.set({'fault_detector.alarm': False})
    answer = machine.run(10, current=5)[-1]
    assert answer.alarm is None and answer.health > 1 and not machine.head.alarm.on


@pytest.mark.parametrize(('rate', 'rows'), [(0.5, 250), (10, 400), (100, 400), (1000, 2000)])
def test_a_few_hundred_rows_arm_it_at_any_rate(rate, rows):
    machine = Machine(rate)
    machine.run(rows, regime=0)
    assert not machine.head.alarm.armed
    machine.arm()
    assert machine.head.alarm.armed
    assert not machine.alarms(rows, regime=0).any()
    assert machine.alarms(60, regime=0, current=3)[-1]


def test_it_arms_after_its_time_and_says_what_it_waits_for():
    machine = Machine(**{'fault_detector.alarm_after': 150})
    assert not machine.alarms(290).any()
    assert 'not armed: it has learned 144 s' in machine.findings()
    machine.run(20)
    assert machine.head.alarm.armed and not machine.findings()


def test_too_few_rows_do_not_arm_it():
    machine = Machine()
    machine.run(50)
    machine.pipeline.set({'learning': False})
    assert not machine.alarms(20, current=50).any()
    assert '50 of the 200 normal rows' in machine.findings()


@pytest.mark.parametrize('places', [[0, 1, 2], [300, 301, 302], [5, 250, 590]])
@pytest.mark.parametrize('size', [200.0, 65535.0, -1e25])
def test_three_glitched_rows_do_not_blind_it(armed, places, size):
    machine = Machine()
    rows = machine.rows(600)
    rows[places, 1:4] = size
    machine.play(rows)
    machine.arm()
    ours, clean = (each.head.model.reference for each in (machine, armed))
    assert ours.features.scale == pytest.approx(clean.features.scale, rel=0.03)
    assert not machine.alarms(120).any()
    assert machine.alarms(30, shake=4 * NOISE)[-1]


def test_one_wild_row_raises_only_a_brief_alarm(machine):
    assert machine.alarms(1, current=1e20)[0]
    assert not machine.alarms(60)[8:].any()


def test_regimes_that_were_each_taught_once_do_not_blind_it():
    machine = Machine()
    for regime in range(4):
        machine.run(200, regime)
    machine.arm()
    for regime in (2, 0, 3, 1):
        assert not machine.alarms(80, regime)[20:].any()
        assert machine.alarms(30, regime, current=2)[-1]


def test_a_column_that_drifts_while_taught_is_watched_for_changes():
    machine = Machine()
    warming = np.linspace(0, 15, 1500)
    machine.run(600, regime=0, shake=warming[:600])
    machine.arm()
    assert machine.head.summary()['drifting_columns'] == ['shake']
    assert not machine.alarms(900, regime=0, shake=warming[600:]).any()
    assert machine.alarms(5, regime=0, shake=20)[-1]


def test_rows_behind_a_closed_gate_raise_no_alarm(machine):
    for number, row in enumerate(machine.rows(20, current=9)):
        sample = machine.pipeline.stream.answer(300 + number / 2, row, gate_opened=np.inf)
        assert not sample.predictions[0].alarm


@pytest.mark.parametrize(
    ('rate', 'words'), [(20, 'another rate'), (1, 'another rate'), (0.2, 'too seldom')]
)
def test_at_another_rate_it_says_so_and_gives_no_answer(machine, rate, words):
    machine.pipeline.clear_stream()
    machine.rate = rate
    answers = machine.run(100, regime=0, current=3)
    assert not any(answer.alarm for answer in answers if answer) and not any(answers[30:])
    assert not machine.head.alarm.armed
    assert words in machine.findings() and 'taught at 2 Hz' in machine.findings()


def test_it_answers_again_once_the_rate_is_back(machine):
    assert machine.play(machine.rows(60), every=2)[-1] is None
    assert machine.run(60)[-1].alarm is False
    assert machine.alarms(10, current=3)[-1]


def test_it_is_taught_at_the_rate_that_lasts():
    machine = Machine()
    machine.play(machine.rows(40), every=2)
    machine.run(600)
    machine.arm()
    assert not machine.alarms(120).any() and machine.alarms(10, current=3)[-1]


def test_a_stage_that_learns_does_not_move_the_reference(armed):
    machine, plain = Machine.taught(features=['scale']), copy.deepcopy(armed)
    assert machine.run(300, current=1) == plain.run(300, current=1)


def test_a_model_saved_armed_starts_armed(machine, tmp_path):
    machine.pipeline.save(tmp_path / 'model.npz')
    machine.pipeline = Pipeline.load(tmp_path / 'model.npz')
    assert machine.head.alarm.armed
    assert machine.alarms(6, current=5)[-1]


def test_a_fit_that_is_saved_half_way_ends_alike():
    machine = Machine(rate=10, **{'fault_detector.alarm_after': 40})
    machine.run(403)
    assert machine.head.model.fitting.slices > 0
    loaded = copy.deepcopy(machine)
    loaded.pipeline = clone(machine.pipeline)
    machine.pipeline.clear_stream()
    answers = machine.run(40)
    assert answers[-1].health > 0 and answers == loaded.run(40)


def test_merged_detectors_know_the_regimes_of_both():
    robots = {'first': Machine(seed=1), 'second': Machine(seed=2)}
    for regime, robot in enumerate(robots.values()):
        robot.run(300, regime)
        robot.arm()
    machine = Machine()
    machine.pipeline, _ = merge({name: robot.pipeline for name, robot in robots.items()})
    for regime, alarmed in ((0, False), (1, False), (3, True)):
        assert machine.alarms(60, regime)[-1] == alarmed


def test_detectors_that_came_from_one_file_keep_the_teaching_of_both_and_count_it_once(armed):
    first, second = copy.deepcopy(armed), copy.deepcopy(armed)
    first.run(60, label='leak', pressure=-2)
    second.run(60, label='rattle', shake=1)
    second.run(60)
    second.pipeline.accept()
    second.run(100, regime=3)
    for _ in range(2):
        first.head.model.merge(second.head.model)
        summary, frames = first.head.summary(), first.head.model.frames
        assert summary['taught_faults'] == ['leak', 'rattle']
        assert summary['normal_seconds'] == pytest.approx(armed.head.model.normal_seconds, abs=3)
        assert frames.normal.size <= armed.head.model.frames.normal.size
        assert frames.excused.size == second.head.model.frames.excused.size
    first.pipeline.clear_stream()
    assert not first.alarms(100, regime=3).any()


def test_a_stretch_that_one_detector_knows_as_a_fault_is_not_normal_after_a_merge():
    unmarked, marked = Machine(), Machine()
    for machine, label in ((unmarked, None), (marked, 'leak')):
        machine.run(400)
        machine.run(100, label=label, pressure=-2)
        machine.arm()
    unmarked.head.model.merge(marked.head.model)
    assert unmarked.head.model.frames.normal.size == marked.head.model.frames.normal.size
    assert unmarked.run(10, pressure=-2)[-1].fault == 'leak'


def test_detectors_that_contradict_each_other_are_not_merged(machine):
    machine.run(20, label='leak', pressure=-2)
    other = copy.deepcopy(machine)
    other.pipeline.rename('leak', 'drip')
    with pytest.raises(RobotLearningError, match="'leak' to one fault detector and 'drip'"):
        machine.head.model.merge(other.head.model)


def test_its_columns_keep_their_order(armed):
    outputs = armed.pipeline.config.models[0].outputs
    assert [each.name for each in outputs] == ['novelty', 'alarm', 'health', 'suspect', 'fault']


def test_too_many_columns_are_refused():
    with pytest.raises(RobotLearningError, match='1,025 is over the limit'):
        Pipeline({'inputs': [f'x{n}' for n in range(1025)], 'models': ['fault_detector']})


@pytest.mark.parametrize('width', [1, 150])
def test_it_takes_one_column_or_very_many_and_constant_ones(width):
    pipeline = Pipeline(
        {'inputs': [f'x{n}' for n in range(width + 1)], 'models': ['fault_detector']}
    )
    rows = np.pad(np.random.default_rng(0).normal(size=(420, width)), [(0, 0), (0, 1)])
    rows[400:, 0] += 30
    alarms = [answers['fault_detector'].alarm for answers in pipeline.step_many(rows)]
    assert not any(alarms[:400]) and all(alarms[402:])


@pytest.mark.parametrize('name', ['alarm', 'serial_alarm'])
def test_in_the_shipped_configs_it_reads_the_input_columns_themselves(name):
    pipeline = pipeline_for(name)
    assert [head.model.inputs for head in pipeline.heads] == [pipeline.columns]


@pytest.mark.slow
def test_the_shipped_config_catches_each_fault_of_the_simulator_within_a_second():
    robot = SimulatedRobot(seed=4, tour_seconds=6)
    pipeline = pipeline_for('alarm', {'fault_detector.alarm_after': 90})

    def alarms(seconds):
        return [answers['fault_detector'].alarm for *_, answers in drive(robot, pipeline, seconds)]

    assert not any(alarms(120))
    for fault, cause in (('loose_wheel', ''), ('drag', 'effort[left'), ('stuck_sensor', 'imu/')):
        robot.configure(fault=fault)
        assert alarms(1)[-1]
        assert cause in next(iter(pipeline.heads[0].alarm.causes))
        robot.configure(fault='none')
        assert not alarms(8)[-1]
