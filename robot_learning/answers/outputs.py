"""The parts of a prediction that have a topic or a column, declared once for every writer."""

from dataclasses import dataclass, replace
from enum import Enum
from operator import attrgetter
from typing import Any

from robot_learning.answers.prediction import Prediction


class Pace(Enum):
    """When the node publishes an output. Tables and bags hold it for every sample."""

    ANSWER = 'with each prediction'
    CONCLUSION = 'once the truth of the sample is known, or known to be absent'
    STATE = 'latched, when it changes'
    EVENT = 'when it is true, as the text of the label'


@dataclass(frozen=True)
class Output:
    """The topic `~/<model>/<name>`, and the column `<model>.<name>`."""

    name: str
    kind: type
    # The attribute of `Prediction` that holds it.
    field: str
    pace: Pace = Pace.ANSWER
    # What the topic says, once, when the model stops answering. None says nothing.
    absent: Any = None
    # Whether it is a list, with an item for each of the model's `answer_names`.
    per_name: bool = False
    has_topic: bool = True
    # A live setting can switch an output on, so it has its topic even while it has no column.
    in_use: bool = True

    def read(self, prediction: Prediction) -> Any:
        return attrgetter(self.field)(prediction)

    def used_if(self, condition: object) -> 'Output':
        return replace(self, in_use=bool(condition))


LABEL = Output('label', str, 'label', absent='')
CONFIDENCE = Output('confidence', float, 'confidence', absent=0.0)
CLUSTER = Output('cluster', int, 'cluster', absent=-1)
VALUES = Output('value', float, 'values', per_name=True)
DEVIATIONS = Output('deviation', float, 'deviations', per_name=True, has_topic=False)
