"""Keep what contradicts a robot's own samples out of the learning, until it is said to be meant."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_learning.numerics.row_store import COURSE, RowStore
from robot_learning.pipeline.case import Case
from robot_learning.pipeline.class_judge import AGREES, CONTRADICTS
from robot_learning.pipeline.error_codes import ErrorCodes
from robot_learning.pipeline.held import CLASS, COLUMN, PEER, Held, Source, samples_in
from robot_learning.pipeline.judges import Judges, Verdict
from robot_learning.pipeline.queue import NO_NOTES, NO_ORIGIN, Labels, TaughtSample
from robot_learning.saving.state import GAPS, Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.trainer import Trainer

# A label is glanced at so often, and is held back once it has been wrong for so long. Each is in
# seconds, kept between two counts of samples.
GLANCE, PATIENCE = (0.5, 8, 64), (5.0, 25, 250)
# Classes that lie close take each other's looks now and then, so they get more patience.
CLOSE_PATIENCE = 8
# Only a label that has been on for so many samples can have been left on.
LEAST_RUN = 6
PEER_PATIENCE, PEER_CONTEXT, MOST_COURSES = 10, 8, 256
# With hindsight a course is judged by so many samples. It is held back if more than the first
# share of them contradict, and let go again if less than the second do.
TRIED_SAMPLES, GUILTY, INNOCENT = 32, 0.3, 0.05
# Far targets are real once they have taken so many values, or so many have come.
VARIED, MOST_FAR = 3, 16


class Holdback(Saved):
    """Watches three teachers: the label that is on, each course of a peer, and each target.

    Their samples are judged by the memory. While a teacher is in doubt its samples wait, and then
    they are either learned after all or held back.
    """

    saved = fields(
        *('next_glance', 'label', 'meant', 'robots', 'due'),
        judges=Judges,
        codes=ErrorCodes,
        case=Case,
        peer_cases=Case,
        held=Held,
        far=GAPS,
    )

    def __init__(self, width: int, capacity: int) -> None:
        self.judges, self.codes, self.held = Judges(), ErrorCodes(width), Held(width, capacity)
        # The labels at the latest glance, and the case against them.
        self.label: Labels = ()
        self.case: Case | None = None
        self.next_glance = 0
        self.peer_cases: dict[int, Case] = {}
        # The teacher of each of the latest courses.
        self.robots: dict[int, str] = {}
        # Samples with a far target, which wait to show whether it is an error code.
        self.far: list[TaughtSample] = []
        # The peers, and the label that is on, of which the operator has said that they are right.
        self.meant: list[Source] = []
        # Whether there may be something to take back.
        self.due = False
        self.reset_caches()

    def reset_caches(self) -> None:
        self._context: dict[int, list[TaughtSample]] = {}

    def configure(self, trainer: 'Trainer', *, enabled: bool) -> None:
        self._enabled = enabled
        classifiers = [head for head in trainer.heads if head.model.task == 'classify']
        self.judges.judge_labels(sorted({head.label or 0 for head in classifiers}))
        if not enabled:
            self.close_case(trainer)
            self.codes.known = []

    # The label that is on

    def glance(self, trainer: 'Trainer', sample: TaughtSample) -> None:
        """Open a case if a sample that has just been queued contradicts its label."""
        row, labels = sample[:2]
        # So few slip through in between that they cannot make a small class look otherwise.
        gap = max(trainer.queue.counts[labels] // 40, GLANCE[1])
        self.next_glance = trainer.samples + min(gap, _count(trainer.timed_period, *GLANCE))
        if self.case is not None or not (self._enabled and any(labels)):
            return
        if labels != self.label:
            self.label, self.meant = labels, [each for each in self.meant if each[0] != CLASS]
        if trainer.queue.ends_with(labels, LEAST_RUN) and self._own_source not in self.meant:
            ((verdict, rival),) = self.judges.on_labels(row[None], labels, trainer.memory, own=True)
            if verdict == AGREES:
                self.judges.follow(row, labels)
            elif verdict == CONTRADICTS:
                self.case = self._open(_count(trainer.timed_period, *PATIENCE), labels, rival)
                self.case.doubt = verdict
                # What has been sent to a fleet stays, or the robots would disagree.
                latest = [] if sample[5][0] else trainer.queue.take_untaught(labels)
                trainer.samples -= len(latest)
                if latest:
                    rows = np.array([each[0] for each in latest])
                    verdicts = self.judges.on_labels(rows, labels, trainer.memory, own=True)
                    first = [*(each[0] for each in verdicts[:-1]), CONTRADICTS].index(CONTRADICTS)
                    self.case.waiting = latest[first:]
                    trainer.tally.count_held(len(latest))
                    trainer.release(latest[:first])

    def _open(self, patience: int, labels: Labels, reason: str | int) -> Case:
        return Case(patience * (CLOSE_PATIENCE if self.judges.are_close(labels, reason) else 1))

    @property
    def _own_source(self) -> Source:
        return CLASS, ', '.join(filter(None, self.label))

    def keeps(self, trainer: 'Trainer', sample: TaughtSample) -> bool:
        """While a case is open, take the samples with its label."""
        case, (row, labels) = self.case, sample[:2]
        assert case is not None
        if labels != self.label:
            case.absent += 1
            if any(labels) or case.absent > case.patience:
                self.close_case(trainer)
            return False
        (verdict,) = self.judges.on_labels(row[None], labels, trainer.memory, own=True)
        trainer.tally.count_held(1)
        case.absent, learned = (
            0,
            self._weigh(case, self._own_source, sample, verdict, trainer.memory),
        )
        self.case = None if case.closed else case
        trainer.release(learned)
        return True

    def close_case(self, trainer: 'Trainer') -> None:
        """The label has ended. What was never proven wrong is learned."""
        case, self.case = self.case, None
        if case is not None and not case.proven:
            trainer.release(case.waiting)
        elif case is not None and case.waiting:
            self.held.add(self._own_source, '', case.waiting)

    def _weigh(
        self, case: Case, source: Source, sample: TaughtSample, verdict: Verdict, memory: RowStore
    ) -> list[TaughtSample]:
        was_proven = case.proven
        learned, held = case.weigh(sample, verdict[0])
        if held and not was_proven:
            rows = np.array([each[0] for each in held])
            if not self.judges.confirm(rows, verdict[1], memory):
                case.doubt = 0.0
                return held
        if held:
            self.held.add(source, verdict[1], held)
        return learned

    # Peers

    def from_peer(
        self, robot: str, samples: list[TaughtSample], memory: RowStore
    ) -> list[TaughtSample]:
        """Take the next samples of one course, and return those that are to be learned."""
        course, source = samples[0][5][0], (PEER, robot)
        self.robots[course] = self.robots.pop(course, robot)
        if len(self.robots) > MOST_COURSES:
            self._context.pop(oldest := next(iter(self.robots)), None)
            self.peer_cases.pop(oldest, None)
            del self.robots[oldest]
        if not self._enabled or source in self.meant:
            return samples
        samples = [self._without_codes(sample, keep=False) for sample in samples]
        before = self._context.get(course, [])
        self._context[course] = (before + samples)[-PEER_CONTEXT:]
        learned = []
        for sample, verdict in zip(samples, self._on_peer(before + samples, memory, len(before))):
            if verdict[0] < CONTRADICTS and course not in self.peer_cases:
                learned.append(sample)
                continue
            case = self.peer_cases.get(course) or self._open(PEER_PATIENCE, sample[1], verdict[1])
            self.peer_cases[course] = case
            learned += self._weigh(case, source, sample, verdict, memory)
            if case.closed:
                del self.peer_cases[course]
        return learned

    def _on_peer(self, samples: list[TaughtSample], memory: RowStore, seen: int) -> list[Verdict]:
        rows, labels, targets, *_ = zip(*samples)
        return self.judges.on_peer(np.array(rows), labels[-1], np.array(targets), memory, seen)

    def give_up_course(self, course: int, targets: int) -> list[TaughtSample]:
        """Return all that is held or waits of a course."""
        case = self.peer_cases.pop(course, None)
        return self.held.take_course(course, targets) + (case.waiting if case else [])

    def _try_courses(self, store: RowStore, memory: RowStore) -> dict[int, tuple[float, Verdict]]:
        """Return the share of each peer's course that contradicts, and its worst verdict."""
        courses, found = store.origins[: store.size, COURSE], {}
        for course, robot in self.robots.items():
            slots = np.flatnonzero(courses == course)
            if len(slots) >= PEER_PATIENCE and (PEER, robot) not in self.meant:
                samples = samples_in(store, _some(slots))
                if store is not memory:
                    samples = [(row, key[2:], *rest) for row, key, *rest in samples]  # type: ignore[misc]
                verdicts = self._on_peer(samples, memory, 0)
                wrong = [each for each in verdicts if each[0] == CONTRADICTS]
                found[course] = len(wrong) / len(verdicts), (wrong or verdicts)[0]
        return found

    def _judge_peers_again(self, trainer: 'Trainer') -> None:
        """A peer may have spoken before this robot knew better, or while it knew too little."""
        memory = trainer.memory
        for course, (share, (_, reason)) in self._try_courses(memory, memory).items():
            slots = np.flatnonzero(memory.origins[: memory.size, COURSE] == course)
            if share > GUILTY and self.judges.confirm(memory.rows[slots], reason, memory):
                self.held.add((PEER, self.robots[course]), reason, samples_in(memory, slots))
                case = self.peer_cases.setdefault(course, Case(PEER_PATIENCE))
                case.doubt = case.peak = case.patience
                trainer.unlearn(slots.tolist(), describers_too=False)
        for course, (share, _) in self._try_courses(self.held.store, memory).items():
            if share < INNOCENT:
                trainer.take_from_peer(self.give_up_course(course, memory.targets.shape[1]))

    # Error codes

    def screen(self, trainer: 'Trainer', sample: TaughtSample) -> TaughtSample | None:
        """Take a sample whose targets are not plain. Return what is left of it to learn now."""
        judge = self.judges.for_targets(trainer.memory) if self._enabled else None
        if judge is not None and not self.codes.among(sample[2]):
            row, targets = sample[0][None], np.array([sample[2]])
            number = np.array([trainer.memory.arrivals + len(trainer.queue)])
            if self.codes.search(row, targets, number, judge):
                self.due = trainer.busy = True
            elif not trainer.guard.is_wild(sample):
                expected = judge.expect(row)
                if (np.abs(targets - expected.values) > expected.tolerance).any():
                    self._await_more(trainer, sample, np.abs(targets[0] - expected.values[0]))
                    return None
        if not self.codes.among(sample[2]):
            return sample
        sample = self._without_codes(sample, keep=True)
        if any(sample[1]) or not all(map(math.isnan, sample[2])):
            return sample
        trainer.tally.count_held(1, as_learned=False)
        return None

    def _await_more(self, trainer: 'Trainer', sample: TaughtSample, misses: np.ndarray) -> None:
        trainer.tally.count_held(1, as_learned=False)
        self.far.append(sample)
        target = int(np.nan_to_num(misses).argmax())
        if len({each[2][target] for each in self.far}) >= VARIED or len(self.far) >= MOST_FAR:
            self._release_far(trainer)

    def _release_far(self, trainer: 'Trainer') -> None:
        far, self.far = self.far, []
        trainer.release(far)
        trainer.flush()

    def _without_codes(self, sample: TaughtSample, *, keep: bool) -> TaughtSample:
        if not (self.codes.known and (coded := self.codes.among(sample[2]))):
            return sample
        row, labels, targets, *rest = sample
        for target in coded if keep else ():
            alone = [value if n == target else math.nan for n, value in enumerate(targets)]
            held = row, (None,) * len(labels), alone, 0.0, NO_NOTES, NO_ORIGIN
            self.held.add((COLUMN, target), target, [held])
        targets = [math.nan if n in coded else value for n, value in enumerate(targets)]
        return row, labels, targets, *rest  # type: ignore[return-value]

    def _take_back_codes(self, trainer: 'Trainer') -> None:
        memory = trainer.memory
        for sample in self.far:
            self._without_codes(sample, keep=True)
        self.far = [sample for sample in self.far if not self.codes.among(sample[2])]
        trainer.flush()
        for target, value in self.codes.known:
            if len(slots := np.flatnonzero(memory.targets[: memory.size, target] == value)):
                for sample in samples_in(memory, slots):
                    self._without_codes(sample, keep=True)
                memory.targets[slots, target] = np.nan
                self.judges.of_targets = None
                trainer.unlearn([], describers_too=False)

    # Hindsight

    def review(self, memory: RowStore, rows: np.ndarray, targets: np.ndarray) -> None:
        """These samples have just entered the memory."""
        if not self._enabled:
            return
        self.due |= any(self.codes.are_plain(sample[2]) for sample in self.far)
        # The samples that slipped through before a case began must not sway its judge.
        if self.case is None and self.judges.dismiss_if_stale(memory):
            self.due |= bool(self.robots)
            self.codes.cleared = []
        if targets.size and (judge := self.judges.for_targets(memory)):
            numbers = memory.arrivals - len(rows) + np.arange(len(rows))
            self.due |= bool(self.codes.search(rows, targets, numbers, judge))

    def take_back(self, trainer: 'Trainer') -> None:
        """Unlearn what has since proved to be a contradiction."""
        self.due = False
        if self.codes.known:
            self._take_back_codes(trainer)
        if any(self.codes.are_plain(sample[2]) for sample in self.far):
            self._release_far(trainer)
        if self.robots:
            trainer.flush()
            self._judge_peers_again(trainer)

    # The operator

    def is_ongoing(self, source: Source) -> bool:
        if source[0] == PEER:
            cases = self.peer_cases.items()
            return any(case.proven and self.robots[key] == source[1] for key, case in cases)
        return source[0] == COLUMN or bool(self.case and source == self._own_source)

    def allow(self, source: Source, targets: int) -> list[TaughtSample]:
        """Doubt a source no more, and give up all that was held of it."""
        kind, name = source
        samples = self.held.take(source, targets)
        if isinstance(name, int):
            self.codes.allow(name)
        elif kind == PEER or source == self._own_source:
            self.meant.append(source)
        if self.case is not None and source == self._own_source:
            samples, self.case = samples + self.case.waiting, None
        for course in [key for key in self.peer_cases if source == (PEER, self.robots[key])]:
            samples += self.peer_cases.pop(course).waiting
        return samples

    def truths_changed(self) -> None:
        """A class has been renamed or forgotten, or targets have been added."""
        self.far, self.peer_cases = [], {}
        self.judges.dismiss()
        self.reset_caches()


def _some(slots: Any) -> Any:
    return slots[:: 1 + len(slots) // TRIED_SAMPLES]


def _count(period: float, seconds: float, least: int, most: int) -> int:
    """A period of 0 is unknown."""
    return min(max(round(seconds / period), least), most) if period else max(least, 32)
