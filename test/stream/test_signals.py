"""Signals have the right values, and the same ones from tables, bags and single messages."""

import math

import numpy as np
import pytest
from learning_support import command, write_config, write_table
from recordings.bag_making import START, STORE, build, header, play, ticks, write_bag
from scipy.spatial.transform import Rotation
from stream.recording_sink import RecordingSink

from robot_learning import Pipeline
from robot_learning.config import Config
from robot_learning.config.config_file import read_config
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.structure import Structure
from robot_learning.messages.topics import TopicRouter
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.stream.selecting import wiring_for
from robot_learning.stream.signals import SignalSink

NAN = math.nan


def config_of(*signals, sources=(), **settings):
    options = {'signals': list(signals), 'sources': list(sources)}
    return Config({'inputs': ['s'], 'models': ['gmm'], 'options': options, **settings})


def value_of(formula, **operands):
    columns = {name: np.array([value], float).reshape(1, -1) for name, value in operands.items()}
    return config_of(f's = {formula}').signals['s'].formula.compute(columns, 1)[0]


@pytest.mark.parametrize(
    ('formula', 'expected'),
    [
        ('-a ** 2 + b % 3 / 2', -8.5),
        ('length(a, b) + max(v) - mean(v, a)', 5.75),
        ('2 < a <= 3 and not b == 3', 1),
        ('degrees(atan2(a, a)) if b > a else gone', 45),
        ('cos(pi) * `a`', -3),
        ('a / (b - 4)', NAN),
        ('1 / (a / 0)', NAN),
        ('sqrt(-a)', NAN),
        ('a ** 9 ** 9 ** 9', NAN),
        ('gone ** 0', NAN),
        ('gone > 1', NAN),
        ('min(a, gone)', NAN),
        ('a if gone else b', NAN),
        ('a > 5 and gone', 0),
        ('gone or a', 1),
        ('gone or a > 5', NAN),
        ('yaw(0, 0, 0, a - 3)', NAN),
    ],
)
def test_values(formula, expected):
    found = value_of(formula, a=3, b=4, v=[1, 2, 3], gone=NAN)
    assert found == pytest.approx(expected, nan_ok=True)


def test_angles_are_those_of_ros_at_any_length_and_sign():
    angles = [0.3, -1.1, 2.9]
    quaternion = -2 * Rotation.from_euler('xyz', angles).as_quat()
    found = [value_of(f'{name}(q)', q=quaternion) for name in ('roll', 'pitch', 'yaw')]
    assert found == pytest.approx(angles)


@pytest.mark.parametrize(
    ('signals', 'message'),
    [
        (['s == a'], 'is not NAME = FORMULA'),
        (['s = a +'], 'cannot read'),
        (['s = Motor Current * 2'], 'between backticks'),
        (['s = a ^ 2'], r'Write a power as \*\*'),
        (['s = lenght(a)'], "Did you mean 'length'"),
        (['s = print(a)'], 'there is no function'),
        (['s = a.conjugate()'], 'there is no function'),
        (['s = [a for a in b]'], 'is not allowed'),
        (['s = (lambda: a)'], 'is not allowed'),
        (['s = atan2(a)'], 'takes 2'),
        (['s = yaw(a, b)'], 'takes a quaternion'),
        (['s = 2 * "amps"'], 'is a class'),
        (['s = 1 + 2'], 'uses no column'),
        (['s = a * ' + '9' * 400], 'must be below'),
        (['s = abs(s)'], 'uses itself'),
        (['s = t', 't = a'], 'defined after it'),
        (['s = a', 's = b'], 'already in'),
        (["s = 'x' if a else 1"], 'both classes and numbers'),
        (["s = 'x' if a else 'y'"], 'can only be a label'),
        (['s = ' + '-' * 900 + 'a'], 'over 100 terms'),
        (['s = ' + 'a+' * 900 + 'a'], 'over the limit'),
        ([f's{n + 1} = s{n} * s{n}' for n in range(60)], 'over 100 terms'),
    ],
)
def test_mistakes_are_named(signals, message):
    with pytest.raises(RobotLearningError, match=message):
        config_of(*signals)


def test_a_model_refuses_other_definitions(tmp_path):
    Pipeline(config_of('s = a * b')).save(tmp_path / 'model.npz')
    model = Pipeline.load(tmp_path / 'model.npz')
    model.resume(config_of('t=(a)', 's=t*b', 'on = a > 1', sources=['a:=x.y'], learn_when='on'))
    with pytest.raises(RobotLearningError, match=r's is \(a \* b\) there, but \(a \+ b\) here'):
        model.resume(config_of('s = a + b'))
    with pytest.raises(RobotLearningError, match='but no signal here'):
        model.resume(config_of())


def test_a_table_gives_every_role_and_globs_leave_out_what_truths_come_from(tmp_path):
    rows = [(0, 1, 2, 3, 0), (1, 2, 4, '', 1), (4, 3, 6, '', '')]
    path = write_table(tmp_path / 'a.csv', ['time', 'x', 'Volts (V)', 'amps', 'bumper'], rows)
    config = config_of(
        'twice = 2 * x',
        'power = `Volts (V)` * amps',
        "kind = 'bump' if bumper else 'normal'",
        inputs=['twice', '*'],
        targets=['power'],
        label='kind',
    )
    sink = play(path, wiring_for(config, ()))
    assert sorted(sink.columns) == ['kind', 'power', 'twice', 'x']
    assert sink.values('twice') == [(2, 1), (4, 2), (6, 3)]
    np.testing.assert_equal(sink.values('power'), [(6,), (12,), (NAN,)])
    assert sink.values('kind') == ['normal', 'bump', '']


