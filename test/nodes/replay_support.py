"""A robot's config, model and bag, for the tests of replay.launch.py."""

import numpy as np
import yaml
from nodes.learner_rig import CENTRES, CLASSIFIER, PATIENT
from recordings.bag_making import build, header, write_bag

ROWS = 100


def write_config(path, section='/**', **settings):
    settings = {**CLASSIFIER, **PATIENT, **settings}
    path.write_text(yaml.safe_dump({section: {'ros__parameters': settings}}))
    return path


def write_drive(path, namespace='', surface='ice'):
    """Record a second on a labelled surface, with orders to the learner and to the wheels."""

    def text(time, topic, data):
        return time, f'{namespace}/{topic}', build('std_msgs/String', data)

    messages = [text(0, 'terrain', surface)]
    for row, values in enumerate(np.random.default_rng(0).normal(CENTRES[surface], size=(ROWS, 2))):
        time, none = 0.3 + row / 100, np.empty(0)
        state = build('sensor_msgs/JointState', header(time), ['a', 'b'], values, none, none)
        messages += [
            (time, f'{namespace}/sensor', state),
            text(time, 'cmd_vel', 'ahead'),
            text(time, 'learner/forget', 'tile'),
            text(time, 'learner/teach', 'recorded'),
            text(time, 'learner/bayes/label', 'recorded'),
        ]
    return write_bag(path, messages)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob('*')}
