"""The life of a node's process: start, step until a signal comes, close."""

import os
import re
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import Executor, SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.middleware import Network, start_ros

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# One look at the executor costs as much as taking dozens of messages, so services and timers are
# served at this interval, not at every step, and at the longer one while nobody calls.
SERVING_PERIOD, IDLE_SERVING_PERIOD, IDLE_AFTER_SECONDS = 0.05, 0.1, 2.0
CALLBACKS_PER_SERVING = 16
# A middleware that hangs as it shuts down holds Python too, so the kernel ends it after this long.
LEAVING_SECONDS = 15
ARGUMENTS_REMEDY = 'Give settings as: --ros-args --params-file FILE.yaml -p NAME:=VALUE'


class SteppedNode(Node):
    """A node that does its work in `step`, on the same thread as its callbacks."""

    # Wall-clock seconds from the start of one step to the next. Read after every step.
    period = 0.01
    # Set this to have the process closed and started afresh, with these variables added.
    restart_with: dict[str, str] | None = None

    def __init__(self, name: str) -> None:
        self.network = Network()
        try:
            super().__init__(name)
        except (ParameterException, RuntimeError, TypeError, ValueError) as error:
            raise _argument_error(error) from error

    def step(self) -> None:
        """Do a bounded amount of work: callbacks and signals wait for it."""
        raise NotImplementedError

    def close(self) -> None:
        """Save and release things. Called once, also after an error; no signal interrupts it."""


def run(make_node: Callable[[], SteppedNode], arguments: Sequence[str] | None = None) -> int:
    """Run a node until SIGINT or SIGTERM and return the exit status of its process."""
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: signals.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    node, status = None, 0
    try:
        _start_with(list(sys.argv if arguments is None else arguments))
        node = make_node()
        try:
            _step_until(node, lambda: bool(signals))
        finally:
            node.close()
    except RobotLearningError as error:
        print(f'error: {error}', file=sys.stderr)
        status = 1
    finally:
        # `ros2 launch` can send a second SIGINT, which must not cut the leaving short.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        has_left = _leave_ros(node)
    if node is not None and node.restart_with is not None and not status:
        _restart(node.restart_with, unless=lambda: bool(signals))
    # Python drops its handlers as it exits, but an ignored signal stays ignored.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if not has_left:
        os._exit(status)
    return status


def _leave_ros(node: SteppedNode | None) -> bool:
    """Return False if that would hang, as would the handlers of an ordinary exit."""
    signal.alarm(LEAVING_SECONDS)
    if node is not None:
        if node.network.has_lost_its_address():
            return False
        node.destroy_node()
    rclpy.try_shutdown()
    return True


def _restart(variables: dict[str, str], unless: Callable[[], bool]) -> None:
    """Become a new program under the same process id, so that a supervisor notices nothing."""
    # A middleware that was not shut down would keep its ports.
    for descriptor in map(int, os.listdir('/proc/self/fd')):
        with suppress(OSError):
            os.set_inheritable(descriptor, descriptor <= sys.stderr.fileno())
    # A blocked signal waits for the new program's handlers. One that another thread takes would be
    # forgotten, so that ends the process.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if not unless():
        signal.alarm(0)
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | variables)


def _start_with(arguments: list[str]) -> None:
    try:
        start_ros(arguments)
    except RuntimeError as error:
        raise _argument_error(error) from error
    if stray := remove_ros_args(arguments)[1:]:
        raise RobotLearningError(f'Unexpected argument {stray[0]!r}. {ARGUMENTS_REMEDY}')


def _argument_error(error: Exception) -> RobotLearningError:
    cause = re.sub(r',? at \S+\.c(pp)?:\d+', '', str(error)).strip()
    return RobotLearningError(f'ROS could not start: {cause.rstrip(".")}. {ARGUMENTS_REMEDY}')


def _step_until(node: SteppedNode, stopped: Callable[[], bool]) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    next_step = next_serving = served_at = time.monotonic()
    while not stopped() and node.restart_with is None:
        now = time.monotonic()
        if now >= next_step:
            node.step()
            next_step = now + node.period
        # After the step, whose messages have already waited.
        if now >= next_serving:
            if _serve(executor):
                served_at = now
            idle = now - served_at > IDLE_AFTER_SECONDS
            next_serving = now + (IDLE_SERVING_PERIOD if idle else SERVING_PERIOD)
        # With short steps, serving shares a step's wake-up.
        wake = next_step if node.period <= SERVING_PERIOD else min(next_step, next_serving)
        time.sleep(max(0.0, wake - time.monotonic()))
    # What arrived before the signal still counts.
    node.step()


def _serve(executor: Executor) -> int:
    """Run the callbacks that are ready, and count them. `spin_once` would not tell when to stop."""
    for count in range(CALLBACKS_PER_SERVING):
        try:
            task, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
        except TimeoutException:
            return count
        task()
        if error := task.exception():
            raise error
    return CALLBACKS_PER_SERVING
