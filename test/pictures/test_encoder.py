import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import reference_mobilenet
from pictures.picture_making import write_encoder

from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.pictures import mobilenet
from robot_learning.pictures.eye import Eye
from robot_learning.stream.wiring import Sight

pytestmark = pytest.mark.slow
# Red on the left, and blue on the right.
HALVES = np.kron([[[255, 0, 0], [0, 0, 255]]], np.ones((8, 4, 1))).astype(np.uint8)


def load(file='', scaling='0..1'):
    return Eye(Sight(str(file), scaling)).encoder


def test_the_default_is_mobilenet_wherever_its_file_is_copied(tmp_path):
    from onnx import load as load_graph
    from onnx import save
    from sklearn.datasets import load_sample_image

    from robot_learning.pictures.encoder import Encoder

    default, photo = Encoder(), load_sample_image('china.jpg')[60:284, 80:304]
    pooled = reference_mobilenet.forward(mobilenet.download(tmp_path), photo)
    assert default.encode(photo) == pytest.approx(reference_mobilenet.embedding(pooled), abs=1e-3)
    assert Encoder(shutil.copy(default.path, tmp_path / 'copy.onnx')).name == default.name

    graph = load_graph(default.path)
    next(node for node in graph.graph.node if node.op_type == 'HardSwish').op_type = 'Relu'
    save(graph, default.path)
    with pytest.raises(RobotLearningError, match='known answer'):
        Encoder()


def test_with_no_internet_it_says_which_file_to_copy(monkeypatch, tmp_path):
    from robot_learning.pictures.encoder import Encoder

    monkeypatch.setenv('HF_HUB_OFFLINE', '1')
    monkeypatch.setenv('HF_HUB_CACHE', str(tmp_path / 'empty'))
    with pytest.raises(RobotLearningError, match=r'copy .*mobilenetv3_small\.onnx'):
        Encoder()


@pytest.mark.parametrize(
    ('options', 'scaling', 'expected'),
    [
        ({}, '0..1', [0.5, 0, 0.5]),
        ({}, '-1..1', [0, -1, 0]),
        ({}, 'imagenet', [0.015 / 0.229, -0.456 / 0.224, 0.094 / 0.225]),
        ({'shape': ('batch', 8, 8, 3), 'kind': 'UINT8'}, 'imagenet', [127.5, 0, 127.5]),
        ({'shape': (1, 3, 'height', 'width'), 'pooled': False}, '0..1', [0.5, 0, 0.5]),
    ],
)
def test_a_users_file_in_the_usual_layouts(tmp_path, options, scaling, expected):
    encoder = load(write_encoder(tmp_path / 'own.onnx', parts=1, **options), scaling)
    assert encoder.encode(HALVES) == pytest.approx(expected, abs=0.01)


def test_nothing_outside_the_region_counts(encoder):
    assert load(encoder).encode(HALVES, (0.5, 0, 1, 0.5)).tolist() == [0] * 8 + [1] * 4


@pytest.mark.parametrize('region', [[0, 0, 320, 240], [0.5, 0, 0.5, 1], [0, 1], 'left'])
def test_a_wrong_region_is_refused(region):
    with pytest.raises(RobotLearningError, match='shares of the picture'):
        Options(region=region)


def test_the_name_follows_the_weights_and_the_scaling(tmp_path, encoder):
    copy, other = shutil.copy(encoder, tmp_path / 'copy'), write_encoder(tmp_path / 'other', 4)
    assert load(copy).name == load(encoder).name
    assert len({load(encoder).name, load(encoder, '-1..1').name, load(other).name}) == 3


def test_the_name_follows_weights_that_are_in_another_file(tmp_path, encoder):
    import onnx

    def name_with(gain):
        model, path = onnx.load(encoder), tmp_path / str(gain) / 'own.onnx'
        model.graph.node[-1].output[0] = 'flat'
        model.graph.node.append(onnx.helper.make_node('Mul', ['flat', 'gain'], ['y']))
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.full(12, gain, 'f4'), 'gain')
        )
        path.parent.mkdir()
        onnx.save(model, path, save_as_external_data=True, location='w.bin', size_threshold=0)
        return load(path).name

    assert name_with(1) != name_with(2)


def test_what_is_no_encoder_is_refused(tmp_path):
    (text := tmp_path / 'text.onnx').write_text('version https://git-lfs')
    for file, words in (
        (tmp_path / 'absent.onnx', 'is no file'),
        (text, 'Cannot run'),
        (write_encoder(tmp_path / 'wide.onnx', shape=(1, 5, 8, 8)), 'must take one picture'),
    ):
        with pytest.raises(RobotLearningError, match=words):
            load(file)


def test_the_runtime_leaves_no_id_behind(tmp_path, encoder):
    (home := tmp_path / 'home').mkdir()
    variables = {**os.environ, 'HOME': str(home), 'XDG_CACHE_HOME': str(home)}
    del variables['ORT_DISABLE_TELEMETRY']
    program = f'from robot_learning.pictures.encoder import Encoder; Encoder({encoder!r})'
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, '-c', program], env=variables, cwd=root, check=True)
    assert not list(home.iterdir())
