"""Real ROS peers and processes for tests. Waits end on a condition, never after a set time."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import rclpy
import yaml
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from robot_learning.nodes.middleware import is_fast_dds

ROOT = Path(__file__).resolve().parents[1]
PATIENCE = 60.0
# Without numbers on its messages, what the middleware's own queue lets go cannot be counted.
NUMBERS_MESSAGES = is_fast_dds() and os.environ.get('ROS_DISTRO') != 'humble'
RELIABLE = QoSProfile(depth=5000)
BEST_EFFORT = QoSProfile(depth=5000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def nanoseconds(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


class Process:
    """A child that imports the package from this checkout, with its output in a file."""

    def __init__(self, command, log):
        self._log = log
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get('PYTHONPATH')]))
        with log.open('w') as output:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, 'PYTHONPATH': path, 'PYTHONUNBUFFERED': '1'},
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait(self):
        return self.popen.wait(PATIENCE)

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        return self.wait()

    def close(self):
        # A killed node would leave its shared-memory files behind.
        with suppress(subprocess.TimeoutExpired):
            self.stop()
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class Peer:
    """A node in a namespace of its own, where it also starts the nodes under test."""

    def __init__(self, folder):
        self._folder = folder
        self._processes = []
        self._clients = {}
        self.namespace = f'/test_{uuid.uuid4().hex[:8]}'
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self.node = self.make_node('peer')

    def make_node(self, name, *ros_arguments):
        """Return another node in this process, which spins whenever the peer waits."""
        node = rclpy.create_node(
            name,
            namespace=self.namespace,
            context=self._context,
            cli_args=['--ros-args', *ros_arguments],
        )
        self._executor.add_node(node)
        return node

    def run(self, *command):
        process = Process(command, self._folder / f'process_{len(self._processes)}.log')
        self._processes.append(process)
        return process

    def start(self, executable, settings=None, *ros_arguments, prefix=()):
        """Start one of the package's nodes as a process, with settings as in a config file."""
        arguments = ['--ros-args', '-r', f'__ns:={self.namespace}']
        if settings:
            config = self._folder / f'process_{len(self._processes)}.yaml'
            config.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
            arguments += ['--params-file', config]
        script = ROOT / 'scripts' / executable
        return self.run(*prefix, sys.executable, script, *arguments, *ros_arguments)

    def wait_for(self, condition, patience=PATIENCE):
        """Spin until the condition gives something true, and return that."""
        deadline = time.monotonic() + patience
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = '\n'.join(process.output for process in self._processes)
                raise TimeoutError(f'The condition never held. Output of the nodes:\n{logs}')
            self.spin()
        return result

    def spin(self):
        self._executor.spin_once(timeout_sec=0.01)

    def listen(self, message_class, topic, qos=RELIABLE):
        """Return a list that gains the topic's messages whenever the peer waits."""
        messages = []
        self.node.create_subscription(message_class, topic, lambda m: messages.append(m), qos)
        return messages

    def publisher(self, message_class, topic, qos=RELIABLE):
        """Return a publisher, once somebody subscribes to it."""
        publisher = self.node.create_publisher(message_class, topic, qos)
        self.wait_for(publisher.get_subscription_count)
        return publisher

    def client(self, service_class, name):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_class, name)
        return self._clients[name]

    def call(self, service_class, name, **fields):
        client = self.client(service_class, name)
        self.wait_for(client.service_is_ready)
        lost = self._lost_responses()
        future = client.call_async(service_class.Request(**fields))
        self.wait_for(lambda: future.done() or self._lost_responses() > lost)
        if not future.done():
            return self.call(service_class, name, **fields)
        return future.result()

    def _lost_responses(self):
        """Fast DDS drops a response if the server has not yet discovered the client's reader."""
        return sum(process.output.count('failed to send response') for process in self._processes)

    def set_parameters(self, node, values):
        """Set all the values or none, and return the result with its `successful` and `reason`."""
        request = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        service = f'{node}/set_parameters_atomically'
        return self.call(SetParametersAtomically, service, parameters=request).result

    def get_parameter(self, node, name):
        (value,) = self.call(GetParameters, f'{node}/get_parameters', names=[name]).values
        message = Parameter(name).to_parameter_msg()
        message.value = value
        return Parameter.from_parameter_msg(message).value

    def close(self):
        for process in self._processes:
            process.close()
        nodes = self._executor.get_nodes()
        self._executor.shutdown()
        for node in nodes:
            node.destroy_node()
        self._context.try_shutdown()
