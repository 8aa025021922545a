import csv
import itertools
import json
import math
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from cli.table_making import drive, write_table
from learning_support import command
from recordings.bag_making import DATA, build, laser_scan, needs_data, write_bag

from robot_learning.offline.proposing.inputs import InputChoice
from robot_learning.offline.proposing.offers import offers_of
from robot_learning.offline.proposing.roles import Roles, guess_roles
from robot_learning.recordings import open_recording

pytestmark = pytest.mark.slow
QUICK = ['--set', 'models=[linear]', '--set', 'linear.solver=rls']


class Init:
    """Runs `init`, and `replay` with the config that it gave."""

    def __init__(self, capsys, folder):
        self.capsys, self.config = capsys, folder / 'config.yaml'

    def __call__(self, *arguments, effort=0.01):
        """The least effort only compares one recipe of each kind."""
        words = ['init', *arguments, '--effort', effort]
        status, self.text, self.errors = command(self.capsys, *words)
        assert status == 0, self.errors
        self.config.write_text(self.text, encoding='utf-8')
        return yaml.safe_load(self.text)['/**']['ros__parameters']

    def replay(self, *arguments):
        status, out, errors = command(self.capsys, 'replay', self.config, *arguments, '--json')
        assert status == 0, errors
        return next(iter(json.loads(out)['models'].values()))


@pytest.fixture
def init(capsys, tmp_path):
    return Init(capsys, tmp_path)


def chosen(*paths, **given):
    """Return the roles and the inputs that the names and ranges of the columns lead to."""
    offers = offers_of([open_recording(path).survey() for path in paths])
    roles = guess_roles(Roles(**given), offers, has_labels_file=False)
    return roles, InputChoice(offers, roles, len(paths)).selectors()


def noise(names, count=100, seed=0):
    return dict(zip(names, np.random.default_rng(seed).normal(size=(len(names), count))))


def test_two_commands_lead_from_untimed_tables_and_labels_to_a_judged_model(init, tmp_path):
    # The surfaces differ only in pitch, which no single row shows.
    steps = np.repeat([0.3, 2.0] * 4, 200)
    for seed, day in enumerate(['monday', 'tuesday']):
        shake = np.sin(steps.cumsum()) + 0.1 * noise('x', len(steps), seed)['x']
        write_table(tmp_path / f'{day}.csv', {'shake': shake})
    lines = [
        f'{d},{4 * n},{4 * n + 4},{"ab"[n % 2]}' for d in ('monday', 'tuesday') for n in range(8)
    ]
    (tmp_path / 'labels.csv').write_text('\n'.join(['recording,start,end,label', *lines]))
    given = [tmp_path / 'monday.csv', tmp_path / 'tuesday.csv', '--labels', tmp_path / 'labels.csv']
    settings = init(*given, '--rate', 50, effort=0.03)
    assert (settings['models'], settings['features']) == (['auto'], ['window'])
    assert settings['options.row_rate'] == 50
    assert 'warning' not in init.errors
    scores = init.replay(*given, '--holdout', 0.25)
    assert scores['accuracy'] > 0.95
    assert f'# Forecast: mean recall {scores["forecast"]["score"]:.1%}.' in init.text


def test_a_slow_topic_is_held_and_a_text_topic_is_the_label(init, tmp_path):
    messages = [(0, '/terrain', build('std_msgs/String', 'ice'))]
    for i in range(1000):
        messages.append((i / 100, '/shake', build('geometry_msgs/Vector3', math.sin(i), 0, i % 7)))
    messages += [(i * 3, '/battery', build('std_msgs/Float32', 12 - i / 9)) for i in range(4)]
    settings = init(write_bag(tmp_path / 'bag', messages))
    assert settings['inputs'] == ['shake.x', 'shake.z', 'battery.data']
    assert settings['label'] == 'terrain.data'
    assert settings['max_age'] > 3
    assert 'No forecast: only the class ice' in init.errors


