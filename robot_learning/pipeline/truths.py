"""Change the classes and the targets of a pipeline, in its models and its memory alike."""

from collections.abc import Sequence

from robot_learning.pipeline.trainer import Trainer


def add_targets(trainer: Trainer, names: Sequence[str], learners: Sequence[str]) -> None:
    """Append target columns, to be learned by the named models."""
    with trainer.interrupted():
        first = trainer.memory.targets.shape[1]
        trainer.memory.widen_targets(first + len(names))
        trainer.guard.targets.widen(first + len(names))
        for head in trainer.heads:
            if head.name in learners:
                head.add_targets(names, first)


def retire_class(trainer: Trainer, name: str, successor: str | None, *, uncount: bool) -> None:
    """Rename a class, or drop it. With `uncount` its samples no longer count as learned."""
    memory = trainer.memory
    with trainer.interrupted():
        trainer.holdback.held.retire_class(name, successor)
        if uncount and successor is None:
            count = sum(group.arrivals for key, group in memory.groups.items() if name in key)
            trainer.samples -= min(count, trainer.samples)
        memory.retire_class(name, successor)
        trainer.news.spreads.retire_class(name, successor)
        for head in trainer.heads:
            head.retire_class(name, successor)
