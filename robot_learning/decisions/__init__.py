"""What happens after a prediction. A model's decisions run in this order."""

from robot_learning.decisions.alarm import Alarm
from robot_learning.decisions.ask import Ask
from robot_learning.decisions.base import Decision
from robot_learning.decisions.bounds import Bounds
from robot_learning.decisions.fault_alarm import FaultAlarm
from robot_learning.decisions.mapping import ClassMap
from robot_learning.decisions.novelty import Novelty
from robot_learning.decisions.steady import Steady
from robot_learning.decisions.unknown import Unknown

DECISIONS: dict[str, type[Decision]] = {
    'bounds': Bounds,
    'novelty': Novelty,
    'alarm': Alarm,
    'fault_alarm': FaultAlarm,
    'unknown': Unknown,
    'ask': Ask,
    'steady': Steady,
    'mapping': ClassMap,
}
