"""The evidence against one teacher: a label that is on, or a peer's course."""

from robot_learning.pipeline.queue import TaughtSample
from robot_learning.saving.state import GAPS, Saved, fields

# What a sample that proves nothing takes off the doubt, until the contradiction is proven.
RELIEF = 0.1
# The doubt rises this far past the patience, and so many times the patience may wait.
MOST_EXCESS, LONGEST_WAIT = 75, 4


class Case(Saved):
    """Samples wait here until the doubt has gone, or has reached `patience`."""

    saved = fields('patience', 'doubt', 'peak', 'absent', waiting=GAPS)

    def __init__(self, patience: int) -> None:
        self.patience, self.doubt, self.peak = patience, 0.0, 0.0
        # For how many samples its label has been off.
        self.absent = 0
        self.waiting: list[TaughtSample] = []

    @property
    def proven(self) -> bool:
        return self.peak >= self.patience

    @property
    def closed(self) -> bool:
        return self.doubt <= 0

    def weigh(
        self, sample: TaughtSample, verdict: float
    ) -> tuple[list[TaughtSample], list[TaughtSample]]:
        """Return the samples to learn now, and those to hold back."""
        most = self.patience + MOST_EXCESS
        self.doubt = min(self.doubt + (verdict or -RELIEF * (not self.proven)), most)
        is_worst, self.peak = self.doubt >= self.peak, max(self.peak, self.doubt)
        if verdict < 0 and not (self.proven or self.closed):
            return [sample], []
        self.waiting.append(sample)
        too_many = len(self.waiting) > LONGEST_WAIT * self.patience
        if self.closed or (too_many and not self.proven):
            self.doubt = 0.0
            return self.give_up(), []
        return [], self.give_up() if self.proven and (too_many or is_worst) else []

    def give_up(self) -> list[TaughtSample]:
        waiting, self.waiting = self.waiting, []
        return waiting
