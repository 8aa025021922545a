"""Samples that have been answered, and wait for the labels and targets that they should teach."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.stream.pairing import SLACK
from robot_learning.stream.side_channels import SideChannels


class WaitingSamples:
    """Gives each sample its truths, and passes it to `conclude` once no better can come."""

    def __init__(
        self, sides: SideChannels, targets: Sequence[str], conclude: Callable[[Sample], None]
    ) -> None:
        self._sides, self._targets, self._conclude = sides, targets, conclude
        self.samples: deque[Sample] = deque()
        self.target_count = 0

    def conclude_due(self, now: float) -> None:
        while self.samples:
            if not self._is_due(self.samples[0].time, now):
                if len(self.samples) <= limits.WAITING_SAMPLES:
                    return
                self._sides.warn(
                    f'Over the limit of {limits.WAITING_SAMPLES:,} waiting samples. '
                    'Shorten horizon, target_wait or label_delay.'
                )
            self._conclude_oldest()

    def conclude_all(self) -> None:
        while self.samples:
            self._conclude_oldest()

    def drop_class(self, is_of_it: Callable[[str], bool]) -> None:
        self.samples = deque(
            sample for sample in self.samples if not any(map(is_of_it, filter(None, sample.labels)))
        )

    def _is_due(self, time: float, now: float) -> bool:
        options, tracks = self._sides.options, self._sides.targets
        wanted = time + options.horizon
        if now + SLACK < time + options.label_delay:
            return False
        if not self._targets or now > wanted + options.target_wait:
            return True
        return len(tracks) == len(self._targets) and all(
            track.decided(wanted, options.target_tolerance) for track in tracks.values()
        )

    def _conclude_oldest(self) -> None:
        sample, sides = self.samples.popleft(), self._sides
        if delay := sides.options.label_delay:
            # At the end of a stream, the label that was due may never have come.
            known = sides.clock.time + SLACK >= sample.time + delay
            mark = sample.labels
            sides.label(sample, sample.start if known else -math.inf)
            if mark:
                sample.labels = (*mark, *sample.labels[1:])
                sample.last_labels = (*mark, *sample.last_labels[1:])
        if self._targets:
            sample.targets = sides.targets_at(
                sample.time + sides.options.horizon, self.target_count
            )
        self._conclude(sample)
