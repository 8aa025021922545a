"""Find the truth at each row of the recordings, and choose what to learn and what to score."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from robot_learning.answers.sample import Sample
from robot_learning.config import Config, flatten
from robot_learning.engine import Listener
from robot_learning.errors import RobotLearningError
from robot_learning.features.sectors import Sectors
from robot_learning.offline.tuning.grid import Question
from robot_learning.offline.tuning.playing import END, Place, PlacedEngine
from robot_learning.recordings import Recording
from robot_learning.recordings.thinning import Thinned

HELD_SHARE = 0.25
MOST_SCORED_ROWS = 20_000
TRUTH_SETTING = {'classify': 'label', 'regress': 'targets', 'describe': 'alarm_truth'}


class Census(Listener):
    """The truth at the rows of one recording: a class, targets by name, or whether it is a fault.

    It is read with no windows and no learning, so that it favours none of the combinations.
    """

    def __init__(
        self, recording: Recording, config: Config, question: Question, warn: Callable[[str], None]
    ) -> None:
        self.path, self._task, self._warn = recording.path, question.task, warn
        self.rows: Thinned[tuple[Place, Any]] = Thinned(MOST_SCORED_ROWS)
        self._places: deque[tuple[Sample, Place]] = deque()
        self._engine = PlacedEngine(_bare(config, question), self)
        recording.connect(self._engine.wiring(), self._engine)
        self._columns = self._engine.prepare().target_columns
        self._engine.play(recording)
        regresses = question.task == 'regress'
        self.kinds = {'a target' if regresses else truth for _, truth in self.rows.items()}

    def warn(self, text: str) -> None:
        self._warn(text)

    def answered(self, sample: Sample) -> None:
        self._places.append((sample, self._engine.place))

    def concluded(self, sample: Sample) -> None:
        waiting, place = self._places.popleft()
        while waiting is not sample:
            waiting, place = self._places.popleft()
        truth: Any = sample.fault
        if self._task == 'classify':
            truth = sample.labels[0]
        elif self._task == 'regress':
            pairs = zip(self._columns, sample.targets)
            truth = {name: value for name, value in pairs if not math.isnan(value)} or None
        if truth is not None:
            self.rows.add((place, truth))


def _bare(config: Config, question: Question) -> Config:
    """Return a config in which every row is a sample."""
    asked = asdict(question)
    model = {'classify': 'logistic', 'regress': 'linear', 'describe': 'kmeans'}[asked.pop('task')]
    # Without these, scans of changing length cannot be read.
    sectors = {
        f'sectors{number}': {'type': entry.type_name, **entry.settings}
        for number, entry in enumerate(config.features)
        if entry.kind is Sectors
    }
    plain = {'features': list(sectors), 'models': [model], 'fill': 'zero', 'learning': False}
    return Config({**vars(config.options), **asked, **plain, **flatten(sectors)})


@dataclass
class Holdout:
    description: str
    # Each recording to learn, with the place at which to stop.
    taught: list[tuple[Path, Place]] = field(default_factory=list)
    # Each recording to score, with the places of the rows that count.
    scored: list[tuple[Path, list[Place]]] = field(default_factory=list)
    truths: list[Any] = field(default_factory=list)
    taught_truths: list[Any] = field(default_factory=list)


def hold_out(given: Sequence[Census], tests: Sequence[Census], task: str) -> Holdout:
    """Hold out the tests; or else whole recordings if they can be spared; or else the tails."""
    tests = tests or _spare(given, task)
    if tests:
        holdout = Holdout(', '.join(str(census.path) for census in tests))
    else:
        which = given[0].path if len(given) == 1 else f'each of the {len(given)} recordings'
        holdout = Holdout(f'the last {HELD_SHARE:.0%} of {which}')
    share = min(census.rows.share for census in tests or given)
    for census in dict.fromkeys([*given, *tests]):
        rows = census.rows.items(share)
        if not tests:
            cut = int(len(rows) * (1 - HELD_SHARE))
        else:
            cut = 0 if census in tests else len(rows)
        if census not in tests:
            holdout.taught.append((census.path, rows[cut][0] if rows[cut:] else END))
            holdout.taught_truths += [truth for _, truth in rows[:cut]]
        if rows[cut:]:
            holdout.scored.append((census.path, [place for place, _ in rows[cut:]]))
            holdout.truths += [truth for _, truth in rows[cut:]]
    if not holdout.truths or (task != 'describe' and not holdout.taught_truths):
        part = 'learned from' if holdout.truths else 'held out'
        raise RobotLearningError(
            f'No row that would be {part} has a value for `{TRUTH_SETTING[task]}`. '
            'Check that selector with `robot-learning inspect`, or give other recordings.'
        )
    return holdout


def _spare(given: Sequence[Census], task: str) -> list[Census]:
    """Return the latest recordings that test every class while the rest still teach it, if any."""
    everything = set().union(*(census.kinds for census in given))
    # A model of what is normal needs no fault to learn from.
    needed = everything - {True} if task == 'describe' else everything
    spared: list[Census] = []
    tested: set[Any] = set()
    for census in reversed(given):
        rest = [other for other in given if other is not census and other not in spared]
        wanted = census.kinds - tested or len(spared) + 1 <= HELD_SHARE * len(given)
        if census.kinds and wanted and rest and needed <= set().union(*(r.kinds for r in rest)):
            spared.insert(0, census)
            tested |= census.kinds
    return spared if tested == everything else []
