"""Which versions are kept, and that any run of actions and kills leaves the way back."""

import os
import random
import signal
from itertools import pairwise

import pytest

from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_file
from robot_learning.upkeep.history import History
from robot_learning.upkeep.model_keeper import ModelKeeper, State
from robot_learning.upkeep.overwriting import restore_over, save_over
from robot_learning.upkeep.versions import (
    DAY,
    RECENT,
    Action,
    Cause,
    Contents,
    Version,
    last_good,
    most_expendable,
)

pytestmark = pytest.mark.slow

SETTINGS = {'inputs': ['x'], 'label': 'surface', 'models': ['bayes']}
GOOD = {'tile': 500, 'sand': 400, 'ice': 300}


def thinned(events, room):
    """Keep a version for each (time, action, classes), with room for so many."""
    versions = []
    for number, (time, action, classes) in enumerate(events, 1):
        repeat = bool(versions) and versions[-1].cause.action is action
        contents = Contents(classes, sum(classes.values()))
        versions.append(Version(number, time, Cause(action), contents, repeat=repeat))
        while len(versions) > room:
            if not (spare := most_expendable(versions, [versions[-1], *last_good(versions)])):
                break
            versions.remove(spare)
    return versions


@pytest.mark.parametrize('room', [0, 3, 20])
@pytest.mark.parametrize(
    'slip',
    [
        [(Action.RESET, {})],
        [(Action.SAVE, {'tile': 40, 'mud': 40})],
        [(Action.SAVE, {name: 2 * count for name, count in GOOD.items()})],
        [(Action.TEACHING, {}), (Action.RESET, {'mud': 30})],
        [(Action.LOAD, {'mud': 30}), (Action.RESET, {'tile': 20})],
    ],
)
def test_repeating_a_slip_never_pushes_out_the_last_good_version(slip, room):
    long_ago = [(-90 * DAY, Action.RESET, {'carpet': 9000})]
    teaching = [(second, Action.TEACHING, {'tile': second}) for second in range(30)]
    slips = [(31 + n, *event) for n, event in enumerate(slip * 60)]
    versions = thinned([*long_ago, *teaching, (30, slip[-1][0], GOOD), *slips], room)
    assert GOOD in [version.contents.classes for version in versions]
    assert len(versions) <= max(room, 3)


def test_versions_thin_with_age():
    hours = range(2000)
    versions = thinned([(3600 * hour, Action.TEACHING, {'tile': hour + 1}) for hour in hours], 30)
    ages = [hours[-1] - version.time / 3600 for version in reversed(versions)]
    assert ages[:RECENT] == list(range(RECENT))
    assert ages[-1] > 1000
    assert all(older < 2 * newer for newer, older in pairwise(ages[RECENT:]))


def test_the_setting_bounds_the_folder(tmp_path):
    keeper = ModelKeeper(tmp_path / 'model.npz')
    model = Pipeline({**SETTINGS, 'options.history_megabytes': 0.2})
    for number in range(30):
        model.step([number], label='tile')
        keeper.keep(State.of(model), Cause(Action.TEACHING, 'tile')).result()
    sizes = [path.stat().st_size for path in keeper.history.folder.glob('*.npz')]
    assert 0.2e6 - max(sizes) < sum(sizes) <= 0.2e6
    assert len(list(keeper.history.folder.iterdir())) == 2 * len(sizes) + 1


def test_a_version_whose_description_is_damaged_is_still_offered(tmp_path):
    (model := Pipeline(SETTINGS)).step([1], label='tile')
    model.save(path := tmp_path / 'model.npz')
    save_over(path, Pipeline(SETTINGS), Action.SAVE)
    (History.of(path).folder / '1.json').write_text('{"time"')
    assert [version.number for version in History.of(path).versions()] == [1]
    restore_over(path, 1)
    assert Pipeline.load(path).classes == [['tile']]


def fingerprint(model):
    return sorted(model.class_counts().items())


def live(path, log, seed):
    """Act as a learner and the commands would, until a kill at a random step of some write."""
    chance, fsync = random.Random(seed), os.fsync
    steps = iter(range(chance.randrange(8, 70), -1, -1))
    os.fsync = lambda file: fsync(file) if next(steps) else os.kill(os.getpid(), signal.SIGKILL)
    while True:
        keeper = ModelKeeper(path)
        model = keeper.load() if keeper.exists else Pipeline(SETTINGS)
        keeper.adopt()
        for _ in range(chance.randrange(6)):
            model = act(keeper, model, chance, log)
            if chance.random() < 0.5:
                keeper.save(model)
        keeper.save(model)
        keeper.release()
        versions = History.of(path).versions()
        if versions and chance.random() < 0.5:
            number = restore_over(path, chance.choice(versions).number)
        else:
            number = save_over(path, Pipeline(SETTINGS), Action.SAVE)
        log(number, model)


def act(keeper, model, chance, log):
    before, name = State.of(model), chance.choice(['tile', 'sand', 'ice'])
    action = chance.choice([Action.TEACHING] * 4 + [Action.FORGET, Action.RENAME, Action.RESET])
    keeper.finish()
    if name not in model.classes[0] and action is not Action.RESET:
        action = Action.TEACHING
    if action is Action.TEACHING:
        count = chance.randrange(1, 30)
        model.step_many([[chance.random()] for _ in range(count)], labels=[name] * count)
    elif action is Action.FORGET:
        model.forget(name)
    elif action is Action.RENAME:
        model.rename(name, f'old {name}')
    else:
        model = Pipeline(SETTINGS)
    log(keeper.keep(before, Cause(action)).result(), model_file.restore(before.snapshot, Pipeline))
    if action is Action.RESET:
        keeper.remove(300)
    return model


@pytest.mark.filterwarnings('ignore:.*fork:DeprecationWarning')
@pytest.mark.parametrize('seed', [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_after_any_actions_and_kills_the_state_before_each_recent_one_can_be_restored(
    seed, tmp_path, monkeypatch
):
    monkeypatch.setattr('robot_learning.upkeep.history.MOST_VERSIONS', 2 * RECENT)
    path, journal = tmp_path / 'model.npz', tmp_path / 'journal'

    def log(number, model):
        with journal.open('a') as file:
            print(number, fingerprint(model), file=file)

    for life in range(10):
        if not (child := os.fork()):
            try:
                live(path, log, 100 * seed + life)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    lines = [line.split(' ', 1) for line in journal.read_text().splitlines()]
    expected = {int(number): state for number, state in lines}
    assert len(expected) == len(lines) > 2 * RECENT
    history = History.of(path)
    # A kill may have left a version of an action that never ended.
    recent = [number for number in expected if number > history.versions()[-1].number - RECENT]
    assert len(recent) >= RECENT // 2
    monkeypatch.undo()
    for number in recent:
        restore_over(path, number)
        assert str(fingerprint(Pipeline.load(path))) == expected[number]
    assert not list(tmp_path.rglob('*.tmp'))


def test_samples_without_a_label_do_not_count_as_teaching():
    pipeline = Pipeline(SETTINGS)
    rows = [[random.Random(number).random()] for number in range(100)]
    pipeline.step_many(rows[:70])
    assert Contents.of(pipeline) == ({}, 0)
    pipeline.step_many(rows[70:], labels=['tile'] * 30)
    assert Contents.of(pipeline) == ({'tile': 30}, 30)
