"""The one figure for each task, by which every command judges a model."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple


class Measure(NamedTuple):
    title: str
    # Its key in a scorer's summary, and its format.
    key: str
    layout: str
    perfect: float
    # What a row without an answer scores.
    unanswered: float
    baseline_name: str
    # What that baseline scores. None is one class in as many as there are.
    baseline: float | None = None


MEASURES = {
    'classify': Measure('mean recall', 'balanced_accuracy', '.1%', 1, 0, 'always the same class'),
    'regress': Measure('normalised error', 'normalised_mse', '.3g', 0, 1, 'always the mean', 1),
    'describe': Measure('AUROC', 'auroc', '.3f', 1, 0, 'chance', 0.5),
    'events': Measure('event F1', 'event_f1', '.2f', 1, 0, 'never an event', 0),
}


@dataclass(frozen=True)
class Headline:
    """Giving no answer is never an advantage.

    >>> from robot_learning.scores.running import ClassScores
    >>> scores = ClassScores()
    >>> scores.add_many(['ice', 'snow', 'ice'], ['ice', 'snow', 'snow'])
    >>> Headline(MEASURES['classify'], scores, answered=3, asked=6).value
    0.375
    """

    measure: Measure
    # The scorer of the task, which has seen all the answers.
    scores: Any
    answered: int
    # The samples that there would be if no row had lacked a value.
    asked: float

    @staticmethod
    def pooled(parts: Sequence['Headline']) -> 'Headline':
        """Return that of several runs together."""
        scores = deepcopy(parts[0].scores)
        for part in parts[1:]:
            scores.merge(part.scores)
        answered, asked = sum(p.answered for p in parts), sum(p.asked for p in parts)
        return replace(parts[0], scores=scores, answered=answered, asked=asked)

    @property
    def answered_share(self) -> float:
        return self.answered / self.asked if self.asked else 0.0

    @property
    def value(self) -> float:
        """NaN where the truths give no score."""
        if (value := self.scores.summary().get(self.measure.key)) is None:
            return math.nan
        share = self.answered_share
        return share * value + (1 - share) * self.measure.unanswered

    @property
    def recalls(self) -> dict[str, float]:
        recalls = self.scores.summary().get('recall', {})
        return {name: self.answered_share * recall for name, recall in recalls.items()}

    @property
    def counts(self) -> dict[str, int]:
        """The samples, or the events, of each class that were scored."""
        summary = self.scores.summary()
        if 'events_by_class' in summary:
            return {name: own['events'] for name, own in summary['events_by_class'].items()}
        confusion = summary.get('confusion', {})
        return {name: sum(answers.values()) for name, answers in confusion.items()}

    @property
    def scored(self) -> int:
        return int(self.scores.count)

    @property
    def baseline(self) -> float:
        known = self.measure.baseline
        return 1 / (len(self.recalls) or 2) if known is None else known

    @property
    def error(self) -> float:
        """How far it is from perfect, whichever way it counts."""
        return math.inf if math.isnan(value := self.value) else abs(value - self.measure.perfect)

    @property
    def baseline_error(self) -> float:
        return abs(self.baseline - self.measure.perfect)

    def __str__(self) -> str:
        return f'{self.measure.title} {self.value:{self.measure.layout}}'

    def summary(self) -> dict[str, Any]:
        """Its keys are those that it stands in for, when a run is described."""
        summary = {self.measure.key: self.value, 'answered_share': self.answered_share}
        if not self.recalls:
            return summary
        scores = self.scores.summary()
        kept = 'scored', 'confusion', 'baseline_repeat_last', 'baseline_most_common'
        return {
            **summary,
            'recall': self.recalls,
            'accuracy': self.answered_share * scores['accuracy'],
            **{key: scores[key] for key in kept},
        }


def with_headline(scores: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's summary as it is shown to people."""
    within = {key: scores[key] for key in ('accuracy', 'scored') if 'accuracy' in scores}
    return {**scores, **scores.get('headline', {}), 'within_a_label': within}
