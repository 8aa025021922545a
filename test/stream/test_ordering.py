"""Links and middlewares are simulated by the message info that they give."""

import math
import random
from dataclasses import dataclass

import pytest

from robot_learning.stream.arrivals import Arrivals
from robot_learning.stream.ordering import PATIENCE_SECONDS, Ordering, complete_until

START, TRANSIT, BATCH, HEARTBEAT = 1_700_000_000.0, 0.0003, 0.005, 3.0
MIDDLEWARES = ['fast dds', 'cyclone', 'cyclone on humble']


@dataclass
class Sent:
    time: float
    source: float
    received: float
    delivered: float


def stream(chance, rate, seconds, *, skew=0.0, loss=0.0, first_loss=1.0):
    """A reliable publisher: a lost message comes after the next heartbeat, and blocks the rest."""
    messages, blocked = [], 0.0
    phase, beat = chance.uniform(0, 1 / rate), chance.uniform(0, HEARTBEAT)
    for number in range(round(rate * seconds)):
        time = phase + number / rate
        received = time + TRANSIT
        if time > first_loss and chance.random() < loss:
            received += HEARTBEAT - (time - beat) % HEARTBEAT
        blocked = max(blocked, received)
        messages.append(Sent(time, time + skew, received, blocked))
    return messages


def info(message, middleware, now):
    received = {'fast dds': message.received, 'cyclone': now, 'cyclone on humble': None}[middleware]
    return {
        'source_timestamp': round((START + message.source) * 1e9),
        'received_timestamp': 0 if received is None else round((START + received) * 1e9),
    }


def receive(topics, middleware, *, busy=(), limit=256):
    """Return (date, topic, message, when it was handed on). The node is away in `busy` spans."""
    waiting = {
        name: sorted(sent, key=lambda m: (m.delivered, m.time)) for name, sent in topics.items()
    }
    arrivals = {name: Arrivals(START) for name in topics}
    streams = [each for name, each in arrivals.items() if name != 'label']
    ordering, handed = Ordering(), []
    end = max(sent[-1].delivered for sent in waiting.values()) + PATIENCE_SECONDS + 1
    for step in range(round(end / BATCH)):
        now = step * BATCH
        if any(start < now < stop for start, stop in busy):
            continue
        for name, sent in waiting.items():
            count = 0
            while count < min(limit, len(sent)) and sent[count].delivered < now:
                count += 1
            infos = [info(message, middleware, now + 1e-5) for message in sent[:count]]
            dates = arrivals[name].date(infos, START + now, START + now + 2e-5, more=count == limit)
            ordering.add((date, name, message) for date, message in zip(dates, sent))
            del sent[:count]
        until = min(each.horizon for each in arrivals.values())
        until = min(until, complete_until(START + now, [arrivals['imu']], streams))
        released = ordering.release(START + now, until)
        handed += [(date - START, name, message, now) for date, name, message in released]
    assert len(handed) == sum(map(len, topics.values()))
    assert [date for date, *_ in handed] == sorted(date for date, *_ in handed)
    return handed


def ages(handed, side, after=0.0):
    """How old the side topic's latest value is at each row; below zero it is from the future."""
    found, latest = [], None
    for _, name, message, _ in handed:
        if name == side:
            latest = message.time
        elif name == 'imu' and latest is not None and message.time > after:
            found.append(message.time - latest)
    return found


def times(handed, topic):
    return [message.time for _, name, message, _ in handed if name == topic]


@pytest.mark.parametrize('middleware', MIDDLEWARES)
@pytest.mark.parametrize('seed', range(4))
def test_loss_and_skewed_clocks_leave_order_and_joins_as_on_a_clean_link(middleware, seed):
    chance = random.Random(seed)
    skews = [chance.choice([0, 0.08, -0.08, 4, -4, -86400]) for _ in range(3)]
    loss = chance.choice([0.02, 0.05])
    topics = {
        'imu': stream(chance, 100, 12, skew=skews[0], loss=loss),
        # Rows wait for another stream only once the link is known to lose packets.
        'wheels': stream(chance, 50, 12, skew=skews[1], loss=loss, first_loss=7),
        'label': stream(chance, 1, 12, skew=skews[2]),
    }
    handed = receive(topics, middleware)
    for name, sent in topics.items():
        assert times(handed, name) == [message.time for message in sent]
    assert max(abs(date - message.time) for date, _, message, _ in handed) < 0.02
    assert -0.02 < min(ages(handed, 'wheels')) <= max(ages(handed, 'wheels')) < 0.05
    assert -0.02 < min(ages(handed, 'label')) <= max(ages(handed, 'label')) < 1.02


