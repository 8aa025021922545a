"""Resident memory over a very long run: `python -m benchmarks.soak [SAMPLES]`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.data import print_table
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.stream.wiring import Role

STRETCH = 1000
SETTINGS = {
    'inputs': ['x'],
    'label': 'class',
    'targets': ['y'],
    'features': ['scale'],
    'max_classes': 8,
    'models': ['bayes', 'linear'],
    'bayes': {'covariance': 'diagonal', 'half_life': 600},
}


def resident_megabytes() -> float:
    status = dict(line.split(':', 1) for line in Path('/proc/self/status').read_text().splitlines())
    return int(status['VmRSS'].split()[0]) / 1024


def soak(samples: int) -> Iterator[tuple[str, ...]]:
    """A drifting stream. In one stretch of ten no label repeats, and in another targets stop."""
    engine, random = Engine(Config(SETTINGS), Listener()), np.random.default_rng(0)
    row = engine.connect(Role.INPUT, ['x'], [f'x{index}' for index in range(6)])
    label = engine.connect(Role.LABEL, ['class'], ['class'])
    target = engine.connect(Role.TARGET, ['y'], ['y'])
    stretches = samples // STRETCH
    for stretch in range(stretches):
        rows = random.normal(size=(STRETCH, 6)) + stretch % 4 + stretch / 1000
        for number, values in enumerate(rows.tolist(), stretch * STRETCH):
            time = 1.7e9 + number / 100
            if stretch % 10 == 9 or number % STRETCH == 0:
                label(None, time, str(number if stretch % 10 == 9 else stretch % 4))
            if stretch % 10 != 5:
                target(time, time, (sum(values),))
            row(time, time, tuple(values))
        if (stretch + 1) % max(stretches // 10, 1) == 0:
            tally = engine.tally
            counts = tally.samples, tally.without_targets, sum(tally.not_learned.values())
            yield *(f'{count:,}' for count in counts), f'{resident_megabytes():.1f}'


if __name__ == '__main__':
    header = ['samples', 'without targets', 'not learned', 'resident MB']
    print_table(header, soak(int(sys.argv[1]) if sys.argv[1:] else 10_000_000))
