"""The model files of every format answer on a learner's topics as they did when written."""

import json
import shutil
import sys
import time
from contextlib import contextmanager

import pytest
import rclpy
from fixtures.playing import COLUMNS, EPOCH
from fixtures.records import FILES, assert_as_recorded, name_of, record_of, types_of
from nodes.learner_rig import PATIENT, named
from rclpy.executors import SingleThreadedExecutor
from ros_support import PATIENCE, RELIABLE
from sensor_msgs.msg import JointState

from robot_learning.config import Config
from robot_learning.nodes.learner.node import LearnerNode


@contextmanager
def learner_in_this_process(settings, folder):
    """A process for each file would take ten times as long."""
    config, interval = folder / 'learner.yaml', sys.getswitchinterval()
    # JSON is YAML with every text in quotes, which a target named y needs.
    config.write_text(json.dumps({'/**': {'ros__parameters': settings}}))
    rclpy.init(args=['--ros-args', '--params-file', str(config), '-r', '__ns:=/released'])
    try:
        node = LearnerNode()
        try:
            yield node
        finally:
            node.close()
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
        sys.setswitchinterval(interval)


def live_settings(recorded):
    """Read the table's columns from one message, whose frame is its class and its episode."""
    config = Config(recorded)
    places = {name: f'position[{own}]' for name, own in zip(config.options.inputs, COLUMNS)}
    places |= dict.fromkeys(config.targets, f'effort[{COLUMNS[0]}]')
    sources = [f'{name}:=sensor.{place}' for name, place in places.items()]
    given = {name: value for name, value in recorded.items() if value not in ([], {})}
    for name in ('label', 'options.episode'):
        if given.get(name):
            given[name] = 'sensor.header.frame_id'
    return {**given, **PATIENT, 'learning': False, 'options.sources': sources}


def message_of(row):
    *inputs, seconds, label, target = row
    message = JointState(name=COLUMNS, position=inputs, effort=[target] * len(COLUMNS))
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(
        int(EPOCH) * 10**9 + round(seconds * 1e9), 10**9
    )
    message.header.frame_id = label or 'unlabelled'
    return message


def published_by(node, models, answering, rows):
    """Send the rows, stop the learner, and return each model's messages."""
    heard, executor = {model: [] for model in models}, SingleThreadedExecutor()
    executor.add_node(node)
    sensor = node.create_publisher(JointState, 'sensor', RELIABLE)
    for model, messages in heard.items():
        topic = f'~/{model}/prediction'
        node.create_subscription(JointState, topic, lambda m, to=messages: to.append(m), RELIABLE)

    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            node.step()
            executor.spin_once(timeout_sec=0.001)

    wait_for(sensor.get_subscription_count)
    for count, row in enumerate(rows, 1):
        sensor.publish(message_of(row))
        wait_for(lambda count=count: node.loaded.engine.rows == count)
    node.loaded.stop()
    # A model's last message is an empty one, which says that it has fallen silent.
    wait_for(lambda: all(heard[model] and not heard[model][-1].name for model in answering))
    executor.shutdown()
    return heard


@pytest.mark.slow
@pytest.mark.parametrize('path', FILES, ids=name_of)
def test_it_publishes_what_it_answered(path, tmp_path):
    record, file = record_of(path), shutil.copy(path, tmp_path)
    models = record['settings']['models']
    answering = {model for each in record['engine'] for model in models if each[model]}
    with types_of(path):
        settings = {**live_settings(record['settings']), 'model_file': file}
        with learner_in_this_process(settings, tmp_path) as node:
            heard = published_by(node, models, answering, record['rows'])
    assert {model for model in models if heard[model]} == answering
    for model in answering:
        found = [{model: named(message)} for message in heard[model] if message.name]
        # The other outputs have topics of their own.
        recorded = [
            {model: {name: value for name, value in told.items() if name[0] != '#'}}
            for each in record['engine']
            if (told := each[model])
        ]
        with types_of(path):
            assert_as_recorded(found, recorded, path)
