"""Users' own types of stage and model."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from robot_learning.config.options import PlainOptions
from robot_learning.errors import RobotLearningError
from robot_learning.features import STAGES
from robot_learning.features.base import Stage
from robot_learning.models import MODELS
from robot_learning.models.base import Model
from robot_learning.settings import OWNED_BY_ROS

NAME = re.compile('[a-z][a-z0-9_]*')
RESERVED = ('raw', 'options', *OWNED_BY_ROS, *PlainOptions.declared())
PLUGIN_GROUP = 'robot_learning.types'


def register(name: str, kind: type[Stage] | type[Model]) -> None:
    """Make a stage or model of your own available in configs, as the type `name`."""
    if not (isinstance(kind, type) and issubclass(kind, (Stage, Model))):
        raise RobotLearningError(f'{name!r} must be a subclass of Stage or Model, not {kind!r}.')
    if not (isinstance(name, str) and NAME.fullmatch(name)) or _taken(name, kind):
        raise RobotLearningError(f'Cannot register {name!r}: use a free name like `my_stage`.')
    if not kind.built_in:
        kind.save_as(name)
    if issubclass(kind, Stage):
        STAGES[name] = kind
    else:
        MODELS[name] = kind


def _taken(name: str, kind: type) -> bool:
    """A class that is defined again, as in a notebook, may take its own name again."""
    holders = [types[name] for types in (STAGES, MODELS) if name in types]
    return name in RESERVED or any(
        not holder.built_in
        and (holder.__module__, holder.__qualname__) != (kind.__module__, kind.__qualname__)
        for holder in holders
    )


def find(name: str, types: Mapping[str, Any]) -> Any:
    """Return the type of this name in `STAGES` or `MODELS`. A user's wins over a built-in."""
    load_plugins()
    return types.get(name)


@cache
def load_plugins() -> None:
    """Register the types that installed packages announce."""
    for point in entry_points(group=PLUGIN_GROUP):
        try:
            kind = point.load()
        # Importing runs the plug-in's own code, which can fail in any way.
        except Exception as error:
            raise RobotLearningError(f'The plug-in {point.value} cannot load: {error}') from error
        register(point.name, kind)
