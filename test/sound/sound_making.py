"""Sounds, and the files and messages that carry them."""

import numpy as np
from recordings.bag_making import STORE, build, header
from rosbags.typesys import get_types_from_msg
from scipy.io import wavfile

from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.messages.topics import TopicRouter
from robot_learning.recordings import open_recording
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes

RATE, CHUNK = 8000, 160
# Two packages go by the name audio_common_msgs. Only a type's own name is looked at.
TYPES = {
    'audio_common_msgs/AudioData': 'uint8[] data',
    'audio_common_msgs/AudioDataStamped': 'std_msgs/Header header\nAudioData audio',
    'audio_common_msgs/AudioInfo': (
        'uint8 channels\nuint32 sample_rate\nstring sample_format\nuint32 bitrate\n'
        'string coding_format'
    ),
    'other/Data': 'float32[] float32_data\nint16[] int16_data\nuint8[] uint8_data',
    'other/Info': 'int32 format\nint32 channels\nint32 rate\nint32 chunk',
    'audio_common_msgs/Audio': 'other/Data audio_data\nother/Info info',
    'audio_common_msgs/AudioStamped': 'std_msgs/Header header\nAudio audio',
    'acme/Vibration': 'std_msgs/Header header\nfloat32[] x\nfloat32[] y\nfloat32 sample_rate',
}
for name, text in TYPES.items():
    STORE.register(get_types_from_msg(text, name.replace('/', '/msg/')))
WINDOW = {'seconds': 0.25, 'every': 0.1, 'statistics': ['mel']}
LISTENER = {
    'inputs': ['audio'],
    'label': 'label.data',
    'features': ['window'],
    'window': WINDOW,
    'models': ['bayes'],
}


def hum(pitch, seconds, rate=RATE, channels=1, seed=0):
    """Return 16-bit rows of a tone in noise, which has the same power in a hertz at any rate."""
    times = np.arange(round(seconds * rate))[:, None] / rate
    noise = np.random.default_rng(seed).normal(size=(len(times), channels)) * (rate / RATE) ** 0.5
    return np.round(8000 * np.sin(2 * np.pi * pitch * times) + 100 * noise).astype(np.int16)


def write_wav(path, rows, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, rate, rows)
    return path


def info(channels=1, sample_format='S16LE', coding='wave'):
    message = build('audio_common_msgs/AudioInfo', channels, RATE, sample_format, 128, coding)
    return 0.0, '/audio_info', message


def plain(time, rows):
    return build('audio_common_msgs/AudioData', np.frombuffer(rows.tobytes(), np.uint8))


def stamped(time, rows):
    return build('audio_common_msgs/AudioDataStamped', header(time), plain(time, rows))


def typed(time, rows):
    data = build('other/Data', np.empty(0, np.float32), rows.ravel(), np.empty(0, np.uint8))
    about = build('other/Info', 8, rows.shape[1], RATE, len(rows))
    audio = build('audio_common_msgs/Audio', data, about)
    return build('audio_common_msgs/AudioStamped', header(time), audio)


def array(time, rows):
    layout = build('std_msgs/MultiArrayLayout', [], 0)
    return build('std_msgs/Float32MultiArray', layout, (rows.ravel() / 32768).astype(np.float32))


def vibration(time, rows):
    x, y = np.ascontiguousarray(rows.T / 32768, np.float32)
    return build('acme/Vibration', header(time), x, y, RATE)


def chunks(kind, rows, start=0.0, size=CHUNK, topic='/audio'):
    """Each is received as its last sample ends."""
    return [
        (start + (first + len(part)) / RATE, topic, kind(start + first / RATE, part))
        for first in range(0, len(rows), size)
        for part in [rows[first : first + size]]
    ]


def label(time, name):
    return time, '/label', build('std_msgs/String', name)


class Heard(Listener):
    """An engine's samples, from a recording by the block, or message by message as in a node."""

    def __init__(self, path, settings=(), *, live=False, pipeline=None):
        self.samples, self.warnings = [], []
        self.engine = engine = Engine(Config({**LISTENER, **dict(settings)}), self, pipeline)
        if live:
            self._push(path)
        else:
            for block in open_recording(path).blocks(engine.wiring()):
                engine.take(block)
        engine.finish()
        self.rows = np.array([row for row, *_ in self.samples])
        self.times = np.array([time for _, time, *_ in self.samples])
        self.truths_and_answers = [rest for _, _, *rest in self.samples]

    def _push(self, path):
        router = TopicRouter(self.engine.wiring(), self.engine, lambda topic: f'/{topic}')
        files, types = BagFiles(path), MessageTypes(None, None)
        channels = [each for each in files.channels if each.topic in router.topics]
        handlers = [router.handler(each.topic, types.schema(each)) for each in channels]
        for batch, _ in files.read(channels):
            for time, channel, raw in batch:
                handlers[channel](raw, time / 1e9)

    def warn(self, text):
        self.warnings.append(text)

    def concluded(self, sample):
        self._note(sample, sample.predictions[0])

    def concluded_many(self, samples):
        for number, answer in enumerate(samples.answers[0].predictions()):
            self._note(samples.sample(number), answer)

    def _note(self, sample, answer):
        truths = tuple(sample.labels), np.nan_to_num(sample.targets).tolist()
        self.samples.append((sample.row, sample.time, *truths, answer and list(answer.values)))
