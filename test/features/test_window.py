import numpy as np
import pytest
from scipy import signal, stats

from robot_learning import RobotLearningError, limits
from robot_learning.features.window import Window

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
