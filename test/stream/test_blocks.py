"""Blocks give what single messages give, however they are cut."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest

from robot_learning.answers.sample import Samples
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.wiring import OwnRow, Partial, Role

pytestmark = pytest.mark.slow

LEAD = Connection(Role.INPUT, ('lead',), ('a', 'b'))
OTHER = Connection(Role.INPUT, ('other',), ('c', 'd'))
LABEL = Connection(Role.LABEL, ('label',), ('label',))
TARGET = Connection(Role.TARGET, ('y',), ('y',))
GATE = Connection(Role.GATE, ('gate',), ('gate',))
TRUTH = Connection(Role.TRUTH, ('fault',), ('fault',))
WINDOW = {
    'features': ['window', 'scale'],
    'window': {'seconds': 0.1, 'every': 0.03},
}
REGRESSION = {'label': '', 'targets': ['y'], 'models': ['linear']}
PLAIN = [
    {},
    WINDOW,
    {**WINDOW, 'label_timeout': 0.15, 'max_age': 0.08, 'fill': 'last'},
    {**WINDOW, 'learn_when': 'gate', 'learn_when_min': 0.2, 'alarm_truth': 'fault'},
    {'max_gap': 0.02, 'max_age': 0.1},
    REGRESSION,
    {**REGRESSION, **WINDOW},
]
DELAYED = [{**WINDOW, 'label_delay': 0.2}, {**REGRESSION, 'horizon': 0.05}]


def drive(seed, config):
    """Yield the messages of a drive with jitter, gaps, late rows, jumps and slow channels."""
    random = np.random.default_rng(seed)
    stamped, own_row, partial_rows = seed % 2 == 0, seed % 3 == 0, seed % 4 == 1
    period = 0.7 if seed == 5 and not config.features else 0.01
    now, shift, name = 1.7e9, 0.0, 'ice'

    def chance(share):
        return random.random() < share

    def numbers(count, holes=0.0):
        values = [None if chance(holes) else value for value in random.normal(size=count).tolist()]
        return Partial(values) if None in values else tuple(values)

    for _ in range(700):
        now += period * random.uniform(0.6, 1.4) + 3 * chance(0.003)
        shift -= 20 * chance(0.001)
        time = now + shift - 0.3 * chance(0.003)
        stamp, received = (time, now) if stamped else (None, time)
        for _ in range(70 if chance(0.002) else chance(0.2)):
            late = random.uniform(0, 0.01) + 0.2 * chance(0.05)
            yield OTHER, (stamp and stamp - late, received - 0.002, numbers(2, 0.3 * (seed > 1)))
        if chance(0.04):
            name = str(random.choice(['ice', ' ice', 'snow', 'snow', '', 'x' * 300]))
        if config.labels and (own_row or chance(0.1)):
            waited = 0.2 * chance(0.1)
            yield LABEL, (None, received - waited, OwnRow(name) if own_row else name)
        if config.options.learn_when and chance(0.1):
            yield GATE, (None, received, (random.random(),))
            yield TRUTH, (None, received, (float(random.choice([0, 1, math.nan])),))
        if config.targets and not chance(0.003):
            lag = random.uniform(-0.05, 0.05) * chance(0.005)
            value = (math.nan,) if chance(0.003) else numbers(1)
            if seed and chance(0.02):
                yield TARGET, (None, received - random.uniform(0, 0.005), value)
            else:
                yield TARGET, (stamp and stamp - lag, received, value)
        row = (math.nan, 1.0) if chance(0.002) else numbers(2, 0.1 * partial_rows)
        yield LEAD, (stamp, received, row)


def as_block(messages):
    numbered = {}
    for number, (connection, pushed) in enumerate(messages):
        numbered.setdefault(connection, []).append((number, pushed))
    return Block({key: Messages.of(key, own) for key, own in numbered.items()}, LEAD)


class Run(Listener):
    def __init__(self, config, outline):
        self.parts, self.warnings = [], set()
        self.engine = Engine(config, self)
        # A pipeline's passing trouble is told only if it lasts until the engine next looks.
        self.engine._pass_on_troubles = lambda: None
        self.pushes = {key: self.engine.connect(*key) for key in outline.messages}

    def warn(self, text):
        self.warnings.add(text)

    def concluded(self, sample):
        self.parts.append(Samples.of([sample]))

    def concluded_many(self, samples):
        self.parts.append(samples)

    def result(self):
        engine = self.engine
        engine.finish()
        facts, numbers = [], []
        for part in self.parts:
            for number, answer in enumerate(part.answers[0].predictions()):
                s = part.sample(number)
                facts.append((s.time, s.start, s.gate_open, s.labels, s.last_labels, s.fault))
                numbers += [*s.row, *s.targets, *(answer.values if answer else [math.nan])]
        health = engine.health.looks, engine.health.changed_at
        return (facts, engine.tally.summary(), engine.clock.period, health), numbers


@pytest.mark.parametrize('seed', [0, 2, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 5))])
@pytest.mark.parametrize('settings', PLAIN + DELAYED)
def test_blocks_give_what_single_messages_give(settings, seed, monkeypatch):
    monkeypatch.setattr('robot_learning.engine.blocks.SHORTEST_STRETCH', 1 + 5 * seed)
    base = {'inputs': ['lead', 'other'], 'label': 'label', 'models': ['bayes']}
    config = Config({**base, **settings})
    messages = list(drive(seed, config))
    singly = Run(config, as_block(messages))
    for connection, pushed in messages:
        singly.pushes[connection](*pushed)

    rest = as_block(messages)
    by_block = Run(config, Block({}, None))
    by_block.engine.take(rest.outline())
    cuts = [0, *sorted(np.random.default_rng(seed).integers(len(messages), size=seed)), None]
    for first, end in pairwise(cuts):
        own = {**rest.outline().messages, **as_block(messages[first:end]).messages}
        by_block.engine.take(Block(own, LEAD))

    (facts, numbers), (expected_facts, expected_numbers) = by_block.result(), singly.result()
    assert facts == expected_facts
    np.testing.assert_allclose(numbers, expected_numbers, rtol=1e-8, atol=1e-10)
    assert by_block.warnings == singly.warnings
    assert len(facts[0]) > 30


@pytest.mark.parametrize('settings', PLAIN)
def test_most_rows_of_a_drive_go_through_as_arrays(settings):
    config = Config(
        {'inputs': ['lead', 'other'], 'label': 'label', 'models': ['bayes'], **settings}
    )
    run, stretches = Run(config, Block({}, None)), []
    take = run.engine._feed._take_stretch
    run.engine._feed._take_stretch = lambda block, periods: (
        stretches.append(block),
        take(block, periods),
    )
    run.engine.take(as_block(drive(0, config)))
    assert sum(map(len, stretches)) > 300


def test_a_block_gives_back_its_messages_after_it_is_cut_and_sent():
    messages = list(drive(1, Config({'inputs': ['lead'], 'label': 'label', 'models': ['bayes']})))
    before, after = pickle.loads(pickle.dumps(as_block(messages))).split(300)
    assert repr([*before.singly(), *after.singly()]) == repr(messages)
    assert (len(before), list(before.singly())[-1][0]) == (300, LEAD)
    assert len(list(before.without_rows().singly())) == 2


def test_labels_that_are_added_come_just_ahead_of_their_rows():
    block = as_block([(LEAD, (None, float(time), (0.0, 1.0))) for time in range(2)])
    values = [pushed[2] for _, pushed in block.with_labels('label', ['ice', '']).singly()]
    assert values == ['ice', (0, 1), '', (0, 1)]
    assert type(values[0]) is OwnRow
