"""What the alarm is told about a sample, by a model or by the threshold on its surprise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol

from robot_learning.answers.outputs import Output, Pace

# A source of evidence lists these among its outputs.
NOVELTY = Output('novelty', float, 'novelty')
ALARM = Output('alarm', bool, 'alarm', Pace.STATE)


@dataclass(slots=True)
class Evidence:
    # Whether the sample was held against a limit at all, and whether it is beyond it.
    judged: bool
    over: bool = False
    # How much each column that the model reads, and each target, adds to it. Where the model
    # cannot tell, the alarm compares the sample with the remembered ones.
    inputs: Mapping[str, float] | None = None
    targets: Mapping[str, float] | None = None


class EvidenceSource(Protocol):
    # Whether the pipeline is to stop learning during an alarm.
    pauses_learning: ClassVar[bool]

    @property
    def linger(self) -> float:
        """An alarm outlasts this evidence by at least so many seconds."""

    @property
    def armed(self) -> bool:
        """Whether it has learned enough to judge."""

    def warnings(self, learning: bool) -> Iterator[str]:
        """Say why it is not armed, and what else an operator should know."""
