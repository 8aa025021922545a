"""Pure functions from each released format to the next. They know no class of the present code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robot_learning.saving.migrations.format_1 import to_format_2

# Takes a document and its arrays, and returns new ones, leaving those it was given unchanged.
Migration = Callable[[Any, list[np.ndarray]], tuple[Any, list[np.ndarray]]]
MIGRATIONS: dict[int, Migration] = {1: to_format_2}
FORMAT_VERSION = max(MIGRATIONS) + 1


def migrate(document: Any, arrays: list[np.ndarray], version: int) -> tuple[Any, list[np.ndarray]]:
    for step in range(version, FORMAT_VERSION):
        document, arrays = MIGRATIONS[step](document, arrays)
    return document, arrays
