"""Hold back a peer that contradicts the robot's own samples."""

from typing import TYPE_CHECKING

import numpy as np

from robot_learning.numerics.row_store import COURSE
from robot_learning.pipeline.intake.class_judge import CONTRADICTS
from robot_learning.pipeline.intake.held import PEER
from robot_learning.pipeline.intake.judges import Verdict
from robot_learning.pipeline.taught import NOTHING, Taught
from robot_learning.saving.state import Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

PATIENCE, CONTEXT, MOST_COURSES = 10, 8, 256
# With hindsight a course is judged by so many samples. It is held back if more than the first
# share of them contradict, and let go again if less than the second do.
TRIED_SAMPLES, GUILTY, INNOCENT = 32, 0.3, 0.05


class PeerWatch(Saved):
    """Each course has a case of its own, so a peer's other classes and later runs are learned."""

    saved = fields('robots')

    def __init__(self) -> None:
        # The teacher of each of the latest courses.
        self.robots: dict[int, str] = {}
        self.reset_caches()

    def reset_caches(self) -> None:
        self._context: dict[int, Taught] = {}

    def sift(self, robot: str, samples: Taught, intake: 'Intake') -> Taught:
        """Take the next samples of one course, and return those that are to be learned."""
        course, memory = samples.origins[0][0], intake.trainer.memory
        self.robots[course] = self.robots.pop(course, robot)
        if len(self.robots) > MOST_COURSES:
            self._context.pop(oldest := next(iter(self.robots)), None)
            intake.held.give_up((PEER, oldest))
            del self.robots[oldest]
        if (PEER, robot) in intake.meant:
            return samples
        before = self._context.get(course, NOTHING)
        self._context[course] = (before + samples)[-CONTEXT:]
        verdicts = intake.judges.on_peer(before + samples, memory, len(before))
        return intake.held.weigh((PEER, course), samples, verdicts, PATIENCE, intake.judges, memory)

    def review(self, intake: 'Intake') -> Taught:
        """A peer may have spoken before this robot knew better, or while it knew too little.

        Take back the one, and return the samples of the other.
        """
        trainer, held, memory = intake.trainer, intake.held, intake.trainer.memory
        for course, robot in self.robots.items():
            slots = np.flatnonzero(memory.origins[: memory.size, COURSE : COURSE + 1] == course)
            if len(slots) < PATIENCE or (PEER, robot) in intake.meant:
                continue
            samples = Taught.stored(memory, slots)
            share, (_, reason) = _trial(samples, intake)
            if share > GUILTY and intake.judges.confirm(samples.rows, reason, memory):
                case = held.keep((PEER, course), reason, samples)
                case.doubt = case.peak = case.patience = PATIENCE
                trainer.unlearn(slots.tolist(), describers_too=False)
        return Taught.joined(
            held.give_up((PEER, course))
            for course, case in held.of_kind(PEER).items()
            if len(case.kept) >= PATIENCE and _trial(case.kept, intake)[0] < INNOCENT
        )


def _trial(samples: Taught, intake: 'Intake') -> tuple[float, Verdict]:
    """Return the share of a course that contradicts, and its worst verdict."""
    some = samples[:: 1 + len(samples) // TRIED_SAMPLES]
    verdicts = intake.judges.on_peer(some, intake.trainer.memory, 0)
    wrong = [each for each in verdicts if each[0] == CONTRADICTS]
    return len(wrong) / len(verdicts), (wrong or verdicts)[0]
