"""`python -m benchmarks.pictures [FOLDER...]`: the config that `init` gives, beside scikit-learn.

A folder has `teach` and `test`, each with a folder for each class. The default is the public two.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.commands import output_of
from benchmarks.data import print_table, public
from robot_learning.pictures.eye import Frame
from robot_learning.pictures.store import RememberingEye
from robot_learning.stream.wiring import Sight

# Pictures a class. 0 is all of them.
COUNTS = (5, 20, 0)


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


def recalls(pictures: Path, count: int) -> tuple[float, float]:
    """Return our mean recall, and that of scikit-learn on the same numbers."""
    taught = spread_over(pictures / 'teach', count)
    with TemporaryDirectory() as name:
        teach, config, model = (Path(name, part) for part in ('teach', 'robot.yaml', 'model.npz'))
        for file in taught:
            (teach / file.parent.name).mkdir(parents=True, exist_ok=True)
            (teach / file.parent.name / file.name).symlink_to(file.resolve())
        config.write_text(output_of('init', teach), encoding='utf-8')
        output_of('replay', config, teach, '--save', model)
        text = output_of('replay', config, pictures / 'test', '--load', model, '--frozen', '--json')
    (scores,) = json.loads(text)['models'].values()
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(*encoded(taught))
    rows, labels = encoded(spread_over(pictures / 'test', 0))
    ours = np.mean(list(scores['recall'].values()))
    return float(ours), balanced_accuracy_score(labels, peer.predict(rows))


def main() -> None:
    folders = list(map(Path, sys.argv[1:])) or [public('images/robocup'), public('images/hands')]
    rows = (
        [f'{folder.name}, {title}', *(f'{recall:.1%}' for recall in own)]
        for folder in folders
        for title, own in zip(
            ["`init`'s config", 'scikit-learn logistic'],
            zip(*(recalls(folder, count) for count in COUNTS)),
        )
    )
    print_table(['mean recall', '5 a class', '20', 'all'], rows)


if __name__ == '__main__':
    main()
