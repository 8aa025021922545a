"""A fault detector in a running node."""

import math

import numpy as np
import pytest
from nodes.learner_rig import CLASSIFIER, Sensor
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, String

from robot_learning import Pipeline

pytestmark = pytest.mark.slow


def test_a_freeze_arms_it_and_a_fault_taught_live_is_named_and_so_is_a_dead_sensor(ros, learner):
    ok, alarms = (learner.listen(Bool, f'fault_detector/{name}') for name in ('ok', 'alarm'))
    health = learner.listen(Float64, 'fault_detector/health')
    faults = learner.listen(String, 'fault_detector/fault')
    process = learner.start({**CLASSIFIER, 'models': ['fault_detector'], 'max_age': 60.0})
    sensor = Sensor(learner)
    sensor.label('')
    sensor.await_learner()
    sensor.drive('tile', 400)
    assert not ros.wait_for(lambda: ok)[-1].data
    assert learner.set({'learning': False}).successful
    sensor.drive('tile', 100)
    ros.wait_for(lambda: ok[-1].data)

    assert learner.set({'learning': True}).successful
    sensor.label('slip')
    sensor.drive('ice', 100)
    ros.wait_for(lambda: alarms[-1].data and health[-1].data > 1 and not ok[-1].data)
    assert 'alarm, from sensor.position[b]' in process.output

    sensor.label('')
    sensor.drive('ice', 400)
    ros.wait_for(lambda: faults[-1].data == 'slip')

    causes = learner.listen(JointState, 'fault_detector/alarm_cause')
    sensor.drive('tile', 400)
    ros.wait_for(lambda: not alarms[-1].data)
    assert learner.set({'max_age': 0.5}).successful
    ros.wait_for(lambda: alarms[-1].data and causes and causes[-1].name)
    assert causes[-1].name[0].endswith('/sensor') and not ok[-1].data

    def speak(b):
        sensor.publish(0.1, b)
        return list(causes[-1].name)

    ros.wait_for(lambda: speak(math.nan) == ['sensor.position[b]'] and alarms[-1].data)
    assert not ok[-1].data
    assert learner.set({'max_age': 60.0}).successful
    sensor.drive('tile', 400)
    ros.wait_for(lambda: ok[-1].data and not alarms[-1].data)


def test_each_cycle_gets_the_verdict_that_python_gives(ros, learner):
    random, course = np.random.default_rng(0), np.linspace(0, 3, 30)[:, None]
    cycles = [np.sin(course * [1, 2]) + random.normal(0, 0.02, (30, 2)) for _ in range(15)]
    cycles[13][20:23, 1] += 1
    settings = {'inputs': ['a', 'b'], 'models': ['fault_detector'], 'options.episode': 'run.data'}
    pipeline = Pipeline(settings)
    for rows in cycles[:12]:
        pipeline.step_episode(rows)
    pipeline.set({'learning': False})
    pipeline.save(learner.model_file)

    ok, alarms = (learner.listen(Bool, f'fault_detector/{name}') for name in ('ok', 'alarm'))
    health = learner.listen(Float64, 'fault_detector/health')
    sources = [f'{name}:=sensor.position[{name}]' for name in 'ab']
    learner.start({**settings, 'options.sources': sources, 'learning': False})
    sensor, running = Sensor(learner), ros.publisher(Bool, 'run')
    for count, (rows, faulty) in enumerate(zip(cycles[12:], (False, True, False)), 1):
        running.publish(Bool(data=True))
        learner.await_delivery()
        for row in rows:
            sensor.publish(*row)
        learner.await_delivery()
        running.publish(Bool(data=False))
        ros.wait_for(lambda count=count: len(health) == count)
        ros.wait_for(lambda faulty=faulty: alarms[-1].data == faulty != ok[-1].data)
        expected = pipeline.predict_episode(rows)['fault_detector']
        assert health[-1].data == pytest.approx(expected.health)
