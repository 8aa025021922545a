"""The label being taught, the gamepad, renaming, and the marker."""

import re

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from nodes.learner_rig import CLASSIFIER, Sensor
from ros_support import LATCHED
from sensor_msgs.msg import Joy
from std_msgs.msg import String
from visualization_msgs.msg import Marker

from robot_learning.pipeline import Pipeline

pytestmark = pytest.mark.slow


@pytest.mark.long
def test_the_label_is_shown_doubted_when_left_on_and_can_be_merged(ros, learner):
    process = learner.start(CLASSIFIER | {'bayes.map': ['tile=1']})
    sensor, rename = Sensor(learner), ros.publisher(String, 'learner/rename')
    sensor.label('sand')
    assert learner.status('teaching', "teaching 'sand'").level == DiagnosticStatus.OK
    taught = learner.listen(String, 'teaching', LATCHED)
    assert ros.wait_for(lambda: taught)[0].data == 'sand'
    sensor.drive('sand', 1000)
    sensor.teach('tile')
    sensor.drive('tile', 1000)
    sensor.drive('sand', 400)
    assert learner.status('held back', "looked like 'sand'").level == DiagnosticStatus.WARN
    assert "looked like 'sand'" in process.output
    assert learner.saved().class_counts()['tile'] < 1100
    assert learner.call('learn_held_back').success
    assert learner.saved().class_counts()['tile'] == 1450
    assert 'Nothing is held back' in learner.call('learn_held_back').message
    assert 'learn_held_back' in learner.call('undo').message

    assert learner.call('undo').success
    ros.wait_for(lambda: taught[-1].data == '')
    sensor.teach('tile')
    sensor.label('x=ice')
    sensor.drive('ice')
    for request, outcome in [
        ('tile', 'Write ~/rename as OLD=NEW'),
        ('tlie=floor', "Did you mean 'tile'"),
        ('tile = floor', "Renamed 'tile' to 'floor'. Change the old name in bayes.map"),
        ('x=ice=sand', "Merged 'x=ice' into 'sand'"),
    ]:
        rename.publish(String(data=request))
        ros.wait_for(lambda outcome=outcome: outcome in process.output)
    sensor.drive('ice')
    assert learner.saved().class_counts() == {'sand': 1050, 'floor': 50}

    before = learner.metrics()
    assert learner.set({'learning': False}).successful
    sensor.label('floor')
    sensor.drive('sand', 20)
    after = learner.metrics()
    assert (after['bayes.frozen.scored'], after['bayes.frozen.accuracy']) == (20, 0)
    assert after['bayes.learning.accuracy'] == before['bayes.accuracy']
    assert taught[-1].data == ''


@pytest.mark.long
def test_a_latched_label_ends_with_a_freeze_or_a_restart_until_it_is_published_again(ros, learner):
    labels = ros.node.create_publisher(String, 'terrain', LATCHED)
    labels.publish(String(data='tile'))
    process, sensor = learner.start(CLASSIFIER), Sensor(learner)

    def taught():
        sensor.drive('tile', 10)
        return learner.saved().class_counts()['tile']

    def publish_again():
        labels.publish(String(data='tile'))
        learner.await_delivery()

    learner.status('teaching', "teaching 'tile'")
    assert taught() == 10
    assert learner.set({'learning': False}).successful
    assert learner.set({'learning': True}).successful
    assert taught() == 10
    assert learner.set({'learning': False}).successful
    publish_again()
    assert learner.set({'learning': True}).successful
    assert taught() == 20

    assert process.stop() == 0
    ros.wait_for(lambda: not sensor.rows.get_subscription_count())
    process = learner.start(CLASSIFIER)
    sensor.await_learner()
    ros.wait_for(lambda: 'from an earlier run' in process.output)
    assert taught() == 20
    publish_again()
    assert taught() == 30


def test_a_stretch_is_saved_as_soon_as_it_ends(ros, learner):
    learner.start(CLASSIFIER | {'save_every': 3600})
    sensor = Sensor(learner)
    sensor.teach('tile')
    ros.wait_for(lambda: not re.search('for [01] s', learner.status('teaching', 'tile').message))
    assert not learner.model_file.exists()
    sensor.label('')
    sensor.drive('tile', 1)
    ros.wait_for(learner.model_file.exists)
    assert Pipeline.load(learner.model_file).class_counts() == {'tile': 50}


def test_a_held_button_teaches_and_the_marker_shows_it_along_the_way(ros, learner):
    taught = learner.listen(String, 'teaching', LATCHED)
    options = {'joy_buttons': ['tile=0', 'sand=2'], 'odometry': 'odom'}
    learner.start(CLASSIFIER | {'options': options})
    sensor, joy = Sensor(learner), ros.publisher(Joy, 'joy')
    odometry, markers = ros.publisher(Odometry, 'odom'), learner.listen(Marker, 'marker')

    def hold(buttons, until, meanwhile=lambda: None):
        ros.wait_for(lambda: joy.publish(Joy(buttons=buttons)) or meanwhile() or until())

    def is_taught(name):
        return lambda: taught and taught[-1].data == name

    def shown(part):
        return [marker for marker in markers if marker.ns.endswith(part)]

    def drive(surface):
        place = Odometry()
        place.header.frame_id, place.pose.pose.position.x = 'odom', float(len(learner.features))
        sensor.drive(surface, 2)
        odometry.publish(place)

    for buttons, name in [([1, 0, 0], 'tile'), ([0, 1, 1], 'sand')]:
        hold(buttons, is_taught(name))

        def seen(name=name):
            labels, trail = shown('label'), shown('trail')
            named = labels and labels[-1].text == f'{name}\nteaching {name}'
            return named and trail and trail[-1].colors[-1] == labels[-1].color

        hold(buttons, seen, lambda name=name: drive(name))
    assert len({(c.r, c.g, c.b) for piece in shown('trail') for c in piece.colors}) >= 2
    assert (shown('trail')[-1].header.frame_id, shown('label')[-1].header.frame_id) == (
        'odom',
        'probe',
    )

    hold([1, 0, 1], is_taught(''))
    hold([1, 0, 0], is_taught('tile'))
    # The gamepad's battery dies with the button down.
    ros.wait_for(is_taught(''))
    counts = learner.saved().class_counts()
    sensor.drive('ice')
    assert learner.saved().class_counts() == counts
    assert list(counts) == ['tile', 'sand']
