"""How long the taught classes last."""

import math
from statistics import median_high

from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Host
from robot_learning.decisions.following import Following, step_to
from robot_learning.saving.state import Saved, fields

# A class's usual length is the median of its latest runs, so one slip of a key does not set it.
LEAST_RUNS, KEPT_RUNS = 2, 9
# Runs of fewer samples, one after another, are those of rows that are not in order of time.
LEAST_SAMPLES = 3


class ClassLengths(Saved):
    """Where labels are sparse or stop for a while, a run's length lies between two bounds.

    The lower spans its own labels, and the upper reaches to those of other classes.

    >>> lengths = ClassLengths()
    >>> for tick, label in enumerate((['calm'] * 40 + ['bump'] * 2) * 4):
    ...     lengths.see(tick / 4, label)
    >>> lengths.briefest, lengths.at_least()['bump']
    (0.5, 0.5)
    """

    saved = fields('runs', 'name', 'before', 'seconds', 'after', 'samples', 'time', 'step')

    def __init__(self) -> None:
        # The lower and the upper bound of each class's latest runs.
        self.runs: dict[str, list[tuple[float, float]]] = {}
        # The present run: the seconds before, between and after its labels.
        self.name, self.before, self.seconds, self.after = '', 0.0, 0.0, 0.0
        # Its samples, and those of the run before.
        self.samples = [0, 0]
        self.time, self.step = math.inf, 0.0

    def see(self, time: float, label: str | None) -> None:
        self.time, self.step = time, step_to(time, self.time, self.step)
        if self.step == math.inf:
            # Nobody knows what came before or after a recording.
            self._begin(label or '', math.inf, 0.0)
        elif label and label != self.name:
            self._begin(label, self.after if self.name else math.inf, self.step)
        elif label:
            self.seconds, self.after = self.seconds + self.after + self.step, 0.0
        else:
            self.after += self.step
        self.samples[0] += 1

    def _begin(self, name: str, between: float, step: float) -> None:
        if self.name and max(self.samples) >= LEAST_SAMPLES:
            run = self.seconds, self.before + self.seconds + between
            self.runs[self.name] = [*self.runs.get(self.name, [])[1 - KEPT_RUNS :], run]
        self.name, self.before, self.seconds, self.after = name, between, step, 0.0
        self.samples = [0, self.samples[0]]

    @property
    def briefest(self) -> float:
        """The seconds that the briefest class usually lasts at most, or infinity."""
        known = (own for own in self.runs.values() if len(own) >= LEAST_RUNS)
        return min((median_high(most for _, most in own) for own in known), default=math.inf)

    def at_least(self) -> dict[str, float]:
        """Return the seconds that each class usually lasts at least."""
        return {name: median_high(least for least, _ in own) for name, own in self.runs.items()}

    def retire_class(self, name: str, successor: str | None) -> None:
        runs = self.runs.pop(name, [])
        if successor and runs:
            self.runs.setdefault(successor, runs)
        if self.name == name:
            self.name = successor or ''


class Paced(Following):
    """A decision that takes its times from how long the taught classes last."""

    saved = fields(lengths=ClassLengths)

    def setup(self) -> None:
        super().setup()
        self.lengths = ClassLengths()

    def observe(self, host: Host, sample: Sample) -> None:
        """Go by the newest row's label, which a window has even as a class enters it."""
        if host.label is not None:
            self.lengths.see(sample.time, (sample.last_labels or sample.labels)[host.label])

    def observe_many(self, host: Host, samples: Samples) -> None:
        if host.label is not None:
            for time, labels in zip(samples.time.tolist(), samples.last_labels or samples.labels):
                self.lengths.see(time, labels[host.label])

    def retire_class(self, host: Host, name: str, successor: str | None) -> None:
        if host.label is not None:
            self.concluded = self._state = None
            self.lengths.retire_class(name, successor)
            self.learned(host, ())
