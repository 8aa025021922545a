"""Gather the rows and the truths of an episode."""

import math
from collections.abc import Sequence
from typing import Any


def episode_name(marker: str) -> str:
    """Return what a value of `options.episode` stands for. Empty is between episodes.

    >>> [episode_name(marker) for marker in ('7', 'true', 'false', '')]
    ['7', 'true', '', '']
    """
    return '' if marker == 'false' else marker.strip()


class OpenEpisode:
    """Each truth is the last that it had, since an outcome may be known only at the end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.times: list[float] = []
        self.rows: list[Any] = []
        self.labels: Sequence[str | None] = ()
        self.targets: Sequence[float] = ()
        self.fault: bool | None = None
        self.gate_opened: float | None = None

    def add(self, time: float, row: Any) -> None:
        self.times.append(max(time, self.times[-1]) if self.times else time)
        self.rows.append(row)

    def note(
        self, labels: Sequence[str | None], targets: Sequence[float], fault: bool | None
    ) -> None:
        self.labels = [new or old for new, old in zip(labels, self.labels or labels)]
        self.targets = [
            old if math.isnan(new) else new for new, old in zip(targets, self.targets or targets)
        ]
        if fault is not None:
            self.fault = self.fault or fault
