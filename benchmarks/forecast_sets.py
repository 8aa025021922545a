"""Real jobs as plain tables: those that the commands are given, and those kept outside."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.io import loadmat

from benchmarks.data import CACHE, ROOT, public
from robot_learning.config import Config
from robot_learning.offline.rows import Rows, read_rows
from robot_learning.recordings import open_recording
from robot_learning.stream.selecting import wiring_for

CLONES = Path(os.environ.get('ROBOT_LEARNING_CLONES', ROOT / 'build' / 'clones'))
BEARING_HZ, BEARING_SECONDS = 12_000, 2

# Whether each is kept outside, its name, and its rows.
Tables = Iterator[tuple[bool, str, pd.DataFrame]]


class Job(NamedTuple):
    title: str
    tables: Callable[[], Tables]
    # The lengths in rows that the peer's windows try. With episodes, a window is one of those.
    windows: tuple[int, ...]
    # The start of the targets' names. Without one, the column `label` is learned.
    target: str = ''
    group: str = ''
    episode: str = ''
    # The repository that it needs a clone of.
    clone: str = ''
    # Whether `init` would find events. The peer, and so the comparison, scores samples.
    has_events: bool = False

    @property
    def roles(self) -> list[str]:
        """The options that tell `init` what to learn."""
        truth = ['--target', f'{self.target}*'] if self.target else ['--label', 'label']
        if self.has_events:
            truth += ['--set', "auto.background=''"]
        return [*truth, *(['--episode', self.episode] if self.episode else [])]


def _cut(table: pd.DataFrame, share: float) -> Tables:
    given = int(share * len(table))
    yield False, 'start', table[:given]
    yield True, 'end', table[given:]


def _joints(count: int, *quantities: str) -> list[str]:
    return [f'{name}{joint}' for name in quantities for joint in range(1, count + 1)]


def terrain() -> Tables:
    for folder in sorted(filter(Path.is_dir, public('borealtc').iterdir())):
        name = folder.name.lower()
        for number, path in enumerate(sorted(folder.glob('imu_*.csv'))):
            yield number % 3 == 2, f'{name}_{path.stem}', pd.read_csv(path).assign(label=name)


def wall() -> Tables:
    table = pd.read_csv(public('tables/wall_following.csv'))
    return _cut(table.rename(columns={'OUTPUT': 'label'}), 0.75)


def pump() -> Tables:
    for name in ('train', 'test'):
        table = pd.read_csv(public(f'hydraulic/{name}.csv'))
        yield name == 'test', name, table.rename(columns={'pump': 'label'})


def assembly() -> Tables:
    table = pd.read_csv(public('episodes/lp5.csv')).rename(columns={'outcome': 'label'})
    outside = table['episode'] % 3 == 0
    yield False, 'most', table[~outside]
    yield True, 'every_third', table[outside]


def car() -> Tables:
    for trip in ('17', '20', '21'):
        folder = CLONES / 'driverBehaviorDataset' / 'data' / trip
        linear, gyro = (
            pd.read_csv(folder / f'{name}_terra.csv') for name in ('aceleracaoLinear', 'giroscopio')
        )
        nanos = linear['uptimeNanos']
        table = pd.DataFrame({'time': (nanos - nanos[0]) / 1e9, 'label': 'calm'})
        for axis in 'xyz':
            table[f'accel_{axis}'] = linear[axis]
            table[f'gyro_{axis}'] = np.interp(nanos, gyro['uptimeNanos'], gyro[axis])
        for event, start, end in pd.read_csv(folder / 'groundTruth.csv').to_numpy():
            if event != 'evento_nao_agressivo':
                table.loc[table['time'].between(start, end), 'label'] = 'aggressive'
        yield trip == '21', f'trip{trip}', table


def _bearings(outside: bool, sizes: tuple[str, ...], loads: tuple[int, ...]) -> Tables:
    root = CLONES / 'CWRU-dataset' / '12k_Drive_End_Bearing_Fault_Data'
    rows = BEARING_HZ * BEARING_SECONDS
    for fault, label in (('IR', 'inner'), ('B', 'ball'), ('OR', 'outer')):
        for size, load in ((size, load) for size in sizes for load in loads):
            folder = root / fault / size
            # An outer race was measured in several positions. All sizes have that at 6 o'clock.
            (path,) = (folder / '@6' if (folder / '@6').exists() else folder).glob(f'*_{load}.mat')
            signal = next(own for key, own in loadmat(path).items() if key.endswith('DE_time'))
            columns = {'time': np.arange(rows) / BEARING_HZ, 'vibration': signal[:rows, 0]}
            yield outside, f'{label}_size{size}_{load}hp', pd.DataFrame({**columns, 'label': label})


def bearings() -> Tables:
    yield from _bearings(False, ('007', '021'), (0, 1))
    yield from _bearings(True, ('007', '021'), (3,))


def new_bearings() -> Tables:
    yield from _bearings(False, ('007', '021'), (0, 1))
    yield from _bearings(True, ('014',), (0, 1))


def mill() -> Tables:
    for number in range(1, 19):
        path = CLONES / 'cnc_milling_tool_wear' / 'data' / f'experiment_{number:02}.csv'
        table = pd.read_csv(path, index_col=0).drop(columns='Machining_Process')
        table = table.rename(columns={'tool_condition': 'label'})
        yield number in (3, 5, 9, 12, 14, 15), path.stem, table.assign(time=table.index / 10)


def ur10e() -> Tables:
    given = '05-20sec_8harm', '30sec_12harm', '50sec_12harm', '14harm50sec'
    names = ['time', *_joints(6, 'position', 'velocity', 'current')]
    for ending in (*given, '15harm50sec', '_free', 'ptp_10_points'):
        (path,) = (CLONES / 'dynamic_calibration' / 'dataset_ur10e').glob(f'*/*{ending}.csv')
        yield ending not in given, path.stem, pd.read_csv(path, names=names, usecols=range(19))


def dvrk() -> Tables:
    folder = CLONES / 'dvrk_dynamics_identification' / 'data' / 'mtm' / 'measured_trajectory'
    for name in ('one', 'two'):
        names = _joints(7, 'position', 'velocity', 'torque')
        table = pd.read_csv(folder / f'{name}_results.csv', names=names)
        yield name == 'two', name, table.assign(time=table.index / 200)


def panda() -> Tables:
    settings = {'inputs': [f'joint_states.{name}' for name in ('position', 'velocity', 'effort')]}
    wiring = wiring_for(Config({**settings, 'models': ['kmeans']}), ())
    bag = open_recording(public('bags/panda.db3'))
    rows = Rows.joined(list(read_rows(bag, wiring, settings, chunk=4096)))
    table = pd.DataFrame(rows.values, columns=_joints(7, 'position', 'velocity', 'torque'))
    return _cut(table.assign(time=rows.seconds), 0.7)


def sarcos() -> Tables:
    return _cut(pd.read_csv(public('tables/sarcos.csv')), 0.75)


JOBS = {
    'terrain': Job('terrain from the IMU; other drives', terrain, (50, 100, 170)),
    'wall': Job('wall following; the last quarter', wall, (1, 3, 9)),
    'pump': Job('pump leak; another pressure', pump, (60,), episode='cycle'),
    'assembly': Job('assembly faults; other episodes', assembly, (15,), episode='episode'),
    'car': Job(
        'aggressive driving, with events turned off; another trip',
        car,
        (25, 50, 85),
        clone='driverBehaviorDataset',
        has_events=True,
    ),
    'bearings': Job('bearings; another load', bearings, (256, 1024, 4096), clone='CWRU-dataset'),
    'ungrouped_bearings': Job(
        'bearings; other bearings', new_bearings, (256, 1024, 4096), clone='CWRU-dataset'
    ),
    'new_bearings': Job(
        'bearings, with `--group` by bearing; other bearings',
        new_bearings,
        (256, 1024, 4096),
        group=r'size\d+',
        clone='CWRU-dataset',
    ),
    'mill': Job('tool wear; other runs', mill, (1, 10, 40), clone='cnc_milling_tool_wear'),
    'ur10e': Job('UR10e; other motions', ur10e, (1, 5, 25), 'current', clone='dynamic_calibration'),
    'dvrk': Job(
        'dVRK; another motion', dvrk, (1, 5, 25), 'torque', clone='dvrk_dynamics_identification'
    ),
    'panda': Job('Panda; the last 30%', panda, (1, 5, 25), 'torque'),
    'sarcos': Job('SARCOS; the last quarter', sarcos, (1, 5, 25), 'torque'),
}


def tables_of(name: str) -> tuple[list[Path], list[Path]]:
    """Return the tables that are given, and those kept outside. They are written once."""
    folder = CACHE / 'forecast' / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            for outside, stem, table in JOBS[name].tables():
                side = Path(scratch, name, 'outside' if outside else 'given')
                side.mkdir(parents=True, exist_ok=True)
                table.to_csv(side / f'{stem}.csv', index=False, float_format='%.9g')
            Path(scratch, name).rename(folder)
    return sorted(folder.glob('given/*.csv')), sorted(folder.glob('outside/*.csv'))
