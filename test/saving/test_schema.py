"""A file is made of declared parts, each with a version of its own."""

import numpy as np
import pytest
from fixtures.playing import COLUMNS, make_rows, through_api
from fixtures.records import document_of

from robot_learning import Pipeline, RobotLearningError
from robot_learning.features import STAGES
from robot_learning.models import MODELS
from robot_learning.saving import model_file
from robot_learning.saving.document import GROUPS
from robot_learning.saving.state import GAPS, Saved, fields, migration

pytestmark = pytest.mark.slow

TRUTHS = {'inputs': COLUMNS, 'label': 'class', 'targets': ['y']}


@pytest.fixture
def pipeline():
    entries = {'features': ['squeeze'], 'models': ['surface', 'linear']}
    types = {'squeeze.type': 'pca', 'surface.type': 'bayes'}
    pipeline = Pipeline({**TRUTHS, **entries, **types})
    through_api(pipeline, make_rows(40, classes=3, seed=0), learning=True)
    return pipeline


def parts_of(node):
    if isinstance(node, dict) and 'version' in node:
        yield node
    if isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from parts_of(child)


def built_in(name, base=Saved, **declarations):
    return type(name, (base,), {'__module__': 'robot_learning.trial', **declarations})


def part(kind, **state):
    made = kind()
    vars(made).update(state)
    return made


def through_a_file(thing, path, kind=None):
    model_file.write(model_file.snapshot(thing), path)
    return model_file.read(path, kind or type(thing), lambda loaded: None)


def test_a_file_is_keyed_by_entry_and_names_its_arrays(pipeline, tmp_path):
    pipeline.save(tmp_path / 'model.npz')
    document = document_of(tmp_path / 'model.npz')
    assert {*document} == {'stages', 'models', 'decisions', 'memory', 'scores', 'fleet', 'pipeline'}
    assert [*document['models']] == [*document['scores']] == ['surface', 'linear']
    assert document['models']['surface']['type'] == 'bayes'
    stage = document['stages']['squeeze']
    assert (stage['type'], stage['settings']['components']) == ('pca', 0)
    with np.load(tmp_path / 'model.npz') as file:
        row = np.arange(4.0)
        centre, axes = (file[f'stages/squeeze/fitted/{name}'] for name in ('centre', 'axes'))
    np.testing.assert_array_equal((row - centre) @ axes, pipeline.chain.stages[0].transform(row))


@pytest.mark.parametrize(
    'entries',
    [
        *({'features': [name], 'models': ['bayes']} for name in STAGES),
        *({'models': [name]} for name in MODELS),
        {'features': ['kernel'], 'kernel.method': 'nystroem', 'models': ['linear']},
        {'models': ['linear', 'logistic'], 'linear.solver': 'rls', 'logistic.solver': 'lbfgs'},
        {'models': ['auto', 'mlp'], 'auto.task': 'regress', 'mlp.task': 'regress'},
    ],
    ids=lambda entries: '-'.join([*entries.get('features', ()), *entries['models']]),
)
@pytest.mark.filterwarnings('ignore::UserWarning')
def test_an_untaught_model_is_saved_and_learns_as_if_it_had_not_been(entries, tmp_path):
    new = Pipeline({**TRUTHS, **entries})
    new.save(tmp_path / 'model.npz')
    loaded, rows = Pipeline.load(tmp_path / 'model.npz'), make_rows(20, classes=3, seed=0, run=2)
    assert through_api(loaded, rows, learning=True) == through_api(new, rows, learning=True)


def test_an_attribute_that_is_not_declared_cannot_be_saved(pipeline):
    pipeline.heads[0].model.hunch = 1
    with pytest.raises(TypeError, match='does not declare hunch'):
        model_file.snapshot(pipeline)


def test_a_file_that_lacks_a_field_of_any_part_is_refused(pipeline, tmp_path):
    snapshot, random = model_file.snapshot(pipeline), np.random.default_rng(0)
    groups = [
        node[name] for node in parts_of(snapshot.document) for name in GROUPS[1:] if name in node
    ]
    assert len(groups) > 20
    for group in groups:
        name = random.choice(sorted(group))
        value = group.pop(name)
        model_file.write(snapshot, tmp_path / 'model.npz')
        with pytest.raises(RobotLearningError, match=f'damaged.*lacks {name}'):
            Pipeline.load(tmp_path / 'model.npz')
        group[name] = value


def test_a_snapshot_outlasts_the_learning_of_its_model_and_of_those_restored_from_it(pipeline):
    snapshot, rows = model_file.snapshot(pipeline), make_rows(60, classes=4, seed=1)
    pipeline.clear_stream()
    wanted = through_api(pipeline, rows, learning=True)
    for _ in range(2):
        assert through_api(model_file.restore(snapshot, Pipeline), rows, learning=True) == wanted


def test_only_a_declaration_allows_gaps(tmp_path):
    kind, gaps = built_in('Range', saved=fields('low', unseen=GAPS)), np.array([np.nan, np.inf])
    loaded = through_a_file(part(kind, low=np.ones(2), unseen=[gaps]), tmp_path / 'a.npz')
    np.testing.assert_array_equal(loaded.unseen, [gaps])
    with pytest.raises(RobotLearningError, match='not finite at pipeline/state/low'):
        through_a_file(part(kind, low=gaps, unseen=None), tmp_path / 'a.npz')


def test_each_part_is_migrated_from_its_own_version_whatever_its_class_is_called(tmp_path):
    old_wheel = built_in('OldWheel', saved=fields('inches'))
    old_cart = built_in('OldCart', saved=fields(front=old_wheel))
    round_thing = built_in('Round', saved=fields('radius'))
    wheel = built_in('Wheel', round_thing, saved=fields('width'))
    cart = built_in('Cart', saved=fields(wheels=wheel))
    migration(cart, to=1)(lambda state: state.update(wheels=[state.pop('front')]))
    migration(wheel, to=1)(lambda state: state.update(width=state['radius'] / 4))
    migration(round_thing, to=1)(lambda state: state.update(radius=state.pop('inches') / 2))

    path = tmp_path / 'cart.npz'
    loaded = through_a_file(part(old_cart, front=part(old_wheel, inches=16)), path, cart)
    assert vars(loaded.wheels[0]) == {'radius': 8, 'width': 2}
    model_file.write(model_file.snapshot(loaded), path)
    migration(round_thing, to=2)(lambda state: state.update(radius=state['radius'] * 25))
    assert vars(model_file.read(path, cart, id).wheels[0]) == {'radius': 200, 'width': 2}
    with pytest.raises(RobotLearningError, match='Upgrade robot_learning'):
        model_file.read(path, old_cart, id)
