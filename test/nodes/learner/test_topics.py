import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.learner_rig import CLASSIFIER, START, STEP, LearnerRig, Sensor, named
from ros_support import BEST_EFFORT, LATCHED, nanoseconds
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, Int32, String

from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.serial_board import SerialBoard


def test_every_topic_of_the_contract_and_then_a_dead_sensor(ros, learner):
    models = ['bayes', 'gmm', 'linear']
    predictions = {name: learner.listen(JointState, f'{name}/prediction') for name in models}
    labels, clusters = learner.listen(String, 'bayes/label'), learner.listen(Int32, 'gmm/cluster')
    alarms = learner.listen(Bool, 'gmm/alarm')
    confidences = learner.listen(Float64, 'bayes/confidence')
    speeds = learner.listen(Float64, 'bayes/mapped')
    efforts = learner.listen(Float64, 'linear/value/sensor_effort_a')
    mapping = {'bayes.map': ['tile=1', 'sand=0.3'], 'bayes.map_fallback': 0.1}
    learner.start({**CLASSIFIER, **mapping, 'models': models, 'targets': ['sensor.effort[a]']})
    assert ros.wait_for(lambda: speeds)[0].data == 0.1
    sensor = Sensor(learner)
    sensor.teach(*['tile', 'sand'] * 4)
    sensor.frame = 'other'
    sensor.send([(10, 0.5)])
    last = {name: sensor.await_answer(messages) for name, messages in predictions.items()}

    assert [nanoseconds(m) for m in learner.features] == [START + n * STEP for n in range(1, 402)]
    assert named(learner.features[-1]) == {'sensor.position[a]': 10, 'sensor.position[b]': 0.5}
    for messages in (learner.features, *predictions.values()):
        assert [m.header.frame_id for m in messages[-2:]] == ['probe', 'other']
    # Calibrated on 400 samples, it cannot be much surer than one error in as many.
    assert named(last['bayes']) == pytest.approx({'tile': 0, 'sand': 1}, abs=0.01)
    assert named(last['linear'])['sensor.effort[a]'] == pytest.approx(20, abs=2)
    shares = named(last['gmm'])
    assert 0 <= shares.pop('_novelty') <= 1
    assert sum(shares.values()) == pytest.approx(1)
    ros.wait_for(lambda: len(labels) == len(predictions['bayes']) and alarms)
    ros.wait_for(lambda: len(clusters) == len(predictions['gmm']))
    assert (labels[-1].data, alarms[-1].data) == ('sand', False)
    assert str(clusters[-1].data) in max(shares, key=shares.get)
    ros.wait_for(lambda: confidences[-1].data == max(last['bayes'].position))
    ros.wait_for(lambda: efforts and efforts[-1].data == last['linear'].position[0])
    ros.wait_for(lambda: speeds[-1].data == 0.3)
    metrics = learner.metrics()
    assert (metrics['samples'], metrics['messages_dropped']) == (401, 0)
    assert metrics['bayes.accuracy'] > 0.9

    assert learner.set({'max_age': 0.1}).successful
    assert learner.status('inputs', 'has been silent').level == DiagnosticStatus.ERROR
    learner.metrics()
    for messages in predictions.values():
        assert [m for m in messages if not m.name] == [messages[-1]]
    assert [m for m in labels if m.data == ''] == [labels[-1]]
    assert [m for m in clusters if m.data == -1] == [clusters[-1]]
    assert (confidences[-1].data, speeds[-1].data) == (0, 0.1)
    assert learner.set({'bayes.map_fallback': 0.2}).successful
    ros.wait_for(lambda: speeds[-1].data == 0.2)
    assert learner.set({'max_age': 600}).successful
    sensor.send([(0, 0)])
    assert named(sensor.await_answer(predictions['bayes']))['tile'] > 0.99


def test_remapped_best_effort_and_latched_publishers_and_a_learner_behind_a_learner(
    ros, learner, tmp_path
):
    early = ros.node.create_publisher(String, 'ground', LATCHED)
    early.publish(String(data='tile'))
    labels = learner.listen(String, 'bayes/label')
    second = LearnerRig(ros, tmp_path / 'unused', name='second')
    template = str(tmp_path / '{namespace}' / '{node}.npz')
    second.start(
        {
            'inputs': ['learner/bayes/prediction.position[tile]'],
            'models': ['gmm'],
            'model_file': template,
        }
    )
    learner.start(CLASSIFIER, '-r', 'sensor:=front/sensor', '-r', 'terrain:=ground')
    late = Sensor(learner, 'front/sensor', BEST_EFFORT)
    ros.wait_for(lambda: late.publish(len(labels) % 3, 1) or (labels and second.features))

    assert labels[0].data == 'tile'
    assert named(second.features[0]) == {'learner/bayes/prediction.position[tile]': 1}
    assert (nanoseconds(second.features[0]) - START) % STEP == 0
    assert learner.saved().columns == ['sensor.position[a]', 'sensor.position[b]']
    assert second.call('save').success
    assert (tmp_path / ros.namespace.strip('/') / 'second.npz').is_file()


def test_a_serial_board_teaches_a_learner_through_a_pty(ros, learner, tmp_path):
    board, robot = SerialBoard(str(tmp_path / 'board')), SimulatedRobot()
    predictions = learner.listen(JointState, 'linear/prediction')
    ros.start('serial_sensor', {'port': str(tmp_path / 'board'), 'frame_id': 'board'})
    learner.start(
        {
            'inputs': ['serial.position[current,az]'],
            'targets': ['serial.position[voltage]'],
            'models': ['linear'],
        }
    )
    ros.wait_for(lambda: board.print(robot.drive(0.02)) or len(predictions) > 200)
    board.close()
    assert learner.features[-1].name == ['serial.position[current]', 'serial.position[az]']
    assert predictions[-1].header.frame_id == 'board'
    assert 22 < named(predictions[-1])['serial.position[voltage]'] < 26
