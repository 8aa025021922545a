"""What is said about new recordings, and when nothing can be."""

import json

import numpy as np
import pytest
from cli.table_making import drive, write_config, write_table
from learning_support import command

from robot_learning.offline.spread import worst_expected
from robot_learning.scores.headline import MEASURES, Headline
from robot_learning.scores.running import ValueScores

pytestmark = pytest.mark.slow

CLASSES = {'inputs': ['shake', 'noise'], 'label': 'surface', 'models': ['bayes']}
NUMBERS = {'inputs': ['a', 'b'], 'targets': ['y'], 'models': ['linear']}


@pytest.fixture
def judged(tmp_path, capsys):
    def judge(tables, *options, settings=CLASSES, text=False):
        named = tables if isinstance(tables, dict) else {f'{n:02}': t for n, t in enumerate(tables)}
        for name in named:
            (tmp_path / name).parent.mkdir(exist_ok=True)
        paths = [write_table(tmp_path / f'{name}.csv', table) for name, table in named.items()]
        arguments = [write_config(tmp_path, **settings), *paths, '--holdout', 0.25, *options]
        status, out, errors = command(capsys, 'replay', *arguments, *([] if text else ['--json']))
        assert status == 0, errors
        return out if text else next(iter(json.loads(out)['models'].values()))['forecast']

    return judge


