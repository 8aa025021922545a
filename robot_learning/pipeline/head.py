"""A model in its place in the pipeline."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples, Views
from robot_learning.config import Entry
from robot_learning.decisions import DECISIONS, from_format_2
from robot_learning.decisions.alarm import Alarm
from robot_learning.decisions.base import Decision, Finding, Severity
from robot_learning.decisions.novelty import Novelty
from robot_learning.models.base import (
    Alarming,
    BlockModel,
    Model,
    Regressor,
    Renamable,
    Reporting,
    SlowlyRefitted,
    StreamModel,
)
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.taught import Taught
from robot_learning.pipeline.trainee import Trainee
from robot_learning.saving.state import Record, fields, migration
from robot_learning.scores.monitor import Monitor


class Head(Trainee):
    """A model at work: with its decisions and its scores."""

    saved = fields(decisions=DECISIONS, monitor=Monitor)
    # Whether it gives no answers for now, because nobody wants them.
    _silent = False

    def __init__(self, name: str, model: Model, tap: int, label: int | None) -> None:
        super().__init__(name, model, tap, label)
        self.decisions: dict[str, Decision] = {}
        self.monitor = Monitor(model.task)

    def attach(self, chain: Chain, memory: RowStore, columns: Sequence[str]) -> None:
        self._chain, self._memory, self._columns = chain, memory, columns

    def configure(self, entry: Entry, *, learning: bool) -> None:
        """Have the entry's decisions, with its settings. Those that are here keep their state."""
        self._learning = learning
        present, self.decisions = self.decisions, {}
        for name in entry.decisions:
            kind = DECISIONS[name]
            self.decisions[name] = present.get(name) or kind(**entry.settings_of(kind))
            self.decisions[name].retune(entry.settings)
        self._watches = self.model.task == 'describe' or bool(self.alarm and self.alarm.enabled)
        self._active = [each for each in self.decisions.values() if each.active(self.model)]
        self.want_answers(not self._silent)
        if not learning and isinstance(self.model, StreamModel):
            self.model.freeze()
        self.refresh()

    def refresh(self) -> None:
        for decision in self._active:
            decision.refresh(self)

    @property
    def learning(self) -> bool:
        return self._learning

    @property
    def memory(self) -> RowStore:
        return self._memory

    @property
    def columns(self) -> Sequence[str]:
        return self._columns

    @property
    def row_names(self) -> Sequence[str]:
        return self._chain.names

    def view_of(self, rows: np.ndarray) -> np.ndarray | None:
        return self._chain.views(rows)[self.tap]

    @property
    def alarm(self) -> Alarm | None:
        """Its alarm, if it can have one. That may be switched off."""
        alarms = (each for each in self.decisions.values() if isinstance(each, Alarm))
        return next(alarms, None)

    def novelty_of(self, surprise: float) -> float | None:
        rankers = (each for each in self.decisions.values() if isinstance(each, Novelty))
        return next((ranker.ranking.rank(surprise) for ranker in rankers), None)

    @property
    def silent(self) -> bool:
        return self._silent

    def want_answers(self, wanted: bool) -> None:
        """A model whose novelty or decisions learn from its answers always gives them."""
        ranks = self._watches or (self.model.gives_surprise and not self.refits_slowly)
        ranks = ranks or any(decision.learns_from_answers for decision in self._active)
        self._silent = not (wanted or ranks)
        if isinstance(self.model, SlowlyRefitted):
            self.model.defer_refits(self._silent)

    def predict(self, sample: Sample, tame_views: Views | None) -> Prediction | None:
        """`tame_views` have a sample's wild values cut back. Alarms need to see them whole."""
        model: Any = self.model
        x = (sample.views if tame_views is None or self._watches else tame_views)[self.tap]
        if x is None or self._silent:
            return None
        if not sample.complete and not model.accepts_missing and np.isnan(x).any():
            return None
        if self._follows:
            prediction = model.follow(sample.time, x, sample.gate_open)
        else:
            prediction = model.predict(x)
        if self._active and prediction is not None:
            for decision in self._active:
                decision.decide(self, prediction, sample)
        return prediction

    def answer(self, rows: np.ndarray | None, times: np.ndarray) -> Answers:
        """Answer for its view of a block of complete samples. The decisions are still to come."""
        if rows is None or self._silent:
            return Answers(len(times))
        if isinstance(self.model, BlockModel):
            return self.model.answer(rows, times)
        return Answers.of(map(self.model.predict, rows.copy()))

    @property
    def needs_single_steps(self) -> bool:
        return self._follows or any(each.needs_single_steps(self) for each in self._active)

    def decide_many(self, answers: Answers, samples: Samples, *, conclude: bool) -> None:
        for decision in self._active if conclude and self._learning else ():
            decision.observe_many(self, samples)
        if answers['names'].count(None) == len(answers):
            return
        for decision in self._active:
            decision.decide_many(self, answers, samples)
            if conclude:
                decision.review_many(self, answers, samples)

    @property
    def decides(self) -> bool:
        """Whether `review` has anything to do."""
        return bool(self._active) or self._follows

    def review(self, prediction: Prediction | None, sample: Sample) -> None:
        """Show the truth of a sample to the decisions, and to a model that follows the stream."""
        truth = self.truth(sample.labels, sample.targets)
        for decision in self._active if self._learning else ():
            decision.observe(self, sample)
        if prediction is not None:
            for decision in self._active:
                decision.review(self, prediction, truth, sample)
        if isinstance(self.model, StreamModel):
            x = sample.views[self.tap]
            if self._learning and sample.complete and sample.gate_open and x is not None:
                self.model.learn_at(sample.time, x, truth, prediction)
            self.model.advance()

    def learn(self, rows: np.ndarray, samples: Taught) -> None:
        """Teach the model those rows of its view of the samples that it can use."""
        if self._follows:
            return
        truths, known = self.truths(samples.labels, samples.targets.tolist()), None
        if self.describes and self._memory.origins.shape[1]:
            known = [not from_peer for _, _, from_peer in samples.origins]
        elif self.model.needs_truth and None in truths:
            known = [truth is not None for truth in truths]
        if known is not None:
            rows, samples, truths = rows[known], samples[known], list(compress(truths, known))
        if not truths:
            return
        if isinstance(self.model, BlockModel):
            self.model.learn_many(rows, truths)
        else:
            for row, truth in zip(rows, truths):
                self.model.learn(row.copy(), truth)
        if self._active:
            own = [note.get(self.name, (None, None)) for note in samples.notes]
            published = list(zip(samples.intervals, *zip(*own)))
            for decision in self._active:
                decision.learned(self, published)

    def errors(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a regressor's errors on samples, with NaN for the targets that it lacks."""
        errors, view = np.full(targets.shape, np.nan), self.view_of(rows)
        for number, x in enumerate(() if view is None else view):
            if prediction := self.model.predict(x):
                errors[number, self.targets] = targets[number, self.targets] - prediction.values
        return errors

    def add_targets(self, names: Sequence[str], first: int) -> None:
        assert isinstance(self.model, Regressor)
        self.targets += range(first, first + len(names))
        self.model.add_outputs(names)
        for scores in self.monitor.all_scores:
            scores.add_targets(names)

    def replace_model(self, model: Model, shift: float) -> None:
        """Take a refitted model, whose surprises are larger by `shift`."""
        self.model = model
        self.want_answers(not self._silent)
        for decision in self.decisions.values():
            decision.refitted(shift)

    def accept(self) -> None:
        if isinstance(self.model, Alarming):
            self.model.accept()
        for decision in self.decisions.values():
            decision.accept()

    def retire_class(self, name: str, successor: str | None) -> None:
        """Forget a class, or give it another name. The memory has done so already."""
        if self.label is not None and successor is None:
            self.model.forget(name)
        elif self.label is not None and successor is not None:
            if not (isinstance(self.model, Renamable) and self.model.rename(name, successor)):
                self._learn_again()
            for scores in self.monitor.all_scores:
                scores.rename(name, successor)
        for decision in self.decisions.values():
            decision.retire_class(self, name, successor)

    def _learn_again(self) -> None:
        memory, head = self._memory, self.restarted(afresh=True)
        slots = memory.random.permutation(memory.size)
        if len(slots) and (rows := self.view_of(memory.rows[slots])) is not None:
            truths = self.truths(memory.keys_of(slots), memory.targets[slots].tolist())
            weights = memory.weights(self.model.retention(), by_class=True)[slots]
            head.relearn(rows, truths, weights, [truth is not None for truth in truths])
        while not head.settle():
            pass
        self.model = head.model

    def rehearse(self) -> None:
        """Answer for a remembered row, to see that the parts of a file fit together."""
        rows = self.view_of(self._memory.rows[:1])
        for x in () if rows is None else rows:
            prediction = self.model.predict(x)
            if prediction and not self._regresses and math.isnan(sum(prediction.values)):
                raise ValueError(f'{self.name} holds numbers that are not finite')

    def summary(self) -> dict[str, Any]:
        """Return what the model and its decisions tell about themselves."""
        summary = dict(self.model.summary()) if isinstance(self.model, Reporting) else {}
        for decision in self._active:
            summary.update(decision.summary(self))
        return summary

    def clear_decisions(self) -> None:
        """The stream has started over."""
        if isinstance(self.model, StreamModel):
            self.model.clear_stream()
        for decision in self.decisions.values():
            decision.clear_stream()

    def findings(self) -> Iterator[Finding]:
        """Say what an operator should know about this model."""
        for decision in self._active:
            yield from decision.findings(self)
        if trouble := self.model.trouble():
            yield Severity.WARN, trouble
        if self.monitor.drift.drifting:
            yield Severity.WARN, 'drift: the error has risen'


@migration(Head, to=1)
def _from_format_2(state: Record) -> None:
    from_format_2(state['decisions'])
