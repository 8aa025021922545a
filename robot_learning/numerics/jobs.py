"""Background work, done a slice at a time between samples. It reads no clock."""

from collections.abc import Generator
from typing import Any, Generic, TypeVar

from robot_learning.saving.state import Saved, fields

Result = TypeVar('Result')
# Work that pauses between slices. It yields about how many milliseconds the slice took on a modest
# core, or nothing after a slice of full length.
Sliced = Generator[float | None, None, Result]

# All in milliseconds of a modest core.
LONGEST_SLICE = 6.0
AVERAGE_FOR_A_SAMPLE = 1.4
FREE_AT_FIRST = 400.0
# The most of a core that a job takes, however fast samples come.
CORE_SHARE = 0.08


def finish(work: Sliced[Result]) -> Result:
    """Do all of the work now."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


class Job(Saved, Generic[Result]):
    """Makes a fitted part from inputs that do not change. A subclass writes `work`.

    A file or a copy holds only the inputs and the number of slices done. The work repeats exactly,
    so the next step after a load first does it again up to there.

    >>> class Total(Job[int]):
    ...     def work(self):
    ...         total = 0
    ...         for number in range(3):
    ...             total += number
    ...             yield
    ...         return total
    >>> job = Total()
    >>> job.advance(2), job.advance(2)
    (None, 3)
    """

    saved = fields('slices')

    def __init__(self) -> None:
        self.slices = 0
        self.reset_caches()

    def __post_init__(self) -> None:
        """So that a job can be a dataclass of its inputs."""
        Job.__init__(self)

    def work(self) -> Sliced[Result]:
        """Read the inputs and change none. Random numbers come from a seed among them."""
        raise NotImplementedError

    def reset_caches(self) -> None:
        self._work: Sliced[Result] | None = None
        self._result: Result | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != '_'}

    @property
    def result(self) -> Result | None:
        """What it has made, once it is done."""
        return self._result

    def step(self) -> float:
        """Do one slice of a job that is not done, and return its milliseconds."""
        try:
            if self._work is None:
                self._work = self.work()
                for _ in range(self.slices):
                    next(self._work)
            cost = next(self._work)
        except StopIteration as end:
            self._result = end.value
            return 0.0
        self.slices += 1
        return LONGEST_SLICE if cost is None else cost

    def advance(self, slices: int = 1) -> Result | None:
        """Do some slices, and return the result if there is one by then."""
        while slices and self._result is None:
            self.step()
            slices -= 1
        return self._result

    def finish(self) -> Result:
        while self._result is None:
            self.step()
        return self._result


class Budget(Saved):
    """When jobs may run, counted in samples and estimated costs.

    A job gets up to a slice for each sample, and runs up a debt that the next job waits for.
    """

    saved = fields('debt', 'allowance')

    def __init__(self) -> None:
        self.debt = -FREE_AT_FIRST
        self.allowance = 0.0

    def tick(self, period: float, scale: float = 1.0) -> None:
        """A sample has passed, `period` seconds after the last. `scale` shrinks or grows it all."""
        share = min(max(1000 * period * CORE_SHARE, 0.02), LONGEST_SLICE) * min(scale, 1.0)
        self.allowance = min(self.allowance + share, LONGEST_SLICE)
        self.debt = max(self.debt - AVERAGE_FOR_A_SAMPLE * scale, -FREE_AT_FIRST)

    def allow_a_slice(self) -> None:
        self.allowance = LONGEST_SLICE

    def spend(self, milliseconds: float) -> None:
        self.allowance -= milliseconds
        self.debt += milliseconds

    @property
    def may_begin(self) -> bool:
        """Whether the earlier jobs are paid for."""
        return self.debt <= 0

    def run(self, job: Job[Result]) -> Result | None:
        """Do as many slices as are allowed now, and return the result if there is one by then."""
        while self.allowance > 0 and job.result is None:
            self.spend(job.step())
        return job.result
