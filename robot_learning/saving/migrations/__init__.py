"""Pure functions that bring a released format to the present one. They know no class.

From format 3 on, each part has a version and migrations of its own.
"""

from typing import Any

import numpy as np

from robot_learning.saving.migrations.format_1 import to_format_2
from robot_learning.saving.migrations.format_2 import to_format_3

FORMAT_VERSION = 3


def migrate(document: Any, arrays: dict[str, np.ndarray], version: int) -> tuple[Any, Any]:
    """Return a document of the present format, and the arrays by what it calls them."""
    if version == FORMAT_VERSION:
        return document, arrays
    numbered = [arrays[str(number)] for number in range(sum(map(str.isdigit, arrays)))]
    if version == 1:
        document, numbered = to_format_2(document, numbered)
    return to_format_3(document), numbered
