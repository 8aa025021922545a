"""Run recordings through the engine, and keep the scores of that run."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.offline.run_scores import RunScores, scores_for
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.tally import Tally
from robot_learning.stream.health import STRIDE
from robot_learning.stream.wiring import Sink, Wiring
from robot_learning.text import listed

SCORED_AT_ONCE = 256
Progress = Callable[[float], None]


class Playable(Protocol):
    """As much of a `Recording` as a replay needs."""

    path: Path

    def connect(self, wiring: Wiring, sink: Sink) -> None: ...

    def play(self, wiring: Wiring, sink: Sink, progress: Progress) -> None: ...


class Replay(Listener):
    """Making one checks every recording against the config, before any time is spent playing.

    Each of `observers` sees every sample that is scored, once it has its truth.
    """

    def __init__(
        self,
        config: Config,
        recordings: Sequence[Playable],
        pipeline: Pipeline | None = None,
        warn: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.recordings, self._warn = recordings, warn
        self.warnings: list[str] = []
        self.observers: list[Callable[[Sample], None]] = []
        self.engine = Engine(config, self, pipeline)
        for recording in recordings:
            self.engine.begin()
            recording.connect(self.engine.wiring(), self.engine)
            self.pipeline = self.engine.prepare()
        # The recording that is being played, and whether the scored samples are also learned.
        self.playing = recordings[0]
        self.learning = config.options.learning
        self._scores: list[RunScores] = []
        self._unscored: list[Sample] = []

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self._warn(text)

    def concluded(self, sample: Sample) -> None:
        if not self._scores:
            return
        self._unscored.append(sample)
        if len(self._unscored) >= SCORED_AT_ONCE:
            self._catch_up()
        for observe in self.observers:
            observe(sample)

    def _catch_up(self) -> None:
        for scores in self._scores:
            scores.add(self._unscored)
        self._unscored.clear()

    def run(
        self, progress: Progress = lambda done: None, *, finish: bool = False
    ) -> dict[str, Any]:
        """Play everything, reporting the fraction done, and return the summary.

        With `finish`, the models then use all that they were taught, as before a save.
        """
        return self._score(self.recordings, progress, finish=finish and self.learning)

    def teach_and_score(
        self,
        taught: Sequence[Playable],
        held: Sequence[Playable],
        progress: Progress = lambda done: None,
    ) -> dict[str, Any]:
        """Return the summary of the frozen part alone. The model is left able to learn."""
        engine = self.engine
        self._play(taught, _within(progress, 0.0, 0.8))
        self._require_samples()
        self.pipeline.finish()
        teaching = {**engine.tally.summary(), 'wild_values': self.pipeline.wild_values()}
        config = engine.config
        engine.configure(config.changed({'learning': False}))
        engine.tally, self.learning = Tally(), False
        summary = self._score(held, _within(progress, 0.8, 1.0))
        engine.configure(config)
        return {**summary, 'holdout': teaching}

    def _play(self, recordings: Sequence[Playable], progress: Progress) -> None:
        engine = self.engine
        for number, recording in enumerate(recordings):
            self.playing = recording
            engine.begin()
            report = _within(progress, 0.0, 1.0, number, len(recordings))
            recording.play(engine.wiring(), engine, report)
            engine.finish()
            self._catch_up()
            for scores in self._scores:
                scores.end_recording()

    def _score(
        self, recordings: Sequence[Playable], progress: Progress, *, finish: bool = False
    ) -> dict[str, Any]:
        pipeline = self.pipeline
        self._scores = list(map(scores_for, count(), pipeline.heads, self.engine.config.models))
        earlier_drifts = pipeline.input_drift.detector.detections
        self._play(recordings, progress)
        self._require_samples()
        if finish:
            pipeline.finish()
        models = {scores.head.name: scores.summary() for scores in self._scores}
        self._point_out_trouble(models)
        return {
            **self.engine.tally.summary(),
            'input_drifts': pipeline.input_drift.detector.detections - earlier_drifts,
            'models': models,
            'warnings': self.warnings,
            'far_inputs': pipeline.far_inputs(),
            'wild_values': pipeline.wild_values(),
        }

    def _require_samples(self) -> None:
        engine, tally = self.engine, self.engine.tally
        if not tally.rows and not tally.skipped:
            marker = engine.options.episode
            cause = f'{marker!r} marks no episode' if marker else 'the stretch is empty'
            raise RobotLearningError(f'There was no row to play: {cause}.')
        if not tally.rows:
            reasons = ', '.join(f'{count:,} for "{why}"' for why, count in tally.skipped.items())
            missing = listed(engine.health.missing()) or 'some inputs'
            raise RobotLearningError(
                f'No row could be used; skipped: {reasons}. There was no value for {missing}. '
                'Leave that out of `inputs`, or set `max_age` or `fill`.'
            )
        if not tally.samples:
            raise RobotLearningError(
                f'{tally.rows:,} rows gave no sample. Windows and lags must be shorter than the '
                'stretches between gaps, and than what is held out; see `max_gap`.'
            )

    def _point_out_trouble(self, models: dict[str, dict[str, Any]]) -> None:
        engine = self.engine
        if dead := engine.health.constant((engine.health.looks - 1) * STRIDE):
            engine.warn(f'These inputs seem never to change: {listed(dead)}.')
        for head in self.pipeline.heads:
            if trouble := head.model.trouble():
                engine.warn(f'{head.name}: {trouble}')
            if not models[head.name]['answered']:
                engine.warn(f'{head.name} gave no answer: it has not been taught enough.')
            if head.label is not None and not self.learning:
                known = self.pipeline.classes[head.label]
                if new := [n for n in models[head.name].get('recall', ()) if n not in known]:
                    engine.warn(f'These classes are scored, but were never taught: {listed(new)}.')


def _within(
    progress: Progress, begin: float, end: float, number: int = 0, jobs: int = 1
) -> Progress:
    """Report the progress of one of several equal jobs, which together span `begin` to `end`."""
    return lambda done: progress(begin + (end - begin) * (number + done) / jobs)
