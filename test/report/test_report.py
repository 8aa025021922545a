import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from cli.table_making import drive, write_config, write_table

from robot_learning.cli.main import main
from robot_learning.config import Config
from robot_learning.models import MODELS
from robot_learning.offline.replay import Replay
from robot_learning.recordings import open_recording
from robot_learning.report import Trace, probing
from robot_learning.report import trace as tracing

pytestmark = pytest.mark.slow

SETTINGS = {'inputs': ['noise', 'shake'], 'label': 'surface', 'models': ['bayes']}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.source = path.read_text(encoding='utf-8')
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name.endswith(('href', 'src'))]

    def handle_data(self, data):
        self.texts.append(data)

    def after(self, text):
        return self.texts[self.texts.index(text) + 1]


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(probing, 'GRID', (12, 9))
    monkeypatch.setattr(probing, 'SHUFFLED_PREDICTIONS', 100)
    write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'] * 2))

    def run(settings, *words):
        config = write_config(tmp_path, **settings)
        assert main(['replay', config, *words, '--report', 'page.html']) == 0
        return Page(tmp_path / 'page.html')

    return run


@pytest.mark.long
def test_every_model_is_reported_and_none_is_changed(report):
    settings = {**SETTINGS, 'targets': ['power'], 'models': list(MODELS), 'features': ['pca']}
    page = report(settings, 'drive.csv', '--save', 'with.npz')
    # A fault detector answers a stream, and cannot be asked about single rows.
    assert page.texts.count('Map of the samples') == len(MODELS) - 1
    assert page.texts.count('Inputs that matter most') == len(MODELS) - 1
    assert {'Learning curve', 'Confusion matrix', 'Novelty', 'Skipped'} <= set(page.texts)
    assert {'Calibration', 'Label changes and delay', 'Weights of the experts'} <= set(page.texts)
    assert page.after('Inputs that matter most') == 'shake'
    assert 'script' not in page.tags and all(url.startswith(('#', 'data:')) for url in page.links)
    assert main(['replay', 'config.yaml', 'drive.csv', '--save', 'without.npz']) == 0
    with np.load('with.npz') as one, np.load('without.npz') as other:
        assert all(one[name].tobytes() == other[name].tobytes() for name in other)


def test_names_stay_text_and_the_bytes_repeat(report, tmp_path):
    names = ('<script>x</script>', r'$\nope{$', '_hidden', '氷 & "ice"')
    columns = drive(names, known=names)
    columns['<b>$x^$'] = columns.pop('shake')
    write_table(tmp_path / 'odd.csv', columns)
    settings = {**SETTINGS, 'inputs': ['<b>$x^$']}
    page = report(settings, 'odd.csv')
    # Twice in the matrix, once on an axis and once in the map's legend.
    assert [page.texts.count(name) for name in names] == [4] * 4
    assert 'script' not in page.tags and '<b>$x^$' in page.texts
    assert report(settings, 'odd.csv').source == page.source


def test_a_frozen_run_needs_no_labels(report, tmp_path):
    assert main(['replay', write_config(tmp_path, **SETTINGS), 'drive.csv', '--save', 'm.npz']) == 0
    columns = drive(['sand'], seed=1)
    del columns['surface']
    columns['noise'][5] = np.nan
    write_table(tmp_path / 'new.csv', columns)
    page = report(SETTINGS, 'new.csv', 'new.csv', '--load', 'm.npz', '--frozen')
    assert {'Answers over time', 'Map of the samples', 'ice'} <= set(page.texts)
    assert 'Confusion matrix' not in page.texts and 'flatter' not in page.source
    assert page.after('rows skipped: missing values') == '2'
    assert 'surface' in page.after('Warnings')


def test_an_untaught_model_says_so(report):
    assert 'No answers' in report(SETTINGS, 'drive.csv', '--frozen').texts


def test_many_classes_and_targets_are_cut_down_openly(report, tmp_path):
    names = tuple(f'class{number}' for number in range(30))
    columns = drive(names, each=6, known=names)
    columns.update({f'torque{n}': columns['power'] * n for n in range(8)})
    write_table(tmp_path / 'many.csv', columns)
    page = report({**SETTINGS, 'targets': ['torque*'], 'models': ['bayes', 'linear']}, 'many.csv')
    assert 'commonest 24 of 30 classes' in page.source and 'worst 6 of 8 targets' in page.source


def test_alarms_are_shown_beside_the_faults(report, tmp_path):
    columns = drive(['ice'], each=300)
    columns['broken'] = (np.arange(300) >= 270).astype(int)
    columns['shake'] += 5 * columns['broken']
    write_table(tmp_path / 'fault.csv', columns)
    settings = {**SETTINGS, 'models': ['gmm'], 'gmm': {'alarm': True, 'alarm_after': 20}}
    page = report({**settings, 'alarm_truth': 'broken'}, 'fault.csv')
    assert {'alarm', 'fault'} <= set(page.texts) and page.after('faults caught') == '1 of 1'


def test_ten_times_the_length_takes_the_same_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, 'MOST_KEPT', 100)
    table = write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'], each=150))
    sizes = []
    for repeats in (1, 10):
        replay = Replay(Config(SETTINGS), [open_recording(table)] * repeats)
        trace = Trace(replay)
        scores = replay.evaluate()['models']['bayes']
        scored, right = trace.models[0].scores.values.sum(axis=0)[:2]
        assert (scored, right / scored) == (scores['scored'], scores['accuracy'])
        assert np.all(np.diff(trace.ends) >= 0) and trace.played == pytest.approx(29.9 * repeats)
        sizes.append(len(pickle.dumps([trace.kept, trace.models[0].scores])))
    assert sizes[1] < 1.5 * sizes[0]


@pytest.mark.parametrize(
    ('name', 'message'),
    [
        ('drive.csv', 'would be overwritten'),
        ('page.png', r'end the name in \.html'),
        ('drive.csv/page.html', 'Cannot write'),
        ('folder.html', 'is a folder'),
    ],
)
def test_a_bad_place_fails_before_the_replay(report, tmp_path, capsys, name, message):
    (tmp_path / 'folder.html').mkdir()
    config = write_config(tmp_path, **SETTINGS)
    assert main(['replay', config, 'drive.csv', '--save', 'm.npz', '--report', name]) == 1
    assert re.search(message, capsys.readouterr().err) and not Path('m.npz').exists()


def test_a_plain_replay_does_not_load_matplotlib():
    code = 'import sys, robot_learning.cli.replay; sys.exit("matplotlib" in sys.modules)'
    assert not subprocess.run(
        [sys.executable, '-c', code], cwd=Path(__file__).parents[2]
    ).returncode
