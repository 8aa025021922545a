"""Every encoding gives the picture that went into it."""

import struct
import zlib

import numpy as np
import pytest
from pictures.picture_making import file_bytes
from rosbags.highlevel import AnyReader

from robot_learning.pictures.errors import BROKEN, HUGE, UNKNOWN, BadPictureError

pytestmark = pytest.mark.slow
# Squares of two, which no encoding's shared colours can blur.
RGB = np.kron(np.random.default_rng(0).integers(30, 226, (3, 5, 3)), np.ones((2, 2, 1), int))
HEIGHT, WIDTH, _ = RGB.shape


def raw(values, encoding, code='u1', padding=0, height=HEIGHT):
    from robot_learning.pictures.pixels import raw_picture

    rows = np.ascontiguousarray(values, code).reshape(len(values), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    shape = WIDTH, height, rows.shape[1], code[0] == '>'
    return np.asarray(raw_picture(rows.tobytes(), encoding, *shape)).astype(int)


def unpacked(data, format=''):
    from robot_learning.pictures.pixels import compressed_picture

    return np.asarray(compressed_picture(data, format)).astype(int)


@pytest.mark.parametrize('padding', [0, 3])
@pytest.mark.parametrize(
    ('bits', 'code', 'gain'), [(8, 'u1', 1), (16, '<u2', 256), (16, '>u2', 256), (16, '<u2', 16)]
)
def test_colours_and_mosaics_in_any_order_width_and_padding(bits, code, gain, padding):
    planes = dict(zip('rgba', [*np.moveaxis(RGB * gain, 2, 0), np.full((HEIGHT, WIDTH), 7)]))
    for order in ('rgb', 'bgr', 'rgba', 'bgra'):
        values = np.dstack([planes[letter] for letter in order])
        assert (raw(values, f'{order}{bits}', code, padding) == RGB).all()
    for pattern in ('rggb', 'bggr', 'gbrg', 'grbg'):
        mosaic = np.empty((HEIGHT, WIDTH))
        for place, letter in enumerate(pattern):
            mosaic[place // 2 :: 2, place % 2 :: 2] = planes[letter][::2, ::2]
        assert (raw(mosaic, f'bayer_{pattern}{bits}', code, padding) == RGB[::2, ::2]).all()


@pytest.mark.parametrize('padding', [0, 4])
def test_yuv(padding):
    bt601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
    y, u, v = np.moveaxis((RGB / 255 @ bt601.T + [16, 128, 128]).round(), 2, 0)
    uv, vu = (np.dstack([a[:, ::2], b[:, ::2]]).reshape(y.shape) for a, b in ((u, v), (v, u)))
    found = [
        raw(np.dstack([uv, y]), 'yuv422', padding=padding),
        raw(np.dstack([y, uv]), 'yuv422_yuy2', padding=padding),
        raw(np.vstack([y, uv[::2]]), 'nv12', padding=padding),
        raw(np.vstack([y, vu[::2]]), 'nv21', padding=padding),
        raw(np.vstack([y, uv[::2]]), 'nv12', padding=padding, height=HEIGHT * 3 // 2),
        raw(np.vstack([y, np.dstack([u, v]).reshape(-1, WIDTH)]), 'nv24'),
    ]
    assert np.abs(np.array(found) - RGB).max() <= 2


def test_depth_is_on_one_scale_however_it_comes():
    millimetres = RGB[..., 0] * 20
    millimetres[0, 0] = 0
    metres = np.where(millimetres, millimetres / 1000, np.nan)
    first = raw(millimetres, '16UC1', '<u2')
    inverse = np.nan_to_num(10_000 / metres - 5).round().astype(np.uint16)
    png, parameters = file_bytes(millimetres.astype(np.uint16)), struct.pack('<iff', 0, 10_000, -5)
    others = [
        raw(millimetres, '16UC1', '>u2', padding=1),
        raw(metres, '32FC1', '>f4'),
        unpacked(png, '16UC1; png compressed '),
        unpacked(bytes(12) + png, '16UC1; compressedDepth png'),
        unpacked(parameters + file_bytes(inverse), '32FC1; compressedDepth'),
    ]
    assert np.abs(np.array(others) - first).max() <= 1
    assert (first == 0).sum() == 1
    assert (raw(2 * millimetres, '16UC1', '<u2') < first).sum() == first.size - 1


def test_a_thermal_camera_keeps_its_contrast():
    grey = RGB[..., 0]
    assert (raw(grey, 'mono8', padding=2) == grey).all()
    thermal = raw(29_000 + grey, 'mono16', '<u2')
    assert (thermal.min(), thermal.max() > 250) == (0, True)
    assert np.corrcoef(thermal.ravel(), grey.ravel())[0, 1] > 0.999


def test_files_as_people_save_them():
    from PIL import Image

    pixels, note = RGB.astype(np.uint8), Image.Exif()
    for first, stored in ((1, pixels), (5, pixels.transpose(1, 0, 2))):
        flips = (), (1,), (0, 1), (0,)
        for turn, axes in enumerate(flips if first == 1 else (flips[0], *flips[:0:-1]), first):
            note[0x0112] = turn
            assert (unpacked(file_bytes(np.flip(stored, axes), exif=note)) == RGB).all()
    assert (unpacked(file_bytes(np.dstack([pixels, pixels[..., 0]]))) == RGB).all()
    assert (unpacked(file_bytes(pixels, 'BMP')) == RGB).all()
    assert (unpacked(file_bytes(pixels[..., ::-1]), 'rgb8; png compressed rgb8') == RGB).all()


def test_odd_notes_do_not_cost_a_whole_picture():
    pixels = RGB.astype(np.uint8)
    assert (unpacked(file_bytes(pixels, exif=b'Exif\0\0nonsense')) == RGB).all()
    # On its side, with the resolution as text.
    tags = struct.pack('<IHHHIIHHI4sI', 8, 2, 0x0112, 3, 1, 6, 0x011A, 2, 3, b'72', 0)
    assert (unpacked(file_bytes(np.rot90(pixels), exif=b'Exif\0\0II*\0' + tags)) == RGB).all()
    floats = file_bytes(RGB[..., 0].astype(np.float32), 'TIFF')
    assert unpacked(floats, 'bayer_rggb8; tiff').shape == (HEIGHT, WIDTH)


def claiming(side):
    png = bytearray(file_bytes(RGB.astype(np.uint8)))
    png[16:24] = struct.pack('>II', side, side)
    png[29:33] = struct.pack('>I', zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.mark.parametrize(
    ('read', 'reason'),
    [
        (lambda: raw(RGB[:-1], 'rgb8'), BROKEN),
        (lambda: raw(RGB, 'rgba8'), BROKEN),
        (lambda: raw(RGB, 'rgb8', height=0), BROKEN),
        (lambda: raw(RGB, 'rgb8', height=2**31), HUGE),
        (lambda: raw(RGB, 'rgb565'), UNKNOWN),
        (lambda: unpacked(b''), BROKEN),
        (lambda: unpacked(b'', '32FC1; compressedDepth'), BROKEN),
        (lambda: unpacked(file_bytes(RGB.astype(np.uint8), 'JPEG')[:-30]), BROKEN),
        (lambda: unpacked(claiming(10_000)), HUGE),
        (lambda: unpacked(claiming(100_000)), HUGE),
        (lambda: unpacked(b'\0\0\1', 'h264'), UNKNOWN),
    ],
)
def test_a_bad_picture_names_its_reason(read, reason):
    with pytest.raises(BadPictureError) as caught:
        read()
    assert caught.value.reason == reason


def test_a_real_robots_raw_and_compressed_frames_agree(shared_data):
    from robot_learning.pictures.pixels import raw_picture

    with AnyReader(sorted((shared_data / 'camera').glob('*.bag'))) as bags:
        frames = {c.topic: bags.deserialize(data, c.msgtype) for c, _, data in bags.messages()}
    copies = [topic for topic in frames if 'compressed' in topic]
    assert len(copies) == 5
    for topic in copies:
        own, copy = frames[topic.rpartition('/')[0]], frames[topic]
        shape = own.width, own.height, own.step, own.is_bigendian
        expected = np.asarray(raw_picture(bytes(own.data), own.encoding, *shape))
        errors = unpacked(bytes(copy.data), copy.format) - expected
        # JPEG loses detail, but keeps the mean of each square of eight.
        means = errors[:168, :224].reshape(21, 8, 28, 8, -1).mean(axis=(1, 3))
        assert np.abs(means).mean() < 1 if 'jpeg' in copy.format else not errors.any(), topic
