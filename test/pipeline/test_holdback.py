"""Contradictions are held back and named, and all else is learned as before."""

import numpy as np
import pytest
from fleet.fleet_support import CENTRES, Fleet
from learning_support import pipeline_of

from robot_learning import Pipeline, RobotLearningError
from robot_learning.pipeline.intake.class_judge import CONTRADICTS, UNSURE
from robot_learning.pipeline.intake.held import CLASS
from robot_learning.pipeline.taught import Taught
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow


def ground(name, count, seed=0):
    return np.random.default_rng([seed, count]).normal(CENTRES[name], size=(count, 2))


def teach(pipeline, rows, label):
    return pipeline.step_many(rows, labels=[label] * len(rows))


def knowing(*names, models=('bayes', 'logistic'), **settings):
    pipeline = pipeline_of(models, targets=[], **settings)
    for name in names:
        teach(pipeline, ground(name, 400), name)
    return pipeline


def recalls(pipeline, name):
    columns = clone(pipeline).predict_many(ground(name, 200, seed=9)).columns
    return [answers['label'].count(name) / 200 for answers in columns.values()]


def named(pipeline):
    return [(each.kind, each.name) for each in pipeline.held_back()]


@pytest.mark.parametrize('answers', [True, False])
def test_a_label_that_is_left_on_leaves_the_other_classes_as_they_were(answers):
    pipeline = knowing('snow', 'sand', 'tile')
    pipeline.want_answers(answers)
    teach(pipeline, np.vstack((ground('snow', 900, 1), ground('sand', 300, 1))), 'tile')
    pipeline.want_answers(True)
    (held,) = pipeline.held_back()
    assert (held.name, held.ongoing) == ('tile', True) and "looked like 'snow'" in held.text
    assert held.text in pipeline.data_troubles(recent=True)
    assert held.samples + pipeline.class_counts()['tile'] == pytest.approx(1600, abs=30)
    assert held.samples > 1100
    assert min(recalls(pipeline, 'snow') + recalls(pipeline, 'sand')) >= 0.98

    taught = pipeline.class_counts()['tile']
    teach(pipeline, ground('tile', 300, 1), 'tile')
    assert pipeline.class_counts()['tile'] == pytest.approx(taught + 300, abs=30)
    assert not pipeline.held_back()[0].ongoing


def test_a_label_is_still_watched_after_a_long_first_stop_was_taken_back():
    pipeline = knowing(models=['bayes'])
    stop = np.random.default_rng(0).normal(CENTRES['snow'], 0.01, (3000, 2))
    rows = np.vstack((stop, ground('snow', 400), ground('tile', 400), ground('snow', 400, 1)))
    pipeline.step_many(rows, labels=['snow'] * 3400 + ['tile'] * 800, times=np.arange(4200) / 20)
    assert pipeline.class_counts()['snow'] < 450
    assert named(pipeline) == [('class', 'tile')]


def test_what_was_meant_is_learned_after_a_restart_and_is_doubted_no_more(tmp_path):
    pipeline = knowing('snow', 'tile')
    teach(pipeline, ground('snow', 500, 1), 'tile')
    pipeline.save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    with pytest.raises(RobotLearningError, match="Nothing of 'snow'"):
        pipeline.learn_held_back('snow')
    assert pipeline.learn_held_back('Tile') > 400
    teach(pipeline, ground('snow', 300, 2), 'tile')
    assert (pipeline.class_counts(), named(pipeline)) == ({'snow': 400, 'tile': 1200}, [])


def test_what_is_held_follows_a_rename_and_goes_with_its_class():
    pipeline = knowing('snow', 'tile')
    teach(pipeline, ground('snow', 200, 1), 'tile')
    pipeline.rename('tile', 'floor')
    assert named(pipeline) == [('class', 'floor')]
    pipeline.forget('floor')
    assert named(pipeline) == []


@pytest.mark.parametrize('slips', [1, 2])
def test_a_stray_label_takes_no_answers_unless_it_is_meant(slips):
    pipeline = knowing('snow', 'tile')
    teach(pipeline, ground('tile', slips) / 2, 'oops')
    teach(pipeline, ground('tile', 200, 1), 'tile')
    assert min(recalls(pipeline, 'tile')) == 1 and named(pipeline) == [('class', 'oops')]
    assert pipeline.learn_held_back('oops') == slips
    teach(pipeline, ground('tile', 300, 2), 'tile')
    assert (pipeline.class_counts()['oops'], named(pipeline)) == (slips, [])