def test_columns_that_do_not_fit_are_named(tmp_path):
    half = math.sqrt(0.5)
    path = write_table(tmp_path / 'a.csv', ['qw', 'qx', 'qy', 'qz'], [(half, 0, 0, half)] * 2)
    sink = play(path, wiring_for(config_of('s = yaw(q)', sources=['q:=q?']), ()))
    assert sink.values()[0] == pytest.approx([math.pi / 2])
    for formula, message in [
        ('2 * `q*`', "has 4 values. Name one, such as 'qw'"),
        ('yaw(qx)', 'is not four columns'),
        ('qx * qzz', "no column 'qzz' for options.signals. Did you mean 'qz'"),
    ]:
        with pytest.raises(RobotLearningError, match=message):
            play(path, wiring_for(config_of(f's = {formula}'), ()))


def traffic():
    """The wheels take turns in a topic for a while, and the speed falls silent for a while."""
    random = np.random.default_rng(0)
    for number in range(5000):
        time, values = number / 100, random.normal(size=3)
        if number % 7 == 3 and not 2000 < number < 2500:
            yield time, '/speed', build('std_msgs/Float64', values[2])
        names = ['l', 'r'] if number > 300 else ['lr'[number % 2]]
        own = values[: len(names)]
        yield time, '/j', build('sensor_msgs/JointState', header(time), names, own, own + 1, -own)


def test_bags_and_single_messages_give_the_same_bits(tmp_path):
    config = config_of(
        'slip = sin(wheels[l]) ** 2 - speed.data / exp(wheels[r])',
        'size = length(j.effort[l,r], speed.data)',
        'slow = speed.data * j.position[l]',
        'slips = slip > 0.2',
        sources=['wheels:=j.velocity'],
        inputs=['size', 'j.position[l,r]', 'slip', 'slow'],
        targets=['slow'],
        label='slips',
        learn_when='slips',
    )
    wiring, messages = wiring_for(config, ()), list(traffic())
    by_block = play(write_bag(tmp_path / 'bag', messages), wiring)
    singly = RecordingSink()
    router = TopicRouter(wiring, SignalSink(wiring, singly, lambda: 2.0), '/{}'.format)
    handlers = {}
    for time, topic, message in messages:
        if topic not in handlers:
            types = MessageTypes(None, of_json=pytest.fail)
            schema = types.schema(Channel(topic, message.__msgtype__, 'cdr', ''))
            handlers[topic] = router.handler(topic, schema)
        raw = bytes(STORE.serialize_cdr(message, message.__msgtype__))
        handlers[topic](raw, ticks(time) / 1e9)

    def plain(sink):
        return [repr((name, round(at - START, 3), value)) for name, _, at, value in sink.pushes]

    assert plain(by_block) == plain(singly)
    labels = [value for value in singly.values('slips') if isinstance(value, str)]
    assert set(labels) == {'true', 'false', ''}
    assert 290 < labels.count('') < 320


def test_a_model_learns_a_signal_and_goes_from_a_table_to_a_bag(tmp_path, capsys):
    # Before version 3, pandas may read a number of 17 digits one bit off.
    values = np.random.default_rng(0).uniform(1, 2, (400, 2)).round(6).tolist()
    rows = [(number / 100, *own) for number, own in enumerate(values)]
    table = write_table(tmp_path / 'a.csv', ['time', 'volts', 'amps'], rows)
    messages = [
        (time, topic, build('std_msgs/Float64', value))
        for time, volts, amps in rows
        for topic, value in (('/i', amps), ('/u', volts))
    ]
    signals = ['power = volts * amps', 'high = power > 2.2']
    config = write_config(
        tmp_path / 'a.yaml',
        inputs=['power', 'amps'],
        label='high',
        models=['bayes'],
        options={'signals': signals},
    )
    sources = "options.sources=['volts:=u.data','amps:=i.data']"
    answers = []
    for more in ([table], [write_bag(tmp_path / 'bag', messages), '--set', sources]):
        out = tmp_path / f'{len(more)}.csv'
        status, _, errors = command(capsys, 'replay', config, *more, '--out', out)
        assert status == 0, errors
        answers.append([line.split(',')[1:-1] for line in out.read_text().splitlines()])
    assert answers[0] == answers[1]
    assert len(answers[0]) == 401


@pytest.mark.parametrize(
    ('signal', 'role'), [('s = volts * amps', '--target'), ('s = volts > amps', '--label')]
)
def test_init_learns_a_signal_from_the_other_columns(tmp_path, capsys, signal, role):
    values = np.random.default_rng(0).uniform(1, 2, (300, 4))
    table = write_table(tmp_path / 'a.csv', ['volts', 'amps', 'speed', 'load'], values)
    fixed = '--set', f"options.signals=['{signal}']", '--set', 'features=[]'
    status, out, errors = command(capsys, 'init', table, role, 's', *fixed)
    assert status == 0, errors
    (tmp_path / 'a.yaml').write_text(out)
    options = read_config(tmp_path / 'a.yaml').options
    assert (options.inputs, options.signals) == (('speed', 'load'), (signal,))


def test_robots_share_only_under_the_same_formulas():
    sums = [Structure(Pipeline(config_of(s))).checksums for s in ('s = a*b', 's=(a*b)', 's = a/b')]
    assert sums[0] == sums[1] != sums[2]
