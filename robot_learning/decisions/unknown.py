"""Answer `unknown` for a sample that is unlike every class."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import ClassDecision, Host, Published
from robot_learning.decisions.class_regions import Strangeness, StrangenessFit, rows_by_class
from robot_learning.decisions.ranking import quantile
from robot_learning.models.base import Model
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Number

UNKNOWN = 'unknown'
LEAST_ROWS = 20
# A refit starts when a class has grown by this share, or by this many samples.
GROWTH, MOST_NEW_SAMPLES = 0.2, 1024
# Over this many values in memory, a refit is spread over several blocks.
QUICK_VALUES = 50_000


def _taught_counts(host: Host) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for labels, group in host.memory.groups.items():
        if (name := labels[host.label]) is not None:
            counts[name] += group.arrivals
    return dict(counts)


class Unknown(ClassDecision):
    """A classifier grows more confident far from its data, so this works from the sample memory."""

    unknown_quantile = Number(
        0,
        'Answer `unknown` beyond this quantile of the taught classes, such as 0.95. 0 never does.',
        low=0,
        high=1 - 1e-12,
        live=True,
    )
    saved_fit = fields(strangeness=Strangeness)
    saved = fields('counts', refit=StrangenessFit)

    def setup(self) -> None:
        self.strangeness: Strangeness | None = None
        self.refit: StrangenessFit | None = None
        # The samples of each class when the latest refit began.
        self.counts: dict[str, int] = {}

    def active(self, model: Model) -> bool:
        return self.unknown_quantile > 0

    def settings_changed(self) -> None:
        if not self.unknown_quantile:
            self.setup()

    def retire_class(self, host: Host, name: str, successor: str | None) -> None:
        self.setup()

    def refresh(self, host: Host) -> None:
        # A frozen model gets no more blocks, so all that it was taught is used now.
        urgent = self.strangeness is None or not host.learning
        if urgent and (self.refit or self.counts != _taught_counts(host)):
            self._begin_refit(host)
            self._go_on(at_once=True)

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        if self.refit is None and self._outgrown(host):
            self._begin_refit(host)
        self._go_on(at_once=host.memory.size * len(host.row_names) < QUICK_VALUES)

    def _outgrown(self, host: Host) -> bool:
        return any(
            count - self.counts.get(name, 0) > min(GROWTH * count, MOST_NEW_SAMPLES)
            for name, count in _taught_counts(host).items()
        )

    def _begin_refit(self, host: Host) -> None:
        assert host.label is not None
        classes, self.refit = rows_by_class(host.memory, host.label), None
        if sum(map(len, classes.values())) >= LEAST_ROWS:
            self.refit, self.counts = StrangenessFit(classes), _taught_counts(host)

    def _go_on(self, *, at_once: bool) -> None:
        if self.refit and (fitted := self.refit.finish() if at_once else self.refit.advance()):
            self.strangeness, self.refit = fitted, None

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        prediction.label = self._labels(sample.row[None], [prediction.label])[0]

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        answers['label'] = self._labels(samples.rows, answers['label'])

    def _labels(self, rows: np.ndarray, labels: list[str | None]) -> list[str | None]:
        if (fitted := self.strangeness) is None:
            return labels
        strange = fitted.of(rows) > quantile(fitted.ranked, self.unknown_quantile)
        # A class that is newer than the fit would look strange to it.
        return [
            UNKNOWN if far and label in fitted.names else label
            for far, label in zip(strange.tolist(), labels)
        ]


@migration(Unknown, to=1)
def _from_format_2(state: Record) -> None:
    """With no counts, a refit is due: in place of one under way, or of format 1's simpler test."""
    del state['known']
    settled = state.get('refit') is None
    state.update(refit=None, counts=state.get('counts', {}) if settled else {})
    state.setdefault('strangeness', None)
