"""What the models that descend a gradient share: rehearsal, refits and the scale of targets."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.models.base import (
    Background,
    BlockModel,
    Prediction,
    Refittable,
    Renamable,
    answers_from_scores,
    from_scores,
)
from robot_learning.models.gradient import losses
from robot_learning.models.gradient.batch import MOST_ROUNDS, BatchFit
from robot_learning.models.gradient.networks import NETWORKS, Network
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.stacking import table_of
from robot_learning.saving.state import Record, clone, fields, migration
from robot_learning.settings import Choice, Integer, Number

BATCH_SOLVERS = ('batch', 'cg', 'bfgs', 'lbfgs')
REHEARSAL_HELP = 'Remembered samples of each class to learn again at each step. 0 is off.'
SOLVER_HELP = 'How the weights are fitted.'
RELEARN_BATCH = 8
# A refit takes small steps, which are enough only from a warm start. For each row that the start
# did not know, up to a limit, it takes some whole steps too.
STEPS_PER_NEW_ROW, MOST_NEW_ROWS = 4, 256
# A new sample is weighed against at most this many remembered ones, however many classes there are.
MOST_REHEARSED = 48
# In a block, each remembered row stands in for several, so this many for each new row are enough.
# A short block can afford more.
DRAWS_PER_ROW, CHEAP_DRAWS = 2, 112
# Descent goes on from where a refit ends, so that need only come near.
ROUGH_TOLERANCE = 1e-3
# The most samples that may pass before a batch refit, and before they are remembered.
REFIT_SAMPLES, MOST_RECENT = 256, 41


class GradientModel(BlockModel, Refittable, Renamable, Background):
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
    # Whether the memory has a use even without rehearsal or a batch solver.
    needs_memory = True
    classes: Sequence[str]
    outputs: Sequence[str]
    saved_fit = fields('classes', 'outputs', 'origins', 'spreads', 'steps', network=NETWORKS)
    saved = fields(
        *('seen', 'unfitted', 'rounds_left', 'starts_left', 'recent_rows', 'recent_truths'),
        samples=RowStore,
        job=BatchFit,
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
        # Random starts stay owed when a refit is dropped.
        self.starts_left = 0
        self.restart()

    def restart(self) -> None:
        # The weights stay as a warm start: stages keep their outputs lined up.
        seed = int(self.random.integers(2**32))
        self.samples = RowStore(len(self.inputs), self.memory, seed)
        self.samples.widen_targets(len(self.outputs))
        self.recent_rows = np.zeros((0, len(self.inputs)))
        self.recent_truths: list[Any] = []
        self._drop_refit()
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

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Return one for each output, for one row or many."""
        return self.network.scores(x)

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if self.classes:
            return answers_from_scores(self.classes, self.scores(rows))
        if not self.steps or not self.outputs:
            return Answers(len(rows))
        values = self.scores(rows) * self.spreads + self.origins
        return Answers.of_values(self.outputs, values)

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.classes:
            return from_scores(self.classes, self.scores(x).tolist())
        if not self.steps or not self.outputs:
            return None
        return Prediction(self.outputs, (self.scores(x) * self.spreads + self.origins).tolist())

    @property
    def longest_block(self) -> int:
        # A step of Adam is as long for many rows as for one, so it needs a step for each.
        return 1

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        retention = self.retention()
        self.meet(truths, retention ** len(rows), len(rows))
        if self.solver != 'sgd':
            self._remember(rows, truths, None, retention)
        elif self.rehearsal or self.needs_memory:
            self._remember_soon(rows, truths)
            self._rehearse(rows, truths)
        else:
            self.descend(rows, self.encode(truths), 1.0)

    def advance(self) -> bool:
        if not self.refits_in_batches:
            return False
        due = self._refitting or self.unfitted >= min(self.seen / 10, REFIT_SAMPLES)
        return due and not self.settle()

    def _remember_soon(self, rows: np.ndarray, truths: list[Any]) -> None:
        """A network learns row by row, but the memory is far cheaper by the block."""
        self.recent_rows = np.concatenate((self.recent_rows, rows))
        self.recent_truths += truths
        groups = map(self.samples.groups.get, set(truths) if self.classifies else [None])
        least_seen = min(group.seen if group else 0 for group in groups)
        if len(self.recent_truths) >= min(least_seen / 8, MOST_RECENT):
            self._remember_recent()

    def _remember_recent(self) -> None:
        rows, truths = self.recent_rows, self.recent_truths
        if truths:
            self.recent_rows, self.recent_truths = rows[:0].copy(), []
            self._remember(rows, truths, None, self.retention())
            self.rescale_targets()

    def _rehearse(self, rows: np.ndarray, truths: list[Any]) -> None:
        """Descend on new samples, mixed with remembered ones."""
        count, memory = len(rows), self.samples
        for_each = min(self.rehearsal * len(memory.groups), MOST_REHEARSED)
        old, told = self._drawn(min(for_each * count, max(DRAWS_PER_ROW * count, CHEAP_DRAWS)))
        rows, encoded = np.concatenate((rows, old)), np.concatenate((self.encode(truths), told))
        shares = np.full((len(rows), 1), 1 / (1 + for_each))
        if count == 1:
            self.descend(rows, encoded, shares)
            return
        shares[count:] *= for_each * count / (len(old) or 1)
        order = memory.random.permutation(len(rows))
        self.descend(rows.take(order, axis=0), encoded[order], shares[order])

    def meet(self, truths: Sequence[Any], retention: float, weight: float) -> None:
        """Count samples, and make room for new classes or note the targets' first values."""
        self.seen = self.seen * retention + weight
        self.steps = self.steps * retention + len(truths)
        if self.classifies:
            for name in dict.fromkeys(truths):
                if name not in self.classes:
                    self.classes = [*self.classes, name]
                    self.network.add_output(self.random)
                    self._outputs_changed()
            return
        for truth in truths:
            if not math.isnan(sum(self.origins)):
                return
            self.origins = [y if math.isnan(o) else o for o, y in zip(self.origins, truth)]

    def _outputs_changed(self) -> None:
        self._drop_refit()
        # A new class must catch up with the old ones, so the steps grow again.
        self.steps = min(self.steps, 1000.0)
        self.reset_caches()

    def encode(self, truths: Any) -> np.ndarray:
        if self.classifies:
            numbers = dict(zip(self.classes, range(len(self.classes))))
            return np.fromiter(map(numbers.__getitem__, truths), int, len(truths))
        table = truths if isinstance(truths, np.ndarray) else table_of(truths)
        return (table - self.origins) / self.spreads

    def _remember(
        self, rows: np.ndarray, truths: list[Any], weights: np.ndarray | None, retention: float
    ) -> None:
        self.unfitted += len(rows)
        if self.classifies:
            self.samples.add(rows, truths, None, weights, retention)
        else:
            self.samples.add(rows, [None] * len(rows), np.array(truths), weights, retention)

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

    def _drop_refit(self) -> None:
        """A refit is a job for each round from the present weights, then for each random start."""
        self.job: BatchFit | None = None
        self.rounds_left, self.unfitted = 0, self.samples.size

    @property
    def _refitting(self) -> bool:
        return bool(self.rounds_left or self.starts_left)

    @property
    def refits_in_batches(self) -> bool:
        return self.solver != 'sgd'

    def batch_solver(self) -> str:
        return self.solver

    def _next_job(self) -> BatchFit:
        self._remember_recent()
        self.rescale_targets()
        memory, challenger = self.samples, None
        shares = memory.weights(self.retention(), by_class=self.classifies)
        if self.classifies:
            groups = memory.group_numbers()
            truths = self.encode(memory.groups)[groups]
            if self.rehearsal:
                shares /= np.bincount(groups, shares)[groups]
        else:
            truths = self.encode(memory.targets[: memory.size])
        if not self.rounds_left:
            challenger = np.concatenate(self.network.random_arrays(self.random), axis=None)
        return BatchFit(
            clone(self.network),
            memory.rows[: memory.size].copy(),
            truths,
            shares / shares.sum(),
            l2=self.l2 / max(self.seen, 1.0),
            solver=self.batch_solver(),
            tolerance=self.tolerance if self.solver != 'sgd' else ROUGH_TOLERANCE,
            challenger=challenger,
        )

    def settle(self) -> bool:
        if not self.samples.size:
            return True
        if not self.refits_in_batches:
            if self.rounds_left:
                self._catch_up()
            return True
        if not self._refitting:
            if not self.unfitted:
                return True
            self.rounds_left, self.starts_left, self.unfitted = MOST_ROUNDS, self.restarts_due(), 0
        self.job = self.job or self._next_job()
        if outcome := self.job.advance():
            self.network.weights[:], self.job = outcome.weights, None
            if not self.rounds_left:
                self.rounds_left, self.starts_left = MOST_ROUNDS, self.starts_left - 1
            self.rounds_left = 0 if outcome.converged else self.rounds_left - 1
        return not self._refitting

    def settings_changed(self) -> None:
        if self.refits_in_batches:
            self._drop_refit()

    @property
    def descends(self) -> bool:
        return self.solver == 'sgd'

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self.meet(truths, 1.0, float(weights.sum()))
        self._remember(rows, truths, weights, 1.0)
        if self.solver != 'sgd':
            return
        self.rescale_targets()
        encoded = self.encode(truths)
        # The pipeline's memory is already as class-balanced as rehearsal would make it.
        shares = np.minimum(weights, 1.0) if self.classifies and self.rehearsal else weights
        shares = shares[:, None] / max(float(shares.max()), 1.0) / RELEARN_BATCH
        for start in range(0, len(rows), RELEARN_BATCH):
            batch = slice(start, start + RELEARN_BATCH)
            self.descend(rows[batch], encoded[batch], shares[batch])
        self.rounds_left = MOST_ROUNDS

    def _catch_up(self) -> None:
        memory, self.rounds_left = self.samples, 0
        known = max(round(self.steps) - memory.arrivals, 0)
        new = min(memory.arrivals, MOST_NEW_ROWS) - known
        if self.classifies and memory.arrivals <= MOST_NEW_ROWS:
            # A start from another scale may be sure of the wrong class, or nearly so.
            truths = self.encode(memory.groups)[memory.group_numbers()]
            slopes, _ = losses.cross_entropy(self.scores(memory.rows[: memory.size]), truths)
            new = max(new, round(float(np.abs(slopes).sum())))
        for _ in range(STEPS_PER_NEW_ROW * new // RELEARN_BATCH):
            self.descend(*self._drawn(RELEARN_BATCH), 1.0)

    def _drawn(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return remembered rows, the classes taking turns, and their encoded truths."""
        memory = self.samples
        slots, groups = memory.draw(count)
        rows = memory.rows.take(slots, axis=0)
        if self.classifies:
            return rows, self.encode(memory.groups)[groups]
        return rows, self.encode(memory.targets.take(slots, axis=0))

    def add_outputs(self, names: Sequence[str]) -> None:
        self._remember_recent()
        self.outputs = [*self.outputs, *names]
        self.origins += [math.nan] * len(names)
        self.spreads += [1.0] * len(names)
        self.samples.widen_targets(len(self.outputs))
        for _ in names:
            self.network.add_output(self.random)
        self._outputs_changed()

    def forget(self, name: str) -> None:
        if name in self.classes:
            self._remember_recent()
            self.samples.remove(name)
            self.network.drop_output(self.classes.index(name))
            self.classes = [other for other in self.classes if other != name]
            self._outputs_changed()

    def rename(self, old: str, new: str) -> bool:
        if old in self.classes and new in self.classes:
            return False
        self._remember_recent()
        self.samples.rename(old, new)
        self.classes = [new if name == old else name for name in self.classes]
        self._outputs_changed()
        return True

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        for thing in (self.network, self.samples):
            thing.reexpress(gain, offset)
        self.recent_rows = gain * self.recent_rows + offset
        self.settings_changed()
        self.reset_caches()


@migration(GradientModel, to=1)
def _from_format_2(state: Record) -> None:
    block = state.pop('block')
    truths = block['truths']
    state.update(recent_rows=block['rows'][: len(truths)], recent_truths=truths)
    state.update(job=None, rounds_left=MOST_ROUNDS if state.pop('refit') else 0, starts_left=0)
