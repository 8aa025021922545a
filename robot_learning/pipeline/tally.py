"""What became of the rows and samples of one run."""

from collections import Counter
from typing import Any

# Why a sample was not learned.
ALARM, GATE_CLOSED, HELD_BACK, IDLE, SPIKE = 'alarm', 'gate closed', 'held back', 'idle', 'spike'
# Those that are nothing to warn of.
HARMLESS = GATE_CLOSED, IDLE


class Tally:
    def __init__(self) -> None:
        self.rows = self.samples = self.learned = self.without_targets = 0
        self.skipped: Counter[str] = Counter()
        self.not_learned: Counter[str] = Counter()

    def withhold(self, why: str, count: int) -> None:
        """Count samples as not learned after all or, with a negative count, as learned."""
        # The rest were counted in an earlier run.
        count = min(max(count, -self.not_learned[why]), self.learned)
        self.learned -= count
        self.not_learned[why] += count
        if not self.not_learned[why]:
            del self.not_learned[why]

    def summary(self) -> dict[str, Any]:
        return {
            'rows_used': self.rows,
            'rows_skipped': sum(self.skipped.values()),
            'samples': self.samples,
            'samples_learned': self.learned,
            'samples_without_targets': self.without_targets,
            'skipped': dict(self.skipped),
            'not_learned': dict(self.not_learned),
        }
