"""A made-up machine with regimes, for the tests of `fault_detector`."""

import numpy as np

from robot_learning import Pipeline

COLUMNS = ['speed', 'current', 'flow', 'shake', 'pressure']
# Each regime's speed, and its own law for the current and the pressure.
REGIMES = np.array([[1.0, 2.0, 5.0], [3.0, 0.5, 9.0], [6.0, 1.2, 2.0], [9.0, -1.0, 7.0]])
NOISE = 0.1


class Machine:
    """It feeds a pipeline, and keeps the time."""

    def __init__(self, rate=2.0, seed=0, **settings):
        self.rate, self.rows_made = rate, 0
        self.random = np.random.default_rng(seed)
        config = {'inputs': COLUMNS, 'label': 'mark', 'models': ['fault_detector']}
        self.pipeline = Pipeline({**config, 'fault_detector.alarm_after': 86400, **settings})

    @classmethod
    def taught(cls, rows=600, **arguments):
        """Return one whose detector has been armed by a freeze, and may learn again."""
        machine = cls(**arguments)
        machine.run(rows)
        machine.arm()
        return machine

    def arm(self):
        self.pipeline.set({'learning': False})
        self.pipeline.set({'learning': True})

    @property
    def head(self):
        return self.pipeline.heads[0]

    def rows(self, count, regime=None, **offsets):
        """Without a regime, the first three take turns of 40 rows."""
        turns = (self.rows_made + np.arange(count)) // 40 % 3
        speed, gain, pressure = REGIMES[turns if regime is None else np.full(count, regime)].T
        speed = speed + 0.3 * self.random.normal(size=count)
        rows = np.column_stack([speed, gain * speed, 2 * speed, np.zeros(count), pressure])
        rows += NOISE * self.random.normal(size=rows.shape)
        for name, offset in offsets.items():
            rows[:, COLUMNS.index(name)] += offset
        return rows

    def play(self, rows, label=None, every=1):
        times = self._next_times(every * len(rows))[::every]
        answers = self.pipeline.step_many(rows, labels=[label] * len(rows), times=times)
        return [answer['fault_detector'] for answer in answers]

    def run(self, count, regime=None, label=None, **offsets):
        return self.play(self.rows(count, regime, **offsets), label)

    def alarms(self, count, regime=None, label=None, **offsets):
        return np.array([answer.alarm for answer in self.run(count, regime, label, **offsets)])

    def predicted_alarms(self, count, regime=None, **offsets):
        rows = self.rows(count, regime, **offsets)
        answers = self.pipeline.predict_many(rows, times=self._next_times(count))
        return np.array([answer['fault_detector'].alarm for answer in answers])

    def _next_times(self, count):
        self.rows_made += count
        return np.arange(self.rows_made - count, self.rows_made) / self.rate

    def findings(self):
        return ' '.join(text for _, text in self.head.findings())
