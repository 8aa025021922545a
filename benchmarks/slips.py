"""Slips and bad peers on real robots' data: `python -m benchmarks.slips [terrain] [arms]`."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import untuned
from benchmarks.data import chosen_parts, print_table
from benchmarks.fleet_network import Network
from benchmarks.protocols import mean_recall
from benchmarks.untuned import Split
from robot_learning.fleet.member import Member
from robot_learning.pipeline import Pipeline
from robot_learning.saving.state import clone

# Eleven minutes of windows.
LEFT_ON = 3300
FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    'none': lambda targets: np.nan * targets,
    'healthy': lambda targets: targets,
    'a thousand times': lambda targets: 1000 * targets,
    'dead': np.zeros_like,
}


def terrain(hold_back: bool) -> list[str]:
    """Teach class after class. Then leave `ASPHALT` on over the snow that was taught."""
    truths: list[str] = []
    answers: list[list[str]] = [[], []]
    for split in untuned.terrain_splits('runs'):
        settings = {'label': 'truth', 'models': ['logistic'], 'options': {'hold_back': hold_back}}
        pipeline = Pipeline({'inputs': split.columns, **settings})
        snow = split.taught_rows[split.taught_truths == 'SNOW'][:LEFT_ON]
        lessons = (split.taught_rows, split.taught_truths), (snow, ['ASPHALT'] * len(snow))
        for (rows, labels), own in zip(lessons, answers):
            pipeline.step_many(rows, labels=labels)
            own += clone(pipeline).predict_many(split.rows).columns['logistic']['label']
        truths += split.truths.tolist()
    on_snow = np.array(truths) == 'SNOW'
    figures = [
        (mean_recall(truths, own), np.mean(np.array(own)[on_snow] == 'SNOW')) for own in answers
    ]
    return [f'{figure:.1%}' for figure in np.ravel(figures)]


def with_peer(split: Split, fault: Callable[[np.ndarray], np.ndarray], hold_back: bool) -> str:
    """One robot is taught every other stretch of the recording, and its peer the rest."""
    targets = [f'target{n}' for n in range(split.truths.shape[1])]
    settings = {'inputs': split.columns, 'targets': targets, 'options': {'hold_back': hold_back}}
    network, pipelines = Network(0), []
    stretches = np.array_split(np.arange(len(split.taught_rows)), 8)
    halves = np.concatenate(stretches[::2]), np.concatenate(stretches[1::2])
    for run, (half, change) in enumerate(zip(halves, (FAULTS['healthy'], fault)), 1):
        pipeline = Pipeline({**settings, 'models': ['linear'], 'linear': {'solver': 'rls'}})
        network.add(Member(f'robot{run}', run, pipeline))
        pipeline.step_many(split.taught_rows[half], targets=change(split.taught_truths[half]))
        pipelines.append(pipeline)
    network.run(60)
    values = pipelines[0].predict_many(split.rows).columns['linear']['values']
    error = np.sqrt(np.mean((np.array(values) - split.truths) ** 2))
    return f'{error:.3g}' + ', named' * bool(pipelines[0].held_back())


def arms() -> Iterator[list[str]]:
    for title, arm in ('Panda, Nm', untuned.panda), ('UR3, A', untuned.ur3):
        split = arm()[0]
        for name, fault in FAULTS.items():
            yield [title, name, *(with_peer(split, fault, held) for held in (True, False))]


def main() -> None:
    parts = chosen_parts(['terrain', 'arms'])
    if 'terrain' in parts:
        header = ['hold_back', 'mean recall', 'snow', 'mean recall after', 'snow after']
        print_table(header, ([str(held).lower(), *terrain(held)] for held in (True, False)))
    if 'arms' in parts:
        print_table(['error', "the peer's targets", 'held back', 'hold_back: false'], arms())


if __name__ == '__main__':
    main()
