"""Stamps held against receive times, and an order that survives the network."""

import math

import numpy as np
import pytest

from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.wiring import Partial, Role

EPOCH = 1.7e9


class Run(Listener):
    """Plays (received, channel, stamp, value) in the order received. `a` and `b` lead."""

    def __init__(self, messages, **settings):
        channels = {channel for _, channel, _, _ in messages}
        inputs = ['lead', 'side'] if 'side' in channels else ['lead']
        base = {'inputs': inputs, 'label': 'label', 'models': ['ppca'], 'learning': False}
        if 'target' in channels:
            base |= {'targets': ['target'], 'models': ['linear']}
        self.samples, self.warnings = [], []
        self.engine = engine = Engine(Config(base | settings), self)
        pushes = {'lead': engine.connect(Role.INPUT, ['lead'], ['a', 'b'])}
        for channel, role in (('side', Role.INPUT), ('target', Role.TARGET)):
            if channel in channels:
                pushes[channel] = engine.connect(role, [channel], [channel])
        if engine.config.labels:
            engine.connect(Role.LABEL, ['label'], ['label'])(None, EPOCH, 'ice')
        for received, channel, stamp, value in sorted(messages, key=lambda message: message[0]):
            pushes[channel](stamp, EPOCH + received, value)
        engine.finish()

    def warn(self, text):
        self.warnings.append(text)

    def concluded(self, sample):
        self.samples.append(sample)

    @property
    def taught(self):
        return sum(sample.labels == ('ice',) for sample in self.samples)


def windowed(messages):
    return Run(messages, features=['window'], window={'statistics': ['mean']})


def stream(channel='lead', stamp=lambda t: EPOCH + t, rate=50, seconds=20, speed=1, seed=0):
    """Each value is the true time of its message, which is received with some jitter."""
    times = np.arange(rate * seconds) / rate
    delays = np.random.default_rng(seed).uniform(0.001, 0.004, len(times))
    width = 2 if channel == 'lead' else 1
    pairs = zip(times.tolist(), delays.tolist())
    return [((t + delay) / speed, channel, stamp(t), (t,) * width) for t, delay in pairs]


def resent(messages, share, seed):
    random = np.random.default_rng(seed)
    delayed = [
        (received + (random.uniform(0.1, 1.5) if random.random() < share else 0), *rest)
        for received, *rest in messages
    ]
    return [message for message in delayed if message[0] < 20]


WRONG_STAMPS = {
    'milliseconds as seconds': lambda t: 5000 + 1e3 * t,
    'the same, from today': lambda t: EPOCH + 1e3 * t,
    'microseconds as seconds, overflowing': lambda t: (2.14e9 + round(1e6 * t)) % 2**31,
    'whole seconds': lambda t: EPOCH + math.floor(t + 0.3),
    'whole seconds since boot': lambda t: 7.0 + math.floor(t),
    'milliseconds as nanoseconds': lambda t: 7 + math.floor(t) + t % 1 * 1e-6,
    'microseconds as nanoseconds': lambda t: EPOCH + math.floor(t) + t % 1 * 1e-3,
    'seconds as milliseconds': lambda t: 0.5 + 1e-3 * t,
    'nanoseconds that overflow': lambda t: (t + 0.5) % (2**32 / 1e9),
    'nanoseconds without seconds': lambda t: (t + 0.511) % 1,
}


@pytest.mark.parametrize('kind', WRONG_STAMPS)
@pytest.mark.parametrize('rate', [20, 100])
def test_wrong_stamps_give_way_to_receive_times_with_a_warning(kind, rate):
    run = windowed(stream(stamp=WRONG_STAMPS[kind], rate=rate))
    assert 87 <= run.taught == len(run.samples) <= 97  # Good stamps give 96.
    assert run.samples[-1].time == pytest.approx(EPOCH + 19.9, abs=0.25)
    assert len(run.warnings) == 1 and run.warnings[0] == run.engine.clock.trouble()


@pytest.mark.parametrize('speed', [0.05, 1, 100])
@pytest.mark.parametrize('start', [0.0, EPOCH - 1e6])
@pytest.mark.parametrize(('rate', 'tick'), [(1, 1e-3), (50, 1e-3), (50, 0.1)])
def test_a_bag_or_a_simulator_keeps_its_stamps_at_any_speed(speed, start, rate, tick):
    def stamp(time):
        return start + 1 + tick * math.floor(time / tick + 1e-6)

    run = Run(stream(stamp=stamp, rate=rate, speed=max(speed, 2 * tick), seconds=8))
    assert (run.taught, run.warnings) == (8 * rate, [])
    assert run.samples[-1].time == stamp(8 - 1 / rate)


def test_stamps_that_are_mended_are_used_again():
    run = Run(stream(stamp=lambda t: 100 + (math.floor(t) if t < 4 else t)))
    assert run.taught == 1000 and run.samples[-1].time == pytest.approx(119.98)
    assert not run.engine.clock.trouble()


