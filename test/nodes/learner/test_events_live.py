"""Events that are marked with a key or a button, and then announced."""

import numpy as np
import pytest
from nodes.learner_rig import CLASSIFIER, Sensor
from sensor_msgs.msg import Joy
from std_msgs.msg import String

pytestmark = pytest.mark.slow


def test_marked_events_are_learned_and_announced_once(ros, learner):
    events = learner.listen(String, 'bayes/event')
    settings = {'bayes.background': 'tile', 'label_delay': 1.0, 'options.joy_buttons': ['bump=0']}
    process = learner.start({**CLASSIFIER, **settings})
    sensor, joy = Sensor(learner), ros.publisher(Joy, 'joy')
    mark, random = ros.publisher(String, 'learner/mark'), np.random.default_rng(0)
    sensor.label('tile')

    def bump():
        rows = random.normal(size=(200, 2))
        rows[140:160] += 10
        sensor.send(rows)

    for count in (1, 2, 3):
        bump()
        if count < 3:
            mark.publish(String(data='bump'))
        ros.wait_for(
            lambda count=count: (
                (count == 3 and joy.publish(Joy(buttons=[1])))
                or process.output.count("Marked 'bump'") == count
            )
        )
    sensor.drive('tile', 200)
    assert learner.saved().class_counts()['bump'] == 60
    assert learner.set({'learning': False}).successful
    before = len(events)
    bump()
    bump()
    ros.wait_for(lambda: len(events) >= before + 2)
    assert [message.data for message in events[before:]] == ['bump', 'bump']
