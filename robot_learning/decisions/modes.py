"""Say what each cluster is, and give it the name of the labels that fall in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import LABEL, Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Host, Published
from robot_learning.decisions.mode_record import EvenSample, occurrence_of, traits_of
from robot_learning.decisions.steady import STEADY_LABEL
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Model
from robot_learning.models.gaussian.clusterer import Clusterer
from robot_learning.saving.state import fields
from robot_learning.settings import Flag

# The rows that are kept of the whole stream, fewer if they are wide, and those of each name.
RECORD_ROWS, RECORD_VALUES, EXAMPLE_ROWS = 1000, 2**17, 128
MOST_NAMES = 64
# A name goes to a cluster that has this share of its examples, or this share under that label.
SHARE_OF_NAME, SHARE_OF_CLUSTER = 0.2, 0.4
# Names are given afresh after so many samples, or once a name has this share more.
LONGEST_INTERVAL, GROWTH = 256, 0.25


class Modes(Decision):
    """A name belongs to rows and not to a cluster's id, so it survives any refit."""

    named = Flag(
        False,
        'Name the clusters after `label`. It is on where no other model learns from that.',
        live=True,
    )
    saved_fit = fields('names')
    saved = fields(
        'seconds', 'counted', 'named_ids', 'due_in', record=EvenSample, examples=EvenSample
    )

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Clusterer)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        named = settings['named']
        return [LABEL.used_if(named), STEADY_LABEL.used_if(named and settings['steady'])]

    def setup(self) -> None:
        # A sample of all the time in which learning was on, and that time's length.
        self.record: EvenSample | None = None
        self.seconds = 0.0
        self.examples: dict[str, EvenSample] = {}
        self.names: dict[int, str] = {}
        # When the names were given: each one's samples, and the clusters that there were.
        self.counted: dict[str, int] = {}
        self.named_ids: list[int] = []
        self.due_in = 0

    def reset_caches(self) -> None:
        self._summary: dict[str, Any] | None = None

    def settings_changed(self) -> None:
        self.names, self.due_in = {}, 0

    def active(self, model: Model) -> bool:
        return True

    def _name_of(self, cluster: int | None) -> str | None:
        return None if cluster is None else self.names.get(cluster, UNKNOWN)

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if self.names:
            prediction.label = self._name_of(prediction.cluster)
            prediction.steady_label = self._name_of(prediction.steady_cluster)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        if self.names:
            answers['label'] = list(map(self._name_of, answers['cluster']))
            answers['steady_label'] = list(map(self._name_of, answers['steady_cluster']))

    def observe(self, host: Host, sample: Sample) -> None:
        usable = sample.complete and sample.gate_open
        self._see(sample.interval, usable, sample.row, sample.labels)

    def observe_many(self, host: Host, samples: Samples) -> None:
        moments = samples.interval.tolist(), samples.gate_open.tolist()
        for each in zip(*moments, samples.rows, samples.labels):
            self._see(*each)

    def _see(
        self, interval: float, usable: bool, row: np.ndarray, labels: Sequence[str | None]
    ) -> None:
        self.seconds += interval
        if not usable:
            return
        if self.record is None:
            room = min(max(RECORD_VALUES // len(row), EXAMPLE_ROWS), RECORD_ROWS)
            self.record = EvenSample(len(row), room)
        self.record.offer(self.seconds, row)
        if self.named and labels and (name := labels[0]):
            if name not in self.examples and len(self.examples) < MOST_NAMES:
                self.examples[name] = EvenSample(len(row), EXAMPLE_ROWS)
            if name in self.examples:
                self.examples[name].offer(self.seconds, row)

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        self.reset_caches()
        if not self.examples:
            return
        self.due_in -= len(samples)
        grown = any(
            own.offered > (1 + GROWTH) * self.counted.get(name, 0)
            for name, own in self.examples.items()
        )
        if grown or self.due_in <= 0 or self.named_ids != _model_of(host).mixture.ids:
            self._give_names(host)

    def refitted(self, shift: float) -> None:
        self.due_in = 0

    def refresh(self, host: Host) -> None:
        # A frozen model learns no more blocks, so all the examples are used now.
        if self.examples and not host.learning:
            self._give_names(host)

    def _give_names(self, host: Host) -> None:
        self.names, self.due_in = self._names_now(host), LONGEST_INTERVAL
        self.counted = {name: own.offered for name, own in self.examples.items()}
        self.named_ids = list(_model_of(host).mixture.ids)
        self.reset_caches()

    def _names_now(self, host: Host) -> dict[int, str]:
        """Shares of each name's own examples compete, so a brief label counts as much as any."""
        if not (self.named and self.examples) or self.record is None:
            return {}
        sizes = self.record.offered * _shares(host, self.record)
        best, names = np.zeros(len(sizes)), {}
        for name, own in self.examples.items():
            shares = _shares(host, own)
            fits = (shares >= SHARE_OF_NAME) | (shares * own.offered >= SHARE_OF_CLUSTER * sizes)
            for cluster in np.flatnonzero(fits & (shares > best)).tolist():
                best[cluster], names[cluster] = shares[cluster], name
        return names

    def rows_in(self, host: Host, cluster: int) -> EvenSample:
        """Return the recorded rows that fall in a cluster."""
        if self.record is None or not (inside := _clusters(host, self.record) == cluster).any():
            raise RobotLearningError(f'There is no cluster {cluster}.')
        return self.record.part(inside)

    def name_cluster(self, host: Host, cluster: int, name: str, rows: EvenSample) -> None:
        """Make its rows examples of a name, in place of any examples that it had."""
        others = {n: own.part(_clusters(host, own) != cluster) for n, own in self.examples.items()}
        self.examples = {other: own for other, own in others.items() if len(own.rows)}
        self.examples.setdefault(name, EvenSample(len(host.row_names), EXAMPLE_ROWS)).join(rows)
        self._give_names(host)

    def retire_class(self, host: Host, name: str, successor: str | None) -> None:
        if (own := self.examples.pop(name, None)) is None:
            return
        if successor and self.examples.setdefault(successor, own) is not own:
            self.examples[successor].join(own)
        self._give_names(host)

    def summary(self, host: Host) -> dict[str, Any]:
        if self._summary is None and self.record is not None:
            self._summary = self._described(host, self.record)
        return self._summary or {}

    def _described(self, host: Host, record: EvenSample) -> dict[str, Any]:
        clusters, names = _clusters(host, record), self._names_now(host)
        traits = traits_of(record.rows, clusters, host.row_names, host.columns)
        modes = [
            {
                'cluster': cluster,
                'name': names.get(cluster),
                'traits': traits.get(cluster, []),
                **occurrence_of(record.times, clusters == cluster, self.seconds),
            }
            for cluster in np.unique(clusters[clusters >= 0]).tolist()
        ]
        spare = [name for name in self.examples if self.named and name not in names.values()]
        return {'modes': modes, 'modes_seconds': self.seconds, 'names_without_cluster': spare}


def _model_of(host: Host) -> Clusterer:
    assert isinstance(host.model, Clusterer)
    return host.model


def _clusters(host: Host, sample: EvenSample) -> np.ndarray:
    """Return each row's cluster, or -1 while there is none."""
    model, view = _model_of(host), host.view_of(sample.rows)
    if view is None or model.mixture.densities is None:
        return np.full(len(sample.rows), -1)
    return model.clusters_of(view)


def _shares(host: Host, sample: EvenSample) -> np.ndarray:
    clusters = _clusters(host, sample)
    return np.bincount(clusters + 1, minlength=_model_of(host).components + 1)[1:] / len(clusters)
