import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from cli.table_making import drive, write_config, write_table

from robot_learning.cli.main import main
from robot_learning.config import Config
from robot_learning.config.config_file import read_config, read_settings
from robot_learning.config.config_text import rewritten

pytestmark = pytest.mark.slow

CLASSIFY = {'inputs': ['noise'], 'label': 'surface', 'models': ['bayes']}


@pytest.fixture
def tune(tmp_path, capsys, monkeypatch):
    """Run the command; return its exit code, the scores by settings, best first, and its text."""
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'] * 4))

    def run(settings, *words):
        code = main(['tune', write_config(tmp_path, **settings), *words])
        out, err = capsys.readouterr()
        rows = re.findall(r'^ +\d+ +([\d.e-]+)%? +[\d.]+%  (.*)$', out, re.MULTILINE)
        return code, {tried: float(score) for score, tried in rows}, out + err

    return run


def test_the_best_of_a_grid_is_written_and_a_failure_ends_nothing(tune):
    grid = ['--try', 'inputs=[noise],[noise,shake],[absent]', '--try', 'features=[],[scale]']
    code, scores, text = tune(CLASSIFY, 'drive.csv', *grid, '--set', 'seed=7')
    assert code == 0 and len(scores) == 4
    assert next(iter(scores.items())) == ('inputs=[noise,shake] features=[]', 100)
    assert 'the last 25% of drive.csv' in text and re.search('50.0% +baseline', text)
    assert len(re.findall("failed.*'absent'", text)) == 2
    options = read_config(Path('tuned.yaml')).options
    assert (options.inputs, options.features, options.seed) == (('noise', 'shake'), (), 7)


def test_the_tail_is_not_learned(tune, tmp_path):
    columns = drive(['ice', 'sand'] * 4)
    columns['surface'][240:] = ['sand'] * 40 + ['ice'] * 40
    write_table(tmp_path / 'swapped.csv', columns)
    _, scores, text = tune(CLASSIFY, 'swapped.csv', '--set=inputs=shake', '--try=bayes.half_life=1')
    assert list(scores.values()) == [0] and 'No combination beats the baseline' in text


def test_the_score_is_that_of_a_frozen_replay(tune, tmp_path, capsys):
    write_table(tmp_path / 'test.csv', drive(['sand', 'ice'], seed=1))
    settings = {**CLASSIFY, 'targets': ['power'], 'models': ['bayes', 'linear']}
    words = ['--try', 'inputs=noise,shake', '--test', 'test.csv', '--model', 'linear']
    _, scores, text = tune(settings, 'drive.csv', *words)
    assert list(scores) == ['inputs=shake', 'inputs=noise'] and 'held out: test.csv' in text
    assert main(['replay', 'tuned.yaml', 'drive.csv', '--save', 'm.npz']) == 0
    assert main(['replay', 'tuned.yaml', 'test.csv', '--load', 'm.npz', '--frozen', '--json']) == 0
    replayed = json.loads(capsys.readouterr().out.splitlines()[-1])['models']['linear']
    assert scores['inputs=shake'] == pytest.approx(replayed['normalised_mse'], rel=1e-3)


@pytest.mark.parametrize(
    ('surfaces', 'held'),
    [
        (['ice', 'sand', 'snow'], 'the last 25% of each of the 3 recordings'),
        (['ice', 'ice', 'sand', 'sand'], '2 of 4 recordings (1.csv, 3.csv)'),
    ],
)
def test_every_class_is_taught_and_tested(tune, tmp_path, surfaces, held):
    names = [f'{number}.csv' for number in range(len(surfaces))]
    for seed, (name, surface) in enumerate(zip(names, surfaces)):
        write_table(tmp_path / name, drive([surface], seed=seed))
    _, scores, text = tune(CLASSIFY, *names, '--try', 'inputs=shake')
    assert f'held out: {held}\n' in text and scores == {'inputs=shake': 100}


