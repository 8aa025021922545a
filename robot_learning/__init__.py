"""Online learning for ROS 2 robots. docs/python.md describes the names exported here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robot_learning.config import register
    from robot_learning.errors import RobotLearningError
    from robot_learning.features.base import LearningStage, Stage
    from robot_learning.models.base import Classifier, Model, Prediction, Regressor
    from robot_learning.pipeline import Pipeline
    from robot_learning.settings import Choice, Flag, Integer, Number

__all__ = [
    'Choice',
    'Classifier',
    'Flag',
    'Integer',
    'LearningStage',
    'Model',
    'Number',
    'Pipeline',
    'Prediction',
    'Regressor',
    'RobotLearningError',
    'Stage',
    'register',
]


def __getattr__(name: str) -> Any:
    # Importing on demand lets the nodes and commands limit BLAS threads before NumPy loads.
    if name in __all__:
        for module in ('errors', 'settings', 'features.base', 'models.base', 'config', 'pipeline'):
            names = vars(import_module(f'{__name__}.{module}'))
            if name in names:
                return names[name]
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
