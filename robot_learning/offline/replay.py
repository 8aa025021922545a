"""Run recordings through the engine, and keep the scores of that run."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from robot_learning.answers.sample import Sample
from robot_learning.config import Config, Entry
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.monitoring.alarm_scores import AlarmScores
from robot_learning.monitoring.scores import ClassScores, ValueScores
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.recordings import Recording
from robot_learning.stream.health import STRIDE
from robot_learning.text import listed


class RunScores:
    """One model's results in this run alone. Those in the model file cover its whole life."""

    def __init__(self, head: Head, entry: Entry) -> None:
        self.head = head
        self.outputs = {output.name for output in entry.outputs if output.in_use}
        self.classes = ClassScores() if head.model.task == 'classify' else None
        self.values = ValueScores() if head.model.task == 'regress' else None
        if self.values is not None and head.monitor.value_scores is not None:
            self.values.add_targets(head.monitor.value_scores.names)
        self.against_faults = AlarmScores()
        self.clusters: Counter[int] = Counter()
        self.answered = self.alarms = self.asks = 0
        self.alarm = False
        self.earlier_drifts = head.monitor.drift.detections

    def add(self, sample: Sample, prediction: Any, truth: Any) -> None:
        self.answered += 1
        if prediction.cluster is not None:
            self.clusters[prediction.cluster] += 1
        elif truth is None:
            self.asks += prediction.asks
        elif self.classes is not None:
            self.classes.add(prediction.label, truth)
        elif self.values is not None:
            self.values.add(prediction.values, truth)
        if prediction.novelty is None:
            return
        alarm = bool(prediction.alarm)
        self.alarms += alarm and not self.alarm
        self.alarm = alarm
        if sample.fault is not None:
            self.against_faults.add(
                sample.time,
                sample.interval,
                novelty=prediction.novelty,
                alarm=alarm,
                fault=sample.fault,
            )

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {'task': self.head.model.task, 'answered': self.answered}
        if scores := self.classes or self.values:
            drifts = self.head.monitor.drift.detections - self.earlier_drifts
            summary.update(scores.summary(), drifts=drifts)
        if self.clusters:
            summary['clusters'] = {str(id_): count for id_, count in sorted(self.clusters.items())}
        if 'alarm' in self.outputs:
            summary['alarms'] = self.alarms
        if 'ask' in self.outputs:
            summary['asks'] = self.asks
        if self.against_faults.histograms.any():
            summary.update(self.against_faults.summary())
        return summary


class Replay(Listener):
    """Making one checks every recording against the config, before any time is spent playing.

    Each of `observers` sees every sample, once it has its truth and has been scored.
    """

    def __init__(
        self,
        config: Config,
        recordings: Sequence[Recording],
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
        self.scores = list(map(RunScores, self.pipeline.heads, self.engine.config.models))
        self._earlier_drifts = self.pipeline.input_drift.detector.detections

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self._warn(text)

    def concluded(self, sample: Sample) -> None:
        for scores, prediction, truth in zip(self.scores, sample.predictions, sample.truths):
            if prediction is not None:
                scores.add(sample, prediction, truth)
        for observe in self.observers:
            observe(sample)

    def run(self, progress: Callable[[float], None] = lambda done: None) -> dict[str, Any]:
        """Play everything, reporting the fraction done, and return the summary."""
        engine, count = self.engine, len(self.recordings)
        for number, recording in enumerate(self.recordings):

            def report(done: float, before: int = number) -> None:
                progress((before + done) / count)

            engine.begin()
            recording.play(engine.wiring(), engine, report)
            engine.finish()
        self._point_out_trouble()
        return self.summary()

    def _point_out_trouble(self) -> None:
        engine, tally = self.engine, self.engine.tally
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
                'stretches between gaps; see `max_gap`.'
            )
        if dead := engine.health.constant((engine.health.looks - 1) * STRIDE):
            engine.warn(f'These inputs seem never to change: {listed(dead)}.')
        for head, scores in zip(self.pipeline.heads, self.scores):
            if trouble := head.model.trouble():
                engine.warn(f'{head.name}: {trouble}')
            if not scores.answered:
                engine.warn(f'{head.name} gave no answer: it has not been taught enough.')

    def summary(self) -> dict[str, Any]:
        entries = zip(self.engine.config.models, self.scores)
        return {
            **self.engine.tally.summary(),
            'input_drifts': self.pipeline.input_drift.detector.detections - self._earlier_drifts,
            'models': {e.name: {'type': e.type_name, **scores.summary()} for e, scores in entries},
            'warnings': self.warnings,
        }
