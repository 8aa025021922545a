"""The learning half of a pipeline."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.component import Forgetful
from robot_learning.config import Entry
from robot_learning.models.base import StreamModel
from robot_learning.numerics.bursts import find_bursts
from robot_learning.numerics.extent import Extent
from robot_learning.numerics.memory import SampleMemory
from robot_learning.numerics.stacking import table_of
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.lesson import Labels, Lesson, LessonBlock, Origin
from robot_learning.pipeline.oddities import FarCheck
from robot_learning.pipeline.quarantine import WILD, Quarantine
from robot_learning.pipeline.revision import Revision, needs_revision
from robot_learning.pipeline.schedule import CLASS_GROWTH, plan
from robot_learning.pipeline.tally import Tally
from robot_learning.saving.state import Saved

# The memory is searched for bursts this many samples after anything new, then twice as many.
FIRST_REVIEW, LAST_REVIEW = 16, 4096
# Lessons that quarantine has let go are learned this many to a step.
CATCH_UP = 4


class Trainer(Saved):
    """Gathers lessons in a block. The models learn them soon, and the stages and memory later."""

    saved = (
        'chain',
        'heads',
        'memory',
        'quarantine',
        'taught',
        'block',
        'cursors',
        'untaught',
        'backlog',
        'revision',
        'busy',
        'samples',
        'period',
        'review_from',
        'review_after',
    )
    disposable = ('revision',)
    # The length of the block, and those at which it is full and a model's turn comes.
    _length: int
    _full: int
    _due: int

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.chain, self.heads = chain, heads
        width = len(chain.names)
        self.memory = SampleMemory(width, memory_size, seed)
        self.quarantine = Quarantine(width)
        self.quarantine.clear_stream()
        # The range of the samples that came with a truth, or of all if no model needs one.
        self.taught = Extent(width)
        self.block = LessonBlock()
        # How much of the block each model has learned, and what has come since they all caught up.
        self.cursors = [0] * len(heads)
        self.untaught: dict[Labels, int] = {}
        self.backlog: list[Lesson] = []
        self.revision: Revision | None = None
        # Whether there may be work for `advance`.
        self.busy = False
        self.samples = 0
        self.period = 0.0
        self.review_from, self.review_after = 0, FIRST_REVIEW
        self.reset_caches()

    def reset_caches(self) -> None:
        self._origin_of: Callable[[Lesson], Origin] | None = None
        self._recount()
        self._plan()
        self._renew_far_check()

    def _renew_far_check(self) -> None:
        self._far_check = FarCheck(self.chain, self.taught)

    @property
    def far_check(self) -> FarCheck:
        return self._far_check

    def _recount(self) -> None:
        counts = Counter({key: group.arrivals for key, group in self.memory.groups.items()})
        counts.update(labels for _, labels, *_ in self.block)
        self._counts = dict(counts)

    @property
    def counts(self) -> dict[Labels, int]:
        """How many samples have been learned with each combination of labels."""
        return self._counts

    def count_into(self, tally: Tally) -> None:
        self._tally = tally
        self.quarantine.clear_stream()

    def attach(self, columns: Sequence[str]) -> None:
        for head in self.heads:
            head.attach(self.chain, self.memory, columns)

    def trace_origins(self, origin_of: Callable[[Lesson], Origin]) -> None:
        """Ask for the origin of each lesson as it is added. Copies of the trainer do not."""
        self._origin_of = origin_of

    def is_taught_by(self, sample: Sample) -> bool:
        truths = [head.truth(sample.labels, sample.targets) for head in self.heads]
        return any(truths) or not any(head.model.needs_truth for head in self.heads)

    def add(self, lesson: Lesson, urgent: bool = False) -> None:
        """Take a lesson. Most only join the block."""
        if self._origin_of is not None:
            lesson = (*lesson[:5], self._origin_of(lesson))
        self.block.append(lesson)
        self._length = length = self._length + 1
        self.samples += 1
        labels = lesson[1]
        self._counts[labels] = count = self._counts.get(labels, 0) + 1
        self.untaught[labels] = untaught = self.untaught.get(labels, 0) + 1
        # Decisions that work from the memory must soon see a new class there.
        if urgent or length >= self._full or count == 1 or count == 16:
            self.flush()
            self._look_back()
        elif untaught * CLASS_GROWTH > count:
            self._teach(everyone=True)
        elif length >= self._due:
            self._teach(everyone=False)

    def add_surprising(self, lessons: list[Lesson]) -> None:
        """Take lessons that were wild. Hindsight may yet show them to be glitches."""
        if lessons:
            self.review_from, self.review_after = self.samples, FIRST_REVIEW
            self.add(lessons[0], urgent=True)
            self.backlog += lessons[1:]

    def _plan(self) -> None:
        self._length, width = len(self.block), self.memory.rows.shape[1]
        # After a surprise the stages have much to catch up with, so blocks start short again.
        settled = self.samples - self._length - self.review_from
        self._full, self._turns = plan(
            self.heads, self.cursors, period=self.period, width=width, settled=settled
        )
        self._due = min(self._turns)

    def _teach(self, *, everyone: bool) -> None:
        """Let the models whose turn it is learn the rest of the block."""
        length = len(self.block)
        due = [
            number
            for number, (cursor, turn) in enumerate(zip(self.cursors, self._turns))
            if cursor < length and (everyone or turn <= length)
        ]
        for cursor in {self.cursors[number] for number in due}:
            rows, labels, targets, intervals, notes, origins = self.block.columns(cursor)
            views = self.chain.views(rows)
            for number in due:
                head = self.heads[number]
                if self.cursors[number] == cursor:
                    self.cursors[number] = length
                    if (view := views[head.tap]) is not None:
                        head.learn(view, head.truths(labels, targets), intervals, notes, origins)
        if everyone:
            self.untaught = {}
        self.busy = True
        self._plan()

    def flush(self) -> None:
        """Empty the block into the models, the memory and the statistics of the stages."""
        if not self.block:
            return
        rows, labels, listed, intervals, _, origins = self.block.columns()
        self._follow_period(intervals)
        self._teach(everyone=True)
        self.block, self.cursors = LessonBlock(), [0] * len(self.heads)
        targets = table_of(listed)
        self._cover(rows, labels, targets)
        # The memory serves every model, so it forgets as slowly as the most patient of them.
        retention = max(head.model.retention() for head in self.heads)
        self.memory.add(rows, labels, targets, None, retention, origins)
        self.chain.observe(rows)
        if self.revision is not None:
            own = [not from_peer for _, _, from_peer in origins]
            self.revision.observe(self.chain, self.heads, rows, list(zip(labels, listed)), own)
        self._memory_changed()

    def _memory_changed(self) -> None:
        for head in self.heads:
            head.refresh()
        self._plan()
        self._renew_far_check()

    def _cover(self, rows: np.ndarray, labels: Sequence[Labels], targets: np.ndarray) -> None:
        if not len(rows):
            return
        ends = np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows)
        self.quarantine.inputs.extend(*ends)
        self.quarantine.targets.observe(targets)
        if any(head.model.needs_truth for head in self.heads) and not all(map(any, set(labels))):
            untaught = np.isnan(targets).all(axis=1)
            if untaught.any():
                self.taught.observe(rows[np.frombuffer(bytes(map(any, labels)), bool) | ~untaught])
                return
        self.taught.extend(*ends)

    def _follow_period(self, intervals: Sequence[float]) -> None:
        if count := len(intervals) - intervals.count(0.0):
            share = 1 - 0.98**count if self.period else 1.0
            self.period += (sum(intervals) / count - self.period) * share
        for component in (*self.chain.back, *(head.model for head in self.heads)):
            if isinstance(component, Forgetful):
                component.period = self.period or 1.0

    def _look_back(self) -> None:
        """Take back glitches that were learned, and begin a revision if a stage is stale."""
        if self.review_after <= min(self.samples - self.review_from, LAST_REVIEW):
            self.review_after *= 2
            if slots := find_bursts(self.memory, WILD):
                rows, targets = self.memory.rows[slots], self.memory.targets[slots]
                self.unlearn(slots)
                self.quarantine.count(np.hstack((rows, targets)))
                self._tally.count_spikes(len(slots))
                self._tally.learned -= min(len(slots), self._tally.learned)
        if self.revision is None and needs_revision(self.chain):
            self.revision = Revision(self.chain, int(self.memory.random.integers(2**32)))

    def unlearn(self, slots: Sequence[int], *, describers_too: bool = True) -> None:
        """Drop samples from the memory, and fit everything afresh to the rest, in slices."""
        memory, quarantine = self.memory, self.quarantine
        memory.drop(slots)
        self.samples -= min(len(slots), self.samples)
        self._recount()
        width, count = memory.rows.shape[1], memory.targets.shape[1]
        quarantine.inputs, quarantine.targets = Extent(width), Extent(count)
        self.taught = Extent(width)
        kept = slice(memory.size)
        self._cover(memory.rows[kept], memory.keys_of(kept), memory.targets[kept])
        spoilt = [head.name for head in self.heads if describers_too or not head.describes]
        self._restart_revision(spoilt)
        self.busy = True
        self._memory_changed()

    def advance(self, learning: bool) -> None:
        """Do one slice of each kind of background work. Frozen, only slow refits go on."""
        if learning:
            for lesson in self.backlog[:CATCH_UP]:
                self.add(lesson, urgent=not self.taught.within(lesson[0], WILD))
            del self.backlog[:CATCH_UP]
            self._revise()
        remaining = [head.advance() for head in self.heads if learning or head.model.refits_slowly]
        self.busy = any(remaining) or (learning and bool(self.backlog or self.revision))

    def _revise(self) -> None:
        revision = self.revision
        if revision is not None and revision.advance(self.chain, self.heads, self.memory):
            self.flush()
            revision.swap(self.chain, self.heads, self.memory)
            self.revision = None
            self._renew_far_check()

    def wrap_up(self) -> None:
        """Teaching has ended for now. No lesson waits, and slow refits begin to use them all."""
        behind = [head for head, at in zip(self.heads, self.cursors) if at < len(self.block)]
        self._teach(everyone=True)
        for head in behind:
            while head.model.task != 'describe' and not head.model.settle():
                pass
        if slow := [head for head in self.heads if head.model.refits_slowly]:
            self.flush()
            for head in slow:
                head.model.wrap_up()
            self.busy = True

    def finish(self, learning: bool) -> None:
        if not any(head.model.refits_slowly for head in self.heads):
            return
        while learning and (self.backlog or self.revision):
            self.advance(learning)
        self.wrap_up()
        while self.busy:
            self.advance(learning)
        for head in self.heads:
            while isinstance(head.model, StreamModel) and head.model.advance():
                pass

    def retune(self, entries: Sequence[Entry]) -> None:
        """Give the stages and models new values of their live settings."""
        components = [*self.chain.stages, *(head.model for head in self.heads)]
        for entry, component in zip(entries, components):
            if component.retune(entry.settings):
                self._restart_revision()
        self.busy = True
        self._plan()

    def _restart_revision(self, spoilt: Sequence[str] = ()) -> None:
        """Its copies are out of date. A stale stage starts another, but a refit afresh is owed."""
        owed = sorted({*spoilt, *(self.revision.afresh if self.revision else ())})
        self.revision = None
        if owed:
            self.revision = Revision(self.chain, int(self.memory.random.integers(2**32)))
            self.revision.refit_all(self.chain, {}, afresh=owed)

    def _interrupt(self) -> None:
        """Leave no lesson waiting, because the shape or meaning of their truths is to change."""
        backlog, self.backlog, self.quarantine.held = self.backlog, [], []
        for lesson in backlog:
            self.add(lesson)
        self.flush()
        self._restart_revision()

    def add_targets(self, names: Sequence[str], learners: Sequence[str]) -> None:
        """Append target columns, to be learned by the named models."""
        self._interrupt()
        first = self.memory.targets.shape[1]
        self.memory.widen_targets(first + len(names))
        self.quarantine.targets.widen(first + len(names))
        for head in self.heads:
            if head.name in learners:
                head.add_targets(names, first)

    def forget(self, name: str) -> None:
        """Drop a class from the models and from the memory."""
        self._interrupt()
        for head in self.heads:
            if head.label is not None:
                head.forget(name)
        for labels in [labels for labels in self.memory.groups if name in labels]:
            self.memory.remove(labels)
        self._recount()
        self._memory_changed()

    def rename(self, old: str, new: str) -> None:
        """Give a class another name, in the models and in the memory."""
        self._interrupt()
        for labels in [labels for labels in self.memory.groups if old in labels]:
            renamed = tuple(new if name == old else name for name in labels)
            self.memory.rename(labels, renamed)
        self._recount()
        for head in self.heads:
            if head.label is not None:
                head.rename(old, new)
        self.busy = True
        self._memory_changed()
