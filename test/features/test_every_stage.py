"""Checks that every registered stage must pass."""

import json

import numpy as np
import pytest
from features.stage_driver import correlations, names, run, settle, stream, unexplained

from robot_learning.features import STAGES
from robot_learning.features.base import LearningStage, TemporalStage
from robot_learning.saving import model_file
from robot_learning.saving.state import Saved, clone

pytestmark = pytest.mark.filterwarnings('error::RuntimeWarning')

WIDTH = 4
SMALL = {
    'sectors': {'count': 2},
    'kernel': {'components': 32},
    'kernel_pca': {'landmarks': 24, 'components': 4},
    'dictionary': {'components': 4},
    'nmf': {'components': 4},
}
CASES = {name: (kind, SMALL.get(name, {})) for name, kind in STAGES.items()}
CASES['nmf-anchors'] = STAGES['nmf'], {'components': 4, 'anchors': True}
CASES['kernel-inputs'] = STAGES['kernel'], {'components': 32, 'keep_inputs': True}
for kernel in ('rbf', 'heat'):
    for method in ('landmarks', 'nystroem'):
        settings = {'components': 24, 'kernel': kernel, 'method': method, 'diffusion': 3}
        CASES[f'kernel-{kernel}-{method}'] = STAGES['kernel'], settings


def cases(wanted):
    chosen = [name for name, (kind, _) in CASES.items() if wanted(kind)]
    return pytest.mark.parametrize('case', chosen)


every = cases(lambda kind: True)
memoryless = cases(lambda kind: not issubclass(kind, TemporalStage))
temporal = cases(lambda kind: issubclass(kind, TemporalStage))
learning = cases(lambda kind: issubclass(kind, LearningStage))


def make(case, width=WIDTH, **more):
    kind, settings = CASES[case]
    return kind(names(width), **{**settings, **more})


def data(count, seed=0, width=WIDTH):
    """Non-negative, non-Gaussian and of unequal spread, so that it suits every stage."""
    return np.random.default_rng(seed).exponential(size=(count, width)) * np.arange(1, width + 1)


def snapshot(stage):
    document, arrays = model_file.snapshot(stage)
    return json.dumps(document), [array.tobytes() for array in arrays]


def arrays_in(thing):
    if isinstance(thing, np.ndarray):
        yield thing
    elif isinstance(thing, Saved):
        for name, value in vars(thing).items():
            if not name.startswith('_'):
                yield from arrays_in(value)


def test_the_registry_is_complete():
    assert len(STAGES) == 19


@every
def test_outputs_are_finite_and_named(case):
    stage = make(case)
    outputs = run(stage, data(200))
    assert np.isfinite(outputs).all()
    assert outputs.shape[1] == len(stage.outputs) == len(set(stage.outputs))


@memoryless
def test_transform_changes_nothing_and_a_batch_equals_single_rows(case):
    stage, rows = make(case), data(10, seed=1)
    run(stage, data(100))
    before = snapshot(stage)
    rows.flags.writeable = False
    batch = stage.transform(rows)
    assert not np.shares_memory(batch, rows)
    np.testing.assert_allclose([stage.transform(row) for row in rows], batch, atol=1e-9)
    batch[:] = 0
    assert snapshot(stage) == before


@memoryless
@pytest.mark.parametrize('columns', [[], ['c0', 'c1', 'c3', 'c4']])
def test_a_block_gives_exactly_what_its_rows_give(case, columns):
    stage, rows = make(case, width=6, columns=columns), data(37, seed=1, width=6)
    run(stage, data(100, width=6))
    rows[5, 1] = np.nan
    wanted = np.array([stage.apply(row) for row in rows])
    for block in (rows, np.asfortranarray(rows), rows[:1], rows[:0]):
        np.testing.assert_array_equal(stage.apply_many(block), wanted[: len(block)])


@temporal
def test_history_does_not_alias_a_reused_row(case):
    stage, rows, reused, outputs = make(case), data(200), np.empty(WIDTH), []
    for at, row in enumerate(rows):
        reused[:] = row
        outputs.append(stage.push(at / 50, reused))
        np.testing.assert_array_equal(reused, row)
    np.testing.assert_array_equal([y for y in outputs if y is not None], run(make(case), rows))


@temporal
def test_a_clone_continues_like_a_stage_after_a_gap(case):
    stage = make(case)
    run(stage, data(200))
    copy = clone(stage)
    stage.clear_stream()
    np.testing.assert_array_equal(run(copy, data(200, 1), 4.0), run(stage, data(200, 1), 4.0))


@every
def test_seeds_repeat(case):
    np.testing.assert_array_equal(*(run(make(case, seed=7), data(200)) for _ in range(2)))


@cases(lambda kind: kind is not STAGES['select'])
def test_columns_passes_the_rest_through(case):
    rows = data(200)
    stage = make(case, columns=['c1', 'c3'])
    outputs = run(stage, rows)
    kind, settings = CASES[case]
    alone = run(kind(['c1', 'c3'], **settings), rows[:, [1, 3]])
    assert stage.passed_names == ['c0', 'c2']
    np.testing.assert_allclose(outputs[:, :-2], alone, atol=1e-6)
    assert np.isin(outputs[:, -2], rows[:, 0]).all() and np.isin(outputs[:, -1], rows[:, 2]).all()


