"""`auto` at its defaults, beside scikit-learn's forest and boosting on the same features.

python -m benchmarks.untuned [runs] [partitions] [wall_following] [sarcos] [panda] [ur3] [peers]

`peers` adds scikit-learn to the parts that are named.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble
from sklearn.multioutput import MultiOutputRegressor

from benchmarks import protocols
from benchmarks.data import chosen_parts, print_table, public, shipped
from benchmarks.protocols import accuracy, calibration_error, coverage, mean_recall, play, rmse
from robot_learning.config import Config
from robot_learning.models.base import Prediction
from robot_learning.pipeline import Pipeline

# Neighbouring terrain windows share 88% of their rows. The peers get every third, to save time.
PEER_STRIDE = 3
TAUGHT_SHARE = 0.7


class Split(NamedTuple):
    columns: list[str]
    taught_rows: np.ndarray
    taught_truths: np.ndarray
    rows: np.ndarray
    truths: np.ndarray
    # For terrain: the bags that the two sides come from.
    bags: Sequence[list[Path]] = ()


def features(config: Config, path: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the names, rows and truths that the config's stages give for a recording."""
    model = 'bayes' if config.labels else 'linear'
    pipeline, outcomes = play(config.changed({'models': [model], 'learning': False}), [path])
    outcomes = [one for one in outcomes if one.truth is not None]
    rows, truths = [one.row for one in outcomes], [one.truth for one in outcomes]
    return pipeline.chain.names, np.array(rows), np.array(truths)


def cut(config: Config, path: Path, taught: int | None = None) -> Split:
    columns, rows, truths = features(config, path)
    if config.targets:
        whole = np.isfinite(truths).all(axis=1)
        rows, truths = rows[whole], truths[whole]
    taught = taught or int(TAUGHT_SHARE * len(rows))
    return Split(columns, rows[:taught], truths[:taught], rows[taught:], truths[taught:])


def terrain_splits(split: str) -> Iterator[Split]:
    """A fold's test bags have the rows of its teaching bags, so each bag is read only once."""
    config, bags = shipped('terrain_auto'), {}
    for teaching, _ in protocols.terrain_folds(split):
        for bag in teaching:
            if bag not in bags:
                bags[bag] = features(config, bag)
    for teaching, _ in protocols.terrain_folds(split):
        sides = teaching, [bag for bag in bags if bag not in teaching]
        parts = [np.concatenate([bags[b][n] for b in side]) for side in sides for n in (1, 2)]
        yield Split(bags[teaching[0]][0], *parts, sides)


def pipeline_for(split: Split) -> Pipeline:
    settings = {'inputs': split.columns, 'models': ['auto']}
    if split.truths.ndim == 1:
        return Pipeline({**settings, 'label': 'truth'})
    return Pipeline({**settings, 'targets': [f'target{n}' for n in range(split.truths.shape[1])]})


def frozen_answers(split: Split) -> list[Prediction]:
    pipeline = pipeline_for(split)
    truths = {'labels' if split.truths.ndim == 1 else 'targets': split.taught_truths}
    pipeline.step_many(split.taught_rows, **truths)
    pipeline.finish()
    return [answers['auto'] for answers in pipeline.predict_many(split.rows)]


def replayed_answers(split: Split) -> list[Any]:
    config, (teaching, tests) = shipped('terrain_auto'), split.bags
    outcomes = play(config.changed({'learning': False}), tests, play(config, teaching)[0])[1]
    return [one.predictions[0] for one in outcomes if one.truth is not None]


def peer_answers(splits: list[Split], stride: int = 1) -> Iterator[list[Any]]:
    """Give the answers of the forest, and then those of boosting."""
    if splits[0].truths.ndim == 1:
        peers = [
            ensemble.RandomForestClassifier(random_state=0),
            ensemble.HistGradientBoostingClassifier(random_state=0),
        ]
    else:
        peers = [
            ensemble.RandomForestRegressor(random_state=0),
            MultiOutputRegressor(ensemble.HistGradientBoostingRegressor(random_state=0)),
        ]
    for peer in peers:
        answers = []
        for split in splits:
            peer.fit(split.taught_rows[::stride], split.taught_truths[::stride])
            answers += list(peer.predict(split.rows).reshape(split.truths.shape))
        yield answers


