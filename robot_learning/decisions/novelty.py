"""Turn a model's surprise into a novelty from 0 to 1."""

from collections.abc import Mapping, Sequence
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.evidence import NOVELTY
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Host, Published
from robot_learning.decisions.ranking import Ranking
from robot_learning.models.base import Alarming, Model
from robot_learning.saving.state import fields


class Novelty(Decision):
    """The share of learned samples that were less surprising. `Threshold` adds to this."""

    saved_fit = fields(ranking=Ranking)

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return kind.gives_surprise and not issubclass(kind, Alarming)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [NOVELTY] if task == 'describe' else []

    def setup(self) -> None:
        self.ranking = Ranking()

    def active(self, model: Model) -> bool:
        return True

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if prediction.surprise is not None:
            prediction.novelty = self.ranking.rank(prediction.surprise)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        rank = self.ranking.rank
        answers['novelty'] = [None if each is None else rank(each) for each in answers['surprise']]

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        for _, surprise, _ in samples:
            if surprise is not None:
                self.ranking.add(surprise, host.model.period, host.model.half_life)

    def refitted(self, shift: float) -> None:
        self.ranking.shift(shift)
