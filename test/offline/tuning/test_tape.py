import pickle

import pytest
from cli.table_making import drive, write_table
from stream.recording_sink import RecordingSink

from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning import tape
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

WIRING = Wiring(inputs=['shake'], labels=['surface'], targets=['power'])


@pytest.fixture
def table(tmp_path):
    return open_recording(write_table(tmp_path / 'drive.csv', drive(['ice', 'sand'], each=1000)))


def test_a_tape_plays_as_its_recording_did_once_that_is_gone(table):
    copy = pickle.loads(pickle.dumps(tape.Tape(table, WIRING)))
    original, replayed, shares = RecordingSink(), RecordingSink(), []
    table.play(WIRING, original, lambda done: None)
    table.path.unlink()
    copy.play(WIRING, replayed, shares.append)
    assert len(replayed.pushes) == 6000 and shares == [0.5, 1.0]
    assert (replayed.connections, replayed.pushes) == (original.connections, original.pushes)
    assert [type(push[-1]) for push in replayed.pushes] == [type(p[-1]) for p in original.pushes]


def test_too_much_for_a_cluster_is_refused(table):
    with pytest.raises(RobotLearningError, match='leave out --scheduler'):
        tape.Tape(table, WIRING, used_bytes=tape.MOST_BYTES - 10_000)
