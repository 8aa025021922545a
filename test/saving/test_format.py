"""What is saved is declared, and older formats are migrated."""

import json
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from fixtures.fields import declared_fields
from learning_support import blobs, pipeline_of, teach

from robot_learning import Pipeline, RobotLearningError
from robot_learning.saving import model_file
from robot_learning.saving.migrations import FORMAT_VERSION, MIGRATIONS
from robot_learning.saving.migrations.trees import objects
from robot_learning.saving.state import Saved, fields_of

FIXTURES = Path(__file__).parents[1] / 'fixtures'


def contents(path):
    with np.load(path) as archive:
        arrays = [archive[str(number)] for number in range(len(archive.files) - 2)]
        return json.loads(archive['document'].tobytes()), arrays


@pytest.fixture
def pipeline():
    rows, labels = blobs(40)
    pipeline = pipeline_of(['bayes', 'linear'])
    teach(pipeline, rows, labels, rows[:, 0])
    return pipeline


def test_the_declarations_are_those_of_the_present_format():
    """If this fails for a released format, add a format and a migration; see architecture.md."""
    recorded = json.loads((FIXTURES / f'format_{FORMAT_VERSION}' / 'fields.json').read_text())
    assert declared_fields() == recorded


def test_an_attribute_that_is_not_declared_cannot_be_saved(pipeline):
    pipeline.heads[0].model.hunch = 1
    with pytest.raises(TypeError, match='Bayes does not declare hunch'):
        model_file.snapshot(pipeline)


def test_a_file_that_lacks_any_declared_field_is_refused(pipeline, tmp_path):
    document, arrays = model_file.snapshot(pipeline)
    random, nodes = np.random.default_rng(0), list(objects(document))
    assert len(nodes) > 20
    for node in nodes:
        name = random.choice(sorted(fields_of(Saved.classes_by_name[node['class']])) or [''])
        if name:
            value = node['state'].pop(name)
            model_file.write(model_file.Snapshot(document, arrays), tmp_path / 'model.npz')
            with pytest.raises(RobotLearningError, match=f'{node["class"]} lacks {name}'):
                Pipeline.load(tmp_path / 'model.npz')
            node['state'][name] = value


@pytest.mark.parametrize('version', MIGRATIONS)
def test_a_migration_is_a_pure_function(version):
    document, arrays = contents(FIXTURES / f'format_{version}' / 'every_model.npz')
    before = deepcopy((document, arrays))
    first, second = (MIGRATIONS[version](document, arrays) for _ in range(2))
    assert json.dumps(first[0]) == json.dumps(second[0]) != json.dumps(document)
    assert json.dumps(document) == json.dumps(before[0])
    assert [array.tobytes() for array in arrays] == [array.tobytes() for array in before[1]]
