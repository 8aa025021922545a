"""The evaluation protocols. Each is one pass in the recorded order, through the real engine."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import public, terrain_bags
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Samples
from robot_learning.config import Config
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline
from robot_learning.recordings import Recording, open_recording
from robot_learning.saving.state import clone

FOLDS = 5
WALL_FOLLOWING_TAUGHT_ROWS = 4092
PANDA_TAUGHT_SHARE = 0.7
Scores = dict[str, float]


class Outcome(NamedTuple):
    """A sample's features and truth, and what each model answered (None if nothing)."""

    row: np.ndarray
    truth: Any
    answers: list[Any]
    predictions: list[Prediction | None]


def play(
    config: Config,
    paths: Sequence[Path | Recording],
    pipeline: Pipeline | None = None,
    freeze_after_rows: int | None = None,
) -> tuple[Pipeline, list[Outcome]]:
    """Return the pipeline and the outcomes; with `freeze_after_rows`, only the frozen ones."""
    recordings = [open_recording(own) if isinstance(own, Path) else own for own in paths]
    replay = Replay(config, recordings, pipeline)
    engine, outcomes = replay.engine, []

    def observe(samples: Samples) -> None:
        truths = [own[0] for own in samples.labels] if config.labels else samples.targets.tolist()
        by_model = [answers.predictions() for answers in samples.answers]
        for row, truth, *predictions in zip(samples.rows, truths, *by_model):
            answers = [p and (p.label or p.values) for p in predictions]
            outcomes.append(Outcome(row, truth, answers, predictions))

    replay.observers.append(observe)
    if freeze_after_rows is None:
        replay.evaluate(finish=True)
        return replay.pipeline, outcomes
    # One unbroken stream, so that windows are full when the scoring begins.
    engine.begin()
    for block in replay.recordings[0].blocks(engine.wiring()):
        if engine.options.learning and engine.rows + len(block) > freeze_after_rows:
            taught, block = block.split(freeze_after_rows - engine.rows)
            engine.take(taught)
            replay.pipeline.finish()
            engine.configure(engine.config.changed({'learning': False}))
            outcomes.clear()
        engine.take(block)
    engine.finish()
    return replay.pipeline, outcomes


def terrain_folds(split: str) -> Iterator[tuple[list[Path], dict[str, Path]]]:
    """Give each fold's teaching bags, class after class, and its test bag for each class."""
    folder = terrain_bags(split)
    bags = sorted((folder / 'teach').iterdir(), key=lambda bag: (bag.name[2:], bag.name))
    for fold in range(FOLDS):
        held_out = [bag for bag in bags if bag.name.startswith(f'{fold}_')]
        tests = {bag.name[2:]: folder / 'test' / bag.name for bag in held_out}
        yield [bag for bag in bags if bag not in held_out], tests


def mean_recall(truths: Sequence[str], answers: Sequence[Any]) -> float:
    true, right = np.array(truths), np.array([a == t for a, t in zip(answers, truths)])
    return float(np.mean([right[true == name].mean() for name in set(truths)]))


def accuracy(truths: Sequence[str], answers: Sequence[Any]) -> float:
    return float(np.mean([answer == truth for answer, truth in zip(answers, truths)]))


def _errors(truths: Sequence[Any], answers: Sequence[Any]) -> np.ndarray:
    """A model that gives no answer yet is charged as if it had said 0."""
    nothing = np.zeros(len(truths[0]))
    return np.array([nothing if answer is None else answer for answer in answers]) - truths


def normalised_error(truths: Sequence[Any], answers: Sequence[Any]) -> float:
    return float(np.mean((_errors(truths, answers) ** 2).mean(axis=0) / np.var(truths, axis=0)))


def rmse(truths: Sequence[Any], answers: Sequence[Any]) -> float:
    return float(np.sqrt(np.mean(_errors(truths, answers) ** 2)))


def calibration_error(answers: list[Prediction], truths: np.ndarray) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of confidence."""
    confidences = np.array([answer.confidence for answer in answers])
    gaps = confidences - (np.array([answer.label for answer in answers]) == truths)
    bins = np.minimum(10 * confidences, 9).astype(int)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(truths))


def coverage(answers: list[Prediction], truths: np.ndarray) -> float:
    errors = np.array([answer.values for answer in answers]) - truths
    return float(np.mean(np.abs(errors) <= 2 * np.array([one.deviations for one in answers])))


def _honesty(outcomes: list[Outcome]) -> Scores:
    """How far the first model's probabilities or deviations can be believed."""
    answered = [outcome for outcome in outcomes if outcome.predictions[0]]
    answers: list[Any] = [outcome.predictions[0] for outcome in answered]
    truths = np.array([outcome.truth for outcome in answered])
    if truths.ndim == 1:
        return {'calibration error': calibration_error(answers, truths)}
    return {'share within two deviations': coverage(answers, truths)}


def _scored(config: Config, outcomes: list[Outcome], measure: Callable[..., float]) -> Scores:
    truths = [outcome.truth for outcome in outcomes]
    return {
        model.name: measure(truths, [outcome.answers[number] for outcome in outcomes])
        for number, model in enumerate(config.models)
        if model.label or model.targets
    }


def terrain(config: Config, split: str, *, honesty: bool = False) -> Scores:
    """Mean recall on held-out folds, pooled."""
    frozen, outcomes = config.changed({'learning': False}), []
    for teaching, tests in terrain_folds(split):
        pipeline = clone(play(config, teaching)[0])
        for name, bag in tests.items():
            outcomes += [one._replace(truth=name) for one in play(frozen, [bag], pipeline)[1]]
    return _scored(config, outcomes, mean_recall) | (_honesty(outcomes) if honesty else {})


def wall_following(config: Config) -> Scores:
    """Accuracy on the last quarter, frozen."""
    table = public('tables/wall_following.csv')
    return _scored(config, play(config, [table], None, WALL_FOLLOWING_TAUGHT_ROWS)[1], accuracy)


def sarcos(config: Config) -> Scores:
    """Predict, then learn: squared error over each torque's variance, averaged."""
    return _scored(config, play(config, [public('tables/sarcos.csv')])[1], normalised_error)


def panda_taught_rows() -> int:
    config = Config({'inputs': ['joint_states.position'], 'models': ['ppca'], 'learning': False})
    return int(PANDA_TAUGHT_SHARE * len(play(config, [public('bags/panda.db3')])[1]))


def panda(config: Config, *, honesty: bool = False) -> Scores:
    """RMSE in Nm on the last 30%, frozen."""
    outcomes = play(config, [public('bags/panda.db3')], None, panda_taught_rows())[1]
    return _scored(config, outcomes, rmse) | (_honesty(outcomes) if honesty else {})
