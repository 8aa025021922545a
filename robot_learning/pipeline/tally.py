"""What became of the rows and samples of one run."""

from collections import Counter
from typing import Any

HELD_BACK = 'held back'
GATE_CLOSED, IDLE = 'gate closed', 'idle'
# The reasons for not learning a sample that are nothing to warn of.
HARMLESS = GATE_CLOSED, IDLE


class Tally:
    def __init__(self) -> None:
        self.rows = self.samples = self.learned = self.without_targets = 0
        self.skipped: Counter[str] = Counter()
        self.not_learned: Counter[str] = Counter()

    def count_spikes(self, count: int) -> None:
        """The count falls again when wild values prove to be real."""
        self.not_learned['spike'] += count
        if self.not_learned['spike'] <= 0:
            del self.not_learned['spike']

    def count_held(self, count: int, *, as_learned: bool = True) -> None:
        """Count samples as held back that were counted `as_learned`, or take that back."""
        count = max(count, -self.not_learned[HELD_BACK])
        self.learned -= as_learned * count
        self.not_learned[HELD_BACK] += count
        if not self.not_learned[HELD_BACK]:
            del self.not_learned[HELD_BACK]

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
