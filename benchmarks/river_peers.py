"""River's learners with their defaults, and the trivial baselines, under the same protocols."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from river import forest, linear_model, naive_bayes, preprocessing

from benchmarks import protocols
from benchmarks.data import public, shipped
from benchmarks.protocols import Outcome, Scores, play

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    'River GaussianNB': naive_bayes.GaussianNB,
    'River softmax': lambda: preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    'River AMF forest': lambda: forest.AMFClassifier(seed=0),
}
BASELINE = 'baseline: commonest class, or the mean'
# The forest takes too long on all the overlapping windows.
FOREST_STRIDE = 4


def _as_dict(row: np.ndarray) -> dict[int, float]:
    return dict(enumerate(row.tolist()))


def _samples(config: str, recording: Any, features: Sequence[str] = ()) -> list[Outcome]:
    """Return a config's inputs and truths, after the given stages."""
    changes = {'features': list(features), 'models': ['ppca'], 'learning': False}
    return play(shipped(config, changes), [recording])[1]


def _classified(name: str, taught: Sequence[Outcome], tested: Sequence[Outcome]) -> list[Any]:
    if name == BASELINE:
        return [Counter(one.truth for one in taught).most_common(1)[0][0]] * len(tested)
    learner = CLASSIFIERS[name]()
    for one in taught:
        learner.learn_one(_as_dict(one.row), one.truth)
    return [learner.predict_one(_as_dict(one.row)) for one in tested]


def terrain(split: str) -> Scores:
    """River has no windows, so it is given the features of ours."""
    folds = list(protocols.terrain_folds(split))
    bags = {bag for teaching, _ in folds for bag in teaching}
    windows = {bag.name: _samples('terrain', bag, ['window']) for bag in bags}
    scores = {}
    for name in (*CLASSIFIERS, BASELINE):
        truths, answers = [], []
        step = FOREST_STRIDE if 'forest' in name else 1
        for teaching, tests in folds:
            taught = [one for bag in teaching for one in windows[bag.name][::step]]
            tested = [one for bag in tests.values() for one in windows[bag.name][::step]]
            truths += [one.truth for one in tested]
            answers += _classified(name, taught, tested)
        scores[name] = protocols.mean_recall(truths, answers)
    return scores


def wall_following() -> Scores:
    samples = _samples('wall_following', public('tables/wall_following.csv'))
    split = protocols.WALL_FOLLOWING_TAUGHT_ROWS
    truths = [one.truth for one in samples[split:]]
    return {
        name: protocols.accuracy(truths, _classified(name, samples[:split], samples[split:]))
        for name in (*CLASSIFIERS, BASELINE)
    }


def _regressed(samples: Sequence[Outcome], taught: int) -> dict[str, list[Any]]:
    """Predict every sample, learning the first `taught` as it goes."""
    count = len(samples[0].truth)
    learners = [
        preprocessing.StandardScaler() | linear_model.LinearRegression() for _ in range(count)
    ]
    answers: dict[str, list[Any]] = {'River linear': [], BASELINE: []}
    total = np.zeros(count)
    for number, one in enumerate(samples):
        row = _as_dict(one.row)
        answers['River linear'].append([learner.predict_one(row) for learner in learners])
        answers[BASELINE].append(total / max(min(number, taught), 1))
        if number < taught:
            total = total + one.truth
            for learner, truth in zip(learners, one.truth):
                learner.learn_one(row, truth)
    return answers


def sarcos() -> Scores:
    samples = _samples('sarcos', public('tables/sarcos.csv'))
    truths, answers = [one.truth for one in samples], _regressed(samples, len(samples))
    return {name: protocols.normalised_error(truths, own) for name, own in answers.items()}


def panda() -> Scores:
    samples = _samples('arm_dynamics', public('bags/panda.db3'))
    split = protocols.panda_taught_rows()
    truths, answers = [one.truth for one in samples[split:]], _regressed(samples, split)
    return {name: protocols.rmse(truths, own[split:]) for name, own in answers.items()}
