"""`auto`, `trees` and `gaussian_process`, as a user meets them."""

import json

import numpy as np
import pytest
from learning_support import accuracy, blobs, names, pipeline_of, teach

from robot_learning import Pipeline
from robot_learning.models import MODELS
from robot_learning.models.ensemble import refitter
from robot_learning.models.ensemble.nearby import Recollection
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow

BUDGET = 0.05


def make(width, targets=0, kind='auto'):
    model = MODELS[kind](names(width), task='regress' if targets else 'classify', budget=BUDGET)
    if targets:
        model.add_outputs([f'y{number}' for number in range(targets)])
    return model


def learn(model, rows, truths, *, finish=True):
    for row, truth in zip(rows, np.asarray(truths).tolist()):
        model.learn(row, truth)
    if finish:
        model.wrap_up()
        while model.advance():
            pass
    return model


def share_right(model, rows, labels):
    return np.mean([model.predict(row).label == label for row, label in zip(rows, labels)])


def answers(model, rows):
    return np.array([model.predict(row).values for row in rows])


def chequers(count, seed):
    rows = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return rows, np.where(rows[:, 0] * rows[:, 1] > 0, 'black', 'white')


def wave(count, seed, noise=0.1):
    random = np.random.default_rng(seed)
    rows = random.uniform(-2, 2, (count, 2))
    return rows, np.sin(2 * rows[:, :1]) + rows[:, 1:] + noise * random.normal(size=(count, 1))


@pytest.mark.parametrize('kind', ['auto', 'trees', 'gaussian_process'])
def test_learns_classes_that_no_line_divides(kind):
    model = learn(make(2, kind=kind), *chequers(300, 0))
    assert share_right(model, *chequers(150, 1)) > 0.9


@pytest.mark.parametrize(
    ('kind', 'most'), [('auto', 0.16), ('trees', 0.4), ('gaussian_process', 0.16)]
)
def test_learns_a_curve_with_honest_deviations(kind, most):
    model = learn(make(2, 1, kind), *wave(300, 0))
    rows, truths = wave(200, 1)
    errors = answers(model, rows) - truths
    deviations = np.array([model.predict(row).deviations for row in rows])
    assert errors.std() < most
    assert np.mean(np.abs(errors) < 2 * deviations) > 0.88
    assert np.median(deviations) < 2 * errors.std()


def test_confidence_matches_accuracy_where_classes_overlap():
    model = learn(make(2), *blobs(400, spread=3))
    rows, labels = blobs(400, spread=3, seed=1)
    right = share_right(model, rows, labels)
    assert right < 0.9
    assert answers(model, rows).max(axis=1).mean() == pytest.approx(right, abs=0.07)


