"""Play recordings through the engine, and score what the models answer."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import count
from typing import Any

from robot_learning.answers.sample import Samples
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.features.window import Window
from robot_learning.offline.excerpts import Playable, numbered_blocks
from robot_learning.offline.forecast import Forecast, Scored
from robot_learning.offline.labels import short_names
from robot_learning.offline.scoring import RunScores, scores_for
from robot_learning.offline.splitting import Part, Split
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.tally import Tally
from robot_learning.saving.state import clone
from robot_learning.scores.headline import Headline
from robot_learning.stream.health import STRIDE
from robot_learning.text import listed

Progress = Callable[[float], None]


class Replay(Listener):
    """Making one checks every recording against the config, before any time is spent playing.

    Each of `observers` sees every block of samples that is scored, with its truths and answers.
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
        self.observers: list[Callable[[Samples], None]] = []
        self.engine = Engine(config, self, pipeline)
        for recording in recordings:
            self.engine.begin()
            self.engine.take(outline := recording.outline(self.engine.wiring()))
            self.pipeline = self.engine.prepare()
            self.pipeline.require_units(outline.units, recording.path)
        # The number of the recording that is being played.
        self.playing = 0
        # Whether the scored samples are also learned.
        self.learning = config.options.learning
        self._teaching = False
        # For each model: over all that is scored, and over the recording that is being played.
        self._scores: list[RunScores] = []
        self._own_scores: list[RunScores] = []
        self._split: Split | None = None
        self._held: list[tuple[int, list[RunScores], Tally]] = []

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self._warn(text)

    def concluded_many(self, samples: Samples) -> None:
        for scores in (*self._scores, *self._own_scores):
            scores.add(samples)
        for observe in () if self._teaching else self.observers:
            observe(samples)

    def evaluate(
        self,
        split: Split | None = None,
        progress: Progress = lambda done: None,
        *,
        finish: bool = False,
    ) -> dict[str, Any]:
        """Teach one side of a split, score the other frozen, and return the summary of that.

        Without a split, each sample of every recording is scored and then learned, and with
        `finish` the models then use all that they were taught, as before a save.
        """
        if split is None:
            everything = [Part(number) for number in range(len(self.recordings))]
            return self.score(everything, progress, finish=finish and self.learning)
        engine, config = self.engine, self.engine.config
        self.teach(split.taught, lambda done: progress(0.7 * done))
        teaching = {**engine.tally.summary(), 'wild_values': self.pipeline.wild_values()}
        engine.configure(config.changed({'learning': False}))
        engine.tally, self.learning = Tally(), False
        self._split, self._held = split, []
        summary = self.score(split.held, lambda done: progress(0.7 + 0.3 * done))
        engine.configure(config)
        return {**summary, 'holdout': {**teaching, 'description': split.description}}

    def evaluate_in_turns(
        self, splits: Sequence[Split], progress: Progress = lambda done: None
    ) -> dict[str, Any]:
        """Evaluate the first split, and add each model's forecast to the summary.

        Copies of the untaught models take the further splits, whatever the first one gave: to stop
        at a score that looks steady would favour luck.
        """
        config, turns = self.engine.config, len(splits)
        untaught = clone(self.pipeline) if splits[1:] else None
        summary = self.evaluate(splits[0], lambda done: progress(done / turns))
        forecasts = list(map(self.forecast, range(len(config.models))))
        for turn, split in enumerate(splits[1:], 1):
            progress(turn / turns)
            other = Replay(config, self.recordings, clone(untaught))
            # A recording that gives no sample must not cost the results of the first turn.
            with suppress(RobotLearningError):
                other.evaluate(split)
                forecasts = [
                    Forecast.pooled([own, other.forecast(n)]) for n, own in enumerate(forecasts)
                ]
        for forecast, scores in zip(forecasts, summary['models'].values()):
            if forecast.headline.scored or 'scored' in scores:
                scores['forecast'] = forecast.summary()
        return summary

    def teach(self, parts: Sequence[Part], progress: Progress = lambda done: None) -> None:
        """Nobody scores these, so answers and early refits are left out."""
        self._teaching, self._scores, self._split = True, [], None
        self.pipeline.want_answers(False)
        self._play(parts, progress)
        self.pipeline.finish()
        self.pipeline.want_answers(True)
        self._teaching = False

    def _play(self, parts: Sequence[Part], progress: Progress) -> None:
        engine, unanswered = self.engine, []
        for number, (self.playing, ranges) in enumerate(parts):
            self._own_scores = self._new_scores() if self._split else []
            before = deepcopy(engine.tally)
            engine.begin()
            for block in numbered_blocks(self.recordings[self.playing], engine.wiring(), ranges):
                engine.take(block)
                progress((number + block.done) / len(parts))
            engine.finish()
            for scores in (*self._scores, *self._own_scores):
                scores.end_recording()
            since = _since(before, engine.tally)
            if since.rows and not since.samples:
                unanswered.append(str(self.recordings[self.playing].path))
            if self._split:
                self._held.append((self.playing, self._own_scores, since))
        self._require_samples()
        if unanswered:
            remedy = '' if engine.episodes else ' Windows and lags must be shorter than they are.'
            engine.warn(
                f'{len(unanswered):,} of {len(parts):,} recordings gave no sample, so they are '
                f'neither learned nor scored: {listed(unanswered, 3)}.{remedy}'
            )

    def _new_scores(self) -> list[RunScores]:
        return list(map(scores_for, count(), self.pipeline.heads, self.engine.config.models))

    def score(
        self, parts: Sequence[Part], progress: Progress = lambda done: None, *, finish: bool = False
    ) -> dict[str, Any]:
        pipeline, tally = self.pipeline, self.engine.tally
        self._scores = self._new_scores()
        earlier_drifts = pipeline.input_drift.detector.detections
        self._play(parts, progress)
        if finish:
            pipeline.finish()
        models = {scores.head.name: scores.summary(tally) for scores in self._scores}
        self._point_out_trouble(models)
        return {
            **tally.summary(),
            'input_drifts': pipeline.input_drift.detector.detections - earlier_drifts,
            'models': models,
            'warnings': self.warnings,
            'far_inputs': pipeline.far_inputs(),
            'wild_values': pipeline.wild_values(),
        }

    def headline(self, model: int, *, steady: bool = False) -> Headline:
        """Return a model's figure for the evaluation that has ended."""
        return self._scores[model].headline(self.engine.tally, steady=steady)

    def forecast(self, model: int, *, steady: bool = False) -> Forecast:
        """Return what the evaluation of a split says about a model."""
        assert self._split is not None
        names = short_names([recording.path for recording in self.recordings])
        each = [
            Scored(number, names[number], scores[model].headline(tally, steady=steady))
            for number, scores, tally in self._held
        ]
        label = self.pipeline.heads[model].label
        classes = [] if label is None else self._scores[model].judged(self.pipeline.classes[label])
        lengths = [own.seconds for own in self.pipeline.chain.stages if isinstance(own, Window)]
        windows = math.inf
        if lengths and not self.engine.options.episode:
            windows = self._scores[model].seconds / max(lengths) + len(each)
        return Forecast([self._split], self.headline(model, steady=steady), each, classes, windows)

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


def _since(before: Tally, now: Tally) -> Tally:
    """Return the counts that a headline needs."""
    since = Tally()
    since.rows, since.samples = now.rows - before.rows, now.samples - before.samples
    since.skipped = now.skipped - before.skipped
    return since