def motion(seed, repeats=1):
    random = np.random.default_rng(seed)
    a, b = np.tile(random.normal(size=(2, 600 // repeats)).cumsum(axis=1), repeats)
    a, b = a + random.normal(0, 0.05, 600), b + random.normal(0, 0.05, 600)
    return {'time': np.arange(600) / 10, 'a': a, 'b': b, 'y': a - b}


def test_each_recording_has_its_score_in_the_summary_the_json_and_the_report(judged, tmp_path):
    days = [drive(['ice', 'snow'], seed=seed) for seed in range(16)]
    for day in days[14:]:
        day['shake'][:40] += 2
    forecast = judged(days, '--report', tmp_path / 'r.html')
    assert sorted(forecast['recordings'], key=lambda own: own['name']) == [
        {'name': f'{day:02}.csv', 'score': 1 if day < 14 else 0.5, 'scored': 80}
        for day in range(16)
    ]
    assert forecast['score'] == 15 / 16
    spread = {'least': 0.5, 'greatest': 1, 'deviation': (7 / 240) ** 0.5}
    assert forecast['spread'] == pytest.approx(spread)
    page, text = (tmp_path / 'r.html').read_text(), judged(days, text=True)
    for words in ('recall 93.8%', '16 whole recordings, in 4 turns', '50.0% to 100.0%', '4 new'):
        assert (words in text, words in page) == (True, True)
    assert '15.csv 50.0%, 12.csv 100.0%' in text
    assert '<td>15.csv</td><td>50.0%</td>' in page


def test_a_good_first_turn_does_not_end_the_turns(judged):
    days = [drive(['ice', 'snow'], seed=seed) for seed in range(12)]
    days[0]['shake'][:40] += 2
    assert judged(days)['score'] == pytest.approx(23 / 24)


@pytest.mark.parametrize('count', [6, 40])
def test_new_recordings_are_no_worse_than_the_bound_nine_times_in_ten(count):
    random, held, margins = np.random.default_rng(0), [], []

    def recording():
        scores = ValueScores()
        scores.add_targets(['y'])
        truths = np.array([[-1.0], [1.0]])
        scores.add(truths + random.lognormal(-2, 0.3), truths)
        return Headline(MEASURES['regress'], scores, 2, 2)

    for _ in range(1000 // count):
        worst = worst_expected([[recording()] for _ in range(count)], 0.5)
        new = Headline.pooled([recording() for _ in range(count // 2)]).value
        held.append(new < worst)
        margins.append(worst - new)
    assert np.mean(held) >= 0.9 and np.mean(margins) < 0.08 / count**0.5


def test_a_few_perfect_recordings_do_not_promise_a_perfect_one(judged):
    days = [drive(['ice', 'snow'], seed=seed) for seed in range(4)]
    # If 53% of all days were guesses, these four would have been missed once in 20.
    expected = {'score': 1 - 0.527 / 2, 'recordings': 1}
    assert judged(days)['at_worst'] == pytest.approx(expected, abs=0.001)
    assert judged(days[:2])['at_worst'] is None


def test_two_recordings_are_each_held_out_from_a_model_that_never_saw_them(judged):
    days = [drive(['ice', 'snow'], known=known) for known in (['ice', 'snow'], ['snow', 'ice'])]
    forecast = judged(days)
    assert [(own['name'], own['score']) for own in forecast['recordings']] == [
        ('01.csv', 0),
        ('00.csv', 0),
    ]
    assert 'of the first turn alone' in judged(days, text=True)


@pytest.mark.parametrize('seed', range(3))
def test_labels_that_only_name_recordings_promise_no_more_than_guessing(judged, seed):
    random, runs = np.random.default_rng(seed), []
    for name in ['ice', 'snow'] * 8:
        shake, noise = random.normal(size=(2, 1)) + random.normal(0, 0.05, (2, 30))
        runs.append({**drive([name], each=30), 'shake': shake, 'noise': noise})
    forecast = judged(runs)
    assert 'about 50%' in (forecast['no_forecast'] or '') or forecast['score'] <= 0.55


@pytest.mark.long
def test_a_group_or_a_folder_shows_what_its_own_recordings_hide(judged):
    runs = {}
    for run in range(4):
        for driver, known in (('ann', ['ice', 'snow']), ('bob', ['snow', 'ice'])):
            table = drive(['ice', 'snow'], seed=len(runs), known=known)
            runs[f'{driver}_{run}'] = {**table, 'noise': table['noise'] + 20 * (driver == 'bob')}
    settings = {**CLASSES, 'models': ['trees']}
    assert judged(runs, settings=settings)['score'] > 0.9
    grouped = judged(runs, '--group', 'ann|bob', settings=settings)
    assert grouped['held_out'] == '2 groups of 8 recordings in all, in 2 turns'
    assert grouped['score'] < 0.2
    filed = judged({name.replace('_', '/'): own for name, own in runs.items()}, settings=settings)
    assert filed['held_out'] == '2 folders of 8 recordings in all, in 2 turns'
    assert filed['score'] == grouped['score']
    assert 'no group of csv' in judged(runs, '--group', 'csv')['no_forecast']


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--holdout', 0.25, '--group', 'day'], 'matches nothing in'),
        (['--group', 't'], 'Add --holdout'),
    ],
)
def test_a_wrong_group_is_explained(options, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / 't.csv', drive(['ice', 'sand']))
    config = write_config(tmp_path, **CLASSES)
    status, _, errors = command(capsys, 'replay', config, 't.csv', *options)
    assert (status, message in errors) == (1, True)


def test_a_group_must_be_a_regular_expression(capsys):
    with pytest.raises(SystemExit):
        command(capsys, 'replay', 'c.yaml', 't.csv', '--group', '(')
    assert 'no regular expression' in capsys.readouterr().err


@pytest.mark.long
def test_the_recordings_of_a_group_are_one_guess(judged):
    surfaces = ['ice', 'snow'] * 12
    runs = {f'day{n % 4}_{n}': drive([name], seed=n) for n, name in enumerate(surfaces)}
    assert judged(runs)['score'] == 1
    assert judged({name.replace('_', '/'): own for name, own in runs.items()})['score'] == 1
    assert 'rests on 4 occasions' in judged(runs, '--group', r'day\d')['no_forecast']


def test_columns_in_another_order_or_with_odd_values_are_still_compared(judged):
    first = {**motion(0), 'dead': np.full(600, np.nan), 'wild': np.r_[1e300, np.inf, np.ones(598)]}
    second = {'time': first['time'], **dict(reversed(first.items())), 'y': -first['y']}
    settings = {**NUMBERS, 'inputs': ['a', 'b', 'dead', 'wild'], 'fill': 'zero'}
    assert 'repeats a motion' in judged([first, second], settings=settings)['no_forecast']


def test_a_copy_stays_on_the_side_of_its_original(judged):
    days = [drive(['ice', 'snow'], seed=seed) for seed in (0, 1, 2, 3, 4, 5, 6, 6)]
    days[0], days[6] = days[6], days[0]
    names = {own['name'] for own in judged(days)['recordings']}
    assert ('00.csv' in names) == ('07.csv' in names)


def test_class_after_class_scores_every_class_unless_a_drift_could_tell_them_apart(judged):
    table = drive(['ice', 'sand', 'snow'], each=100)
    forecast = judged([table])
    assert (forecast['held_out'], forecast['score']) == ('the last 25% of each class', 1)
    drifting = judged([{**table, 'noise': table['noise'].cumsum()}])
    assert 'recorded only once' in drifting['no_forecast']


WINDOW = {**CLASSES, 'features': ['window'], 'window': {'seconds': 2.0, 'every': 0.1}}


@pytest.mark.parametrize(
    ('tables', 'settings', 'reason'),
    [
        ([drive(['ice', 'snow'] * 8, each=2)], CLASSES, 'only 8 samples'),
        ([drive(['ice', 'snow'] * 4, each=40)], WINDOW, 'less than 6 windows'),
        ([drive(['ice'] * 4)], CLASSES, 'only the class ice'),
        ([drive(['ice', 'snow'] * 60 + ['sand'], each=1)], CLASSES, 'scored for sand'),
        ([drive(['ice', 'snow'] * 60 + ['sand'] * 4, each=1)], CLASSES, '3 samples were scored'),
        ([drive([c], each=80) for c in ('ice', 'snow')], CLASSES, 'ice, snow were each recorded'),
        ([drive([c], seed=n) for n, c in enumerate(['ice', 'snow'] * 2)], CLASSES, 'guessing'),
        ([drive(['ice', 'snow'] * 4)] * 2, CLASSES, '01.csv has the same values as 00.csv'),
        ([motion(0, repeats=3)], NUMBERS, 'repeats a motion'),
        ([{**motion(0), 'y': motion(seed)['y']} for seed in range(3)], NUMBERS, 'repeats a motion'),
    ],
)
def test_data_that_cannot_give_a_forecast_says_why(tables, settings, reason, judged):
    forecast = judged(tables, settings=settings)
    assert (forecast['score'], reason in forecast['no_forecast']) == (None, True)
    text = judged(tables, settings=settings, text=True)
    assert ('No forecast: ' in text, 'Forecast:' in text) == (True, False)


@pytest.mark.parametrize(
    ('tables', 'settings'),
    [
        ([motion(0)], NUMBERS),
        ([motion(seed, repeats=3) for seed in range(3)], NUMBERS),
        ([drive([c], seed=n) for n, c in enumerate(['ice', 'snow'] * 4)], CLASSES),
    ],
)
def test_new_motions_and_enough_recordings_give_one(tables, settings, judged):
    assert judged(tables, settings=settings)['no_forecast'] is None