def test_the_held_out_score_is_not_fooled_by_runs():
    """Each run lies in a place of its own, which says nothing about the next."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(32, 4)).repeat(10, axis=0) + 0.01 * random.normal(size=(320, 4))
    summary = learn(make(4), rows, np.tile(['a', 'b'], 16).repeat(10)).summary()
    assert summary == json.loads(json.dumps(summary))
    assert summary['held_out']['score'] < 0.8
    assert set(summary['held_out']['each']) == {'a', 'b'}
    assert sum(summary['experts'].values()) == pytest.approx(1)


def test_a_new_class_is_answered_before_any_refit():
    model = learn(make(2), *blobs(200))
    far = 15 + np.random.default_rng(0).normal(size=(25, 2))
    learn(model, far[:5], ['new'] * 5, finish=False)
    assert share_right(model, far[5:], ['new'] * 20) == 1
    assert share_right(model, *blobs(100, seed=1)) > 0.9


def test_a_few_labels_follow_a_drift_of_all_classes():
    model = learn(make(4), *blobs(300, width=4))
    rows, labels = blobs(130, width=4, seed=1)
    rows += 1.2 * (rows[labels == labels[0]].mean(axis=0) - rows[labels != labels[0]].mean(axis=0))
    assert share_right(model, rows[30:], labels[30:]) < 0.6
    learn(model, rows[:30], labels[:30], finish=False)
    assert share_right(model, rows[30:], labels[30:]) > 0.9
    assert share_right(learn(model, [], []), rows[30:], labels[30:]) > 0.9


def test_a_few_truths_follow_an_offset():
    model = learn(make(2, 1), *wave(300, 0))
    rows, truths = wave(125, 1)
    learn(model, rows[:25], truths[:25] + 3)
    assert np.abs(answers(model, rows[25:]) - truths[25:] - 3).mean() < 0.4


def test_forgetting_and_renaming_take_effect_at_once_and_last():
    rows, labels = blobs(200, classes=4)
    model = learn(make(2), rows, labels)
    gone, old, new, other = model.classes
    model.forget(gone)
    model.rename(old, new)
    model.rename(other, 'renamed')
    kept = labels != gone
    expected = np.where(labels == other, 'renamed', new)[kept]
    for _ in range(2):
        assert model.predict(rows[0]).names == [new, 'renamed']
        assert share_right(model, rows[kept], expected) > 0.9
        learn(model, [], [])
    model.forget(new)
    model.forget('renamed')
    assert model.predict(rows[0]) is None
    assert learn(model, rows[:1], ['fresh']).predict(rows[0]).label == 'fresh'


def test_targets_that_are_seldom_known_together_are_each_learned():
    rows = np.random.default_rng(0).normal(size=(260, 2))
    truths = np.column_stack((2 * rows[:, 0], -rows[:, 1], np.full(260, np.nan)))
    gappy = truths.copy()
    gappy[::2, 0] = gappy[1::2, 1] = np.nan
    found = answers(learn(make(2, 3), rows[:240], gappy[:240]), rows[240:])
    assert found[:, :2] == pytest.approx(truths[240:, :2], abs=0.1)
    assert np.isnan(found[:, 2]).all()


def test_a_target_that_spoke_once_may_leave_the_memory():
    rows = np.random.default_rng(0).normal(size=(3000, 1))
    truths = np.column_stack((rows, np.full(3000, np.nan)))
    truths[0, 1] = 5.0
    found = learn(make(1, 2), rows, truths, finish=False).predict(np.array([0.5])).values
    assert found[0] == pytest.approx(0.5, abs=0.02)
    assert np.isnan(found[1])


def test_few_wide_rows_on_a_large_offset_are_enough():
    rows = np.random.default_rng(0).normal(size=(80, 600))
    rows[::2, :60] += 2
    rows, labels = 101_325 + 1e-3 * rows, np.tile(['high', 'low'], 40)
    model = learn(make(600), rows[:30], labels[:30])
    assert share_right(model, rows[30:], labels[30:]) > 0.95


@pytest.mark.parametrize('targets', [0, 1])
@pytest.mark.long
def test_a_copy_made_at_any_slice_of_a_refit_ends_alike(targets):
    rows, truths = wave(260, 0) if targets else chequers(260, 0)
    whole = learn(make(2, targets), rows[:240], truths[:240], finish=False)
    whole.wrap_up()
    copied, slices = clone(whole), 0
    for step in range(10_000):
        if not whole.advance():
            break
        copied = clone(copied) if step % 25 == 0 else copied
        copied.advance()
        slices += 1
    copied.advance()
    assert slices > 20
    for model in (whole, copied):
        learn(model, rows[240:250], truths[240:250], finish=False)
    assert np.array_equal(answers(clone(copied), rows[250:]), answers(whole, rows[250:]))


def test_it_is_refitted_behind_a_stage_that_changes_and_its_file_opens(tmp_path):
    settings = {'auto': {'budget': BUDGET}}
    pipeline = pipeline_of(settings, width=4, targets=[], features=['scale', 'pca'])
    teach(pipeline, *blobs(300, width=4))
    pipeline.finish()
    pipeline.save(tmp_path / 'model.npz')
    assert accuracy(Pipeline.load(tmp_path / 'model.npz'), 'auto', *blobs(60, 4, seed=1)) > 0.9


def test_a_large_refit_is_left_out_of_the_file_and_begins_again(tmp_path, monkeypatch):
    monkeypatch.setattr(refitter, 'MOST_SAVED_REFIT', 0)
    pipeline = pipeline_of({'auto': {'budget': BUDGET}}, targets=[])
    teach(pipeline, *blobs(300))
    pipeline.trainer.wrap_up()
    pipeline.trainer.advance(learning=False)
    assert pipeline.heads[0].model.refitter.job
    pipeline.save(tmp_path / 'model.npz')
    loaded = Pipeline.load(tmp_path / 'model.npz')
    assert loaded.heads[0].model.refitter.job is None
    teach(loaded, blobs(1)[0])
    assert loaded.heads[0].model.refitter.job


def test_sifting_finds_the_very_nearest_rows():
    rows = np.random.default_rng(0).normal(size=(3000, 5)).cumsum(axis=0)
    known = Recollection(rows, rows[:, :1], np.ones(len(rows)))
    for row in rows[::300] + 0.1:
        nearest = np.square(rows - row).sum(axis=1).argsort()[:24]
        assert known.nearest(row, 24).tolist() == sorted(nearest)


def test_reaching_new_parts_of_a_room_is_no_drift(shared_data):
    table = np.loadtxt(shared_data / 'tables' / 'wall_following.csv', str, delimiter=',')[1:1400]
    pipeline = pipeline_of(['auto'], width=24, targets=[])
    pipeline.step_many(table[:, :24].astype(float), labels=table[:, 24])
    assert pipeline.heads[0].model.refitter.eras == []


def test_a_drift_is_noticed_while_every_sample_is_labelled():
    rows, labels = blobs(700, width=4)
    rows[600:] += 1.2 * (rows[labels == 'class0'].mean(0) - rows[labels != 'class0'].mean(0))
    model = make(4)
    for row, label in zip(rows, labels.tolist()):
        model.learn(row, label)
        for _ in range(20):
            model.advance()
    assert 595 <= model.refitter.eras[0] < 615


def test_a_new_state_that_looks_like_a_drift_costs_no_old_knowledge():
    model = learn(make(2), *chequers(300, 0))
    rows, labels = chequers(120, 2)
    learn(model, rows + np.array([3, 0]), np.where(labels == 'black', 'white', 'black'))
    assert model.refitter.eras
    assert share_right(model, *chequers(150, 1)) > 0.88


def test_a_drift_that_contradicts_the_old_samples_outlasts_the_refit():
    model = learn(make(2), *chequers(300, 0))
    rows, labels = chequers(270, 2)
    labels = np.where(labels == 'black', 'white', 'black')
    learn(model, rows[:120], labels[:120])
    assert share_right(model, rows[120:], labels[120:]) > 0.75


@pytest.mark.filterwarnings('error')
def test_a_column_that_only_had_rounding_dust_may_move():
    rows, truths = wave(200, 0)
    dust = 1e-43 * np.random.default_rng(0).normal(size=(200, 1))
    model = learn(make(3, 1), np.hstack((rows, dust)), truths)
    moved = np.array([[0.5, 0.5, 2.0]])
    assert np.isfinite(answers(learn(model, moved, [[1.3]], finish=False), moved)).all()


@pytest.mark.parametrize('targets', [0, 1])
def test_a_block_is_answered_as_its_rows_are_with_and_without_stand_ins(targets):
    rows, truths = wave(500, 0) if targets else chequers(500, 0)
    model = make(2, targets)
    more = truths[:9] if targets else ['new'] * 9
    for taught, finish in ((truths[:300], False), ([], True), (more, False)):
        learn(model, rows, taught, finish=finish)
        found = model.answer(rows[300:], np.arange(200.0)).predictions()
        assert found == list(map(model.predict, rows[300:]))


@pytest.mark.parametrize('wraps_up', [False, True])
def test_deferred_teaching_fits_once_and_answers_as_soon_as_it_ends(wraps_up):
    model = make(2)
    model.defer_refits(True)
    for row, label in zip(*chequers(300, 0)):
        model.learn(row, str(label))
        assert not model.advance()
    if wraps_up:
        learn(model, [], [])
    model.defer_refits(False)
    assert model.predict(np.zeros(2)) is not None
    assert share_right(learn(model, [], []), *chequers(150, 1)) > 0.9
    assert model.summary()['refits'] == 1


@pytest.mark.parametrize(('lasts', 'misled'), [(12, False), (100, True)], ids=['jolt', 'payload'])
def test_a_regressor_distrusts_its_old_samples_only_after_a_change_that_lasts(lasts, misled):
    rows, truths = wave(250, 0)
    truths[150 : 150 + lasts] += 5
    model = learn(make(2, 1), rows[:150], truths[:150])
    learn(model, rows[150:], truths[150:])
    assert model.refitter.eras
    assert (model.refitter.ensembles[0].trusts.min() < 1) == misled
    rows, truths = wave(100, 1, noise=0)
    # It answers near the level that lasted. The jolt's own samples still pull on the fit.
    assert np.median(np.abs(answers(model, rows) - truths - 5 * misled)) < 1
