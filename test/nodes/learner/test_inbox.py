import pytest
from rclpy.serialization import deserialize_message
from ros_support import BEST_EFFORT, LATCHED, NUMBERS_MESSAGES, RELIABLE
from std_msgs.msg import Int32, String

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.learner.inbox import Inbox
from robot_learning.nodes.learner.subscribing import SETTLING_MESSAGES


def connect(ros, inbox, topic, qos=RELIABLE, subscriptions=1):
    publisher = ros.node.create_publisher(Int32, topic, qos)
    ros.wait_for(lambda: inbox.refresh() or publisher.get_subscription_count() >= subscriptions)
    return publisher


def await_graph(ros, topic):
    """Cyclone DDS shows even a node's own topics only after a moment."""
    node = ros.node
    ros.wait_for(
        lambda: (
            node.get_publishers_info_by_topic(topic) or node.get_subscriptions_info_by_topic(topic)
        )
    )


def send(publisher, numbers):
    for number in numbers:
        publisher.publish(Int32(data=number))


def numbers_until(ros, inbox, last, **limit):
    numbers = []

    def arrived():
        inbox.refresh()
        numbers.extend(deserialize_message(raw, Int32).data for _, _, raw in inbox.take(**limit))
        return last in numbers

    ros.wait_for(arrived)
    return numbers


@pytest.mark.parametrize('qos', [RELIABLE, BEST_EFFORT, LATCHED], ids=['reliable', 'best', 'latch'])
def test_a_late_publisher_is_heard_once(ros, qos):
    inbox = Inbox(ros.node, ['a'], 100)
    assert inbox.message_class('a') is None
    send(connect(ros, inbox, 'a', qos), range(5))
    assert numbers_until(ros, inbox, 4) == [0, 1, 2, 3, 4]
    assert inbox.message_class('a') is Int32
    assert inbox.problems() == {}


def test_a_label_latched_before_the_start_is_heard(ros):
    send(ros.node.create_publisher(Int32, 'a', LATCHED), [7])
    assert numbers_until(ros, Inbox(ros.node, ['a'], 10), 7) == [7]


def test_mixed_publishers_are_each_heard_once(ros):
    inbox = Inbox(ros.node, ['a'], 100)
    reliable = connect(ros, inbox, 'a')
    latched = ros.node.create_publisher(Int32, 'a', LATCHED)
    send(latched, [0])
    assert numbers_until(ros, inbox, 0) == [0]
    best_effort = connect(ros, inbox, 'a', BEST_EFFORT)
    for number in range(1, 31):
        send([reliable, latched, best_effort][number % 3], [number])
    assert numbers_until(ros, inbox, 30, limit=4) == list(range(1, 31))
    assert inbox.lost() == {'a': 0}


def test_a_busy_latched_topic_ends_with_one_subscription_and_still_hears_new_latches(ros):
    inbox = Inbox(ros.node, ['a'], 1000)
    publisher = connect(ros, inbox, 'a', LATCHED, subscriptions=2)
    send(publisher, range(SETTLING_MESSAGES + 1))
    numbers_until(ros, inbox, SETTLING_MESSAGES)
    ros.wait_for(lambda: inbox.take() or inbox.refresh() or publisher.get_subscription_count() == 1)
    send(ros.node.create_publisher(Int32, 'a', LATCHED), [-1])
    assert numbers_until(ros, inbox, -1) == [-1]
    send(publisher, [-2])
    assert numbers_until(ros, inbox, -2) == [-2]


def test_order_across_topics_holds_through_a_backlog_taken_in_bounded_calls(ros):
    inbox = Inbox(ros.node, ['fast', 'slow'], 1000)
    fast, slow = connect(ros, inbox, 'fast'), connect(ros, inbox, 'slow')
    for number in range(300):
        send(fast if number % 20 else slow, [number])
    first = inbox.take(limit=10)
    assert [topic for _, topic, _ in first] == ['slow'] + ['fast'] * 10
    assert inbox.behind
    assert numbers_until(ros, inbox, 299, limit=10) == list(range(11, 300))


def test_overflow_is_counted(ros):
    inbox = Inbox(ros.node, ['a'], 10)
    publisher = connect(ros, inbox, 'a')
    send(publisher, [0])
    numbers_until(ros, inbox, 0)
    send(publisher, range(1, 101))
    assert numbers_until(ros, inbox, 100) == list(range(91, 101))
    assert inbox.lost() == {'a': 90 if NUMBERS_MESSAGES else 0}


def test_a_long_stall_keeps_the_newest_messages(ros):
    inbox = Inbox(ros.node, ['a'], 10_000)
    send(connect(ros, inbox, 'a', BEST_EFFORT), range(6000))
    assert numbers_until(ros, inbox, 5999)[-5000:] == list(range(1000, 6000))


@pytest.mark.parametrize('other', ['latched publisher', 'subscriber'])
def test_a_publisher_that_comes_and_goes_between_refreshes_is_heard(ros, other):
    if other == 'subscriber':
        ros.listen(Int32, 'a')
    else:
        ros.node.create_publisher(Int32, 'a', LATCHED)
    await_graph(ros, 'a')
    inbox = Inbox(ros.node, ['a'], 10)
    publisher = ros.publisher(Int32, 'a')
    send(publisher, [7])
    ros.node.destroy_publisher(publisher)
    assert numbers_until(ros, inbox, 7) == [7]


def test_a_remapped_topic_keeps_its_written_name(ros):
    inbox = Inbox(ros.make_node('learner', '-r', 'a:=b', '-r', 'b:=c'), ['a'], 10)
    send(connect(ros, inbox, 'b'), [1])
    assert ros.wait_for(inbox.take)[0][1] == 'a'


def test_a_misspelt_topic_is_told_the_nearest_published_one(ros):
    ros.node.create_publisher(Int32, 'imu/data', 1)
    await_graph(ros, 'imu/data')
    problem = Inbox(ros.node, ['imu/dta'], 10).problems()['imu/dta']
    assert f"Did you mean '{ros.namespace}/imu/data'" in problem


def test_a_type_that_cannot_be_imported_names_the_remedy(ros, monkeypatch):
    ros.node.create_publisher(String, 'a', 1)
    await_graph(ros, 'a')
    monkeypatch.delattr('std_msgs.msg.String')
    problem = Inbox(ros.node, ['a'], 10).problems()['a']
    assert 'std_msgs/msg/String' in problem
    assert 'source that workspace' in problem


@pytest.mark.parametrize('name', ['imu data', '', 'imu//data', '1mu', '{robot}/imu'])
def test_an_impossible_topic_name_is_refused(ros, name):
    with pytest.raises(RobotLearningError, match='not a valid topic name'):
        Inbox(ros.node, [name], 10)
