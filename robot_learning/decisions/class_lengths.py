"""How long the taught classes last."""

import math
from statistics import median_high

from robot_learning.decisions.following import step_to
from robot_learning.saving.state import Saved, fields

# A class's usual length is the median of its latest runs, so one slip of a key does not set it.
LEAST_RUNS, KEPT_RUNS = 2, 9
# Runs of fewer samples, one after another, are those of rows that are not in order of time.
LEAST_SAMPLES = 3


class ClassLengths(Saved):
    """A run reaches from the last label of another class to the next.

    So labels that are sparse, or that stop for a while, make no class look brief.

    >>> lengths = ClassLengths()
    >>> for tick, label in enumerate((['calm'] * 40 + ['bump'] * 2) * 4):
    ...     lengths.see(tick / 4, label)
    >>> lengths.briefest
    0.5
    """

    saved = fields('runs', 'name', 'seconds', 'samples', 'unlabelled', 'time', 'step')

    def __init__(self) -> None:
        self.runs: dict[str, list[float]] = {}
        # The present run, its samples and those of the run before, and the time since its label.
        self.name, self.seconds, self.samples, self.unlabelled = '', math.inf, [0, 0], math.inf
        self.time, self.step = math.inf, 0.0

    def see(self, time: float, label: str | None) -> None:
        self.time, self.step = time, step_to(time, self.time, self.step)
        self.unlabelled += self.step
        if label and label != self.name:
            if self.name and max(self.samples) >= LEAST_SAMPLES:
                earlier = self.runs.get(self.name, [])[1 - KEPT_RUNS :]
                self.runs[self.name] = [*earlier, self.seconds + self.unlabelled]
            self.name, self.samples = label, [0, self.samples[0]]
            self.seconds = self.unlabelled - self.step if self.step < math.inf else math.inf
            self.unlabelled = 0.0
        elif label:
            self.seconds, self.unlabelled = self.seconds + self.unlabelled, 0.0
        self.samples[0] += 1

    @property
    def briefest(self) -> float:
        """The usual seconds of the class that lasts least, or infinity."""
        usual = (median_high(own) for own in self.runs.values() if len(own) >= LEAST_RUNS)
        return min(usual, default=math.inf)

    def retire_class(self, name: str, successor: str | None) -> None:
        runs = self.runs.pop(name, [])
        if successor:
            self.runs.setdefault(successor, runs)
        if self.name == name:
            self.name = successor or ''
