"""`python -m benchmarks.pictures [FOLDER...]`: `init`'s config and others, beside scikit-learn.

A folder has `teach` and `test`, each with a folder for each class. The default is the public two.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.commands import output_of
from benchmarks.data import print_table, public
from robot_learning import Pipeline
from robot_learning.pictures.eye import Frame
from robot_learning.pictures.store import RememberingEye
from robot_learning.stream.wiring import Sight

# Pictures a class. 0 is all of them.
COUNTS = (5, 20, 0)
# The stages and the model of each other pipeline, all at their defaults.
CHAINS = (('scale', 'logistic'), ('scale', 'pca', 'bayes'))


def spread_over(folder: Path, count: int) -> list[Path]:
    chosen = []
    for own in sorted(folder.iterdir()):
        files = sorted(own.iterdir())
        places = np.linspace(0, len(files) - 1, count or len(files)).round().astype(int)
        chosen += [files[place] for place in places]
    return chosen


def encoded(files: list[Path]) -> tuple[np.ndarray, list[str]]:
    eye = RememberingEye(Sight())
    rows = [eye.encode(Frame(file.read_bytes())) for file in files]
    return np.array(rows), [file.parent.name for file in files]


def recall_of_init(taught: list[Path], test: Path) -> float:
    with TemporaryDirectory() as name:
        teach, config, model = (Path(name, part) for part in ('teach', 'robot.yaml', 'model.npz'))
        for file in taught:
            (teach / file.parent.name).mkdir(parents=True, exist_ok=True)
            (teach / file.parent.name / file.name).symlink_to(file.resolve())
        config.write_text(output_of('init', teach), encoding='utf-8')
        output_of('replay', config, teach, '--save', model)
        text = output_of('replay', config, test, '--load', model, '--frozen', '--json')
    (scores,) = json.loads(text)['models'].values()
    return float(np.mean(list(scores['recall'].values())))


def answers_of(chain: Sequence[str], rows: np.ndarray, labels: list[str], asked: np.ndarray) -> Any:
    """The rows come class after class, as a person teaches."""
    *stages, model = chain
    inputs = [f'x{number}' for number in range(rows.shape[1])]
    pipeline = Pipeline({'inputs': inputs, 'label': 'kind', 'features': stages, 'models': [model]})
    pipeline.step_many(rows, labels=labels)
    pipeline.finish()
    return [label or '' for label in pipeline.predict_many(asked).columns[model]['label']]


def recalls(pictures: Path, count: int) -> list[float]:
    """Return the mean recall of `init`'s config, of each chain, and of scikit-learn."""
    files = spread_over(pictures / 'teach', count)
    taught, (asked, truths) = encoded(files), encoded(spread_over(pictures / 'test', 0))
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(*taught)
    answers = [*(answers_of(chain, *taught, asked) for chain in CHAINS), peer.predict(asked)]
    others = (balanced_accuracy_score(truths, own) for own in answers)
    return [recall_of_init(files, pictures / 'test'), *others]


def main() -> None:
    folders = list(map(Path, sys.argv[1:])) or [public('images/robocup'), public('images/hands')]
    rows = (
        [f'{folder.name}, {title}', *(f'{recall:.1%}' for recall in own)]
        for folder in folders
        for title, own in zip(
            ["`init`'s config", *map(' + '.join, CHAINS), 'scikit-learn logistic'],
            zip(*(recalls(folder, count) for count in COUNTS)),
        )
    )
    print_table(['mean recall', '5 a class', '20', 'all'], rows)


if __name__ == '__main__':
    main()
