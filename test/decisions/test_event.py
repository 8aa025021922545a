"""One message for each event, at a threshold that the teaching sets."""

import json

import numpy as np
import pytest
from learning_support import command, state, write_config, write_table

from robot_learning import Pipeline
from robot_learning.config import Config
from robot_learning.decisions.event_threshold import EventThreshold, log_odds
from robot_learning.engine import Engine, Listener
from robot_learning.offline.proposing.background import background_in
from robot_learning.offline.rows import Rows
from robot_learning.scores.events import EventScores
from robot_learning.stream.marking import mark_event
from robot_learning.stream.wiring import Role

RATE = 50
SETTINGS = {'inputs': ['x'], 'label': 'label', 'models': ['bayes'], 'bayes.background': 'Normal'}


def drive(count, seed=0, size=8.0):
    """Every 2 s an event of 0.4 s: bumps and dips in turn."""
    labels = np.full(100 * count, 'normal', object)
    for number in range(count):
        labels[100 * number + 60 :][:20] = ['bump', 'dip'][number % 2]
    levels = size * ((labels == 'bump') * 1.0 - (labels == 'dip'))
    rows = levels + np.random.default_rng(seed).normal(size=len(labels))
    return rows[:, None], labels.tolist(), np.arange(len(labels)) / RATE


def taught(size=8.0):
    pipeline, (rows, labels, times) = Pipeline(SETTINGS), drive(12, size=size)
    pipeline.step_many(rows, labels=labels, times=times)
    pipeline.set({'learning': False})
    return pipeline


def events_of(answers):
    return [(n, each['bayes'].event) for n, each in enumerate(answers) if each['bayes'].event]


def test_each_occurrence_gives_one_message_with_its_class():
    rows, _, times = drive(10, seed=1)
    found = events_of(taught().predict_many(rows, times=times + 100))
    assert [name for _, name in found] == ['bump', 'dip'] * 5
    assert all(60 <= row % 100 < 66 for row, _ in found)


def test_blocks_single_steps_and_a_reload_agree(tmp_path):
    rows, labels, times = drive(8, size=3)
    whole, parted = Pipeline(SETTINGS), Pipeline(SETTINGS)
    expected = list(whole.step_many(rows[:600], labels=labels[:600], times=times[:600]))
    whole.set({'learning': False})
    expected += whole.step_many(rows[600:], labels=labels[600:], times=times[600:])
    found = []
    for number, (row, label, time) in enumerate(zip(rows, labels, times)):
        if number == 600:
            parted.set({'learning': False})
        if number == 770:
            parted.save(tmp_path / 'model.npz')
            parted = Pipeline.load(tmp_path / 'model.npz')
        found.append(parted.step(row, label=label, time=time))
    assert events_of(found[100:]) == events_of(expected[100:])
    assert len(events_of(found[100:])) >= 6


def test_sensitivity_is_live_and_predicting_changes_nothing():
    pipeline, (rows, _, times) = taught(size=3), drive(20, seed=1, size=3)
    counts = []
    for turn, sensitivity in enumerate([0.01, 0.3, 3], 1):
        pipeline.set({'bayes.event_sensitivity': sensitivity})
        before = state(pipeline)
        counts.append(len(events_of(pipeline.predict_many(rows, times=times + 100 * turn))))
        assert state(pipeline) == before
    assert counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize(('rise', 'event'), [(0.02, 0.3), (0.8, 0.99)])
def test_the_threshold_lies_between_the_peaks_of_events_and_those_of_the_rest(rise, event):
    threshold = EventThreshold()
    for tick in range(2000):
        name = 'bump' if tick % 100 < 5 else ''
        threshold.see(tick / 10, 0.1, event if name else rise * (tick % 30 == 20), name, calm=0.5)
    assert log_odds(rise) + 1 < threshold.level < log_odds(event) - 1


def test_under_a_given_threshold_teaching_needs_no_answers_and_still_times_the_events():
    pipeline, (rows, labels, times) = Pipeline({**SETTINGS, 'bayes.event_threshold': 0.9}), drive(6)
    pipeline.want_answers(False)
    assert not any(each['bayes'] for each in pipeline.step_many(rows, labels=labels, times=times))
    pipeline.want_answers(True)
    assert pipeline.heads[0].decisions['event'].usual == pytest.approx({'bump': 0.4, 'dip': 0.4})
    assert len(events_of(pipeline.predict_many(rows, times=times + 100))) == 6
    pipeline.set({'bayes.event_threshold': 1})
    assert not events_of(pipeline.predict_many(rows, times=times + 200))