def test_a_scan_of_changing_length_gets_sectors(init, tmp_path):
    scans = [(i / 10, '/scan', laser_scan(i / 10, [1 + i % 5] * (90 + i % 3))) for i in range(40)]
    settings = init(write_bag(tmp_path / 'bag', scans))
    assert settings['inputs'] == ['scan.ranges']
    assert settings['sectors']['columns'] == ['scan.ranges[*]']
    assert init.replay(tmp_path / 'bag')['answered'] > 30


@pytest.mark.long
def test_the_config_does_not_depend_on_the_computer(init, tmp_path, monkeypatch):
    steps = np.repeat([0.3, 2.0] * 2, 400)
    columns = {'time': np.arange(1600) / 10, 'shake': np.sin(steps.cumsum()), 'label': steps < 1}
    source = write_table(tmp_path / 't.csv', columns)
    assert init(source)['features'] == ['window']
    assert re.search(r'The check took \d+% of the data', init.errors)
    fast = init.text
    monkeypatch.setattr('time.process_time', itertools.count(0, 1000).__next__)
    monkeypatch.setattr('os.cpu_count', lambda: 1)
    monkeypatch.setattr('pickle.dump', lambda block, file: file.write(pickle.dumps(block) * 9))
    init(source)
    assert init.text == fast


def test_names_stay_text(init, tmp_path):
    live = ['yes', "it's: #1", '[a], {b}', '*x', '1e-3 m', 'bell\a "\\', 'é']
    dead = 'dead\nmodel_file: /tmp/x\u2028learning: false'
    with (tmp_path / 'a\nseed: 1.csv').open('w', encoding='utf-8') as file:
        csv.writer(file).writerows([[*live, dead], *([i % 3 + 0.5] * 7 + [0.5] for i in range(20))])
    assert init(file.name) == {'inputs': live, 'models': ['fault_detector']}
    assert init.replay(file.name)['answered'] > 5


def test_clocks_and_codes_are_left_out_and_a_giveaway_is_warned_of(init, tmp_path):
    columns = drive(['ice', 'sand'] * 4, each=15)
    count, on_sand = 120, np.array(columns['surface']) == 'sand'
    columns.update(
        seconds_elapsed=np.arange(count) / 10 + 0.01 * columns['noise'],
        lap=np.arange(count) % 50 * 0.25,
        sensor_id=np.arange(count) % 2,
        msg_size=np.arange(count) % 3 + 300,
        code=on_sand * 7,
        power=columns['power'] + 5 * noise('x', count, seed=1)['x'],
    )
    assert init(write_table(tmp_path / 't.csv', columns))['inputs'] == ['shake', 'noise', 'power']
    warned = re.findall(r'warning: (\w+) gives the label away', init.errors)
    assert sorted(warned) == ['code', 'shake']


def test_flags_override_the_guess_and_inputs_can_be_named(init, tmp_path):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand'] * 3, each=8))
    settings = init(source, '--target', 'power', '--input', 'ax:=shake')
    assert (settings['inputs'], settings['targets']) == (['ax'], ['power'])
    assert settings['options.sources'] == ['ax:=shake']
    assert 'label' not in settings
    assert init.replay(source, '--holdout', 0.3)['normalised_mse'] < 0.1