def test_answering_less_does_not_win(tune, tmp_path):
    # Where `patchy` has a value, it gives the class away.
    columns = drive(['ice', 'sand'] * 4)
    columns['patchy'] = [v if n % 2 else 'nan' for n, v in enumerate(columns['shake'])]
    write_table(tmp_path / 'patchy.csv', columns)
    _, scores, _ = tune(CLASSIFY, 'patchy.csv', '--try', 'inputs=patchy,shake')
    assert scores == {'inputs=shake': 100, 'inputs=patchy': 50}
    # A long window has one label, and so a score of its own, only where the class is easy.
    settings = {**CLASSIFY, 'inputs': ['shake'], 'features': ['window']}
    _, scores, _ = tune(settings, 'drive.csv', '--try=window.seconds=3,1', '--force')
    assert list(scores) == ['window.seconds=1', 'window.seconds=3']
    assert scores['window.seconds=3'] < 95


def test_novelty_is_scored_against_the_faults(tune, tmp_path):
    columns = drive(['ice'], each=400)
    columns['fault'] = (np.arange(400) >= 360).astype(int)
    columns['shake'] += columns['fault']
    write_table(tmp_path / 'fault.csv', columns)
    settings = {'inputs': ['noise'], 'models': ['gmm'], 'alarm_truth': 'fault'}
    _, scores, text = tune(settings, 'fault.csv', '--try', 'inputs=noise,shake')
    assert 'AUROC' in text and scores['inputs=shake'] > 0.95 > 0.75 > scores['inputs=noise']


def test_each_recording_is_held_out_in_turn(tune, tmp_path):
    for seed, surfaces in enumerate([['ice'], ['sand'], ['ice', 'sand'], ['sand', 'ice']]):
        write_table(tmp_path / f'{seed}.csv', drive(surfaces, seed=seed))
    mistaken = drive(['sand'], seed=9)
    mistaken['shake'][:20] -= 1
    write_table(tmp_path / '4.csv', mistaken)
    names = [f'{number}.csv' for number in range(5)]
    code, _, text = tune(CLASSIFY, *names, '--try', 'inputs=noise,shake', '--hold-out-each')
    assert code == 0 and 'each of 5 recordings in turn' in text and 'same 280 rows' in text
    assert re.search('mean recall +answered +spread +worst +settings', text)
    score, _, spread, worst = map(float, re.findall(r'([\d.]+)%', text)[:4])
    # 20 of the 160 rows of sand look like ice, and they are half of one recording.
    assert (score, worst) == (pytest.approx(93.75, abs=1), 50)
    assert spread == pytest.approx(np.std([100, 100, 100, 100, 50], ddof=1), abs=1)
    assert read_config(Path('tuned.yaml')).options.inputs == ('shake',)


def test_a_class_of_one_recording_is_named_when_each_is_held_out(tune, tmp_path):
    write_table(tmp_path / 'snowy.csv', drive(['ice', 'sand', 'snow']))
    _, _, text = tune(CLASSIFY, 'drive.csv', 'snowy.csv', '--try=inputs=shake', '--hold-out-each')
    assert 'always wrong: snow' in text
    assert re.search('1 +66.7%', text)


def test_faults_in_recordings_of_their_own_are_ranked_against_the_others(tune, tmp_path):
    for seed in range(3):
        columns = drive(['sand' if seed == 2 else 'ice'], each=200, seed=seed)
        write_table(tmp_path / f'{seed}.csv', {**columns, 'fault': [int(seed == 2)] * 200})
    settings = {'inputs': ['noise'], 'models': ['ppca'], 'alarm_truth': 'fault'}
    words = ['0.csv', '1.csv', '2.csv', '--try=inputs=noise,[shake,noise]', '--hold-out-each']
    _, scores, _ = tune(settings, *words)
    by_inputs = {tried.strip(): score for tried, score in scores.items()}
    assert by_inputs['inputs=[shake,noise]'] > 0.95 > 0.75 > by_inputs['inputs=noise']


@pytest.mark.long
def test_dropping_early_keeps_the_winner_and_its_score_in_half_the_trials(tune):
    settings = {**CLASSIFY, 'features': ['window'], 'window.statistics': ['mean']}
    grid = ['--try=inputs=absent,noise,shake', '--try=window.seconds=0.1,0.5,1,1.5,2,3']
    words = ['drive.csv', *grid, '--force', '--set=window.seconds=0.5']
    _, everything, _ = tune(settings, *words)
    code, survivors, text = tune(settings, *words, '--drop-early')
    assert code == 0 and len(everything) == 12 >= 2 * len(survivors)
    assert next(iter(survivors.items())) == next(iter(everything.items()))
    assert survivors.items() <= everything.items()
    assert f'Not tried: {12 - len(survivors)} of 18' in text