def test_init_sets_the_threshold_on_whole_recordings(tmp_path, capsys):
    tables = []
    for seed in range(2):
        rows, labels, times = drive(4, seed)
        lines = zip(times, rows[:, 0], labels)
        tables.append(write_table(tmp_path / f'{seed}.csv', ['time', 'x', 'label'], lines))
    fixed = '--set=features=[]', '--set=models=[bayes]', '--set=bayes.background=normal'
    _, out, _ = command(capsys, 'init', *tables, *fixed)
    assert 'The best for 8 events, in held-out whole recordings' in out
    assert 'bayes.event_threshold: 0.' in out


def test_a_second_message_is_false_and_unlabelled_time_is_not_judged():
    truths = [''] * 100 + ['a'] * 20 + [''] * 100 + ['b'] * 20 + [''] * 60 + [None] * 100
    events = [{105: 'a', 110: 'a', 245: 'a', 350: 'a'}.get(n) for n in range(400)]
    scores = EventScores()
    for part in (slice(107), slice(107, None)):
        scores.add(np.full(400, 0.1)[part], 0.0, events[part], truths[part])
    scores.end_recording()
    summary = scores.summary()
    counts = [summary[key] for key in ('events_caught', 'false_events', 'events_misnamed')]
    assert counts == [2, 1, 1]
    assert summary['false_events_per_hour'] == pytest.approx(120)
    assert summary['median_event_delay'] == pytest.approx(1.5)


def test_replay_fills_in_the_background_and_counts_events(tmp_path, capsys):
    rows, labels, times = drive(16)
    table = write_table(tmp_path / 'a.csv', ['time', 'x'], zip(times, rows[:, 0]))
    spans = [('a', 2 * n + 1.2, 2 * n + 1.6, labels[100 * n + 60]) for n in range(16)]
    file = write_table(tmp_path / 'labels.csv', ['recording', 'start', 'end', 'label'], spans)
    config = write_config(tmp_path / 'a.yaml', inputs=['x'], models=['bayes'])
    words = 'replay', config, table, '--labels', file, '--background', 'calm', '--holdout', 0.5
    _, out, _ = command(capsys, *words, '--json', '--out', tmp_path / 'out.csv')
    scores = json.loads(out)['models']['bayes']
    assert (scores['events'], scores['events_caught'], scores['false_events']) == (8, 8, 0)
    assert scores['forecast']['score'] == 1
    header, *lines = (line.split(',') for line in (tmp_path / 'out.csv').read_text().splitlines())
    cells = [line[header.index('bayes.event')] for line in lines]
    assert list(filter(None, cells)) == ['bump', 'dip'] * 4
    command(capsys, *words, '--report', tmp_path / 'r.html')
    page = (tmp_path / 'r.html').read_text()
    assert '8 of 8' in page and 'false events' in page and 'median delay' not in page
    _, out, _ = command(capsys, *words, '--set', 'bayes.background=clam')
    assert "the background 'clam' is none of the classes" in out


@pytest.mark.parametrize(
    ('runs', 'background'),
    [
        ([('normal', 400), ('bump', 20)] * 5 + [('normal', 9)], 'normal'),
        ([('tile', 4000), ('grass', 400)] * 5, ''),
        ([('left', 30), ('right', 20)] * 5, ''),
        ([('usual', 20), ('rare', 1)] * 50, ''),
        ([('normal', 400), ('bump', 20), ('normal', 400)], ''),
    ],
)
def test_init_takes_only_brief_interruptions_for_events(runs, background):
    labels = np.array([name for name, count in runs for _ in range(count)], object)
    nothing = np.empty((len(labels), 0))
    rows = Rows([], [], np.arange(len(labels)) / RATE, nothing, nothing, labels)
    assert background_in([rows], RATE) == background


def test_a_late_mark_teaches_the_event_itself():
    concluded, listener = [], Listener()
    listener.concluded = concluded.append
    engine = Engine(Config({**SETTINGS, 'label_delay': 1.5}), listener)
    push = engine.connect(Role.INPUT, ['x'], ['x'])
    engine.connect(Role.LABEL, ['label'], [])(None, 0.0, 'normal')
    rows, labels, times = drive(6)
    for number, (row, time) in enumerate(zip(rows.tolist(), times.tolist())):
        push(None, time, tuple(row))
        if number % 100 == 5 and number > 100:
            assert mark_event(engine.waiting, labels[number - 30])
    pairs = [(sample.labels[0], true) for sample, true in zip(concluded, labels)]
    assert all(given in (true, None) for given, true in pairs)
    assert sum(given in ('bump', 'dip') for given, _ in pairs) > 80
    assert sum(given == 'normal' for given, _ in pairs) > 200
