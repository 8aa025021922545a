"""The encodings of sensor_msgs/Image and CompressedImage, and picture files, as 8-bit pictures."""

import io
import re
import struct
import warnings
from contextlib import suppress

import numpy as np
from PIL import Image

from robot_learning.pictures.errors import (
    BROKEN,
    HUGE,
    UNKNOWN,
    BadPictureError,
    require_usable_size,
)

# Pillow knows others too, for some of which it starts a program.
FORMATS = ('JPEG', 'PNG', 'BMP', 'TIFF', 'WEBP', 'PPM')
# Depth is shown on one scale for all frames, white at the nearest. Black is no reading.
NEAREST_METRES, FARTHEST_METRES = 0.1, 30.0
_DEPTH = {'16uc1': ('u2', 1e-3), '16sc1': ('i2', 1e-3), '32fc1': ('f4', 1.0), '64fc1': ('f8', 1.0)}
# OpenCV's bare types hold its usual order.
_ALIASES = {
    '8uc1': 'mono8',
    '8uc3': 'bgr8',
    '8uc4': 'bgra8',
    '16uc3': 'bgr16',
    '16uc4': 'bgra16',
    'yuv422': 'uyvy',
    'yuv422_yuy2': 'yuyv',
    'yuy2': 'yuyv',
}
# The rows and the columns that share one colour, and the order of its two bytes.
_PLANAR = {'nv12': (2, 2, 'uv'), 'nv21': (2, 2, 'vu'), 'nv16': (1, 2, 'uv'), 'nv24': (1, 1, 'uv')}
# BT.601 with Y from 16 to 235, as cameras send it.
_YUV_TO_RGB = (1.164, 0, 1.596, -222.9, 1.164, -0.392, -0.813, 135.6, 1.164, 2.017, 0, -276.8)
# compressedDepth puts a format number and two parameters ahead of its PNG.
_DEPTH_HEADER = struct.Struct('<iff')
# A phone stores its photos as the sensor lay, with an EXIF note on which way is up.
_ORIENTATION = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Bytes = bytes | memoryview
# Pillow warns of sizes and damage that are judged here.
warnings.filterwarnings('ignore', module=r'PIL\.')


def raw_picture(
    data: Bytes, encoding: str, width: int, height: int, step: int, big_endian: bool
) -> Image.Image:
    """Take the fields of a sensor_msgs/Image."""
    require_usable_size(width, height)
    name, order = encoding.strip().lower(), '>' if big_endian else '<'
    name = _ALIASES.get(name, name)

    def rows(code: str, channels: int) -> np.ndarray:
        return _rows(data, order + code, height, width * channels, step)

    if name in _DEPTH:
        code, unit = _DEPTH[name]
        return _depth(rows(code, 1), unit)
    if name in ('uyvy', 'yuyv'):
        pairs = _rows(data, 'u1', height, 2 * (width + width % 2), step)
        u, v = (pairs[:, name.index(letter) :: 4] for letter in 'uv')
        return _from_yuv(pairs[:, name.index('y') :: 2], u, v)
    if name in _PLANAR:
        return _planar(data, name, width, height, step or width)
    if not (found := re.fullmatch(r'(mono|rgba?|bgra?|bayer_(rggb|bggr|gbrg|grbg))(8|16)', name)):
        raise BadPictureError(UNKNOWN, f'its encoding, {encoding[:40]!r}, is not known')
    kind, mosaic, bits = found.groups()
    code = 'u1' if bits == '8' else 'u2'
    if mosaic or kind == 'mono':
        return _from_mosaic(rows(code, 1), mosaic) if mosaic else _grey(rows(code, 1))
    pixels = rows(code, len(kind))
    if bits == '16':
        pixels, kind = _to_bytes(pixels.reshape(height, width, -1)[..., :3]), kind[:3]
    layout = kind.upper().replace('A', 'X')
    return Image.frombytes('RGB', (width, height), pixels.tobytes(), 'raw', layout)


def compressed_picture(data: Bytes, format: str = '', least_side: int = 0) -> Image.Image:
    """Take a file's bytes, or a CompressedImage's. A JPEG may shrink, down to `least_side`."""
    format = format.lower()
    encoding = format.partition(';')[0].strip()
    if unread := re.search(r'rvl|h\.?26[45]|hevc|zstd|theora', format):
        raise BadPictureError(UNKNOWN, f'{unread[0]} cannot be read. Publish JPEG or PNG')
    if 'compresseddepth' in format:
        values = np.asarray(_opened(data[_DEPTH_HEADER.size :]))
        if encoding != '32fc1':
            return _depth(values, 1e-3)
        _, scale, shift = _DEPTH_HEADER.unpack_from(data)
        with np.errstate(all='ignore'):
            return _depth(np.where(values > 0, scale / (values - shift), 0), 1.0)
    mosaic = re.match(r'bayer_(rggb|bggr|gbrg|grbg)', encoding)
    picture = _opened(data, 0 if mosaic else least_side)
    if mosaic and picture.mode in ('L', 'I', 'I;16'):
        return _from_mosaic(np.asarray(picture), mosaic[1])
    if picture.mode.startswith(('I', 'F')):
        values = np.asarray(picture)
        return _depth(values, _DEPTH[encoding][1]) if encoding in _DEPTH else _grey(values)
    if 'compressed rgb' in format and picture.mode == 'RGB':
        # image_transport says so when it gave OpenCV red and blue the other way round.
        return Image.merge('RGB', picture.split()[::-1])
    return picture


