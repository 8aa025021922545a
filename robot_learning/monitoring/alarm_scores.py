"""Alarms held against the truth about faults."""

from typing import Any

import numpy as np

# Novelty is a rank, so this many equal bins hold it with little loss, in constant memory.
BINS = 4096


class AlarmScores:
    """AUROC of the novelty, false alarms per hour, and the delay until each fault is caught.

    >>> scores = AlarmScores()
    >>> for time, fault in enumerate([False, False, True, True]):
    ...     scores.add(time, 1.0, novelty=0.9 * fault, alarm=time == 3, fault=fault)
    >>> scores.summary()['auroc'], scores.summary()['longest_detection_delay']
    (1.0, 1.0)
    """

    def __init__(self) -> None:
        self.histograms = np.zeros((2, BINS + 1))
        self.normal_seconds = self.total_delay = self.longest_delay = 0.0
        self.false_alarms = self.faults = self.caught = 0
        self.alarm = self.fault = False
        self.uncaught_since: float | None = None

    def add(
        self, time: float, interval: float, *, novelty: float, alarm: bool, fault: bool
    ) -> None:
        self.histograms[int(fault), int(novelty * BINS)] += 1
        if not fault:
            self.normal_seconds += interval
            self.false_alarms += alarm and not self.alarm
            self.uncaught_since = None
        elif not self.fault:
            self.faults += 1
            self.uncaught_since = time
        if alarm and self.uncaught_since is not None:
            delay, self.uncaught_since = float(time - self.uncaught_since), None
            self.caught += 1
            self.total_delay += delay
            self.longest_delay = max(self.longest_delay, delay)
        self.alarm, self.fault = alarm, fault

    def summary(self) -> dict[str, Any]:
        normal, faulty = self.histograms
        pairs = normal.sum() * faulty.sum()
        # The chance that a faulty sample outranks a normal one, with ties counting half.
        wins = faulty @ (np.cumsum(normal) - normal / 2)
        hours = self.normal_seconds / 3600
        return {
            'auroc': float(wins / pairs) if pairs else None,
            'faults': self.faults,
            'faults_caught': self.caught,
            'false_alarms': self.false_alarms,
            'false_alarms_per_hour': self.false_alarms / hours if hours else None,
            'mean_detection_delay': self.total_delay / self.caught if self.caught else None,
            'longest_detection_delay': self.longest_delay if self.caught else None,
        }
