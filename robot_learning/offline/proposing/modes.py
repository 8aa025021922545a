"""The recipe for finding a machine's modes, and a trial of it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from robot_learning.answers.sample import Samples
from robot_learning.config import Config
from robot_learning.decisions.steady import Steady
from robot_learning.limits import WINDOW_SECONDS
from robot_learning.offline.cache import Cache
from robot_learning.offline.contents import contents_of
from robot_learning.offline.proposing.recipes import FAST_HZ, Recipe
from robot_learning.offline.proposing.search import Check
from robot_learning.offline.replay import Progress, Replay
from robot_learning.offline.rows import Rows
from robot_learning.offline.splitting import Part, Split
from robot_learning.offline.trial import Outcome
from robot_learning.offline.tuning.thinning import thinned

SETTING = 'has a few whole values, as a setting or a code does'
MOST_CODES = 10
USUAL_SECONDS, LEAST_ROWS, WINDOWS_IN_A_STRETCH = 2.0, 10, 10
# Rows as wide as a picture's describe a moment well enough alone.
WIDEST_WINDOWED = 128
AMPLE_SAMPLES, TRIAL_SAMPLES, SAMPLES_IN_A_WINDOW = 2000, 10_000, 4
AXES, MOST_MODES, RESOLUTION = 6, 8, 0.1
# A cycle raises the autocorrelation this much, comes so often, and leaves this share of the
# variance between cycles. Without that rest, its phases are themselves the modes.
LEAST_RISE, LEAST_CYCLES, LEAST_REST = 0.25, 20, 0.2
LONGEST_LOOK = 2**16
STILL, MOST_STILL = 1e-6, 0.05
# A column lasts if it has this correlation with its own past.
LEAST_LASTING = 0.2
# Paces to try, in windows. One is calm enough if a mode lasts so many windows on average, or if
# the next leaves this share of its changes, which are then real ones.
PACES, CALM_WINDOWS, REAL_SHARE = (0.5, 1, 2, 4, 8), 8, 0.9


def settings_in(recordings: Sequence[Rows]) -> list[str]:
    """Return the columns of which each value would become a cluster, if any others remain."""
    columns, values = recordings[0].columns, np.vstack([rows.values for rows in recordings])
    known = (own[np.isfinite(own)] for own in values.T)
    few = [not (own % 1).any() and len(np.unique(own)) <= MOST_CODES for own in known]
    return [name for name, is_code in zip(columns, few) if is_code and not all(few)]


def modes_recipe(recordings: Sequence[Rows], rate: float, *, timed: bool) -> Recipe:
    stretches, width = _stretches(recordings, rate), len(recordings[0].columns)
    stages: dict[str, dict[str, Any]] = {'scale': {}, 'pca': {'components': AXES}}
    gmm = {'components': MOST_MODES, 'choose_components': True, 'resolution': RESOLUTION}
    lines = [
        ('models', ['gmm'], 'Finds clusters, and chooses their number.'),
        ('gmm', gmm, 'A lower resolution gives more of them, up to `components`.'),
    ]
    recipe = Recipe(
        ['modes'], 'The directions in which the sensors vary most.', stages, lines=lines
    )
    if not rate or not (timed or _are_in_order(stretches)):
        return replace(recipe, lines=[*lines, ('gmm.steady', False, 'The rows are not in order.')])
    lengths = [len(each) for each in stretches]
    longest = min(
        np.median(np.repeat(lengths, lengths)) / WINDOWS_IN_A_STRETCH, WINDOW_SECONDS * rate
    )
    count = round(min(max(USUAL_SECONDS * rate, LEAST_ROWS), longest))
    if width > WIDEST_WINDOWED or count < 3:
        return recipe
    reason = 'The sensors over a stretch of time, and the directions in which they vary most.'
    if (cycle := _cycle(stretches, int(longest))) > count:
        count, reason = cycle, f'{reason} The machine repeats a cycle, which the window spans.'
    stride = max(round(min(count / SAMPLES_IN_A_WINDOW, sum(lengths) / AMPLE_SAMPLES)), 1)
    statistics = _statistics(_windows(stretches, count), rate)
    names = [f'{column}:{name}' for name in statistics for column in recordings[0].columns]
    lasting = _lasting(np.hstack(list(statistics.values())))
    if lasting.any() and not lasting.all():
        reason = f'{reason} `select` leaves out what does not last from one window to the next.'
        stages = {'select': {'columns': list(compress(names, lasting))}, **stages}
    window = {
        'seconds': float(f'{count / rate:.3g}'),
        'every': float(f'{stride / rate:.2g}'),
        'statistics': list(statistics),
    }
    stages = {'window': window, **stages}
    return replace(recipe, reason=reason, stages=stages, reach=count, stride=stride)


def _stretches(recordings: Sequence[Rows], rate: float) -> list[np.ndarray]:
    """Return the unbroken stretches, with each column standardised."""
    values = np.ma.masked_invalid(np.vstack([rows.values for rows in recordings]))
    values = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0.0).clip(-5, 5)
    steps = np.concatenate([np.diff(rows.seconds, prepend=-np.inf) for rows in recordings])
    return np.split(values, np.flatnonzero(steps > (5 / rate if rate else 0.0))[1:])


def _are_in_order(stretches: Sequence[np.ndarray]) -> bool:
    """Whether in some column a row resembles the one before, in level or in size."""
    values = np.vstack(stretches)
    return bool(_lasting(np.hstack((values, np.abs(values)))).any())


def _lasting(rows: np.ndarray) -> np.ndarray:
    """Return which columns resemble the row before, as those that show a mode do.

    Once scaled, any other weighs as much. Its noise then hides modes, and the spike that a
    deviation has at each change of mode becomes a cluster.
    """
    rows = rows - rows.mean(axis=0)
    return (rows[1:] * rows[:-1]).sum(axis=0) > LEAST_LASTING * np.square(rows).sum(axis=0)


def _statistics(windows: np.ndarray, rate: float) -> dict[str, np.ndarray]:
    """A slow sensor often repeats its reading. Its deviation would then decide the clusters."""
    means, deviations = windows.mean(axis=1), windows.std(axis=1)
    if rate < FAST_HZ and (deviations < STILL).mean(axis=0).max() > MOST_STILL:
        return {'mean': means}
    return {'mean': means, 'log_deviation': np.log(deviations + STILL)}


def _windows(stretches: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Return those that do not overlap, with shape (windows, count, columns)."""
    whole = np.vstack([each[: len(each) // count * count] for each in stretches])
    return whole.reshape(-1, count, whole.shape[1])


def _cycle(stretches: Sequence[np.ndarray], longest: int) -> int:
    """Return the rows of a cycle that would hide slower modes, or 0."""
    longest = min(longest, sum(map(len, stretches)) // LEAST_CYCLES, LONGEST_LOOK // 4)
    products = np.zeros((longest + 1, stretches[0].shape[1]))
    for rows in (each[:LONGEST_LOOK] for each in stretches if len(each) > 2 * longest):
        spectrum = np.fft.rfft(rows - rows.mean(axis=0), 2 * len(rows), axis=0)
        products += np.fft.irfft(np.square(np.abs(spectrum)), axis=0)[: longest + 1]
    correlations = products / np.maximum(products[0], 1e-9)
    rises = (correlations - np.minimum.accumulate(correlations)).mean(axis=1)
    if rises.max() < LEAST_RISE:
        return 0
    # The first of the peaks, since every multiple of the cycle has one.
    first = int(np.argmax(rises >= 0.8 * rises.max()))
    count = first + int(rises[first : first * 3 // 2 + 1].argmax())
    means = _windows(stretches, count).mean(axis=1)
    return count if means.var(axis=0).mean() >= LEAST_REST else 0


def try_modes(
    recipe: Recipe, config: Config, cache: Cache, effort: float, progress: Progress
) -> Check:
    """Return the recipe with a pace for its steady cluster, and what the model says of itself."""
    recordings = cache.recordings_for(config)
    contents = contents_of(recordings, recordings[0].wiring, config.models[0])
    whole = [Part(n, [(0, own.length)]) for n, own in enumerate(contents) if own.length]
    share = effort * TRIAL_SAMPLES * recipe.stride / sum(own.length for own in contents)
    parts = thinned(contents, Split('', whole, []), share, 200 * recipe.reach).taught
    replay, blocks = Replay(config, recordings), list[Samples]()
    replay.teach(parts, lambda done: progress(0.8 * done))
    head = replay.pipeline.heads[0]
    replay.engine.configure(config.changed({'learning': False}))
    replay.observers.append(blocks.append)
    replay.score(parts)
    if not config.models[0].settings.get('steady'):
        return Check(recipe, Outcome(scores=head.summary()), min(share, 1.0))
    seconds = sum(float(each.interval.sum()) for each in blocks)
    span = max(float(np.max(each.time - each.start)) for each in blocks)
    span = span or LEAST_ROWS * seconds / sum(map(len, blocks))
    paces = [float(f'{times * span:.2g}') for times in PACES]
    changes = [_changes(head.model, blocks, pace) for pace in paces]
    pace = next(
        pace
        for pace, (own, calmer) in zip(paces, pairwise([*changes, math.inf]))
        if own * CALM_WINDOWS * span <= seconds or calmer >= REAL_SHARE * own
    )
    reason = 'About how long the steady cluster lags. More is calmer.'
    lines = [*recipe.lines, (f'{head.name}.steady_seconds', pace, reason)]
    return Check(replace(recipe, lines=lines), Outcome(scores=head.summary()), min(share, 1.0))


def _changes(model: Any, blocks: Sequence[Samples], pace: float) -> int:
    steady = Steady(steady=True, steady_seconds=pace)
    found = [
        steady.follow(model, time, True, False, names, values, None)
        for each in blocks
        for time, names, values in zip(
            each.time.tolist(), each.answers[0]['names'], each.answers[0]['values']
        )
        if names is not None
    ]
    return sum(one != other for one, other in pairwise(found))
