import pickle
from contextlib import closing

import pytest
from cli.table_making import drive, write_table

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.offline.cache import Cache
from robot_learning.offline.replay import Replay
from robot_learning.recordings import open_recording

CONFIG = Config({'inputs': ['shake'], 'label': 'surface', 'models': ['bayes']})


@pytest.fixture
def tables(tmp_path):
    columns = [drive(['ice', 'sand'], seed=seed) for seed in (0, 1)]
    return [open_recording(write_table(tmp_path / f'{n}.csv', c)) for n, c in enumerate(columns)]


def test_rows_are_read_once_and_play_as_their_recordings_did(tables):
    expected = Replay(CONFIG, tables).evaluate()
    with closing(Cache(tables)) as cache:
        cached = cache.recordings_for(CONFIG)
        assert cache.recordings_for(CONFIG.changed({'inputs': ['noise']})) is not cached
        for table in tables:
            table.path.unlink()
        assert cache.recordings_for(CONFIG.changed({'features': ['lags'], 'seed': 3})) is cached
        assert Replay(CONFIG, cached).evaluate() == expected
        sent = pickle.dumps(cached)
    assert Replay(CONFIG, pickle.loads(sent)).evaluate() == expected


def test_a_full_disk_is_named(tables, monkeypatch):
    monkeypatch.setattr('tempfile.TemporaryFile', lambda: open('/dev/full', 'r+b'))  # noqa: SIM115
    with closing(Cache(tables)) as cache, pytest.raises(RobotLearningError, match='Set TMPDIR'):
        cache.recordings_for(CONFIG)
