"""What the files of the present format hold."""

import json
from copy import deepcopy

import numpy as np
import pytest
from fixtures.parts import classes_in, declared_classes
from fixtures.records import FILES, document_of, name_of, types_of

from robot_learning import Pipeline
from robot_learning.features.base import TemporalStage
from robot_learning.saving.state import schema_of

NEWEST = [path for path in FILES if path.match('format_3*/*')]


def test_no_file_names_a_class():
    names = {kind.__name__ for kind in declared_classes(Pipeline)}
    assert len(names) > 50 and len(NEWEST) > 20
    for path in NEWEST:
        text = json.dumps(document_of(path))
        assert not [name for name in names if f'"{name}"' in text]


def test_they_hold_every_part_that_can_be_saved():
    """Loading then fails for a part that changes without a migration. See docs/model-file.md."""
    held = set()
    for path in NEWEST:
        with types_of(path):
            held |= classes_in(Pipeline.load(path))
    assert declared_classes(Pipeline) - held == set()


@pytest.mark.parametrize('path', NEWEST, ids=name_of)
def test_the_fitted_part_is_all_that_an_answer_needs(path):
    with types_of(path):
        pipeline = Pipeline.load(path)

    def answers(component):
        rows = np.random.default_rng(0).random((3, len(component.inputs)))
        if isinstance(component, TemporalStage):
            return component.push_many(np.arange(3.0), rows, False).outputs.tolist()
        if hasattr(component, 'transform'):
            return component.ready and component.transform(rows).tolist()
        return [component.predict(row) for row in rows]

    sections = pipeline.sections()
    for name, component in (sections['stages'] | sections['models']).items():
        if component.built_in and name != 'episode':
            schema, bare = schema_of(type(component)), deepcopy(component)
            for field in schema.holds.keys() - schema.fitted:
                delattr(bare, field)
            assert answers(bare) == answers(component)
