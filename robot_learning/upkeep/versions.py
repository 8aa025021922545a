"""What is known of each version of a model, and which versions matter most."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from robot_learning.pipeline import Pipeline

# The latest versions are thinned last, so that this many actions can be undone.
RECENT = 8
# So many states that were lost from the model outlast the recent versions.
LOST = 3
DAY = 86_400.0


class Action(str, Enum):
    """What came after a version. The values name it to users, and are kept on disk."""

    TEACHING = 'teaching'
    LEARNING = 'learning without labels'
    ACCEPT = 'accept'
    LEARN_HELD_BACK = 'learn_held_back'
    FORGET = 'forget'
    RENAME = 'rename'
    RESET = 'reset'
    LOAD = 'load'
    RESTORE = 'restore'
    UNDO = 'undo'
    SAVE = 'save'
    MERGE = 'merge'
    DROP_PEER = 'drop_peer'
    ADMIT_PEER = 'admit_peer'
    CORRECTION = 'correction by a peer'
    CONFLICT = 'conflict with another file'
    UNKNOWN = 'unknown action'

    @property
    def cuts(self) -> bool:
        """Whether the model may know less afterwards."""
        teaching = Action.TEACHING, Action.LEARNING, Action.ACCEPT, Action.LEARN_HELD_BACK
        return self not in (*teaching, Action.ADMIT_PEER)

    @property
    def can_be_undone(self) -> bool:
        """Undoing steps back through what was done to this model, and past the rest."""
        return self not in (Action.UNDO, Action.CORRECTION, Action.CONFLICT, Action.UNKNOWN)


class Cause(NamedTuple):
    action: Action
    # The class, peer or version that the action was about.
    subject: str = ''

    def __str__(self) -> str:
        if self.action is Action.RESTORE:
            return f'restore of version {self.subject}'
        return f'{self.action.value} of {self.subject!r}' if self.subject else self.action.value


class Contents(NamedTuple):
    """How much a model has been taught. `samples` is None if its file could not be opened."""

    classes: dict[str, int]
    samples: int | None

    @classmethod
    def of(cls, pipeline: Pipeline) -> 'Contents':
        classes: dict[str, int] = {}
        for label in range(len(pipeline.classes)):
            classes |= pipeline.class_counts(label)
        return cls(classes, pipeline.samples_taught)

    def covers(self, other: 'Contents') -> bool:
        """Whether it has had at least as much teaching of each kind."""
        if self.samples is None or other.samples is None:
            return False
        counts = other.classes.items()
        return self.samples >= other.samples and all(
            self.classes.get(name, 0) >= count for name, count in counts
        )


UNREADABLE = Contents({}, None)


@dataclass(frozen=True)
class Version:
    """The state of a model just before an action."""

    number: int
    # Seconds since 1970.
    time: float
    cause: Cause
    contents: Contents
    # The version to undo to after this one, or 0.
    previous: int = 0
    # Whether the version before it had the same action.
    repeat: bool = False
    size: int = 0


def restored(version: Version, former: int | None) -> str:
    """Tell a user of a restore. `former` is the version that holds what it replaced."""
    outcome = f'Restored version {version.number}, from before the {version.cause}.'
    return f'{outcome} The model that it replaced is now version {former}.' if former else outcome


def last_good(versions: Sequence[Version]) -> list[Version]:
    """Return the versions that a slip, however often it is repeated, must not push out.

    They are the one with the most teaching that no later version has, and the one from before the
    latest run of one cutting action.
    """
    first_cuts = [each for each in _before_cuts(versions) if not each.repeat]
    return [*_lost(versions)[:1], *first_cuts[-1:]]


def most_expendable(versions: Sequence[Version], needed: Sequence[Version]) -> Version | None:
    """Return the version to delete first, of those that are not needed. All are oldest first."""
    spare = [each for each in versions if each not in needed]
    lost = _lost(versions)[:LOST]
    if old := [each for each in spare if each not in lost and each not in versions[-RECENT:]]:
        return min(old, key=lambda each: _spacing(each, versions))
    return min(spare, key=lambda each: (each in lost, each.number), default=None)


def _before_cuts(versions: Sequence[Version]) -> list[Version]:
    return [each for each in versions if each.cause.action.cuts and each.contents.samples != 0]


def _lost(versions: Sequence[Version]) -> list[Version]:
    """Return those that no later version covers. Much teaching comes first, but fades with age."""

    def is_covered(version: Version) -> bool:
        later = (each for each in versions if each.number > version.number)
        return any(each.contents.covers(version.contents) for each in later)

    def worth(version: Version) -> float:
        return (version.contents.samples or 1) / (DAY + abs(versions[-1].time - version.time))

    lost = [each for each in _before_cuts(versions[:-1]) if not is_covered(each)]
    return sorted(lost, key=worth, reverse=True)


def _spacing(version: Version, versions: Sequence[Version]) -> float:
    """Return the time since the version before, over its age: old ones end up far apart."""
    place = versions.index(version)
    if version.contents.samples == 0:
        return 0.0
    if place == 0:
        return 1.0
    # The clock of a robot without a battery jumps either way.
    age = abs(versions[-1].time - version.time)
    return abs(version.time - versions[place - 1].time) / max(age, 1e-6)
