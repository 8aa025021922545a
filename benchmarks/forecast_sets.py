"""Real jobs: the files that the commands are given, and those kept outside."""

import shlex
from typing import NamedTuple

from benchmarks import outside_sets as sets
from benchmarks.data import CACHE, DATA, public
from benchmarks.outside_sets import Files, bearings

FOLDER = CACHE / 'forecast'


class Job(NamedTuple):
    title: str
    given: Files
    outside: Files
    # The lengths in rows that the peer's windows try. With episodes, a window is one of those.
    windows: tuple[int, ...]
    # Without either, the flags or the folders give the classes.
    label: str = ''
    target: str = ''
    group: str = ''
    episode: str = ''
    # What the peer reads.
    inputs: tuple[str, ...] = ('*',)
    # What else `init` is told.
    flags: str = ''

    @property
    def roles(self) -> list[str]:
        """The options that tell `init` what to learn."""
        given = {'--label': self.label, '--target': self.target, '--episode': self.episode}
        words = [word for flag, value in given.items() if value for word in (flag, value)]
        return [*words, *shlex.split(self.flags)]


def _cut(name: str, seconds: float) -> tuple[Files, Files]:
    return Files(DATA, [name], f'--to {seconds}'), Files(DATA, [name], f'--from {seconds}')


def _terrain() -> tuple[Files, Files]:
    sides: tuple[list[str], list[str]] = [], []
    for folder in sorted(DATA.glob('borealtc/*/')):
        for number, path in enumerate(sorted(folder.glob('imu_*.csv'))):
            sides[number % 3 == 2].append(str(path.relative_to(DATA)))
    return Files(DATA, sides[0]), Files(DATA, sides[1])


def split_assembly() -> None:
    """Its episodes are in the order of their classes, so no stretch of it can be kept outside."""
    header, *lines = public('episodes/lp5.csv').read_text().splitlines(keepends=True)
    for name, is_outside in (('most', False), ('every_third', True)):
        own = (line for line in lines if (int(line.partition(',')[0]) % 3 == 0) is is_outside)
        (FOLDER / f'{name}.csv').write_text(''.join([header, *own]))


_BRIEFLY, _BEARING_WINDOWS = '--to 2', (256, 1024, 4096)
_BEARINGS = bearings(('007', '021'), '01', _BRIEFLY)
_NEW_BEARINGS = _BEARINGS, bearings(('014',), '01', _BRIEFLY), _BEARING_WINDOWS
# With a background, `init` would find events. The peer, and so the comparison, scores samples.
_NO_EVENTS = '--set "auto.background=\'\'"'

JOBS = {
    'terrain': Job('terrain from the IMU; other drives', *_terrain(), (50, 100, 170)),
    'wall': Job(
        'wall following; the last quarter',
        *_cut('tables/wall_following.csv', 4092),
        (1, 3, 9),
        label='OUTPUT',
    ),
    'pump': Job(
        'pump leak; another pressure',
        Files(DATA, ['hydraulic/train.csv']),
        Files(DATA, ['hydraulic/test.csv']),
        (60,),
        label='pump',
        episode='cycle',
    ),
    'assembly': Job(
        'assembly faults; other episodes',
        Files(FOLDER, ['most.csv']),
        Files(FOLDER, ['every_third.csv']),
        (15,),
        label='outcome',
        episode='episode',
    ),
    'car': Job(
        'aggressive driving, with events turned off; another trip',
        sets.CAR_TAUGHT,
        sets.CAR_SCORED,
        (25, 50, 85),
        flags=_NO_EVENTS,
    ),
    'bearings': Job(
        'bearings; another load',
        _BEARINGS,
        bearings(('007', '021'), '3', _BRIEFLY),
        _BEARING_WINDOWS,
    ),
    'ungrouped_bearings': Job('bearings; other bearings', *_NEW_BEARINGS),
    'new_bearings': Job(
        'bearings, with `--group` by bearing; other bearings', *_NEW_BEARINGS, group=r'/(0\d\d)/'
    ),
    'mill': Job(
        'tool wear; other runs',
        sets.MILL_TAUGHT,
        sets.MILL_SCORED,
        (1, 10, 40),
        label='tool_condition',
    ),
    'ur10e': Job(
        'UR10e; other motions', sets.UR10E_TAUGHT, sets.UR10E_HEALTHY, (1, 5, 25), target='current*'
    ),
    'dvrk': Job(
        'dVRK; another motion', sets.DVRK_TAUGHT, sets.DVRK_SCORED, (1, 5, 25), target='torque*'
    ),
    'panda': Job(
        'Panda; the last 30%',
        *_cut('bags/panda.db3', 16.94),
        (1, 5, 25),
        target='joint_states.effort',
        inputs=('joint_states.position', 'joint_states.velocity'),
    ),
    'sarcos': Job(
        'SARCOS; the last quarter', *_cut('tables/sarcos.csv', 3336), (1, 5, 25), target='torque*'
    ),
}
