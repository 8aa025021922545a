"""Hold back a target's error codes."""

import math
from typing import TYPE_CHECKING

import numpy as np

from robot_learning.pipeline.holdback.error_codes import ErrorCodes
from robot_learning.pipeline.holdback.held import COLUMN, samples_in
from robot_learning.pipeline.holdback.watch import Watch
from robot_learning.pipeline.queue import NO_NOTES, NO_ORIGIN, TaughtSample
from robot_learning.saving.state import GAPS, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.trainer import Trainer


# Far targets are real once they have taken so many values, or so many have come.
VARIED, MOST_FAR = 3, 16


class TargetWatch(Watch):
    """A code is missing to the models, so the rest of its sample is learned."""

    saved = fields(codes=ErrorCodes, far=GAPS)

    def __init__(self, width: int, capacity: int) -> None:
        super().__init__(width, capacity)
        self.codes = ErrorCodes(width)
        # Samples with a far target, which wait to show whether it is an error code.
        self.far: list[TaughtSample] = []

    def screen(self, trainer: 'Trainer', sample: TaughtSample) -> TaughtSample | None:
        """Take a sample whose targets are not plain. Return what is left of it to learn now."""
        judge = self.judges.for_targets(trainer.memory) if self._enabled else None
        if judge is not None and not self.codes.among(sample[2]):
            row, targets = sample[0][None], np.array([sample[2]])
            number = np.array([trainer.memory.arrivals + len(trainer.queue)])
            if self.codes.search(row, targets, number, judge):
                self._look_again(COLUMN, True)
                trainer.busy = True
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

    def _far_are_real(self) -> bool:
        """Whether the range has since grown to one of them."""
        return any(self.codes.are_plain(sample[2]) for sample in self.far)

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
        if self._far_are_real():
            self._release_far(trainer)
        trainer.flush()
        for target, value in self.codes.known:
            if len(slots := np.flatnonzero(memory.targets[: memory.size, target] == value)):
                for sample in samples_in(memory, slots):
                    self._without_codes(sample, keep=True)
                memory.targets[slots, target] = np.nan
                self.judges.of_targets = None
                trainer.unlearn([], describers_too=False)
