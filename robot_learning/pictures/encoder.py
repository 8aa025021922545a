"""A frozen network that turns a picture into a row of numbers."""

import math
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.pictures import mobilenet
from robot_learning.pictures.errors import BROKEN, BadPictureError

# For each `options.encoder_input`: the mean and the deviation of the red, green and blue bytes.
SCALINGS = {
    'imagenet': ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    '0..1': ((0, 0, 0), (255, 255, 255)),
    '-1..1': ((127.5, 127.5, 127.5), (127.5, 127.5, 127.5)),
    '0..255': ((0, 0, 0), (1, 1, 1)),
}
_TYPES = {'tensor(float)': 'f4', 'tensor(float16)': 'f2', 'tensor(uint8)': 'u1'}
# How protobuf writes the name of a file of weights: the key, and the name's length in a byte.
_LOCATION = re.compile(rb'\x0a\x08location\x12([\x01-\x7f])')
WHOLE = (0.0, 0.0, 1.0, 1.0)


class Encoder:
    """Runs an ONNX file or, given none, MobileNetV3-small. `name` differs for any other."""

    def __init__(self, file: str = '', scaling: str = 'imagenet') -> None:
        self.path = path = Path(file).expanduser() if file else mobilenet.default_file()
        remedy = 'Set options.encoder to an ONNX file.' if file else 'Delete it, to download it.'
        if not path.is_file():
            raise RobotLearningError(f'The encoder {path} is no file. {remedy}')
        options = onnxruntime.SessionOptions()
        # More threads would spin between frames, and take the cores of the robot's other work.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])
            self._read_input(scaling)
            answer = self._run(colour_card(*self.size))
        except RobotLearningError:
            raise
        except Exception as error:  # Those of onnxruntime have no common base.
            cause = str(error).strip().rpartition(' : ')[2][:200]
            raise RobotLearningError(f'Cannot run the encoder {path}: {cause} {remedy}') from error
        self.width = len(answer)
        what = f'Outputs of the encoder {path}'
        limits.require_within(self.width, limits.COLUMNS, what, 'Pool them in the network.')
        if file and self._session.get_modelmeta().graph_name != mobilenet.NAME:
            self.name = f'encoder_{_digest(path, scaling)[:8]}'
        elif mobilenet.gives_known_answer(answer):
            self.name = f'encoder_{mobilenet.WEIGHTS_SHA256[:8]}'
        else:
            raise RobotLearningError(
                f'{path} does not give the known answer of MobileNetV3-small. Leave out '
                'options.encoder_input, replace the file, or install another onnxruntime.'
            )

    def _read_input(self, scaling: str) -> None:
        inputs = self._session.get_inputs()
        shape = [size if isinstance(size, int) and size > 0 else 0 for size in inputs[0].shape]
        takes_one = len(inputs) == 1 and len(shape) == 4 and shape[0] <= 1
        if not (takes_one and {1, 3} & {shape[1], shape[3]} and inputs[0].type in _TYPES):
            raise RobotLearningError(
                f'The encoder {self.path} takes {[own.shape for own in inputs]} of '
                f'{inputs[0].type}. It must take one picture of floats or bytes, such as '
                '[1, 3, 224, 224] or [1, 224, 224, 3].'
            )
        self._input, self._type = inputs[0].name, _TYPES[inputs[0].type]
        self._channels_last = shape[1] not in (1, 3)
        channels, height, width = [shape[3], *shape[1:3]] if self._channels_last else shape[1:]
        self.size = width or mobilenet.SIZE, height or mobilenet.SIZE
        self._mode = 'RGB' if channels == 3 else 'L'
        both = np.array(SCALINGS['0..255' if self._type == 'u1' else scaling], np.float32)
        self._mean, self._deviation = both[:, :channels, None, None]

    def columns(self, selector: str) -> tuple[str, ...]:
        """They carry the encoder's name, so a model that has them refuses any other."""
        return _numbered(f'{selector}.{self.name}', self.width)

    def least_side(self, region: Sequence[float]) -> int:
        """Return the size at which a picture still has all the detail that is used."""
        left, top, right, bottom = region or WHOLE
        return math.ceil(max(self.size) / min(right - left, bottom - top))

    def encode(self, picture: Image.Image | np.ndarray, region: Sequence[float] = ()) -> np.ndarray:
        """Take a Pillow image or RGB bytes. All of the region is used, whatever its shape."""
        if isinstance(picture, np.ndarray):
            picture = Image.fromarray(picture)
        if picture.mode not in ('L', 'RGB'):
            picture = picture.convert('RGB')
        values = self._run(resized(picture, region, self.size))
        if len(values) != self.width or not np.isfinite(values).all():
            raise BadPictureError(BROKEN, 'the encoder gives no usable numbers for it')
        return values

    def _run(self, picture: Image.Image) -> np.ndarray:
        planes = np.stack(list(map(np.asarray, picture.convert(self._mode).split())))
        x = ((planes - self._mean) / self._deviation).astype(self._type, copy=False)[None]
        feed = {self._input: x.transpose(0, 2, 3, 1) if self._channels_last else x}
        outputs = [np.asarray(own, np.float32) for own in self._session.run(None, feed)]
        # A network that is exported whole gives its pooled output beside the maps.
        y = next((own for own in outputs if own.ndim <= 2), outputs[0])
        if y.ndim == 4:
            y = y.mean(axis=(1, 2) if self._channels_last else (2, 3))
        return (y.mean(axis=1) if y.ndim == 3 else y).ravel()


@lru_cache(maxsize=8)
def _numbered(array: str, length: int) -> tuple[str, ...]:
    """Each of thousands of files asks for the same names."""
    return tuple(f'{array}[{number}]' for number in range(length))


def resized(picture: Image.Image, region: Sequence[float], size: tuple[int, int]) -> Image.Image:
    if region:
        left, top, right, bottom = (round(a * b) for a, b in zip(region, 2 * picture.size))
        picture = picture.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    return picture.resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0)


def colour_card(width: int, height: int) -> Image.Image:
    """Coloured rings and slopes, in whole numbers, so the same on any machine."""
    y, x = np.mgrid[:height, :width]
    planes = (x * x + y * y) // 16, 3 * x + y, x * y // 32
    return Image.fromarray((np.dstack(planes) % 256).astype(np.uint8))


def _digest(path: Path, scaling: str) -> str:
    """Exporters may put the weights in files beside the graph, under any names."""
    graph = path.read_bytes()
    names = {graph[at.end() : at.end() + ord(at[1])] for at in _LOCATION.finditer(graph)}
    digest = sha256(scaling.encode())
    digest.update(graph)
    for part in filter(Path.is_file, (path.parent / os.fsdecode(name) for name in sorted(names))):
        with part.open('rb') as file:
            while chunk := file.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()
