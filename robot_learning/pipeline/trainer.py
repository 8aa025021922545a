"""Learning the samples that have passed the intake, and the work between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.component import Forgetful
from robot_learning.config import Entry
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.calibration import Calibrator
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.inbox import Inbox
from robot_learning.pipeline.queue import Due, Queue, fitting
from robot_learning.pipeline.ranges import Ranges
from robot_learning.pipeline.revision import Revision, stale_views
from robot_learning.pipeline.taught import NOTHING, Taught
from robot_learning.saving.state import Record, Saved, fields, migration

# Teaching is brief while it has fewer samples than this for each column.
FEW_FOR_EACH_COLUMN = 4


class Trainer(Saved):
    """The models learn the queue soon, and the stages and the memory later."""

    saved = fields(
        *('busy', 'samples', 'surprised_at', 'period', 'spoilt'),
        chain=Chain,
        heads=Head,
        memory=RowStore,
        ranges=Ranges,
        inbox=Inbox,
        queue=Queue,
        revision=Revision,
        calibrator=Calibrator,
    )
    _timed = True

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.chain, self.heads = chain, heads
        self.memory = RowStore(len(chain.names), memory_size, seed)
        self.ranges = Ranges(len(chain.names), 0)
        self.inbox, self.queue = Inbox(), Queue(len(heads))
        self.revision: Revision | None = None
        self.calibrator = Calibrator()
        # The models that still know samples which have been taken back.
        self.spoilt: list[str] = []
        # Whether there may be work for `advance`.
        self.busy = False
        # How many samples have been queued: in all, and before the latest that was wild but real.
        self.samples = self.surprised_at = 0
        self.period = 0.0
        self.reset_caches()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        return ('revision',) if lean else ()

    def reset_caches(self) -> None:
        # The memory's arrivals when `advance_unprompted` last checked the stages.
        self._checked_at = 0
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
        queue = self.queue
        behind = {number: queue.cursors[number] for number in queue.behind(due)}
        for cursor in set(behind.values()):
            samples = queue.since(cursor)
            views = self.chain.views(samples.rows)
            for number in [number for number in behind if behind[number] == cursor]:
                head, queue.cursors[number] = self.heads[number], len(queue)
                if (view := views[head.tap]) is not None:
                    head.learn(view, samples)
        if due is not Due.SOME_MODELS:
            queue.untaught = {}
        self.busy = True
        self.plan()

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
            if self.revision is not None:
                self.revision.missed.append(samples)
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

    # Background work

    def revise_if_due(self, *, last: bool = False) -> None:
        """The `last` is also due for a young stage that has rows it was not fitted to."""
        if self.revision is None and ((stale := stale_views(self.chain, last)) or self.spoilt):
            seed = int(self.memory.random.integers(2**32))
            self.revision = Revision(
                self.chain, self.heads, self.memory, seed, stale, afresh=self.spoilt
            )
            self.busy = True

    def advance(self, learning: bool) -> None:
        """Do one slice of each kind of background work. Frozen, only slow refits go on."""
        if learning and self.spoilt:
            self.revise_if_due()
        if learning and self.revision is not None and self.revision.advance():
            self.flush()
            self.revision.swap(self.chain, self.heads, self.memory)
            self.revision, self.spoilt = None, []
            self.ranges.follow(self.chain)
        remaining = [head.advance(learning) for head in self.heads]
        # A revision's copies of the models would miss the result.
        revising = learning and self.revision is not None
        if learning and not revising:
            self.calibrator.begin_if_due(self.heads, self.queue.counts)
        self.busy = revising or self._advance_calibration() or any(remaining)

    def _advance_calibration(self) -> bool:
        if self.calibrator.owed:
            self.calibrator.advance(self.heads, self.chain, self.memory, self.queue)
        return bool(self.calibrator.owed)

    def calibrate(self) -> None:
        """Bring the models' probabilities and deviations up to date now."""
        self.calibrator.begin(self.heads, self.queue.counts)
        while self._advance_calibration():
            pass

    def advance_unprompted(self, learning: bool) -> bool:
        """Do a slice with no sample of its own, as in a fleet. Return whether more remains."""
        # Stale stages are looked for when the queue fills, and sharing keeps it short.
        if learning and self.revision is None and self.memory.arrivals != self._checked_at:
            self._checked_at = self.memory.arrivals
            if self.memory.size:
                self.revise_if_due()
        # What an operator has dropped must go from a frozen model too.
        if self.busy or self.spoilt:
            self.advance(learning or bool(self.spoilt))
        return self.busy

    def finish_unlearning(self) -> None:
        while self.spoilt:
            self.advance(learning=True)

    def wrap_up(self, unsettled: Sequence[Head] = ()) -> None:
        """Teaching has ended for now. The models learn the queue, and slow refits begin."""
        behind = [self.heads[number] for number in self.queue.behind(Due.ALL_MODELS)]
        self._teach(Due.ALL_MODELS)
        for head in (*behind, *unsettled):
            while not (head.describes or head.refits_slowly or head.settle()):
                pass
        if any(head.refits_slowly for head in self.heads):
            self.flush()
            for head in self.heads:
                head.wrap_up()
        self.calibrate()

    @property
    def lags(self) -> bool:
        """Whether background work may be far behind, as after a few pictures."""
        few = self.samples < FEW_FOR_EACH_COLUMN * self.memory.rows.shape[1]
        return few or any(head.refits_slowly for head in self.heads)

    def finish(self, learning: bool) -> None:
        """Unless it `lags` it is left alone, so that a stop and a start change no answer."""
        if learning:
            self.finish_unlearning()
        if not self.lags:
            if self.calibrator.overdue:
                self.calibrate()
            return
        for last in (False, True) if learning else ():
            self.revise_if_due(last=last)
            while self.revision:
                self.advance(learning)
        self.wrap_up(self.heads if learning else ())
        while self.busy:
            self.advance(learning)
        for head in self.heads:
            head.finish_following()

    # Changes from outside the stream. All but the first need an empty queue.

    def retune(self, entries: Sequence[Entry]) -> None:
        """Give the stages and models new values of their live settings."""
        components = [*self.chain.stages, *(head.model for head in self.heads)]
        if [each for entry, each in zip(entries, components) if each.retune(entry.settings)]:
            self.revision = None
            self.calibrator.expire()
        self.busy = True
        self.plan()

    def _start_over(self) -> None:
        """What the models know has changed, other than by learning."""
        self.revision, self.busy = None, True
        self.calibrator.expire()
        self._recount()
        self.refresh()

    def unlearn(self, slots: Sequence[int], *, describers_too: bool = True) -> None:
        """Drop samples from the memory, and fit everything afresh to the rest, in slices."""
        memory, counted = self.memory, sum(self.queue.counts.values())
        memory.drop(slots)
        if not memory.size:
            memory.clear()
        left = sum(group.arrivals for group in memory.groups.values())
        self.samples = max(self.samples - counted + left, 0)
        self.ranges = Ranges(memory.rows.shape[1], memory.targets.shape[1])
        self._cover(Taught.stored(memory, np.arange(memory.size)))
        spoilt = [head.name for head in self.heads if describers_too or not head.describes]
        self.spoilt = sorted({*self.spoilt, *spoilt})
        self._start_over()

    def add_targets(self, names: Sequence[str], learners: Sequence[str]) -> None:
        """Append target columns, to be learned by the named models."""
        first = self.memory.targets.shape[1]
        self.memory.widen_targets(first + len(names))
        self.ranges.targets.widen(first + len(names))
        for head in self.heads:
            if head.name in learners:
                head.add_targets(names, first)
        self._start_over()

    def retire_class(
        self, name: str, successor: str | None, heads: Sequence[Head], *, uncount: bool
    ) -> None:
        """Rename a class, or drop it. With `uncount` its samples no longer count as learned."""
        if uncount and successor is None:
            count = sum(count for key, count in self.queue.counts.items() if name in key)
            self.samples -= min(count, self.samples)
        self.memory.retire_class(name, successor)
        for head in heads:
            head.retire_class(name, successor)
        self._start_over()

    def replace_memory(self, memory: RowStore, samples: int) -> None:
        """Take a memory that stands for so many samples. The caller refits the models to it."""
        self.memory, self.samples, self.revision, self.spoilt = memory, samples, None, []
        self.calibrator.expire()
        self.ranges.cover(Taught.stored(memory, np.arange(memory.size)), needs_truth=False)
        self.reset_caches()


