"""Keep what contradicts a robot's own samples out of the learning, until it is said to be meant."""

from typing import TYPE_CHECKING

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.holdback.held import (
    COLUMN,
    OPENING,
    PEER,
    STRAY,
    Source,
)
from robot_learning.pipeline.holdback.labels import LabelWatch
from robot_learning.pipeline.holdback.peers import PeerWatch
from robot_learning.pipeline.queue import TaughtSample

if TYPE_CHECKING:
    from robot_learning.pipeline.trainer import Trainer


class Holdback(LabelWatch, PeerWatch):
    """Watches three teachers: the label that is on, each course of a peer, and each target."""

    def configure(self, trainer: 'Trainer', *, enabled: bool) -> None:
        self._enabled = enabled
        classifiers = [head for head in trainer.heads if head.model.task == 'classify']
        self.judges.judge_labels(sorted({head.label or 0 for head in classifiers}))
        if not enabled:
            self.close_case(trainer)
            self.codes.known, self.due = [], []

    # Hindsight

    def review(self, memory: RowStore, rows: np.ndarray, targets: np.ndarray) -> None:
        """These samples have just entered the memory."""
        if (OPENING, '') in self.held.reasons:
            self._look_again(OPENING, sum(map(any, memory.groups)) > 1)
        if not self._enabled:
            return
        # The samples that slipped through before a case began must not sway its judge.
        if self.case is None and self.judges.dismiss_if_stale(memory):
            self._look_again(PEER, self.robots)
            self.codes.cleared = []
        self._look_again(STRAY, self._small_classes(memory))
        self._look_again(COLUMN, self._far_are_real())
        if targets.size and (judge := self.judges.for_targets(memory)):
            numbers = memory.arrivals - len(rows) + np.arange(len(rows))
            self._look_again(COLUMN, self.codes.search(rows, targets, numbers, judge))

    def take_back(self, trainer: 'Trainer') -> None:
        """Unlearn what has since proved to be a contradiction."""
        due, self.due = self.due, []
        if OPENING in due:
            self._settle_opening(trainer)
        if COLUMN in due:
            self._take_back_codes(trainer)
        if PEER in due:
            trainer.flush()
            self._judge_peers_again(trainer)
        if STRAY in due:
            self._hold_strays(trainer)

    def finish(self, trainer: 'Trainer') -> None:
        """Teaching is over, so settle what can be. That may take a refit."""
        if self.case is not None and not self.case.proven:
            self.close_case(trainer)
            trainer.flush()
        if self._enabled and self._small_classes(trainer.memory):
            trainer.flush()
        self.take_back(trainer)
        trainer.finish_unlearning()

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
        elif kind in (PEER, STRAY) or source == self._own_source:
            self.meant.append(source)
        if self.case is not None and source == self._own_source:
            samples, self.case = samples + self.case.waiting, None
        for course in [key for key in self.peer_cases if source == (PEER, self.robots[key])]:
            samples += self.peer_cases.pop(course).waiting
        return samples

    def truths_changed(self) -> None:
        """A class has been renamed or forgotten, or targets have been added."""
        self.far, self.next_glance = [], 0
        for case in self.peer_cases.values():
            case.waiting = []
        self.judges.dismiss()
        self.reset_caches()
