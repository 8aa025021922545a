"""Combine the models of several robots, without their recordings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.base import LearningStage
from robot_learning.features.scale import Scale
from robot_learning.models.base import Model
from robot_learning.models.bayes import Bayes
from robot_learning.models.clusterer import Clusterer
from robot_learning.numerics.memory import SampleMemory
from robot_learning.numerics.mixture import Mixture
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.revision import Revision
from robot_learning.saving.state import clone
from robot_learning.text import listed

# A gradient model starts from one robot's weights, and needs many steps to leave them.
GRADIENT_SAMPLES, MOST_PASSES = 100_000, 24


def merge(robots: Mapping[str, Pipeline]) -> tuple[Pipeline, dict[str, str]]:
    """Return one pipeline that knows what all of them knew, and how each model was merged.

    The pipelines are given by a name for messages, and are used up.
    """
    (first_name, first), *rest = robots.items()
    for name, other in rest:
        _check(first, other, f'{name} cannot be merged with {first_name}')
    pipelines = list(robots.values())
    for pipeline in pipelines:
        pipeline.trainer.flush()
    merged = clone(first)
    trainer, chain = merged.trainer, merged.trainer.chain
    trainer.revision, trainer.memory = None, _pooled_memory(pipelines)
    trainer.reset_caches()
    merged.reset_caches()
    trainer.samples = sum(pipeline.trainer.samples for pipeline in pipelines)
    for extent in (trainer.quarantine.inputs, trainer.taught):
        extent.observe(trainer.memory.rows[: trainer.memory.size])
    trainer.quarantine.targets.observe(trainer.memory.targets[: trainer.memory.size])
    for number in range(len(merged.classes)):
        names = (name for pipeline in pipelines for name in pipeline.classes[number])
        merged.classes[number] = list(dict.fromkeys(names))

    scalers = _merged_scalers(pipelines)
    # Running statistics add up exactly if they read the front, or one of these scalers.
    exact = [
        head
        for head in merged.heads
        if head.model.merges_exactly and (chain.stage_at(head.tap) is None or head.tap in scalers)
    ]
    descends = any(entry.settings.get('solver') == 'sgd' for entry in merged.config.models)
    passes = min(1 + GRADIENT_SAMPLES // trainer.memory.size, MOST_PASSES) if descends else 1
    for remaining in reversed(range(passes)):
        revision = Revision(chain, chain.generation)
        revision.refit_all(chain, scalers)
        while not revision.advance(chain, merged.heads, trainer.memory):
            pass
        for model in () if remaining else revision.models.values():
            for mixture in _mixtures(model):
                mixture.search_now()
            while not model.settle():
                pass
        # Novelty is carried over by rows that the old model knew as well as the new one does.
        revision.swap(chain, merged.heads, first.trainer.memory)
    for head in exact:
        _merge_statistics(merged, head, pipelines)
    for head in merged.heads:
        head.refresh()
    return merged, {
        head.name: 'exactly' if head in exact else 'by a refit from the sample memories'
        for head in merged.heads
    }


def _mixtures(model: Model) -> list[Mixture]:
    """Their components start on one robot's data, and have to spread over that of all."""
    if isinstance(model, Bayes):
        return list(model.mixtures.values())
    return [model.mixture] if isinstance(model, Clusterer) else []


def _check(first: Pipeline, other: Pipeline, refusal: str) -> None:
    reason = first.config.difference(other.config)
    for what in ('columns', 'target_columns'):
        ours, theirs = getattr(first, what), getattr(other, what)
        if ours != theirs and not reason:
            odd = listed(sorted(set(ours) ^ set(theirs))) or 'their order'
            reason = f'the {what.replace("_", " ")} differ in {odd}'
    for entry, stage in zip(first.config.features, first.trainer.chain.front):
        if isinstance(stage, LearningStage):
            reason = reason or (
                f'{entry.name} learns ahead of a stage that looks back, so each robot has its own '
                'version of it. Put it later in `features`'
            )
    if not (first.trainer.samples and other.trainer.samples):
        reason = reason or 'one of them has learned nothing'
    if reason:
        raise RobotLearningError(f'{refusal}: {reason}.')


def _pooled_memory(pipelines: list[Pipeline]) -> SampleMemory:
    """Return all the memories in one, each row standing for as many samples as it did before."""
    memories = [pipeline.trainer.memory for pipeline in pipelines]
    rows = np.vstack([memory.rows[: memory.size] for memory in memories])
    targets = np.vstack([memory.targets[: memory.size] for memory in memories])
    weights = np.concatenate([memory.weights() for memory in memories])
    labels = [key for memory in memories for key in memory.keys_of(slice(None))]
    pooled = SampleMemory(rows.shape[1], memories[0].capacity, seed=0)
    pooled.widen_targets(targets.shape[1])
    order = pooled.random.permutation(len(rows))
    pooled.add(rows[order], [labels[n] for n in order], targets[order], weights[order])
    for key, group in pooled.groups.items():
        arrivals = sum(memory.groups[key].arrivals for memory in memories if key in memory.groups)
        pooled.births[group.slots, 1] += arrivals - group.arrivals
        group.arrivals = arrivals
    return pooled


def _merged_scalers(pipelines: list[Pipeline]) -> dict[int, LearningStage]:
    """Add up the statistics of the scalers that read the front, by their views."""
    chains, scalers = [pipeline.trainer.chain for pipeline in pipelines], {}
    for view in chains[0].back_views:
        stages: list[Any] = [chain.stage_at(view) for chain in chains]
        if isinstance(stages[0], Scale) and chains[0].stage_at(chains[0].source_of(view)) is None:
            scalers[view] = scaler = clone(stages[0])
            for other in stages[1:]:
                scaler.merge(other)
            scaler.settle()
    return dict(scalers)


def _merge_statistics(merged: Pipeline, head: Head, pipelines: list[Pipeline]) -> None:
    """Express each robot's model in the merged scale, and add them up."""
    new, models = merged.trainer.chain.stage_at(head.tap), []
    for pipeline in pipelines:
        model = next(own.model for own in pipeline.heads if own.name == head.name)
        old = pipeline.trainer.chain.stage_at(head.tap)
        if isinstance(old, Scale) and isinstance(new, Scale):
            model.reexpress(*old.change_to(new))
        models.append(model)
    head.model, *others = models
    for other in others:
        head.model.merge(other)
