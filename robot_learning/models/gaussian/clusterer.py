"""The models that find clusters: `gmm` and `kmeans`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import CLUSTER, Output
from robot_learning.models.base import (
    Alarming,
    Background,
    BlockModel,
    Prediction,
    Refittable,
    Rescalable,
)
from robot_learning.models.gaussian.em import CentreFamily, GaussianFamily
from robot_learning.models.gaussian.mixture import Mixture
from robot_learning.numerics.softmax import softmax
from robot_learning.saving.state import Record, build, fields, migration
from robot_learning.settings import Choice, Flag, Integer, Number

WIDE_PARAMETERS = 5000
# The densities are refitted after this many samples, or an eighth more if that is fewer.
REFIT_SAMPLES = 64
PREFIX = 'cluster'


def cluster_called(name: str) -> int:
    """Return the cluster of a name in a prediction, or -1.

    >>> cluster_called('cluster12'), cluster_called('unknown')
    (12, -1)
    """
    number = name.removeprefix(PREFIX)
    return int(number) if number != name and number.isdecimal() else -1


class Clusterer(BlockModel, Refittable, Rescalable, Background):
    components = Integer(4, 'The number of clusters.', low=1, high=64)
    choose_components = Flag(False, 'Choose the number from the data, up to `components`.')
    steady = Flag(True, 'Also give a cluster that changes only when the evidence lasts.', live=True)
    needs = 'comparable'
    saved_fit = fields('seen', 'log_volume', mixture=Mixture)
    saved = fields('unfitted')

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [CLUSTER]

    def family(self) -> GaussianFamily:
        raise NotImplementedError

    def setup(self) -> None:
        seed = int(self.random.integers(2**32))
        self.mixture = Mixture(self.family(), self.components, seed, choose=self.choose_components)
        # The samples that the densities do not know yet.
        self.unfitted = 0
        self.seen = 0.0
        # Changes of scale shift every log density alike. This takes the shift back out.
        self.log_volume = 0.0

    def reset_caches(self) -> None:
        # Whether this step has done its share of work, by factorising wide covariances.
        self._rests = False

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.mixture.densities is None or self.seen < 2:
            return None
        return self._from_scores(self.mixture.densities.scores(x).tolist())

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if self.mixture.densities is None or self.seen < 2:
            return Answers(len(rows))
        return Answers.of(map(self._from_scores, self.mixture.densities.scores(rows).tolist()))

    def _from_scores(self, logs: list[float]) -> Prediction:
        top, ids = max(logs), self.mixture.ids
        shares = softmax(logs, top)
        log_density = top - math.log(max(shares))
        cluster = ids[shares.index(max(shares))]
        names = [f'{PREFIX}{id_}' for id_ in ids]
        return Prediction(names, shares, None, cluster, -log_density - self.log_volume)

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        self.seen += len(rows)
        self.mixture.absorb(rows, None, self.retention())
        self.unfitted += len(rows)
        if self.unfitted >= min(self.mixture.weight / 9, REFIT_SAMPLES):
            self.settle()
            self._rests = self.mixture.family.parameters > WIDE_PARAMETERS

    @property
    def longest_block(self) -> int:
        return REFIT_SAMPLES

    def advance(self) -> bool:
        if self._rests:
            self._rests = False
        else:
            self.mixture.advance()
        return self.mixture.search_due

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.mixture.reexpress(gain, offset)
        self.log_volume += float(np.log(gain).sum())

    def restart(self) -> None:
        self.mixture.restart()

    def recall(self, rows: np.ndarray) -> list[Any] | None:
        # Starting from the old assignments keeps each cluster's id.
        return None if self.mixture.densities is None else self.clusters_of(rows).tolist()

    def clusters_of(self, rows: np.ndarray) -> np.ndarray:
        assert self.mixture.densities is not None
        return np.array(self.mixture.ids)[self.mixture.densities.log_joint(rows).argmax(axis=1)]

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self.seen += len(rows)
        ids = [self.mixture.ids[0] if id_ is None else id_ for id_ in truths]
        self.mixture.absorb(rows, weights, ids=ids)

    def spread_out(self) -> None:
        self.mixture.search_now()

    def settle(self) -> bool:
        self.mixture.refresh()
        self.unfitted = 0
        return True


class Gmm(Clusterer, Alarming):
    """Online EM: the cluster, each cluster's share, and novelty from the likelihood."""

    covariance = Choice('full', "Each component's covariance.", options=('full', 'diagonal'))
    resolution = Number(
        0,
        "The least deviation of a cluster, as a share of the data's. More gives fewer of them.",
        low=0,
        high=1,
    )

    def family(self) -> GaussianFamily:
        full = self.covariance == 'full'
        return GaussianFamily(len(self.inputs), full=full, resolution=self.resolution)

    @property
    def learns_at_rest(self) -> bool:
        """A quiet mode is a mode too, and under a resolution its many samples cannot split it."""
        return self.resolution > 0

    def accept(self) -> None:
        # The new state needs a component of its own, once the memory has some rows of it.
        self.mixture.next_search = self.mixture.memory.arrivals + 32


class Kmeans(Clusterer):
    """Each sample goes to the nearest centre. Behind `kernel` this is kernel k-means."""

    def family(self) -> GaussianFamily:
        return CentreFamily(len(self.inputs))


@migration(Clusterer, to=1)
def _from_format_2(state: Record) -> None:
    block, mixture = state.pop('block'), build(state['mixture'], Mixture)
    rows = block['rows'][: len(block['truths'])]
    mixture.absorb(rows)
    state.update(mixture=mixture, unfitted=len(rows))
