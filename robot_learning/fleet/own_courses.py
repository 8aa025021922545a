"""Giving an origin to each sample that a robot is taught."""

import math
from collections.abc import Sequence

import numpy as np

from robot_learning.pipeline.ledger import ENDLESS, SERIAL_BITS, Ledger
from robot_learning.pipeline.taught import NO_ORIGIN, Labels, Origin


class OwnCourses:
    """The courses that this run has begun. No other run adds to them, even from the same file."""

    def __init__(self, robot: str, random: np.random.Generator) -> None:
        self._robot, self._random = robot, random
        self._open: dict[Labels, int] = {}

    def number(self, labels: Labels, targets: Sequence[float], ledger: Ledger) -> Origin:
        """Enter a sample in its course, if it has anything to teach."""
        if not any(labels) and all(map(math.isnan, targets)):
            return NO_ORIGIN
        course = ledger.courses.get(self._open.get(labels, 0))
        if course is None or course.end < ENDLESS or course.renames:
            serial = int(self._random.integers(2**SERIAL_BITS))
            key = self._open[labels] = ledger.lineage << SERIAL_BITS | serial
            ledger.begin(key, self._robot, labels)
            course = ledger.courses[key]
        ledger.extend(course.id, course.size, course.size + 1)
        return course.id, course.size, False
