"""Ask a person for the label where a classifier is unsure."""

from collections.abc import Mapping
from typing import Any

from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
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
        if truth is not None:
            return
        self.credit = min(self.credit + sample.interval * self.ask_per_minute / 60, 1.0)
        unsure = prediction.label == UNKNOWN or prediction.confidence < self.ask_below
        if unsure and self.credit >= 1:
            self.credit, prediction.asks = 0.0, True