@migration(Trainer, to=1)
def _from_format_2(state: Record) -> None:
    parts, guard = state.pop('block')['parts'], state.pop('quarantine')
    waiting = [parts[at : at + 6] for at in range(0, len(parts), 6)] + state.pop('backlog')
    state['samples'] += len(waiting) - len(parts) // 6
    queue = Record({name: state.pop(name) for name in ('cursors', 'untaught')})
    queue['blocks'] = [_block_from_format_2(waiting)] if waiting else []
    ranges = {'inputs': guard['inputs'], 'targets': guard['targets'], 'taught': state.pop('taught')}
    state.update(queue=queue, ranges=Record(ranges), inbox=Inbox())
    state['spoilt'] = state['revision']['afresh'] if state['revision'] else []
    state['revision'], state['calibrator'] = None, Calibrator(overdue=True)
    state['surprised_at'] = state.pop('review_from')
    del state['review_after']


def _block_from_format_2(samples: list[Any]) -> Taught:
    rows, labels, targets, intervals, notes, origins = map(list, zip(*samples))
    block = Taught.of(np.array(rows), labels, np.array(targets, float), origins)
    # A note was a surprise, alone or with an interval and errors.
    block.notes = [
        {name: note[::2] if isinstance(note, tuple) else (note, None) for name, note in own.items()}
        for own in notes
    ]
    block.intervals = intervals
    return block
