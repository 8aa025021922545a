"""When background work may run. It counts samples and estimated costs, and reads no clock."""

from robot_learning.saving.state import Saved

# All in milliseconds of a modest core.
LONGEST_SLICE = 6.0
AVERAGE_FOR_A_SAMPLE = 1.4
FREE_AT_FIRST = 400.0
# The most of a core that a refit takes, however fast samples come.
CORE_SHARE = 0.08


class Pace(Saved):
    """A refit runs at a slice for each sample, and runs up a debt that the next one waits for."""

    saved = ('debt', 'allowance')

    def __init__(self) -> None:
        self.debt = -FREE_AT_FIRST
        self.allowance = 0.0

    def tick(self, period: float, budget: float) -> None:
        """A sample has passed."""
        share = min(max(1000 * period * CORE_SHARE, 0.02), LONGEST_SLICE) * min(budget, 1.0)
        self.allowance = min(self.allowance + share, LONGEST_SLICE)
        self.debt = max(self.debt - AVERAGE_FOR_A_SAMPLE * budget, -FREE_AT_FIRST)

    def allow_a_slice(self) -> None:
        self.allowance = LONGEST_SLICE

    def spend(self, milliseconds: float) -> None:
        self.allowance -= milliseconds
        self.debt += milliseconds

    @property
    def may_work(self) -> bool:
        return self.allowance > 0

    @property
    def may_begin(self) -> bool:
        return self.debt <= 0
