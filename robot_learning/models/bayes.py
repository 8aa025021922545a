"""Gaussian Bayes."""

from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.models.base import (
    Background,
    BlockModel,
    Classifier,
    Mergeable,
    Prediction,
    Refittable,
    Renamable,
    Reporting,
    Rescalable,
    answers_from_scores,
    from_scores,
)
from robot_learning.numerics.em import GaussianFamily, pooled_variance
from robot_learning.numerics.gaussians import Gaussians, SharedGaussians, normalise, whitener
from robot_learning.numerics.losses import softmax
from robot_learning.numerics.memory import Block
from robot_learning.numerics.mixture import Mixture
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.shrinkage import Independence, ShrunkFit
from robot_learning.settings import Choice, Flag, Integer, Number, NumberOrAuto

# Beyond this many classes, fitting them all again for each block would cost too much.
MANY_CLASSES = 32


class Bayes(
    BlockModel, Classifier, Refittable, Rescalable, Renamable, Mergeable, Background, Reporting
):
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
        'outdated',
        'basis',
        'patched',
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
        # Whether the densities lack something that the mixtures have.
        self.outdated = False
        # With many classes: the latest whole fit, and the samples that have been patched in since.
        self.basis: ShrunkFit | None = None
        self.patched = 0

    @property
    def needs_truth(self) -> bool:
        return not self.unlabelled

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.densities is None:
            return None
        logs = self.densities.scores(x).tolist()
        if len(logs) == len(self.classes):
            return from_scores(self.classes, logs)
        return self._from_components(logs)

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if self.densities is None:
            return Answers(len(rows))
        logs = self.densities.scores(rows)
        if len(self.owners) == len(self.classes):
            return answers_from_scores(self.classes, logs)
        return Answers.of(map(self._from_components, logs.tolist()))

    def _from_components(self, logs: list[float]) -> Prediction:
        shares = np.bincount(self.owners, softmax(logs, max(logs)))
        return Prediction.of_classes(self.classes, shares.tolist())

    def bytes_with_classes(self, count: int) -> int:
        values = len(self.inputs) ** 2 if self.covariance == 'full' else len(self.inputs)
        # Each has a scatter and, unless they share one, a whitener.
        return 8 * values * count * self.components * (1 if self.shrinkage == 1 else 2)

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        while truths:
            count = self.block.fill(rows, truths)
            if self.block.due(min(map(self._weight_of, set(truths[:count])))):
                taught = self.block.truths
                self._flush()
                self.outdated = self.outdated or not self._patch(taught)
            rows, truths = rows[count:], truths[count:]

    def _weight_of(self, name: str | None) -> float:
        if name is None:
            return len(self.block.rows)
        return self.mixtures[name].weight if name in self.mixtures else 0.0

    def advance(self) -> bool:
        mixtures = list(self.mixtures.values()) if self.components > 1 else []
        if self.outdated:
            self._factorise()
        elif due := next((mixture for mixture in mixtures if mixture.search_due), None):
            self.outdated = due.advance()
        return self.outdated or any(mixture.search_due for mixture in mixtures)

    def _patch(self, taught: list[Any]) -> bool:
        """Fit only the classes that were taught, to the pooled covariance of the latest fit."""
        self.patched += len(taught)
        basis, densities = self.basis, self.densities
        if basis is None or None in taught or not isinstance(densities, Gaussians):
            return False
        parts = self._parts()
        weights = np.array([part.weight for part in parts])
        if 8 * self.patched > weights.sum():
            return False
        self.classes = list(self.mixtures)
        for index in sorted({self.classes.index(name) for name in taught}):
            covariance = basis.covariance_of(parts[index], self.shrinkage)
            densities.put(index, parts[index].mean, whitener(covariance))
        self.owners = list(range(len(parts)))
        densities.weigh(np.ones(len(parts)) if self.priors == 'equal' else weights)
        return True

    def _flush(self) -> None:
        rows, labels = self.block.take()
        if not labels:
            return
        self._absorb(rows, labels, None, self.retention())
        if None in labels and self.densities is not None:
            self._absorb_unlabelled(rows[[label is None for label in labels]], self.densities)
        before = [self.previous[1], *labels]
        same = [label is not None and label == last for label, last in zip(labels, before)]
        if any(same) and len(self.mixtures) <= MANY_CLASSES * same.count(True):
            steps = np.diff(rows, axis=0, prepend=self.previous[0][None])[same]
            self.independence.add(steps, pooled_variance(self._parts())[0])
        self.previous = rows[-1].copy(), labels[-1]

    def _absorb(
        self, rows: np.ndarray, labels: list[Any], weights: np.ndarray | None, retention: float
    ) -> None:
        members: dict[str, list[int]] = {}
        for index, label in enumerate(labels):
            if label is not None:
                members.setdefault(label, []).append(index)
        for name, mine in members.items():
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
            self.densities, self.classes, self.basis, self.outdated = None, [], None, False
            return True
        owners = [n for n, mixture in enumerate(self.mixtures.values()) for _ in mixture.parts]
        priors, self.outdated = np.array([part.weight for part in parts]), True
        if self.priors == 'equal':
            priors /= np.bincount(owners, priors)[owners]
        if self.fit is None:
            self.fit, self.patched = ShrunkFit(parts, priors, self.independence.share), 0
            if self.fit.wide:
                return False
        densities = self.fit.advance(parts, priors, self.shrinkage)
        if densities is None:
            return False
        self.densities, self.owners, self.classes = densities, owners, list(self.mixtures)
        self.basis = self.fit if self.components == 1 and len(parts) > MANY_CLASSES else None
        self.fit, self.outdated = None, False
        return True

    def _refit_now(self) -> None:
        self.fit = None
        while not self._factorise():
            pass

    def settings_changed(self) -> None:
        self._refit_now()

    def spread_out(self) -> None:
        for mixture in self.mixtures.values():
            mixture.search_now()

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self._absorb(rows, truths, weights, 1.0)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        for mixture in self.mixtures.values():
            mixture.reexpress(gain, offset)
        self.block.reexpress(gain, offset)
        self.previous = gain * self.previous[0] + offset, self.previous[1]
        if self.densities is not None:
            self.densities.reexpress(gain, offset)
        self.fit, self.basis, self.outdated = None, None, True

    def forget(self, name: str) -> None:
        self._flush()
        self.mixtures.pop(name, None)
        self.guessed.pop(name, None)
        self.previous = self.previous[0], None
        self._refit_now()

    def rename(self, old: str, new: str) -> bool:
        self._flush()
        if old in self.mixtures and new in self.mixtures:
            if not self.merges_exactly:
                return False
            self.mixtures[new].parts[0].merge(self.mixtures.pop(old).parts[0])
            self.guessed[new] += self.guessed.pop(old)
        self.mixtures = {new if name == old else name: own for name, own in self.mixtures.items()}
        self.guessed = {new if name == old else name: own for name, own in self.guessed.items()}
        self.previous = self.previous[0], None
        self._refit_now()
        return True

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
