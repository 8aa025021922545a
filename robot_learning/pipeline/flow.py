"""A pipeline's two steps for each sample: predict first, learn after."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning import limits
from robot_learning.config import Config
from robot_learning.monitoring.causes import blame_inputs, leading_shares
from robot_learning.monitoring.drift import InputDrift
from robot_learning.pipeline.chain import Chain, build
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.sample import Doubt, Sample
from robot_learning.pipeline.trainer import Trainer
from robot_learning.saving.state import Saved

MOST_HELD_BACK = 1000
# Features are products and powers of values, so they get more room than `limits.LARGEST_VALUE`.
LARGEST_FEATURE = 1e80


class Tally:
    """What became of the rows and samples of one run."""

    def __init__(self) -> None:
        self.rows = self.samples = self.learned = self.without_targets = 0
        self.skipped: Counter[str] = Counter()
        self.not_learned: Counter[str] = Counter()

    def summary(self) -> dict[str, Any]:
        return {
            'rows_used': self.rows,
            'rows_skipped': sum(self.skipped.values()),
            'samples': self.samples,
            'samples_learned': self.learned,
            'samples_without_targets': self.without_targets,
            'skipped': dict(self.skipped),
            'not_learned': dict(self.not_learned),
        }


class Flow(Saved):
    """Takes rows through the stages and models. `Pipeline` adds what a user does to it."""

    def __init__(self, config: Config, columns: Sequence[str]) -> None:
        options = config.options
        self.columns = list(columns)
        self.target_columns: list[str] = []
        self.settings = config.values()
        chain, heads = Chain(config, columns), []
        for entry in config.models:
            tap = chain.taps[entry.name]
            label = config.labels.index(entry.label) if entry.label else None
            heads.append(
                Head(entry.name, build(entry, chain.names_at(tap), options.seed), tap, label)
            )
        self.trainer = Trainer(chain, heads, options.memory_size, options.seed)
        self.input_drift = InputDrift(len(chain.names))
        # The classes that have been admitted, for each label.
        self.classes: list[list[str]] = [[] for _ in config.labels]
        self.reset_caches()

    def reset_caches(self) -> None:
        self._config = Config(self.settings)
        self._tally = Tally()
        self._accepts_missing = any(head.model.accepts_missing for head in self.trainer.heads)
        self.clear_stream()

    def clear_stream(self) -> None:
        """Forget all that belongs to the stream so far, but not to the model."""
        self.clear_windows()
        self._last_row: Any = math.nan
        self._held_back: deque[Sample] = deque(maxlen=MOST_HELD_BACK)
        for head in self.trainer.heads:
            head.monitor.reset_caches()

    def clear_windows(self) -> None:
        self.trainer.chain.clear()
        self._last_time = math.inf

    @property
    def config(self) -> Config:
        return self._config

    @property
    def heads(self) -> list[Head]:
        return self.trainer.heads

    def count_into(self, tally: Tally) -> None:
        self._tally = tally

    def answer(self, time: float, row: Any, gate_opened: float | None = None) -> Sample | None:
        """Take a row of numbers; return a sample with its predictions, if the row completes one.

        With a gate, `gate_opened` is the time since which it has been open.
        """
        options, tally, trainer = self._config.options, self._tally, self.trainer
        size = math.hypot(*row) if type(row) is tuple else dasum(row)
        if not size < limits.LARGEST_VALUE and (row := self._repair(row)) is None:
            tally.skipped['missing values'] += 1
            return None
        self._last_row = row
        tally.rows += 1
        chain = trainer.chain
        x = chain.push(time, row, options.learning)
        if x is None:
            return None
        tally.samples += 1
        interval, self._last_time = max(time - self._last_time, 0.0), time
        complete = (not chain.front and size < limits.LARGEST_VALUE) or dasum(x) < LARGEST_FEATURE
        if not complete:
            x = np.where(np.abs(x) < LARGEST_FEATURE, x, np.nan)
        views, start = chain.views(x), chain.start_of(time)
        gate_open = gate_opened is None or gate_opened <= start
        sample = Sample(time, start, interval, x, views, chain.generation, [], complete, gate_open)
        for head in trainer.heads:
            sample.predictions.append(self._predict(head, sample))
        if complete and self.input_drift.add(x, interval):
            for head in trainer.heads:
                head.monitor.end_spell()
        return sample

    def _repair(self, row: Any) -> np.ndarray | None:
        x = np.array(row, dtype=float)
        fill = {'none': np.nan, 'zero': 0.0, 'last': self._last_row}[self._config.options.fill]
        x = np.where(np.abs(x) < limits.LARGEST_VALUE, x, fill)
        return x if self._accepts_missing or self.trainer.chain.repairs(x) else None

    def _predict(self, head: Head, sample: Sample) -> Any:
        model: Any = head.model
        x = sample.views[head.tap]
        if x is None or not (sample.complete or model.accepts_missing or not np.isnan(x).any()):
            return None
        prediction = model.predict(x)
        if prediction is None:
            return None
        if prediction.surprise is not None:
            head.monitor.judge(model, prediction, prediction.surprise, sample)
            if prediction.alarm and not head.monitor.alarm.causes:
                self._explain(head, sample, {})
        elif head.label is not None and model.unknown_quantile:
            memory, share = self.trainer.memory, model.unknown_quantile
            head.monitor.recognise(prediction, sample.row, memory, head.label, share)
        return prediction

    def _explain(self, head: Head, sample: Sample, targets: dict[str, float]) -> None:
        chain = self.trainer.chain

        def surprise(row: np.ndarray) -> float:
            x = chain.views(row)[head.tap]
            prediction = None if x is None else head.model.predict(x)
            return (prediction and prediction.surprise) or 0.0

        inputs = blame_inputs(
            sample.row,
            chain.names,
            self.columns,
            self.trainer.memory,
            None if targets else surprise,
        )
        head.monitor.alarm.causes = leading_shares({**inputs, **targets})

    def conclude(self, sample: Sample, *, shed: bool = False) -> None:
        """Score and learn a sample whose labels and targets are filled in."""
        sample.truths = truths = []
        for head, prediction in zip(self.trainer.heads, sample.predictions):
            truth = head.truth(sample.labels, sample.targets)
            truths.append(truth)
            if prediction is not None:
                head.monitor.review(head.model, prediction, truth, sample)
                if prediction.alarm and truth and not head.monitor.alarm.causes:
                    sizes = head.monitor.residuals(prediction, truth)
                    self._explain(head, sample, {n: s * s for n, s in zip(prediction.names, sizes)})
        if not self._config.options.learning:
            return
        if shed or not (sample.complete and sample.gate_open):
            reason = 'overload' if shed else 'gate closed' if sample.complete else 'missing values'
            self._tally.not_learned[reason] += 1
        elif sample.doubt or self._held_back:
            self._learn_in_doubt(sample)
        else:
            self._learn(sample)

    def _learn_in_doubt(self, sample: Sample) -> None:
        """Hold samples back until it is clear whether they are the start of a fault.

        Dropping them all would cut off the tail of normal data, and so lower the threshold.
        """
        held = self._held_back
        held.append(sample)
        if sample.doubt is Doubt.ALARM:
            self._tally.not_learned['alarm'] += len(held)
            held.clear()
        elif sample.doubt is Doubt.NONE:
            # Two at a time works off the backlog without a stall.
            for _ in range(min(len(held), 2)):
                self._learn(held.popleft())

    def _lacks_targets(self, sample: Sample) -> bool:
        return bool(self._config.targets) and all(map(math.isnan, sample.targets))

    def _learn(self, sample: Sample) -> None:
        for number, name in enumerate(sample.labels):
            if name is not None and name not in (classes := self.classes[number]):
                if len(classes) >= self._config.options.max_classes:
                    self._tally.not_learned['more classes than max_classes'] += 1
                    return
                classes.append(name)
        if self.trainer.learn(sample):
            self._tally.learned += 1
            if sample.truths.count(None) and self._lacks_targets(sample):
                self._tally.without_targets += 1
        else:
            self._tally.not_learned['spike'] += 1
