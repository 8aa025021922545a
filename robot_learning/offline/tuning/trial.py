"""One trial: teach a combination, then score it frozen. It depends on its arguments alone."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.engine import Listener
from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.holdout import Fold
from robot_learning.offline.tuning.measures import Measure
from robot_learning.offline.tuning.player import Place, Player, Progress
from robot_learning.recordings import Recording
from robot_learning.stream.clock import Break, RowClock
from robot_learning.stream.wiring import Push

LOST = 'Its worker died each time. It may need too much memory.'
# Gives all the recordings, in the order by which folds number them.
Opener = Callable[[], Sequence[Recording]]


class Trial(NamedTuple):
    combination: Combination
    fold: Fold
    measure: Measure


@dataclass(frozen=True)
class Outcome:
    # The measure's mark for each held-out row, and how many of those rows had an answer.
    marks: np.ndarray = field(default_factory=lambda: np.zeros(0))
    answered: int = 0
    failure: str = ''


def run_trial(
    trial: Trial, open_recordings: Opener, progress: Progress = lambda done: None
) -> Outcome:
    try:
        answers = _answers(trial.combination, trial.fold, open_recordings(), progress)
        return Outcome(trial.measure.marks(answers, trial.fold), sum(map(bool, answers)))
    except RobotLearningError as error:
        return Outcome(failure=str(error))
    # One combination that breaks, as a user's own type may, should not cost all the others.
    except Exception as error:
        return Outcome(failure=repr(error))


def _answers(
    combination: Combination, fold: Fold, recordings: Sequence[Recording], progress: Progress
) -> list[Prediction | None]:
    played = 0

    def report(done: float) -> None:
        progress((played + done) / (len(fold.taught) + len(fold.scored)))

    candidate = _Candidate(combination)
    pipeline = candidate.connect_all(recordings)
    for number, until in fold.taught:
        candidate.play(recordings[number], until, report)
        played += 1
    pipeline.finish()
    candidate.engine.configure(candidate.engine.config.changed({'learning': False}))
    answers = []
    for number, until, places in fold.scored:
        # From the start even for a tail, so that windows are as full as they would be live.
        candidate.notes.begin(places)
        candidate.play(recordings[number], until, report)
        answers += candidate.notes.end()
        played += 1
    return answers


class _Notes(Listener):
    """The answer that a robot would be acting on, at each of some places."""

    def __init__(self, model: int) -> None:
        self._model = model
        self.begin(())

    def begin(self, places: Sequence[Place]) -> None:
        self._places = places
        self._answers: list[Prediction | None] = []
        self.latest: Prediction | None = None

    def answered(self, sample: Sample) -> None:
        self.latest = sample.predictions[self._model]

    def move_to(self, place: Place) -> None:
        noted = len(self._answers)
        self._answers += [self.latest] * (bisect_left(self._places, place, noted) - noted)

    def end(self) -> list[Prediction | None]:
        self.move_to((math.inf, 0))
        return self._answers


class _Candidate(Player):
    """An answer ends at a gap, at an unusable row, and with its episode."""

    def __init__(self, combination: Combination) -> None:
        self.notes = _Notes(combination.config.models.index(combination.entry))
        super().__init__(combination.config.changed({'learning': True}), self.notes)

    def play(self, recording: Recording, until: float, progress: Progress) -> None:
        # The engine's own clock goes by `max_gap`, which may be among the settings that are tried.
        self._clock = RowClock(lambda text: None)
        super().play(recording, until, progress)

    def pass_row(self, push: Push, stamp: float | None, received: float, values: Any) -> None:
        notes, tally = self.notes, self.engine.tally
        notes.move_to(self.place)
        interruption = self._clock.advance(stamp, received, 0)
        if interruption not in (None, Break.LATE):
            notes.latest = None
        used = tally.rows
        push(stamp, received, values)
        if tally.rows == used and interruption is not Break.LATE:
            notes.latest = None

    def episode_changed(self) -> None:
        self.notes.move_to(self.place)
        self.notes.latest = None
