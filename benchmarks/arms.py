"""`auto` behind `arm`, on motions that it was not taught.

python -m benchmarks.arms [ur10e] [dvrk] [panda] [sarcos] [bare]

`bare` leaves the stage out. The teaching is replayed as a robot would meet it, with every refit.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import protocols
from benchmarks.data import chosen_parts, print_table, public
from benchmarks.outside_sets import DVRK_SCORED, DVRK_TAUGHT, UR10E_HEALTHY, UR10E_TAUGHT, Files
from benchmarks.protocols import Outcome, coverage, normalised_error, play, rmse
from robot_learning.config import Config

MOTION = ['position*', 'velocity*']


def _settings(inputs: list[str], target: str, features: list[str]) -> dict[str, Any]:
    return {'inputs': inputs, 'targets': [target], 'features': features, 'models': ['auto']}


def other_motions(taught: Files, new: Files, settings: dict[str, Any]) -> list[Outcome]:
    if not taught.paths:
        return []
    pipeline = play(*taught.opened(settings))[0]
    return play(*new.opened({**settings, 'learning': False}), pipeline)[1]


def ur10e(features: list[str]) -> list[Outcome]:
    return other_motions(UR10E_TAUGHT, UR10E_HEALTHY, _settings(MOTION, 'current*', features))


def dvrk(features: list[str]) -> list[Outcome]:
    return other_motions(DVRK_TAUGHT, DVRK_SCORED, _settings(MOTION, 'torque*', features))


def panda(features: list[str]) -> list[Outcome]:
    inputs = ['joint_states.position', 'joint_states.velocity']
    config = Config(_settings(inputs, 'joint_states.effort', features))
    return play(config, [public('bags/panda.db3')], None, protocols.panda_taught_rows())[1]


def sarcos(features: list[str]) -> list[Outcome]:
    config = Config(_settings([*MOTION, 'acceleration*'], 'torque*', features))
    return play(config, [public('tables/sarcos.csv')])[1]


PARTS: dict[str, tuple[str, Callable[[list[str]], list[Outcome]], Callable[..., float]]] = {
    'ur10e': ('UR10e, three other motions, A', ur10e, rmse),
    'dvrk': ('dVRK, another motion, normalised', dvrk, normalised_error),
    'panda': ('Panda, the last 30%, Nm', panda, rmse),
    'sarcos': ('SARCOS, running, normalised', sarcos, normalised_error),
}


def row_of(part: str, features: list[str]) -> list[str]:
    (title, run, measure), start = PARTS[part], time.process_time()
    if not (outcomes := run(features)):
        return [title, 'no clone', '', '']
    error = measure([one.truth for one in outcomes], [one.answers[0] for one in outcomes])
    answered = [(one.predictions[0], one.truth) for one in outcomes if one.predictions[0]]
    covered = coverage([own for own, _ in answered], np.array([truth for _, truth in answered]))
    return [title, f'{error:.3g}', f'{covered:.1%}', f'{time.process_time() - start:.0f}']


def main() -> None:
    arms = [part for part in chosen_parts([*PARTS, 'bare']) if part in PARTS]
    features = [] if 'bare' in sys.argv else ['arm']
    header = ['', 'error', 'two deviations cover', 'CPU seconds']
    print_table(header, (row_of(part, features) for part in arms or PARTS))


if __name__ == '__main__':
    main()
