"""Say what each cluster is, and give it the name of the labels that fall in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import LABEL, Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Host, Published
from robot_learning.decisions.mode_record import even_chances, occurrence_of, traits_of
from robot_learning.decisions.steady import STEADY_LABEL
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Model
from robot_learning.models.gaussian.clusterer import Clusterer
from robot_learning.numerics.reservoir import LEAST_ROWS
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.sampling import evenly
from robot_learning.saving.state import fields
from robot_learning.settings import Flag

# The rows that are kept of the names, and of the whole stream, which has fewer if they are wide.
MOST_ROWS, RECORD_VALUES = 1000, 2**17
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
    saved = fields('seconds', 'named_ids', 'due_in', record=RowStore, examples=RowStore)

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Clusterer)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        named = settings['named']
        return [LABEL.used_if(named), STEADY_LABEL.used_if(named and settings['steady'])]

    def setup(self) -> None:
        # A sample of all the time in which learning was on, with each row's time as its target,
        # and one of each name. `refresh` gives them their width.
        self.record, self.examples = RowStore(1, 0), RowStore(1, 0)
        self.seconds = 0.0
        self.names: dict[int, str] = {}
        # The clusters that there were when the names were given.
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
        self.record.append(row, even_chances, targets=self.seconds)
        name, known = labels[0] if self.named and labels else None, self.examples.groups
        if name and (name in known or len(known) < MOST_NAMES):
            self.examples.append(row, even_chances, name)
            self.due_in = min(self.due_in, int(GROWTH * known[name].arrivals))

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        self.reset_caches()
        self.due_in -= len(samples)
        if self.due_in <= 0 or self.named_ids != _model_of(host).mixture.ids:
            self._give_names(host)

    def refitted(self, shift: float) -> None:
        self.due_in = 0

    def refresh(self, host: Host) -> None:
        if not self.record.size:
            width = len(host.row_names)
            self.record = RowStore(width, min(max(RECORD_VALUES // width, LEAST_ROWS), MOST_ROWS))
            self.record.widen_targets(1)
            self.examples = RowStore(width, MOST_ROWS)
        # A frozen model learns no more blocks, so all the examples are used now.
        elif self.examples.size and not host.learning:
            self._give_names(host)

    def _give_names(self, host: Host) -> None:
        self.names, self.due_in = self._names_now(host), LONGEST_INTERVAL
        self.named_ids = list(_model_of(host).mixture.ids)
        self.reset_caches()

    def _names_now(self, host: Host) -> dict[int, str]:
        """Shares of each name's own examples compete, so a brief label counts as much as any."""
        if not (self.named and self.examples.size):
            return {}
        (sizes,) = _counts(host, self.record)
        best, names = np.zeros(len(sizes)), {}
        for name, counts in zip(self.examples.groups, _counts(host, self.examples)):
            shares = counts / (counts.sum() or 1.0)
            fits = (shares >= SHARE_OF_NAME) | (counts >= SHARE_OF_CLUSTER * sizes)
            for cluster in np.flatnonzero(fits & (shares > best)).tolist():
                best[cluster], names[cluster] = shares[cluster], name
        return names

    def slots_in(self, host: Host, cluster: int) -> np.ndarray:
        """Return those of the recorded rows that fall in a cluster."""
        if not len(slots := np.flatnonzero(_clusters(host, self.record) == cluster)):
            raise RobotLearningError(f'There is no cluster {cluster}.')
        return slots

    def name_cluster(self, host: Host, cluster: int, name: str, slots: np.ndarray) -> None:
        """Make its rows examples of a name, in place of any examples that it had."""
        self.examples.drop(np.flatnonzero(_clusters(host, self.examples) == cluster).tolist())
        for row, count in zip(self.record.rows[slots], self.record.counts[slots].tolist()):
            self.examples.append(row, even_chances, name, count=count)
        self._give_names(host)

    def retire_class(self, host: Host, name: str, successor: str | None) -> None:
        if successor:
            self.examples.rename(name, successor)
        else:
            self.examples.remove(name)
        self._give_names(host)

    def summary(self, host: Host) -> dict[str, Any]:
        if self._summary is None and self.record.size:
            self._summary = self._described(host, self.record)
        return self._summary or {}

    def _described(self, host: Host, record: RowStore) -> dict[str, Any]:
        # The rows since it was last thinned lie closer together.
        counts = record.counts[: record.size]
        even = evenly(counts / counts.max())
        clusters, names = _clusters(host, record)[even], self._names_now(host)
        traits = traits_of(record.rows[even], clusters, host.row_names, host.columns)
        modes = [
            {
                'cluster': cluster,
                'name': names.get(cluster),
                'traits': traits.get(cluster, []),
                **occurrence_of(record.targets[even, 0], clusters == cluster, self.seconds),
            }
            for cluster in np.unique(clusters[clusters >= 0]).tolist()
        ]
        spare = [name for name in self.examples.groups if self.named and name not in names.values()]
        return {'modes': modes, 'modes_seconds': self.seconds, 'names_without_cluster': spare}


def _model_of(host: Host) -> Clusterer:
    assert isinstance(host.model, Clusterer)
    return host.model


def _clusters(host: Host, store: RowStore) -> np.ndarray:
    """Return each row's cluster, or -1 while there is none."""
    model, view = _model_of(host), host.view_of(store.rows[: store.size]) if store.size else None
    if view is None or model.mixture.densities is None:
        return np.full(store.size, -1)
    return model.clusters_of(view)


def _counts(host: Host, store: RowStore) -> list[np.ndarray]:
    """Return for each class of a store how many samples it has had in each cluster."""
    places, size = _clusters(host, store) + 1, _model_of(host).components + 1
    groups = store.groups.values()
    return [np.bincount(places[own.slots], store.counts[own.slots], size)[1:] for own in groups]
