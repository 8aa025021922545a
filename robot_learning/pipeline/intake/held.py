"""The one store of samples that are not being learned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.intake.class_judge import CONTRADICTS
from robot_learning.pipeline.intake.judges import Judges, Verdict
from robot_learning.pipeline.taught import NOTHING, Taught
from robot_learning.saving.state import Saved, fields

# A kind of case, with the labels, the course or the number of the target that it is against.
Source = tuple[str, Any]
CLASS, STRAY, PEER, COLUMN = 'class', 'stray', 'peer', 'column'
MOST_WAITING = 2000
# What a sample that proves nothing takes off the doubt, until the contradiction is proven.
RELIEF = 0.1
# The doubt rises this far past the patience, and so many times the patience may wait.
MOST_EXCESS, LONGEST_WAIT = 75, 4
# Classes that lie close take each other's looks now and then, so they get more patience.
CLOSE_PATIENCE = 8


@dataclass(eq=False)
class Case(Saved):
    """Samples wait while their source is in doubt. Those that prove to contradict are kept."""

    saved = fields('doubt', 'peak', 'patience', 'count', 'reason', waiting=Taught, kept=Taught)
    waiting: Taught = NOTHING
    # Some of the `count` that have contradicted, in case they were meant.
    kept: Taught = NOTHING
    count: int = 0
    # The class that they looked like, or the number of the target that was off.
    reason: str | int = ''
    doubt: float = 0.0
    peak: float = 0.0
    patience: int = 1

    @property
    def proven(self) -> bool:
        return self.doubt > 0 and self.peak >= self.patience


class Held(Saved):
    """A case for each source that has samples here."""

    saved = fields('capacity', cases=Case)

    def __init__(self, width: int, capacity: int) -> None:
        self.capacity = min(capacity, limits.MEMORY_VALUES // 8 // width)
        self.cases: dict[Source, Case] = {}

    def of_kind(self, kind: str) -> dict[Any, Case]:
        return {source[1]: case for source, case in self.cases.items() if source[0] == kind}

    def wait(self, source: Source, samples: Taught) -> Case:
        case = self.cases.setdefault(source, Case())
        most = min(MOST_WAITING, limits.MEMORY_VALUES // samples.rows.shape[1])
        case.waiting = (case.waiting + samples)[-most:]
        return case

    def keep(self, source: Source, reason: str | int, samples: Taught) -> Case:
        case = self.cases.setdefault(source, Case())
        case.reason = case.reason if case.count else reason
        case.kept, case.count = case.kept + samples, case.count + len(samples)
        while (excess := sum(len(each.kept) for each in self.cases.values()) - self.capacity) > 0:
            largest = max(self.cases.values(), key=lambda each: len(each.kept))
            size = len(largest.kept)
            left = max(size - excess, size // 2)
            largest.kept = largest.kept[((np.arange(left) + 0.5) * size / max(left, 1)).astype(int)]
        return case

    def close(self, source: Source) -> Taught:
        """End the doubt. Return the samples that waited, unless the contradiction was proven."""
        if (case := self.cases.get(source)) is None:
            return NOTHING
        waiting, case.waiting = case.waiting, NOTHING
        if case.proven:
            self.keep(source, case.reason, waiting)
            waiting = NOTHING
        case.doubt = 0.0
        if not case.count:
            del self.cases[source]
        return waiting

    def give_up(self, source: Source) -> Taught:
        """Return all of a source's samples, and forget its case."""
        case = self.cases.pop(source, None)
        return case.kept + case.waiting if case else NOTHING

    def weigh(
        self,
        source: Source,
        samples: Taught,
        verdicts: Sequence[Verdict],
        patience: int,
        judges: Judges,
        memory: RowStore,
    ) -> Taught:
        """Add each verdict to the doubt of a teacher. Return the samples that are to be learned."""
        case = self.cases.setdefault(source, Case())
        pool = case.waiting + samples
        learned: list[int] = []
        kept: list[int] = []
        waiting = list(range(len(case.waiting)))
        for number, (weight, reason) in enumerate(verdicts, len(waiting)):
            if not case.doubt and weight == CONTRADICTS:
                close = judges.are_close(pool.labels[number], reason)
                case.patience, case.peak = patience * (CLOSE_PATIENCE if close else 1), 0.0
            was_proven = case.proven
            doubt = case.doubt + (weight or -RELIEF * (not was_proven))
            case.doubt = min(max(doubt, 0.0), case.patience + MOST_EXCESS)
            is_worst, case.peak = case.doubt >= case.peak, max(case.peak, case.doubt)
            # Between close classes a little doubt is usual, as on new ground, which a model needs.
            passes = weight < 0 or case.peak < patience < case.patience
            (learned if passes and not was_proven else waiting).append(number)
            too_many = len(waiting) > LONGEST_WAIT * case.patience
            # There most verdicts are unsure, so when it can wait no longer, half the doubt will do.
            if too_many and patience < case.patience < 2 * case.doubt:
                case.peak = max(case.peak, case.patience)
            if case.proven and not was_proven:
                case.doubt *= judges.confirm(pool.rows[waiting], reason, memory)
            if case.proven and (is_worst or too_many):
                case.reason = case.reason if case.count or kept else reason
                kept += waiting
                waiting = []
            elif too_many or not case.doubt:
                learned += waiting
                waiting, case.doubt = [], 0.0
        case.waiting = pool[waiting]
        self.keep(source, case.reason, pool[kept])
        if not case.doubt:
            self.close(source)
        return pool[sorted(learned)]

    def change(self, change: Callable[[Taught], Taught]) -> None:
        """Change all samples, or drop some. A class's case follows its name."""
        cases, self.cases = self.cases, {}
        for (kind, subject), old in cases.items():
            kept, waiting = (each and change(each) for each in (old.kept, old.waiting))
            if kept or waiting:
                subject = (kept or waiting).labels[0] if kind in (CLASS, STRAY) else subject
                case = self.keep((kind, subject), old.reason, kept)
                case.count += old.count - len(old.kept)
                case.waiting += waiting
                case.doubt, case.peak, case.patience = old.doubt, old.peak, old.patience

    def widen_targets(self, count: int) -> None:
        def widened(kept: Taught) -> Taught:
            more = (0, 0), (0, count - kept.targets.shape[1])
            return replace(kept, targets=np.pad(kept.targets, more, constant_values=np.nan))

        self.change(widened)

    def retire_class(self, name: str, successor: str | None) -> None:
        """Drop what was held under a class that is gone, or give it the class's new name."""

        def retired(kept: Taught) -> Taught:
            if successor is None:
                return kept[np.array([name not in own for own in kept.labels])]
            labels = [tuple(successor if n == name else n for n in own) for own in kept.labels]
            return replace(kept, labels=labels)

        self.change(retired)
