"""Gaussian Bayes."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from robot_learning.models.base import Background, Mergeable, Renamable, Reporting, Rescalable
from robot_learning.models.calibrated import Calibrated
from robot_learning.models.gaussian.classifier import DensityClassifier
from robot_learning.models.gaussian.densities import Densities, Gaussians
from robot_learning.models.gaussian.em import GaussianFamily
from robot_learning.models.gaussian.mixture import Mixture
from robot_learning.models.gaussian.shrinkage import Independence, PooledCovariance, ShrunkFit
from robot_learning.numerics.gaussians import normalise, whitener
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Record, build, clone, fields, migration
from robot_learning.settings import Choice, Flag, Integer, Number, NumberOrAuto

# Beyond this many classes, fitting them all again for each block would cost too much.
MANY_CLASSES = 32
# The densities are refitted after this many samples, or once a class has grown by an eighth.
REFIT_SAMPLES, REFIT_UNLABELLED = 512, 32


class Bayes(DensityClassifier, Rescalable, Renamable, Mergeable, Background, Reporting):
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
    gives_surprise = False
    folds = 3
    saved = fields(
        *('guessed', 'unfitted', 'held', 'previous', 'outdated', 'patched'),
        independence=Independence,
        mixtures=Mixture,
        basis=PooledCovariance,
        job=ShrunkFit,
    )

    def setup(self) -> None:
        self.independence = Independence(len(self.inputs))
        self.tempering = None
        self.restart()

    def restart(self) -> None:
        self.independence.discard()
        self.classes: list[str] = []
        self.mixtures: dict[str, Mixture] = {}
        # How much of each class's weight comes from unlabelled samples.
        self.guessed: dict[str, float] = {}
        # The samples of each class that have come since the last fit began.
        self.unfitted: dict[str | None, int] = {}
        self.previous: tuple[np.ndarray, str | None] = np.zeros(len(self.inputs)), None
        self.job: ShrunkFit | None = None
        # The blocks that wait while the job reads the mixtures.
        self.held: list[tuple[np.ndarray, list[Any]]] = []
        self.densities, self.owners = None, []
        # Whether a fit is owed.
        self.outdated = False
        # With many classes: the latest whole fit, and the samples that have been patched in since.
        self.basis: PooledCovariance | None = None
        self.patched = 0

    @property
    def needs_truth(self) -> bool:
        return not self.unlabelled

    def blank(self) -> Calibrated:
        blank: Any = super().blank()
        blank.independence = clone(self.independence)
        blank.independence.discard()
        return blank

    def bytes_with_classes(self, count: int) -> int:
        values = len(self.inputs) ** 2 if self.covariance == 'full' else len(self.inputs)
        # Each has a scatter and, unless they share one, a whitener.
        return 8 * values * count * self.components * (1 if self.shrinkage == 1 else 2)

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        codes = {name: code for code, name in enumerate(dict.fromkeys(truths))}
        if self.job and codes.keys() - {None} <= self.mixtures.keys():
            self.held.append((rows.copy(), truths.copy()))
            return
        self._end_job()
        numbers = np.fromiter(map(codes.__getitem__, truths), int, len(truths))
        for name, code in codes.items():
            own = rows if len(codes) == 1 else rows.compress(numbers == code, axis=0)
            self.unfitted[name] = self.unfitted.get(name, 0) + len(own)
            if name is not None:
                self._absorb(name, own, None, self.retention())
            elif self.densities is not None:
                self._absorb_unlabelled(own, self.densities)
        self._note_steps(rows, truths, alike=len(codes) == 1)
        if sum(self.unfitted.values()) >= min(map(self._samples_to_wait, codes)):
            taught, self.unfitted = self.unfitted, {}
            self._refresh(self.mixtures if None in taught else taught)
            self.outdated = self.outdated or not self._patch(taught)

    @property
    def longest_block(self) -> int:
        return REFIT_SAMPLES

    def _samples_to_wait(self, name: str | None) -> float:
        if name is None:
            return REFIT_UNLABELLED
        return min(self.mixtures[name].weight / 9, REFIT_SAMPLES)

    def _note_steps(self, rows: np.ndarray, truths: list[Any], *, alike: bool) -> None:
        last_row, last_truth = self.previous
        steps = np.empty_like(rows)
        steps[0] = rows[0] - last_row
        np.subtract(rows[1:], rows[:-1], out=steps[1:])
        if not (alike and last_truth is not None and truths[0] == last_truth):
            pairs = zip(truths, [last_truth, *truths])
            steps = steps.compress([now is not None and now == last for now, last in pairs], axis=0)
        self.independence.add(steps)
        self.previous = rows[-1].copy(), truths[-1]

    def advance(self) -> bool:
        mixtures = list(self.mixtures.values()) if self.components > 1 else []
        if self.outdated or self.job:
            self.settle()
        elif due := next((mixture for mixture in mixtures if mixture.search_due), None):
            self.outdated = due.advance()
        return bool(self.outdated or self.job) or any(each.search_due for each in mixtures)

    def _patch(self, taught: dict[Any, int]) -> bool:
        """Fit only the classes that were taught, to the pooled covariance of the latest fit."""
        self.patched += sum(taught.values())
        basis, densities = self.basis, self.densities
        if basis is None or None in taught or not isinstance(densities, Gaussians):
            return False
        parts = self._parts()
        weights = np.array([part.weight for part in parts])
        if 8 * self.patched > weights.sum():
            return False
        self.classes = list(self.mixtures)
        for index in sorted(map(self.classes.index, taught)):
            covariance = basis.covariance_of(parts[index], self.shrinkage)
            densities.put(index, parts[index].mean, whitener(covariance))
        self.owners = list(range(len(parts)))
        densities.weigh(np.ones(len(parts)) if self.priors == 'equal' else weights)
        return True

    def _absorb(
        self, name: str, rows: np.ndarray, weights: np.ndarray | None, retention: float = 1.0
    ) -> None:
        mixture = self.mixtures.get(name) or self._add_class(name)
        # Only the class being taught fades, so those not seen since are not lost.
        mixture.absorb(rows, weights, retention)
        self.guessed[name] *= retention ** len(rows)

    def _absorb_unlabelled(self, rows: np.ndarray, densities: Densities) -> None:
        shares = normalise(densities.log_joint(rows))[0] @ np.eye(len(self.classes))[self.owners]
        for name, share in zip(self.classes, shares.T):
            weight, mine = self.mixtures[name].weight, share > 1e-3
            # Guesses that outweigh the labels feed on themselves, until one class has the others.
            room = weight - 2 * self.guessed[name]
            if mine.any() and room > 1e-6 * weight:
                weights = self.unlabelled_weight * share[mine]
                weights *= room / (room + weights.sum())
                self._absorb(name, rows[mine], weights)
                self.guessed[name] += float(weights.sum())

    def _refresh(self, names: Iterable[Any]) -> None:
        for name in names if self.components > 1 else ():
            self.mixtures[name].refresh()

    def _add_class(self, name: str) -> Mixture:
        family = GaussianFamily(len(self.inputs), full=self.covariance == 'full')
        self.mixtures[name] = Mixture(family, self.components, int(self.random.integers(2**32)))
        self.guessed[name] = 0.0
        return self.mixtures[name]

    def _parts(self) -> list[Moments]:
        return [part for mixture in self.mixtures.values() for part in mixture.parts]

    def _new_job(self) -> ShrunkFit:
        self._refresh(self.mixtures if self.unfitted else ())
        parts = self._parts()
        owners = [n for n, mixture in enumerate(self.mixtures.values()) for _ in mixture.parts]
        priors = np.array([part.weight for part in parts])
        if self.priors == 'equal':
            priors /= np.bincount(owners, priors)[owners]
        self.outdated, self.unfitted, self.patched = False, {}, 0
        self.independence.judge(parts)
        return ShrunkFit(parts, owners, priors, self.independence.share, self.shrinkage)

    def _end_job(self) -> None:
        """Drop any unfinished fit, and learn what waited for it."""
        self.outdated |= self.job is not None
        self.job, held, self.held = None, self.held, []
        for block in held:
            self.learn_many(*block)

    def settle(self) -> bool:
        if not self.mixtures:
            self.restart()
        if not (self.job or self.outdated or self.unfitted):
            return True
        self.job = job = self.job or self._new_job()
        if fitted := job.advance():
            self.densities, basis = fitted
            self.classes, self.owners, self.job = list(self.mixtures), job.owners, None
            self.basis = basis if self.components == 1 and len(job.parts) > MANY_CLASSES else None
            self._end_job()
        return self.job is None

    def _refit_now(self) -> None:
        self._end_job()
        self.outdated = True
        while not self.settle():
            pass

    def settings_changed(self) -> None:
        self._refit_now()

    def spread_out(self) -> None:
        self._end_job()
        for mixture in self.mixtures.values():
            mixture.search_now()

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self._end_job()
        for name in dict.fromkeys(filter(None, truths)):
            mine = [truth == name for truth in truths]
            self._absorb(name, rows[mine], weights[mine])
            self._refresh([name])
        self.outdated = True

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self._end_job()
        for mixture in self.mixtures.values():
            mixture.reexpress(gain, offset)
        self.independence.squares *= gain * gain
        self.previous = gain * self.previous[0] + offset, self.previous[1]
        if self.densities is not None:
            self.densities.reexpress(gain, offset)
        self.basis, self.outdated = None, True

    def forget(self, name: str) -> None:
        self._end_job()
        self.mixtures.pop(name, None)
        self.guessed.pop(name, None)
        self.previous = self.previous[0], None
        self._refit_now()

    def rename(self, old: str, new: str) -> bool:
        self._end_job()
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
        self._end_job()
        other._end_job()
        for name, theirs in other.mixtures.items():
            (self.mixtures.get(name) or self._add_class(name)).parts[0].merge(theirs.parts[0])
            self.guessed[name] += other.guessed[name]
        self._refit_now()


@migration(Bayes, to=1)
def _from_format_2(state: Record) -> None:
    """Samples waited in a block of the model's own. Those without a label are let go."""
    block, mixtures = state.pop('block'), build(state['mixtures'], Mixture)
    for row, name in zip(block['rows'], block['truths']):
        if name is not None:
            mixtures[name].absorb(row[None])
    del state['fit']
    state['independence'].update(squares=np.zeros(len(state['inputs'])), new_pairs=0)
    unfitted = dict(Counter(block['truths']))
    state.update(
        mixtures=mixtures, unfitted=unfitted, job=None, held=[], basis=None, tempering=None
    )
