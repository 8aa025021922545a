from array import array

import numpy as np
import pytest
from nodes.learner_rig import START, Sensor, named
from pictures.picture_making import COLOURS, shown, write_encoder
from ros_support import nanoseconds
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String

pytestmark = pytest.mark.slow


class Camera:
    def __init__(self, ros):
        self.frames = ros.publisher(Image, 'cam')
        self.stamp, self._random = START, np.random.default_rng(0)

    def show(self, name, encoding='rgb8'):
        self.stamp += 100_000_001
        message = Image(height=16, width=24, encoding=encoding, step=72)
        message.data = array('B', shown(name, self._random).tobytes())
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(self.stamp, 10**9)
        self.frames.publish(message)


def test_it_is_taught_by_sight_undone_and_answers_the_newest_frame(ros, learner, tmp_path):
    answers = learner.listen(JointState, 'bayes/prediction')
    settings = {'inputs': ['cam'], 'label': 'label.data', 'models': ['bayes']}
    process = learner.start({**settings, 'options.encoder': write_encoder(tmp_path / 'own.onnx')})
    camera, labels = Camera(ros), ros.publisher(String, 'label')

    def await_answer(messages):
        ros.wait_for(lambda: messages and nanoseconds(messages[-1]) == camera.stamp)

    for name in [*COLOURS, '']:
        labels.publish(String(data=name))
        learner.await_delivery()
        for _ in range(8):
            camera.show(name or 'leaf')
            await_answer(learner.features)
    await_answer(answers)
    assert named(answers[-1])['leaf'] > 0.9
    assert learner.saved().class_counts(0) == dict.fromkeys(COLOURS, 8)
    assert learner.call('undo').success
    assert list(learner.saved().class_counts(0)) == ['mug', 'leaf']

    camera.show('mug', encoding='rgb565')
    learner.metrics(lambda values: values['rows_skipped'] == 1)
    for _ in range(5):
        camera.show('mug')
    await_answer(learner.features)
    learner.metrics(lambda values: values['samples'] + values['messages_dropped'] == 37)
    assert process.stop() == 0


def test_numbers_that_lead_do_not_wait_for_a_camera(ros, learner, tmp_path):
    settings = {'inputs': ['sensor.position', 'cam'], 'models': ['kmeans']}
    learner.start({**settings, 'options.encoder': write_encoder(tmp_path / 'own.onnx', parts=1)})
    camera, sensor = Camera(ros), Sensor(learner)

    def sees(name):
        sensor.publish(1, 2)
        learner.await_delivery()
        return learner.features and np.argmax(learner.features[-1].position[2:]) == name

    for number, name in enumerate(COLOURS):
        camera.show(name)
        ros.wait_for(lambda number=number: sees(number))
    sensor.send([(3, 4)] * 20)
