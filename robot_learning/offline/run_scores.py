"""One model's results in one run. Those in the model file cover its whole life."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Entry
from robot_learning.monitoring.alarm_scores import AlarmScores
from robot_learning.monitoring.scores import ClassScores, ValueScores
from robot_learning.offline.label_scores import Calibration, LabelCourse
from robot_learning.pipeline.head import Head


class RunScores:
    """What any model is scored by. `scores_for` chooses the class for a task."""

    def __init__(self, head: Head, entry: Entry) -> None:
        self.head, self._entry = head, entry
        self._outputs = {output.name for output in entry.outputs if output.in_use}
        self.answered = self._alarms = 0
        self._seconds = self._seconds_in_alarm = 0.0
        self._alarm = False
        self._against_faults = AlarmScores()
        self._clusters: Counter[int] = Counter()
        self._earlier_drifts = head.monitor.drift.detections

    def add(self, sample: Sample, prediction: Prediction, truth: Any) -> None:
        self.answered += 1
        self._seconds += sample.interval
        if prediction.cluster is not None:
            self._clusters[prediction.cluster] += 1
        if prediction.novelty is not None:
            self._watch(sample, prediction.novelty, bool(prediction.alarm))

    def _watch(self, sample: Sample, novelty: float, alarm: bool) -> None:
        if alarm:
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
        summary = {'type': self._entry.type_name, 'task': self.head.model.task}
        summary.update(answered=self.answered, **self._task_summary())
        if self._clusters:
            summary['clusters'] = {str(id_): n for id_, n in sorted(self._clusters.items())}
        if 'alarm' in self._outputs:
            share = self._seconds_in_alarm / self._seconds if self._seconds else None
            summary.update(alarms=self._alarms, time_in_alarm=share)
            if (alarm := self.head.alarm) and not alarm.armed:
                summary['not_armed'] = '; '.join(text for _, text in alarm.findings(self.head))
        if self._against_faults.histograms.any():
            summary.update(self._against_faults.summary())
        return {**summary, **self.head.summary()}


class ClassifierScores(RunScores):
    def __init__(self, head: Head, entry: Entry) -> None:
        super().__init__(head, entry)
        self._classes, self._calibration = ClassScores(), Calibration()
        self._course, self._steady_course = LabelCourse(), LabelCourse()
        self._label = head.label or 0
        self._asks = 0
        self._episodic = False

    def add(self, sample: Sample, prediction: Prediction, truth: Any) -> None:
        super().add(sample, prediction, truth)
        answer, present = prediction.label or '', truth
        if truth is None:
            self._asks += prediction.asks
            present = sample.last_labels[self._label]
        else:
            self._classes.add(answer, truth)
            self._calibration.add(max(prediction.values), answer == truth)
        self._episodic = bool(sample.episode)
        self._course.add(sample.time, answer, present)
        if prediction.steady_label is not None:
            self._steady_course.add(sample.time, prediction.steady_label, present)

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
    def __init__(self, head: Head, entry: Entry) -> None:
        super().__init__(head, entry)
        self._values = ValueScores()
        self._values.add_targets(head.model.answer_names)
        self._bounded = self._covered = 0

    def add(self, sample: Sample, prediction: Prediction, truth: Any) -> None:
        super().add(sample, prediction, truth)
        if truth is not None:
            self._values.add(prediction.values, truth)
            if prediction.deviations is not None:
                self._cover(prediction.values, prediction.deviations, truth)

    def _cover(
        self, values: Sequence[float], deviations: Sequence[float], truths: Sequence[float]
    ) -> None:
        for value, deviation, truth in zip(values, deviations, truths):
            excess = abs(value - truth) - 2 * deviation
            # NaN is neither.
            if excess <= 0:
                self._covered += 1
                self._bounded += 1
            elif excess > 0:
                self._bounded += 1

    def _task_summary(self) -> dict[str, Any]:
        summary = {**self._values.summary(), 'drifts': self._drifts}
        if self._bounded:
            summary['within_two_deviations'] = self._covered / self._bounded
        return summary


def scores_for(head: Head, entry: Entry) -> RunScores:
    kinds = {'classify': ClassifierScores, 'regress': RegressorScores, 'describe': RunScores}
    return kinds[head.model.task](head, entry)
