import numpy as np
import pytest
from scipy.signal import lfilter
from sound.sound_making import RATE, hum

from robot_learning.features.episode import Episode
from robot_learning.features.window import Window
from robot_learning.numerics.acoustics import envelope_spectra, mel_powers

NO_BREAKS = np.empty(0)


def knocks(per_second, ringing, seconds=2, seed=0):
    """Balls slip a little, so the knocks keep no exact time."""
    random, period = np.random.default_rng(seed), RATE / per_second
    signal, due = 0.01 * random.normal(size=seconds * RATE), np.arange(1, seconds * per_second)
    signal[(period * random.normal(due, 0.05)).astype(int)] += 1
    return lfilter([1], [1, -1.8 * np.cos(2 * np.pi * ringing / RATE), 0.81], signal)


def episode_of(signal, **settings):
    stage, times = Episode(['x'], **settings), np.arange(len(signal)) / RATE
    stage.begin()
    stage.push_many(times[:-1], signal[:-1, None], True)
    stage.end_with_next_row()
    return stage.push(times[-1], signal[-1:])


@pytest.mark.parametrize('pitch', [200, 1000, 3000])
def test_mel_bands_sum_to_the_variance_and_peak_at_the_pitch(pitch):
    signal = hum(pitch, 1).T.astype(float)
    powers = mel_powers(signal, RATE, NO_BREAKS)[0].mean(axis=0)
    assert powers.sum() == pytest.approx(signal.var(), rel=0.05)
    mels = 2595 * np.log10(1 + np.array([pitch, 0.45 * RATE]) / 700)
    assert powers.argmax() + 1 == pytest.approx(41 * mels[0] / mels[1], abs=0.75)


@pytest.mark.parametrize('ringing', [1500, 3000])
@pytest.mark.parametrize('per_second', [37, 107, 162])
def test_the_envelope_peaks_at_the_rate_of_knocks_whatever_rings(per_second, ringing):
    for (shares,) in envelope_spectra(knocks(per_second, ringing)[None], RATE):
        # Its harmonics may be stronger.
        slowest = np.geomspace(10, 500, 50)[1 + (shares > 0.25 * shares.max()).argmax()]
        assert slowest == pytest.approx(per_second, rel=0.09)


def test_cepstra_keep_a_word_s_order_but_not_its_loudness_or_the_silence_around_it():
    low, high, pause = hum(300, 0.3)[:, 0], hum(2000, 0.3)[:, 0], np.zeros(4000)
    word, padded, backwards = (
        episode_of(np.concatenate(parts) / 1.0, statistics=['cepstra'], parts=2)
        for parts in (
            [pause[:400], low, high, pause[:400]],
            [pause, low / 30, high / 30, pause, pause],
            [pause[:400], high, low, pause[:400]],
        )
    )
    assert padded == pytest.approx(word, abs=0.01)
    assert np.abs(backwards - word).max() > 3


@pytest.mark.parametrize('length', [2, 50, 1001])
@pytest.mark.parametrize('level', [0.0, 1e29])
def test_silence_and_the_shortest_sounds_give_numbers(length, level):
    signal = level * (-1.0) ** np.arange(length)
    assert np.isfinite(episode_of(signal, statistics=['mel', 'cepstra', 'envelope'])).all()


def test_outputs_are_named_after_their_channel_and_blocks_give_the_same_bits():
    settings = {'seconds': 0.1, 'every': 0.05, 'statistics': ['mel', 'max', 'cepstra', 'envelope']}
    rows = np.hstack([hum(500, 0.3), np.zeros((2400, 1))])
    times, window = 1.7e9 + np.arange(2400) / RATE, Window(['loud', 'still'], **settings)
    singly = [out for t, x in zip(times, rows) if (out := window.push(t, x)) is not None]
    at_once = Window(['loud', 'still'], **settings).push_many(times, rows, False).outputs
    assert at_once.tolist() == np.array(singly).tolist()
    changes = dict(zip(window.outputs, np.ptp(at_once, axis=0)))
    assert not any(change for name, change in changes.items() if name.startswith('still:'))
    assert changes['loud:mel3_step'] > 0


@pytest.mark.parametrize('statistic', ['bands', 'envelope'])
@pytest.mark.parametrize('seconds', [0.25, 1.0])
def test_a_fast_start_does_not_lock_out_the_true_rate(statistic, seconds):
    times = np.concatenate([np.arange(360) / 120, 3 + np.arange(1500) / 100])
    rows = np.random.default_rng(0).normal(size=(len(times), 1))
    window = Window(['x'], seconds=seconds, statistics=[statistic])
    assert (times[window.push_many(times, rows, True).positions] > 8).sum() >= 49
    assert np.median(window.taught_rates) == pytest.approx(100)
    assert not window.trouble()
