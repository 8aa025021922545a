import pytest
import yaml
from rclpy.parameter import Parameter

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.parameters import Parameters
from robot_learning.settings import Configurable, Integer, ListOf, Names, Number, Text


class Motor(Configurable):
    gain = Number(1e-5, 'Loop gain.', low=0, live=True)
    ceiling = Number(10, 'Largest gain.', live=True)
    poles = Integer(4, 'Pole pairs.', low=1, high=50)
    joints = Names([], 'Joints.')
    notches = ListOf([1e-5, 2.0], 'Notch filters.', item=Number(0, ''))
    delays = ListOf([], 'Delays.', item=Number(0, ''), live=True)
    frame = Text('', 'Frame.')

    @classmethod
    def check_together(cls, values, prefix):
        if values['gain'] > values['ceiling']:
            raise RobotLearningError('gain is over the ceiling.')


@pytest.fixture
def motor(ros):
    return ros.make_node('motor')


@pytest.fixture
def parameters(motor):
    return Parameters.of(motor, Motor)


def dump(node, path):
    values = {name: node.get_parameter(name).value for name in Motor.declared()}
    path.write_text(yaml.safe_dump({'/**': {'ros__parameters': values}}))
    return str(path)


def test_overrides_are_coerced_and_described(ros):
    overrides = ['gain:=1', 'notches:=[3,4]', 'use_sim_time:=false', 'qos_overrides.x.depth:=1']
    node = ros.make_node('motor', *(word for each in overrides for word in ('-p', each)))
    assert Parameters.of(node, Motor).values['notches'] == (3.0, 4.0)
    assert repr(ros.get_parameter('motor', 'gain')) == '1.0'
    described = node.describe_parameter('gain')
    assert described.description == 'Loop gain.'
    assert 'at least 0' in described.additional_constraints


def test_a_misspelt_override_names_the_nearest(ros):
    with pytest.raises(RobotLearningError, match="Did you mean 'gain'"):
        Parameters.of(ros.make_node('motor', '-p', 'gian:=1'), Motor)


def test_accepted_changes_are_handed_over_once(ros, parameters):
    request = {'gain': '1e-3', 'delays': '[1, 0.5]', 'poles': 4.0}
    assert ros.set_parameters('motor', request).successful
    assert parameters.take_changes() == {'gain': 0.001, 'delays': (1.0, 0.5)}
    assert parameters.take_changes() == {}


@pytest.mark.parametrize(
    ('request_', 'reason'),
    [
        ({'gain': -1}, 'at least 0'),
        ({'gain': None}, 'cannot be deleted'),
        ({'poles': 5}, 'poles is fixed'),
        ({'gain': 8}, 'over the ceiling'),
        ({'use_sim_time': 3}, ''),
    ],
)
def test_a_refused_request_changes_nothing(ros, parameters, request_, reason):
    result = ros.set_parameters('motor', {'ceiling': 5, **request_})
    assert not result.successful
    assert reason in result.reason
    assert parameters.take_changes() == {}
    assert ros.get_parameter('motor', 'ceiling') == 10


def test_a_request_is_checked_against_changes_not_yet_taken(ros, parameters):
    assert ros.set_parameters('motor', {'ceiling': 5}).successful
    assert not ros.set_parameters('motor', {'gain': 8}).successful


def test_the_node_can_show_values_of_its_own(ros, parameters):
    parameters.show({'gain': 2.0})
    assert ros.get_parameter('motor', 'gain') == 2
    assert parameters.take_changes() == {}


def test_a_dump_loads_into_the_running_node(motor, parameters, tmp_path):
    from rclpy import parameter

    if not hasattr(parameter, 'parameter_dict_from_yaml_file'):
        pytest.skip('this rclpy lacks the reader of `ros2 param load`')
    loaded = parameter.parameter_dict_from_yaml_file(dump(motor, tmp_path / 'dump.yaml'), True)
    results = motor.set_parameters([Parameter.from_parameter_msg(m) for m in loaded.values()])
    assert [result.reason for result in results] == [''] * len(Motor.declared())
    assert parameters.take_changes() == {}


def test_a_dump_starts_another_node(ros, motor, parameters, tmp_path):
    twin = ros.make_node('twin', '--params-file', dump(motor, tmp_path / 'dump.yaml'))
    assert Parameters.of(twin, Motor).values == parameters.values
