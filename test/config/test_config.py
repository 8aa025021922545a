import pytest

from robot_learning import RobotLearningError
from robot_learning.config import Config
from robot_learning.config.config_file import read_config, read_settings

BASE = {'inputs': ['a'], 'label': 'b', 'features': ['scale'], 'models': ['logistic']}
FILE = """\
/**:
  ros__parameters:
    inputs: ['a']   # comment
    label: b
    models: [logistic]
    logistic: {learning_rate: 1e-3}
"""


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'logistic.learnig_rate': 1}, "Did you mean 'logistic.learning_rate'"),
        ({'logistc.l2': 1}, "Did you mean 'logistic.l2'"),
        ({'lable': 'x'}, "Did you mean 'label'"),
        ({'logistic': 3}, "Unknown setting 'logistic'"),
        ({'pca.componets': 3}, "Did you mean 'pca.components'"),
        ({'logistic.l2': 'much'}, 'logistic.l2 must be a number'),
        ({'logistic.l2': float('nan')}, 'must be a number'),
        ({'logistic.l2': True}, 'must be a number'),
        ({'logistic.rehearsal': 1.5}, 'whole number'),
        ({'logistic.input': 'pca'}, 'not in `features`'),
        ({'models': ['bayse']}, "Did you mean 'bayes'"),
        ({'models': ['pca']}, 'belongs under `features`'),
        ({'models': ['Bayes']}, 'lower-case'),
        ({'models': ['scale']}, 'used twice'),
        ({'models': ['raw']}, 'reserved'),
        ({'models': ['label']}, 'reserved'),
        ({'models': []}, 'no `models`'),
        ({'inputs': None}, 'no `inputs`'),
        ({'models': ['linear']}, 'Set `targets`'),
        ({'label': ''}, 'Set `label`'),
        ({'label': True}, 'in quotes'),
        ({'features': ['window'], 'window.seconds': 1e9}, 'at most 600'),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(RobotLearningError, match=message):
        Config({**BASE, **changes})


def test_entries_have_names_types_and_truths_of_their_own():
    own = {'fast': {'type': 'logistic', 'label': 'c'}, 'mlp.targets': ['d'], 'use_sim_time': True}
    config = Config({**BASE, 'models': ['bayes', 'fast', 'mlp'], **own})
    found = [(model.type_name, model.label, model.targets) for model in config.models]
    assert found == [('bayes', 'b', ()), ('logistic', 'c', ()), ('mlp', '', ('d',))]
    assert (config.labels, config.targets) == (['b', 'c'], ['d'])
    assert Config(config.values()).values() == config.values()


def test_settings_of_an_unlisted_type_are_only_a_warning():
    assert 'pca is not in' in Config({**BASE, 'pca.components': 3}).warnings[0]


@pytest.mark.parametrize(
    'saved',
    [
        FILE.replace('\n', '\r\n'),
        '\ufeff' + FILE,
        '---\n' + FILE.replace('1e-3', "'0.001'"),
        FILE.replace('/**', 'learner'),
        FILE.replace('/**', '/**/learner'),
        FILE.replace('logistic: {learning_rate: 1e-3}', 'logistic.learning_rate: .001'),
        FILE + 'other_node:\n  ros__parameters:\n    speed: 1\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / 'config.yaml').write_bytes(saved.encode())
    expected = {
        'inputs': ['a'],
        'label': 'b',
        'models': ['logistic'],
        'logistic.learning_rate': 0.001,
    }
    assert read_config(tmp_path / 'config.yaml').values() == Config(expected).values()


@pytest.mark.parametrize(
    ('saved', 'message'),
    [
        (FILE.replace('ros__', 'ros_').encode(), 'two underscores'),
        (FILE.replace('/**', '/robot/learner').encode(), 'pass --node'),
        (FILE.replace('    label', '\tlabel').encode(), 'not valid YAML.*line 4'),
        (FILE.replace('b\n', '&x b\n    time_column: *x\n').encode(), 'alias'),
        (FILE.encode('utf-16'), 'not UTF-8'),
        (b'', 'not a ROS 2 parameter file'),
        (b'#' * 2**21, 'over the limit'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_wrong_file_is_explained(saved, message, tmp_path):
    (tmp_path / 'config.yaml').write_bytes(saved)
    with pytest.raises(RobotLearningError, match=message):
        read_config(tmp_path / 'config.yaml')


def test_scalars_are_typed_as_rcl_types_them(ros, tmp_path):
    words = [
        '1e-3',
        'y',
        'Off',
        '010',
        '0x1f',
        '1_0',
        "'5'",
        '+3',
        '.5',
        '1.',
        'yEs',
        '1:30',
        'null',
    ]
    lines = ''.join(f'    p{number}: {word}\n' for number, word in enumerate(words))
    path = tmp_path / 'config.yaml'
    path.write_text(f'/**:\n  ros__parameters:\n{lines}')
    node = ros.make_node('reader', '--params-file', str(path))
    theirs = {name: repr(each.value) for name, each in node._parameter_overrides.items()}
    assert {name: repr(value) for name, value in read_settings(path).items()} == theirs
