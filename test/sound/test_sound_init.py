import numpy as np
from recordings.bag_making import build, write_bag
from sound import sound_making as making
from sound.sound_making import chunks, hum, info, label, write_wav

from benchmarks.commands import output_of, replayed
from robot_learning.config import Config
from robot_learning.config.config_file import read_config
from robot_learning.offline.replay import Replay
from robot_learning.recordings import open_recording

PITCHES = {'low': 300, 'high': 1200}


def proposed(folder, *arguments):
    path = folder / 'config.yaml'
    path.write_text(output_of('init', *arguments, '--effort', 0.02))
    return path, read_config(path).values()


def accuracy(config, taught, tested):
    output_of('replay', config, taught, '--save', model := config.with_suffix('.npz'))
    return replayed(config, tested, '--load', model, '--frozen')['accuracy']


def test_clips_of_mixed_rates_and_channels_are_episodes_at_the_lowest_rate(tmp_path):
    for name, pitch in PITCHES.items():
        for number, rate in enumerate([16_000, 8000, 22_050, 8000]):
            rows = hum(pitch, 0.3, rate, 2 - number % 2, number)
            write_wav(tmp_path / 'teach' / name / f'{number}.wav', rows, rate)
        write_wav(tmp_path / 'test' / name / 'a.wav', hum(pitch, 0.4, 44_100), 44_100)
    path, values = proposed(tmp_path, tmp_path / 'teach')
    assert (values['options.episode'], values['episode.rate']) == ('recording', 8000)
    assert accuracy(path, tmp_path / 'teach', tmp_path / 'test') == 1


def test_a_bag_gets_its_stamped_topic_with_its_info_and_the_model_reads_wav_files(tmp_path):
    messages, random = [info()], np.random.default_rng(0)
    for number, (name, pitch) in enumerate([*PITCHES.items()] * 4):
        rows, start = hum(pitch, 2, seed=number), 2.0 * number
        messages += [label(start + 0.01, name), *chunks(making.plain, rows, start, 800)]
        messages += chunks(making.stamped, rows, start, 800, '/audio_stamped')
        messages += [(start, '/speed', build('std_msgs/Float64', random.normal()))]
    path = write_bag(tmp_path / 'bag', sorted(messages, key=lambda message: message[0]))
    assert '128,000 samples, 8,000.0 Hz' in output_of('inspect', path)
    config, values = proposed(tmp_path, path)
    assert list(values['inputs']) == ['audio_stamped']
    assert values['options.audio_info'] == 'audio_info'
    for name, pitch in PITCHES.items():
        write_wav(tmp_path / 'test' / name / 'a.wav', hum(pitch, 2, seed=9))
    assert accuracy(config, path, tmp_path / 'test') == 1


def test_an_array_with_a_given_rate_and_no_label_is_watched(tmp_path):
    path = write_bag(tmp_path / 'bag', chunks(making.array, hum(300, 20), size=800))
    _, values = proposed(tmp_path, path, '--set', 'options.sample_rate=8000')
    assert (values['window.statistics'], values['models']) == (('mel',), ('fault_detector',))


def test_the_window_fits_the_short_files_and_an_empty_or_silent_one_does_no_harm(tmp_path):
    for name, pitch in PITCHES.items():
        for number, seconds in enumerate([0.4, 0.4, 3, 3, 3, 3]):
            write_wav(tmp_path / 'teach' / name / f'{number}.wav', hum(pitch, seconds, seed=number))
    write_wav(tmp_path / 'teach' / 'low' / 'empty.wav', hum(0, 0))
    write_wav(tmp_path / 'teach' / 'low' / 'silent.wav', 0 * hum(0, 2))
    _, values = proposed(tmp_path, tmp_path / 'teach')
    assert values['window.seconds'] < 0.4


def test_replay_names_the_files_that_are_shorter_than_the_window(tmp_path):
    paths = [write_wav(tmp_path / f'{seconds}.wav', hum(300, seconds)) for seconds in (0.1, 1)]
    replay = Replay(Config(making.LISTENER), list(map(open_recording, paths)))
    (warning,) = (text for text in replay.evaluate()['warnings'] if 'no sample' in text)
    assert warning.startswith('1 of 2 recordings')
    assert str(paths[0]) in warning
