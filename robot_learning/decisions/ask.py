"""Ask a person for the label where a classifier is unsure."""

from collections.abc import Mapping
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import ClassDecision, Host
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.models.base import Model
from robot_learning.saving.state import fields
from robot_learning.settings import Number

ASK = Output('ask', bool, 'asks', Pace.EVENT)


class Ask(ClassDecision):
    ask_per_minute = Number(0, 'How often it may ask for a label. 0 never asks.', low=0, live=True)
    ask_below = Number(0.7, 'Ask when the confidence is below this.', low=0, high=1, live=True)
    saved = fields('credit')

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [ASK.used_if(settings['ask_per_minute'])]

    def setup(self) -> None:
        self.credit = 1.0

    def active(self, model: Model) -> bool:
        return self.ask_per_minute > 0

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        if truth is None:
            prediction.asks = self._asks(prediction.label, prediction.values, sample.interval)

    def review_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        assert host.label is not None
        columns = answers['label'], answers['values'], samples.interval.tolist(), samples.labels
        answers['asks'] = [
            values and truths[host.label] is None and self._asks(label, values, interval)
            for label, values, interval, truths in zip(*columns)
        ]

    def _asks(self, label: str | None, probabilities: list[float], interval: float) -> bool:
        self.credit = min(self.credit + interval * self.ask_per_minute / 60, 1.0)
        unsure = label == UNKNOWN or max(probabilities) < self.ask_below
        if unsure and self.credit >= 1:
            self.credit = 0.0
            return True
        return False
