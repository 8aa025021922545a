import struct

import numpy as np
import pytest
from sound.sound_making import RATE, Heard, hum, write_wav

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

ROWS = hum(440, 0.1, channels=2) // 256 * 256


def read(path, known=()):
    blocks = list(open_recording(path).blocks(Wiring(['mic'], known_columns=known)))
    warnings = [text for block in blocks for text in block.warnings]
    return np.concatenate([block.rows.values for block in blocks]), blocks[0].leading, warnings


def by_hand(path, data, size, code=1, order='<', extensible=False, data_size=None):
    fields = struct.pack(order + 'HHIIHH', 0xFFFE if extensible else code, 2, RATE, 0, 2 * size, 0)
    fields += struct.pack(order + 'HHIH14x', 22, 0, 0, code) * extensible
    parts = [b'RIFF' if order == '<' else b'RIFX', bytes(4), b'WAVE']
    parts += [b'LIST', struct.pack(order + 'I', 3), b'odd\0']
    parts += [b'fmt ', struct.pack(order + 'I', len(fields)), fields]
    parts += [
        b'data',
        struct.pack(order + 'I', len(data) if data_size is None else data_size),
        data,
    ]
    path.write_bytes(b''.join(parts))
    return path


@pytest.mark.parametrize(
    'saved',
    [
        (ROWS // 256 + 128).astype(np.uint8),
        ROWS,
        ROWS.astype(np.int32) * 65536,
        (ROWS / 32768).astype(np.float32),
        ROWS / 32768,
    ],
    ids=lambda saved: saved.dtype.name,
)
def test_every_sample_format_gives_the_same_shares_of_full_scale(tmp_path, saved):
    rows, leading, warnings = read(write_wav(tmp_path / 'a.WAV', saved))
    assert (rows == ROWS / 32768).all()
    assert (leading.columns, warnings) == (('mic[0]', 'mic[1]'), [])


@pytest.mark.parametrize(('order', 'extensible'), [('<', False), ('<', True), ('>', False)])
def test_24_bits_are_read_past_other_chunks(tmp_path, order, extensible):
    name = 'little' if order == '<' else 'big'
    data = b''.join((256 * each).to_bytes(3, name, signed=True) for each in ROWS.ravel().tolist())
    path = by_hand(tmp_path / 'a.wav', data, 3, order=order, extensible=extensible)
    assert (read(path)[0] == ROWS / 32768).all()


@pytest.mark.parametrize('size', [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_recorder_that_never_wrote_the_size_loses_nothing(tmp_path, size):
    assert (
        read(by_hand(tmp_path / 'a.wav', ROWS.tobytes(), 2, data_size=size))[0] * 32768 == ROWS
    ).all()


def test_a_file_that_is_cut_anywhere_gives_its_whole_rows_or_the_cause(tmp_path):
    path = write_wav(tmp_path / 'a.wav', ROWS[:4])
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        if length < 44:
            with pytest.raises(RobotLearningError, match=r'is empty|not a WAV|cut short'):
                read(path)
        else:
            rows, _, (warning,) = read(path)
            assert (rows * 32768).tolist() == ROWS[: (length - 44) // 4].tolist()
            assert ('cut short' if len(rows) else 'holds no sound') in warning


def test_compressed_sound_is_refused_by_its_codec(tmp_path):
    with pytest.raises(RobotLearningError, match='compressed as mu-law'):
        read(by_hand(tmp_path / 'a.wav', bytes(100), 1, code=7))


def test_stereo_serves_a_mono_model_and_mono_a_stereo_one(tmp_path):
    mixed, leading, _ = read(write_wav(tmp_path / 'a.wav', ROWS), known=['mic'])
    assert leading.columns == ('mic',)
    assert (mixed[:, 0] == ROWS.mean(axis=1) / 32768).all()
    spread = read(write_wav(tmp_path / 'b.wav', ROWS[:, 0]), known=['mic[0]', 'mic[1]'])[0]
    assert (spread == ROWS[:, [0, 0]] / 32768).all()


@pytest.fixture
def taught(tmp_path):
    heard = Heard(write_wav(tmp_path / 'a.wav', hum(440, 3, 16_000), 16_000), {'models': ['gmm']})
    return heard.engine.pipeline, heard.rows.mean(axis=0)


@pytest.mark.parametrize('rate', [15_000, 22_050, 48_000])
def test_sound_at_another_rate_gives_the_taught_bands(tmp_path, taught, rate):
    path = write_wav(tmp_path / 'b.wav', hum(440, 3, rate, seed=1), rate)
    rows = Heard(path, {'models': ['gmm']}, pipeline=taught[0]).rows
    assert np.abs(rows.mean(axis=0) - taught[1])[:40].max() < 0.3


def test_sound_that_lacks_the_upper_frequencies_gets_no_answer(tmp_path, taught):
    heard = Heard(
        write_wav(tmp_path / 'b.wav', hum(440, 1)), {'models': ['gmm']}, pipeline=taught[0]
    )
    assert not heard.samples
    assert 'Sound comes at 8000 Hz, but the model needs 16000 Hz' in heard.warnings[0]
