"""Model files written by earlier releases still open, answer as they did, and learn."""

import json
import re

import pytest
from fixtures.own_types import OWN_TYPES
from fixtures.playing import make_rows, through_api, through_engine
from fixtures.records import (
    FILES,
    FOLDER,
    assert_as_recorded,
    document_of,
    name_of,
    record_of,
    types_of,
)

from robot_learning import Pipeline
from robot_learning.pipeline.trainer import Trainer


@pytest.fixture
def path(request):
    with types_of(request.param):
        yield request.param


def cases():
    """Each file goes through the engine, and through the API unless it answers episodes."""
    return [
        pytest.param(path, way, id=f'{name_of(path)}-{way}')
        for path in FILES
        for way in ('api', 'engine')
        if way in record_of(path)
    ]


def learning_cases():
    """Those that have most to lose: migrated files, and those saved in the middle of a job."""
    wanted = {'engine': ('format_[12]/*', '*_in_*'), 'api': ('format_1/*',)}
    return [case for case in cases() if any(map(case.values[0].match, wanted[case.values[1]]))]


def test_the_files_hold_every_class_of_format_1():
    built_in = (FOLDER / 'format_1' / 'classes.txt').read_text().split()
    own = [f'fixtures.own_types.{kind.__name__}' for kind in OWN_TYPES.values()]
    assert len(built_in) == 71
    documents = json.dumps([document_of(path) for path in FOLDER.glob('format_1/*.npz')])
    assert set(re.findall(r'"class": "([\w.]+)", "state"', documents)) == {*built_in, *own}


def play(way, pipeline, settings, rows, *, learning):
    if way == 'engine':
        return through_engine(pipeline, settings, rows, learning=learning)
    if learning:
        # `replay --frozen --save` wrote its flag into format 1.
        pipeline.set({'learning': True})
    return through_api(pipeline, rows, learning=learning)


@pytest.mark.parametrize(('path', 'way'), cases(), indirect=['path'])
def test_it_answers_as_it_did(path, way):
    record = record_of(path)
    found = play(way, Pipeline.load(path), record['settings'], record['rows'], learning=False)
    assert_as_recorded(found, record[way], path)


@pytest.mark.parametrize(
    'path', [path for path in FILES if path.match('format_[12]/*')], ids=name_of, indirect=True
)
def test_only_calibration_changes_the_probabilities_and_deviations(path, monkeypatch):
    monkeypatch.setattr(Trainer, 'calibrate', lambda trainer: None)
    record = record_of(path)
    way = 'api' if 'api' in record else 'engine'
    found = play(way, Pipeline.load(path), record['settings'], record['rows'], learning=False)
    assert_as_recorded(found, record[way], path, calibrated=False)


@pytest.mark.parametrize('name', ['format_1/every_model.npz', 'format_2/gaussians.npz'])
def test_an_older_file_is_calibrated_as_it_opens(name):
    assert Pipeline.load(FOLDER / name).sections()['models']['bayes'].tempering is not None


@pytest.mark.slow
@pytest.mark.parametrize(('path', 'way'), learning_cases(), indirect=['path'])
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
        # A clusterer's values are called after its clusters, also where those have names.
        if told['#label'] is not None and told['#cluster'] is None:
            assert 'new' in map(str.lower, told), model
