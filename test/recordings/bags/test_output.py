import pytest
from rosbags.highlevel import AnyReader

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.output import BagOutput


def test_rosbags_reads_what_was_written(tmp_path):
    with BagOutput(tmp_path / 'out') as bag:
        bag.values('/prediction', 1_700_000_000.25, ['ice', 'snow'], [1, 0.5])
        bag.text('/label', 1_700_000_001, 'ice')
        bag.integer('/cluster', 1_700_000_002, -1)
        bag.flag('/alarm', 1_700_000_003, True)
    with AnyReader([tmp_path / 'out']) as reader:
        first, *rest = [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages()]
        assert reader.start_time == 1_700_000_000_250_000_000
    assert (first.name, list(first.position)) == (['ice', 'snow'], [1, 0.5])
    assert first.header.stamp.nanosec == 250_000_000
    assert [message.data for message in rest] == ['ice', -1, True]


def test_nothing_is_overwritten(tmp_path):
    with pytest.raises(RobotLearningError, match='already exists'), BagOutput(tmp_path):
        pass


def test_a_failure_leaves_a_readable_bag(tmp_path):
    with pytest.raises(RobotLearningError, match='time -1'), BagOutput(tmp_path / 'out') as bag:
        bag.flag('/alarm', 0, True)
        bag.flag('/alarm', -1, True)
    with AnyReader([tmp_path / 'out']) as reader:
        assert reader.message_count == 1
