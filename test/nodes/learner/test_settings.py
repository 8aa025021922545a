import pytest
from nodes.learner_rig import CLASSIFIER, Sensor, refusal
from rcl_interfaces.srv import DescribeParameters, ListParameters
from sensor_msgs.msg import JointState

from robot_learning.config import Config

pytestmark = pytest.mark.slow

SETTINGS = {**CLASSIFIER, 'features': ['scale'], 'models': ['logistic'], 'logistic.input': 'scale'}


def test_settings_are_described_checked_and_changed_without_losing_the_model(ros, learner):
    ros.client(ListParameters, 'learner/list_parameters')
    ros.client(DescribeParameters, 'learner/describe_parameters')
    answers = learner.listen(JointState, 'logistic/prediction')
    learner.start(SETTINGS)
    names = list(Config(SETTINGS).declared())
    assert set(names) <= set(ros.call(ListParameters, 'learner/list_parameters').result.names)
    described = ros.call(DescribeParameters, 'learner/describe_parameters', names=names).descriptors
    assert [d.name for d in described if d.description and d.additional_constraints] == names
    by_name = {descriptor.name: descriptor for descriptor in described}
    assert (by_name['inputs'].read_only, by_name['learning'].read_only) == (True, False)
    (whole,), (real,) = (
        by_name['max_classes'].integer_range,
        by_name['batch_period'].floating_point_range,
    )
    assert (whole.from_value, whole.to_value, real.from_value, real.to_value) == (
        2,
        1024,
        5e-4,
        0.5,
    )
    assert learner.set({'inputs': SETTINGS['inputs'], 'batch_period': '1e-3'}).successful
    sensor = Sensor(learner)
    sensor.teach('tile', 'sand')
    before = learner.saved()

    for name, value, reason in [
        ('logistic.learning_rate', -1.0, 'logistic.learning_rate must be'),
        ('logistic.learning_rate', 'fast', 'logistic.learning_rate must be'),
        ('max_age', float('nan'), 'max_age must be'),
        ('learning', 'perhaps', 'learning must be'),
        ('inputs', ['sensor.effort'], 'inputs is fixed'),
        ('model_file', 'elsewhere.npz', 'model_file is fixed'),
    ]:
        kept, result = learner.get(name), learner.set({name: value})
        assert not result.successful
        assert reason in result.reason
        assert learner.get(name) == kept

    assert learner.set({'logistic.learning_rate': '1e-3', 'learning': False}).successful
    sensor.teach('ice')
    for _ in range(2):
        sensor.send([(10, 0)])
        sensor.await_answer(answers)
    assert answers[-1].position == answers[-2].position
    frozen = learner.saved()
    assert frozen.heads[0].model.learning_rate == 1e-3
    assert (frozen.samples_learned, frozen.classes) == (before.samples_learned, [['tile', 'sand']])
    assert learner.set({'learning': True, 'logistic.learning_rate': 1}).successful
    sensor.teach('ice')
    assert learner.saved().classes == [['tile', 'sand', 'ice']]


@pytest.mark.long
def test_a_freeze_is_saved_at_once_and_survives_a_restart_unless_the_config_says_otherwise(
    ros, learner
):
    process = learner.start(CLASSIFIER)
    Sensor(learner).teach('tile')
    assert learner.set({'learning': False}).successful
    ros.wait_for(learner.model_file.exists)
    assert process.stop() == 0
    for given, learning in [({}, False), ({'learning': True}, True), ({}, True)]:
        process = learner.start(CLASSIFIER | given)
        assert learner.get('learning') is learning
        assert process.stop() == 0


@pytest.mark.parametrize(
    ('mistake', 'words'),
    [
        ({'lable': 'terrain.data'}, ["Unknown setting 'lable'", 'label']),
        ({'bayes.covariance': 'round'}, ['bayes.covariance', 'diagonal']),
        ({'inputs': ['sensor.position[']}, ['sensor.position[']),
        ({'inputs': ['2 sensors.position']}, ['2 sensors']),
        ({'inputs': ['sensor.positon']}, ['positon', 'position']),
        ({'model_file': '/'}, ['is a folder']),
        ({'model_file': f'{__file__}/model.npz'}, ['Not a directory']),
    ],
)
def test_a_mistake_gives_one_message(ros, learner, mistake, words):
    sensor = ros.node.create_publisher(JointState, 'sensor', 10)
    process = learner.launch(CLASSIFIER | mistake)
    row = JointState(name=['a'], position=[1.0])
    ros.wait_for(lambda: sensor.publish(row) or process.popen.poll() is not None)
    message = refusal(process)
    assert all(word in message for word in words), message
    assert not learner.model_file.exists()


def test_a_config_for_another_node_name_is_noticed(ros):
    assert 'was given no settings' in refusal(ros.start('learner'))
