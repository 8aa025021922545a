"""`python -m benchmarks.events`: events caught by `init`'s config, with no edit, on unseen data."""

from pathlib import Path

import pandas as pd

from benchmarks.commands import output_of, replayed
from benchmarks.data import CACHE, chosen_parts, print_table
from benchmarks.forecast_sets import CLONES, JOBS, tables_of
from robot_learning.simulation.robot import SimulatedRobot

FOLDER = CACHE / 'events'


def simulated() -> tuple[list[Path], list[Path]]:
    """Give two drives over all five surfaces, with 12 bumps a minute."""
    paths = [FOLDER / f'drive{seed}.csv' for seed in range(2)]
    for seed, path in enumerate(paths):
        drive = SimulatedRobot(bumps=12, seed=seed).drive(200)
        table = pd.DataFrame(drive.imu, drive.time, ['gx', 'gy', 'gz', 'ax', 'ay', 'az'])
        table['label'] = ['bump' if bump else 'normal' for bump in drive.bump]
        table.to_csv(path, index_label='time', float_format='%.6g')
    return paths[:1], paths[1:]


SETS = {'car': lambda: tables_of('car'), 'simulated': simulated}


def row(name: str) -> list[str]:
    if name == 'car' and not (CLONES / JOBS[name].clone).exists():
        return [name, f'needs a clone of {JOBS[name].clone}', '', '']
    (given, outside), config, model = SETS[name](), FOLDER / f'{name}.yaml', FOLDER / f'{name}.npz'
    config.write_text(output_of('init', *given), encoding='utf-8')
    model.unlink(missing_ok=True)
    output_of('replay', config, *given, '--save', model)
    scores = replayed(config, *outside, '--load', model, '--frozen')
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
