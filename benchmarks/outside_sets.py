"""The sets that are read from clones of their repositories, as published: files and flags."""

import os
import shlex
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.data import ROOT
from robot_learning.cli import common
from robot_learning.cli.reading import Reading
from robot_learning.config import Config, flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.recordings import Recording

CLONES = Path(os.environ.get('ROBOT_LEARNING_CLONES', ROOT / 'build' / 'clones'))


class Files(NamedTuple):
    """Globs below a folder, in their order, and the flags that every command needs for them."""

    folder: Path
    globs: Sequence[str] = ()
    flags: str = ''

    def only(self, *globs: str, flags: str = '') -> 'Files':
        return Files(self.folder, globs, f'{self.flags} {flags}')

    @property
    def paths(self) -> list[Path]:
        return [path for glob in self.globs for path in sorted(self.folder.glob(glob))]

    @property
    def words(self) -> list[str]:
        """The arguments for `init`, `replay`, `tune` or `compare`."""
        return [*map(str, self.paths), *shlex.split(self.flags)]

    def opened(self, settings: dict[str, Any]) -> tuple[Config, list[Recording]]:
        """Return a config of those settings and the flags', and the recordings for it."""
        parser = ArgumentParser()
        for add in (common.add_recordings, common.add_overrides, common.add_stretch):
            add(parser)
        arguments = parser.parse_args(self.words)
        config = Config({**settings, **flatten(dict(map(parse_assignment, arguments.set)))})
        return Reading(arguments, arguments.recordings).for_config(config)


UR10E = Files(
    CLONES / 'dynamic_calibration' / 'dataset_ur10e',
    flags='--columns time,position1..6,velocity1..6,current1..6',
)
UR10E_TAUGHT = UR10E.only(
    '*/*05-20sec_8harm.csv', '*/*30sec_12harm.csv', '*/*50sec_12harm.csv', '*/*14harm50sec.csv'
)
UR10E_HEALTHY = UR10E.only('*/*15harm50sec.csv', '*/*_free.csv', '*/*ptp_10_points.csv')
UR10E_LOADED = UR10E.only('*/*14harm50secLoad.csv', '*/*load_2600.csv')
UR10E_PUSHED = UR10E.only('collision/*.csv')

DVRK = Files(
    CLONES / 'dvrk_dynamics_identification' / 'data' / 'mtm' / 'measured_trajectory',
    flags='--columns position1..7,velocity1..7,torque1..7 --rate 200',
)
DVRK_TAUGHT, DVRK_SCORED = DVRK.only('one_results.csv'), DVRK.only('two_results.csv')

CAR = Files(
    CLONES / 'driverBehaviorDataset' / 'data',
    flags='--labels groundTruth.csv --background calm '
    "--relabel evento_nao_agressivo=calm --relabel '*=aggressive'",
)
CAR_TAUGHT, CAR_SCORED = (
    CAR.only(*(f'{trip}/{name}_*' for trip in trips for name in ('aceleracaoLinear', 'giroscopio')))
    for trips in ((17, 20), (21,))
)

# The first variable of each file is the accelerometer at the drive end.
BEARINGS = Files(
    CLONES / 'CWRU-dataset' / '12k_Drive_End_Bearing_Fault_Data',
    flags="--columns vibration --rate 12000 --labels-from '/(IR|B|OR)/'",
)


def bearings(sizes: Sequence[str], loads: str, flags: str = '') -> Files:
    """Take sizes such as '007', and loads in horsepower such as '01'."""
    # An outer race was measured in several positions. All sizes have that at 6 o'clock.
    folders = [f'{fault}/{size}' for fault in ('IR', 'B') for size in sizes]
    folders += [f'OR/{size}' + '/@6' * (size != '014') for size in sizes]
    return BEARINGS.only(*(f'{folder}/*_[{loads}].mat' for folder in folders), flags=flags)


MILL = Files(CLONES / 'cnc_milling_tool_wear' / 'data', ['experiment_*.csv'], '--rate 10')
_SCORED_RUNS = (3, 5, 9, 12, 14, 15)
MILL_TAUGHT, MILL_SCORED = (
    MILL.only(*(f'experiment_{n:02}.csv' for n in range(1, 19) if (n in _SCORED_RUNS) is scored))
    for scored in (False, True)
)
