"""What an operator sees and does: diagnostics, alarms, teaching and overload."""

import math
import re
import time
from itertools import groupby

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.learner_rig import CLASSIFIER, Sensor, named
from ros_support import LATCHED, NUMBERS_MESSAGES
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, String

pytestmark = pytest.mark.slow

WARN, ERROR = DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@pytest.mark.long
def test_diagnostics_name_the_cause(ros, learner):
    answers = learner.listen(JointState, 'logistic/prediction')
    misspelt = ros.node.create_publisher(Float64, 'altitude', 10)
    inputs = ['sensor.position', 'height.data']
    settings = {'models': ['logistic'], 'logistic.learning_rate': 1000, 'targets': ['power.dta']}
    learner.start({**CLASSIFIER, 'inputs': inputs, **settings}, '-r', 'height:=altitute')
    silent = learner.status('inputs', f'Did you mean {misspelt.topic_name!r}')
    assert (silent.level, 'sensor is silent' in silent.message) == (ERROR, True)

    sensor, height = Sensor(learner), ros.publisher(Float64, 'altitute')
    height.publish(Float64(data=1.5))
    sensor.teach(*['tile', 'sand'] * 4)
    assert learner.status('inputs', 'constant: height.data').level == WARN
    assert learner.status('logistic', 'learning_rate 1000').level == WARN
    assert all(math.isfinite(value) for answer in answers for value in answer.position)

    # A wrong field that shows only now must not stop a robot that relies on the answers.
    power = ros.publisher(Float64, 'power')
    assert learner.status('inputs', 'dta', lambda: power.publish(Float64())).level == ERROR
    sensor.drive('tile')

    broken = learner.status('inputs', 'non-finite', lambda: sensor.publish(math.nan, 1))
    assert (broken.level, 'missing: sensor.position[a]' in broken.message) == (ERROR, True)
    learner.status('inputs', 'do not advance', lambda: sensor.publish(1, 2, step=0))
    assert learner.set({'max_age': 0.5}).successful
    stale = learner.status('inputs', 'height has been silent', lambda: sensor.publish(1, 2))
    assert (stale.level, 'stale' in stale.message) == (ERROR, True)


def test_an_alarm_names_its_cause_pauses_learning_and_can_be_accepted(ros, learner):
    alarms, ok = learner.listen(Bool, 'gmm/alarm'), learner.listen(Bool, 'gmm/ok')
    gmm = {'components': 1, 'alarm': True, 'alarm_after': 3, 'alarm_hold': 0.1}
    process = learner.start({'inputs': ['sensor.position'], 'models': ['gmm'], 'gmm': gmm})
    ros.wait_for(lambda: ok)
    sensor = Sensor(learner)
    sensor.drive('tile', 600)
    learned = learner.saved().samples_learned
    assert not any(alarm.data for alarm in alarms)
    sensor.drive('ice')
    ros.wait_for(lambda: alarms and alarms[-1].data)
    causes = learner.listen(JointState, 'gmm/alarm_cause', LATCHED)
    shares = named(ros.wait_for(lambda: causes)[0])
    assert max(shares, key=shares.get) == 'sensor.position[b]'
    assert learner.status('gmm', 'alarm, from sensor.position[b]').level == ERROR
    assert learner.saved().samples_learned == learned

    assert learner.call('accept').success
    sensor.drive('ice', 600)
    ros.wait_for(lambda: not alarms[-1].data and not causes[-1].name)
    assert learner.saved().samples_learned > learned + 500

    # Not armed, content, in alarm or learning anew, content, and now without a sensor.
    ros.wait_for(lambda: ok[-1].data)
    assert learner.set({'max_age': 0.1}).successful
    ros.wait_for(lambda: not ok[-1].data)
    assert [state for state, _ in groupby(m.data for m in ok)] == [False, True, False, True, False]
    logged = re.findall(
        r'gmm: (the alarm is armed|alarm, from|the alarm has ended)', process.output
    )
    assert logged[:3] == ['the alarm is armed', 'alarm, from', 'the alarm has ended']


def test_asking_undoing_and_forgetting(ros, learner):
    asks, answers = learner.listen(String, 'bayes/ask'), learner.listen(String, 'bayes/label')
    process = learner.start({**CLASSIFIER, 'bayes': {'ask_per_minute': 1, 'ask_below': 1}})
    assert 'no teaching to undo' in learner.call('undo').message
    sensor, forget = Sensor(learner), ros.publisher(String, 'learner/forget')
    sensor.teach('tile', 'sand')
    sensor.label('')
    sensor.send([(4 + n / 25, 0) for n in range(50)])
    before = learner.saved()
    assert [ask.data in ('tile', 'sand') for ask in ros.wait_for(lambda: asks)] == [True]

    sensor.label('tile')
    sensor.drive('sand', 200)
    assert "'tile'" in learner.call('undo').message
    after = learner.saved()
    assert after.predict([7, 0])['bayes'].values == before.predict([7, 0])['bayes'].values
    sensor.drive('sand')
    # Its probabilities may move, as a calibration that was under way goes on.
    assert learner.saved().class_counts() == before.class_counts()

    sensor.teach('ice')
    for name, outcome in [('mud', "no class 'mud'"), ('ice', "Forgot the class 'ice'")]:
        forget.publish(String(data=name))
        ros.wait_for(lambda outcome=outcome: outcome in process.output)
    sensor.drive('ice')
    assert learner.saved().classes == [['tile', 'sand']]
    ros.wait_for(lambda: answers[-1].data != 'ice')


@pytest.mark.long
def test_five_times_the_capacity(ros, learner):
    queue_size, random = 400, np.random.default_rng(0)
    models = {f'mixture_{number}': {'type': 'gmm'} for number in range(20)}
    settings = {'inputs': ['sensor.position'], 'models': list(models), 'queue_size': queue_size}
    process = learner.start(settings | models)
    sensor = Sensor(learner)
    sensor.drive('tile', 100)
    start = time.monotonic()
    sensor.drive('tile', 200)
    flooded = time.monotonic()
    rate, sent = 5 * 200 / (flooded - start), 300

    def flood():
        """Go on rising, as a busy machine may have made the capacity look lower than it is."""
        nonlocal sent
        seconds = time.monotonic() - flooded
        due = 300 + int(rate * seconds * (1 + seconds / 2))
        for row in random.normal(size=(min(due - sent, queue_size), 2)):
            sensor.publish(*row)
            sent += 1

    learner.status('learning', 'not learned for overload', flood)
    learner.status('learning', 'messages dropped', flood)
    assert learner.get('queue_size') == queue_size
    assert max(report['messages_waiting'] for report in learner.reports()) <= queue_size

    counted = sent if NUMBERS_MESSAGES else 0
    end = learner.metrics(
        lambda m: not m['messages_waiting'] and m['samples'] + m['messages_dropped'] >= counted
    )
    assert counted <= end['samples'] + end['messages_dropped'] <= sent
    assert end['samples'] - end['samples_learned'] >= end['samples_shed'] > 0

    assert learner.set({'max_lag': 0.5}).successful
    learned = end['samples_learned']
    ros.wait_for(lambda: sensor.publish(0, 0) or learner.metrics()['samples_learned'] > learned)
    assert process.stop() == 0
    assert re.search(r'was overloaded: [1-9][\d,]* of [\d,]+ samples', process.output)
