import pytest
from pictures.picture_making import write_encoder


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))


@pytest.fixture
def encoder(tmp_path):
    return write_encoder(tmp_path / 'means.onnx')
