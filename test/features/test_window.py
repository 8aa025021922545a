import tracemalloc

import numpy as np
import pytest
from scipy import signal, stats

from robot_learning import Pipeline, RobotLearningError, limits
from robot_learning.features.window import Window
from robot_learning.features.window_statistics import STATISTICS, WindowStatistics

ALL = ['mean', 'log_deviation', 'bands', 'skew', 'kurtosis', 'min', 'max']


def outputs(window, times, rows):
    found = ((time, window.push(time, row)) for time, row in zip(times, rows))
    return [(time, dict(zip(window.outputs, out))) for time, out in found if out is not None]


@pytest.mark.parametrize('count', [64, 65, 256])
def test_statistics_match_scipy_on_a_large_offset(count):
    values = np.random.default_rng(0).gamma(2, size=600)
    window = Window(['x'], seconds=count, statistics=ALL, bands=4)
    _, found = outputs(window, range(600), 1e6 + values[:, None])[-1]
    last = values[-count:]
    _, power = signal.periodogram(last, scaling='spectrum')
    expected = {
        'x:mean': 1e6 + last.mean(),
        'x:log_deviation': np.log(last.std()),
        **{f'x:band{n}': np.log(part.sum()) for n, part in enumerate(np.split(power[1:], 4))},
        'x:skew': stats.skew(last),
        'x:kurtosis': stats.kurtosis(last),
        'x:min': 1e6 + last.min(),
        'x:max': 1e6 + last.max(),
    }
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize('rate', [10, 100, 833])
def test_length_and_spacing_are_in_seconds_at_any_rate_and_with_jitter(rate):
    steps = np.arange(10 * rate)
    times = 1.7e9 + (steps + np.random.default_rng(0).uniform(-0.1, 0.1, len(steps))) / rate
    found = outputs(Window(['t'], seconds=1, every=0.2, statistics=ALL), times, times[:, None])
    assert len(found) == pytest.approx(46, abs=1)
    for time, statistics in found:
        assert time - statistics['t:min'] == pytest.approx(1 - 1 / rate, abs=0.3 / rate)
        assert np.isfinite(list(statistics.values())).all()


def test_a_window_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, 'WINDOW_VALUES', 500)
    with pytest.raises(RobotLearningError, match='limit of 500'):
        outputs(Window(['x'], seconds=600), np.arange(2000) / 100, np.zeros((2000, 1)))


