"""Answer `unknown` for a sample that is unlike every class."""

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import ClassDecision, Host
from robot_learning.models.base import Model
from robot_learning.monitoring.known import KnownClasses
from robot_learning.settings import Number

UNKNOWN = 'unknown'


class Unknown(ClassDecision):
    unknown_quantile = Number(
        0,
        'Answer `unknown` beyond this quantile of every class, such as 0.999. 0 never does.',
        low=0,
        high=1 - 1e-12,
        live=True,
    )
    saved = ('known',)

    def setup(self) -> None:
        self.known: KnownClasses | None = None

    def active(self, model: Model) -> bool:
        return self.unknown_quantile > 0

    def refresh(self, host: Host) -> None:
        assert host.label is not None
        if self.known is None or self.known.outdated(host.memory):
            self.known = KnownClasses(host.memory, host.label)

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if self.known is not None and self.known.is_unknown(sample.row, self.unknown_quantile):
            prediction.label = UNKNOWN

    def forget(self, name: str) -> None:
        self.known = None
