"""What happens after a prediction. A model's decisions run in this order."""

from robot_learning.decisions.alarm import Alarm
from robot_learning.decisions.ask import Ask
from robot_learning.decisions.base import Decision
from robot_learning.decisions.bounds import Bounds
from robot_learning.decisions.event import Event
from robot_learning.decisions.mapping import ClassMap
from robot_learning.decisions.modes import Modes
from robot_learning.decisions.novelty import Novelty
from robot_learning.decisions.steady import Steady
from robot_learning.decisions.threshold import Threshold
from robot_learning.decisions.unknown import Unknown
from robot_learning.saving.state import Record

DECISIONS: dict[str, type[Decision]] = {
    'bounds': Bounds,
    'novelty': Novelty,
    'threshold': Threshold,
    'alarm': Alarm,
    'unknown': Unknown,
    'ask': Ask,
    'event': Event,
    'steady': Steady,
    'modes': Modes,
    'mapping': ClassMap,
}


def from_format_2(decisions: dict[str, Record]) -> None:
    """Format 2 had two alarms. All that they saved belongs to the threshold."""
    decisions.pop('fault_alarm', None)
    if 'alarm' in decisions:
        decisions['threshold'] = decisions.pop('alarm')
        decisions['threshold'].type = 'threshold'
