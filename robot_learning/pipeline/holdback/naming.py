"""Name what has been held back, and learn it if it was meant."""

from collections.abc import Sequence

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.pipeline.holdback.held import CLASS, OPENING, STRAY, HeldBack, Source
from robot_learning.pipeline.trainer import Trainer
from robot_learning.text import class_key, listed

REMEDY = 'If they were meant, use learn_held_back, or set options.hold_back to false.'


def held_back(trainer: Trainer, targets: Sequence[str]) -> dict[Source, HeldBack]:
    holdback, found = trainer.holdback, {}
    for source, count in holdback.held.counts().items():
        kind, name = source
        if kind == OPENING:
            continue
        reason = holdback.held.reasons[source]
        if isinstance(name, int):
            codes = [f'{value:g}' for target, value in holdback.codes.known if target == name]
            name = targets[name]
            text = f'{name} has error codes ({listed(codes)}), which are held back.'
        elif kind == STRAY:
            kind = CLASS
            text = f'The few samples labelled {name!r} lie among {reason!r}, and are held back.'
        elif kind == CLASS:
            text = f'Samples labelled {name!r} looked like {reason!r}, and are held back.'
        else:
            what = f'contradict {targets[reason]} here' if isinstance(reason, int) else ''
            what = what or f'look like {reason!r} under another label'
            text = f'Samples of the peer {name!r} {what}, and are held back.'
        found[source] = HeldBack(name, kind, count, f'{text} {REMEDY}', holdback.is_ongoing(source))
    return found


def learn_held_back(trainer: Trainer, targets: Sequence[str], name: str) -> int:
    """Learn what is held under a name, or all if that is empty. Return how many samples."""
    held = held_back(trainer, targets)
    meant = [source for source, each in held.items() if name in ('', each.name)]
    meant = meant or [source for source in held if class_key(held[source].name) == class_key(name)]
    if not meant:
        names = [each.name for each in held.values()]
        raise RobotLearningError(
            f'Nothing of {name!r} is held back. {suggest(name, names)}'
            if held
            else 'Nothing is held back.'
        )
    samples = [each for source in meant for each in trainer.holdback.allow(source, len(targets))]
    trainer.release(samples)
    trainer.flush()
    trainer.holdback.judges.dismiss()
    return len(samples)
