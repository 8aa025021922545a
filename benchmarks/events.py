"""`python -m benchmarks.events`: events caught by `init`'s config, with no edit, on unseen data."""

import pandas as pd

from benchmarks.commands import output_of, replayed
from benchmarks.data import CACHE, DATA, chosen_parts, print_table
from benchmarks.outside_sets import CAR_SCORED, CAR_TAUGHT, Files
from robot_learning.simulation.robot import SimulatedRobot

FOLDER = CACHE / 'events'


def simulated() -> tuple[Files, Files]:
    """Give two drives over all five surfaces, with 12 bumps a minute."""
    for seed in range(2):
        drive = SimulatedRobot(bumps=12, seed=seed).drive(200)
        table = pd.DataFrame(drive.imu, drive.time, ['gx', 'gy', 'gz', 'ax', 'ay', 'az'])
        table['label'] = ['bump' if bump else 'normal' for bump in drive.bump]
        table.to_csv(FOLDER / f'drive{seed}.csv', index_label='time', float_format='%.6g')
    return Files(FOLDER, ['drive0.csv']), Files(FOLDER, ['drive1.csv'])


def bumps() -> tuple[Files, Files]:
    """Give the halves of the table."""
    table = Files(DATA.parent / 'faults' / 'learning')
    return table.only('bumps.csv', flags='--to 60'), table.only('bumps.csv', flags='--from 60')


SETS = {'car': lambda: (CAR_TAUGHT, CAR_SCORED), 'bumps': bumps, 'simulated': simulated}


def row(name: str) -> list[str]:
    (given, outside), config, model = SETS[name](), FOLDER / f'{name}.yaml', FOLDER / f'{name}.npz'
    if not given.paths:
        return [name, f'needs {given.folder}', '', '']
    config.write_text(output_of('init', *given.words), encoding='utf-8')
    model.unlink(missing_ok=True)
    output_of('replay', config, *given.words, '--save', model)
    scores = replayed(config, *outside.words, '--load', model, '--frozen')
    return [
        name,
        f'{scores["events_caught"]} of {scores["events"]}',
        f'{scores["false_events"]} ({scores["false_events_per_hour"]:.0f} an hour)',
        f'{scores["median_event_delay"] or 0:.2f} s',
    ]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_table(['set', 'caught', 'false', 'median delay'], map(row, chosen_parts(SETS)))


if __name__ == '__main__':
    main()