@pytest.mark.parametrize('count', [64, 256])
def test_the_richer_statistics_match_scipy(count):
    rows = np.random.default_rng(0).gamma(2, size=(count, 3)).cumsum(axis=1)
    statistics = WindowStatistics('abc', STATISTICS, bands=2)
    found = dict(zip(statistics.outputs, statistics.of(rows), strict=True))
    b, steps = rows[:, 1], np.diff(rows[:, 1])
    taper = np.sqrt(signal.windows.hann(count + 2)[1:-1])
    power = signal.periodogram(b, window=taper)[1] / count
    expected = {
        **{f'b:tapered_band{n}': np.log(p.sum()) for n, p in enumerate(np.split(power[1:], 4))},
        'b:soft_skew': np.arcsinh(stats.skew(b)),
        'b:log_kurtosis': np.log1p(stats.kurtosis(b, fisher=False)),
        'b:log_step': np.log(np.abs(steps).mean()),
        'b:step_log_deviation': 0.5 * np.log(np.mean(steps**2)),
        'b:step_log_kurtosis': np.log1p(np.mean(steps**4) / np.mean(steps**2) ** 2),
        'b:trend': stats.linregress(np.linspace(0, 1, count), b).slope,
        'a:correlation:c': np.corrcoef(rows.T)[0, 2],
        'b:correlation:c': np.corrcoef(rows.T)[1, 2],
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings('error::RuntimeWarning')
@pytest.mark.parametrize('count', [1, 2, 3, 201])
@pytest.mark.parametrize('size', [0.0, 1e29])
def test_every_statistic_is_finite_for_few_still_or_huge_rows(count, size):
    rows = size * np.random.default_rng(0).random((count, 2))
    assert np.isfinite(WindowStatistics('ab', STATISTICS).of(rows)).all()


def test_many_bands_over_a_long_jittered_window_take_little_memory():
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.5e-3, 1.5e-3, 61_000))
    window, rows = Window(['x'], seconds=60, bands=256), random.normal(size=(len(times), 1))
    outputs(window, times[:59_000], rows)
    tracemalloc.start()
    found = outputs(window, times[59_000:], rows[59_000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) >= 4 and peak < 20e6
    bands = [value for name, value in found[-1][1].items() if 'band' in name]
    assert np.exp(bands).sum() == pytest.approx(np.exp(2 * found[-1][1]['x:log_deviation']))


def hum(rate, seconds=10, seed=0):
    """Yield the time, row and label of a motor that hums at 8 Hz, and then at 20 Hz."""
    random = np.random.default_rng(seed)
    for start, (label, pitch) in enumerate({'low': 8, 'high': 20}.items()):
        for time in (100 * start + np.arange(seconds * rate) / rate).tolist():
            yield time, [np.sin(2 * np.pi * pitch * time) + 0.3 * random.normal()], label


@pytest.fixture(scope='module')
def taught_at_100_hz(tmp_path_factory):
    pipeline = Pipeline(
        {'inputs': ['x'], 'label': 'y', 'features': ['window'], 'models': ['bayes']}
    )
    for time, row, label in hum(100, seconds=30):
        pipeline.step(row, label=label, time=time)
    path = tmp_path_factory.mktemp('rates') / 'model.npz'
    pipeline.save(path)
    return path


@pytest.mark.filterwarnings('ignore::UserWarning')
@pytest.mark.parametrize('rate', [50, 97, 100, 120, 150, 300])
def test_a_saved_model_is_right_at_a_higher_rate_and_names_both_rates(taught_at_100_hz, rate):
    pipeline = Pipeline.load(taught_at_100_hz)
    answers = [(pipeline.predict(x, time=t)['bayes'], y) for t, x, y in hum(rate, seed=1)]
    if rate > 50:
        assert np.mean([answer.label == label for answer, label in answers if answer]) > 0.9
    else:
        assert not any(answer for answer, _ in answers)
    troubles = ' '.join(pipeline.stage_troubles())
    if 90 < rate < 110:
        assert not troubles
    else:
        assert f'{rate} Hz, but it was taught at 100 Hz' in troubles
        assert ('no answer' in troubles) == (rate < 100)


@pytest.mark.filterwarnings('ignore::UserWarning')
@pytest.mark.parametrize(('lost', 'least', 'most'), [(0.02, 90, 100), (0.2, 0, 2)])
def test_windows_that_lack_many_rows_get_no_answer(taught_at_100_hz, lost, least, most):
    pipeline, random = Pipeline.load(taught_at_100_hz), np.random.default_rng(0)
    rows = [row for row in hum(100, seed=1) if random.random() > lost]
    answers = [(pipeline.predict(x, time=t)['bayes'], y) for t, x, y in rows]
    right = [answer.label == label for answer, label in answers if answer]
    assert least <= len(right) <= most and all(right)


def test_rows_that_come_late_by_a_period_or_two_still_get_answers():
    times = np.arange(6000) / 100 + np.random.default_rng(0).exponential(0.02, 6000)
    stream = np.maximum.accumulate(times), np.zeros((6000, 1))
    taught, untaught = (Window(['x'], seconds=0.25).push_many(*stream, on) for on in (True, False))
    assert len(taught.outputs) > 0.8 * len(untaught.outputs)


def test_a_window_that_was_never_taught_takes_rows_at_any_rate_as_they_are():
    window, rows = Window(['x']), np.random.default_rng(0).normal(size=(1000, 1))
    outputs(window, np.arange(300) / 100, rows)
    time, found = outputs(window, 3 + np.arange(1000) / 256, rows)[-1]
    end = round((time - 3) * 256) + 1
    assert list(found.values()) == pytest.approx(window.transform(rows[end - 256 : end]))
    assert not window.trouble()


@pytest.mark.parametrize('seed', range(3))
def test_lost_rows_bursts_and_a_short_dropout_are_no_other_rate(seed):
    random, window = np.random.default_rng(seed), Window(['x'])
    times = np.arange(6000) // 4 / 25 + np.sort(random.uniform(0, 1e-3, 6000))
    for time in times[(random.random(6000) > 0.03) & (np.abs(times - 30) > 0.2)].tolist():
        if window.push(time, (0.0,)) is not None:
            window.taught()
            assert not window.trouble()


@pytest.mark.parametrize(
    ('rate', 'statistics', 'needed'),
    [(10, ['bands'], 16), (20, ['bands'], 0), (1, ['log_deviation'], 2), (1, ['mean'], 0)],
)
def test_too_few_rows_for_the_statistics_are_pointed_out(rate, statistics, needed):
    window = Window(['x'], statistics=statistics)
    outputs(window, np.arange(50) / rate, np.zeros((50, 1)))
    assert bool(window.trouble()) == bool(needed)
    assert not needed or f'{rate}, where its statistics need {needed}' in window.trouble()


def test_a_slow_start_does_not_set_the_taught_rate():
    window = Window(['x'])
    for time in [*np.arange(0, 4, 0.05), *np.arange(4, 15, 0.01)]:
        if window.push(time, (0.0,)) is not None:
            window.taught()
    assert not window.trouble()
