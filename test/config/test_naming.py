"""`options.sources`: a model's names for what it reads."""

import pytest
from learning_support import command, write_config, write_table

from robot_learning import Pipeline, RobotLearningError
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.wiring import Role


def connected(inputs, targets, sources, groups, pipeline=None):
    settings = {'inputs': inputs, 'targets': targets, 'options.sources': sources}
    engine = Engine(Config({**settings, 'models': ['linear']}), Listener(), pipeline)
    wiring = engine.wiring()
    engine.connect(Role.INPUT, wiring.inputs, groups[0])
    engine.connect(Role.TARGET, wiring.targets, groups[1])
    return engine.prepare()


def test_names_carry_a_model_from_a_table_to_topics_and_back(tmp_path):
    names = ['ax', 'heat'], ['amps']
    connected(*names, [], names).save(tmp_path / 'table.npz')
    on_topics = connected(
        *names,
        ['ax:=imu.linear_acceleration.x', 'heat := temperature', 'amps:=battery.current'],
        [['imu.linear_acceleration.x', 'temperature.data'], ['battery.current']],
        Pipeline.load(tmp_path / 'table.npz'),
    )
    assert (on_topics.columns, on_topics.target_columns) == names
    from_topics = connected(['v'], ['p.data'], [], [['v.x', 'v.y'], ['p.data']])
    sources = ['v.y:=b', 'v.x:=a', 'p.data:=w']
    on_table = connected(['v.y', 'v.x'], ['p.data'], sources, [['b', 'a'], ['w']], from_topics)
    assert on_table.columns == ['v.x', 'v.y']


def test_a_name_for_several_columns_replaces_their_common_start():
    groups = [['wrench.force.x', 'wrench.force.y'], ['y']]
    assert connected(['f'], ['y'], ['f:=wrench.force'], groups).columns == ['f.x', 'f.y']


@pytest.mark.parametrize(
    ('inputs', 'sources', 'message'),
    [
        (['a'], ['a:='], 'NAME:=SELECTOR'),
        (['a'], ['a=x0'], 'NAME:=SELECTOR'),
        (['a'], ['a:=x0', 'a:=x1'], 'given twice'),
        (['a', 'b'], ['a:=x0', 'b:=x0'], 'two names'),
        (['a'], ['a:=x*'], 'Name each column'),
        (['force'], ['forse:=x0'], "no input or target. Did you mean 'force'"),
    ],
)
def test_a_wrong_source_is_explained(inputs, sources, message):
    with pytest.raises(RobotLearningError, match=message):
        connected(inputs, ['y'], sources, [['x0', 'x1'], ['y']])


def test_a_column_with_the_arrow_in_its_name_is_read_as_it_is(tmp_path, capsys):
    lines = [(number % 7, number % 5) for number in range(50)]
    table = write_table(tmp_path / 'table.csv', ['a:=b', 'y:=z'], lines)
    settings = {'inputs': ['a:=b'], 'targets': ['y:=z'], 'models': ['linear']}
    config = write_config(tmp_path / 'config.yaml', **settings)
    assert command(capsys, 'replay', config, table, '--save', tmp_path / 'model.npz')[0] == 0
    for pipeline in (Pipeline(settings), Pipeline.load(tmp_path / 'model.npz')):
        assert (pipeline.columns, pipeline.target_columns) == (['a:=b'], ['y:=z'])
