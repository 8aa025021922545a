"""Folders and bags of pictures, through the real commands."""

import base64
import io
import json
import re
import sys

import numpy as np
import pytest
from learning_support import command, write_config
from pictures.picture_making import COLOURS, compressed, file_bytes, image, shown, write_encoder
from recordings.bag_making import build, header, write_bag

from robot_learning import Pipeline
from robot_learning.config.config_file import read_config
from robot_learning.pictures import eye

pytestmark = pytest.mark.slow


@pytest.fixture
def encodings(monkeypatch):
    """The pictures that have been through the network."""
    calls, encode = [], eye.Eye.encode
    monkeypatch.setattr(eye.Eye, 'encode', lambda *both: calls.append(1) or encode(*both))
    return calls


@pytest.fixture
def run(capsys):
    def succeed(*arguments):
        status, out, errors = command(capsys, *arguments)
        assert status == 0, errors
        return json.loads(out) if '--json' in arguments else out

    return succeed


@pytest.fixture
def config(tmp_path, encoder):
    settings = {'inputs': ['cam'], 'label': 'label.data', 'models': ['bayes']}
    return write_config(tmp_path / 'own.yaml', **settings, options={'encoder': encoder})


def write_folder(folder, count, seed=0):
    random = np.random.default_rng(seed)
    for name in COLOURS:
        (folder / name).mkdir(parents=True)
        for number in range(count):
            kind = ('PNG', 'JPEG')[number % 2]
            (folder / name / f'{number}.{kind}').write_bytes(file_bytes(shown(name, random), kind))
    return folder


def drive(message=image, seed=0, seen=lambda name: name, felt=None):
    """Six turns of 2 s, with 20 pictures each and, if anything is felt, 60 rows of numbers."""
    random, messages = np.random.default_rng(seed), []
    for turn, name in enumerate(2 * [*COLOURS]):
        messages.append((2 * turn, '/label', build('std_msgs/String', name)))
        for step in range(60):
            time = 2 * turn + (step + 1) / 31
            if step % 3 == 0:
                messages.append((time, '/cam', message(time, shown(seen(name), random))))
            if felt:
                heat = build('sensor_msgs/Temperature', header(time), felt(name, random), 0)
                messages.append((time + 1e-3, '/probe', heat))
    return messages


def test_folders_teach_a_model_that_reads_bags_and_nothing_is_encoded_twice(
    tmp_path, encoder, run, encodings
):
    teach, config, model = write_folder(tmp_path / 'teach', 8), tmp_path / 'c.yaml', tmp_path / 'm'
    (teach / 'mug' / 'cut.png').write_bytes(b'\x89PNG')
    config.write_text(run('init', teach, '--set', f'options.encoder={encoder}'))
    taught = run('replay', config, teach, '--save', model, '--json')
    assert (taught['rows_used'], taught['skipped']) == (24, {'broken picture': 1})
    (teach / 'mug' / 'cut.png').unlink()
    encodings.clear()
    run('replay', config, teach, '--holdout', 0.25)
    assert not encodings
    for message in (image, compressed):
        bag = write_bag(tmp_path / message.__name__, drive(message))
        flags = '--load', model, '--frozen', '--json', '--remap', 'camera/image_raw:=cam'
        scores = run('replay', config, bag, *flags)['models']['bayes']
        assert (scores['scored'], scores['accuracy']) == (120, 1)
    assert len(encodings) == 240


def test_only_an_excerpts_frames_are_encoded(tmp_path, config, run, encodings):
    bag = write_bag(tmp_path / 'bag', drive())
    assert run('replay', config, bag, '--from', 10, '--json')['rows_used'] == 20
    assert len(encodings) <= 21


