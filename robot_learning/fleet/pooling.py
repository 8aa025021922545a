"""Make one pipeline know what several know."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from robot_learning.features.base import LearningStage
from robot_learning.features.scale import Scale
from robot_learning.models.base import Mergeable, Refittable
from robot_learning.numerics.row_store import FROM_PEER, RowStore
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.pipeline import Pipeline
from robot_learning.pipeline.revision import Revision, stale_views
from robot_learning.saving.state import clone

# A model that descends starts from one robot's weights, and needs many steps to leave them.
DESCENT_SAMPLES, MOST_PASSES = 100_000, 24


class Method(Enum):
    EXACT = 'exactly'
    REFIT = 'by a refit from the sample memories'
    KEPT = 'by keeping that of the first model'


class Part(NamedTuple):
    """A pipeline, and which slots of its memory no other part has."""

    pipeline: Pipeline
    new: np.ndarray

    @property
    def is_all_new(self) -> bool:
        return bool(self.new.all())

    def share_of(self, slots: Sequence[int]) -> float:
        return float(self.new[slots].mean())


def pool(first: Pipeline, parts: Sequence[Part]) -> tuple[Pipeline, dict[str, Method]]:
    """Return a copy of `first` that knows the parts, which are used up, and how each model does."""
    merged = clone(first)
    chain = merged.chain
    merged.trainer.replace_memory(_pooled_memory(parts), sum(map(_samples_in, parts)))
    for number in range(len(merged.classes)):
        names = (name for part in parts for name in part.pipeline.classes[number])
        merged.classes[number] = list(dict.fromkeys(names))
    merged.intake.rests.opening = None
    merged.intake.judges.dismiss()
    merged.reset_caches()

    # Running statistics add up exactly if no sample is in two of them, and if they read the front
    # or one of these scalers.
    apart = all(part.is_all_new for part in parts)
    pipelines = [part.pipeline for part in parts]
    scalers = _merged_scalers(pipelines) if apart else {}
    _refit(merged, scalers, first.memory)
    methods = {}
    for number, head in enumerate(merged.heads):
        adds_up = chain.stage_at(head.tap) is None or head.tap in scalers
        if head.model.needs == 'fixed':
            # `merge` adds up fault detectors afterwards, from robots that are no part too.
            methods[head.name] = Method.KEPT
        elif apart and adds_up and isinstance(head.model, Mergeable) and head.model.merges_exactly:
            _merge_statistics(merged, head, [(each, each.heads[number]) for each in pipelines])
            methods[head.name] = Method.EXACT
        else:
            methods[head.name] = Method.REFIT
    merged.trainer.refresh()
    merged.trainer.calibrate()
    return merged, methods


def _refit(merged: Pipeline, scalers: dict[int, LearningStage], known: RowStore) -> None:
    chain, heads, memory = merged.chain, merged.heads, merged.memory
    descends = any(head.descends for head in heads)
    passes = min(1 + DESCENT_SAMPLES // memory.size, MOST_PASSES) if descends else 1
    for remaining in reversed(range(passes)):
        # The others need only the last pass, and some of them take seconds.
        due = [head for head in heads if not remaining or head.descends or head.describes]
        revision = Revision(
            chain, due, memory, chain.generation, stale_views(chain), settled=scalers
        )
        for new in () if remaining else revision.finish().heads:
            if isinstance(new.model, Refittable):
                new.model.spread_out()
            while not new.settle():
                pass
        # Novelty is carried over by rows that the old model knew as well as the new one does.
        revision.swap(chain, due, known)


def _samples_in(part: Part) -> int:
    groups = part.pipeline.memory.groups.values()
    common = sum(each.arrivals * (1 - part.share_of(each.slots)) for each in groups if each.slots)
    return part.pipeline.samples_learned - round(common)


def _pooled_memory(parts: Sequence[Part]) -> RowStore:
    """Return the memories in one, each row standing for as many samples as it did before.

    Models and decisions that hold out stretches of time need each robot's rows in their order, so
    one robot's births follow another's.
    """
    pieces, labels, arrivals = [], [], 0
    class_arrivals: dict[Any, int] = {}
    for part in parts:
        memory, slots = part.pipeline.memory, np.flatnonzero(part.new)
        births = memory.births[: memory.size] + np.array([arrivals, 0])
        arrivals += memory.arrivals
        for key, group in memory.groups.items():
            if group.slots:
                total = class_arrivals.get(key, 0) + round(
                    group.arrivals * part.share_of(group.slots)
                )
                births[group.slots, 1] += total - group.arrivals
                class_arrivals[key] = total
        arrays = memory.rows, memory.targets, memory.weights(), memory.origins, births
        pieces.append([array[slots] for array in arrays])
        labels += memory.keys_of(slots)
    rows, targets, weights, origins, births = map(np.concatenate, zip(*pieces))
    # What is normal for any of the robots is normal for the merged model.
    origins[:, FROM_PEER] = False

    pooled = RowStore(rows.shape[1], parts[0].pipeline.memory.capacity, seed=0)
    pooled.widen_targets(targets.shape[1])
    pooled.keep_origins()
    order = pooled.random.permutation(len(rows))
    keys = [labels[n] for n in order]
    pooled.add(rows[order], keys, targets[order], weights[order], origins=origins[order].tolist())
    pooled.births[: pooled.size] = births[order[pooled.births[: pooled.size, 0] - 1]]
    pooled.arrivals = arrivals
    for key, group in pooled.groups.items():
        group.arrivals = class_arrivals[key]
    return pooled


def _merged_scalers(pipelines: Sequence[Pipeline]) -> dict[int, LearningStage]:
    """Add up the statistics of the scalers that read the front, by their views."""
    chains, scalers = [pipeline.chain for pipeline in pipelines], {}
    for view in chains[0].back_views:
        stages: list[Any] = [chain.stage_at(view) for chain in chains]
        if isinstance(stages[0], Scale) and chains[0].stage_at(chains[0].source_of(view)) is None:
            scalers[view] = scaler = clone(stages[0])
            for other in stages[1:]:
                scaler.merge(other)
            scaler.settle()
    return dict(scalers)


def _merge_statistics(merged: Pipeline, head: Head, owns: list[tuple[Pipeline, Head]]) -> None:
    """Express each robot's model in the merged scale, and add them up."""
    new = merged.chain.stage_at(head.tap)
    models: list[Any] = [own.model for _, own in owns]
    for (pipeline, _), model in zip(owns, models):
        old = pipeline.chain.stage_at(head.tap)
        if isinstance(old, Scale) and isinstance(new, Scale):
            model.reexpress(*old.change_to(new))
    for other in models[1:]:
        models[0].merge(other)
    head.model = models[0]
