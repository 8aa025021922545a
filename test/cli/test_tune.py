import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from cli.table_making import drive, write_config, write_table

from robot_learning.cli.main import main
from robot_learning.config import Config
from robot_learning.config.config_file import read_config, read_settings
from robot_learning.config.config_text import rewritten

ROOT = Path(__file__).parents[2]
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
        (['ice', 'ice', 'sand', 'sand'], '1.csv, 3.csv'),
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


@pytest.mark.skipif(sys.platform != 'linux', reason='finds the workers in /proc')
def test_an_interrupt_leaves_no_worker_and_no_file(tmp_path):
    table = write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'] * 4, each=200))
    words = [write_config(tmp_path, **CLASSIFY), table, '--out', str(tmp_path / 'best.yaml')]
    words += ['--try', f'seed={",".join(map(str, range(256)))}']
    command = [sys.executable, '-m', 'robot_learning.cli', 'tune', *words]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        while not (workers := _children(process.pid)):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1] == 'interrupted\n'
    assert process.returncode == 130
    assert not any(os.path.exists(f'/proc/{worker}') for worker in workers)
    assert {path.name for path in tmp_path.iterdir()} == {'config.yaml', 'drive.csv'}


def _children(parent):
    found = []
    for path in Path('/proc').glob('[0-9]*/stat'):
        try:
            if int(path.read_text().rpartition(')')[2].split()[1]) == parent:
                found.append(path.parent.name)
        except OSError:
            continue
    return found