def judged(
    splits: list[Split],
    measure: Callable[..., float],
    peers: bool,
    answering: Callable[[Split], list[Any]] = frozen_answers,
    stride: int = 1,
) -> list[str]:
    truths = np.concatenate([split.truths for split in splits])
    answers = [answer for split in splits for answer in answering(split)]
    if truths.ndim == 1:
        form, honesty = '.1%', f'calibration error {calibration_error(answers, truths):.3f}'
    else:
        form, honesty = '.3f', f'±2 deviations cover {coverage(answers, truths):.0%}'
    ours = format(measure(truths, [one.label or one.values for one in answers]), form)
    theirs = peer_answers(splits, stride) if peers else ()
    return [ours, honesty, *(format(measure(truths, each), form) for each in theirs)]


def terrain(split: str, peers: bool) -> list[str]:
    splits = list(terrain_splits(split))
    return judged(splits, mean_recall, peers, replayed_answers, PEER_STRIDE)


def wall_following(peers: bool) -> list[str]:
    config = Config({'inputs': ['S*'], 'label': 'OUTPUT', 'models': ['auto']})
    split = cut(config, public('tables/wall_following.csv'), protocols.WALL_FOLLOWING_TAUGHT_ROWS)
    return judged([split], accuracy, peers)


def sarcos(peers: bool) -> list[str]:
    """A running score, which a batch learner does not have."""
    inputs = ['position*', 'velocity*', 'acceleration*']
    config = Config({'inputs': inputs, 'targets': ['torque*'], 'models': ['auto']})
    return [f'{protocols.sarcos(config)["auto"]:.4f}', '', *([''] * 2 if peers else [])]


def panda() -> tuple[Split, Callable[..., float]]:
    inputs, targets = ['joint_states.position', 'joint_states.velocity'], ['joint_states.effort']
    config = Config({'inputs': inputs, 'targets': targets, 'models': ['auto']})
    return cut(config, public('bags/panda.db3')), rmse


def ur3() -> tuple[Split, Callable[..., float]]:
    """Squared error over each current's variance in the whole table."""
    settings = {'inputs': ['Temperature*', 'Speed*'], 'targets': ['Current*'], 'models': ['auto']}
    split = cut(Config(settings), public('tables/ur3_cobotops.csv'))
    variances = np.vstack((split.taught_truths, split.truths)).var(axis=0)

    def measure(truths: np.ndarray, answers: list[Any]) -> float:
        return float(np.mean(np.square(np.array(answers) - truths) / variances))

    return split, measure


def arm(split: Split, measure: Callable[..., float], peers: bool) -> list[str]:
    return judged([split], measure, peers)


PARTS: dict[str, tuple[str, Callable[[bool], list[str]]]] = {
    'runs': ('terrain, whole runs', lambda peers: terrain('runs', peers)),
    'partitions': ('terrain, partitions', lambda peers: terrain('partitions', peers)),
    'wall_following': ('wall following', wall_following),
    'sarcos': ('SARCOS, running', sarcos),
    'panda': ('Panda, Nm', lambda peers: arm(*panda(), peers)),
    'ur3': ('UR3 currents', lambda peers: arm(*ur3(), peers)),
}


def main() -> None:
    parts = chosen_parts([*PARTS, 'peers'])
    peers = 'peers' in parts
    work = [PARTS[part] for part in parts if part in PARTS] or PARTS.values()
    header = ['', '`auto`', 'its honesty', *(['forest', 'boosting'] if peers else [])]
    print_table(header, ([title, *run(peers)] for title, run in work))


if __name__ == '__main__':
    main()