def test_a_first_look_meets_a_class_that_comes_late(tune, tmp_path, monkeypatch):
    monkeypatch.setattr('robot_learning.offline.tuning.dropping.LEAST_ROWS', 10)
    write_table(tmp_path / 'late.csv', drive(['ice'] * 29 + ['sand']))
    _, scores, text = tune(CLASSIFY, 'late.csv', '--try=inputs=noise,shake', '--drop-early')
    assert scores == {'inputs=shake': 100}
    assert re.search('dropped +inputs=noise.*at the first look', text)
    assert 'No forecast: the rows that score the best also chose' in text


@pytest.mark.long
def test_the_best_of_many_on_labels_of_chance_is_not_the_forecast(tune, tmp_path):
    # Each column has a level for each recording, which agrees with the label only by luck.
    random, names = np.random.default_rng(0), [f'{number}.csv' for number in range(16)]
    for number, name in enumerate(names):
        columns = {f'c{n}': random.normal() + random.normal(0, 0.01, 20) for n in range(12)}
        write_table(tmp_path / name, {**columns, 'surface': ['ab'[number % 2]] * 20})
    tries = '--try=inputs=' + ','.join(columns)
    _, scores, text = tune(CLASSIFY, *names, tries)
    forecast = re.search(r'Forecast: mean recall ([\d.]+)%', text)
    assert max(scores.values()) >= 75 and (not forecast or float(forecast[1]) <= 55)
    text = tune(CLASSIFY, 'drive.csv', '--try=inputs=noise,shake', '--force')[2]
    assert 'No forecast: the best of 2 was chosen on the rows that score it' in text


def test_a_window_that_misses_a_class_does_not_win(tune):
    settings = {
        **CLASSIFY,
        'inputs': ['shake'],
        'features': ['window'],
        'window.statistics': ['mean'],
    }
    write_table(Path('test.csv'), drive(['ice'] + ['sand'] * 3, each=25))
    _, scores, text = tune(settings, 'drive.csv', '--test=test.csv', '--try=window.seconds=3.5,2')
    assert list(scores) == ['window.seconds=2', 'window.seconds=3.5: no answer during ice'], text


def test_settings_of_the_steady_label_are_scored_by_it(tune):
    _, scores, text = tune(
        CLASSIFY, 'drive.csv', '--set=inputs=shake', '--try=bayes.steady=true,false'
    )
    assert 'steady mean recall' in text
    assert scores['bayes.steady=false'] == 100 > scores['bayes.steady=true']


def test_labels_that_change_at_every_row_are_taken_to_be_mixed(tune, monkeypatch):
    monkeypatch.setattr('robot_learning.recordings.tables.file.BLOCK_ROWS', 30)
    monkeypatch.setattr('robot_learning.offline.contents.MOST_RUNS', 10)
    columns = drive(['ice', 'sand', 'snow'] * 100, each=1)
    columns['surface'][2::3] = [''] * 100
    _, scores, text = tune(CLASSIFY, write_table(Path('mixed.csv'), columns), '--try=inputs=shake')
    assert scores == {'inputs=shake': 100}
    assert 'warning' not in text and 'the last 25% of mixed.csv' in text


def test_labels_come_from_a_file(tune, tmp_path):
    columns = drive(['ice', 'sand'] * 4)
    del columns['surface']
    write_table(tmp_path / 'bare.csv', columns)
    lines = [f'bare.csv,{4 * n},{4 * n + 4},{name}' for n, name in enumerate(['ice', 'sand'] * 4)]
    Path('labels.csv').write_text('\n'.join(['recording,start,end,label', *lines]))
    settings = {'inputs': ['noise'], 'models': ['bayes']}
    _, scores, text = tune(settings, 'bare.csv', '--labels=labels.csv', '--try=inputs=noise,shake')
    assert scores['inputs=shake'] == 100 and 'same 80 rows' in text


