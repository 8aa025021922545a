"""One model's results in one run. Those in the model file cover its whole life."""

import math
from collections import Counter
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from robot_learning.answers.sample import Samples
from robot_learning.config import Entry
from robot_learning.decisions.event import Event
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.tally import Tally
from robot_learning.scores.alarms import AlarmScores
from robot_learning.scores.events import EventScores
from robot_learning.scores.headline import MEASURES, Headline, Measure
from robot_learning.scores.labels import Calibration, LabelTimeline
from robot_learning.scores.running import ClassScores, ValueScores


class Answered:
    """The columns of a block, cut down to the samples that one model has answered."""

    def __init__(self, samples: Samples, model: int) -> None:
        self.samples, self._answers = samples, samples.answers[model]
        names = self._answers['names']
        self._mask = [each is not None for each in names] if None in names else None
        self.count = len(names) if self._mask is None else sum(self._mask)

    def __getitem__(self, field: str) -> Any:
        return self.of(self._answers[field])

    def of(self, column: Any) -> Any:
        if self._mask is None:
            return column
        return list(compress(column, self._mask)) if type(column) is list else column[self._mask]


class RunScores:
    """What any model is scored by. `scores_for` chooses the class for a task."""

    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        self.head, self._number, self._entry = head, number, entry
        self._outputs = {output.name for output in entry.outputs if output.in_use}
        self._answered = self._alarms = 0
        self.seconds = self._seconds_in_alarm = 0.0
        self._alarm = False
        self._against_faults = AlarmScores()
        self._suspects: Counter[str] = Counter()
        self._named_faults: Counter[str] = Counter()
        self._earlier_drifts, self._learning = head.monitor.drift.detections, head.learning

    def add(self, samples: Samples) -> None:
        answered = Answered(samples, self._number)
        if not answered.count:
            return
        self._answered += answered.count
        self.seconds += float(answered.of(samples.interval).sum())
        if (novelty := answered['novelty']).count(None) < answered.count:
            self._watch(answered, np.array(novelty, float))
        self._score(answered)

    def _score(self, answered: Answered) -> None:
        """Hold the answers against the truths of this task."""

    def _watch(self, answered: Answered, novelty: np.ndarray) -> None:
        samples, alarm = answered.samples, np.array(answered['alarm'], bool)
        time, interval = answered.of(samples.time), answered.of(samples.interval)
        self._named_faults.update(filter(None, answered['fault']))
        self._suspects.update(filter(None, compress(answered['suspect'], alarm)))
        self._alarms += int(np.sum(alarm & np.diff(alarm, prepend=self._alarm)))
        self._seconds_in_alarm += float(interval[alarm].sum())
        self._alarm = bool(alarm[-1])
        fault = np.array(answered.of(samples.fault or [None] * len(samples)), float)
        if (known := ~np.isnan(fault + novelty)).any():
            columns = {'novelty': novelty[known], 'alarm': alarm[known], 'fault': fault[known]}
            self._against_faults.add(time[known], interval[known], **columns)

    def end_recording(self) -> None:
        self._alarm = False
        self._against_faults.end_recording()

    @property
    def _measure(self) -> Measure:
        return MEASURES[self._entry.task]

    def judged(self, classes: list[str]) -> list[str]:
        """Return those of the model's classes that its headline has to cover."""
        return list(classes)

    def _headline_scores(self, *, steady: bool) -> Any:
        return self._against_faults

    def headline(self, tally: Tally, *, steady: bool = False) -> Headline:
        """A model that is still being taught is judged only where it answered."""
        asked = tally.samples * (1 + tally.skipped['missing values'] / (tally.rows or 1))
        measure, scores = self._measure, self._headline_scores(steady=steady)
        if steady:
            measure = measure._replace(title=f'steady {measure.title}')
        answered = self._answered
        return Headline(measure, scores, answered, answered if self._learning else asked)

    def _task_summary(self) -> dict[str, Any]:
        return {}

    @property
    def _drifts(self) -> int:
        return self.head.monitor.drift.detections - self._earlier_drifts

    def summary(self, tally: Tally) -> dict[str, Any]:
        summary: dict[str, Any] = {'type': self._entry.type_name, 'task': self.head.model.task}
        summary.update(answered=self._answered, **self._task_summary())
        if not math.isnan((headline := self.headline(tally)).value):
            summary['headline'] = headline.summary()
        if 'alarm' in self._outputs:
            share = self._seconds_in_alarm / self.seconds if self.seconds else None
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
        # Of the samples that one label covers.
        self._covered, self._calibration = ClassScores(), Calibration()
        self._all, self._steady = LabelTimeline(), LabelTimeline()
        # What a robot acts on: the label, or behind a closed gate the steady one, which holds.
        self._acted_on, self._held = ClassScores(), 0
        self._own_label = itemgetter(head.label or 0)
        self._asks = 0
        self._episodic = False

    def _score(self, answered: Answered) -> None:
        samples, answers = answered.samples, answered['label']
        truths = present = list(map(self._own_label, answered.of(samples.labels)))
        if samples.last_labels and None in truths:
            present = list(map(self._own_label, answered.of(samples.last_labels)))
        self._covered.add_many(answers, truths)
        self._calibration.add(answered['confidence'], answers, truths)
        self._all.add(answered.of(samples.time), answers, present)
        if 'steady_label' in self._outputs:
            steady, opened = answered['steady_label'], answered.of(samples.gate_open).tolist()
            self._steady.add(answered.of(samples.time), steady, present)
            if False in opened:
                self._held += sum(not is_open for is_open in compress(opened, present))
                answers = [a if is_open else s for a, s, is_open in zip(answers, steady, opened)]
        self._acted_on.add_many(answers, present)
        if 'ask' in self._outputs:
            self._asks += answered['asks'].count(True)
        self._episodic = bool(samples.episode and samples.episode[0])

    def end_recording(self) -> None:
        super().end_recording()
        self._all.start_over()
        self._steady.start_over()

    def _headline_scores(self, *, steady: bool) -> Any:
        return (
            self._steady.classes if steady and 'steady_label' in self._outputs else self._acted_on
        )

    def _task_summary(self) -> dict[str, Any]:
        summary = {**self._covered.summary(), 'drifts': self._drifts}
        if 'ask' in self._outputs:
            summary['asks'] = self._asks
        # One episode's label says nothing of the next one's, so their changes mean nothing.
        seconds = 0.0 if self._episodic else self.seconds
        summary['all_answers'] = self._all.summary(seconds)
        if 'steady_label' in self._outputs:
            summary['steady'] = self._steady.summary(seconds)
        if self._held:
            summary['held_by_gate'] = self._held
        if summary['scored']:
            summary['calibration'] = self._calibration.summary()
        return summary


