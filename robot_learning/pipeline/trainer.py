"""The learning half of a pipeline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample, Samples
from robot_learning.config import Entry
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.calibration import Calibrator
from robot_learning.pipeline.guard import WILD
from robot_learning.pipeline.holdback import Holdback
from robot_learning.pipeline.news import NewsFilter
from robot_learning.pipeline.queue import (
    NO_NOTES,
    NO_ORIGIN,
    Due,
    Notes,
    TaughtSample,
)
from robot_learning.pipeline.tally import IDLE
from robot_learning.pipeline.training import Training
from robot_learning.saving.state import Record, migration

# Samples that the guard has let go are learned this many to a step.
CATCH_UP = 4


class Trainer(Training):
    """Decides which samples are queued, and does the work between them.

    Outside this package only its methods are used, and by the fleet alone.
    """

    # Taking samples

    def take(self, sample: Sample, notes: Notes = NO_NOTES) -> bool:
        """Queue a sample unless it is wild or idle, and return whether it was queued."""
        guard, targets, far = self.guard, sample.targets, sample.far
        taught = sample.row, sample.labels, targets, sample.interval, notes, NO_ORIGIN
        # All that was taught has been seen, so a row that is near the one is near the other.
        suspect = far or not guard.taught.trusted
        if targets and not self.holdback.codes.are_plain(targets):
            if (screened := self.holdback.screen(self, taught)) is None:
                return False
            taught, suspect = screened, True
        if suspect and guard.is_wild(taught):
            self.news.note_wild(sample.raw, len(guard.held))
            self._hold(taught)
            return False
        return self.offer(np.array(sample.raw), taught, far and self.is_taught_by(sample))

    def offer(self, raw: np.ndarray, sample: TaughtSample, urgent: bool = False) -> bool:
        """Queue a sample that the guard has passed, unless it is idle. Return whether it was."""
        news = self.news
        if news.gap and news.rest is None:
            news.gap -= 1
        elif news.echoing and news.echoes_rest(sample[1]):
            self._count_idle(1)
            return False
        elif self._filters:
            row, labels, targets = sample[:3]
            idle = news.rest is not None and news.is_idle(raw, labels, targets)
            if news.watch(raw, row, labels, targets):
                self._review_rest()
            if idle:
                self._count_idle(1)
                return False
        self.add(sample, urgent)
        return True

    def _count_idle(self, count: int) -> None:
        self._tally.not_learned[IDLE] += count
        # The guard measures the calm between glitches in learned samples.
        self.guard.last_wild -= count

    def _review_rest(self) -> None:
        if self.queue:
            # No more may come for hours.
            self.flush()
            self._look_back()
        self.news.review([head for head in self.heads if head.targets], self.samples)

    @property
    def room(self) -> int:
        """How many usual samples `take_many` can have, if the queue has room for their labels."""
        calm = self.guard.taught.trusted and self._origin_of is None and not self.holdback.case
        if not calm or self.news.echoing:
            return 0
        return self.queue.room if self.news.rest is None else self.news.idle_room

    def leading_alike(self, samples: Samples, run: slice) -> int:
        """Return how many of a run's usual samples, which fit in `room`, `take_many` can have."""
        if self.news.rest is None:
            run = slice(run.start, run.start + self.queue.room_for(samples.labels[run]))
        if not self._filters:
            return run.stop - run.start
        assert samples.raws is not None
        return self.news.leading_alike(samples.raws[run], samples.labels[run], samples.targets[run])

    def take_many(
        self, samples: Samples, run: slice, targets: list[Any], notes: list[Notes]
    ) -> bool:
        """Return whether they were queued, and not idle. Only the last may let anything learn."""
        rows, labels = samples.rows[run], samples.labels[run]
        assert samples.raws is not None
        idle = self.news.rest is not None
        if self._filters and self.news.watch_many(samples.raws[run], rows, labels, targets):
            self._review_rest()
        if idle:
            self._count_idle(len(rows))
            return False
        intervals = samples.interval[run].tolist()
        self.queue.extend(rows[:-1], labels[:-1], targets[:-1], intervals[:-1], notes[:-1])
        self.samples += len(rows) - 1
        self.add((rows[-1], labels[-1], targets[-1], intervals[-1], notes[-1], NO_ORIGIN))
        return True

    def take_from_peer(self, samples: list[TaughtSample]) -> None:
        """Their teacher let them pass, but may have known too little yet to tell a glitch."""
        for sample in samples:
            if wild := self.guard.is_wild(sample):
                self.guard.expect_glitches(self.samples)
            self.add(sample, wild, judged=True)

    def release(self, samples: list[TaughtSample]) -> None:
        """Queue samples that were held back."""
        self._tally.count_held(-len(samples))
        self.take_from_peer(samples)

    def _hold(self, sample: TaughtSample) -> None:
        period = self.period or 1.0
        real = self.guard.hold(
            sample,
            learned=self.samples,
            of_its_class=self.queue.counts.get(sample[1], 0),
            period=period,
            echoes=self._echoes,
        )
        if real:
            self.news.note_release()
            self.guard.expect_glitches(self.samples)
            self.add(real[0], True, judged=True)
            self.released += real[1:]
        self._tally.learned += len(real)
        self._tally.count_spikes(1 - len(real))

    def add(self, sample: TaughtSample, urgent: bool = False, *, judged: bool = False) -> None:
        """Queue a sample that the guard has passed. One that is `judged` is not held back."""
        holdback = self.holdback
        if holdback.case and not judged and holdback.keeps(self, sample):
            return
        if self._origin_of is not None:
            sample = (*sample[:5], self._origin_of(sample))
        self.samples += 1
        due = self.queue.add(sample)
        if due is None and not urgent:
            return
        if self.samples >= holdback.next_glance and not judged:
            holdback.glance(self, sample)
        if urgent or due is Due.EVERYTHING:
            self.flush()
            self._look_back()
        elif due:
            self._teach(due)

    # Background work

    def advance(self, learning: bool) -> None:
        """Do one slice of each kind of background work. Frozen, only slow refits go on."""
        if learning:
            if self.holdback.due:
                self.holdback.take_back(self)
            for sample in self.released[:CATCH_UP]:
                self.add(sample, not self.guard.taught.within(sample[0], WILD), judged=True)
            del self.released[:CATCH_UP]
            if self.spoilt:
                self._revise_if_due()
            if self.revision is not None and self.revision.advance():
                # This may take samples back, and with them the revision.
                self.flush()
            if self.revision is not None and self.revision.result:
                self.revision.swap(self.chain, self.heads, self.memory)
                self.revision, self.spoilt = None, []
                self.guard.follow(self.chain)
        remaining = [head.advance(learning) for head in self.heads]
        # A revision's copies of the models would miss the result.
        if not (learning and self.revision):
            if learning:
                self._calibrate_if_due()
            remaining.append(self._advance_calibration())
        self.busy = any(remaining) or (learning and bool(self.released or self.revision))

    def _calibrate_if_due(self) -> None:
        if any(head.silent for head in self.heads):
            self.calibrator.overdue = True
        elif self.calibrator.is_due(self.queue.counts):
            self.calibrator.begin(self.heads, self.queue.counts)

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
                self._revise_if_due()
        # What an operator has dropped must go from a frozen model too.
        if self.busy or self.spoilt:
            self.advance(learning or bool(self.spoilt))
        return self.busy

    def finish_unlearning(self) -> None:
        while self.spoilt:
            self.advance(learning=True)

    def wrap_up(self) -> None:
        """Teaching has ended for now. No sample waits, and slow refits begin to use them all."""
        self.holdback.close_case(self)
        behind = [self.heads[number] for number in self.queue.behind(Due.ALL_MODELS)]
        self._teach(Due.ALL_MODELS)
        for head in behind:
            while not (head.describes or head.refits_slowly or head.settle()):
                pass
        if any(head.refits_slowly for head in self.heads):
            self.flush()
            for head in self.heads:
                head.wrap_up()
        self.calibrate()

    def finish(self, learning: bool) -> None:
        if learning:
            self.holdback.finish(self)
        if not any(head.refits_slowly for head in self.heads):
            # Otherwise it is left alone, so that a stop and a start change no answer.
            if self.calibrator.overdue:
                self.calibrate()
            return
        while learning and (self.released or self.revision or self.spoilt):
            self.advance(learning)
        self.wrap_up()
        while self.busy:
            self.advance(learning)
        for head in self.heads:
            head.finish_following()

    # Changes from outside the stream

    def retune(self, entries: Sequence[Entry]) -> None:
        """Give the stages and models new values of their live settings."""
        components = [*self.chain.stages, *(head.model for head in self.heads)]
        if [each for entry, each in zip(entries, components) if each.retune(entry.settings)]:
            self.revision = None
            self.calibrator.expire()
        self.busy = True
        self.plan()

    @contextmanager
    def interrupted(self) -> Iterator[None]:
        """Leave no sample waiting while the shape or meaning of their truths changes."""
        released, self.released, self.guard.held = self.released, [], []
        for sample in released:
            self.add(sample, judged=True)
        self.holdback.close_case(self)
        self.flush()
        self.news.interrupt()
        yield
        self.holdback.truths_changed()
        self.revision, self.busy = None, True
        self.calibrator.expire()
        self._recount()
        self.refresh()

    def replace_memory(self, memory: RowStore, samples: int) -> None:
        """Take a memory that stands for so many samples. The caller refits the models to it."""
        self.memory, self.samples, self.revision, self.spoilt = memory, samples, None, []
        self.calibrator.expire()
        self.news.opening = False
        self.guard.cover(memory.rows[: memory.size], memory.targets[: memory.size], None)
        self.holdback.truths_changed()
        self.reset_caches()


