"""Real learners that teach one another."""

from array import array

import pytest
from nodes.learner_rig import CLASSIFIER, LearnerRig, Sensor, refusal
from std_msgs.msg import String, UInt8MultiArray

from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.history import History

pytestmark = pytest.mark.slow


def start(ros, tmp_path, name, **changes):
    """Return a learner with a sensor of its own, once that has spoken."""
    learner = LearnerRig(ros, tmp_path / f'{name}.npz', name)
    settings = {**CLASSIFIER, 'options.share': 'fleet', **changes}
    own = ('-r', f'sensor:={name}_sensor')
    learner.start(settings, *own, *(() if name == 'teacher' else ('-r', 'terrain:=unused')))
    sensor = Sensor(learner, f'{name}_sensor')
    sensor.drive('tile', 5)
    return learner, sensor


def comes_to(learner, counts):
    learner.ros.wait_for(lambda: learner.saved().class_counts() == counts)


def test_teaching_and_its_corrections_reach_a_peer(ros, tmp_path):
    teacher, sensor = start(ros, tmp_path, 'teacher')
    sensor.teach('tile', 'sand')
    pupil, _ = start(ros, tmp_path, 'pupil')
    taught = teacher.saved().class_counts()
    comes_to(pupil, taught)
    assert pupil.status('fleet', 'teacher').message == f'sharing with {ros.namespace}/teacher'

    sensor.teach('ice')
    comes_to(pupil, teacher.saved().class_counts())
    assert teacher.call('undo').success
    comes_to(pupil, taught)
    ros.publisher(String, 'teacher/forget').publish(String(data='sand'))
    comes_to(pupil, {'tile': taught['tile']})
    assert 'correction by a peer' in str(History.of(pupil.model_file).versions()[-1].cause)
    assert "forget of 'sand'" in teacher.call('undo').message
    comes_to(pupil, taught)

    # A backup takes the place of the file while the teacher is off.
    teacher.saved()
    backup = teacher.model_file.read_bytes()
    sensor.teach('ice')
    comes_to(pupil, teacher.saved().class_counts())
    assert teacher.process.stop() == 0
    teacher.model_file.write_bytes(backup)
    teacher.start({**CLASSIFIER, 'options.share': 'fleet'}, '-r', 'sensor:=teacher_sensor')
    comes_to(pupil, taught)
    assert teacher.saved().class_counts() == taught

    ros.publisher(String, 'pupil/drop_peer').publish(String(data=f'{ros.namespace}/teacher'))
    pupil.status('fleet', 'dropped')
    assert pupil.process.stop() == 0
    assert Pipeline.load(pupil.model_file).class_counts() == {}


def test_an_odd_peer_and_malformed_messages_are_reported(ros, tmp_path):
    teacher, _ = start(ros, tmp_path, 'teacher')
    start(ros, tmp_path, 'odd', features=['scale'])
    assert 'the stages differ' in teacher.status('fleet', f'{ros.namespace}/odd').message
    fleet = ros.publisher(UInt8MultiArray, 'fleet')
    oversized = UInt8MultiArray(data=array('B', bytes(30_000)))
    teacher.status('fleet', 'oversized', meanwhile=lambda: fleet.publish(oversized))
    teacher.metrics(lambda values: values['fleet_messages_malformed'] > 0)


def test_a_topic_that_cannot_be_is_refused(ros, tmp_path):
    learner = LearnerRig(ros, tmp_path / 'model.npz')
    assert 'such as /fleet' in refusal(learner.launch({**CLASSIFIER, 'options.share': 'my fleet'}))
