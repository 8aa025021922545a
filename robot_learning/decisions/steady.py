"""A label that does not flicker."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import ClassDecision, Host
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.models.base import Model
from robot_learning.models.calibrated import Calibrated
from robot_learning.saving.state import fields
from robot_learning.settings import Flag, Number

STEADY_LABEL = Output('steady_label', str, 'steady_label', absent='')
# Times here count in units of `steady_seconds`. In one, the answers weigh as much as this many.
ANSWERS = 1.25
# The longer a label has held, the longer it is likely to go on: the class is drawn afresh at the
# rate 1 / (YOUNGEST + the time held). That stops at OLDEST, which bounds the delay.
YOUNGEST, OLDEST = 2.0, 60.0
# After a gap this long, how long the label had held says nothing.
LONG_GAP = 5.0
# No answer rules a class out, since many classifiers are sure of their mistakes.
LEAST_PROBABILITY = 0.001
# Another class takes over once it is this many times as likely, so that a tie does not flicker.
LEAD = 1.1

# A sample's time, the seconds since the one before, the steady label, how long that has held, and
# each class's belief.
State = tuple[float, float, str, float, dict[str, float]]


class Steady(ClassDecision):
    """The forward filter of a hidden Markov model, in seconds and so alike at any sample rate."""

    steady = Flag(False, 'Add `steady_label`, which changes only on lasting evidence.', live=True)
    steady_seconds = Number(
        1,
        'About how long `steady_label` lags behind a change. More is calmer.',
        low=0,
        live=True,
    )
    saved = fields('concluded')

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [STEADY_LABEL.used_if(settings['steady'])]

    def setup(self) -> None:
        # The state when a sample was last concluded. A stream that goes on from there takes it up.
        self.concluded: State | None = None

    def clear_stream(self) -> None:
        self._state: State | None = None

    def active(self, model: Model) -> bool:
        return self.steady

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        prediction.steady_label = self._follow(
            host.model, sample.time, prediction.names, prediction.values, prediction.label
        )

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        columns = answers['names'], answers['values'], answers['label']
        answers['steady_label'] = [
            None if names is None else self._follow(host.model, time, names, values, label)
            for time, names, values, label in zip(samples.time.tolist(), *columns)
        ]

    def _follow(
        self,
        model: Model,
        time: float,
        names: Sequence[str],
        values: list[float],
        answer: str | None,
    ) -> str:
        if isinstance(model, Calibrated):
            # The filter discounts each answer itself. Twice would make the label late.
            values = model.uncalibrated(values)
        seconds, label, held, belief = self._before(time)
        evidence = dict(zip(names, values))
        if answer == UNKNOWN and UNKNOWN not in evidence:
            evidence = {name: 0.1 * p for name, p in evidence.items()} | {UNKNOWN: 0.9}
        elif UNKNOWN in belief:
            evidence.setdefault(UNKNOWN, 0.0)
        elapsed = seconds / self.steady_seconds if self.steady_seconds else math.inf
        held = min(held + elapsed, OLDEST) if elapsed < LONG_GAP else 0.0
        belief = _filtered(belief, evidence, elapsed, held)
        best = max(belief, key=belief.__getitem__)
        if not self.steady_seconds:
            label = answer or best
        elif belief[best] > LEAD * belief.get(label, 0.0):
            label, held = best, 0.0
        self._state = time, min(seconds, 1e30), label, held, belief
        return label

    def _before(self, time: float) -> tuple[float, str, float, dict[str, float]]:
        """Return the seconds since the state before, and the rest of that state."""
        if state := self._state or self.concluded:
            then, interval, label, held, belief = state
            if time >= then:
                return time - then, label, held, belief
            # Rows without a time count as a second each, and start from 0 again after a load.
            if (time, interval) == (0, 1):
                return interval, label, held, belief
        return math.inf, '', 0.0, {}

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        self.concluded = self._state

    def review_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        self.concluded = self._state

    def forget(self, name: str) -> None:
        self.concluded = self._state = None


def _filtered(
    belief: Mapping[str, float], evidence: Mapping[str, float], elapsed: float, held: float
) -> dict[str, float]:
    """Return the belief after some probabilities that stand for the time `elapsed`."""
    # b ∝ (stay b + (1 - stay) / classes) p^weight
    stay = math.exp(-elapsed / (YOUNGEST + held))
    afresh, weight = (1 - stay) / len(evidence), min(ANSWERS * elapsed, 1.0)
    scores = {
        name: (stay * belief.get(name, 0.0) + afresh) * (p + LEAST_PROBABILITY) ** weight
        for name, p in evidence.items()
    }
    total = sum(scores.values()) or 1.0
    return {name: score / total for name, score in scores.items()}
