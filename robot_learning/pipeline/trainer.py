"""The learning half of a pipeline."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.answers.sample import Doubt, Sample
from robot_learning.component import Forgetful
from robot_learning.config import Config, Entry
from robot_learning.features.base import LearningStage
from robot_learning.models.base import Regressor
from robot_learning.numerics.memory import Block, SampleMemory
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.revision import Revision, needs_revision
from robot_learning.pipeline.spikes import SpikeGuard
from robot_learning.pipeline.tally import Tally
from robot_learning.saving.state import Saved

MOST_HELD_BACK = 1000


class Trainer(Saved):
    """Teaches each sample to the models at once, and to the stages and the memory in blocks."""

    saved = (
        'chain',
        'heads',
        'memory',
        'block',
        'input_guard',
        'target_guard',
        'revision',
        'samples',
        'period',
        'patience',
    )

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.chain, self.heads = chain, heads
        width = len(chain.names)
        self.memory = SampleMemory(width, memory_size, seed)
        self.block = Block(width, 128)
        self.input_guard, self.target_guard = SpikeGuard(width), SpikeGuard(0)
        self.revision: Revision | None = None
        self.samples = 0
        self.period = 0.0
        self.patience = 2

    def clear_stream(self) -> None:
        self._held_back: deque[Sample] = deque(maxlen=MOST_HELD_BACK)

    def attach(
        self, config: Config, columns: Sequence[str], classes: list[list[str]], tally: Tally
    ) -> None:
        self._config, self._classes, self._tally = config, classes, tally
        for head, entry in zip(self.heads, config.models):
            head.attach(self.chain, self.memory, columns)
            head.configure(entry, learning=config.options.learning)

    def retune(self, entries: Sequence[Entry]) -> None:
        components = [*self.chain.stages, *(head.model for head in self.heads)]
        for entry, component in zip(entries, components):
            if component.retune(entry.settings):
                # Its copies have the old settings. A stage that is stale starts another.
                self.revision = None

    def offer(self, sample: Sample) -> None:
        """Learn a sample, or hold it back until it is clear whether it is the start of a fault.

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
                self._admit(held.popleft())

    def _admit(self, sample: Sample) -> None:
        for classes, name in zip(self._classes, sample.labels):
            if name is not None and name not in classes:
                if len(classes) >= self._config.options.max_classes:
                    self._tally.not_learned['more classes than max_classes'] += 1
                    return
                classes.append(name)
        if self._learn(sample):
            self._tally.learned += 1
            if self._config.targets and all(map(math.isnan, sample.targets)):
                self._tally.without_targets += 1
        else:
            self._tally.not_learned['spike'] += 1

    def _learn(self, sample: Sample) -> bool:
        """Return False if the sample is refused as a spike."""
        row, labels, targets = sample.row, sample.labels, sample.targets
        if not self.input_guard.admits(row, self.samples, self.patience):
            return False
        if targets and not self.target_guard.admits(targets, self.samples, 2):
            return False
        self.samples += 1
        if sample.interval:
            self.period += (sample.interval - self.period) * (0.02 if self.period else 1.0)
        views = self.chain.views(row)
        for head, truth in zip(self.heads, sample.truths):
            if (x := views[head.tap]) is not None:
                head.learn(x[None], [truth], [sample.notes])
        if self.block.add(row, (labels, targets), self.samples):
            self.flush()
            if self.revision is None and needs_revision(self.chain):
                self.revision = Revision(self.chain, int(self.memory.random.integers(2**32)))
        if self.revision is not None:
            self._revise(self.revision)
        return True

    def advance(self) -> bool:
        """Give each model a slice of its background work. Return True if more remains."""
        learning = self._config.options.learning
        models = [head.model for head in self.heads if head.model.built_in]
        models = [model for model in models if learning or model.refits_slowly]
        remaining = [model.advance() for model in models]
        return any(remaining)

    def wrap_up(self) -> None:
        for head in self.heads:
            if head.model.refits_slowly:
                head.model.wrap_up()

    def finish(self) -> None:
        self.wrap_up()
        while self.advance():
            pass

    def arrivals(self) -> Counter[Any]:
        """Return how many samples have been learned with each combination of labels."""
        counts = Counter(labels for labels, _ in self.block.truths)
        counts.update({labels: group.arrivals for labels, group in self.memory.groups.items()})
        return counts

    def _revise(self, revision: Revision) -> None:
        if revision.advance(self.chain, self.heads, self.memory):
            self.flush()
            revision.swap(self.chain, self.heads, self.memory)
            self.revision = None

    def flush(self) -> None:
        rows, truths = self.block.take()
        if not truths:
            return
        self._share_period()
        for temporal in self.chain.temporal:
            temporal.taught()
        targets = np.array([truth[1] for truth in truths])
        self.input_guard.observe(rows, self.samples)
        if targets.size:
            self.target_guard.observe(targets, self.samples)
        # The memory serves every model, so it forgets as slowly as the most patient of them.
        retention = max(head.model.retention() for head in self.heads)
        self.memory.add(rows, [truth[0] for truth in truths], targets, None, retention)
        views = self.chain.views(rows)
        for stage, source in zip(self.chain.back, self.chain.sources):
            if isinstance(stage, LearningStage) and (given := views[source]) is not None:
                stage.observe(stage.pick(given))
        if self.revision is not None:
            self.revision.observe(self.chain, self.heads, rows, truths)
        for head in self.heads:
            head.refresh()

    def _share_period(self) -> None:
        period = self.period or 1.0
        for component in (*self.chain.back, *(head.model for head in self.heads)):
            if isinstance(component, Forgetful):
                component.period = period
        self.patience = 2 + sum(stage.echoes(period) for stage in self.chain.temporal)

    def add_targets(self, names: Sequence[str], learners: Sequence[str]) -> None:
        """Append target columns, to be learned by the named models."""
        self.flush()
        self.revision = None
        self.clear_stream()
        first = self.memory.targets.shape[1]
        self.memory.widen_targets(first + len(names))
        self.target_guard.widen(first + len(names))
        for head in self.heads:
            if head.name in learners and isinstance(head.model, Regressor):
                head.targets += range(first, first + len(names))
                head.model.add_outputs(names)
                assert head.monitor.value_scores is not None
                head.monitor.value_scores.add_targets(names)

    def forget(self, name: str) -> None:
        """Drop a class from the models and from the memory."""
        self.flush()
        self.revision = None
        for head in self.heads:
            if head.label is not None:
                head.forget(name)
        for labels in [labels for labels in self.memory.groups if name in labels]:
            self.memory.remove(labels)
        for classes in self._classes:
            if name in classes:
                classes.remove(name)
        self.clear_stream()
        for head in self.heads:
            head.refresh()
