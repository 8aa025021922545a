"""Changing a stage without moving the ground under what follows it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from robot_learning.features import STAGES
from robot_learning.features.base import LearningStage
from robot_learning.features.scale import Scale
from robot_learning.models import MODELS
from robot_learning.models.base import Refittable, Rescalable, StreamModel
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.taught import Taught
from robot_learning.pipeline.trainee import Trainee
from robot_learning.saving.state import clone, fields

SLICE_ROWS = 64
# While the memory is this small, so is the work, and the first predictions are waiting on it.
TINY_MEMORY, TRIES_WHILE_TINY = 16, 8
LEAST_FOLLOWED_GAIN = 0.5
CALIBRATION_ROWS = 24
# When teaching ends, a young stage is fitted again if its rows have grown by this share.
LAST_GROWTH = 0.05
Stages = dict[int, LearningStage]


class Revised(NamedTuple):
    stages: Stages
    heads: list[Trainee]


def stale_views(chain: Chain, last: bool = False) -> list[int]:
    def is_stale(stage: LearningStage) -> bool:
        behind = stage.fitted_rows < min(stage.MATURE_ROWS, stage.rows / (1 + LAST_GROWTH))
        return stage.stale() or (last and stage.ready and behind)

    stages = zip(chain.back_views, chain.back)
    return [view for view, each in stages if isinstance(each, LearningStage) and is_stale(each)]


class Revision(Job[Revised]):
    """Builds the next version of the stale stages, and of all behind them, beside the present one.

    Each stage is settled in turn, on a copy. One whose input has changed first gathers its
    statistics again from the memory. Then copies of the models are refitted from the memory, and
    everything is swapped at once. A model directly behind a scaler is re-expressed instead, which
    is exact.
    """

    saved = fields(
        'seed',
        'afresh',
        'changed',
        'renewed',
        'rescaled',
        chain=Chain,
        settled=STAGES,
        memory=RowStore,
        heads=Trainee,
        describers=MODELS,
        missed=Taught,
    )

    def __init__(
        self,
        chain: Chain,
        heads: list[Head],
        memory: RowStore,
        seed: int,
        stale: Sequence[int],
        *,
        afresh: Sequence[str] = (),
        settled: Stages | None = None,
    ) -> None:
        """The models in `afresh` start from nothing, because what they have learned is spoilt.

        With those, or with stages that are `settled` already, all else is fitted to the memory.
        """
        self.seed, self.afresh, self.chain = seed, list(afresh), clone(chain)
        self.settled = dict(settled or {})
        # The views whose meaning changes, and those whose stage is still to be settled.
        self.changed = list(range(len(chain.roots))) if afresh or settled is not None else []
        self.renewed: list[int] = []
        for view in chain.back_views:
            self._plan_stage(view, memory, view in stale)
        moved = [head for head in heads if self._moves(head, head.tap)]
        self.rescaled = [head.name for head in moved if self._can_follow(head)]
        refitted = [head for head in moved if head.name not in self.rescaled]
        self.heads = [head.restarted(afresh=head.name in afresh) for head in refitted]
        self.describers = {head.name: clone(head.model) for head in refitted if head.describes}
        self.memory = clone(memory) if self.renewed or refitted else None
        # What has been learned since it began. `swap` adds that, and `work` never reads it.
        self.missed: list[Taught] = []
        super().__init__()

    def _plan_stage(self, view: int, memory: RowStore, stale: bool) -> None:
        stage, moved = self.chain.stage_at(view), self.chain.source_of(view) in self.changed
        if view in self.settled or not isinstance(stage, LearningStage):
            changes = moved or view in self.settled
        elif moved:
            self.renewed.append(view)
            changes = memory.arrivals >= stage.warmup
        elif (changes := stale) and isinstance(stage, Scale):
            # That is no work, and decides which models can follow it.
            self.settled[view] = clone(stage)
            self.settled[view].settle()
        elif changes:
            self.renewed.append(view)
        if changes:
            self.changed.append(view)

    def _moves(self, head: Head, view: int) -> bool:
        """The front keeps its meaning, so a model that is not spoilt need not relearn it."""
        spared = self.afresh and head.name not in self.afresh and self.chain.stage_at(view) is None
        return view in self.changed and not spared and not isinstance(head.model, StreamModel)

    def _can_follow(self, head: Head) -> bool:
        model, old, new = head.model, self.chain.stage_at(head.tap), self.settled.get(head.tap)
        if not (isinstance(model, Rescalable) and isinstance(old, Scale) and old.ready):
            return False
        # Weights fitted to a far narrower spread would swell, and take descent ages to undo.
        gain = old.change_to(new)[0].min() if isinstance(new, Scale) else 1.0
        swells = head.descends and gain < LEAST_FOLLOWED_GAIN
        return not (swells or self._moves(head, self.chain.source_of(head.tap)))

    def work(self) -> Sliced[Revised]:
        memory, random = self.memory, np.random.default_rng(self.seed)
        stages, heads = clone(self.settled), [head.copy() for head in self.heads]
        if memory is not None:
            for view in self.renewed:
                yield from self._renew(view, stages, memory, random)
            yield from self._refit(heads, stages, memory, random)
        return Revised(stages, heads)

    def _renew(
        self, view: int, stages: Stages, memory: RowStore, random: np.random.Generator
    ) -> Iterator[None]:
        stage: Any = clone(self.chain.stage_at(view))
        source = self.chain.source_of(view)
        if source in self.changed:
            stage.restart()
            stage.rows, weights = memory.arrivals, memory.weights()
            for slots in _slices(random.permutation(memory.size)):
                rows = self.chain.views(memory.rows[slots], stages)[source]
                stage.observe(stage.pick(rows), weights[slots], fresh=False)
                if memory.size > SLICE_ROWS:
                    yield
        tries = range(TRIES_WHILE_TINY if memory.size <= TINY_MEMORY else 1)
        while view in self.changed and not any(stage.settle() for _ in tries):
            yield
        stages[view] = stage

    def _refit(
        self, heads: list[Trainee], stages: Stages, memory: RowStore, random: np.random.Generator
    ) -> Iterator[None]:
        shuffled, in_order = random.permutation(memory.size), memory.births[: memory.size, 0]
        samples, plans = Taught.stored(memory, np.arange(memory.size), by_age=False), []
        for head in heads:
            order = in_order.argsort() if head.relearns_in_order else shuffled
            weights = memory.weights(head.model.retention(), by_class=head.label is not None)
            plans.append([(head, slots, weights[slots]) for slots in _slices(order)])
        for plan in zip(*plans):
            for head, slots, weights in plan:
                self._relearn(head, stages, samples[slots], weights)
            if memory.size > SLICE_ROWS:
                yield
        # One that is done is left alone, since asking again would begin another refit.
        while heads := [head for head in heads if not head.settle()]:
            yield

    def _relearn(self, head: Trainee, stages: Stages, samples: Taught, weights: np.ndarray) -> None:
        rows = samples.rows
        if (new := self.chain.views(rows, stages)[head.tap]) is None:
            return
        told = head.truths(samples.labels, samples.targets.tolist())
        mine = [truth is not None for truth in told]
        if head.describes:
            mine, before = [not sent for *_, sent in samples.origins], self.describers[head.name]
            old = self.chain.views(rows)[head.tap]
            if isinstance(before, Refittable) and old is not None:
                told = before.recall(old) or told
        head.relearn(new, told, weights, mine)

    def swap(self, chain: Chain, heads: list[Head], known: RowStore) -> None:
        """Put the result to work. Novelty is carried over by some of the `known` rows."""
        stages, refitted = self.finish()
        for samples in self.missed:
            views = chain.views(samples.rows, stages)
            for view, stage in stages.items():
                if (given := views[chain.source_of(view)]) is not None:
                    stage.observe(stage.pick(given))
            for head in refitted:
                self._relearn(head, stages, samples, np.ones(len(samples)))
        by_name = {head.name: head for head in refitted}
        for head in heads:
            if new := by_name.get(head.name):
                if self.missed:
                    new.settle()
                head.replace_model(new.model, self._surprise_shift(head, new, stages, known))
            elif head.name in self.rescaled:
                old: Any = chain.stage_at(head.tap)
                assert isinstance(head.model, Rescalable)
                head.model.reexpress(*old.change_to(stages[head.tap]))
        chain.replace(stages)

    def _surprise_shift(self, old: Head, new: Trainee, stages: Stages, memory: RowStore) -> float:
        """Return by how much the refit shifts the surprises of the same rows.

        Scoring the memory afresh would be too kind, since the model has learned those rows.
        """
        own = np.flatnonzero(~memory.from_peers(slice(memory.size)))
        if not old.describes or not len(own):
            return 0.0
        rows = memory.rows[np.random.default_rng(self.seed).choice(own, CALIBRATION_ROWS)]
        before, after = (self.chain.views(rows, each)[old.tap] for each in (None, stages))
        if before is None or after is None:
            return 0.0
        pairs = zip(map(old.model.predict, before), map(new.model.predict, after))
        shifts = [
            b.surprise - a.surprise for a, b in pairs if a and b and a.surprise and b.surprise
        ]
        return float(np.median(shifts)) if shifts else 0.0


def _slices(order: np.ndarray) -> list[np.ndarray]:
    return [order[start : start + SLICE_ROWS] for start in range(0, len(order), SLICE_ROWS)]