@learning
def test_the_output_changes_only_when_a_settle_ends(case):
    stage, probe = stream(make(case), data(100)), data(5, seed=2)
    before = stage.transform(probe)
    for seed in range(2000):
        stage.observe(data(2, seed) + 1)
        np.testing.assert_array_equal(stage.transform(probe), before)
        if stage.settle():
            break
    assert not np.allclose(stage.transform(probe), before)


@learning
def test_cloning_at_every_step_changes_no_number(case):
    def drive(between):
        stage = stream(make(case), data(64))
        for seed in range(2000):
            stage.observe(data(3, seed))
            stage = between(stage)
            if stage.settle():
                break
        return between(stage).transform(data(5))

    np.testing.assert_array_equal(drive(clone), drive(lambda stage: stage))


@learning
def test_state_shares_no_memory(case):
    stage, rows = make(case), data(40)
    stage.observe(rows)
    done = False
    while not done:
        done = stage.settle()
        held = [rows, *arrays_in(stage)]
        assert not any(np.shares_memory(a, b) for at, a in enumerate(held) for b in held[:at])


@learning
def test_state_is_bounded(case):
    stage, sizes = make(case), []
    for count in (3000, 12000):
        stage.observe(data(count))
        sizes.append(sum(map(len, snapshot(settle(stage))[1])))
    assert sizes[0] == sizes[1]


@learning
def test_ready_comes_with_the_last_row_of_the_warmup(case):
    stage = make(case)
    assert not stream(stage, data(stage.warmup - 1), block=1).ready
    assert stream(stage, data(1, seed=1)).ready
    assert np.isfinite(stage.transform(data(5))).all()


@learning
def test_a_restart_follows_the_weighted_memory(case):
    stage, rows = stream(make(case), data(64)), data(400, seed=1) + 50
    stage.settle()
    stage.restart()
    stage.observe(rows, np.random.default_rng(0).uniform(0.5, 20, len(rows)), fresh=False)
    assert stage.rows == 64
    assert not settle(stage).stale()
    assert unexplained(stage.transform(rows), rows).min() < 0.3


@learning
def test_more_of_the_same_data_keeps_the_outputs_lined_up(case):
    stage, probe = stream(make(case), data(1024), block=1024), data(300, seed=1)
    before = stage.transform(probe)
    stage.observe(data(1024, seed=2))
    assert np.median(correlations(before, settle(stage).transform(probe)).diagonal()) > 0.9


@every
@pytest.mark.parametrize('level', [0.0, 9.81])
def test_identical_rows_give_finite_outputs(case, level):
    assert np.isfinite(run(make(case), np.full((300, WIDTH), level))).all()


@learning
def test_duplicate_and_dead_channels_cost_nothing(case):
    rows = np.random.default_rng(0).random((300, WIDTH))
    rows[:, 1], rows[:, 2] = rows[:, 0], 0.0
    assert unexplained(run(make(case), rows), rows[:, [0, 3]]).max() < 0.2


@learning
@pytest.mark.parametrize(('parked', 'half_life'), [(5000, 0), (100_000, 100)])
def test_a_parked_robot_drives_off(case, parked, half_life):
    stage = stream(make(case, half_life=half_life), np.zeros((parked, WIDTH)), block=1000)
    rows = np.random.default_rng(0).random((512, WIDTH)) * [1, 1, 0, 0]
    assert np.abs(stage.transform(rows)).max() < 100
    stream(stage, rows, block=128)
    assert unexplained(stage.transform(rows), rows[:, :2]).max() < 0.25


@learning
def test_large_offsets_keep_their_precision(case):
    time = np.linspace(0, 20, 300)
    rows = np.column_stack((1.7e9 + time, 101325 + 0.01 * np.sin(time)))
    outputs = run(make(case, width=2), rows)
    assert np.isfinite(outputs).all()
    assert unexplained(outputs - outputs.mean(axis=0), time) < 0.1


@learning
def test_the_first_regime_is_not_forgotten(case):
    random = np.random.default_rng(0)
    regimes = [5 * np.eye(WIDTH)[at] + random.random((2000, WIDTH)) for at in range(3)]
    stage = make(case)
    for regime in regimes:
        stream(stage, regime, block=1000)
    outputs = stage.transform(np.concatenate([regime[:100] for regime in regimes]))
    assert unexplained(outputs, np.repeat(np.eye(3), 100, axis=0)).max() < 0.2


@pytest.mark.parametrize(
    ('case', 'name', 'value'),
    [
        ('kernel', 'width', 0.5),
        ('kernel-heat-landmarks', 'diffusion', 10.0),
        ('kernel_pca', 'width', 0.5),
        ('sparse_pca', 'sparsity', 0.0),
        ('dictionary', 'sparsity', 0.5),
        ('nmf', 'sparsity', 0.5),
    ],
)
def test_a_live_setting_takes_effect_at_the_next_settle(case, name, value):
    rows = data(64)
    stage = stream(make(case), rows)
    before = stage.transform(rows)
    stage.settings_changed()
    assert stage.declared()[name].live and not stage.stale()
    setattr(stage, name, value)
    stage.settings_changed()
    assert stage.stale()
    np.testing.assert_array_equal(clone(stage).transform(rows), before)
    assert not settle(stage).stale()
    assert not np.allclose(stage.transform(rows), before)