@pytest.mark.parametrize('middleware', MIDDLEWARES)
@pytest.mark.parametrize('seed', range(2))
def test_on_one_machine_the_order_is_exact_however_the_node_falls_behind(middleware, seed):
    chance = random.Random(seed)
    rates = {'imu': 200, 'wheels': 70, 'label': 3}
    topics = {name: stream(chance, rate, 4) for name, rate in rates.items()}
    handed = receive(topics, middleware, busy=[(0, 0.7), (2, 3.5)], limit=16)
    order = [message.time for _, _, message, _ in handed]
    assert order == sorted(order)


@pytest.mark.parametrize('middleware', MIDDLEWARES)
@pytest.mark.parametrize('skew', [0.08, -0.08, 5, -5])
def test_two_publishers_with_different_clocks_share_a_topic_without_delay(middleware, skew):
    chance = random.Random(0)
    topics = {
        'imu': stream(chance, 100, 3) + stream(chance, 30, 3, skew=skew),
        'wheels': stream(chance, 50, 3),
    }
    handed = receive(topics, middleware)
    assert times(handed, 'imu') == sorted(times(handed, 'imu'))
    assert max(now - message.time for _, name, message, now in handed if name == 'imu') < 0.02
    assert -0.02 < min(ages(handed, 'wheels')) <= max(ages(handed, 'wheels')) < 0.04


@pytest.mark.parametrize('middleware', MIDDLEWARES)
@pytest.mark.parametrize('step', [-3600, -2, 2, 3600])
def test_a_sender_whose_clock_is_set_keeps_its_place(middleware, step):
    chance = random.Random(0)
    topics = {'imu': stream(chance, 100, 2), 'wheels': stream(chance, 50, 2)}
    for message in topics['imu'][100:]:
        message.source += step
    assert max(abs(date - m.time) for date, _, m, _ in receive(topics, middleware)) < 0.02


@pytest.mark.parametrize('middleware', MIDDLEWARES)
@pytest.mark.parametrize('under_way', [0.003, 0.02, 0.15])
def test_a_slow_first_message_comes_before_the_rows_that_waited_with_it(middleware, under_way):
    sent = 0.202 - under_way
    topics = {'imu': stream(random.Random(0), 100, 2), 'wheels': [Sent(sent, sent, 0.202, 0.202)]}
    handed = receive(topics, middleware, busy=[(0.201, 1.2)])
    assert len(ages(handed, 'wheels')) == 180


def test_on_a_clean_link_no_row_waits_for_a_sensor_that_has_died():
    chance = random.Random(0)
    handed = receive({'imu': stream(chance, 100, 3), 'wheels': stream(chance, 50, 1)}, 'fast dds')
    assert max(now - message.time for _, _, message, now in handed) < 0.02


def test_on_a_lossy_link_rows_wait_for_it_only_once():
    chance = random.Random(0)
    imu = stream(chance, 100, 20)
    imu[:400] = stream(random.Random(0), 100, 4, loss=0.05)
    handed = receive({'imu': imu[:400] + imu[800:], 'wheels': stream(chance, 50, 9)}, 'fast dds')
    waits = {round(message.time): now - message.time for _, _, message, now in handed}
    assert (waits[10] > 1, waits[17] < 0.02) == (True, True)


def test_what_is_held_is_not_stranded_when_the_receivers_clock_is_set_back():
    ordering = Ordering()
    ordering.add([(100.0, 'label', b'')])
    assert ordering.release(100.1, until=99.0) == []
    assert ordering.release(5.0, until=4.0) == [(100.0, 'label', b'')]
    ordering.add([(5.1, 'imu', b'')])
    assert ordering.release(5.2, math.inf) == [(5.1, 'imu', b'')]
