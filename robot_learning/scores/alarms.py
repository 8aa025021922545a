"""Alarms held against the truth about faults."""

from statistics import fmean, median
from typing import Any

import numpy as np

# Novelty lies between 0 and 1, so this many equal bins hold it with little loss.
BINS = 4096


class AlarmScores:
    """A fault is caught by an alarm that starts during it, and any other alarm is false.

    >>> scores = AlarmScores()
    >>> for time, fault in enumerate([False, False, True, True]):
    ...     scores.add(time, 1.0, novelty=0.9 * fault, alarm=time == 3, fault=fault)
    >>> scores.summary()['auroc'], scores.summary()['longest_detection_delay']
    (1.0, 1.0)
    """

    def __init__(self) -> None:
        # The novelty of normal samples, and of faulty ones.
        self.histograms = np.zeros((2, BINS + 1))
        self.normal_seconds = self.normal_seconds_in_alarm = 0.0
        self.false_alarms = self.repeated_alarms = self.faults = 0
        self.alarmed_samples = self.alarmed_faulty_samples = 0
        self.delays: list[float] = []
        self.end_recording()

    @property
    def count(self) -> int:
        return int(self.histograms.sum())

    def end_recording(self) -> None:
        """Neither a fault nor an alarm goes on into the next recording."""
        self.alarm = self.fault = False
        self.uncaught_since: float | None = None

    def add(self, time: Any, interval: Any, *, novelty: Any, alarm: Any, fault: Any) -> None:
        """Take one sample, or columns of one or more."""
        time, interval, novelty, alarm, fault = np.atleast_1d(time, interval, novelty, alarm, fault)
        alarm, fault = alarm.astype(bool), fault.astype(bool)
        np.add.at(self.histograms, (fault.astype(int), (novelty * BINS).astype(int)), 1)
        self.normal_seconds += float(interval[~fault].sum())
        self.normal_seconds_in_alarm += float(interval[alarm & ~fault].sum())
        self.alarmed_samples += int(alarm.sum())
        self.alarmed_faulty_samples += int(np.sum(alarm & fault))
        changes = np.diff(alarm, prepend=self.alarm) | np.diff(fault, prepend=self.fault)
        for change in zip(*(column[changes].tolist() for column in (time, alarm, fault))):
            self._change(*change)

    def _change(self, time: float, alarm: bool, fault: bool) -> None:
        if fault and not self.fault:
            self.faults += 1
            self.uncaught_since = time
        if alarm and not self.alarm:
            if not fault:
                self.false_alarms += 1
            elif self.uncaught_since is not None:
                self.delays.append(float(time - self.uncaught_since))
                self.uncaught_since = None
            else:
                self.repeated_alarms += 1
        self.alarm, self.fault = alarm, fault

    def merge(self, other: 'AlarmScores') -> None:
        """Count the samples of another run too."""
        self.histograms += other.histograms
        self.normal_seconds += other.normal_seconds
        self.normal_seconds_in_alarm += other.normal_seconds_in_alarm
        self.false_alarms += other.false_alarms
        self.repeated_alarms += other.repeated_alarms
        self.faults += other.faults
        self.alarmed_samples += other.alarmed_samples
        self.alarmed_faulty_samples += other.alarmed_faulty_samples
        self.delays += other.delays

    def summary(self) -> dict[str, Any]:
        normal, faulty = self.histograms
        pairs = normal.sum() * faulty.sum()
        # The chance that a faulty sample outranks a normal one, with ties counting half.
        wins = faulty @ (np.cumsum(normal) - normal / 2)
        seconds, marked = self.normal_seconds, float(faulty.sum() + self.alarmed_samples)
        return {
            'auroc': float(wins / pairs) if pairs else None,
            'faults': self.faults,
            'faults_caught': len(self.delays),
            'false_alarms': self.false_alarms,
            'repeated_alarms': self.repeated_alarms,
            'false_alarms_per_hour': self.false_alarms / (seconds / 3600) if seconds else None,
            'mean_detection_delay': fmean(self.delays) if self.delays else None,
            'longest_detection_delay': max(self.delays, default=None),
            'median_detection_delay': median(self.delays) if self.delays else None,
            'normal_time_in_alarm': self.normal_seconds_in_alarm / seconds if seconds else None,
            'f1': 2 * self.alarmed_faulty_samples / marked if faulty.any() else None,
        }
