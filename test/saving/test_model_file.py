import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fixtures.records import document_of
from learning_support import EVERY_MODEL, blobs, pipeline_of, teach

from robot_learning import Pipeline, RobotLearningError, limits
from robot_learning.config import Config
from robot_learning.saving import model_file


@pytest.fixture
def saved(tmp_path):
    pipeline = pipeline_of(['bayes'])
    teach(pipeline, *blobs(30))
    pipeline.save(tmp_path / 'model.npz')
    return tmp_path / 'model.npz'


def rewrite(path, **entries):
    with np.load(path) as archive:
        kept = dict(archive)
    np.savez(path, **{**kept, **entries})


@pytest.mark.slow
@pytest.mark.parametrize('seed', [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_saving_and_loading_at_random_moments_changes_no_number(seed, tmp_path):
    models = {**EVERY_MODEL, 'refitted': {'type': 'logistic', 'solver': 'bfgs'}}
    features = [['scale', 'pca'], ['scale', 'kernel'], []][seed]
    small = {'kernel.components': 6} if 'kernel' in features else {}
    rows, labels = blobs(170, 3, seed=seed)
    whole, halting = (pipeline_of(models, 3, features=features, **small) for _ in range(2))
    stops = {*np.random.default_rng(seed).integers(170, size=2).tolist(), 0}
    for n, row in enumerate(rows):
        loaded = n in stops or (halting.trainer.revision and 100 < n < 150 and n % 9 == 0)
        if loaded:
            halting.save(tmp_path / 'model.npz')
            halting = Pipeline.load(tmp_path / 'model.npz')
        truth = {'label': labels[n], 'targets': [row[0]], 'time': n}
        if loaded:
            whole.clear_stream()
        assert halting.step(row, **truth) == whole.step(row, **truth)


def test_any_damage_is_refused_or_harmless(saved):
    whole, random = saved.read_bytes(), np.random.default_rng(0)
    expected, refused = Pipeline.load(saved).predict([1, 1]), 0
    for trial in range(150):
        at, damaged = random.integers(len(whole)), bytearray(whole)
        damaged[at] ^= 1 << random.integers(8)
        saved.write_bytes(damaged if trial % 3 else whole[:at])
        try:
            assert Pipeline.load(saved).predict([1, 1]) == expected
        except RobotLearningError as error:
            assert str(saved) in str(error)
            refused += 1
    assert refused > 120


def test_loading_runs_no_code(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / 'ran',)

    document = document_of(saved)
    document['models']['bayes']['type'] = 'os.system'
    foreign, whole = json.dumps(document).encode(), saved.read_bytes()
    for entries in ({'document': np.frombuffer(foreign, np.uint8)}, {'0': np.array([Trap()])}):
        saved.write_bytes(whole)
        rewrite(saved, **entries)
        with pytest.raises(RobotLearningError):
            Pipeline.load(saved)
    saved.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(RobotLearningError, match='not a robot_learning model'):
        Pipeline.load(saved)
    assert not (tmp_path / 'ran').exists()


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, 'MODEL_FILE_BYTES', 10**6)
    buffer = io.BytesIO()
    np.save(buffer, np.zeros(10**6))
    with zipfile.ZipFile(saved, 'a', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('big.npy', buffer.getvalue())
    with pytest.raises(RobotLearningError, match='over the limit of 1,000,000'):
        Pipeline.load(saved)


def test_a_later_format_asks_for_an_upgrade(saved):
    rewrite(saved, format_version=np.array(model_file.FORMAT_VERSION + 1))
    with pytest.raises(RobotLearningError, match='Upgrade'):
        Pipeline.load(saved)


def test_a_model_that_is_not_finite_never_replaces_a_good_file(saved):
    pipeline, before = Pipeline.load(saved), saved.read_bytes()
    pipeline.heads[0].model.mixtures['class0'].parts[0].mean[0] = np.nan
    with pytest.raises(RobotLearningError, match='not finite'):
        pipeline.save(saved)
    assert saved.read_bytes() == before


def test_live_settings_in_the_config_win_and_others_are_remembered(tmp_path):
    base = {'inputs': ['a'], 'label': 'b', 'models': ['logistic']}
    pipeline = Pipeline({**base, 'logistic': {'l2': 5, 'learning_rate': 0.5}, 'learning': False})
    pipeline.save(tmp_path / 'model.npz')
    loaded = Pipeline.load(tmp_path / 'model.npz')
    assert loaded.resume(Config({**base, 'logistic.l2': 7})).options.learning
    assert (loaded.heads[0].model.l2, loaded.heads[0].model.learning_rate) == (7, 0.5)
    with pytest.raises(RobotLearningError, match=r'model\.npz has another structure: features'):
        loaded.resume(Config({**base, 'features': ['pca']}))
