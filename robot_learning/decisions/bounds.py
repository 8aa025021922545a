"""Keep a regressor's answers within what is possible."""

from collections.abc import Mapping
from typing import Any

from robot_learning import limits
from robot_learning.answers.block import Answers
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Host
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Model, Regressor
from robot_learning.settings import Number

UNBOUNDED = limits.LARGEST_VALUE


class Bounds(Decision):
    output_min = Number(-UNBOUNDED, 'No answer is lower than this, for any target.', live=True)
    output_max = Number(UNBOUNDED, 'No answer is higher than this, for any target.', live=True)

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Regressor)

    @classmethod
    def serves(cls, task: str) -> bool:
        return task == 'regress'

    @classmethod
    def check_together(cls, values: Mapping[str, Any], prefix: str) -> None:
        if values['output_min'] > values['output_max']:
            raise RobotLearningError(f'{prefix}output_min must not be above {prefix}output_max.')

    def active(self, model: Model) -> bool:
        return self.output_min > -UNBOUNDED or self.output_max < UNBOUNDED

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        prediction.values = self._bounded(prediction.values)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        answers['values'] = [values and self._bounded(values) for values in answers['values']]

    def _bounded(self, values: list[float]) -> list[float]:
        low, high = self.output_min, self.output_max
        # With the value first, NaN stays NaN.
        return [min(max(value, low), high) for value in values]
