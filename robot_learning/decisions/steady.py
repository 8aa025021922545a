"""A label, or a cluster, that does not flicker."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Host, Published
from robot_learning.decisions.class_lengths import ClassLengths, Paced
from robot_learning.decisions.following import is_gap, moments_of, step_to
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.models.base import Model
from robot_learning.models.calibrated import Calibrated
from robot_learning.models.gaussian.clusterer import cluster_called
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Flag, NumberOrAuto

STEADY_LABEL = Output('steady_label', str, 'steady_label', absent='')
STEADY_CLUSTER = Output('steady_cluster', int, 'steady_cluster', absent=-1)
# The pace is this many seconds, or less where that fits too few times into the briefest class.
USUAL_PACE, PACES_IN_A_CLASS = 1.0, 6
# Times here count in units of the pace. In one, the answers weigh as much as this many.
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


class Steady(Paced):
    """The forward filter of a hidden Markov model, in seconds and so alike at any sample rate.

    Its state is a sample's time, the seconds since the one before, the steady label, how long that
    has held, and each class's belief.
    """

    steady = Flag(
        False,
        'Add `steady_label` or `steady_cluster`, which needs lasting evidence to change.',
        live=True,
    )
    steady_seconds = NumberOrAuto(
        'About how long the steady output lags behind a change. More is calmer. `auto` is 1, or '
        'a sixth of the briefest taught class.',
        low=0,
        high=math.inf,
        live=True,
    )
    saved = fields('taught_pace')

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        output = STEADY_LABEL if task == 'classify' else STEADY_CLUSTER
        return [output.used_if(settings['steady'])]

    def setup(self) -> None:
        super().setup()
        self.taught_pace = USUAL_PACE

    def active(self, model: Model) -> bool:
        return self.steady

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        answer = prediction.names, prediction.values, prediction.label
        label = self.follow(host.model, sample.time, sample.gate_open, sample.gate_silent, *answer)
        if prediction.cluster is None:
            prediction.steady_label = label
        else:
            prediction.steady_cluster = cluster_called(label)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        rows = zip(*moments_of(samples), answers['names'], answers['values'], answers['label'])
        labels = [None if row[3] is None else self.follow(host.model, *row) for row in rows]
        if host.model.task == 'classify':
            answers['steady_label'] = labels
        else:
            answers['steady_cluster'] = [label and cluster_called(label) for label in labels]

    def follow(
        self,
        model: Model,
        time: float,
        gate_open: bool,
        gate_silent: bool,
        names: Sequence[str],
        values: list[float],
        answer: str | None,
    ) -> str:
        """Take the next answer, and return the steady one of its names."""
        self._state = self._state or self.concluded
        then, before, label, held, belief = self._state or (math.inf, 0, '', 0, {})
        seconds = step_to(time, then, before)
        # Over a gap the robot may have been carried anywhere.
        if seconds == math.inf or (not gate_open and is_gap(seconds, before, LONG_GAP)):
            label, held, belief = '', 0.0, {}
        if gate_open:
            if isinstance(model, Calibrated):
                # The filter discounts each answer itself. Twice would make the label late.
                values = model.uncalibrated(values)
            evidence = dict(zip(names, values))
            if answer == UNKNOWN and UNKNOWN not in evidence:
                evidence = {name: 0.1 * p for name, p in evidence.items()} | {UNKNOWN: 0.9}
            elif UNKNOWN in belief:
                evidence.setdefault(UNKNOWN, 0.0)
            given = self.steady_seconds
            pace = self.taught_pace if isinstance(given, str) else given
            elapsed = seconds / pace if pace else math.inf
            held = min(held + elapsed, OLDEST) if elapsed < LONG_GAP else 0.0
            belief = _filtered(belief, evidence, elapsed, held)
            best = max(belief, key=belief.__getitem__)
            if not pace:
                label = answer or best
            elif belief[best] > LEAD * belief.get(label, 0.0):
                label, held = best, 0.0
        # The robot may be moving while its gate is silent, so that time adds up to a gap.
        if not gate_silent:
            self._state = time, min(seconds, 1e30), label, held, belief
        return label or UNKNOWN

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        self.taught_pace = min(self.lengths.briefest / PACES_IN_A_CLASS, USUAL_PACE)


@migration(Steady, to=1)
def _from_format_2(state: Record) -> None:
    state.update(lengths=ClassLengths(), taught_pace=USUAL_PACE)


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
