"""What the models that descend a gradient share: rehearsal, refits and the scale of targets."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.models.base import Model, Prediction
from robot_learning.numerics import losses
from robot_learning.numerics.memory import Block, SampleMemory
from robot_learning.numerics.networks import Network
from robot_learning.numerics.optimisers import ROUND_EVALUATIONS, Cost
from robot_learning.numerics.refit import Refit
from robot_learning.settings import Choice, Integer, Number

BATCH_SOLVERS = ('batch', 'cg', 'bfgs', 'lbfgs')
REHEARSAL_HELP = 'Remembered samples of each class to learn again at each step. 0 is off.'
SOLVER_HELP = 'How the weights are fitted.'
RELEARN_BATCH = 8


class GradientModel(Model):
    """Minimises the summed loss plus `l2 / 2` times the squared weights, biases aside.

    A subclass builds the network and writes `descend`, one step on a few rows.
    """

    solver = Choice('sgd', SOLVER_HELP, options=('sgd', *BATCH_SOLVERS))
    learning_rate = Number(0.03, 'Step size of `sgd`.', low=0, live=True)
    l2 = Number(1.0, 'Penalty on the squared weights, against the summed loss.', low=0, live=True)
    rehearsal = Integer(2, REHEARSAL_HELP, low=0, high=64, live=True)
    memory = Integer(2000, 'Samples kept for rehearsal and refits.', low=10, high=100_000)
    tolerance = Number(
        1e-6, 'A refit stops on a smaller change in the weights or the cost.', above=0, live=True
    )
    class_loss = staticmethod(losses.cross_entropy)
    gives_surprise = False
    classes: Sequence[str]
    outputs: Sequence[str]
    saved: tuple[str, ...] = (
        'network',
        'classes',
        'outputs',
        'origins',
        'spreads',
        'seen',
        'steps',
        'block',
        'samples',
        'refit',
        'unfitted',
    )

    def build_network(self) -> Network:
        raise NotImplementedError

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        """Take one step on the rows' loss, weighted by `shares`: a number, or an (n, 1) array."""
        raise NotImplementedError

    def restarts_due(self) -> int:
        """Return how many random starts the next refit should try."""
        return 0

    def setup(self) -> None:
        self.network = self.build_network()
        self.classes, self.outputs = [], []
        # Targets are learned as (y - origin) / spread. The origin is NaN until the first value.
        self.origins: list[float] = []
        self.spreads: list[float] = []
        self.seen = 0.0
        self.steps = 0.0
        self.block = Block(len(self.inputs), ROUND_EVALUATIONS + 1)
        self.restart()

    def restart(self) -> None:
        # The weights stay as a warm start: stages keep their outputs lined up.
        seed = int(self.random.integers(2**32))
        self.samples = SampleMemory(len(self.inputs), self.memory, seed)
        self.samples.widen_targets(len(self.outputs))
        self.block.take()
        self.refit: Refit | None = None
        self.unfitted = 0
        self.seen = 0.0
        self.steps = min(self.steps, 1000.0)

    @property
    def classifies(self) -> bool:
        return self.task == 'classify'

    @property
    def loss(self) -> losses.Loss:
        return self.class_loss if self.classifies else losses.squared

    def rate_decay(self) -> float:
        """Steps shrink so that the weights settle, but never so far that learning ends."""
        return (1 + self.steps / 1000) ** -0.5 if self.steps < 99_000 else 0.1

    def scores(self, x: np.ndarray) -> list[float]:
        return self.network.forward(x[None], self.network.arrays)[0][0].tolist()

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.classes:
            return Prediction.of_classes(self.classes, losses.softmax(self.scores(x)))
        if not self.steps or not self.outputs:
            return None
        scaled = zip(self.scores(x), self.spreads, self.origins)
        return Prediction(self.outputs, [score * by + origin for score, by, origin in scaled])

    def learn(self, x: np.ndarray, truth: Any) -> None:
        retention = self.retention()
        self.meet(truth, retention)
        group = self.samples.groups.get(truth if self.classifies else None)
        seen = group.seen if group and self.solver == 'sgd' else 0
        due = self.block.add(x, truth if self.classifies else list(truth), seen)
        # The memory stands still during a round of a refit, which relies on a fixed cost.
        if due and (self.refit is None or self.refit.round is None):
            self._remember(*self.block.take(), None, retention)
        if self.solver == 'sgd':
            self._rehearse(x, truth)
        elif self.refit or self.unfitted >= min(self.seen / 10, 256):
            self.settle()

    def _rehearse(self, x: np.ndarray, truth: Any) -> None:
        """Descend on a new sample, together with some remembered ones."""
        slots, keys = self.samples.draw(self.rehearsal)
        rows = np.concatenate((x[None], self.samples.rows.take(slots, axis=0)))
        if self.classifies:
            truths = self.encode([truth, *keys])
        else:
            truths = self.encode(np.concatenate(([truth], self.samples.targets.take(slots, 0))))
        self.descend(rows, truths, 1 / len(rows))

    def meet(self, truth: Any, retention: float = 1.0, weight: float = 1.0) -> None:
        """Count a sample, and make room for a new class or note a target's first value."""
        self.seen = self.seen * retention + weight
        self.steps = self.steps * retention + 1
        if type(truth) is str:
            if truth not in self.classes:
                self.classes = [*self.classes, truth]
                self.network.add_output(self.random)
                self._outputs_changed()
        elif math.isnan(sum(self.origins)):
            self.origins = [y if math.isnan(o) else o for o, y in zip(self.origins, truth)]

    def _outputs_changed(self) -> None:
        self.refit, self.unfitted = None, self.samples.size
        # A new class must catch up with the old ones, so the steps grow again.
        self.steps = min(self.steps, 1000.0)
        self.reset_caches()

    def encode(self, truths: Any) -> np.ndarray:
        if self.classifies:
            return np.array([self.classes.index(name) for name in truths])
        return (np.asarray(truths) - self.origins) / self.spreads

    def _remember(
        self, rows: np.ndarray, truths: list[Any], weights: np.ndarray | None, retention: float
    ) -> None:
        self.unfitted += len(rows)
        if self.classifies:
            self.samples.add(rows, truths, None, weights, retention)
        else:
            self.samples.add(rows, [None] * len(rows), np.array(truths), weights, retention)
            self.rescale_targets()

    def rescale_targets(self) -> None:
        """Keep the targets near unit size, changing no prediction."""
        gain, offset = np.ones(len(self.outputs)), np.zeros(len(self.outputs))
        for index, column in enumerate(self.samples.targets[: self.samples.size].T):
            known = column[~np.isnan(column)]
            spread = float(known.std()) if len(known) > 1 else 0.0
            if spread <= 1e-14 * abs(self.origins[index]) or not spread:
                continue
            origin = float(known.mean())
            ratio, shift = self.spreads[index] / spread, (self.origins[index] - origin) / spread
            if not 0.67 < ratio < 1.5 or abs(shift) > 0.5:
                # Until a target has varied, its spread is a stand-in, which is not worth keeping.
                gain[index], offset[index] = min(ratio, 4.0), shift
                self.origins[index], self.spreads[index] = origin, spread
        if offset.any() or (gain != 1).any():
            self.network.rescale_outputs(gain, offset)
            self.reset_caches()

    def _cost(self) -> Cost:
        """Return the cost per sample over the memory, as a function of the flat weights."""
        memory, network = self.samples, self.network
        shares = memory.weights(self.retention(), by_class=self.classifies)
        if self.classifies:
            groups = memory.group_numbers()
            truths = self.encode(memory.groups)[groups]
            if self.rehearsal:
                shares /= np.bincount(groups, shares)[groups]
        else:
            truths = self.encode(memory.targets[: memory.size])
        shares /= shares.sum()
        penalty = network.penalised * (self.l2 / max(self.seen - len(self.block.truths), 1.0))

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            arrays = network.split(weights)
            scores, trace = network.forward(memory.rows[: memory.size], arrays)
            slopes, values = self.loss(scores, truths)
            pull = penalty * weights
            gradient = network.backward(slopes * shares[:, None], trace, arrays) + pull
            return float(shares @ values + 0.5 * pull @ weights), gradient

        return cost

    def _random_start(self) -> np.ndarray:
        return np.concatenate([array.ravel() for array in self.network.random_arrays(self.random)])

    def settle(self) -> bool:
        if self.solver == 'sgd' or not self.samples.size:
            return True
        if self.refit is None:
            if self.block.truths:
                self._remember(*self.block.take(), None, self.retention())
            self.refit, self.unfitted = Refit(self.solver, self.tolerance, self.restarts_due()), 0
        if self.refit.advance(self.network, self._cost(), self.samples.size, self._random_start):
            self.refit = None
        self.reset_caches()
        return self.refit is None

    def settings_changed(self) -> None:
        if self.solver != 'sgd':
            self.refit, self.unfitted = None, self.samples.size

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        for truth, weight in zip(truths, weights.tolist()):
            self.meet(truth, 1.0, weight)
        if self.refit is not None:
            self.refit.round = None
        self._remember(rows, truths, weights, 1.0)
        if self.solver != 'sgd':
            return
        encoded = self.encode(truths)
        # The pipeline's memory is already as class-balanced as rehearsal would make it.
        shares = np.minimum(weights, 1.0) if self.classifies and self.rehearsal else weights
        shares = shares[:, None] / max(float(shares.max()), 1.0) / RELEARN_BATCH
        for start in range(0, len(rows), RELEARN_BATCH):
            batch = slice(start, start + RELEARN_BATCH)
            self.descend(rows[batch], encoded[batch], shares[batch])

    def add_outputs(self, names: Sequence[str]) -> None:
        if self.block.truths:
            self._remember(*self.block.take(), None, 1.0)
        self.outputs = [*self.outputs, *names]
        self.origins += [math.nan] * len(names)
        self.spreads += [1.0] * len(names)
        self.samples.widen_targets(len(self.outputs))
        for _ in names:
            self.network.add_output(self.random)
        self._outputs_changed()

    def forget(self, name: str) -> None:
        if name in self.classes:
            self._remember(*self.block.take(), None, 1.0)
            self.samples.remove(name)
            self.network.drop_output(self.classes.index(name))
            self.classes = [other for other in self.classes if other != name]
            self._outputs_changed()

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        for thing in (self.network, self.samples, self.block):
            thing.reexpress(gain, offset)
        self.settings_changed()
        self.reset_caches()
