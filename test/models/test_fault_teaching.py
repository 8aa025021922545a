"""What an operator can teach a fault detector."""

import copy
import re

import numpy as np
import pytest
from machine_support import NOISE, Machine

pytestmark = pytest.mark.slow


@pytest.fixture(scope='module')
def armed():
    return Machine.taught()


@pytest.fixture
def machine(armed):
    return copy.deepcopy(armed)


@pytest.fixture(scope='module')
def with_faults(armed):
    machine = copy.deepcopy(armed)
    for label, offsets in (('leak', {'pressure': -2}), ('rattle', {'shake': 1})):
        machine.run(120, label=label, **offsets)
        machine.run(40)
    return machine


@pytest.mark.parametrize('learning', [True, False])
def test_accept_adds_the_present_state_and_keeps_the_rest(machine, learning):
    machine.pipeline.set({'learning': learning})
    assert machine.alarms(30, regime=3)[-1]
    machine.pipeline.accept()
    assert not machine.head.alarm.armed and 'accepted state' in machine.findings()
    assert not machine.alarms(300, regime=3).any()
    assert machine.head.alarm.armed
    assert not machine.alarms(150)[10:].any()
    assert machine.alarms(30, regime=0, current=3)[-1]
    assert not machine.alarms(60, regime=3)[-1]
    assert machine.alarms(30, regime=3, current=3)[-1]


def test_an_acceptance_ends_in_a_program_that_only_predicts(machine):
    assert machine.predicted_alarms(30, regime=3)[-1]
    machine.pipeline.accept()
    assert not machine.predicted_alarms(300, regime=3).any()
    assert machine.head.alarm.armed
    assert machine.predicted_alarms(100, regime=3, shake=30 * NOISE).all()


def test_a_fault_that_is_marked_during_an_acceptance_is_not_accepted(machine):
    machine.pipeline.accept()
    machine.run(20, label='leak', pressure=-2)
    assert machine.head.model.frames.excused.size == 0


def test_alarm_hold_lets_a_brief_fault_pass(machine):
    machine.pipeline.set({'fault_detector.alarm_hold': 5})
    assert not machine.alarms(1, current=50).any() and not machine.alarms(40).any()
    assert machine.alarms(20, current=50).tolist() == [False] * 10 + [True] * 10


@pytest.mark.parametrize('label', ['normal', 'false_alarm', 'OK', 0, 'False-Alarm', 'healthy'])
def test_a_normal_label_during_an_alarm_ends_it_for_good(machine, label):
    assert machine.alarms(30, shake=1)[-1]
    assert not machine.alarms(150, label=label, shake=1)[-1]
    assert not machine.alarms(120).any()
    assert not machine.alarms(120, shake=1).any()
    assert machine.alarms(30, current=3)[-1]


@pytest.mark.parametrize('label', ['false_alarm', 'False alarm'])
def test_an_alarm_can_be_marked_as_false_just_after_it_has_ended(machine, label):
    assert machine.alarms(4, shake=3).any()
    assert not machine.alarms(30)[-1]
    machine.run(4, label=label)
    machine.run(20)
    assert not machine.alarms(4, shake=3).any()
    machine.pipeline.forget('false_alarm')
    machine.run(30)
    assert machine.alarms(4, shake=3).any()


def test_a_late_mark_does_not_excuse_an_alarm_of_long_ago(machine):
    machine.run(4, shake=3)
    machine.run(120)
    machine.run(4, label='false_alarm')
    machine.run(20)
    assert machine.alarms(4, shake=3).any()


def test_a_column_of_ones_and_zeros_does_not_excuse_the_end_of_a_fault(machine):
    machine.run(20, label=1, current=3)
    assert machine.alarms(40, label=0)[0]
    assert machine.head.model.frames.excused.size == 0
    assert 'was not learned' not in machine.findings()


@pytest.mark.parametrize('label', ['normal', 'false_alarm'])
@pytest.mark.parametrize('onset', [1, 900])
def test_a_label_left_on_does_not_make_a_fault_normal_however_slowly_it_comes(
    machine, label, onset
):
    machine.run(100, label=label)
    machine.run(onset, label=label, shake=np.linspace(0, 1, onset))
    assert machine.alarms(200, label=label, shake=1)[10:].all()
    assert not machine.alarms(120, label=label)[-1]
    assert not machine.alarms(60).any()
    assert re.search(f'from shake came at .* under the label {label}', machine.findings())
    assert machine.alarms(60, shake=0.5)[-1]

    machine.run(60, label='false_alarm', shake=0.5)
    assert not machine.alarms(60, shake=0.5)[-1] and 'was not learned' not in machine.findings()


def test_a_stretch_labelled_normal_is_learned_once_it_ends(machine):
    before = machine.head.model.frames.normal.size
    machine.run(200, label='Healthy')
    machine.run(20)
    assert machine.head.model.frames.normal.size == before + 200


def test_accept_learns_a_long_program_whole(machine):
    def program():
        return [*machine.alarms(70, regime=3), *machine.alarms(42, regime=3, shake=2)]

    machine.pipeline.accept()
    assert not any(alarm for _ in range(6) for alarm in program())
    assert machine.head.alarm.armed and machine.alarms(30, regime=3, current=3)[-1]


def test_labels_teach_nothing_while_learning_is_off(machine):
    machine.pipeline.set({'learning': False})
    assert machine.alarms(90, label='normal', shake=1)[-1]


def test_taught_faults_are_named_and_others_are_not(with_faults):
    machine = copy.deepcopy(with_faults)
    assert machine.head.summary()['taught_faults'] == ['leak', 'rattle']
    for name, offsets in (('leak', {'pressure': -2}), ('rattle', {'shake': 1}), ('', {'flow': 3})):
        assert not machine.alarms(120)[30:].any()
        answer = machine.run(20, regime=0, **offsets)[-1]
        assert (answer.alarm, answer.fault) == (True, name)


def test_a_taught_fault_can_be_renamed_and_forgotten(with_faults):
    machine = copy.deepcopy(with_faults)
    machine.pipeline.rename('rattle', 'loose')
    machine.pipeline.forget('leak')
    machine.run(20)
    assert machine.head.summary()['taught_faults'] == ['loose']
    assert machine.run(10, shake=1)[-1].fault == 'loose'
    assert 'alarm, loose, from shake' in machine.findings()


def test_a_brief_weak_fault_is_caught_only_once_it_has_been_taught(machine):
    def caught(label=None):
        machine.run(37)
        return machine.alarms(3, label=label, shake=4 * NOISE).any()

    assert sum(caught() for _ in range(10)) <= 2
    for _ in range(12):
        caught('knock')
    machine.pipeline.set({'learning': False})
    assert sum(caught() for _ in range(10)) >= 8
    assert machine.alarms(600)[10:].mean() < 0.01


def test_a_fault_that_is_marked_while_it_learns_is_not_taken_for_normal():
    machine = Machine()
    machine.run(300)
    machine.run(200, label='leak', pressure=-2)
    machine.run(300)
    machine.arm()
    answer = machine.run(10, pressure=-2)[-1]
    assert (answer.alarm, answer.fault) == (True, 'leak')


def test_labels_that_are_meant_for_a_classifier_are_pointed_out_or_can_be_left_out():
    everything = Machine(**{'fault_detector.alarm_after': 100})
    chosen = Machine(**{'fault_detector.alarm_after': 100, 'fault_detector.faults': ['leak']})
    for machine in (everything, chosen):
        machine.run(250, label='gravel')
    assert 'The labels gravel count as faults' in everything.findings()
    assert chosen.head.alarm.armed
