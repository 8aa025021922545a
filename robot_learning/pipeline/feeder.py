"""Learning the samples that have passed the intake."""

from collections.abc import Sequence

from robot_learning.component import Forgetful
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.inbox import Inbox
from robot_learning.pipeline.queue import Due, Queue, fitting
from robot_learning.pipeline.ranges import Ranges
from robot_learning.pipeline.taught import NOTHING, Taught
from robot_learning.saving.state import Saved, fields


class Feeder(Saved):
    """The models learn the queue soon, and the stages and the memory later."""

    saved = fields(
        *('busy', 'samples', 'surprised_at', 'period'),
        chain=Chain,
        heads=Head,
        memory=RowStore,
        ranges=Ranges,
        inbox=Inbox,
        queue=Queue,
    )
    _timed = True

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.chain, self.heads = chain, heads
        self.memory = RowStore(len(chain.names), memory_size, seed)
        self.ranges = Ranges(len(chain.names), 0)
        self.inbox, self.queue = Inbox(), Queue(len(heads))
        # Whether there may be background work.
        self.busy = False
        # How many samples have been queued: in all, and before the latest that was wild but real.
        self.samples = self.surprised_at = 0
        self.period = 0.0
        self.reset_caches()

    def reset_caches(self) -> None:
        self._recount()
        self.plan()
        self.ranges.follow(self.chain)

    def _recount(self) -> None:
        self.queue.count_from({key: group.arrivals for key, group in self.memory.groups.items()})

    # Time

    @property
    def timed_period(self) -> float:
        return self.period if self._timed else 0.0

    def set_timed(self, timed: bool) -> None:
        """Rows without a time count as a second each, which says nothing of real time."""
        self._timed = timed
        self.plan()

    def samples_in(self, seconds: float, least: int, most: int) -> int:
        period = self.timed_period
        return min(max(round(seconds / period), least), most) if period else max(least, 32)

    @property
    def echoes(self) -> int:
        """How many samples a row is part of, after its own."""
        return sum(stage.echoes(self.period or 1.0) for stage in self.chain.temporal)

    def _follow_period(self, intervals: Sequence[float]) -> None:
        if count := len(intervals) - intervals.count(0.0):
            share = 1 - 0.98**count if self.period else 1.0
            self.period += (sum(intervals) / count - self.period) * share
        for component in (*self.chain.back, *(head.model for head in self.heads)):
            if isinstance(component, Forgetful):
                component.period = self.period or 1.0

    # Learning

    def plan(self) -> None:
        self.queue.plan(
            [head.longest_block for head in self.heads],
            period=self.timed_period,
            width=self.memory.rows.shape[1],
            # After a surprise the stages have much to catch up with, so blocks start short again.
            settled=self.samples - len(self.queue) - self.surprised_at,
        )
        self.inbox.plan(self.queue)

    def expect_surprise(self) -> None:
        """Something that was wild is about to be learned, and may yet prove to be a glitch."""
        self.surprised_at = self.samples
        self.plan()

    def learn(self, samples: Taught) -> Taught:
        """Queue samples, learning as that falls due. Return those that have reached the memory."""
        queue, remembered, labels = self.queue, NOTHING, samples.labels
        due = None
        while labels:
            count = fitting(labels, queue.room, queue.room_of)
            if labels := labels[count:]:
                due, samples = queue.add(samples[:count]), samples[count:]
            else:
                due = queue.add(samples)
            self.samples += count
            if due is Due.EVERYTHING:
                remembered += self.flush()
            elif due:
                self._teach(due)
        if not due:
            self.inbox.plan(queue)
        return remembered

    def _teach(self, due: Due) -> None:
        """Let models learn the rest of the queue."""
        queue, blocks = self.queue, {}
        for number in queue.behind(due):
            head, cursor = self.heads[number], queue.cursors[number]
            if cursor not in blocks:
                samples = queue.since(cursor)
                blocks[cursor] = samples, self.chain.views(samples.rows)
            samples, views = blocks[cursor]
            if (view := views[head.tap]) is not None:
                head.learn(view, samples)
            queue.pass_turn(number, head.longest_block)
        if due is not Due.SOME_MODELS:
            queue.untaught = {}
        self.busy = True
        self.inbox.plan(queue)

    def flush(self) -> Taught:
        """Empty the queue into the models, the memory and the stages, and return what it held."""
        if samples := self.queue.since(0):
            self._follow_period(samples.intervals)
            self._teach(Due.EVERYTHING)
            self.queue.clear()
            self._cover(samples)
            # The memory serves every model, so it forgets as slowly as the most patient of them.
            retention = max(head.model.retention() for head in self.heads)
            rows, origins = samples.rows, samples.origins
            self.memory.add(rows, samples.labels, samples.targets, None, retention, origins)
            self.chain.observe(rows)
            self.refresh()
        return samples

    def _cover(self, samples: Taught) -> None:
        self.ranges.cover(samples, needs_truth=any(head.model.needs_truth for head in self.heads))

    def refresh(self) -> None:
        """The memory, the stages or the models have changed."""
        for head in self.heads:
            head.refresh()
        self.plan()
        self.ranges.follow(self.chain)
