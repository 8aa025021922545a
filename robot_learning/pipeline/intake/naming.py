"""Name what has been held back, and learn it if it was meant."""

from collections.abc import Sequence
from typing import NamedTuple

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.pipeline.intake.held import CLASS, COLUMN, PEER, STRAY, Source
from robot_learning.pipeline.intake.intake import Intake
from robot_learning.pipeline.taught import Taught
from robot_learning.text import class_key, listed

REMEDY = 'If they were meant, use learn_held_back, or set options.hold_back to false.'


class HeldBack(NamedTuple):
    """What has contradicted the model, and was not learned."""

    name: str
    kind: str
    samples: int
    text: str
    # Whether more of it is still being held back.
    ongoing: bool


def _name_of(source: Source, intake: Intake, targets: Sequence[str]) -> str:
    kind, subject = source
    if kind in (CLASS, STRAY):
        return ', '.join(filter(None, subject))
    return targets[subject] if kind == COLUMN else intake.peers.robots.get(subject, '')


def held_back(intake: Intake, targets: Sequence[str]) -> list[HeldBack]:
    found: dict[tuple[str, str], HeldBack] = {}
    for (kind, subject), case in intake.held.cases.items():
        if not case.count:
            continue
        name, reason = _name_of((kind, subject), intake, targets), case.reason
        if kind == COLUMN:
            codes = [f'{value:g}' for target, value in intake.codes.known if target == subject]
            text = f'{name} has error codes ({listed(codes)}), which are held back.'
        elif kind == STRAY:
            text = f'The few samples labelled {name!r} lie among {reason!r}, and are held back.'
        elif kind == CLASS:
            text = f'Samples labelled {name!r} looked like {reason!r}, and are held back.'
        else:
            what = f'contradict {targets[reason]} here' if isinstance(reason, int) else ''
            what = what or f'look like {reason!r} under another label'
            text = f'Samples of the peer {name!r} {what}, and are held back.'
        count, ongoing = case.count, kind == COLUMN or case.proven
        if other := found.get((kind, name)):
            count, ongoing = count + other.samples, ongoing or other.ongoing
        shown = CLASS if kind == STRAY else kind
        found[kind, name] = HeldBack(name, shown, count, f'{text} {REMEDY}', ongoing)
    return list(found.values())


def learn_held_back(intake: Intake, targets: Sequence[str], name: str) -> int:
    """Learn what is held under a name, or all if that is empty. Return how many samples."""
    names = [each.name for each in held_back(intake, targets)]
    meant = [each for each in names if name in ('', each)]
    meant = meant or [each for each in names if class_key(each) == class_key(name)]
    if not meant:
        raise RobotLearningError(
            f'Nothing of {name!r} is held back. {suggest(name, names)}'
            if names
            else 'Nothing is held back.'
        )
    intake.screen()
    sources = [each for each in intake.held.cases if _name_of(each, intake, targets) in meant]
    for kind, subject in sources:
        if kind == CLASS:
            intake.labels.meant |= subject == intake.labels.labels
        else:
            intake.meant.append((kind, intake.peers.robots[subject] if kind == PEER else subject))
    intake.codes.known = [code for code in intake.codes.known if (COLUMN, code[0]) not in sources]
    samples = Taught.joined(map(intake.held.give_up, sources))
    intake.release(samples)
    intake.flush()
    intake.judges.dismiss()
    return len(samples)