def test_a_rare_class_is_kept_if_it_lies_apart_or_is_taught_again():
    pipeline = knowing('snow', 'tile')
    teach(pipeline, ground('ice', 1), 'ice')
    for seed in range(5):
        teach(pipeline, ground('tile', 1, seed) / 2, 'crack')
        teach(pipeline, ground('tile', 300, seed), 'tile')
    assert pipeline.class_counts() == {'snow': 400, 'tile': 1900, 'ice': 1, 'crack': 5}
    assert recalls(pipeline, 'ice')[0] > 0.8 and named(pipeline) == []


def test_what_waited_in_doubt_is_learned_when_the_label_ends_and_the_robot_parks():
    pipeline = knowing(models=['bayes'])
    parked = np.random.default_rng(0).normal(0, 1e-4, (3000, 2))
    rows = np.vstack((ground('snow', 900), ground('tile', 900), ground('snow', 150, 1), parked))
    labels = ['snow'] * 900 + ['tile'] * 1050 + [None] * 3000
    pipeline.step_many(rows, labels=labels, times=np.arange(len(rows)) / 50)
    assert pipeline.class_counts() == {'snow': 900, 'tile': 1050}


def wearing(count=3000):
    return ground('tile', count, 1) + np.linspace(0, 1, count)[:, None] * CENTRES['snow']


@pytest.mark.parametrize(
    ('rows', 'label', 'settings'),
    [
        (ground('snow', 600, 1), 'slush', {}),
        (ground('snow', 600, 1) + 1.5, 'slush', {}),
        (ground('ice', 600, 1), 'tile', {}),
        (wearing(), 'tile', {}),
        (np.vstack((ground('snow', 15, 1), ground('tile', 100, 1))), 'tile', {}),
        (ground('snow', 600, 1), 'tile', {'options': {'hold_back': False}}),
    ],
    ids=['same', 'overlapping', 'new ground', 'wear', 'brief', 'turned off'],
)
def test_all_else_is_learned(rows, label, settings):
    pipeline = knowing('snow', 'tile', models=['bayes'], **settings)
    teach(pipeline, rows, label)
    assert (pipeline.samples_learned, named(pipeline)) == (800 + len(rows), [])


def heater(count, seed=0, width=1):
    random = np.random.default_rng(seed)
    rows = random.uniform(0, 2, (count, width))
    return rows, 30 + 5 * rows[:, 0] + random.normal(0, 0.1, count)


def regressor(width=1, **settings):
    return pipeline_of(['linear'], width, linear={'solver': 'rls'}, **settings)


def error(pipeline, width=1):
    rows, targets = heater(200, 9, width)
    values = clone(pipeline).predict_many(rows).columns['linear']['values']
    return np.sqrt(np.mean((np.ravel(values) - targets) ** 2))


def now_and_then(share, first=0):
    return first + np.flatnonzero(np.random.default_rng(1).random(1500 - first) < share)


@pytest.mark.parametrize(
    ('code', 'places', 'width'),
    [
        (-127, now_and_then(0.02), 1),
        (-127, now_and_then(0.2), 12),
        (0, now_and_then(0.02, first=500), 12),
        (25, now_and_then(0.02), 1),
        (65535, range(400, 1000), 1),
        (35, range(400, 600), 12),
    ],
)
def test_error_codes_are_not_learned(code, places, width):
    rows, targets = heater(1500, width=width)
    targets[list(places)] = code
    pipeline = regressor(width)
    pipeline.step_many(rows, targets=targets)
    assert error(pipeline, width) < 0.12
    (held,) = pipeline.held_back()
    assert (held.kind, held.name) == ('column', 'y') and f'({code})' in held.text


def test_a_code_that_was_meant_is_learned():
    rows, targets = heater(1500)
    targets[now_and_then(0.1)] = 0
    pipeline = regressor()
    pipeline.step_many(rows, targets=targets)
    assert pipeline.learn_held_back('y') > 120
    pipeline.step_many(rows, targets=targets)
    assert error(pipeline) > 3 and named(pipeline) == []


@pytest.mark.parametrize(
    ('change', 'width'),
    [('payload', 1), ('coarse payload', 12), ('off', 1), ('off', 12), ('saturated', 1)],
)
def test_real_targets_that_jump_or_repeat_are_learned(change, width):
    rows, targets = heater(1500, width=width)
    late = np.arange(1500) > 700
    targets = {
        'payload': targets + 30 * late,
        'coarse payload': np.round(targets + 30 * late),
        'off': np.where(rows[:, 0] < 0.4, 0, targets),
        'saturated': np.minimum(targets, 38),
    }[change]
    pipeline, trusting = regressor(width), regressor(width, options={'hold_back': False})
    for each in pipeline, trusting:
        each.step_many(rows, targets=targets)
    assert (pipeline.samples_learned, named(pipeline)) == (trusting.samples_learned, [])


