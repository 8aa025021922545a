"""One model's results in one run. Those in the model file cover its whole life."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Entry
from robot_learning.offline.label_scores import Calibration, LabelCourse
from robot_learning.pipeline.head import Head
from robot_learning.scores.alarms import AlarmScores
from robot_learning.scores.running import ClassScores, ValueScores


class RunScores:
    """What any model is scored by. `scores_for` chooses the class for a task."""

    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        self.head, self._number, self._entry = head, number, entry
        self._outputs = {output.name for output in entry.outputs if output.in_use}
        self._answered = self._alarms = 0
        self._seconds = self._seconds_in_alarm = 0.0
        self._alarm = False
        self._against_faults = AlarmScores()
        self._clusters: Counter[int] = Counter()
        self._suspects: Counter[str] = Counter()
        self._named_faults: Counter[str] = Counter()
        self._earlier_drifts = head.monitor.drift.detections

    def add(self, samples: Sequence[Sample]) -> None:
        number = self._number
        answered = [sample for sample in samples if sample.predictions[number] is not None]
        if not answered:
            return
        predictions: list[Any] = [sample.predictions[number] for sample in answered]
        self._answered += len(answered)
        self._seconds += sum([sample.interval for sample in answered])
        self._clusters.update([p.cluster for p in predictions if p.cluster is not None])
        for sample, prediction in zip(answered, predictions):
            if prediction.novelty is not None:
                self._watch(sample, prediction, prediction.novelty)
        labels, targets = [each.labels for each in answered], [each.targets for each in answered]
        self._score(answered, predictions, self.head.truths(labels, targets))

    def _score(
        self, samples: list[Sample], predictions: list[Prediction], truths: list[Any]
    ) -> None:
        """Hold answers against the truths of this task, which may be None."""

    def _watch(self, sample: Sample, prediction: Prediction, novelty: float) -> None:
        if prediction.fault:
            self._named_faults[prediction.fault] += 1
        if alarm := bool(prediction.alarm):
            if prediction.suspect:
                self._suspects[prediction.suspect] += 1
            self._alarms += not self._alarm
            self._seconds_in_alarm += sample.interval
        self._alarm = alarm
        if sample.fault is not None:
            self._against_faults.add(
                sample.time, sample.interval, novelty=novelty, alarm=alarm, fault=sample.fault
            )

    def end_recording(self) -> None:
        self._alarm = False
        self._against_faults.end_recording()

    def _task_summary(self) -> dict[str, Any]:
        return {}

    @property
    def _drifts(self) -> int:
        return self.head.monitor.drift.detections - self._earlier_drifts

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {'type': self._entry.type_name, 'task': self.head.model.task}
        summary.update(answered=self._answered, **self._task_summary())
        if self._clusters:
            summary['clusters'] = {str(id_): n for id_, n in sorted(self._clusters.items())}
        if 'alarm' in self._outputs:
            share = self._seconds_in_alarm / self._seconds if self._seconds else None
            summary.update(alarms=self._alarms, time_in_alarm=share)
            if (alarm := self.head.alarm) and not alarm.armed:
                summary['not_armed'] = '; '.join(text for _, text in alarm.findings(self.head))
        for key, counts in (('suspects', self._suspects), ('named_faults', self._named_faults)):
            if counts:
                summary[key] = dict(counts.most_common())
        if self._against_faults.histograms.any():
            summary.update(self._against_faults.summary())
        return {**summary, **self.head.summary()}


class ClassifierScores(RunScores):
    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        super().__init__(number, head, entry)
        self._classes, self._calibration = ClassScores(), Calibration()
        self._course, self._steady_course = LabelCourse(), LabelCourse()
        self._label = head.label or 0
        self._asks = 0
        self._episodic = False

    def _score(
        self, samples: list[Sample], predictions: list[Prediction], truths: list[Any]
    ) -> None:
        answers = [prediction.label for prediction in predictions]
        self._classes.add_many(answers, truths)
        self._asks += sum([prediction.asks for prediction in predictions])
        known = [(p, truth) for p, truth in zip(predictions, truths) if truth is not None]
        self._calibration.add([max(p.values) for p, _ in known], [p.label == t for p, t in known])
        self._episodic = bool(samples[0].episode)
        times = [sample.time for sample in samples]
        present = [sample.last_labels[self._label] for sample in samples]
        self._course.add(times, answers, present)
        if 'steady_label' in self._outputs:
            self._steady_course.add(times, [p.steady_label for p in predictions], present)

    def end_recording(self) -> None:
        super().end_recording()
        self._course.start_over()
        self._steady_course.start_over()

    def _task_summary(self) -> dict[str, Any]:
        summary = {**self._classes.summary(), 'drifts': self._drifts}
        if 'ask' in self._outputs:
            summary['asks'] = self._asks
        # One episode's label says nothing of the next one's, so their changes mean nothing.
        seconds = 0.0 if self._episodic else self._seconds
        summary['all_answers'] = self._course.summary(seconds)
        if 'steady_label' in self._outputs:
            summary['steady'] = self._steady_course.summary(seconds)
        if summary['scored']:
            summary['calibration'] = self._calibration.summary()
        return summary


class RegressorScores(RunScores):
    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        super().__init__(number, head, entry)
        self._values = ValueScores()
        self._values.add_targets(head.model.answer_names)
        self._bounded = self._covered = 0

    def _score(
        self, samples: list[Sample], predictions: list[Prediction], truths: list[Any]
    ) -> None:
        self._values.add_many(np.array([prediction.values for prediction in predictions]), truths)
        pairs = zip(predictions, truths)
        if known := [(p.values, p.deviations, y) for p, y in pairs if p.deviations and y]:
            values, deviations, true = np.array(known).transpose(1, 0, 2)
            excess = np.abs(values - true) - 2 * deviations
            self._covered += int(np.sum(excess <= 0))
            self._bounded += int(np.sum(~np.isnan(excess)))

    def _task_summary(self) -> dict[str, Any]:
        summary = {**self._values.summary(), 'drifts': self._drifts}
        if self._bounded:
            summary['within_two_deviations'] = self._covered / self._bounded
        return summary


def scores_for(number: int, head: Head, entry: Entry) -> RunScores:
    kinds = {'classify': ClassifierScores, 'regress': RegressorScores, 'describe': RunScores}
    return kinds[head.model.task](number, head, entry)
