"""Teach each combination, then score it frozen, on all cores."""

import multiprocessing
import os
import signal
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robot_learning.answers.sample import Sample
from robot_learning.engine import Listener
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Prediction
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.holdout import Holdout
from robot_learning.offline.tuning.measures import Measure
from robot_learning.offline.tuning.playing import END, Place, PlacedEngine
from robot_learning.recordings import Recording
from robot_learning.stream.clock import RowClock
from robot_learning.stream.wiring import Push


@dataclass
class Outcome:
    score: float = 0.0
    # The share of the held-out rows that had an answer.
    answered: float = 0.0
    failure: str = ''


@dataclass
class Contest:
    grid: Sequence[Combination]
    holdout: Holdout
    measure: Measure
    open_recordings: Callable[[Sequence[Path]], list[Recording]]


class _Latest(Listener):
    """The answer that a robot would be acting on."""

    def __init__(self, model: int) -> None:
        self.model = model
        self.answer: Prediction | None = None

    def answered(self, sample: Sample) -> None:
        self.answer = sample.predictions[self.model]


class _Candidate(PlacedEngine):
    """Notes its latest answer at given places. An answer ends at a gap or an unusable row."""

    def __init__(self, combination: Combination) -> None:
        self._latest = _Latest(combination.config.models.index(combination.entry))
        self._places: Sequence[Place] = ()
        self._answers: list[Prediction | None] = []
        # The engine's own clock goes by `max_gap`, which may be among the settings that are tried.
        self._gaps = RowClock(lambda text: None)
        super().__init__(combination.config.changed({'learning': True}), self._latest)

    def answers_at(
        self, recording: Recording, places: Sequence[Place], progress: Callable[[float], None]
    ) -> list[Prediction | None]:
        self.configure(self.config.changed({'learning': False}))
        self._places, self._answers, self._latest.answer = places, [], None
        self._gaps = RowClock(lambda text: None)
        # From the start even for a tail, so that windows are as full as they would be live.
        self.play(recording, progress)
        self._note_before(END)
        return self._answers

    def _note_before(self, place: Place) -> None:
        due = bisect_left(self._places, place) - len(self._answers)
        self._answers += [self._latest.answer] * due

    def lead(self, push: Push, stamp: float | None, received: float, values: Any) -> None:
        self._note_before(self.place)
        if self._gaps.advance(stamp, received, 0):
            self._latest.answer = None
        used = self.tally.rows
        push(stamp, received, values)
        if self.tally.rows == used:
            self._latest.answer = None


_contest: Contest
_progress: Any


def _start_worker(contest: Contest, progress: Any) -> None:
    global _contest, _progress
    _contest, _progress = contest, progress
    # The parent hears Ctrl-C too, and ends the workers without a traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _trial(number: int) -> Outcome:
    holdout, played = _contest.holdout, 0
    paths = [path for path, _ in (*holdout.taught, *holdout.scored)]
    recordings = _contest.open_recordings(paths)

    def progress(done: float) -> None:
        _progress[number] = (played + done) / len(paths)

    candidate = _Candidate(_contest.grid[number])
    for recording in recordings:
        candidate.begin()
        recording.connect(candidate.wiring(), candidate)
        candidate.prepare()
    for _, until in holdout.taught:
        candidate.play(recordings[played], progress, until)
        played += 1
    answers: list[Prediction | None] = []
    for _, places in holdout.scored:
        answers += candidate.answers_at(recordings[played], places, progress)
        played += 1
    if not any(answers):
        raise RobotLearningError(
            'It answered no held-out row. Its windows may be too long, or an input missing.'
        )
    return Outcome(_contest.measure.score(answers), sum(map(bool, answers)) / len(answers))


def _outcome(future: 'Future[Outcome]') -> Outcome:
    error = future.exception()
    if error is None:
        return future.result()
    return Outcome(failure=str(error) if isinstance(error, RobotLearningError) else repr(error))


def run_trials(contest: Contest, progress: Callable[[float], None]) -> list[Outcome]:
    """Return the outcome of each combination, in the order of the grid."""
    count = len(contest.grid)
    shares = multiprocessing.RawArray('d', count)
    others = set(multiprocessing.active_children())
    workers = min(count, os.cpu_count() or 1)
    with ProcessPoolExecutor(workers, None, _start_worker, (contest, shares)) as pool:
        try:
            futures = [pool.submit(_trial, number) for number in range(count)]
            while wait(futures, timeout=0.2).not_done:
                progress(sum(f.done() or shares[n] for n, f in enumerate(futures)) / count)
        except BaseException:
            # Left to itself, the pool would finish every trial first.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
    return [_outcome(future) for future in futures]