def _opened(data: Bytes, least_side: int = 0) -> Image.Image:
    try:
        picture: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        require_usable_size(*picture.size)
        if least_side:
            picture.draft(picture.mode, (least_side, least_side))
        picture.load()
        # Pillow's exif_transpose fails at any odd tag, though the pixels are whole.
        with suppress(Exception):
            picture = picture.transpose(_TURNS[picture.getexif()[_ORIENTATION]])
        is_plain = picture.mode in ('L', 'RGB') or picture.mode.startswith(('I', 'F'))
        return picture if is_plain else picture.convert('RGBA').convert('RGB')
    except BadPictureError:
        raise
    except Image.DecompressionBombError:
        raise BadPictureError(HUGE, 'it is far over the limit on pixels') from None
    except Exception as error:  # Each of Pillow's decoders has errors of its own.
        raise BadPictureError(BROKEN, 'it is cut short, damaged, or no picture') from error


def _rows(data: Bytes, code: str, count: int, values: int, step: int) -> np.ndarray:
    """Return the rows without their padding. Some drivers leave `step` at 0."""
    size = np.dtype(code).itemsize
    step = step or values * size
    if step < values * size or len(data) < (count - 1) * step + values * size:
        raise BadPictureError(BROKEN, 'its data do not fill its width, height and step')
    return np.ndarray((count, values), code, data, strides=(step, size))


def _depth(values: np.ndarray, unit: float) -> Image.Image:
    if values.ndim != 2:
        raise BadPictureError(BROKEN, 'it is said to be of depth, but has colours')
    with np.errstate(all='ignore'):
        metres = values.astype(np.float32) * np.float32(unit)
        nearness = np.log(FARTHEST_METRES / metres) / np.log(FARTHEST_METRES / NEAREST_METRES)
        levels = np.where(np.isfinite(nearness), 1 + 254 * np.clip(nearness, 0, 1), 0)
    return Image.fromarray(levels.astype(np.uint8))


def _grey(values: np.ndarray) -> Image.Image:
    """More than 8 bits are stretched, as a thermal camera fills only a sliver of its range."""
    if values.dtype != np.uint8:
        values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
        # A few dead pixels must not set the scale.
        stride = max(min(values.shape) // 64, 1)
        low, high = np.quantile(values[::stride, ::stride], (0.001, 0.999)).tolist()
        values = np.clip((values - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(values))


def _to_bytes(values: np.ndarray) -> np.ndarray:
    """Sensors of 10, 12 or 14 bits send them as the low ones of 16."""
    if values.dtype == np.uint8:
        return values
    bits = max(int(values.max()).bit_length(), 10)
    return (values >> (bits + bits % 2 - 8)).astype(np.uint8)


def _from_mosaic(values: np.ndarray, pattern: str) -> Image.Image:
    """Each square of four makes one pixel, since the picture is to shrink anyway."""
    height, width = (side // 2 for side in values.shape)
    require_usable_size(width, height)
    values = _to_bytes(values)
    cells = [values[row::2, column::2][:height, :width] for row in (0, 1) for column in (0, 1)]
    green = (cells[pattern.index('g')].astype(np.uint16) + cells[pattern.rindex('g')]) // 2
    planes = cells[pattern.index('r')], green.astype(np.uint8), cells[pattern.index('b')]
    return Image.fromarray(np.dstack(planes))


def _planar(data: Bytes, name: str, width: int, height: int, step: int) -> Image.Image:
    down, across, order = _PLANAR[name]
    if down == 2 and len(data) == height * step:
        height = height * 2 // 3  # Some drivers count the rows of colour too, as OpenCV does.
        require_usable_size(width, height)
    y, shape = _rows(data, 'u1', height, width, step), (-(-height // down), -(-width // across))
    colours = _rows(data[height * step :], 'u1', shape[0], 2 * shape[1], 2 * step // across)
    return _from_yuv(y, colours[:, order.index('u') :: 2], colours[:, order.index('v') :: 2])


def _from_yuv(*planes: np.ndarray) -> Image.Image:
    bands = [Image.fromarray(np.ascontiguousarray(plane)) for plane in planes]
    alike = [band.resize(bands[0].size, Image.Resampling.NEAREST) for band in bands]
    return Image.merge('RGB', alike).convert('RGB', _YUV_TO_RGB)
