import numpy as np
import pytest
from recordings.bag_making import START, build, write_bag
from sound import sound_making as making
from sound.sound_making import LISTENER, RATE, WINDOW, Heard, chunks, hum, info, label

from robot_learning import Pipeline
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.messages.topics import TopicRouter
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.stream.sampled import SampleClock

STEREO = np.concatenate([hum(440, 1, channels=2), hum(900, 1, channels=2, seed=1)])
WITH_INFO = {'options.audio_info': 'audio_info'}
WITH_RATE = {'options.sample_rate': RATE, 'options.channels': 2}


def bag(folder, *messages):
    return write_bag(folder / 'bag', sorted(messages, key=lambda message: message[0]))


@pytest.mark.parametrize(
    ('kind', 'settings', 'size'),
    [
        (making.plain, WITH_INFO, 160),
        (making.plain, WITH_RATE, 7),
        (making.stamped, WITH_INFO, 512),
        (making.typed, {}, 4000),
        (making.array, {**WITH_RATE, 'inputs': ['audio.data']}, 160),
        (making.vibration, {}, 160),
    ],
)
def test_each_kind_of_message_gives_the_samples_of_a_wav_file(tmp_path, kind, settings, size):
    rows = STEREO[: 4000 if size < 32 else None]
    heard = Heard(bag(tmp_path, info(2), label(0, 'a'), *chunks(kind, rows, size=size)), settings)
    expected = Heard(making.write_wav(tmp_path / 'a.wav', rows))
    assert len(heard.rows) == len(expected.rows) > 2
    assert (heard.rows == expected.rows).all()
    assert heard.times - START == pytest.approx(expected.times, abs=1e-6)
    assert not heard.warnings


def test_python_gives_those_samples_too(tmp_path):
    path = bag(tmp_path, info(2), *chunks(making.plain, STEREO))
    pipeline = Pipeline({**LISTENER, 'inputs': ['left', 'right']})
    pushed = pipeline.chain.push_many(np.arange(len(STEREO)) / RATE, STEREO / 32768, True)
    assert (Heard(path, WITH_INFO).rows == pushed.outputs).all()


BESIDE = {'inputs': ['audio', 'speed.data'], 'window': {**WINDOW, 'columns': ['audio*']}}
EPISODES = {'options.episode': 'label.data', 'features': ['episode'], 'window': {}}
EPISODES['episode'] = {'statistics': ['cepstra', 'levels']}
TARGETS = {'label': '', 'targets': ['speed.data'], 'models': ['linear']}


@pytest.mark.parametrize(
    'settings',
    [
        {},
        BESIDE,
        {'label_delay': 0.3},
        {'learn_when': 'speed.data', 'learn_when_min': 0.5},
        TARGETS,
        EPISODES,
        {**EPISODES, **TARGETS},
    ],
)
def test_the_node_and_replay_answer_as_single_rows_would_and_take_few_rows_singly(
    tmp_path, monkeypatch, settings
):
    speeds = [(t, '/speed', build('std_msgs/Float64', t)) for t in np.arange(0.105, 2, 0.13)]
    labels = [label(time, name) for time, name in zip([0, 0.5, 1.01, 1.5], 'abab')]
    sound = chunks(making.stamped, STEREO, size=400)
    path = bag(tmp_path, info(2), *labels, *speeds, *sound[:30], *sound[31:])
    settings, rows, row = {**settings, **WITH_INFO}, [], Engine.take_row
    monkeypatch.setattr(Engine, 'take_row', lambda *given: rows.append(row(*given)))
    replayed, live = Heard(path, settings), Heard(path, settings, live=True)
    assert len(rows) < 0.03 * 2 * len(STEREO)
    monkeypatch.setattr('robot_learning.engine.blocks.SHORTEST_STRETCH', 10**9)
    single = Heard(path, settings)
    assert len(single.rows) > 3
    for heard in (replayed, live):
        assert heard.rows.tolist() == single.rows.tolist()
        assert heard.truths_and_answers == single.truths_and_answers
        assert heard.engine.tally.summary() == single.engine.tally.summary()


@pytest.mark.parametrize('kind', [making.plain, making.stamped])
def test_a_lost_message_is_no_click_and_a_long_gap_gets_no_answer(tmp_path, kind):
    sound = chunks(kind, hum(425, 3))
    settings = {**WITH_INFO, 'window': {**WINDOW, 'seconds': 0.5}}
    heard = Heard(bag(tmp_path, info(), *sound[:40], *sound[41:90], *sound[100:]), settings)
    times, loudest = heard.times - START, heard.rows[:, 80:120]
    assert ((times > 0.85) & (times < 1.25)).sum() == 4
    assert (loudest - np.median(loudest, axis=0)).max() < 1.5
    assert not ((times > 1.8) & (times < 2.4)).any()
    assert times[-1] > 2.8


