"""Where a column's value lies in one message, or why it has none."""

from enum import Enum
from typing import NamedTuple

from robot_learning.messages.layout import Slot
from robot_learning.messages.runs import Run


class NoValue(Enum):
    ABSENT = 'the message does not speak of this name, so the last value holds'
    MISSING = 'the message says that there is no value'


class InRun(NamedTuple):
    run: Run
    position: int


Location = Slot | InRun | NoValue
