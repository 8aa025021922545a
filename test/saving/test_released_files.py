"""Model files written by earlier releases still open, answer as they did, and learn."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from fixtures.own_types import OWN_TYPES, NearestMean
from fixtures.playing import make_rows, through_api, through_engine

from robot_learning import Pipeline, register
from robot_learning.features import STAGES
from robot_learning.models import MODELS

FOLDER = Path(__file__).parents[1] / 'fixtures'
FILES = sorted(FOLDER.glob('format_*/*.npz'))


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


def classes_in(folder):
    documents = ''.join(map(document_of, (FOLDER / folder).glob('*.npz')))
    return set(re.findall(r'"class": "([\w.]+)", "state"', documents))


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


def cases(api_for='format_*/*'):
    """Each file goes through the engine, and through the API unless it answers episodes."""
    return [
        pytest.param(path, way, id=f'{path.parent.name}-{path.stem}-{way}')
        for path in FILES
        for way in ('api', 'engine')
        if way in record_of(path) and (way == 'engine' or path.match(api_for))
    ]


def assert_as_recorded(found, recorded, tolerance):
    """A later release may tell more, but nothing else."""
    assert len(found) >= len(recorded)
    for answers, wanted in zip(found[-len(recorded) :], recorded):
        for model, told in wanted.items():
            if told is None:
                assert answers[model] is None
            else:
                told = {name: value for name, value in told.items() if value is not None}
                now = {name: answers[model][name] for name in told}
                assert now == pytest.approx(told, abs=tolerance), model


def test_the_files_hold_every_class_of_format_1():
    built_in = (FOLDER / 'format_1' / 'classes.txt').read_text().split()
    own = [f'fixtures.own_types.{kind.__name__}' for kind in OWN_TYPES.values()]
    assert len(built_in) == 71
    assert classes_in('format_1') == {*built_in, *own}


def play(way, pipeline, settings, rows, *, learning):
    if way == 'engine':
        return through_engine(pipeline, settings, rows, learning=learning)
    if learning:
        # `replay --frozen --save` wrote its flag into format 1.
        pipeline.set({'learning': True})
    return through_api(pipeline, rows, learning=learning)


@pytest.mark.parametrize(('path', 'way'), cases())
def test_it_answers_as_it_did(path, way):
    record = record_of(path)
    found = play(way, Pipeline.load(path), record['settings'], record['rows'], learning=False)
    # A Gaussian process's deviation differs by 2e-6 between processors.
    assert_as_recorded(found, record[way], 1e-6 if path.match('format_1/*') else 1e-5)


@pytest.mark.run_once
@pytest.mark.parametrize(('path', 'way'), cases(api_for='format_1/*'))
def test_learning_goes_on_and_is_saved(path, way, tmp_path):
    record, pipeline = record_of(path), Pipeline.load(path)
    settings, period = record['settings'], record['rows'][1][4] - record['rows'][0][4]
    # A fault detector tells nothing until it has seen enough to arm.
    count, run = (800, 200) if path.stem == 'unarmed' else (160, 10)
    rows = make_rows(count, classes=4, seed=1, run=run, start=1000.0, period=period)
    play(way, pipeline, settings, rows[:-10], learning=True)
    pipeline.finish()
    pipeline.save(tmp_path / 'model.npz')

    before, after = (
        play(way, Pipeline.load(file), settings, rows[-10:], learning=False)
        for file in (path, tmp_path / 'model.npz')
    )
    for model, told in after[-1].items():
        assert told is not None, model
        assert [each[model] for each in after] != [each[model] for each in before], model
        if told['#label'] is not None:
            assert 'new' in map(str.lower, told), model
