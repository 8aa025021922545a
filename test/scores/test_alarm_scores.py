"""Alarms are scored by the event."""

import pytest

from robot_learning.scores.alarms import AlarmScores


def scored(*recordings):
    """Each recording is its faults and its alarms, drawn with a character a second."""
    scores = AlarmScores()
    for faults, alarms in recordings:
        for time, (fault, alarm) in enumerate(zip(faults, alarms, strict=True)):
            scores.add(time, 1.0, novelty=0.5, alarm=alarm == '#', fault=fault == '#')
        scores.end_recording()
    return scores.summary()


def test_an_alarm_that_is_always_on_catches_nothing():
    summary = scored(('..##..##', '########'))
    assert (summary['faults'], summary['faults_caught'], summary['false_alarms']) == (2, 0, 1)
    assert summary['normal_time_in_alarm'] == 1
    assert summary['mean_detection_delay'] is None


def test_an_alarm_catches_the_fault_that_it_starts_in_and_only_once():
    summary = scored(('..#####..###...##...', '...#.##########.#...'))
    assert (summary['faults'], summary['faults_caught'], summary['false_alarms']) == (3, 2, 0)
    assert summary['median_detection_delay'] == summary['longest_detection_delay'] == 1
    assert summary['normal_time_in_alarm'] == 0.5
    assert summary['f1'] == pytest.approx(2 * 7 / (10 + 12))


def test_neither_a_fault_nor_an_alarm_goes_on_into_the_next_recording():
    summary = scored(('..##', '..##'), ('##..', '##..'))
    assert (summary['faults'], summary['faults_caught'], summary['f1']) == (2, 2, 1)


def test_a_sound_machine_has_a_false_alarm_rate_and_no_more():
    summary = scored(('....', '.#..'))
    assert (summary['false_alarms_per_hour'], summary['normal_time_in_alarm']) == (900, 0.25)
    assert summary['f1'] is summary['auroc'] is None


def test_further_alarms_during_a_caught_fault_are_counted():
    scores = AlarmScores()
    for time in range(8):
        scores.add(time, 1.0, novelty=0.5, alarm=time % 2, fault=time > 1)
    summary = scores.summary()
    assert [summary[key] for key in ('faults_caught', 'repeated_alarms', 'false_alarms')] == [
        1,
        2,
        1,
    ]
