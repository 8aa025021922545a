"""The public recordings that alarms are judged on, and their scores."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import outside_sets
from benchmarks.data import public
from benchmarks.simulated import COLUMNS

# People mark a fault's start roughly, and a machine takes a while to recover from it.
SLACK_SECONDS, RECOVERY_SECONDS = 2.0, 10.0
# Four terrains for so long make up the default `alarm_after`.
BRIEF_SECONDS = 75


class Run(NamedTuple):
    times: np.ndarray
    rows: np.ndarray
    faults: np.ndarray

    @classmethod
    def at_rate(cls, rate: float, rows: np.ndarray, faults: np.ndarray | None = None) -> 'Run':
        marks = np.zeros(len(rows), dtype=bool) if faults is None else faults
        return cls(np.arange(len(rows)) / rate, rows, marks)

    def only(self, which: slice | np.ndarray) -> 'Run':
        return Run(self.times[which], self.rows[which], self.faults[which])


class Trial(NamedTuple):
    """One model is taught some runs and watches others. Faults in the taught ones are labelled."""

    taught: Sequence[Run]
    watched: Sequence[Run]
    # Whether the one watched run follows straight on from the taught one.
    continues: bool = False
    # The names that a user would give the columns, where the detector makes use of them.
    columns: Sequence[str] = ()


def _numbers(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=',', skiprows=1)


def _run(path: Path) -> Run:
    table = _numbers(path)
    return Run(table[:, 0], table[:, 1:-1], table[:, -1] > 0)


def _split(run: Run, taught_rows: int) -> Trial:
    return Trial([run.only(slice(taught_rows))], [run.only(slice(taught_rows, None))], True)


def skab() -> Iterator[Trial]:
    for path in sorted(public('alarms/skab').glob('*.csv')):
        yield _split(_run(path), 400)


def alfa_taught() -> Iterator[Trial]:
    flights = [_run(path) for path in sorted(public('alarms/alfa').glob('*.csv'))]
    yield Trial(flights[::2], flights[1::2])
    yield Trial(flights[1::2], flights[::2])


def alfa() -> Iterator[Trial]:
    for taught, watched, *_ in alfa_taught():
        yield Trial([flight.only(~flight.faults) for flight in taught], watched)


def ur3() -> Iterator[Trial]:
    run = _run(public('alarms/ur3.csv'))
    taught, watched, *_ = _split(run, int((run.times < 600).sum()))
    yield Trial([taught[0].only(~taught[0].faults)], watched, True)


def ur3_taught() -> Iterator[Trial]:
    run = _run(public('alarms/ur3.csv'))
    yield _split(run, int(0.6 * len(run.times)))


def _drives(terrain: str) -> list[Run]:
    """The IMU at 100 Hz, with the latest wheel speeds and currents."""
    drives = []
    for path in sorted(public('borealtc').glob(f'{terrain}/imu_*.csv')):
        imu, wheels = _numbers(path), _numbers(path.with_name(path.name.replace('imu', 'pro')))
        latest = np.searchsorted(wheels[:, 0], imu[:, 0], side='right') - 1
        drives.append(Run.at_rate(100, np.hstack([imu[:, 1:], wheels[latest][:, [3, 4, 1, 2]]])))
    return drives


def husky() -> Iterator[Trial]:
    drives = _drives('*')
    yield Trial(drives[::2], drives[1::2])
    yield Trial(drives[1::2], drives[::2])


def terrains_left_out() -> Iterator[tuple[str, Trial]]:
    drives = {path.name: _drives(path.name) for path in sorted(public('borealtc').glob('*/'))}
    for name, own in drives.items():
        others = [runs for runs in drives.values() if runs is not own]
        whole = [run for runs in others for run in runs]
        longest = (max(runs, key=lambda run: len(run.times)) for runs in others)
        brief = [run.only(run.times < BRIEF_SECONDS) for run in longest]
        for amount, taught in (('all', whole), (f'{BRIEF_SECONDS} s', brief)):
            title = f'{name.lower()} left out, {amount} of each other terrain taught'
            yield title, Trial(taught, own, columns=COLUMNS)


def _ur10e(path: Path) -> Run:
    table = np.loadtxt(path, delimiter=',', usecols=range(19))
    return Run(table[:, 0] - table[0, 0], table[:, 1:], np.zeros(len(table), dtype=bool))


def ur10e() -> tuple[list[str], Trial]:
    """Three healthy motions that were not taught, two with a payload, and two with pushes."""
    kinds = {
        'healthy': outside_sets.UR10E_HEALTHY,
        'payload': outside_sets.UR10E_LOADED,
        'pushed': outside_sets.UR10E_PUSHED,
    }
    watched = {f'{kind} `{path.stem}`': path for kind, own in kinds.items() for path in own.paths}
    taught = [*map(_ur10e, outside_sets.UR10E_TAUGHT.paths)]
    columns = [f'{name}{joint}' for name in ('q', 'qd', 'current') for joint in range(1, 7)]
    return list(watched), Trial(taught, [*map(_ur10e, watched.values())], columns=columns)


def hrss() -> Iterator[Trial]:
    """A high-rack storage system at about 20 Hz, under each of its two programs."""
    for program in ('standard', 'optimized'):
        tables = (
            _numbers(public(f'alarms/hrss/HRSS_{kind}_{program}.csv'))
            for kind in ('normal', 'anomalous')
        )
        sound, faulty = (Run.at_rate(20, table[:, 2:], table[:, 1] > 0) for table in tables)
        yield Trial([sound.only(slice(8000))], [sound.only(slice(8000, None)), faulty])


def tennessee_eastman() -> Iterator[Trial]:
    """A simulated chemical plant. Each row counts as a second, and faults begin at row 160."""
    folder = public('alarms/tennessee_eastman')
    tests = (np.loadtxt(folder / f'd{fault:02}_te.dat') for fault in range(22))
    watched = [
        Run.at_rate(1, rows, (np.arange(len(rows)) >= 160) & (fault > 0))
        for fault, rows in enumerate(tests)
    ]
    yield Trial([Run.at_rate(1, np.loadtxt(folder / 'd00.dat').T)], watched)


def rises(marks: np.ndarray) -> np.ndarray:
    return np.diff(marks.astype(int), prepend=0) > 0


def scores(watched: Iterable[tuple[Run, np.ndarray]]) -> list[str]:
    """Return the faults caught, false alarms an hour, normal time in alarm, and F1 by the row."""
    faults = caught = false = hits = marked = 0
    normal_seconds = alarmed_seconds = 0.0
    for (times, _, faulty), alarms in watched:
        starts, normal = rises(alarms), np.ones(len(times), dtype=bool)
        for begin, end in zip(times[rises(faulty)], times[rises(faulty[::-1])[::-1]]):
            since = times >= begin - SLACK_SECONDS
            faults += 1
            caught += starts[since & (times <= end + SLACK_SECONDS)].any()
            normal &= ~(since & (times <= end + RECOVERY_SECONDS))
        period = np.median(np.diff(times))
        false += starts[normal].sum()
        normal_seconds += period * normal.sum()
        alarmed_seconds += period * alarms[normal].sum()
        hits += (faulty & alarms).sum()
        marked += faulty.sum() + alarms.sum()
    return [
        f'{caught} of {faults}' if faults else '',
        f'{3600 * false / normal_seconds:.1f}',
        f'{alarmed_seconds / normal_seconds:.1%}',
        f'{2 * hits / marked:.2f}' if faults else '',
    ]
