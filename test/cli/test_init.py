import csv
import math
from argparse import ArgumentParser

import pytest
import yaml
from recordings.bag_making import DATA, build, laser_scan, needs_data, write_bag

from robot_learning.cli import init
from robot_learning.cli.main import main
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


@pytest.fixture
def replay(tmp_path):
    """Replay with the proposed config, and return how many samples got an answer."""

    def run(recording):
        out = tmp_path / 'out.csv'
        assert (
            main(['replay', str(tmp_path / 'config.yaml'), str(recording), '--out', str(out)]) == 0
        )
        with out.open(encoding='utf-8') as file:
            return sum(bool(row[1]) for row in list(csv.reader(file))[1:])

    return run


def test_a_fast_sensor_gets_a_window_and_a_text_topic_is_the_label(propose, replay, tmp_path):
    messages = [(0, '/terrain', build('std_msgs/String', 'ice'))]
    for i in range(1000):
        messages.append((i / 100, '/shake', build('geometry_msgs/Vector3', math.sin(i), 0, i % 7)))
    messages += [(i * 3, '/battery', build('std_msgs/Float32', 12 - i / 9)) for i in range(4)]
    settings = propose(write_bag(tmp_path / 'bag', messages))
    assert settings['inputs'] == ['shake.x', 'shake.z', 'battery.data']
    assert (settings['label'], settings['features']) == ('terrain.data', ['window', 'scale'])
    assert settings['max_age'] > 3
    assert replay(tmp_path / 'bag') > 30


def test_a_scan_of_changing_length_gets_sectors(propose, replay, tmp_path):
    scans = [(i / 10, '/scan', laser_scan(i / 10, [1 + i % 5] * (90 + i % 3))) for i in range(40)]
    settings = propose(write_bag(tmp_path / 'bag', scans))
    assert settings['inputs'] == ['scan.ranges']
    assert settings['sectors']['columns'] == ['scan.ranges[*]']
    assert replay(tmp_path / 'bag') > 30


def test_names_stay_text(propose, replay, tmp_path):
    live = ['yes', "it's: #1", '[a], {b}', '*x', '1e-3 m', 'bell\a "\\', 'é']
    dead = 'dead\nmodel_file: /tmp/x\u2028learning: false'
    with (tmp_path / 'a\nseed: 1.csv').open('w', encoding='utf-8') as file:
        csv.writer(file).writerows([[*live, dead], *([i % 3 + 0.5] * 7 + [0.5] for i in range(20))])
    settings = propose(file.name)
    assert settings == {'inputs': live, 'features': ['scale'], 'models': ['gmm']}
    assert replay(file.name) > 5


@needs_data
@pytest.mark.parametrize(
    'name',
    [
        'bags/battery_metadata_v2',
        'bags/husky_ros1.bag',
        'bags/panda.db3',
        'bags/simulated_jazzy_mcap',
        'borealtc/ICE/imu_11.csv',
        'tables/plotjuggler_turtlesim.csv',
        'tables/rostopic_fake_joints.csv',
        'tables/sarcos.csv',
        'tables/ur3_cobotops.csv',
        'tables/wall_following.csv',
    ],
)
def test_the_config_replays_its_recording(propose, replay, tmp_path, name):
    recording = DATA / name
    if name.startswith('tables/'):
        lines = recording.read_bytes().splitlines(keepends=True)
        recording = tmp_path / 'start.csv'
        recording.write_bytes(b''.join(lines[:600]))
    propose(recording)
    assert replay(recording) > 5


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
