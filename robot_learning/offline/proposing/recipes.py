"""The stages that are worth trying on some rows, the likeliest first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robot_learning.features.joints import find_joints
from robot_learning.offline.rows import Rows

# At this rate and above, a sensor feels vibration, and single rows say little.
FAST_HZ = 20
WINDOW_SECONDS = 1.7
LEAST_WINDOW_ROWS, AMPLE_WINDOW_ROWS, SLOW_WINDOW_ROWS = 8, 36, 40
LEAST_WINDOWS = 5


@dataclass
class Recipe:
    title: str = 'no stage'
    reason: str = ''
    # The settings of each stage, in order.
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    # How many rows in a row a sample needs, and how many lie between one sample and the next.
    reach: int = 1
    stride: int = 1


def for_classes(recordings: Sequence[Rows], rate: float) -> list[Recipe]:
    # A window teaches only if one label covers it.
    runs = np.concatenate([_label_runs(rows) for rows in recordings])
    usual_run = float(np.median(np.repeat(runs, runs)))
    window = _window(recordings, rate, longest=usual_run / 3)
    if window is None:
        return [Recipe()]
    return [window, Recipe()] if rate >= FAST_HZ else [Recipe(), window]


def for_numbers(recordings: Sequence[Rows], rate: float, *, timed: bool) -> list[Recipe]:
    joints = find_joints(recordings[0].columns)
    if timed and any(joint.columns.keys() & {'position', 'velocity'} for joint in joints):
        reason = "Accelerations, friction and the sines of angles, on which an arm's torques rest."
        return [Recipe('arm', reason, {'arm': {}}, reach=16), Recipe()]
    recipes = [Recipe()]
    if timed and len(recordings[0].columns) <= 32:
        reason = 'The target follows the inputs with a delay, or follows their changes.'
        recipes.append(Recipe('lags', reason, {'lags': {'rows': [1, 3, 9]}}, reach=10))
    if rate >= FAST_HZ and (window := _window(recordings, rate, longest=rate / 2)):
        recipes.append(window)
    return recipes


def _label_runs(rows: Rows) -> np.ndarray:
    starts = np.flatnonzero(np.append(True, rows.labels[1:] != rows.labels[:-1]))
    return np.diff(starts, append=len(rows))[rows.labels[starts] != '']


def _window(recordings: Sequence[Rows], rate: float, *, longest: float) -> Recipe | None:
    """Return a window of at most that many rows, unless it would be too short to be of use."""
    wanted = max(WINDOW_SECONDS * rate, SLOW_WINDOW_ROWS if rate < FAST_HZ else 0)
    count = min(wanted, longest, sum(map(len, recordings)) / LEAST_WINDOWS)
    if count < LEAST_WINDOW_ROWS or count / rate > 300:
        return None
    seconds, width = float(f'{count / rate:.2g}'), len(recordings[0].columns)
    statistics = ['mean', 'log_deviation']
    if count < AMPLE_WINDOW_ROWS and width <= 100:
        statistics += ['min', 'max', 'steps', 'trend']
    elif width <= 16:
        statistics += ['bands', 'tapered_bands', 'shape', 'steps', 'correlations']
    elif width <= 48:
        statistics += ['bands', 'steps']
    every = float(f'{max(seconds / 8.5, 1 / rate):.1g}')
    settings = {'seconds': seconds, 'every': every, 'statistics': statistics}
    reason = 'Level and vibration over a stretch of time say more than one row does.'
    stride = max(round(every * rate), 1)
    return Recipe(f'a window of {seconds:g} s', reason, {'window': settings}, int(count), stride)