def test_bad_frames_are_counted_and_the_size_may_change(tmp_path, config, run):
    messages = drive()
    messages[1][2].step = 5
    messages[5][2].height = 10**6
    messages[6] = *messages[6][:2], image(messages[6][0], np.full((3, 5, 3), COLOURS['mug'], 'u1'))
    summary = run('replay', config, write_bag(tmp_path / 'bag', messages), '--json')
    assert summary['rows_used'] == 118
    assert summary['skipped'] == {'broken picture': 1, 'huge picture': 1}


def test_a_model_keeps_its_encoder_and_refuses_another(tmp_path, config, run, capsys):
    teach, model = write_folder(tmp_path / 'teach', 4), tmp_path / 'model.npz'
    run('replay', config, teach, '--save', model)
    assert Pipeline.load(model).memory.rows.shape[1] == 12
    bare = write_config(
        tmp_path / 'bare.yaml', inputs=['cam'], label='label.data', models=['bayes']
    )
    assert run('replay', bare, teach, '--load', model, '--frozen', '--json')['rows_used'] == 12
    write_encoder(tmp_path / 'means.onnx', shape=('batch', 3, 8, 8))
    status, _, errors = command(capsys, 'replay', config, teach, '--load', model)
    assert status == 1
    assert 'another encoder' in errors


@pytest.mark.parametrize(
    ('seen', 'shaking', 'inputs'),
    [
        (lambda name: name, {}, ['cam']),
        (lambda name: 'mug', {'sea': 30, 'leaf': 900}, ['probe.temperature']),
        (lambda name: name.replace('sea', 'mug'), {'sea': 30}, ['probe.temperature', 'cam']),
    ],
)
@pytest.mark.long
def test_init_takes_what_helps(tmp_path, encoder, run, seen, shaking, inputs):
    def felt(name, random):
        return random.normal(0, shaking.get(name, 1))

    bags = [write_bag(tmp_path / f'bag{n}', drive(seed=n, seen=seen, felt=felt)) for n in range(2)]
    text = run('init', *bags, '--set', f'options.encoder={encoder}', '--effort', 0.02)
    (config := tmp_path / 'config.yaml').write_text(text)
    assert list(read_config(config).options.inputs) == inputs, text


def test_without_the_extra_init_takes_the_numbers(tmp_path, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, 'robot_learning.pictures.encoder', raising=False)
    monkeypatch.setitem(sys.modules, 'onnxruntime', None)
    eye._encoder.cache_clear()
    bag = write_bag(tmp_path / 'bag', drive(felt=lambda name, random: random.normal(len(name))))
    status, out, errors = command(capsys, 'init', bag, '--effort', 0.01)
    assert (status, 'probe.temperature' in out) == (0, True)
    assert re.search('cam is left out.*pip install', errors)


def test_the_report_shows_the_wrong_frames_and_says_so(tmp_path, config, run):
    from PIL import Image

    model, report, messages = tmp_path / 'model.npz', tmp_path / 'report.html', drive(seed=1)
    run('replay', config, write_bag(tmp_path / 'teach', drive()), '--save', model)
    messages[9][2].data = shown('sea', np.random.default_rng(0)).ravel()
    bag = write_bag(tmp_path / 'test', messages)
    run('replay', config, bag, '--load', model, '--frozen', '--report', report)
    page = report.read_text()
    (jpeg,) = re.findall('data:image/jpeg;base64,([^"]*)', page)
    colour = np.mean(Image.open(io.BytesIO(base64.b64decode(jpeg))), axis=(0, 1))
    assert colour == pytest.approx(COLOURS['sea'], abs=20)
    assert 'mug, taken for sea' in page
    assert 'This page holds pictures' in page


def test_a_bag_with_no_readable_frame_names_the_cause(tmp_path, config, capsys):
    messages = drive()[:4]
    for _, _, message in messages[1:]:
        message.encoding = 'rgb565'
    status, _, errors = command(capsys, 'replay', config, write_bag(tmp_path / 'bag', messages))
    assert (status, 'rgb565' in errors) == (1, True)
