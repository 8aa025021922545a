"""What the watches over labels, peers and targets have in common."""

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.holdback.case import Case
from robot_learning.pipeline.holdback.held import Held, Source
from robot_learning.pipeline.holdback.judges import Judges, Verdict
from robot_learning.pipeline.queue import Labels, TaughtSample
from robot_learning.saving.state import Saved, fields

# Classes that lie close take each other's looks now and then, so they get more patience.
CLOSE_PATIENCE = 8


class Watch(Saved):
    """Samples are judged by the memory. While their teacher is in doubt they wait in a `Case`."""

    saved = fields('meant', 'due', judges=Judges, held=Held)

    def __init__(self, width: int, capacity: int) -> None:
        self.judges, self.held = Judges(), Held(width, capacity)
        # Those of which the operator has said that they are right.
        self.meant: list[Source] = []
        # The kinds of source of which there may be something to take back.
        self.due: list[str] = []
        self._enabled = True

    def _look_again(self, kind: str, needed: object) -> None:
        if needed and kind not in self.due:
            self.due.append(kind)

    def _open(self, patience: int, labels: Labels, reason: str | int) -> Case:
        return Case(patience * (CLOSE_PATIENCE if self.judges.are_close(labels, reason) else 1))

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
