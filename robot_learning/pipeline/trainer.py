"""The learning half of a pipeline."""

from collections.abc import Sequence

import numpy as np

from robot_learning.component import Forgetful
from robot_learning.features.base import LearningStage, TemporalStage
from robot_learning.models.base import Classifier, Regressor
from robot_learning.numerics.memory import Block, SampleMemory
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.revision import Revision, needs_revision
from robot_learning.pipeline.sample import Sample
from robot_learning.pipeline.spikes import SpikeGuard
from robot_learning.saving.state import Saved


class Trainer(Saved):
    """Teaches each sample to the models at once, and to the stages and the memory in blocks."""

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

    def learn(self, sample: Sample) -> bool:
        """Return False if the sample is refused as a spike."""
        row, labels, targets = sample.row, sample.labels, sample.targets
        if not self.input_guard.admits(row, self.samples, self.patience):
            return False
        if targets and not self.target_guard.admits(targets, self.samples, 2):
            return False
        self.samples += 1
        if sample.interval:
            self.period += (sample.interval - self.period) * (0.02 if self.period else 1.0)
        current = sample.generation == self.chain.generation
        views = sample.views if current else self.chain.views(row)
        for head, prediction, truth in zip(self.heads, sample.predictions, sample.truths):
            x = views[head.tap]
            if x is not None and (truth is not None or not head.needs_truth):
                head.model.learn(x, truth)
                if prediction is not None and prediction.surprise is not None:
                    head.monitor.learned(head.model, prediction, truth, sample.interval)
        if self.block.add(row, (labels, targets), self.samples):
            self.flush()
            if self.revision is None and needs_revision(self.chain):
                self.revision = Revision(self.chain, int(self.memory.random.integers(2**32)))
        if self.revision is not None:
            self.advance(self.revision)
        return True

    def advance(self, revision: Revision) -> None:
        if revision.advance(self.chain, self.heads, self.memory):
            self.flush()
            revision.swap(self.chain, self.heads, self.memory)
            self.revision = None

    def flush(self) -> None:
        rows, truths = self.block.take()
        if not truths:
            return
        self._share_period()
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

    def _share_period(self) -> None:
        period = self.period or 1.0
        for component in (*self.chain.back, *(head.model for head in self.heads)):
            if isinstance(component, Forgetful):
                component.period = period
        temporal = (stage for stage in self.chain.front if isinstance(stage, TemporalStage))
        self.patience = 2 + sum(stage.echoes(period) for stage in temporal)

    def add_targets(self, names: Sequence[str], learners: Sequence[str]) -> None:
        """Append target columns, to be learned by the named models."""
        self.flush()
        self.revision = None
        first = self.memory.targets.shape[1]
        self.memory.widen_targets(first + len(names))
        self.target_guard.widen(first + len(names))
        for head in self.heads:
            if head.name in learners and isinstance(head.model, Regressor):
                head.targets += range(first, first + len(names))
                head.model.add_outputs(names)
                head.monitor.add_targets(names)

    def forget(self, name: str) -> None:
        """Drop a class from the models and from the memory."""
        self.flush()
        self.revision = None
        for head in self.heads:
            if head.label is not None and isinstance(head.model, Classifier):
                head.model.forget(name)
                head.monitor.known = None
        for labels in [labels for labels in self.memory.groups if name in labels]:
            self.memory.remove(labels)
