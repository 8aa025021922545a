import time

import numpy as np
import pytest
from nodes.learner_rig import STEP, Sensor, named
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64


def test_a_target_without_a_stamp_goes_with_the_row_just_before_it(ros, learner):
    predictions = learner.listen(JointState, 'linear/prediction')
    settings = {'inputs': ['sensor.position'], 'targets': ['current.data'], 'models': ['linear']}
    learner.start({**settings, 'linear.solver': 'rls'})
    sensor, currents = Sensor(learner), ros.publisher(Float64, 'current')
    sensor.await_learner()
    ros.wait_for(currents.get_subscription_count)
    for a, b in np.random.default_rng(0).normal(size=(25, 2)):
        began = time.monotonic()
        sensor.publish(a, b, 10 * STEP)
        currents.publish(Float64(data=3 * a))
        # However busy the machine, the next row is further from the target than its own.
        time.sleep(0.05 + 2 * (time.monotonic() - began))
        learner.await_delivery()
    sensor.publish(1, 0, 10 * STEP)
    assert named(sensor.await_answer(predictions))['current.data'] == pytest.approx(3, abs=0.5)
