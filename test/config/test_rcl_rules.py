"""Replay warns of what the node would refuse."""

import re
from pathlib import Path

import pytest

from robot_learning.config.config_file import read_config

HEAD = "/**:\n  ros__parameters:\n    inputs: ['j.position']\n    features: [lags]\n"
TAIL = '    models: [kmeans]\n'
OTHER = 'other:\n  ros__parameters:\n'
REFUSED = [
    (HEAD + '    lags: {seconds: [0.5, 1]}\n' + TAIL, 'line 5, `seconds` mixes.*\\[0.5, 1.0\\]'),
    (HEAD + '    model_file:\n' + TAIL, "`model_file` has no value. Write ''"),
    (HEAD + '    lags: {}\n' + TAIL, '`lags` is an empty'),
    (HEAD + '    lags.columns: [x, y]\n' + TAIL, r"Write \['x', 'y'\]"),
    (HEAD + TAIL + OTHER + '    a: [1, b]\n', r"Write \['1', 'b'\]"),
    (HEAD + TAIL + OTHER + '    a: [[1], [2]]\n', 'one flat list'),
    (HEAD + TAIL + OTHER, 'holds no settings'),
    (HEAD + TAIL + 'seed: 3\n', '`seed` holds no settings'),
    (HEAD + TAIL + 'my-node:\n  ros__parameters:\n    a: 1\n', 'not a node name'),
]
ACCEPTED = [
    HEAD + "    lags: {seconds: [0.5, 1e0]}\n    model_file: ''\n    targets: []\n" + TAIL,
    HEAD + TAIL + "/robot/*:\n  driver:\n    ros__parameters:\n      a: ['1', b]\n",
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'config.yaml'


@pytest.mark.parametrize(('text', 'words'), REFUSED)
def test_the_warning_says_what_to_write(path, text, words):
    path.write_text(text)
    (warning,) = read_config(path).warnings
    assert re.search(f'^The node will refuse .*{words}', warning)


def test_warnings_are_for_the_files_that_rcl_refuses(path):
    rclpy = pytest.importorskip('rclpy')
    for text in [*ACCEPTED, *(text for text, _ in REFUSED)]:
        path.write_text(text)
        context, refused = rclpy.Context(), False
        try:
            context.init(args=['--ros-args', '--params-file', str(path)])
            context.shutdown()
        except RuntimeError:
            refused = True
        assert bool(read_config(path).warnings) == refused == (text not in ACCEPTED)


def test_the_columns_of_a_table_need_no_quotes(path):
    path.write_text(HEAD.replace("'j.position'", 'x, y, 1') + TAIL)
    config = read_config(path, defaults={'seed': 4, 'models': ['gmm']})
    assert (config.options.inputs, config.warnings) == (('x', 'y', '1'), [])
    assert (config.options.seed, config.options.models) == (4, ('kmeans',))


def test_the_shipped_configs_are_accepted():
    files = list((Path(__file__).parents[2] / 'config').glob('*.yaml'))
    assert files
    assert [text for file in files for text in read_config(file).warnings] == []