@pytest.mark.parametrize('flag', ['--label', '--target', '--input', '--episode'])
def test_a_mistyped_selector_gives_no_config(flag, tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand']))
    status, out, errors = command(capsys, 'init', source, flag, 'powr')
    assert (status, out, "Did you mean 'power'" in errors) == (1, '', True)


def test_a_number_is_refused_as_a_label(tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand']))
    assert 'with --target' in command(capsys, 'init', source, '--label', 'power')[2]


def test_episodes_are_found_and_each_class_is_held_out(init, tmp_path):
    episodes = np.repeat(range(16), 6)
    force = noise('x', 96)['x'] * np.where(episodes < 8, 0.1, 3.0)
    outcomes = np.where(episodes < 8, 'held', 'slip')
    settings = init(
        write_table(tmp_path / 't.csv', {'episode': episodes, 'f': force, 'y': outcomes})
    )
    assert (settings['inputs'], settings['options.episode']) == (['f'], 'episode')
    assert 'of each class' in init.text
    assert 'No forecast: only 4 samples' in init.text and '100.0%' not in init.errors


def test_a_set_point_is_no_target_and_no_input(tmp_path):
    names = ['target_q_0', 'target_torque_0', 'actual_q_0', 'effort_cmd', 'torque_x']
    assert chosen(write_table(tmp_path / 'a.csv', noise(names)))[0].targets == []
    roles, inputs = chosen(write_table(tmp_path / 'b.csv', noise([*names, 'torque_0'])))
    assert (roles.targets, inputs) == (['torque_0'], ['actual_q_0', 'torque_x'])


def test_a_column_of_faults_scores_the_alarm_and_is_no_input(tmp_path):
    source = write_table(tmp_path / 't.csv', {**noise('xy'), 'fault': np.arange(100) // 80})
    roles, inputs = chosen(source)
    assert (roles.label, roles.alarm_truth, inputs) == ('', 'fault', ['x', 'y'])
    assert chosen(source, label='fault')[0].alarm_truth == ''


def test_the_targets_own_topic_is_left_out(tmp_path):
    messages = [
        (n / 10, topic, build('geometry_msgs/Vector3', math.sin(n), math.cos(n), n % 3))
        for n in range(50)
        for topic in ('/speed', '/shake')
    ]
    assert chosen(write_bag(tmp_path / 'bag', messages), targets=['speed.x'])[1] == [
        f'shake.{axis}' for axis in 'xyz'
    ]


def test_an_input_must_be_in_every_recording_and_change_within_one(tmp_path):
    paths = [
        write_table(tmp_path / f'{n}.csv', {**noise(names), 'battery': [12.5 - n] * 100})
        for n, names in enumerate(['xyz', 'yx'])
    ]
    assert chosen(*paths)[1] == ['x', 'y']


@needs_data
@pytest.mark.parametrize(
    ('name', 'label', 'targets', 'width'),
    [
        ('bags/panda.db3', '', ['joint_states.effort'], 2),
        ('tables/wall_following.csv', 'OUTPUT', [], 24),
        ('tables/sarcos.csv', '', [f'torque{n}' for n in range(1, 8)], 21),
        ('episodes/lp2.csv', 'outcome', [], 6),
    ],
)
def test_roles_in_real_recordings(name, label, targets, width):
    roles, inputs = chosen(DATA / name)
    assert (roles.label, roles.targets, len(inputs)) == (label, targets, width)


@needs_data
@pytest.mark.parametrize(
    'name',
    [
        'bags/battery_metadata_v2',
        'borealtc/ICE/imu_11.csv',
        'tables/plotjuggler_turtlesim.csv',
        'tables/rostopic_fake_joints.csv',
        'tables/ur3_cobotops.csv',
    ],
)
def test_the_config_replays_its_recording(init, tmp_path, name):
    recording = DATA / name
    if recording.is_file():
        lines = recording.read_bytes().splitlines(keepends=True)
        recording = tmp_path / 'start.csv'
        recording.write_bytes(b''.join(lines[:200]))
    init(recording)
    assert init.replay(recording)['answered'] > 5


@needs_data
@pytest.mark.parametrize('name', ['empty', 'db3_zstd', 'talker_sqlite3', 'service_events_mcap'])
def test_a_bag_without_sensor_values_is_explained(name, capsys):
    errors = command(capsys, 'init', DATA / 'bags' / name)[2]
    assert re.search('has no (messages|numbers from a sensor)', errors)


def test_a_short_event_gets_a_short_window(init, tmp_path):
    bump = np.arange(2400) % 200 >= 180
    az = noise('x', 2400)['x'] * np.where(bump, 6, 1)
    columns = {'time': np.arange(2400) / 100, 'az': az, 'label': np.where(bump, 'bump', 'flat')}
    source = write_table(tmp_path / 't.csv', columns)
    assert init(source, '--set', 'models=[bayes]', effort=0.1)['window']['seconds'] < 0.2
    assert init.replay(source, '--holdout', 0.25)['forecast']['score'] > 0.9


def test_a_quaternion_is_no_arm_and_a_delay_gets_lags(init, tmp_path):
    half, pwm = np.arange(400) / 100, noise('x', 400)['x']
    turned = dict(zip(['q0', 'q1', 'q2', 'q3'], [np.cos(half), *[np.sin(half) / 3**0.5] * 3]))
    columns = {'t': half, **turned, 'pwm': pwm, 'target': np.roll(pwm, 3)}
    source = write_table(tmp_path / 't.csv', columns)
    assert init(source, *QUICK, effort=0.05)['features'] == ['lags']
    assert 'arm' not in init.text
    assert init.replay(source, '--holdout', 0.25)['normalised_mse'] < 0.01


def write_runs(folder, labels, signal, count=60):
    """Each run has a temperature of its own, and `signal` is how far apart the labels shake."""
    random, paths = np.random.default_rng(1), []
    for number, label in enumerate(labels):
        columns = {
            'time': np.arange(count) / 5,
            'heat': random.normal(40, 5) + random.normal(0, 0.1, count),
            'shake': random.normal(signal * (label == 'worn'), 1, count),
            'label': [label] * count,
        }
        paths.append(write_table(folder / f'day{number // 2}_{number}.csv', columns))
    return paths


def test_the_choice_never_sees_what_scores_it(init, tmp_path):
    paths = write_runs(tmp_path, ['new', 'worn'] * 4, signal=2)
    settings, chosen_on = init(*paths, '--group', r'day\d'), init.text.partition('# Chosen')[2]
    assert '1 of 4 groups (day3)' in init.text and 'whole groups' in chosen_on
    for path in map(Path, paths[-2:]):
        header, *lines = path.read_text().splitlines()
        path.write_text('\n'.join([header, *(re.sub(r'[^,]+(?=,\w+$)', '1', x) for x in lines)]))
    assert init(*paths, '--group', r'day\d') == settings
    assert init.text.partition('# Chosen')[2] == chosen_on
    assert 'Forecast: mean recall 50.0%' in init.text or 'No forecast' in init.text


def test_every_recording_is_held_out_in_turn_if_the_budget_allows(init, tmp_path):
    paths = write_runs(tmp_path, ['new', 'worn'] * 4, signal=3)
    init(*paths, '--set=models=[bayes]', '--set=features=[]', effort=0.2)
    assert 'Held out 8 whole recordings, in 4 turns' in init.text
    forecast = init.replay(*paths, '--holdout', 0.25)['forecast']
    assert f'Forecast: mean recall {forecast["score"]:.1%}.' in init.text


@pytest.mark.long
def test_inputs_are_not_picked_by_the_labels_of_a_held_out_end(init, tmp_path):
    # Each column has a level for each stretch, and among so many some follow the label by luck.
    random = np.random.default_rng(1)
    levels = np.repeat(random.normal(size=(8, 200)), 40, axis=0) + random.normal(0, 0.1, (320, 200))
    columns, found = {f's{n}': own for n, own in enumerate(levels.T)}, []
    for labels in ('abababab', 'abababba'):
        source = write_table(tmp_path / 't.csv', {**columns, 'label': np.repeat(list(labels), 40)})
        settings = init(source, '--set', 'models=[bayes]', effort=0.1)
        assert 'the last 25% of t.csv' in init.text
        found.append((settings, init.text.partition('# Chosen')[2]))
    assert found[0] == found[1] and 'fewer inputs' in init.text


@pytest.mark.long
def test_an_input_that_only_tells_recordings_apart_is_left_out(init, tmp_path):
    paths = write_runs(tmp_path, ['new', 'worn'] * 5, signal=3)
    assert init(*paths, '--set', 'models=[bayes]', effort=0.1)['inputs'] == ['shake']
    assert 'does not carry over): heat' in init.text


def test_settings_that_are_set_hold_in_the_search_and_the_config(init, tmp_path):
    steps = np.repeat([0.3, 2.0] * 2, 150)
    columns = {'at': np.arange(600) * 100, 'shake': np.sin(steps.cumsum()), 'kind': steps < 1}
    source = write_table(tmp_path / 't.csv', columns)
    fixed = ['window.seconds=2', 'models=[bayes]', 'label=kind', 'time_column=at']
    settings = init(source, *(f'--set={each}' for each in [*fixed, 'options.time_unit=ms']))
    assert (settings['window']['seconds'], settings['models']) == (2, ['bayes'])
    assert (settings['inputs'], settings['time_column']) == (['shake'], 'at')
    status, out, errors = command(init.capsys, 'init', source, '--set', 'sead=1')
    assert (status, out, "Did you mean 'seed'" in errors) == (1, '', True)


@pytest.mark.parametrize(
    ('columns', 'label', 'others', 'flags'),
    [
        ({'operator': ['ann', 'bo'], 'movement': ['roll', 'shake']}, 'movement', [], []),
        ({'class': list(range(40))}, 'class', [], []),
        ({'sensor': [0, 1], 'charging': [0, 1], 'move': ['a', 'b']}, 'move', [], []),
        ({'sensor': [0, 1], 'charging': [0, 1]}, '', [], ['charging']),
        ({'label_id': [0, 1], 'label': ['a', 'b'], 'floor': ['c', 'd']}, 'label', [], []),
        ({'phase': ['cut', 'rest'], 'tool_condition': [0, 0, 1]}, 'phase', ['tool_condition'], []),
    ],
)
def test_the_label_is_the_right_column_or_is_asked_for(tmp_path, columns, label, others, flags):
    table = {name: np.resize(np.repeat(values, 2), 160) for name, values in columns.items()}
    roles, inputs = chosen(write_table(tmp_path / 't.csv', {**noise('xy', 160), **table}))
    assert (roles.label, roles.other_labels, roles.flags) == (label, others, flags)
    assert not {'sensor', 'class'} & set(inputs)


def test_of_two_labels_the_user_chooses_one_or_none(init, tmp_path):
    columns = {**noise('xy'), 'phase': ['cut', 'rest'] * 50, 'tool': ['new'] * 50 + ['old'] * 50}
    source = write_table(tmp_path / 't.csv', columns)
    status, out, errors = command(init.capsys, 'init', source)
    assert (status, out) == (1, '') and re.search('phase, tool could be .* --label', errors)
    assert init(source, '--label', '')['models'] == ['fault_detector']


def test_commands_and_what_follows_from_the_efforts_are_left_out(tmp_path):
    names = ['q', 'q_d', 'dq', 'dq_d', 'tau_J', 'tau_J_d', 'dtau_J', 'tau_ext_hat_filtered']
    crc = np.random.default_rng(0).integers(2**32, size=100)
    roles, inputs = chosen(write_table(tmp_path / 'a.csv', {**noise(names), 'crc': crc}))
    assert (roles.targets, inputs) == (['tau_J'], ['q', 'dq'])
    source = write_table(tmp_path / 'b.csv', noise(['q_0', 'target_current_0', 'current_0']))
    assert chosen(source, targets=['current_0'])[1] == ['q_0']
    source = write_table(tmp_path / 'c.csv', noise(['cmd_speed', 'slope', 'speed']))
    assert chosen(source, targets=['speed'])[1] == ['cmd_speed', 'slope']