def test_blocks_and_restarts_change_nothing():
    rows = np.vstack([ground(name, 250) for name in ('snow', 'tile', 'snow', 'tile')])
    labels, targets = ['snow'] * 250 + ['tile'] * 750, rows.sum(axis=1) + np.sin(range(1000)) / 9
    targets[::40] = -40
    whole, single = pipeline_of(['bayes', 'linear']), pipeline_of(['bayes', 'linear'])
    answers = []
    for number, (row, label, target) in enumerate(zip(rows, labels, targets)):
        answers.append(single.step(row, label=label, targets=[target]))
        single = single if number % 97 else clone(single)
    assert whole.step_many(rows, labels=labels, targets=targets) == answers
    assert whole.held_back() == single.held_back()
    assert sorted(named(whole)) == [('class', 'tile'), ('column', 'y')]


def heaters():
    settings = {'targets': ['y'], 'linear': {'solver': 'rls'}}
    return Fleet('ab', models=['linear'], settings=settings)


@pytest.mark.parametrize('first', ['a', 'b'])
@pytest.mark.parametrize('fault', [lambda y: 1000 * y, lambda y: 0 * y, lambda y: 0 * y + 35])
def test_a_peer_with_a_wrong_target_leaves_the_error_as_it_was(fault, first):
    fleet = heaters()
    for robot in sorted('ab', key=lambda robot: robot != first):
        rows, targets = heater(400, ord(robot), 2)
        fleet[robot].step_many(rows, targets=fault(targets) if robot == 'b' else targets)
        fleet.run(4)
    assert error(fleet['a'], 2) < 0.12
    assert named(fleet['a']) == [('peer', 'b')]


def test_a_peer_with_the_same_jolts_as_the_robot_is_learned():
    fleet = heaters()
    for robot in 'ab':
        (rows, targets), random = heater(600, ord(robot), 2), np.random.default_rng(ord(robot))
        jolts = (random.random(600) < 0.15) * random.normal(0, 20, 600)
        fleet[robot].step_many(rows, targets=np.ravel(targets) + jolts)
        fleet.run(4)
    assert [named(fleet[robot]) for robot in 'ab'] == [[], []]
    assert fleet['a'].samples_learned > 1150


@pytest.mark.parametrize(('contradictions', 'held'), [(140, False), (190, True)])
def test_long_doubt_between_close_classes_goes_the_way_that_it_leans(contradictions, held):
    pipeline = knowing('snow', models=['bayes'])
    teach(pipeline, ground('snow', 400, 2) + 1.5, 'slush')
    intake, source, count = pipeline.intake, (CLASS, ('slush',)), 850
    intake.flush()
    intake.judges.for_label(0, pipeline.memory)
    samples = Taught.of(ground('snow', count, 1), [('slush',)] * count, np.zeros((count, 0)))
    verdicts = [(CONTRADICTS if n < contradictions else UNSURE, 'snow') for n in range(count)]
    passed = intake.held.weigh(source, samples, verdicts, 25, intake.judges, pipeline.memory)
    assert len(passed + intake.held.close(source)) == (24 if held else count)


def test_a_peer_that_has_been_elsewhere_is_learned():
    fleet = heaters()
    for robot, shift in ('a', 0), ('b', 4):
        rows = heater(300, shift, 2)[0] + shift
        fleet[robot].step_many(rows, targets=rows[:, 0] ** 3)
    fleet.run(5)
    assert [fleet[robot].samples_learned for robot in 'ab'] == [600, 600]


@pytest.fixture
def mislabelled():
    fleet = Fleet('ab')
    fleet.start('a', knowing('snow', 'tile', models=['bayes']))
    fleet.teach('b', 'snow', 600, label='tile')
    fleet.run(6)
    return fleet


def test_a_peers_wrong_label_is_held_until_it_is_meant(mislabelled):
    pipeline = mislabelled['a']
    assert recalls(pipeline, 'snow') == [1] and named(pipeline) == [('peer', 'b')]
    assert pipeline.class_counts()['tile'] < 420
    pipeline.learn_held_back('b')
    mislabelled.teach('b', 'snow', 100, label='tile')
    mislabelled.run(3)
    assert (pipeline.class_counts(), named(pipeline)) == ({'snow': 400, 'tile': 1100}, [])


def test_a_peer_that_corrects_its_label_is_learned(mislabelled):
    mislabelled['b'].rename('tile', 'snow')
    mislabelled.run(4)
    assert named(mislabelled['a']) == [] and mislabelled['a'].class_counts()['snow'] >= 600


def test_a_peer_that_is_dropped_is_held_no_more(mislabelled):
    mislabelled.members['a'].drop('b')
    assert named(mislabelled['a']) == []
