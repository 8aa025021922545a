"""A recipe is some stages with the reason for them. These are the parts of the default grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

# At this rate and above, a sensor feels vibration, and single rows say little.
FAST_HZ = 20
ARM_SECONDS = (0, 0.05, 0.2)


class Statistics(NamedTuple):
    title: str
    names: list[str]
    reason: str = 'Level and vibration over a stretch of time say more than one row does.'
    complexity: float = 0.0
    bands: int = 8


_SPREAD = ['mean', 'log_deviation']
# The simplest come first.
STATISTICS = (
    Statistics('levels', [*_SPREAD, 'min', 'max']),
    Statistics('levels and steps', [*_SPREAD, 'min', 'max', 'steps', 'trend']),
    Statistics('vibration without levels', ['log_deviation', 'bands', 'shape', 'steps']),
    Statistics('bands', [*_SPREAD, 'bands', 'steps']),
    Statistics(
        'bands and shapes', [*_SPREAD, 'bands', 'tapered_bands', 'shape', 'steps', 'correlations']
    ),
    Statistics('fine bands', [*_SPREAD, 'tapered_bands', 'shape', 'steps'], bands=32),
)


@dataclass(frozen=True)
class Recipe:
    titles: Sequence[str] = ()
    reason: str = ''
    # The settings of each stage, in order.
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    # How many rows in a row a sample needs, how many lie between samples, and a sample's columns.
    reach: int = 1
    stride: int = 1
    width: int = 1
    complexity: float = 0.0
    # The input columns that it does without.
    without: Sequence[str] = ()
    # What a value that it reads costs, against the usual.
    reading_cost: float = 1.0
    # Further settings, each with its value and the reason for it.
    lines: Sequence[tuple[str, Any, str]] = ()

    @property
    def title(self) -> str:
        return ', '.join(self.titles) or 'no stage'

    def then(self, other: 'Recipe') -> 'Recipe':
        return replace(
            other,
            titles=[*self.titles, *other.titles],
            reason=f'{self.reason} {other.reason}'.strip(),
            stages={**self.stages, **other.stages},
            complexity=self.complexity + other.complexity,
            without=self.without,
        )


def lags_recipe(rows: list[int], width: int) -> Recipe:
    return Recipe(
        [f'{len(rows)} lags of up to {rows[-1]} rows'],
        'The truth follows the inputs with a delay, or follows their changes.',
        {'lags': {'rows': rows}},
        reach=rows[-1] + 1,
        width=width * (1 + len(rows)),
        complexity=1 + math.log2(len(rows)) / 2,
    )


def arm_recipe(seconds: float, rate: float, width: int, degrees: bool) -> Recipe:
    usual = seconds == ARM_SECONDS[1]
    settings: dict[str, Any] = {'degrees': True} if degrees else {}
    return Recipe(
        ['arm' if usual else f'arm with accelerations over {seconds:g} s'],
        "Accelerations, friction and the sines of angles, on which an arm's torques rest.",
        {'arm': settings if usual else {**settings, 'seconds': seconds}},
        reach=2 + math.ceil(2 * seconds * rate),
        width=3 * width,
        # Physics carries over to other motions, so it is the plain columns that must do better.
        complexity=-10 if usual else -9,
    )


def episode_recipe(parts: int, width: int) -> Recipe:
    return Recipe(
        [f'episodes in {parts} part{"s" * (parts > 1)}'],
        'Statistics of each episode, and its course in a few parts.',
        {'episode': {'parts': parts}},
        width=width * (6 + parts),
        complexity=math.log2(parts) / 2,
    )
