"""`python -m benchmarks.episodes`: the config that `init` gives, beside scikit-learn's forest."""

import csv
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

from benchmarks.commands import output_of, replayed
from benchmarks.data import print_table, public

NAMES = ['lp1', 'lp2', 'lp3', 'lp4', 'lp5']
# Its lines: the episode's number, six forces and torques, and the outcome.
Episode = list[list[str]]


def write(path: Path, header: Sequence[str], episodes: Iterable[Episode]) -> Path:
    with path.open('w', newline='', encoding='utf-8') as file:
        csv.writer(file).writerows([header, *(line for episode in episodes for line in episode)])
    return path


def statistics(episode: Episode) -> np.ndarray:
    x = np.array([line[1:-1] for line in episode], dtype=float)
    steps = np.abs(np.diff(x, axis=0))
    return np.concatenate([x.mean(0), x.std(0), x.min(0), x.max(0), steps.mean(0)])


def errors(name: str, folder: Path) -> tuple[float, float]:
    """Return the share of wrong answers over five folds: ours, and the forest's."""
    with public(f'episodes/{name}.csv').open(encoding='utf-8') as file:
        header, *lines = csv.reader(file)
    episodes = [list(own) for _, own in groupby(lines, key=lambda line: line[0])]
    x = np.array(list(map(statistics, episodes)))
    y = np.array([episode[0][-1] for episode in episodes])
    config, model = folder / 'robot.yaml', folder / 'model.npz'
    ours = forest = 0
    for taught, held in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        teach = write(folder / 'teach.csv', header, (episodes[n] for n in taught))
        test = write(folder / 'test.csv', header, (episodes[n] for n in held))
        config.write_text(output_of('init', teach), encoding='utf-8')
        replayed(config, teach, '--save', model)
        scores = replayed(config, test, '--load', model, '--frozen')
        ours += round(scores['accuracy'] * scores['scored'])
        peer = RandomForestClassifier(random_state=0).fit(x[taught], y[taught])
        forest += np.sum(peer.predict(x[held]) == y[held])
    return 1 - ours / len(y), 1 - forest / len(y)


def main() -> None:
    with TemporaryDirectory() as folder:
        results = np.array([errors(name, Path(folder)) for name in NAMES]).T
    rows = (
        [title, *(f'{error:.3f}' for error in (*own, own.mean()))]
        for title, own in zip(["`init`'s config", 'scikit-learn random forest'], results)
    )
    print_table(['share wrong', *NAMES, 'mean'], rows)


if __name__ == '__main__':
    main()
