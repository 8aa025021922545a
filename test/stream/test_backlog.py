from collections import Counter
from itertools import islice

from robot_learning.stream.backlog import Backlog

MAX_LAG = 4.0


def rows(count, topic='imu'):
    return [(float(number), topic, b'') for number in range(count)]


def offer(backlog, messages, now):
    backlog.add(messages, now)
    return backlog.trim(now, MAX_LAG)


def test_messages_keep_their_order_when_the_taker_stops_and_resumes():
    backlog, messages = Backlog('imu', 100), rows(6)
    backlog.add(messages[:3], 0)
    backlog.add(messages[3:], 0)
    assert list(islice(backlog, 2)) == messages[:2]
    assert backlog.size == 4
    assert list(backlog) == messages[2:]
    assert (backlog.size, backlog.dropped, backlog.overloaded) == (0, 0, False)


def test_a_batch_taken_to_its_last_message_does_not_grow_old():
    backlog = Backlog('imu', 100)
    backlog.add(rows(3), 0)
    assert len(list(islice(backlog, 3))) == 3
    assert offer(backlog, rows(1), 10) is None
    assert not backlog.overloaded


def test_learning_is_shed_before_any_row_is_dropped_and_labels_never_are():
    backlog, labels = Backlog('imu', 100), rows(2, 'terrain')
    assert offer(backlog, rows(50), 0) is None
    assert not backlog.overloaded
    assert offer(backlog, labels + rows(48), 0) is None
    assert (backlog.overloaded, backlog.dropped) == (True, 0)
    assert offer(backlog, rows(1), 0) == labels
    assert (backlog.size, backlog.dropped) == (0, 99)


def test_age_is_a_limit_too():
    backlog = Backlog('imu', 100)
    offer(backlog, rows(2), 0)
    assert backlog.trim(2.5, MAX_LAG) is None
    assert backlog.overloaded
    assert backlog.trim(4.5, MAX_LAG) == []
    assert backlog.dropped == 2


def test_a_drop_does_not_end_the_overload_but_a_calm_spell_does():
    backlog = Backlog('imu', 100)
    offer(backlog, rows(101), 0)
    for now, overloaded in [(0.1, True), (3.9, True), (4.1, False)]:
        offer(backlog, rows(5), now)
        assert backlog.overloaded == overloaded
        assert len(list(backlog)) == 5


def test_rows_that_stand_alone_are_thinned_evenly_at_six_times_the_capacity():
    backlog, handled, waits = Backlog('imu', 10_000), [], []
    backlog.may_thin = True
    for step in range(1200):
        now = step * 0.05
        offer(backlog, [(now, 'imu', b'')] * 300 + [(now, 'terrain', b'')], now)
        for sent, topic, _ in islice(backlog, 50):
            handled.append((int(sent), topic))
            waits.append(now - sent)
    counts = Counter(handled)
    assert all(800 < counts[second, 'imu'] < 1200 for second in range(6, 59))
    assert all(counts[second, 'terrain'] == 20 for second in range(6, 59))
    assert max(waits[-1000:]) < 1
    for now in range(60, 66):
        list(backlog)
        offer(backlog, rows(300), now)
    assert (backlog.size, backlog.overloaded) == (300, False)