@migration(Trainer, to=1)
def _from_format_2(state: Record) -> None:
    def with_new_notes(sample: Sequence[Any]) -> tuple[Any, ...]:
        # A note was a surprise, alone or with an interval and errors.
        notes = {n: v[::2] if isinstance(v, tuple) else (v, None) for n, v in sample[4].items()}
        return *sample[:4], notes, sample[5]

    parts, guard = state.pop('block')['parts'], state.pop('quarantine')
    waiting = [with_new_notes(parts[at : at + 6]) for at in range(0, len(parts), 6)]
    queue = {name: state.pop(name) for name in ('cursors', 'untaught')}
    queue['values'] = np.ravel([row for row, *_ in waiting])
    state['queue'] = Record({**queue, 'parts': [part for _, *rest in waiting for part in rest]})
    guard.update({name: state.pop(name) for name in ('taught', 'review_from', 'review_after')})
    guard['held'] = list(map(with_new_notes, guard['held']))
    state['guard'], state['released'] = guard, list(map(with_new_notes, state.pop('backlog')))
    state['spoilt'] = state['revision']['afresh'] if state['revision'] else []
    state['revision'], state['calibrator'] = None, Calibrator(overdue=True)
    state['holdback'] = Holdback(state['memory']['rows'].shape[1], state['memory']['capacity'])
    state['news'] = NewsFilter(opening=False)
