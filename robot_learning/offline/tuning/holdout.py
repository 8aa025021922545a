"""Choose what to learn and what to score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning.player import Place
from robot_learning.offline.tuning.truths import Row, Truths

HELD_SHARE = 0.25
MOST_ROWS_OF_ALL_FOLDS = 100_000
TRUTH_SETTING = {'classify': 'label', 'regress': 'targets', 'describe': 'alarm_truth'}


@dataclass
class Fold:
    """What one model is taught and scored on. Recordings go by their number."""

    number: int
    # Each recording to learn, with the second at which to stop.
    taught: list[tuple[int, float]] = field(default_factory=list)
    # The same for those to score, with the places of the rows that count.
    scored: list[tuple[int, float, list[Place]]] = field(default_factory=list)
    # Where those rows are among the rows of all folds.
    rows: range = range(0)


class Holdout:
    """One or more folds, with the truth at their scored rows and at their taught ones."""

    def __init__(self, description: str) -> None:
        self.description = description
        self.folds: list[Fold] = []
        self.truths: list[Any] = []
        self.taught_truths: list[list[Any]] = []

    def add_fold(self, parts: Sequence[tuple[Truths, list[Row], int | None]]) -> None:
        """Take recordings with their rows, and the first of those to score. None scores none."""
        fold, first, taught = Fold(len(self.folds)), len(self.truths), []
        for recording, rows, cut in parts:
            held = [] if cut is None else rows[cut:]
            if cut != 0:
                fold.taught.append((recording.number, held[0].seconds if held else recording.end))
                taught += [row.truth for row in rows[:cut]]
            if held:
                fold.scored.append((recording.number, recording.end, [row.place for row in held]))
                self.truths += [row.truth for row in held]
        fold.rows = range(first, len(self.truths))
        self.folds.append(fold)
        self.taught_truths.append(taught)

    def require_truths(self, task: str) -> None:
        if not self.truths or (task != 'describe' and not all(self.taught_truths)):
            part = 'learned from' if self.truths else 'held out'
            raise RobotLearningError(
                f'No row that would be {part} has a value for `{TRUTH_SETTING[task]}`. '
                'Check that selector with `robot-learning inspect`, or give other recordings.'
            )


def hold_out(given: Sequence[Truths], tests: Sequence[Truths], task: str) -> Holdout:
    """Hold out the tests; or else whole recordings if they can be spared; or else the tails."""
    tests = tests or _spare(given, task)
    share = min(recording.share for recording in tests or given)
    rows = {recording: recording.rows(share) for recording in (*given, *tests)}
    if tests:
        holdout = Holdout(', '.join(str(recording.path) for recording in tests))
        holdout.add_fold([(one, own, 0 if one in tests else None) for one, own in rows.items()])
    else:
        which = given[0].path if len(given) == 1 else f'each of the {len(given)} recordings'
        holdout = Holdout(f'the last {HELD_SHARE:.0%} of {which}')
        cuts = {one: int(len(own) * (1 - HELD_SHARE)) for one, own in rows.items() if own}
        holdout.add_fold([(one, own, cuts.get(one)) for one, own in rows.items()])
    holdout.require_truths(task)
    return holdout


def hold_out_each(given: Sequence[Truths], task: str) -> Holdout:
    """Make a fold for each recording that has truths, which is taught all the others."""
    share = min(recording.share for recording in given)
    if (count := sum(len(one.rows(share)) for one in given)) > MOST_ROWS_OF_ALL_FOLDS:
        share *= MOST_ROWS_OF_ALL_FOLDS / count
    rows = {recording: recording.rows(share) for recording in given}
    scorable = [recording for recording in given if rows[recording]]
    holdout = Holdout(f'each of {len(scorable)} recordings in turn')
    for held in scorable:
        holdout.add_fold([(one, own, 0 if one is held else None) for one, own in rows.items()])
    holdout.require_truths(task)
    return holdout


def _spare(given: Sequence[Truths], task: str) -> list[Truths]:
    """Return the latest recordings that test every class while the rest still teach it, if any."""
    everything = set().union(*(recording.kinds for recording in given))
    # A model of what is normal needs no fault to learn from.
    needed = everything - {True} if task == 'describe' else everything
    spared: list[Truths] = []
    tested: set[Any] = set()
    for recording in reversed(given):
        rest = [other for other in given if other is not recording and other not in spared]
        wanted = recording.kinds - tested or len(spared) + 1 <= HELD_SHARE * len(given)
        if recording.kinds and wanted and rest and needed <= set().union(*(r.kinds for r in rest)):
            spared.insert(0, recording)
            tested |= recording.kinds
    return spared if tested == everything else []
