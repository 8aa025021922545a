"""A table's time, however it was written."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings.bag_making import play

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
MIDNIGHT = datetime(2025, 3, 15)
EPOCH = 1_700_000_000 * 10**6


@pytest.fixture(scope='module')
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp('times') / 'table.csv'

    def read(header, times, inputs=('*',), **wiring):
        lines = [header, *(f'{time},{number % 7}' for number, time in enumerate(times))]
        path.write_text('\n'.join(lines), encoding='utf-8')
        sink = play(path, Wiring(inputs, **wiring))
        sink.times = np.array([push[2] for push in sink.pushes])
        assert open_recording(path).start(Wiring(inputs, **wiring)) == sink.times[0]
        return sink

    return read


def dated(layout):
    """Write microseconds as dates that pass midnight after a second."""
    return lambda us: (MIDNIGHT + timedelta(microseconds=us - 10**6)).strftime(layout)


# Headers, and how to write a time that is given in microseconds.
PLAIN_FORMS = [
    ('#timestamp [ns],a', lambda us: (EPOCH + us) * 1000),
    ('timestamp,a', lambda us: (EPOCH + us) // 1000),
    ('time,a\n[ms],g', lambda us: us // 1000),
    ('time_boot_ms,a', lambda us: us // 1000),
    ('TimeUS,a', lambda us: us),
    ('Milliseconds,a', lambda us: us // 1000),
    ('t/ms,a', lambda us: us / 1000),
    ('seconds_elapsed,a', lambda us: us / 1e6),
    ('Zeit,a', lambda us: us / 1e6),
    ('Idő (s),a', lambda us: us / 1e6),
    ('sec,nanosec,a', lambda us: f'{us // 10**6},{us % 10**6 * 1000}'),
    ('stamp.nsecs,stamp.secs,a', lambda us: f'{us % 10**6 * 1000},{us // 10**6}'),
    ('tv_sec,tv_usec,a', lambda us: f'{us // 10**6},{us % 10**6}'),
    ('X,a\ns,V', lambda us: us / 1e6),
    ('micros,a', lambda us: (us - 10**6) % 2**32),
    ('Time,ms,a', lambda us: dated('%H:%M:%S,%f')(us)[:-3]),
    ('Timestamp,Milliseconds,a', lambda us: f'{dated("%Y-%m-%d %H:%M:%S")(us)},{us // 1000}'),
    ('Date,Time,a', dated('%Y-%m-%d,%H:%M:%S.%f')),
    ('Datum,Uhrzeit,a', dated('%d.%m.%Y,%H:%M:%S.%f')),
    ('Date,Time,a', dated('01/02/%Y,%I:%M:%S.%f %p')),
    ('time,a', dated('%H:%M:%S.%f')),
    ('time,a', dated('%M:%S.%f')),
    ('time,a', lambda us: dated('%H:%M:%S:%f')(us)[:-3]),
    (',a', dated('%Y-%m-%d %H:%M:%S.%f+01:00')),
    ('Time,a', dated('%d-%b-%Y %H:%M:%S.%f')),
    ('Time,a', lambda us: f'0 days {timedelta(microseconds=us)}'),
]


@pytest.mark.parametrize(('header', 'write'), PLAIN_FORMS)
def test_any_plain_form_gives_the_same_intervals_and_no_warning(table, header, write):
    steps = np.random.default_rng(len(header)).integers(10, 200, size=60)
    sink = table(header, [write(int(ms) * 1000) for ms in np.cumsum(steps)])
    assert np.diff(sink.times) == pytest.approx(steps[1:] / 1000, abs=2e-6)
    assert (sink.columns, sink.warnings, sink.has_time) == (['a'], [], True)


@seeded
@given(
    name=st.sampled_from(['time', 'timestamp', 'uptime']),
    unit=st.sampled_from(['s', 'ms', 'us', 'ns']),
    period=st.sampled_from([0.002, 0.004, 0.01, 0.016, 0.05, 0.2, 1, 5, 60, 600]),
    start=st.sampled_from([0, 31, 1500, 90_000, 1_700_000_000]),
)
def test_a_missing_unit_is_right_or_warned_of_and_the_setting_gives_it(
    table, name, unit, period, start
):
    ticks = {'s': 1, 'ms': 1e3, 'us': 1e6, 'ns': 1e9}[unit]
    times = [f'{(start + period * row) * ticks:.3f}' for row in range(20)]
    given_unit, right = table(f'{name},a', times, time_unit=unit), pytest.approx(period, rel=1e-3)
    try:
        guessed = table(f'{name},a', times)
        told = '' if np.diff(guessed.times).mean() == right else guessed.warnings[0]
    except RobotLearningError as refusal:
        told = str(refusal)
    assert not told or 'options.time_unit' in told
    assert (np.diff(given_unit.times).mean(), given_unit.warnings) == (right, [])


@pytest.mark.parametrize(
    ('name', 'first', 'step', 'seconds'),
    [
        ('timestamp', 0, 10, 0.01),
        ('timestamp', 31_000_250, 4000, 0.004),
        ('timestamp', 1_500_000_000, 4000, 0.004),
        ('timestamp', 5 * 10**12, 10**7, 0.01),
        ('timestamp', 0, 1, 1),
        ('time', 0, 10, 10),
        ('time', 0, 300, 300),
        ('time', 45_720.5, 1 / 864_000, 0.1),
    ],
)
def test_a_guessed_unit_is_the_likeliest_and_is_told(table, name, first, step, seconds):
    sink = table(f'{name},a', [first + step * row for row in range(5)])
    assert np.diff(sink.times) == pytest.approx(seconds, rel=1e-4)
    assert 'has no unit' in sink.warnings[0]


@seeded
@given(rate=st.integers(3, 50), skipped=st.integers(0, 49), extra=st.integers(0, 49))
def test_rows_that_share_a_whole_second_are_spread_over_it(table, rate, skipped, extra):
    rows = np.arange(skipped % rate, 5 * rate + extra % rate)
    sink = table('time,a', rows // rate)
    assert sink.times == pytest.approx(rows / rate)
    assert sink.warnings == []


def test_spreading_keeps_gaps_and_the_line_numbers_of_warnings(table):
    lines = [f'{second},1' for second in (0, 1, 2, 60, 61) for _ in range(4)]
    lines[5] = '1,oops'
    sink = table('time,b,a', lines)
    assert list(sink.times[10:14]) == [2.5, 2.75, 60, 60.25]
    assert "line 7: 'oops'" in sink.warnings[0]


def test_a_clock_in_parts_goes_on_past_the_minute(table):
    times = [f'{tick // 240},{tick // 4 % 60},{tick % 4 * 250}' for tick in range(200, 280)]
    assert np.diff(table('minute,second,millis,a', times).times) == pytest.approx(0.25)


def test_a_date_beside_the_time_keeps_the_days_between(table):
    sink = table('Date,Time,a', ['2025-03-04,09:00:00', '2025-03-07,09:00:01'])
    assert list(sink.times) == [9 * 3600, 81 * 3600 + 1]


@pytest.mark.parametrize(
    ('name', 'first', 'unit', 'step', 'warned'),
    [
        ('time', 0, 'auto', 60, 'read as minutes'),
        ('time', 23, 'auto', 1, 'read as seconds'),
        ('time', 0, 's', 1, ''),
        ('time', 0, 'min', 60, ''),
        ('Time (mm:ss)', 0, 'auto', 1, ''),
        ('Time (mm:ss)', 59, 'auto', 1, ''),
        ('Time [h:min]', 0, 'auto', 60, ''),
    ],
)
def test_a_time_in_two_parts_is_doubted_until_its_unit_is_known(
    table, name, first, unit, step, warned
):
    times = [f'{(first + tick // 60) % 60:02}:{tick % 60:02}' for tick in range(90)]
    sink = table(f'{name},a', times, time_unit=unit)
    assert np.diff(sink.times) == pytest.approx(step)
    assert [warned in warning for warning in sink.warnings] == [True] * bool(warned)


def test_a_time_that_stands_still_is_no_time(table):
    sink = table('date,a', ['2025-03-04'] * 20)
    assert not sink.has_time
    assert 'options.row_rate' in sink.warnings[0]
    assert table('date,a', ['2025-03-04'] * 20, row_rate=10).warnings == []


def test_row_rate_times_only_a_table_without_time(table):
    untimed, rated = table('b,a', [5, 9, 7]), table('b,a', [5, 9, 7], row_rate=50)
    assert (list(untimed.times), untimed.has_time) == ([0, 1, 2], False)
    assert (list(rated.times), rated.has_time) == ([0, 0.02, 0.04], True)
    assert list(table('t,a', [5, 6], row_rate=50).times) == [5, 6]


@pytest.mark.parametrize(
    ('name', 'values'),
    [
        ('cycle_time', [3, 1, 4, 1, 5]),
        ('time_step', [1, 2, 3]),
        ('pwm_us', [1, 2, 3]),
        ('s', [1, 2]),
    ],
)
def test_a_measurement_is_not_taken_for_the_time(table, name, values):
    sink = table(f'{name},a', values)
    assert (sink.columns, sink.has_time) == ([name, 'a'], False)


def test_a_selected_column_with_a_name_like_a_time_stays_an_input(table):
    assert not table('run_time,a', [1, 2, 3], ['run_time', 'a']).has_time


def test_a_model_that_was_taught_on_the_time_still_gets_it(table):
    known, times = ['sec', 'nanosec', 'a'], ['1,0', '1,500000000', '2,0']
    sink = table('sec,nanosec,a', times, known_columns=known)
    assert (sink.columns, list(sink.times)) == (known, [1, 1.5, 2])
    assert table('t,a', [1, 2], ['t', '*'], known_columns=['t', 'a']).columns == ['t', 'a']


@pytest.mark.parametrize(
    ('name', 'seconds'),
    [
        ('ms_from_zero', 3),
        ('us_since_boot', 3),
        ('units', 3),
        ('hash_header', 3),
        ('sec_nanosec', 3),
        ('coarse', 24),
        ('night', 6),
    ],
)
def test_tables_from_the_field(shared_data, name, seconds):
    recording = open_recording(shared_data.parent / 'faults' / 'tables' / f'{name}.csv')
    survey = recording.survey()
    timing = survey.streams[0].timing
    assert timing.last - timing.first == pytest.approx(seconds, abs=0.03)
    again = recording.survey(Wiring([], time_column=survey.time_column, time_unit=survey.time_unit))
    assert (again.streams[0].timing.last, again.warnings) == (timing.last, [])


@pytest.mark.parametrize('layout', ['%Y-%m-%d %H:%M:%S.%f', '%H:%M:%S'])
@pytest.mark.parametrize(('name', 'ticks'), [('time_ms', 1), ('Time (s)', 1e3), ('time_ms', 1e3)])
def test_dates_decide_the_unit_of_a_counter_beside_them(table, layout, name, ticks):
    times = [f'{n * ticks / 100},{dated(layout)(n * 10**4 + 10**6)}' for n in range(400)]
    sink = table(f'{name},when,a', times, inputs=['a'])
    assert np.diff(sink.times) == pytest.approx(0.01)


def test_steps_that_fit_two_units_are_refused_unless_dates_decide(table):
    ticks = [31_000_000 + 1000 * row for row in range(20)]
    with pytest.raises(RobotLearningError, match='microseconds'):
        table('time,a', ticks)
    sink = table('time,when,a', [f'{t},{dated("%H:%M:%S.%f")(t)}' for t in ticks], inputs=['a'])
    assert np.diff(sink.times) == pytest.approx(0.001)
