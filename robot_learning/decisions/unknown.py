"""Answer `unknown` for a sample that is unlike every class."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import ClassDecision, Host
from robot_learning.decisions.class_regions import (
    STRETCHES,
    ClassRegions,
    Strangeness,
    held_out_distances,
    slots_by_class,
)
from robot_learning.decisions.known import KnownClasses
from robot_learning.decisions.ranking import quantile
from robot_learning.models.base import Model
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
    # A model from a file of format 1 keeps its own test in `known`, until it learns again.
    saved = ('known',)
    strangeness: Strangeness | None = None
    # The samples of each class when the latest refit began.
    counts: Mapping[str, int] = {}
    # While a refit runs: the classes that it is for, and the distances of the stretches so far.
    refit: tuple[list[str], list[tuple[np.ndarray, np.ndarray]]] | None = None

    @classmethod
    def optional_fields(cls) -> set[str]:
        return super().optional_fields() | {'strangeness', 'counts', 'refit'}

    def setup(self) -> None:
        self.known: KnownClasses | None = None

    def active(self, model: Model) -> bool:
        return self.unknown_quantile > 0

    def settings_changed(self) -> None:
        if not self.unknown_quantile:
            self._drop_fit()

    def forget(self, name: str) -> None:
        self._drop_fit()

    def _drop_fit(self) -> None:
        self.known, self.strangeness, self.refit, self.counts = None, None, None, {}

    def refresh(self, host: Host) -> None:
        assert host.label is not None
        if self.known is not None:
            if self.known.outdated(host.memory):
                self.known = KnownClasses(host.memory, host.label)
            return
        # A frozen model gets no more blocks, so all that it was taught is used now.
        urgent = self.strangeness is None or not host.learning
        if urgent and (self.refit or self.counts != _taught_counts(host)):
            self.refit = None
            self._work(host, STRETCHES + 1)

    def learned(
        self,
        host: Host,
        intervals: Sequence[float],
        surprises: Sequence[float | None],
        errors: Sequence[list[float] | None],
    ) -> None:
        self.known = None
        if self.refit or self._outgrown(host):
            quick = host.memory.size * len(host.row_names) < QUICK_VALUES
            self._work(host, STRETCHES + 1 if quick else 1)

    def _outgrown(self, host: Host) -> bool:
        return any(
            count - self.counts.get(name, 0) > min(GROWTH * count, MOST_NEW_SAMPLES)
            for name, count in _taught_counts(host).items()
        )

    def _work(self, host: Host, steps: int) -> None:
        """Take steps of a refit: one for each stretch that is held out, and one for the whole."""
        assert host.label is not None
        rows, by_class = host.memory.rows, slots_by_class(host.memory, host.label)
        names, slots = list(by_class), list(by_class.values())
        if sum(map(len, slots)) < LEAST_ROWS:
            return
        if self.refit is None or self.refit[0] != names:
            self.refit, self.counts = (names, []), _taught_counts(host)
        done = self.refit[1]
        for _ in range(steps):
            if len(done) == STRETCHES:
                nearest, distances = map(np.concatenate, zip(*done))
                regions = ClassRegions([rows[own] for own in slots])
                self.strangeness, self.refit = Strangeness(names, regions, nearest, distances), None
                return
            done.append(held_out_distances(rows, slots, len(done)))

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if self._is_unknown(sample.row, prediction.label):
            prediction.label = UNKNOWN

    def _is_unknown(self, row: np.ndarray, label: str | None) -> bool:
        if self.known is not None:
            return self.known.is_unknown(row, self.unknown_quantile)
        # A class that is newer than the fit would look strange to it.
        if self.strangeness is None or label not in self.strangeness.names:
            return False
        return self.strangeness.of(row) > quantile(self.strangeness.ranked, self.unknown_quantile)
