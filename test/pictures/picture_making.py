"""Pictures, and an encoder of a dozen outputs. The `camera` extra is imported only when used."""

import io

import numpy as np
from recordings.bag_making import build, header

COLOURS = {'mug': (200, 40, 40), 'leaf': (40, 200, 40), 'sea': (40, 40, 200)}


def write_encoder(path, parts=2, shape=(1, 3, 8, 8), kind='FLOAT', pooled=True):
    """It gives the mean of each colour in each of `parts` by `parts` squares."""
    from onnx import TensorProto, helper, save

    order = [0, 3, 1, 2] if shape[-1] == 3 else [0, 1, 2, 3]
    side = [8 // parts] * 2
    nodes = [
        helper.make_node('Cast', ['x'], ['floats'], to=TensorProto.FLOAT),
        helper.make_node('Transpose', ['floats'], ['planes'], perm=order),
        helper.make_node('AveragePool', ['planes'], ['means'], kernel_shape=side, strides=side),
        helper.make_node('Flatten' if pooled else 'Identity', ['means'], ['y']),
    ]
    inputs = [helper.make_tensor_value_info('x', getattr(TensorProto, kind), shape)]
    outputs = [helper.make_tensor_value_info('y', TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, 'means', inputs, outputs)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid('', 14)], ir_version=7), path)
    return str(path)


def shown(name, random):
    """A thing of one colour, in uneven light."""
    light = np.kron(random.normal(0, 10, (2, 2, 3)), np.ones((8, 12, 1)))
    return np.clip(COLOURS[name] + light, 0, 255).astype(np.uint8)


def file_bytes(pixels, kind='PNG', **options):
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def image(time, pixels):
    height, width, _ = pixels.shape
    fields = height, width, 'rgb8', 0, 3 * width, pixels.ravel()
    return build('sensor_msgs/Image', header(time), *fields)


def compressed(time, pixels):
    data = np.frombuffer(file_bytes(pixels), np.uint8)
    return build('sensor_msgs/CompressedImage', header(time), 'png', data)
