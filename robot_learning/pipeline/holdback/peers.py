"""Hold back a peer that contradicts the robot's own samples."""

from typing import TYPE_CHECKING, Any

import numpy as np

from robot_learning.numerics.row_store import COURSE, RowStore
from robot_learning.pipeline.holdback.case import Case
from robot_learning.pipeline.holdback.class_judge import CONTRADICTS
from robot_learning.pipeline.holdback.held import PEER, samples_in
from robot_learning.pipeline.holdback.judges import Verdict
from robot_learning.pipeline.holdback.targets import TargetWatch
from robot_learning.pipeline.queue import TaughtSample
from robot_learning.saving.state import fields

if TYPE_CHECKING:
    from robot_learning.pipeline.trainer import Trainer


PEER_PATIENCE, PEER_CONTEXT, MOST_COURSES = 10, 8, 256
# With hindsight a course is judged by so many samples. It is held back if more than the first
# share of them contradict, and let go again if less than the second do.
TRIED_SAMPLES, GUILTY, INNOCENT = 32, 0.3, 0.05


class PeerWatch(TargetWatch):
    """Each course has a case of its own, so a peer's other classes and later runs are learned."""

    saved = fields('robots', peer_cases=Case)

    def __init__(self, width: int, capacity: int) -> None:
        super().__init__(width, capacity)
        self.peer_cases: dict[int, Case] = {}
        # The teacher of each of the latest courses.
        self.robots: dict[int, str] = {}
        self.reset_caches()

    def reset_caches(self) -> None:
        self._context: dict[int, list[TaughtSample]] = {}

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


def _some(slots: Any) -> Any:
    return slots[:: 1 + len(slots) // TRIED_SAMPLES]
