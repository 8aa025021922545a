"""Model files written by earlier releases still open, answer as they did, and learn."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from fixtures.own_types import OWN_TYPES, NearestMean
from fixtures.playing import through_api, through_engine

from robot_learning import Pipeline, register
from robot_learning.features import STAGES
from robot_learning.models import MODELS

FOLDER = Path(__file__).parents[1] / 'fixtures'
FILES = sorted(FOLDER.glob('format_*/*.npz'))
CLASSES = ['tile', 'grass', 'sand', 'new']

every_file = pytest.mark.parametrize('path', FILES, ids=lambda p: f'{p.parent.name}-{p.stem}')


@pytest.fixture(autouse=True)
def _own_types(request):
    """Register what the file's owner had, and take it away afterwards."""
    before = [(registry, dict(registry)) for registry in (STAGES, MODELS)]
    if 'own_types' in request.node.name:
        for name, kind in OWN_TYPES.items():
            register(name, kind)
    if 'own_names' in request.node.name:
        register('trees', NearestMean)
    yield
    for registry, content in before:
        registry.clear()
        registry.update(content)


def document_of(path):
    with np.load(path) as archive:
        return archive['document'].tobytes().decode()


def record_of(path):
    """Return the settings, some rows, and what the release answered through the API and engine."""
    record = json.loads(path.with_suffix('.json').read_text())
    if 'answers' not in record:
        return record
    # The three oldest records hold only the API's last answers, to rows one second apart.
    answers = [
        {model: dict(zip(*told)) for model, told in each.items()} for each in record['answers']
    ]
    saved = json.loads(document_of(path))['state']['settings']['dict']
    return {
        'settings': {name: v['tuple'] if isinstance(v, dict) else v for name, v in saved},
        'rows': [[*row, float(time), '0', row[0]] for time, row in enumerate(record['rows'])],
        'api': answers,
        'engine': answers,
    }


def assert_as_recorded(found, recorded):
    """A later release may tell more, but nothing else."""
    assert len(found) >= len(recorded)
    for answers, wanted in zip(found[-len(recorded) :], recorded):
        for model, told in wanted.items():
            if told is None:
                assert answers[model] is None
            else:
                told = {name: value for name, value in told.items() if value is not None}
                now = {name: answers[model][name] for name in told}
                assert now == pytest.approx(told, abs=1e-6), model


def lesson(count, period):
    """Return rows like those that the files were taught, with one more class."""
    random = np.random.default_rng(1)
    numbers = np.repeat(random.integers(4, size=count // 10), 10)
    rows = np.abs(random.normal(size=(count, 4))) + 2 * np.eye(4)[numbers]
    return [
        [*x, 1000 + n * period, CLASSES[number], x[0] - x[1] + 0.1 * x[2] * x[3]]
        for n, (x, number) in enumerate(zip(rows.tolist(), numbers))
    ]


def test_the_files_hold_every_class_of_format_1():
    documents = ''.join(map(document_of, FOLDER.glob('format_1/*.npz')))
    held = set(re.findall(r'"class": "([\w.]+)", "state"', documents))
    built_in = (FOLDER / 'format_1' / 'classes.txt').read_text().split()
    own = [f'fixtures.own_types.{kind.__name__}' for kind in OWN_TYPES.values()]
    assert len(built_in) == 71
    assert held == {*built_in, *own}


@every_file
def test_the_api_answers_as_it_did(path):
    record = record_of(path)
    found = through_api(Pipeline.load(path), record['rows'], learning=False)
    assert_as_recorded(found, record['api'])


@every_file
def test_a_frozen_engine_answers_as_it_did(path):
    record = record_of(path)
    found = through_engine(Pipeline.load(path), record['settings'], record['rows'], learning=False)
    assert_as_recorded(found, record['engine'])


@every_file
@pytest.mark.parametrize('way', ['api', 'engine'])
def test_learning_goes_on_and_is_saved(path, way, tmp_path):
    record, pipeline = record_of(path), Pipeline.load(path)
    period = record['rows'][1][4] - record['rows'][0][4]
    rows = lesson(160, period)
    taught, asked = rows[:150], rows[150:]
    if way == 'engine':
        through_engine(pipeline, record['settings'], taught, learning=True)
    else:
        # `replay --frozen --save` wrote its flag into format 1.
        pipeline.set({'learning': True})
        through_api(pipeline, taught, learning=True)
    pipeline.save(tmp_path / 'model.npz')

    before = through_api(Pipeline.load(path), asked, learning=False)[-1]
    after = through_api(Pipeline.load(tmp_path / 'model.npz'), asked, learning=False)[-1]
    for model, told in after.items():
        assert told is not None and told != before[model], model
        if told['#label'] is not None:
            assert 'new' in map(str.lower, told), model
