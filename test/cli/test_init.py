import csv
import math
from argparse import ArgumentParser

import pytest
import yaml
from recordings.bag_making import DATA, build, laser_scan, needs_data, write_bag

from robot_learning.cli import init
from robot_learning.errors import RobotLearningError


@pytest.fixture
def propose(capsys, tmp_path):
    """Run `init`, leave its output in config.yaml, and return the settings."""

    def run(recording):
        parser = ArgumentParser()
        init.add_arguments(parser)
        init.run(parser.parse_args([str(recording)]))
        text = capsys.readouterr().out
        (tmp_path / 'config.yaml').write_text(text, encoding='utf-8')
        return yaml.safe_load(text)['/**']['ros__parameters']

    return run


def test_a_fast_sensor_gets_a_window_and_a_text_topic_is_the_label(propose, tmp_path):
    messages = [(0, '/terrain', build('std_msgs/String', 'ice'))]
    for i in range(1000):
        messages.append((i / 100, '/shake', build('geometry_msgs/Vector3', math.sin(i), 0, i % 7)))
    messages += [(i * 3, '/battery', build('std_msgs/Float32', 12 - i / 9)) for i in range(4)]
    settings = propose(write_bag(tmp_path / 'bag', messages))
    assert settings['inputs'] == ['shake.x', 'shake.z', 'battery.data']
    assert (settings['label'], settings['features']) == ('terrain.data', ['window', 'scale'])
    assert settings['max_age'] > 3


def test_a_scan_of_changing_length_gets_sectors(propose, tmp_path):
    scans = [(i / 10, '/scan', laser_scan(i / 10, [1 + i % 5] * (90 + i % 3))) for i in range(40)]
    settings = propose(write_bag(tmp_path / 'bag', scans))
    assert settings['inputs'] == ['scan.ranges']
    assert settings['sectors']['columns'] == ['scan.ranges[*]']


def test_names_stay_text(propose, tmp_path):
    live = ['yes', "it's: #1", '[a], {b}', '*x', '1e-3 m', 'bell\a "\\', 'é']
    dead = 'dead\nmodel_file: /tmp/x\u2028learning: false'
    with (tmp_path / 'a\nseed: 1.csv').open('w', encoding='utf-8') as file:
        csv.writer(file).writerows([[*live, dead], [0.5] * 8, [1.5] * 7 + [0.5]])
    settings = propose(file.name)
    assert settings == {'inputs': live, 'features': ['scale'], 'models': ['gmm']}


@needs_data
@pytest.mark.parametrize(
    ('name', 'expected'),
    [
        ('bags/panda.db3', {'targets': ['joint_states.effort'], 'models': ['linear']}),
        ('tables/wall_following.csv', {'label': 'OUTPUT', 'features': ['scale']}),
    ],
)
def test_proposals_for_real_recordings(propose, name, expected):
    assert propose(DATA / name).items() >= expected.items()


@needs_data
@pytest.mark.parametrize('name', ['empty', 'db3_zstd', 'talker_sqlite3', 'service_events_mcap'])
def test_a_bag_without_sensor_values_is_explained(propose, name):
    with pytest.raises(RobotLearningError, match=r'has no (messages|sensor values)'):
        propose(DATA / 'bags' / name)