class EventClassifierScores(ClassifierScores):
    """Most samples are background, so their accuracy says little. Occurrences are counted."""

    def __init__(self, number: int, head: Head, entry: Entry, decision: Event) -> None:
        super().__init__(number, head, entry)
        self._decision, self._events = decision, EventScores()

    def _score(self, answered: Answered) -> None:
        super()._score(answered)
        samples, is_background = answered.samples, self._decision.is_background
        labels = map(self._own_label, answered.of(samples.last_labels or samples.labels))
        truths = ['' if label and is_background(label) else label for label in labels]
        span = float(np.max(samples.time - samples.start))
        self._events.add(answered.of(samples.interval), span, answered['event'], truths)

    def end_recording(self) -> None:
        super().end_recording()
        self._events.end_recording()

    @property
    def _measure(self) -> Measure:
        return MEASURES['events']

    def judged(self, classes: list[str]) -> list[str]:
        return [name for name in classes if not self._decision.is_background(name)]

    def _headline_scores(self, *, steady: bool) -> EventScores:
        return self._events

    def _task_summary(self) -> dict[str, Any]:
        notes = [text for _, text in self._decision.findings(self.head)]
        return {**super()._task_summary(), **self._events.summary(), 'event_notes': notes}


class ClusterScores(RunScores):
    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        super().__init__(number, head, entry)
        self._clusters: Counter[int] = Counter()
        self._courses = {key: LabelTimeline() for key in ('cluster', 'steady_cluster')}
        self._names = LabelTimeline()

    def _score(self, answered: Answered) -> None:
        samples, times = answered.samples, answered.of(answered.samples.time)
        self._clusters.update(each for each in answered['cluster'] if each is not None)
        for key in self._courses.keys() & self._outputs:
            self._courses[key].add(times, list(map(str, answered[key])), [None] * len(times))
        if 'label' in self._outputs and all(samples.labels):
            names = answered['steady_label' if 'steady_label' in self._outputs else 'label']
            truths = [own[0] for own in answered.of(samples.last_labels or samples.labels)]
            self._names.add(times, [name or UNKNOWN for name in names], truths)

    def end_recording(self) -> None:
        super().end_recording()
        for timeline in (*self._courses.values(), self._names):
            timeline.start_over()

    def _task_summary(self) -> dict[str, Any]:
        if not self._clusters:
            return {}
        summary: dict[str, Any] = {
            f'{key}_changes_per_minute': own.summary(self.seconds)['changes_per_minute']
            for key, own in self._courses.items()
            if key in self._outputs
        }
        summary['clusters'] = {str(id_): n for id_, n in sorted(self._clusters.items())}
        if (names := self._names.summary(self.seconds))['scored']:
            summary['names'] = names
        return summary


class RegressorScores(RunScores):
    def __init__(self, number: int, head: Head, entry: Entry) -> None:
        super().__init__(number, head, entry)
        self._values = ValueScores()
        self._values.add_targets(head.model.answer_names)
        self._bounded = self._covered = 0

    def _score(self, answered: Answered) -> None:
        truths = answered.of(answered.samples.targets)[:, self.head.targets]
        if not (known := ~np.isnan(truths).all(axis=1)).any():
            return
        values = np.array(answered['values'], float)
        self._values.add(values[known], truths[known])
        if given := list(filter(None, deviations := answered['deviations'])):
            excess = np.abs(values - truths)[list(map(bool, deviations))] - 2 * np.array(given)
            self._covered += int(np.sum(excess <= 0))
            self._bounded += int(np.sum(~np.isnan(excess)))

    def _headline_scores(self, *, steady: bool) -> ValueScores:
        return self._values

    def _task_summary(self) -> dict[str, Any]:
        summary = {**self._values.summary(), 'drifts': self._drifts}
        if self._bounded:
            summary['within_two_deviations'] = self._covered / self._bounded
        return summary


def scores_for(number: int, head: Head, entry: Entry) -> RunScores:
    if isinstance(event := head.decisions.get('event'), Event) and event.background:
        return EventClassifierScores(number, head, entry, event)
    if any(output.name == 'cluster' for output in entry.outputs):
        return ClusterScores(number, head, entry)
    kinds = {'classify': ClassifierScores, 'regress': RegressorScores, 'describe': RunScores}
    return kinds[head.model.task](number, head, entry)