@pytest.mark.parametrize('drift', [-2e-4, 2e-4])
def test_counted_times_follow_a_drifting_clock_through_jitter(drift):
    clock, random, rows = (
        SampleClock('audio', pytest.fail),
        np.random.default_rng(0),
        np.zeros((10, 1)),
    )
    stamps = START + 0.1 * (1 + drift) * np.arange(6000) + random.uniform(0, 0.03, 6000)
    times = np.concatenate([clock.burst(each, each, rows, 100.0).stamps for each in stamps])
    assert np.abs(times[::10] - stamps).max() < 0.1
    assert np.diff(times).min() > 0.0099
    assert (np.diff(times) > 0.0101).sum() < 5


def test_a_bag_that_loops_starts_over(tmp_path):
    first = chunks(making.typed, STEREO)
    heard = Heard(bag(tmp_path, *first, *((time + 2, *rest) for time, *rest in first)))
    assert (np.diff(heard.times) < 0).sum() == 1
    assert len(heard.times) > 30


MP3 = np.frombuffer(b'\xff\xfb\x90\x64' * 100, np.int16)[:, None]


@pytest.mark.parametrize(
    ('about', 'rows', 'settings', 'cause'),
    [
        (info(coding='mp3'), MP3, WITH_INFO, 'compressed as mp3.*format:=wave'),
        (info(), MP3, {'options.sample_rate': RATE}, 'looks compressed'),
        (info(), STEREO, {}, 'no usable rate.*options.audio_info'),
        (info(3), STEREO, WITH_INFO, 'no whole number of samples'),
        (info(sample_format='S20LE'), STEREO, WITH_INFO, 'sample format'),
        (info(), STEREO, {'inputs': ['audio_info.bitrate', 'audio']}, 'must be first'),
    ],
)
def test_sound_that_cannot_be_read_is_refused_by_its_cause(tmp_path, about, rows, settings, cause):
    with pytest.raises(RobotLearningError, match=cause):
        Heard(bag(tmp_path, about, *chunks(making.plain, rows[:400], size=40)), settings)


def test_stereo_that_is_taken_for_mono_is_pointed_out(tmp_path):
    path = bag(tmp_path, *chunks(making.stamped, np.tile(STEREO, (2, 1)), size=800))
    assert any(
        'Check the rate' in text for text in Heard(path, {'options.sample_rate': RATE}).warnings
    )


def test_a_model_from_a_mono_file_hears_a_stereo_topic_of_another_name(tmp_path):
    mono = Heard(making.write_wav(tmp_path / 'a.wav', STEREO[:, 0]))
    path = bag(tmp_path, *chunks(making.typed, STEREO[:, [0, 0]], topic='/mic'))
    settings = {'options.sources': ['audio:=mic']}
    assert (Heard(path, settings, live=True, pipeline=mono.engine.pipeline).rows == mono.rows).all()


def test_a_stale_input_beside_the_sound_stops_the_answers_and_is_counted(tmp_path):
    speed = 0.0, '/speed', build('std_msgs/Float64', 1.0)
    heard = Heard(bag(tmp_path, speed, *chunks(making.typed, STEREO)), {**BESIDE, 'max_age': 1})
    assert 0.8 < heard.times[-1] - START <= 1
    assert heard.engine.tally.skipped['missing values'] == pytest.approx(RATE, abs=2)


def test_a_multi_array_s_layout_gives_its_channels(tmp_path):
    def laid_out(*sizes):
        def kind(time, rows):
            message = making.array(time, rows)
            message.layout.dim = [build('std_msgs/MultiArrayDimension', '', n, 0) for n in sizes]
            return message

        return write_bag(tmp_path / str(sizes[0]), chunks(kind, STEREO))

    settings = {'inputs': ['audio.data'], 'options.sample_rate': RATE}
    assert Heard(laid_out(160, 2), settings).engine.pipeline.columns == [
        'audio.data[0]',
        'audio.data[1]',
    ]
    with pytest.raises(RobotLearningError, match='one channel after another'):
        Heard(laid_out(2, 160), settings)


def test_a_missing_info_is_a_problem_only_once_sound_has_come(tmp_path):
    engine = Engine(Config({**LISTENER, **WITH_INFO}), Listener())
    router = TopicRouter(engine.wiring(), engine, lambda topic: f'/{topic}')
    assert not router.problems()
    files = BagFiles(bag(tmp_path, *chunks(making.plain, STEREO)))
    handle = router.handler('/audio', MessageTypes(None, None).schema(files.channels[0]))
    for batch, _ in files.read(files.channels):
        for time, _, raw in batch:
            handle(raw, time / 1e9)
    assert 'until a message comes on /audio_info' in router.problems()[0]
