"""`python -m benchmarks.two_commands`: `init`, then `replay --holdout 0.25`, with no edit.

scikit-learn is given the same split, and the same columns before any stage but a window.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import balanced_accuracy_score

from benchmarks.commands import output_of, replayed
from benchmarks.data import chosen_parts, print_table, public
from robot_learning.config.config_file import read_config
from robot_learning.offline.contents import contents_of
from robot_learning.offline.labels import LabelsFile
from robot_learning.offline.replay import Replay
from robot_learning.offline.splitting import Part, hold_out_ends
from robot_learning.recordings import open_recording

SHARE = 0.25
SETS = {
    'terrain': ('terrain from the IMU alone, mean recall', 'borealtc', '*/imu_*.csv'),
    'wall': ('wall following, mean recall', 'tables', 'wall_following.csv'),
    'panda': ('Panda, RMSE in Nm', 'bags', 'panda.db3'),
    'sarcos': ('SARCOS, RMSE in Nm', 'tables', 'sarcos.csv'),
}


def folders_as_labels(paths: Sequence[Path], labels: Path) -> Path:
    with labels.open('w', newline='', encoding='utf-8') as file:
        names = sorted({path.parent.name for path in paths})
        lines = ([name, '', '', name.lower()] for name in names)
        csv.writer(file).writerows([['recording', 'start', 'end', 'label'], *lines])
    return labels


def forest_score(config_path: Path, paths: Sequence[Path], labels: Path | None) -> float:
    config = read_config(config_path)
    stages = [name for name in config.options.features if name == 'window']
    stand_in = 'bayes' if config.labels else 'linear'
    config = config.changed({'features': stages, 'models': [stand_in], 'learning': False})
    recordings = list(map(open_recording, paths))
    if labels:
        recordings = list(map(LabelsFile.read(labels).attach, recordings))

    def samples(parts: Sequence[Part]) -> tuple[np.ndarray, np.ndarray]:
        replay, found = Replay(config, recordings), []
        replay.observers.append(found.append)
        replay.score(parts)
        rows = np.concatenate([each.rows for each in found])
        if config.labels:
            truths = np.array([own[0] or '' for each in found for own in each.labels])
            return rows[truths != ''], truths[truths != '']
        truths = np.concatenate([each.targets for each in found])
        known = np.isfinite(truths).all(axis=1)
        return rows[known], truths[known]

    wiring = Replay(config, recordings).engine.wiring()
    split = hold_out_ends(contents_of(recordings, wiring, config.models[0]), SHARE)
    taught, (x, y) = samples(split.taught), samples(split.held)
    if config.labels:
        answers = RandomForestClassifier(random_state=0).fit(*taught).predict(x)
        return float(balanced_accuracy_score(y, answers))
    errors = RandomForestRegressor(random_state=0).fit(*taught).predict(x) - y
    return float(np.sqrt(np.mean(errors**2)))


def row(name: str, folder: Path) -> list[str]:
    title, place, glob = SETS[name]
    paths = sorted(public(place).glob(glob))
    labels = folders_as_labels(paths, folder / 'labels.csv') if name == 'terrain' else None
    given = [*paths, *(['--labels', labels] if labels else [])]
    config, began = folder / 'robot.yaml', process_time()
    config.write_text(output_of('init', *given), encoding='utf-8')
    seconds = process_time() - began
    scores = replayed(config, *given, '--holdout', SHARE)
    key, layout = ('rmse', '.2f') if 'rmse' in scores else ('balanced_accuracy', '.1%')
    figures = scores[key], forest_score(config, paths, labels)
    return [title, *(format(figure, layout) for figure in figures), f'{seconds:.0f}']


def main() -> None:
    header = ['data', 'the two commands', 'scikit-learn random forest', '`init`, CPU seconds']
    with TemporaryDirectory() as folder:
        print_table(header, (row(name, Path(folder)) for name in chosen_parts(SETS)))


if __name__ == '__main__':
    main()
