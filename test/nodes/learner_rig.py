"""A learner process as its users see it, and a two-channel sensor to feed it."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from ros_support import RELIABLE, nanoseconds
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_learning.pipeline import Pipeline

# Neither fits a float's digits, so a stamp that went through one is found out.
START, STEP = 1_700_000_000_123_456_789, 10_000_001
# A busy test machine must not look like a dead sensor or an overload.
PATIENT = {'max_age': 600, 'max_lag': 600}
CLASSIFIER = {'inputs': ['sensor.position'], 'label': 'terrain.data', 'models': ['bayes']}
CENTRES = {'tile': (0, 0), 'sand': (10, 0), 'ice': (0, 10)}
# Well within what the middleware carries without resending, which would reorder topics.
BURST = 100


def named(message):
    return dict(zip(message.name, message.position))


class LearnerRig:
    """Subscribe before `start`: once it returns, the learner has found all that came before."""

    def __init__(self, ros, model_file, name='learner'):
        self.ros, self.model_file, self.name = ros, model_file, name
        self.features = self.listen(JointState, 'features')
        self._reports = ros.listen(DiagnosticArray, '/diagnostics')
        self._metrics = None

    def listen(self, message_class, topic, qos=RELIABLE):
        return self.ros.listen(message_class, f'{self.name}/{topic}', qos)

    def launch(self, settings, *arguments, executable='learner', **options):
        settings = {'model_file': str(self.model_file), **PATIENT, **settings}
        arguments = ('-r', f'__node:={self.name}', *arguments)
        return self.ros.start(executable, settings, *arguments, **options)

    def make_clients(self):
        if self._metrics is None:
            # A service drops its answer to a client that it has not discovered yet.
            for service in ('save', 'load', 'reset', 'undo', 'accept', 'learn_held_back'):
                self.ros.client(Trigger, f'{self.name}/{service}')
            self.ros.client(GetParameters, f'{self.name}/get_parameters')
            self.ros.client(SetParametersAtomically, f'{self.name}/set_parameters_atomically')
            self._metrics = self.listen(JointState, 'metrics')

    def start(self, settings, *arguments, **options):
        self.make_clients()
        self.process = self.launch(settings, *arguments, **options)
        self.metrics()
        return self.process

    def metrics(self, condition=lambda values: True):
        """Return the first report from now on that meets the condition."""
        now = time.time_ns()

        def fitting():
            reports = (named(m) for m in self._metrics if nanoseconds(m) > now)
            return next(filter(condition, reports), None)

        return self.ros.wait_for(fitting)

    def reports(self):
        return [named(message) for message in self._metrics]

    def status(self, part, text='', meanwhile=lambda: None):
        """Return the first status from now on whose message has the text."""
        now = time.time_ns()
        name = f'{self.ros.namespace}/{self.name}: {part}'

        def fitting():
            meanwhile()
            fresh = (s for r in self._reports if nanoseconds(r) > now for s in r.status)
            return next((s for s in fresh if s.name == name and text in s.message), None)

        return self.ros.wait_for(fitting)

    def call(self, service):
        return self.ros.call(Trigger, f'{self.name}/{service}')

    def get(self, name):
        return self.ros.get_parameter(self.name, name)

    def set(self, values):
        return self.ros.set_parameters(self.name, values)

    def await_delivery(self):
        """Return once all that was published has arrived, as a request that follows it shows.

        Of two topics' messages sent within milliseconds, a stalled learner may put either first.
        """
        self.get('learning')

    def saved(self):
        """Save, and return what the file holds."""
        assert self.call('save').success
        return Pipeline.load(self.model_file)


class Sensor:
    """Publishes rows of `a` and `b` on `sensor`, 100 to a second of stamps, and their labels."""

    def __init__(self, learner, topic='sensor', qos=RELIABLE):
        self._learner, self._ros = learner, learner.ros
        self.rows = self._ros.publisher(JointState, topic, qos)
        self._labels = None
        self._random = np.random.default_rng(0)
        self.stamp, self.frame = START, 'probe'

    def await_learner(self):
        for publisher in filter(None, (self.rows, self._labels)):
            self._ros.wait_for(publisher.get_subscription_count)

    def label(self, name):
        self._labels = self._labels or self._ros.publisher(String, 'terrain')
        self._labels.publish(String(data=name))
        self._learner.await_delivery()

    def publish(self, a, b, step=STEP):
        self.stamp += step
        message = JointState(name=['a', 'b'], position=[float(a), float(b)], effort=[2.0 * a, 0.0])
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(self.stamp, 10**9)
        message.header.frame_id = self.frame
        self.rows.publish(message)

    def send(self, rows):
        """Publish rows, and wait until the learner has answered them."""
        for start in range(0, len(rows), BURST):
            for row in rows[start : start + BURST]:
                self.publish(*row)
            self.await_answer(self._learner.features)

    def await_answer(self, messages):
        self._ros.wait_for(lambda: messages and nanoseconds(messages[-1]) == self.stamp)
        return messages[-1]

    def drive(self, surface, count=50):
        rows = self._random.normal(CENTRES[surface], size=(count, 2))
        self.send(rows)
        return rows

    def teach(self, *surfaces):
        for surface in surfaces:
            self.label(surface)
            self.drive(surface)


def refusal(process):
    """Return the one message with which a node gave up."""
    assert process.wait() == 1, process.output
    assert 'Traceback' not in process.output
    (message,) = [line for line in process.output.splitlines() if line.startswith('error: ')]
    return message
