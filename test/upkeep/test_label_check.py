import pytest

from robot_learning import RobotLearningError
from robot_learning.config import Config
from robot_learning.upkeep.label_check import require_same_labels


def opens(old, new, named, changes):
    settings = {'inputs': ['x'], 'models': ['bayes']}
    saved, config = (
        Config({**settings, 'label': old}),
        Config({**settings, 'label': new, **changes}),
    )
    try:
        require_same_labels(saved, config, 'The model', named=named)
    except RobotLearningError as error:
        assert f'options.former_labels: [{old!r}]' in str(error)
        return False
    return True


@pytest.mark.parametrize(
    ('old', 'new', 'named', 'changes', 'expected'),
    [
        ('terrain.data', 'terrain.data', False, {}, True),
        ('terrain.data', 'payload.data', False, {}, False),
        ('terrain.data', 'payload.data', True, {}, False),
        ('terrain.data', 'ground.data', False, {'options.former_labels': ['terrain.data']}, True),
        ('surface', 'driver', True, {}, False),
        ('surface', 'terrain.data', False, {}, True),
        ('ground.truth', 'terrain.data', True, {'options.sources': ['x:=imu.x']}, True),
        ('label.data', 'terrain.data', True, {}, True),
        ('label.data', 'payload.data', False, {}, False),
    ],
)
def test_another_label_needs_a_sign_that_it_is_meant(old, new, named, changes, expected):
    assert opens(old, new, named, changes) is expected
