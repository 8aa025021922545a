"""Changing a stage without moving the ground under what follows it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.features.base import LearningStage
from robot_learning.features.scale import Scale
from robot_learning.models.base import Model
from robot_learning.numerics.memory import SampleMemory
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.saving.state import Saved, clone

SLICE_ROWS = 64
LEAST_FOLLOWED_GAIN = 0.5
CALIBRATION_ROWS = 24
# A sample's labels and targets.
Truths = tuple[Sequence[str | None], Sequence[float]]


def needs_revision(chain: Chain) -> bool:
    return any(isinstance(stage, LearningStage) and stage.stale() for stage in chain.back)


class Revision(Saved):
    """Builds the next version of the stale stages, and of all behind them, beside the present one.

    Each stage is settled in turn, on a copy. One whose input has changed first gathers its
    statistics again from the memory. Then copies of the models are refitted from the memory, and
    everything is swapped at once. A model directly behind a scaler is re-expressed instead, which
    is exact. The work advances by a slice for each sample, so predictions never wait for it.
    """

    saved = ('random', 'changed', 'stages', 'models', 'view', 'begun', 'order', 'weights', 'afresh')

    def __init__(self, chain: Chain, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        # The views whose meaning changes.
        self.changed: list[int] = []
        self.stages: dict[int, LearningStage] = {}
        self.models: dict[str, Model] = {}
        # The view whose stage is being worked on. After the last come the models.
        self.view = chain.back_views.start
        self.begun = False
        self.order = np.zeros(0, dtype=np.int64)
        # What each slot of the memory stands for: to the stages (''), and to each model by name.
        self.weights: dict[str, np.ndarray] = {}
        # The models that start from nothing, because what they have learned is spoilt.
        self.afresh: list[str] = []

    def refit_all(
        self, chain: Chain, settled: dict[int, LearningStage], *, afresh: Sequence[str] = ()
    ) -> None:
        """Fit everything to the memory, except for stages that are given ready."""
        self.afresh = list(afresh)
        self.stages = dict(settled)
        self.changed = [*range(len(chain.roots)), *settled]

    def advance(self, chain: Chain, heads: list[Head], memory: SampleMemory) -> bool:
        """Do a slice of work; return True when the revision is ready for `swap`."""
        while self.view in chain.back_views:
            if not self._advance_stage(chain, memory):
                return False
            self.view, self.begun = self.view + 1, False
        if not self.begun:
            self._begin_models(chain, heads, memory)
        if len(self.order):
            slots = self._next_slots()
            self._teach(chain, heads, memory, slots)
            if memory.size > SLICE_ROWS:
                return False
        unsettled = [model for model in self.models.values() if not model.settle()]
        return not unsettled

    def _next_slots(self) -> np.ndarray:
        slots, self.order = self.order[:SLICE_ROWS], self.order[SLICE_ROWS:]
        return slots

    def _shuffle(self, memory: SampleMemory) -> None:
        self.order = self.random.permutation(memory.size)
        self.weights = {'': memory.weights()}

    def _advance_stage(self, chain: Chain, memory: SampleMemory) -> bool:
        stage, source = chain.stage_at(self.view), chain.source_of(self.view)
        if not self.begun:
            self.begun = True
            moved = source in self.changed
            if self.view in self.stages:
                return True
            if not isinstance(stage, LearningStage):
                if moved:
                    self.changed.append(self.view)
                return True
            if not moved and not stage.stale():
                return True
            self.stages[self.view] = copy = clone(stage)
            if moved:
                copy.restart()
                copy.rows = memory.arrivals
                self._shuffle(memory)
        copy = self.stages[self.view]
        if len(self.order):
            slots = self._next_slots()
            rows = chain.views(memory.rows[slots], self.stages)[source]
            assert rows is not None
            copy.observe(copy.pick(rows), self.weights[''][slots], fresh=False)
            if memory.size > SLICE_ROWS:
                return False
        if copy.rows < copy.warmup:
            return True
        # While the memory is tiny, so is the work, and the first predictions are waiting on it.
        if not any(copy.settle() for _ in range(8 if memory.size <= 16 else 1)):
            return False
        self.changed.append(self.view)
        return True

    def _rescaling(self, chain: Chain, head: Head) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the change of the head's input as (gain, offset), if the model can follow it."""
        old, new = chain.stage_at(head.tap), self.stages.get(head.tap)
        if not (isinstance(old, Scale) and isinstance(new, Scale) and old.ready):
            return None
        if not head.model.follows_scale or self._moved(chain, head, chain.source_of(head.tap)):
            return None
        gain, offset = old.change_to(new)
        # Weights fitted to a far narrower spread would swell, and take descent ages to undo.
        swells = head.model.built_in and head.model.descends and gain.min() < LEAST_FOLLOWED_GAIN
        return None if swells else (gain, offset)

    def _moved(self, chain: Chain, head: Head, view: int) -> bool:
        """The front keeps its meaning, so a model that is not spoilt need not relearn it."""
        spared = self.afresh and head.name not in self.afresh and chain.stage_at(view) is None
        return view in self.changed and not spared

    def _begin_models(self, chain: Chain, heads: list[Head], memory: SampleMemory) -> None:
        self.begun = True
        affected = [
            head
            for head in heads
            if self._moved(chain, head, head.tap)
            and head.model.needs != 'fixed'
            and not self._rescaling(chain, head)
        ]
        if affected:
            self._shuffle(memory)
        if any(head.model.relearns_in_order for head in affected):
            self.order = memory.births[: memory.size, 0].argsort()
        for head in affected:
            self.models[head.name] = model = clone(head.model)
            if head.name in self.afresh:
                model.start_afresh()
            else:
                model.restart()
            by_class = head.label is not None
            self.weights[head.name] = memory.weights(model.retention(), by_class=by_class)

    def _teach(
        self, chain: Chain, heads: list[Head], memory: SampleMemory, slots: np.ndarray
    ) -> None:
        truths = list(zip(memory.keys_of(slots), memory.targets[slots].tolist()))
        weights = {name: self.weights[name][slots] for name in self.models}
        own = (~memory.from_peers(slots)).tolist()
        self._relearn(chain, heads, memory.rows[slots], truths, own, weights)

    def _relearn(
        self,
        chain: Chain,
        heads: list[Head],
        rows: np.ndarray,
        truths: Sequence[Truths],
        own: Sequence[bool],
        weights: dict[str, np.ndarray],
    ) -> None:
        views = chain.views(rows, self.stages)
        for head in heads:
            new = views[head.tap]
            if head.name not in self.models or new is None:
                continue
            told: list[Any] = [head.truth(*truth) for truth in truths]
            mine = [n for n, truth in enumerate(told) if truth is not None]
            if head.describes:
                old = chain.views(rows)[head.tap]
                told = (None if old is None else head.model.recall(old)) or told
                mine = np.flatnonzero(own).tolist()
            if mine:
                shares = weights[head.name][mine] if weights else np.ones(len(mine))
                self.models[head.name].relearn(new[mine], [told[n] for n in mine], shares)

    def observe(
        self,
        chain: Chain,
        heads: list[Head],
        rows: np.ndarray,
        truths: Sequence[Truths],
        own: Sequence[bool],
    ) -> None:
        """Let the copies keep up with the samples that arrive while they are being built."""
        views = chain.views(rows, self.stages)
        for view, stage in self.stages.items():
            if (given := views[chain.source_of(view)]) is not None:
                stage.observe(stage.pick(given))
        if self.models:
            self._relearn(chain, heads, rows, truths, own, {})

    def swap(self, chain: Chain, heads: list[Head], memory: SampleMemory) -> None:
        for head in heads:
            if head.name in self.models:
                model = self.models[head.name]
                head.replace_model(model, self._surprise_shift(chain, head, model, memory))
            elif rescaling := self._rescaling(chain, head):
                head.model.reexpress(*rescaling)
        chain.replace(self.stages)

    def _surprise_shift(
        self, chain: Chain, head: Head, model: Model, memory: SampleMemory
    ) -> float:
        """Return by how much the refit shifts the surprises of the same rows.

        Scoring the memory afresh would be too kind, since the model has learned those rows.
        """
        own = np.flatnonzero(~memory.from_peers(slice(memory.size)))
        if not head.describes or not len(own):
            return 0.0
        rows = memory.rows[own[self.random.integers(len(own), size=CALIBRATION_ROWS)]]
        old, new = chain.views(rows)[head.tap], chain.views(rows, self.stages)[head.tap]
        if old is None or new is None:
            return 0.0
        pairs = [
            (head.model.predict(before), model.predict(after)) for before, after in zip(old, new)
        ]
        shifts = [
            b.surprise - a.surprise for a, b in pairs if a and b and a.surprise and b.surprise
        ]
        return float(np.median(shifts)) if shifts else 0.0