@pytest.mark.parametrize('time', ['none', 'running', 'from 0 in each'])
def test_whole_episodes_are_held_out(tune, tmp_path, time):
    lengths = [4 + number % 5 for number in range(40)]
    episodes = np.repeat(np.arange(40), lengths)
    outcomes = np.where(episodes % 2, 'slipped', 'held')
    force = episodes % 2 + np.random.default_rng(0).normal(0, 0.1, len(episodes))
    # Four of the last ten are told the other way round.
    force[episodes >= 36] = 1 - force[episodes >= 36]
    columns = {'grasp': episodes, 'force': force, 'outcome': outcomes}
    if time == 'running':
        columns['time'] = np.arange(len(episodes)) / 10
    elif time == 'from 0 in each':
        columns['time'] = np.concatenate([np.arange(length) / 10 for length in lengths])
    write_table(tmp_path / 'grasps.csv', columns)
    settings = {'inputs': ['f'], 'label': 'outcome', 'models': ['logistic']}
    settings['options.sources'] = ['f:=force']
    _, scores, text = tune(settings, 'grasps.csv', '--set=options.episode=grasp', '--try=seed=1')
    assert scores == {'seed=1': 60} and 'same 10 episodes' in text and '100.0%' in text


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        (['--try', 'seed'], 'is not NAME=V1,V2'),
        (['--try', 'seed=1,-1'], 'With seed=-1: seed must be'),
        (['--try', 'sead=1'], "Did you mean 'seed'"),
        (['--try', 'seed=1', '--try', 'seed=2'], 'tried twice'),
        (['--try', f'seed={",".join(map(str, range(257)))}'], 'limit of 256'),
        (['--try', 'label=surface,power'], 'cannot be compared'),
        (['--try', 'models=gmm'], 'Set `alarm_truth`'),
        (['--try', 'label=absent'], 'has a value for `label`'),
        (['--try', 'inputs=absent'], 'Every combination failed'),
        (['--try', 'options.row_rate=1,2'], 'cannot be compared'),
        (['--try', 'seed=1', '--hold-out-each'], 'at least two recordings'),
        (['--try', 'seed=1', '--model', 'bays'], "Did you mean 'bayes'"),
        (['--try', 'seed=1', '--test', 'drive.csv'], 'named twice'),
        (['--try', 'seed=1', '--out', 'config.yaml', '--force'], 'would be overwritten'),
        (['--try', 'seed=1', '--out', 'drive.csv/best.yaml'], 'Cannot write'),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(tune, tmp_path, words, message):
    code, _, text = tune(CLASSIFY, 'drive.csv', *words)
    assert code == 1 and message in text
    assert {path.name for path in tmp_path.iterdir()} == {'config.yaml', 'drive.csv'}


def test_an_earlier_result_is_kept(tune):
    Path('tuned.yaml').write_text('mine')
    code, _, text = tune(CLASSIFY, 'drive.csv', '--try', 'seed=1')
    assert code == 1 and '--force' in text and Path('tuned.yaml').read_text() == 'mine'


def test_ros_and_replay_read_the_written_config_alike(tmp_path):
    rclpy = pytest.importorskip('rclpy')
    source, out = tmp_path / 'robot.yaml', tmp_path / 'tuned.yaml'
    source.write_text(
        'serial_sensor: {ros__parameters: {baud: 9600, gains: [1, 2.5]}}\n'
        "/**: {ros__parameters: {use_sim_time: false, label: 'y', models: [logistic], seed: 1}}\n"
    )
    inputs = ['on', "it's", '1e3', 'a[b,c]: #d', 'tab\there', 'é']
    changes = {'inputs': inputs, 'features': [], 'logistic.l2': 1e-5, 'max_age': 3, 'seed': 2.0}
    config = Config({**read_settings(source), **changes})
    out.write_text('\n'.join(rewritten(source, '/learner', changes, config)), encoding='utf-8')
    assert read_config(out).values() == config.values()
    assert yaml.safe_load(out.read_bytes())['/**']['ros__parameters'] == read_settings(out)
    context = rclpy.Context()
    rclpy.init(args=['--ros-args', '--params-file', str(out)], context=context)
    try:
        for name in ('learner', 'serial_sensor'):
            node = rclpy.create_node(
                name, context=context, automatically_declare_parameters_from_overrides=True
            )
            for key, value in read_settings(out, name).items():
                assert repr(node.get_parameter(key).value) == repr(value)
            node.destroy_node()
    finally:
        rclpy.shutdown(context=context)
    assert read_settings(out, 'serial_sensor')['gains'] == [1.0, 2.5]
