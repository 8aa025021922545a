"""The default grid: the recipes that are worth trying on some rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robot_learning.features.magnitude import find_vectors
from robot_learning.features.window_statistics import WindowStatistics
from robot_learning.limits import WINDOW_SECONDS as LONGEST_SECONDS
from robot_learning.numerics.dynamics import look_like_degrees
from robot_learning.numerics.joints import find_joints
from robot_learning.offline.proposing.recipes import (
    ARM_SECONDS,
    FAST_HZ,
    STATISTICS,
    Recipe,
    arm_recipe,
    episode_recipe,
    lags_recipe,
)
from robot_learning.offline.proposing.sound import (
    CEPSTRA,
    ENVELOPE,
    LEVELS,
    MEL,
    SOUND_STATISTICS,
    Sound,
)
from robot_learning.offline.rows import Rows
from robot_learning.offline.tuning.climbing import Axis, Point

USUAL_SECONDS, USUAL_SLOW_ROWS, USUAL_SECONDS_FOR_NUMBERS = 1.7, 40, 0.5
# Each length is at least this many times the one before, with at most so many below the usual.
LENGTH_STEP, SHORTER_LENGTHS, LEAST_ROWS = 2.5, 5, 3
SAMPLES_IN_A_WINDOW = 8.5
# Windows overlap less, down to a half, where that still gives ample samples within these seconds.
AMPLE_SAMPLES, FASTEST, SLOWEST = 8000, 0.02, 0.1
# A window must fit into an event. One of few rows takes any passing spike for one.
SHARES_OF_AN_EVENT, EVENT_ROWS = (0.15, 0.3), 8
# Below these seconds, a window has too few frames, or too coarse a spectrum of its envelope.
LEAST_SECONDS, LEAST_ENVELOPE_SECONDS = 0.05, 0.5
MOST_COLUMNS = 640
LAGS: Sequence[list[int]] = ([], [1, 2, 3], [1, 3, 9], list(range(1, 13)), [2, 4, 8, 16, 32, 64])
SEARCHED_STAGES = {'window', 'lags', 'arm'}
PARTS, SOUND_PARTS = (1, 2, 4, 8, 16, 32), 8
# A set is started from if it gives at most this many columns.
USUAL_STATISTICS, USUAL_COLUMNS = (4, 3, 1), 560


class Choice(NamedTuple):
    """A point of the grid. The axes are settled in this order, and 0 is mostly none."""

    fewer_inputs: int = 0
    length: int = 0
    statistics: int = 0
    lags: int = 0
    arm: int = 0
    parts: int = 0
    magnitude: int = 0


class Menu:
    """The recipes for some rows. One that lacks a stage which the user has `fixed` is not offered.

    `room` is the rows in the usual held-out stretch. A `rate` of 0 rules out looking back.
    """

    def __init__(
        self,
        recordings: Sequence[Rows],
        doubted: Sequence[str],
        fixed: Mapping[str, Any],
        *,
        rate: float,
        room: float,
        episodic: bool,
        events: bool = False,
        sound: Sound | None = None,
    ) -> None:
        if sound:
            # The `recordings` are the few rows of it that were looked at.
            rate = sound.rate / sound.stride
            room = min(room / sound.stride, 2 * sound.longest_window * rate)
        columns, self._rate, self._episodic = recordings[0].columns, rate, episodic
        self._columns = [columns, [name for name in columns if name not in doubted]]
        self.doubted, self._fixed, self._lengths, self._usual = doubted, fixed, [0], 0
        self._rows, self._sound = sum(map(len, recordings)), sound
        self._for_numbers = not any(any(rows.labels) for rows in recordings)
        looks_back = bool(rate) and not episodic
        if looks_back and 'window.seconds' in fixed:
            self._lengths, self._usual = [0, max(round(fixed['window.seconds'] * rate), 1)], 1
        elif looks_back and events:
            briefest = _usual_runs(recordings)[0]
            least = min(EVENT_ROWS, briefest / 2)
            counts = {round(max(share * briefest, least)) for share in SHARES_OF_AN_EVENT}
            self._lengths += sorted(count for count in counts if count >= LEAST_ROWS)
            self._usual = len(self._lengths) - 1
        elif looks_back:
            self._choose_lengths(recordings, room)
        self._for_events = events and len(self._lengths) > 1
        self._lags = [own for own in LAGS if not own or (looks_back and own[-1] < room / 4)]
        self._is_arm = looks_back and self._for_numbers and has_joints(recordings[0])
        self._in_degrees = self._is_arm and any(
            look_like_degrees(_angles(own)) for own in recordings
        )
        self.axes = [
            Axis(2 if doubted else 1),
            Axis(len(self._lengths), ordered=True),
            Axis(len(SOUND_STATISTICS if sound else STATISTICS)),
            Axis(len(self._lags)),
            Axis(len(ARM_SECONDS) if self._is_arm else 1),
            Axis(len(PARTS) if episodic or sound else 1, ordered=True),
            Axis(2),
        ]

    def _choose_lengths(self, recordings: Sequence[Rows], room: float) -> None:
        rate = self._rate
        longest = min(room / 2, LONGEST_SECONDS * rate)
        if self._for_numbers:
            usual = max(USUAL_SECONDS_FOR_NUMBERS * rate, 2 * LEAST_ROWS)
        else:
            # A window teaches only if one label covers it.
            runs = _usual_runs(recordings)
            wanted = max(USUAL_SECONDS * rate, USUAL_SLOW_ROWS if rate < FAST_HZ else 0)
            usual = min(wanted, runs[(len(runs) - 1) // 2] / 3)
            longest = min(longest, 0.9 * runs[-1])
        usual = max(min(usual, longest), LEAST_ROWS)
        step = max(LENGTH_STEP, (usual / LEAST_ROWS) ** (1 / SHORTER_LENGTHS))
        counts = [usual / step**n for n in range(SHORTER_LENGTHS, -1, -1)] + [usual * LENGTH_STEP]
        counts = [min(max(count, LEAST_ROWS), longest) for count in counts]
        for count in (round(count) for count in counts if count >= LEAST_ROWS):
            if count > 1.4 * self._lengths[-1]:
                self._lengths.append(count)
        self._usual = int(np.abs(np.subtract(self._lengths, usual)).argmin())

    def starts(self) -> list[Point]:
        """Return one point of each kind of stage, the likeliest first."""
        if self._sound:
            parts = PARTS.index(SOUND_PARTS if self._episodic else 1)
            alone = Choice(int(bool(self.doubted)), self._usual, parts=parts)
            # The envelope comes in before the window is shortened to where it has no room.
            kinds = (CEPSTRA, MEL) if self._episodic else (MEL, CEPSTRA, ENVELOPE)
            return [alone._replace(statistics=SOUND_STATISTICS.index(own)) for own in kinds]
        if self._episodic:
            return [Choice(parts=PARTS.index(4))]
        windows = [self._window_start(length) for length in (self._usual, self._usual - 2)]
        lags = Choice(lags=min(2, len(self._lags) - 1))
        if self._for_numbers:
            return [Choice(arm=int(self._is_arm)), Choice(), lags, windows[0]]
        starts = [*windows, Choice()] if self._rate >= FAST_HZ else [Choice(), *windows]
        return [own for own in starts if self.recipe_at(own)] or [lags]

    def _window_start(self, length: int) -> Choice:
        for statistics in USUAL_STATISTICS if length > 0 else ():
            recipe = self._recipe(choice := Choice(length=length, statistics=statistics))
            if recipe and recipe.width <= USUAL_COLUMNS:
                return choice
        return Choice(length=max(length, 0))

    def recipe_at(self, point: Point) -> Recipe | None:
        recipe = self._recipe(Choice(*point))
        wanted = {name.partition('.')[0] for name in self._fixed} & SEARCHED_STAGES
        return recipe if recipe and wanted <= recipe.stages.keys() else None

    def _recipe(self, choice: Choice) -> Recipe | None:
        columns = self._columns[choice.fewer_inputs]
        recipe, width = Recipe(width=len(columns)), len(columns)
        if choice.fewer_inputs:
            recipe = Recipe(['fewer inputs'], width=width, complexity=-2, without=self.doubted)
        if self._sound:
            heard = self._heard(self._sound, choice, columns)
            return heard and recipe.then(heard)
        if self._for_events and not choice.length:
            return None
        # A few events do not come from every direction, which folds of those few cannot show.
        vectors = find_vectors(columns)
        if choice.magnitude or (self._for_events and vectors):
            if not vectors:
                return None
            width += len(vectors)
            reason = 'The length of a vector is the same however the sensor is turned.'
            stages: dict[str, dict[str, Any]] = {'magnitude': {}}
            recipe = recipe.then(Recipe(['magnitudes'], reason, stages, width=width, complexity=1))
        if sum(map(bool, (choice.length, choice.lags, choice.arm))) > 1:
            return None
        if self._episodic:
            return recipe.then(episode_recipe(PARTS[choice.parts], width))
        if choice.length:
            return recipe.then(self._window(choice, width))
        if choice.lags:
            lags = lags_recipe(self._lags[choice.lags], width)
            return recipe.then(lags) if lags.width <= MOST_COLUMNS / 2 else None
        if choice.arm:
            seconds = ARM_SECONDS[choice.arm]
            return recipe.then(arm_recipe(seconds, self._rate, width, self._in_degrees))
        return recipe

    def _heard(self, sound: Sound, choice: Choice, columns: Sequence[str]) -> Recipe | None:
        own, seconds = SOUND_STATISTICS[choice.statistics], 0.0
        if choice.lags or choice.arm or choice.magnitude or PARTS[choice.parts] > SOUND_PARTS:
            return None
        if own is LEVELS and (self._episodic or sound.sampling):
            return None
        if not self._episodic:
            seconds = float(f'{self._lengths[choice.length] / self._rate:.2g}')
            least = LEAST_ENVELOPE_SECONDS if own is ENVELOPE else LEAST_SECONDS
            if seconds < least and (choice.length != self._usual or own is ENVELOPE):
                return None
            seconds = self._fixed.get('window.seconds', seconds or least)
        if own is ENVELOPE and (self._for_numbers or 'models' in self._fixed):
            own = ENVELOPE._replace(names=['envelope'], complexity=0)
        recipe = sound.recipe(own, columns, seconds, PARTS[choice.parts])
        most = MOST_COLUMNS * (3 if own is ENVELOPE else 1)
        if recipe.width > most and own not in (CEPSTRA, LEVELS):
            return None
        # Of lengths that do equally well, the usual one leaves the most to spare.
        steps = abs(choice.length - self._usual) + choice.parts * bool(seconds)
        return replace(recipe, complexity=recipe.complexity + 0.25 * steps)

    def _window(self, choice: Choice, channels: int) -> Recipe:
        """Where the statistics need more rows, or give too many columns, take simpler ones."""
        count, rate = self._lengths[choice.length], self._rate
        columns, number = list(map(str, range(channels))), choice.statistics
        while True:
            own = STATISTICS[number]
            names = own.names if channels <= 32 else [n for n in own.names if n != 'correlations']
            statistics = WindowStatistics(columns[:32], names, own.bands)
            width = len(statistics.outputs) * channels // min(channels, 32)
            if not number or (width <= MOST_COLUMNS and 1.1 * statistics.least_rows <= count):
                break
            number = max(n for n in (*USUAL_STATISTICS, 0) if n < number)
        seconds = self._fixed.get('window.seconds', float(f'{count / rate:.2g}'))
        title = 'the given statistics' if 'window.statistics' in self._fixed else own.title
        least = min(max(FASTEST, self._rows / rate / AMPLE_SAMPLES), seconds / 2, SLOWEST)
        every = float(f'{max(seconds / SAMPLES_IN_A_WINDOW, least, 1 / rate):.1g}')
        settings = {'seconds': seconds, 'every': every, 'statistics': names}
        return Recipe(
            [f'a window of {seconds:g} s with {title}'],
            own.reason,
            {'window': settings if own.bands == 8 else {**settings, 'bands': own.bands}},
            reach=count,
            stride=max(round(every * rate), 1),
            width=width,
            complexity=1 + 0.25 * choice.length + 0.25 * number,
        )


def _angles(rows: Rows) -> np.ndarray:
    joints = find_joints(rows.columns)
    return rows.values[:, [j.columns['position'] for j in joints if 'position' in j.columns]]


def has_joints(rows: Rows) -> bool:
    """A quaternion may be named as joints are, but its length is always 1."""
    joints, angles = find_joints(rows.columns), _angles(rows)
    off_unit = np.abs(np.square(angles).sum(axis=1) - 1) > 0.02
    return bool(joints) and (angles.shape[1] != 4 or off_unit.mean() > 0.05)


def _usual_runs(recordings: Sequence[Rows]) -> list[float]:
    """Return the rows that each class usually lasts for, the shortest first."""
    runs: dict[str, list[int]] = {}
    for rows in recordings:
        starts = np.flatnonzero(np.append(True, rows.labels[1:] != rows.labels[:-1]))
        for label, length in zip(rows.labels[starts], np.diff(starts, append=len(rows))):
            runs.setdefault(label, []).append(length)
    return sorted(float(np.median(np.repeat(own, own))) for label, own in runs.items() if label)
