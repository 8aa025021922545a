"""The work between samples, and changes to what has been learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.config import Entry
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.calibration import Calibrator
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.feeder import Feeder
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.inbox import Inbox
from robot_learning.pipeline.queue import Due
from robot_learning.pipeline.ranges import Ranges
from robot_learning.pipeline.revision import Revision, stale_views
from robot_learning.pipeline.taught import Taught
from robot_learning.saving.state import Record, fields, migration

# Teaching is brief while it has fewer samples than this for each column.
FEW_FOR_EACH_COLUMN = 4


class Trainer(Feeder):
    """A feeder that also revises stale stages, calibrates, and takes samples back."""

    saved = fields('spoilt', revision=Revision, calibrator=Calibrator)

    def __init__(self, chain: Chain, heads: list[Head], memory_size: int, seed: int) -> None:
        self.revision: Revision | None = None
        self.calibrator = Calibrator()
        # The models that still know samples which have been taken back.
        self.spoilt: list[str] = []
        super().__init__(chain, heads, memory_size, seed)

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        return ('revision',) if lean else ()

    def reset_caches(self) -> None:
        # The memory's arrivals when `advance_unprompted` last checked the stages.
        self._checked_at = 0
        super().reset_caches()

    def flush(self) -> Taught:
        if (samples := super().flush()) and self.revision is not None:
            self.revision.missed.append(samples)
        return samples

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
            self.plan()
            self.ranges.follow(self.chain)
        remaining = False
        for head in self.heads:
            remaining |= head.advance(learning)
        # A revision's copies of the models would miss the result.
        revising = learning and self.revision is not None
        if learning and not revising:
            self.calibrator.begin_if_due(self.heads, self.queue.counts)
        self.busy = revising or self._advance_calibration() or remaining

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
