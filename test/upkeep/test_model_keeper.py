import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.model_keeper import ModelKeeper, State
from robot_learning.upkeep.versions import Action, Cause

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = {'inputs': ['x'], 'label': 'surface', 'models': ['bayes']}
PRELUDE = f"""
import os, random, signal, sys, time
from pathlib import Path
from robot_learning.upkeep.model_keeper import ModelKeeper
from robot_learning.upkeep.model_keeper import State
from robot_learning.upkeep.versions import Action, Cause
from robot_learning.pipeline import Pipeline
path, model = Path(sys.argv[1], 'model.npz'), Pipeline({SETTINGS!r})
"""
KILLS = """
model.save(path)
for _ in range(25):
    saving, announce = os.pipe()
    if not (child := os.fork()):
        keeper = ModelKeeper(path)
        model = keeper.load()
        keeper.adopt()
        while True:
            model.step([random.random()], label='tile')
            keeper.save(model)
            keeper.finish()
            os.write(announce, b'.')
    os.close(announce)
    assert os.read(saving, 1)
    time.sleep(random.uniform(0, 0.02))
    os.kill(child, signal.SIGKILL)
    os.wait()
    print(Pipeline.load(path).samples_learned)
"""
FULL_DISK = """
keeper, ballast = ModelKeeper(path), path.with_name('ballast')
for full in (False, True, False):
    free = os.statvfs(path.parent)
    ballast.write_bytes(bytes(full * (free.f_bavail - 1) * free.f_bsize))
    model.step([1.0], label='tile')
    keeper.save(model)
    keeper.finish()
    print(Pipeline.load(path).samples_learned, 'No space left' in keeper.problem)
"""
CROWDED_DISK = """
keeper = ModelKeeper(path)
model.step_many([[random.random()] for _ in range(3000)], labels=['tile', 'sand'] * 1500)
keeper.keep(State.of(model), Cause(Action.FORGET, 'sand'))
model.forget('sand')
for _ in range(60):
    keeper.keep(State.of(model), Cause(Action.TEACHING, 'tile')).result()
    model.step([1.0], label='tile')
    keeper.save(model)
    keeper.finish()
    assert not keeper.problem
print(Pipeline.load(path).class_counts()['tile'])
print(*(version.number for version in keeper.history.versions()))
"""


def run(program, folder, prefix=()):
    command = [*prefix, sys.executable, '-c', PRELUDE + program, folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def taught(samples):
    model = Pipeline(SETTINGS)
    for number in range(samples):
        model.step([number % 3], label='tile')
    return model


def save(keeper, model):
    keeper.save(model)
    keeper.finish()
    return keeper.problem


def test_kills_during_saves_lose_nothing_that_was_saved_and_leave_no_litter(tmp_path):
    samples = list(map(int, run(KILLS, tmp_path)))
    assert len(samples) == 25
    assert samples == sorted(set(samples))
    ModelKeeper(tmp_path / 'model.npz')
    assert sorted(path.name for path in tmp_path.iterdir()) == ['.model.npz.lock', 'model.npz']


@pytest.fixture
def small_disk(tmp_path):
    mount = f'mount -t tmpfs -o size=2m disk "{tmp_path}" && exec "$@"'
    prefix = ['unshare', '--mount', 'sh', '-c', mount, 'sh']
    if not shutil.which('unshare') or subprocess.run([*prefix, 'true']).returncode:
        pytest.skip('a tmpfs cannot be mounted here')
    return prefix


def test_a_full_disk_keeps_the_last_good_model(tmp_path, small_disk):
    assert run(FULL_DISK, tmp_path, small_disk) == ['1 False', '1 True', '3 False']


def test_a_full_disk_costs_old_versions_but_neither_the_model_nor_a_lost_class(
    tmp_path, small_disk
):
    samples, listed = run(CROWDED_DISK, tmp_path, small_disk)
    numbers = list(map(int, listed.split()))
    assert (samples, numbers[0], numbers[-2:]) == ('1560', 1, [60, 61])
    assert len(numbers) < 30


def test_a_save_holds_the_model_of_its_moment(tmp_path):
    keeper, model = ModelKeeper(tmp_path / 'new' / 'model.npz'), taught(5)
    keeper.save(model)
    model.step([1], label='sand')
    assert keeper.load().classes == [['tile']]


def test_a_link_is_the_same_file_and_stays_a_link(tmp_path):
    (link := tmp_path / 'link.npz').symlink_to(tmp_path / 'model.npz')
    keeper = ModelKeeper(link)
    with pytest.raises(RobotLearningError, match='in use'):
        ModelKeeper(tmp_path / 'model.npz')
    assert save(keeper, taught(1)) == ''
    keeper.keep(State.of(taught(1)), Cause(Action.RESET))
    keeper.remove(300).result()
    assert keeper.history.folder == tmp_path / 'model.npz.history'
    assert save(keeper, taught(2)) == ''
    assert link.is_symlink()


def test_a_file_copied_in_is_never_overwritten_until_it_is_loaded(tmp_path):
    path = tmp_path / 'model.npz'
    keeper = ModelKeeper(path)
    save(keeper, taught(1))
    keeper.load()
    taught(2).save(path)
    keeper.adopt()
    assert 'changed by something else' in save(keeper, taught(3))
    assert 'changed by something else' in save(keeper, taught(5))
    (rescued,) = keeper.history.versions()
    assert Pipeline.load(keeper.history.path_of(rescued.number)).samples_learned == 5
    assert keeper.load().samples_learned == 2
    keeper.adopt()
    assert save(keeper, taught(4)) == ''


def test_an_unforeseen_failure_does_not_pass_for_a_save(tmp_path):
    model = taught(1)
    model.columns = [np.complex128(1j)]
    assert 'Cannot save' in save(ModelKeeper(tmp_path / 'model.npz'), model)


def test_a_load_that_is_then_refused_leaves_the_file_the_keepers_own(tmp_path):
    keeper = ModelKeeper(tmp_path / 'model.npz')
    save(keeper, taught(1))
    keeper.load()
    assert save(keeper, taught(2)) == ''


def test_an_undo_spares_its_target_and_a_stretch_right_after_it_is_the_next_to_undo(tmp_path):
    keeper = ModelKeeper(tmp_path / 'model.npz')
    for samples in (1, 2):
        keeper.keep(State.of(taught(samples)), Cause(Action.TEACHING)).result()
    target = keeper.version_to_undo_to()
    keeper.keep(State.of(taught(3))._replace(megabytes=0), Cause(Action.UNDO), target)
    keeper.keep(State.of(taught(2)), Cause(Action.TEACHING)).result()
    latest = keeper.version_to_undo_to()
    assert (latest.number, latest.previous) == (4, 1)
    assert [version.number for version in keeper.history.versions()] == [2, 3, 4]
