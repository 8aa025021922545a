"""The default encoder: MobileNetV3-small without its head, made into an ONNX file once.

The weights are Ross Wightman's, from timm (Apache-2.0). They are published as safetensors only.
"""

import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning.errors import RobotLearningError, missing_library
from robot_learning.replacing import replace_whole

NAME, REVISION = 'timm/mobilenetv3_small_100.lamb_in1k', '76b303ec28c466e9df37f4745dfb7aef20ab87ae'
WEIGHTS_SHA256 = '46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697'
SIZE, WIDTH = 224, 576
LEAST_HARD_SWISH = -0.375
# Each block's name in the weights, its stride and its activation.
BLOCKS = (
    ('0.0', 2, 'Relu'),
    ('1.0', 2, 'Relu'),
    ('1.1', 1, 'Relu'),
    ('2.0', 2, 'HardSwish'),
    ('2.1', 1, 'HardSwish'),
    ('2.2', 1, 'HardSwish'),
    ('3.0', 1, 'HardSwish'),
    ('3.1', 1, 'HardSwish'),
    ('4.0', 2, 'HardSwish'),
    ('4.1', 1, 'HardSwish'),
    ('4.2', 1, 'HardSwish'),
)
# For the test card: the sums of the outputs, in eight equal parts.
KNOWN_ANSWER = (57.035, 58.165, 71.738, 64.376, 59.22, 62.072, 67.646, 60.245)


def cache_folder() -> Path:
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'robot_learning'


def default_file() -> Path:
    """Return the ONNX file, which is made if it is not there."""
    path = cache_folder() / 'mobilenetv3_small.onnx'
    if not path.exists():
        print(f'Downloading {NAME}, once, to make {path}.', file=sys.stderr, flush=True)
        # The libraries for that would take 60 MB of a node's memory for the rest of its life.
        variables = {**os.environ, 'PYTHONPATH': os.pathsep.join(sys.path)}
        command = [sys.executable, '-m', __name__, str(path)]
        made = subprocess.run(command, env=variables, capture_output=True, text=True)
        if made.returncode:
            raise RobotLearningError(made.stderr.strip().rpartition('\n')[2])
    return path


def make_file(path: Path) -> None:
    graph = graph_of(download(path))
    try:
        with replace_whole(path) as file:
            file.write(graph)
    except OSError as error:
        raise RobotLearningError(
            f'Cannot write {path}: {error.strerror}. Set XDG_CACHE_HOME to another folder.'
        ) from error


def download(wanted_for: Path) -> dict[str, np.ndarray]:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load

    try:
        file = Path(hf_hub_download(NAME, 'model.safetensors', revision=REVISION))
        raw = file.read_bytes()
    except Exception as error:  # The hub's client passes on those of its HTTP library.
        raise RobotLearningError(
            f'Cannot download {NAME} ({type(error).__name__}). Without internet, copy '
            f'{wanted_for} from a machine that has used a camera, or set options.encoder to it.'
        ) from error
    if sha256(raw).hexdigest() != WEIGHTS_SHA256:
        raise RobotLearningError(f'The download of {NAME} is damaged. Delete {file.resolve()}.')
    return load(raw)


def gives_known_answer(outputs: np.ndarray) -> bool:
    """A runtime has been seen to run this graph to wrong numbers, with no error."""
    return len(outputs) == WIDTH and np.allclose(
        outputs.reshape(8, -1).sum(axis=1), KNOWN_ANSWER, atol=0.01
    )


def graph_of(weights: dict[str, np.ndarray]) -> bytes:
    from onnx import TensorProto, helper

    graph = _Graph(weights)
    x = graph.add('HardSwish', graph.convolve('picture', 'conv_stem', 'bn1', stride=2))
    for name, stride, activation in BLOCKS:
        x = graph.block(x, f'blocks.{name}', stride, activation)
    x = graph.add('HardSwish', graph.convolve(x, 'blocks.5.0.conv', 'blocks.5.0.bn1'))
    x = graph.add('Flatten', graph.add('GlobalAveragePool', x))
    # Roots, at one length: a few strong responses, or the contrast, then count for less.
    x = graph.add('Sqrt', graph.add('Relu', graph.add('Add', x, graph.number(-LEAST_HARD_SWISH))))
    x = graph.add('Mul', graph.add('LpNormalization', x), graph.number(WIDTH**0.5))
    inputs = [helper.make_tensor_value_info('picture', TensorProto.FLOAT, [1, 3, SIZE, SIZE])]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, WIDTH])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, NAME, inputs, outputs, graph.constants),
        # Old versions, so that the file runs on a robot with an older runtime.
        opset_imports=[helper.make_opsetid('', 14)],
        ir_version=7,
    )
    return model.SerializeToString()


class _Graph:
    """Its methods take the names of tensors, and return the name of their result."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        output = f'{operator}{len(self.nodes)}'
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def number(self, value: float) -> str:
        return self.add('Constant', value_float=value)

    def _constant(self, name: str) -> str:
        from onnx import numpy_helper

        self.constants.append(numpy_helper.from_array(self._weights[name], name))
        return name

    def convolve(self, x: str, name: str, norm: str = '', stride: int = 1) -> str:
        """A convolution has either a bias or a batch norm, which the runtime folds into it."""
        filters, channels, side, _ = self._weights[f'{name}.weight'].shape
        parts = ['weight'] if norm else ['weight', 'bias']
        x = self.add(
            'Conv',
            x,
            *(self._constant(f'{name}.{part}') for part in parts),
            strides=[stride] * 2,
            pads=[side // 2] * 4,
            group=filters if channels == 1 else 1,
        )
        if not norm:
            return x
        parts = ['weight', 'bias', 'running_mean', 'running_var']
        return self.add('BatchNormalization', x, *(self._constant(f'{norm}.{p}') for p in parts))

    def block(self, given: str, name: str, stride: int, activation: str) -> str:
        """An inverted residual: expand, filter each channel, squeeze and excite, project."""
        x, weights = given, self._weights
        expands = f'{name}.conv_pwl.weight' in weights
        norms = (f'{name}.bn{number}' for number in (1, 2, 3))
        if expands:
            x = self.add(activation, self.convolve(x, f'{name}.conv_pw', next(norms)))
        x = self.add(activation, self.convolve(x, f'{name}.conv_dw', next(norms), stride))
        if f'{name}.se.conv_reduce.weight' in weights:
            gate = self.convolve(self.add('GlobalAveragePool', x), f'{name}.se.conv_reduce')
            gate = self.convolve(self.add('Relu', gate), f'{name}.se.conv_expand')
            x = self.add('Mul', x, self.add('HardSigmoid', gate, alpha=1 / 6))
        x = self.convolve(x, f'{name}.conv_pwl' if expands else f'{name}.conv_pw', next(norms))
        # The first block of each stage changes the shape.
        return x if name.endswith('.0') else self.add('Add', x, given)


if __name__ == '__main__':
    try:
        make_file(Path(sys.argv[1]))
    except ModuleNotFoundError as error:
        sys.exit(missing_library(error))
    except RobotLearningError as error:
        sys.exit(str(error))
