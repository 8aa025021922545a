"""Gaussian Bayes."""

from typing import Any

import numpy as np

from robot_learning.models.base import Classifier, Prediction
from robot_learning.numerics.em import GaussianFamily, pooled_variance
from robot_learning.numerics.gaussians import Gaussians, SharedGaussians, normalise
from robot_learning.numerics.losses import softmax
from robot_learning.numerics.memory import Block
from robot_learning.numerics.mixture import Mixture
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.shrinkage import Independence, ShrunkFit
from robot_learning.settings import Choice, Flag, Integer, Number, NumberOrAuto


class Bayes(Classifier):
    """A Gaussian, or a mixture of them, for each class. Teaching one class harms no other.

    >>> model = Bayes(['roughness'])
    >>> for value, surface in [(0.1, 'tile'), (0.2, 'tile'), (1.0, 'gravel'), (1.2, 'gravel')]:
    ...     model.learn(np.array([value]), surface)
    >>> model.predict(np.array([0.9])).label
    'gravel'
    """

    covariance = Choice('full', '`diagonal` is naive Bayes.', options=('full', 'diagonal'))
    shrinkage = NumberOrAuto(
        "How far each class's covariance moves to the pooled one. 1 is the cheapest.",
        low=0,
        high=1,
        live=True,
    )
    priors = Choice(
        'equal',
        'Whether a class that was taught for longer is likelier.',
        options=('equal', 'counts'),
        live=True,
    )
    components = Integer(1, 'Gaussians for each class.', low=1, high=16)
    unlabelled = Flag(False, 'Also learn from unlabelled samples, by EM.', live=True)
    unlabelled_weight = Number(0.1, 'What one of those counts for.', above=0, high=1, live=True)
    needs = 'comparable'
    follows_scale = True
    gives_surprise = False
    saved = (
        'independence',
        'classes',
        'mixtures',
        'guessed',
        'block',
        'previous',
        'fit',
        'densities',
        'owners',
    )

    def setup(self) -> None:
        self.independence = Independence()
        self.restart()

    def restart(self) -> None:
        self.classes: list[str] = []
        self.mixtures: dict[str, Mixture] = {}
        # How much of each class's weight comes from unlabelled samples.
        self.guessed: dict[str, float] = {}
        self.block = Block(len(self.inputs), 256)
        self.previous: tuple[np.ndarray, str | None] = np.zeros(len(self.inputs)), None
        self.fit: ShrunkFit | None = None
        self.densities: Gaussians | SharedGaussians | None = None
        # For each of the densities, the position of its class in `classes`.
        self.owners: list[int] = []

    @property
    def needs_truth(self) -> bool:
        return not self.unlabelled

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.densities is None:
            return None
        shares = softmax(self.densities.log_joint(x).tolist())
        if len(shares) > len(self.classes):
            shares = np.bincount(self.owners, shares).tolist()
        return Prediction.of_classes(self.classes, shares)

    def learn(self, x: np.ndarray, truth: Any) -> None:
        mixture = self.mixtures.get(truth)
        seen = mixture.weight if mixture else 0.0 if truth else 256.0
        if self.block.add(x, truth, seen):
            self.settle()
        elif self.fit is not None or (mixture and self.components > 1 and mixture.advance()):
            self._factorise()

    def _flush(self) -> None:
        rows, labels = self.block.take()
        if not labels:
            return
        self._absorb(rows, labels, None, self.retention())
        if None in labels and self.densities is not None:
            self._absorb_unlabelled(rows[[label is None for label in labels]], self.densities)
        before = [self.previous[1], *labels]
        same = [label is not None and label == last for label, last in zip(labels, before)]
        if any(same):
            steps = np.diff(rows, axis=0, prepend=self.previous[0][None])[same]
            self.independence.add(steps, pooled_variance(self._parts())[0])
        self.previous = rows[-1].copy(), labels[-1]

    def _absorb(
        self, rows: np.ndarray, labels: list[Any], weights: np.ndarray | None, retention: float
    ) -> None:
        for name in dict.fromkeys(label for label in labels if label is not None):
            mine = [index for index, label in enumerate(labels) if label == name]
            mixture = self.mixtures.get(name) or self._add_class(name)
            # Only the class being taught fades, so those not seen since are not lost.
            mixture.absorb(rows[mine], None if weights is None else weights[mine], retention)
            self.guessed[name] *= retention ** len(mine)
            self._refresh(mixture)

    def _absorb_unlabelled(self, rows: np.ndarray, densities: Gaussians | SharedGaussians) -> None:
        shares = normalise(densities.log_joint(rows))[0] @ np.eye(len(self.classes))[self.owners]
        for name, share in zip(self.classes, shares.T):
            mixture, mine = self.mixtures[name], share > 1e-3
            # Guesses that outweigh the labels feed on themselves, until one class has the others.
            room = mixture.weight - 2 * self.guessed[name]
            if mine.any() and room > 1e-6 * mixture.weight:
                weights = self.unlabelled_weight * share[mine]
                weights *= room / (room + weights.sum())
                mixture.absorb(rows[mine], weights)
                self.guessed[name] += float(weights.sum())
                self._refresh(mixture)

    def _refresh(self, mixture: Mixture) -> None:
        if self.components > 1:
            mixture.refresh()
            self.fit = None

    def _add_class(self, name: str) -> Mixture:
        family = GaussianFamily(len(self.inputs), full=self.covariance == 'full')
        self.mixtures[name] = Mixture(family, self.components, int(self.random.integers(2**32)))
        self.guessed[name], self.fit = 0.0, None
        return self.mixtures[name]

    def _parts(self) -> list[Moments]:
        return [part for mixture in self.mixtures.values() for part in mixture.parts]

    def settle(self) -> bool:
        self._flush()
        return self._factorise()

    def _factorise(self) -> bool:
        parts = self._parts()
        if not parts:
            self.densities, self.classes = None, []
            return True
        owners = [n for n, mixture in enumerate(self.mixtures.values()) for _ in mixture.parts]
        priors = np.array([part.weight for part in parts])
        if self.priors == 'equal':
            priors /= np.bincount(owners, priors)[owners]
        self.fit = self.fit or ShrunkFit(parts, priors, self.independence.share)
        densities = self.fit.advance(parts, priors, self.shrinkage)
        if densities is None:
            return False
        self.densities, self.owners, self.classes = densities, owners, list(self.mixtures)
        self.fit = None
        return True

    def _refit_now(self) -> None:
        self.fit = None
        while not self._factorise():
            pass

    def settings_changed(self) -> None:
        self._refit_now()

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self._absorb(rows, truths, weights, 1.0)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        for mixture in self.mixtures.values():
            mixture.reexpress(gain, offset)
        self.block.reexpress(gain, offset)
        self.previous = gain * self.previous[0] + offset, self.previous[1]
        self._refit_now()

    def forget(self, name: str) -> None:
        self._flush()
        self.mixtures.pop(name, None)
        self.guessed.pop(name, None)
        self.previous = self.previous[0], None
        self._refit_now()

    @property
    def merges_exactly(self) -> bool:
        return self.components == 1

    def merge(self, other: Any) -> None:
        self._flush()
        other._flush()
        for name, theirs in other.mixtures.items():
            (self.mixtures.get(name) or self._add_class(name)).parts[0].merge(theirs.parts[0])
            self.guessed[name] += other.guessed[name]
        self._refit_now()