@pytest.mark.parametrize(('seed', 'share'), [(0, 0.02), (1, 0.02), (2, 0.05), (3, 0.05)])
def test_retransmitted_messages_cost_no_label_and_join_nothing_stale(seed, share):
    messages = stream(seed=seed) + stream('side', seed=seed + 9)
    lossy = resent(messages, share, seed)
    run = Run(lossy)
    assert run.taught == len(run.samples) >= 900 and not run.warnings
    rows = np.array([sample.row for sample in run.samples])
    assert (np.diff(rows, axis=0) >= 0).all()
    assert windowed(lossy).taught >= 0.95 * windowed(messages).taught


@pytest.mark.parametrize(
    ('skew', 'rate'), [(-1e6, 10), (-2, 100), (-0.3, 10), (-0.08, 10), (0.08, 10), (2, 100)]
)
def test_two_publishers_with_skewed_clocks_fill_windows_and_keep_the_label(skew, rate):
    arm = [(r, c, s, Partial((v[0], None))) for r, c, s, v in stream(rate=100)]
    gripper = [
        (r + 0.005, c, s + skew, Partial((None, v[0]))) for r, c, s, v in stream(rate=rate, seed=1)
    ]
    run = windowed(arm + gripper)
    assert 85 <= run.taught == len(run.samples) <= 97
    assert run.samples[-1].row == pytest.approx([19.4, 19.4], abs=0.25)


@pytest.mark.parametrize('error', [-1e9, -1, 1, 1e8])
def test_one_wild_stamp_keeps_the_label(error):
    run = Run(stream(stamp=lambda t: EPOCH + t + (error if t == 10 else 0)))
    assert run.taught >= 999 and run.samples[-1].time == EPOCH + 19.98


@pytest.mark.parametrize('step', [0.3, 2, 8])
def test_a_clock_that_is_set_back_keeps_the_label(step):
    run = Run(stream(stamp=lambda t: EPOCH + t - (step if t >= 10 else 0)))
    assert run.taught == len(run.samples) >= 970


@pytest.mark.parametrize('restart', [100, 108, 50])
def test_a_recording_that_goes_back_ends_the_label(restart):
    run = Run(stream(stamp=lambda t: 100 + t if t < 10 else restart + t - 10))
    assert run.taught == 500 and len(run.samples) >= 970
    assert len(run.warnings) == 1 and 'jumped back' in run.warnings[0]


@pytest.mark.parametrize('skew', [-1e6, -30, -1.9, 0, 1.9, 30])
def test_a_skewed_input_is_joined_while_fresh_and_no_longer(skew):
    side = stream('side', lambda t: EPOCH + t + skew, rate=5, seconds=10)
    run = Run(stream() + side, models=['gmm'])
    ages = np.array([sample.row[0] - sample.row[2] for sample in run.samples])
    assert 1.9 <= ages.max() <= 2.1 and len(ages) > 560
    assert len(run.warnings) == (abs(skew) > 2)


@pytest.mark.parametrize('skew', [0, 0.3, 5, 1e6])
def test_targets_on_a_fast_clock_are_paired_by_arrival(skew):
    run = Run(stream() + stream('target', lambda t: EPOCH + t + skew, seed=1))
    errors = np.array([sample.targets[0] - sample.row[0] for sample in run.samples])
    assert np.abs(errors).max() < 0.05
    assert len(run.warnings) == (skew > 0)


@pytest.mark.parametrize('speed', [0.25, 1, 4])
@pytest.mark.parametrize(('rate', 'lag'), [(50, 0.002), (50, -0.002), (50, 0.0), (1, 0.3)])
def test_a_target_without_a_stamp_goes_with_its_nearest_row(rate, lag, speed):
    lead = stream(rate=rate, speed=speed, seconds=4)
    run = Run(lead + [(r + lag / speed, 'target', None, v[:1]) for r, _, _, v in lead])
    assert [sample.targets[0] for sample in run.samples] == [v[0] for _, _, _, v in lead]


def test_of_many_targets_without_stamps_a_row_takes_the_nearest():
    run = Run(stream(rate=10, seconds=3) + stream('target', lambda t: None, rate=100, seconds=3))
    assert max(abs(sample.targets[0] - sample.row[0]) for sample in run.samples) < 0.005


def test_targets_too_far_behind_to_pair_are_pointed_out():
    run = Run(stream() + stream('target', lambda t: EPOCH + t - 5))
    assert 'target_wait' in run.warnings[0]


def test_a_target_in_the_leading_message_stays_with_its_row_whatever_the_stamp():
    lead = stream(stamp=WRONG_STAMPS['whole seconds'])
    run = Run([(r, 'target', s, v[:1]) for r, _, s, v in lead] + lead)
    assert [sample.targets[0] for sample in run.samples] == [s.row[0] for s in run.samples]


def test_a_change_of_clock_revives_no_label_that_has_timed_out():
    run = Run(stream(stamp=lambda t: EPOCH + t - (8 if t >= 10 else 0)), label_timeout=1)
    assert run.taught == pytest.approx(50, abs=1)
    assert run.engine.sides.present_label('label') == ''
