"""Find the truth at each row, or episode, of a recording."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from robot_learning.answers.sample import Sample
from robot_learning.config import Config, flatten
from robot_learning.config.options import Options
from robot_learning.engine import Listener
from robot_learning.features.sectors import Sectors
from robot_learning.offline.tuning.grid import Question
from robot_learning.offline.tuning.player import Place, Player
from robot_learning.recordings import Recording
from robot_learning.recordings.thinning import Thinned

MOST_SCORED_ROWS = 20_000
PLAINEST_MODEL = {'classify': 'logistic', 'regress': 'linear', 'describe': 'kmeans'}


class Row(NamedTuple):
    place: Place
    seconds: float
    # A class, targets by name, or whether it is a fault.
    truth: Any

    @property
    def kind(self) -> Any:
        """What both the taught and the scored rows should have some of."""
        return 'targets' if isinstance(self.truth, dict) else self.truth


@dataclass(frozen=True, eq=False)
class Truths:
    """The rows of one recording that have a truth, up to the second `end`."""

    number: int
    path: Path
    kept: Thinned[Row]
    end: float = math.inf

    @property
    def share(self) -> float:
        return self.kept.share

    @cached_property
    def kinds(self) -> set[Any]:
        return {row.kind for row in self.rows()}

    def rows(self, share: float = 1.0) -> list[Row]:
        return [row for row in self.kept.items(share) if row.seconds < self.end]

    def beginning(self, share: float) -> 'Truths':
        """Return the shortest start of the recording that holds this share of every class."""
        rows = self.rows()
        wanted = {kind: share * count for kind, count in Counter(r.kind for r in rows).items()}
        for row in rows:
            if max(wanted.values()) <= 0:
                return replace(self, end=row.seconds)
            wanted[row.kind] -= 1
        return self


def read_truths(
    number: int,
    recording: Recording,
    config: Config,
    question: Question,
    warn: Callable[[str], None],
) -> Truths:
    """Read with no windows and no learning, so as to favour none of the combinations."""
    reader = _Reader(_bare(config, question), question.task, warn)
    reader.target_columns = reader.player.connect_all([recording]).target_columns
    reader.player.play(recording, math.inf, lambda done: None)
    return Truths(number, recording.path, reader.rows)


class _Reader(Listener):
    def __init__(self, config: Config, task: str, warn: Callable[[str], None]) -> None:
        self._task, self._warn = task, warn
        self._waiting: deque[tuple[Sample, Place, float]] = deque()
        self.rows: Thinned[Row] = Thinned(MOST_SCORED_ROWS)
        self.target_columns: list[str] = []
        self.player = Player(config, self)

    def warn(self, text: str) -> None:
        self._warn(text)

    def answered(self, sample: Sample) -> None:
        self._waiting.append((sample, self.player.place, self.player.seconds))

    def concluded(self, sample: Sample) -> None:
        answered, place, seconds = self._waiting.popleft()
        while answered is not sample:
            answered, place, seconds = self._waiting.popleft()
        truth: Any = sample.fault
        if self._task == 'classify':
            truth = sample.labels[0]
        elif self._task == 'regress':
            pairs = zip(self.target_columns, sample.targets)
            truth = {name: value for name, value in pairs if not math.isnan(value)} or None
        if truth is not None:
            self.rows.add(Row(place, seconds, truth))


def _bare(config: Config, question: Question) -> Config:
    """Return a config in which every row is a sample."""
    values = config.values()
    options = {name: values[name] for name in Options.by_dotted_name()}
    # Without these, scans of changing length cannot be read.
    sectors = {
        f'sectors{number}': {'type': entry.type_name, **entry.settings}
        for number, entry in enumerate(config.features)
        if entry.kind is Sectors
    }
    model = PLAINEST_MODEL[question.task]
    plain = {'features': list(sectors), 'models': [model], 'fill': 'zero', 'learning': False}
    return Config({**options, **question.settings, **plain, **flatten(sectors)})
