"""`python -m benchmarks.modes`: what `init --modes` finds with no edit, against known states."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import output_of
from benchmarks.data import CACHE, DATA, chosen_parts, print_table
from benchmarks.outside_sets import MILL

FOLDER = CACHE / 'modes'
MILL_HZ = 10
HEADER = ['set', 'clusters', 'changes a minute', 'steady', 'purity', 'commonest state', 'NMI']


def found_in(name: str, taught: Sequence[Path], *flags: object) -> tuple[Path, Path]:
    config, model = FOLDER / f'{name}.yaml', FOLDER / f'{name}.npz'
    config.write_text(output_of('init', '--modes', *taught, *flags), encoding='utf-8')
    model.unlink(missing_ok=True)
    output_of('replay', config, *taught, '--save', model)
    return config, model


def watched(config: Path, model: Path, tables: Sequence[Path]) -> tuple[pd.DataFrame, list[str]]:
    """Return the frozen model's answers, and how often they change."""
    out = FOLDER / 'answers.csv'
    text = output_of('replay', config, *tables, '--load', model, '--frozen', '--out', out, '--json')
    scores = json.loads(text)['models']['gmm']
    rates = [f'{scores[f"{key}_changes_per_minute"]:.2f}' for key in ('cluster', 'steady_cluster')]
    return pd.read_csv(out), [str(len(scores['modes'])), *rates]


def agreement(clusters: pd.Series, states: Sequence[object]) -> list[str]:
    """Purity is the share of samples whose state is the commonest one of their cluster."""
    shares = pd.crosstab(clusters.to_numpy(), np.asarray(states), normalize=True).to_numpy()

    def entropy(own: np.ndarray) -> float:
        return float(-(own[own > 0] * np.log(own[own > 0])).sum())

    apart = entropy(shares.sum(axis=0)) + entropy(shares.sum(axis=1))
    information = 2 * (apart - entropy(shares)) / apart
    purity, commonest = shares.max(axis=1).sum(), shares.sum(axis=0).max()
    return [f'{purity:.1%}', f'{commonest:.1%}', f'{information:.2f}']


def hydraulic() -> list[list[str]]:
    if not (folder := DATA / 'hydraulic').exists():
        return [['hydraulic rig', f'needs {folder}']]
    files, rows = found_in('hydraulic', [folder / 'train.csv']), []
    coolers = pd.read_csv(folder / 'profile.csv')['cooler'].to_numpy()
    for part in ('train', 'test'):
        answers, counts = watched(*files, [folder / f'{part}.csv'])
        states = coolers[answers['time'].to_numpy(int) // 60]
        figures = agreement(answers['gmm.steady_cluster'], states)
        rows.append([f'hydraulic rig, `{part}`', *counts, *figures])
    return rows


def taught_the_states(tables: Sequence[Path]) -> list[str]:
    """How far the sensors show the states at all: a forest is taught every other run.

    A random split of the rows scores far higher, but only by recognising each row's neighbours.
    """
    from sklearn.ensemble import ExtraTreesClassifier

    taught, scored = (pd.concat(map(pd.read_csv, tables[first::2])) for first in (0, 1))
    sensors = [name for name in taught if name[:3] in ('X1_', 'Y1_', 'Z1_', 'S1_')]
    forest = ExtraTreesClassifier(30, min_samples_leaf=5, random_state=0)
    forest.fit(taught[sensors], taught['Machining_Process'])
    return agreement(pd.Series(forest.predict(scored[sensors])), scored['Machining_Process'])


def mill() -> list[list[str]]:
    if not (tables := MILL.paths):
        return [['CNC mill', f'needs {MILL.folder}']]
    answers, counts = watched(*found_in('mill', tables, '--rate', MILL_HZ), tables)
    processes = {path.name: pd.read_csv(path)['Machining_Process'].tolist() for path in tables}
    places = zip(answers['recording'], (answers['time'] * MILL_HZ).round().astype(int))
    states = pd.Series([processes[name][row].capitalize() for name, row in places])
    clusters = answers['gmm.steady_cluster']
    return [
        ['CNC mill', *counts, *agreement(clusters, states)],
        ['CNC mill, taught the states', '', '', '', *taught_the_states(tables)],
    ]


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {'hydraulic': hydraulic, 'mill': mill}
    print_table(HEADER, (row for name in chosen_parts(parts) for row in parts[name]()))


if __name__ == '__main__':
    main()
