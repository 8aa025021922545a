"""What a trainer holds, and how the samples in its queue are learned."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.component import Forgetful
from robot_learning.features.episode import Episode
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.stacking import table_of
from robot_learning.pipeline.calibration import Calibrator
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.guard import Guard
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.holdback import Holdback
from robot_learning.pipeline.news import NewsFilter
from robot_learning.pipeline.opening import drop_opening
from robot_learning.pipeline.queue import (
    Due,
    Labels,
    Origin,
    Queue,
    TaughtSample,
)
from robot_learning.pipeline.revision import Revision, needs_revision
from robot_learning.pipeline.tally import IDLE, Tally
from robot_learning.saving.state import GAPS, Saved, fields


class Training(Saved):
    """Empties the queue: the models learn it soon, and the stages and the memory later."""

    saved = fields(
        'busy',
        'samples',
        'period',
        'spoilt',
        chain=Chain,
        heads=Head,
        memory=RowStore,
        guard=Guard,
        holdback=Holdback,
        news=NewsFilter,
        queue=Queue,
        released=GAPS,
        revision=Revision,
        calibrator=Calibrator,
    )
    _timed = True

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.chain, self.heads = chain, heads
        self.memory = RowStore(len(chain.names), memory_size, seed)
        self.guard, self.queue = Guard(len(chain.names)), Queue(len(heads))
        self.holdback = Holdback(self.memory.rows.shape[1], self.memory.capacity)
        self.news = NewsFilter()
        self.released: list[TaughtSample] = []
        self.revision: Revision | None = None
        self.calibrator = Calibrator()
        # The models that still know samples which have been taken back.
        self.spoilt: list[str] = []
        # Whether there may be work for `advance`.
        self.busy = False
        self.samples = 0
        self.period = 0.0
        self.reset_caches()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        return ('revision',) if lean else ()

    def reset_caches(self) -> None:
        self._origin_of: Callable[[TaughtSample], Origin] | None = None
        # The memory's arrivals when `advance_unprompted` last checked the stages.
        self._checked_at = 0
        # Each episode is an event of its own, and a stream model judges its samples itself.
        episodes = any(isinstance(stage, Episode) for stage in self.chain.front)
        self._filters = not (episodes or all(head.follows_stream for head in self.heads))
        self._recount()
        self.plan()
        self.guard.follow(self.chain)
        self.holdback.codes.follow(self.guard.targets)

    @property
    def timed_period(self) -> float:
        return self.period if self._timed else 0.0

    def set_timed(self, timed: bool) -> None:
        """Rows without a time count as a second each, which says nothing of real time."""
        self._timed = timed
        self.plan()

    def count_into(self, tally: Tally) -> None:
        self._tally = tally
        self.guard.clear_stream()

    @property
    def tally(self) -> Tally:
        return self._tally

    def trace_origins(self, origin_of: Callable[[TaughtSample], Origin]) -> None:
        """Ask for the origin of each sample as it is added. Copies of the trainer do not."""
        self._origin_of = origin_of

    def waiting(self) -> Iterator[TaughtSample]:
        return iter(self.queue)

    def is_taught_by(self, sample: Sample) -> bool:
        truths = [head.truth(sample.labels, sample.targets) for head in self.heads]
        return any(truths) or not any(head.model.needs_truth for head in self.heads)

    def _recount(self) -> None:
        self.queue.count_from({key: group.arrivals for key, group in self.memory.groups.items()})

    @property
    def _echoes(self) -> int:
        """How many samples a row is part of, after its own."""
        return sum(stage.echoes(self.period or 1.0) for stage in self.chain.temporal)

    def plan(self) -> None:
        self.news.plan(self.timed_period, self._echoes)
        self.queue.plan(
            [head.longest_block for head in self.heads],
            period=self.timed_period,
            width=self.memory.rows.shape[1],
            # After a surprise the stages have much to catch up with, so blocks start short again.
            settled=self.samples - len(self.queue) - self.guard.review_from,
        )

    def _teach(self, due: Due) -> None:
        """Let models learn the rest of the queue."""
        queue = self.queue
        behind = {number: queue.cursors[number] for number in queue.behind(due)}
        for cursor in set(behind.values()):
            rows, labels, targets, intervals, notes, origins = queue.columns(cursor)
            views = self.chain.views(rows)
            for number in [number for number in behind if behind[number] == cursor]:
                head, queue.cursors[number] = self.heads[number], len(queue)
                if (view := views[head.tap]) is not None:
                    head.learn(view, head.truths(labels, targets), intervals, notes, origins)
        if due is not Due.SOME_MODELS:
            queue.untaught = {}
        self.busy = True
        self.plan()

    def flush(self) -> None:
        """Empty the queue into the models, the memory and the statistics of the stages."""
        if not self.queue:
            return
        rows, labels, listed, intervals, _, origins = self.queue.columns()
        self._follow_period(intervals)
        self._teach(Due.EVERYTHING)
        self.queue.clear()
        targets = table_of(listed)
        if self._under_way(labels[-1]):
            self._take_back_opening(rows, labels, targets)
            return
        self._cover(rows, labels, targets)
        # The memory serves every model, so it forgets as slowly as the most patient of them.
        retention = max(head.model.retention() for head in self.heads)
        self.memory.add(rows, labels, targets, None, retention, origins)
        self.holdback.review(self.memory, rows, targets)
        self.chain.observe(rows)
        if self._filters:
            self.news.spreads.borrow(self.memory, self.chain.names, self.heads[0].columns)
            self.news.take_in()
        if self.revision is not None:
            self.revision.miss(rows, labels, targets, [sent for _, _, sent in origins])
        self.refresh()

    def _under_way(self, labels: Labels) -> bool:
        """Whether the memory holds only a rest, from which the robot has now moved off."""
        # What a fleet has been sent cannot be taken back from here.
        if self.memory.origins.shape[1] or not self.news.opening:
            return False
        # Another class may well be quiet beside this one.
        alone = all(key == labels or not any(key) for key in self.queue.counts)
        return alone and self.news.ends_opening(labels)

    def _take_back_opening(self, *latest: Any) -> None:
        self.holdback.keep_opening(drop_opening(self.memory, *latest))
        dropped = self.samples - self.memory.size
        idle = min(dropped, self._tally.learned)
        # These count in learned samples.
        self.guard.last_wild -= dropped
        self.guard.expect_glitches(self.memory.size)
        self.holdback.truths_changed()
        self.unlearn([])
        self._tally.learned -= idle
        self._tally.not_learned[IDLE] += idle

    def refresh(self) -> None:
        """The memory, the stages or the models have changed."""
        for head in self.heads:
            head.refresh()
        self.plan()
        self.guard.follow(self.chain)
        self.holdback.codes.follow(self.guard.targets)

    def _cover(self, rows: np.ndarray, labels: Sequence[Labels], targets: np.ndarray) -> None:
        taught = None
        if any(head.model.needs_truth for head in self.heads) and not all(map(any, set(labels))):
            untaught = np.isnan(targets).all(axis=1)
            if untaught.any():
                taught = np.frombuffer(bytes(map(any, labels)), bool) | ~untaught
        if len(rows):
            self.guard.cover(rows, targets, taught)

    def _follow_period(self, intervals: Sequence[float]) -> None:
        if count := len(intervals) - intervals.count(0.0):
            share = 1 - 0.98**count if self.period else 1.0
            self.period += (sum(intervals) / count - self.period) * share
        for component in (*self.chain.back, *(head.model for head in self.heads)):
            if isinstance(component, Forgetful):
                component.period = self.period or 1.0

    def _look_back(self) -> None:
        """Take back glitches that were learned, and begin a revision if a stage is stale."""
        if slots := self.guard.review(self.memory, self.samples):
            values = np.hstack((self.memory.rows[slots], self.memory.targets[slots]))
            self.unlearn(slots)
            self.guard.count(values)
            self._tally.count_spikes(len(slots))
            self._tally.learned -= min(len(slots), self._tally.learned)
        self._revise_if_due()

    def _revise_if_due(self) -> None:
        if self.revision is None and (self.spoilt or needs_revision(self.chain)):
            seed = int(self.memory.random.integers(2**32))
            self.revision = Revision(self.chain, self.heads, self.memory, seed, afresh=self.spoilt)
            self.busy = True

    def unlearn(self, slots: Sequence[int], *, describers_too: bool = True) -> None:
        """Drop samples from the memory, and fit everything afresh to the rest, in slices."""
        memory, counted = self.memory, sum(self.queue.counts.values())
        memory.drop(slots)
        self._recount()
        self.samples = max(self.samples - counted + sum(self.queue.counts.values()), 0)
        self.holdback.next_glance = 0
        self.guard.forget_ranges(memory.rows.shape[1], memory.targets.shape[1])
        kept = slice(memory.size)
        self._cover(memory.rows[kept], memory.keys_of(kept), memory.targets[kept])
        spoilt = [head.name for head in self.heads if describers_too or not head.describes]
        self.revision, self.spoilt = None, sorted({*self.spoilt, *spoilt})
        self.calibrator.expire()
        self.busy = True
        self.refresh()
