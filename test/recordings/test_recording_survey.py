import numpy as np
import pytest
from recordings.bag_making import DATA, build, counting, needs_data, write_bag

from robot_learning.recordings import open_recording
from robot_learning.recordings.survey import describe
from robot_learning.recordings.timing import Timing


def test_rates_gaps_and_dead_columns_are_described(tmp_path):
    messages = [*counting(100), *counting(100, first=299), (0, '/still', build('std_msgs/Int8', 4))]
    text = describe(open_recording(write_bag(tmp_path / 'bag', messages)).survey())
    assert '/n (std_msgs/Float64): 200 messages, 100.0 Hz, gaps: 1, up to 2 s' in text
    assert 'n.data  0 to 398' in text
    assert 'still.data  always 4' in text


def test_names_cannot_steer_the_terminal(tmp_path):
    (tmp_path / 'table.csv').write_text('a\x1b[2J,b\n1,2\n')
    assert r'a\x1b[2J' in describe(open_recording(tmp_path / 'table.csv').survey())


@needs_data
@pytest.mark.parametrize(
    ('name', 'count'),
    [
        ('bags/battery_metadata_v2', 4695),
        ('bags/db3_zstd', 6),
        ('bags/mcap_zstd', 6),
        ('bags/empty', 0),
        ('bags/panda.db3', 727),
        ('bags/service_events_mcap', 10),
        ('bags/split_mcap', 6074),
        ('bags/talker_sqlite3', 20),
        ('tables/plotjuggler_turtlesim.csv', 356 + 207),
    ],
)
def test_every_message_of_a_real_recording_is_found(name, count):
    survey = open_recording(DATA / name).survey()
    assert sum(stream.timing.count for stream in survey.streams) == count
    assert survey.warnings == []


@pytest.mark.parametrize(('burst', 'bursts'), [(2, 50), (8, 150), (8, 2000), (100, 20)])
def test_bursts_are_no_gaps_but_a_silence_among_them_is(burst, bursts):
    timing = Timing()
    rows = np.arange(burst * bursts)
    silence = 600 * (rows >= burst * (bursts // 2))
    for times in np.array_split(rows // burst * burst / 100 + rows % burst * 2e-5 + silence, 4):
        timing.add(times)
    assert timing.rate == pytest.approx(100, rel=0.12)
    assert timing.gaps == [pytest.approx(600, abs=1)]
