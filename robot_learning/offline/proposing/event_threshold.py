"""Set the threshold for events on recordings, or stretches, that a model has not been taught."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from robot_learning.config import Config
from robot_learning.decisions.event import Event
from robot_learning.decisions.event_threshold import LEAST_EVENTS, EventThreshold
from robot_learning.errors import RobotLearningError
from robot_learning.offline.cache import Cache
from robot_learning.offline.contents import Contents
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.replay import Replay
from robot_learning.offline.splitting import Part, size_of
from robot_learning.offline.tuning.folds import folds_within
from robot_learning.offline.tuning.thinning import thinned

MOST_FOLDS, MOST_SAMPLES, SAMPLES_IN_A_PIECE = 4, 30_000, 300


def with_threshold(
    recipe: Recipe,
    config: Config,
    cache: Cache,
    contents: Sequence[Contents],
    parts: Sequence[Part],
    group: re.Pattern[str] | None,
) -> Recipe:
    """Add the threshold that does best on some parts, each held out in turn, if one is needed.

    The threshold that a model finds as it learns is too high for a new day, since each event has
    just been preceded by others like it.
    """
    entry = config.models[0]
    if not entry.settings.get('background') or entry.settings['event_threshold'] != 'auto':
        return recipe
    event = Event(**entry.settings_of(Event))
    event.threshold = EventThreshold(fades=False)
    # Without events to follow, teaching can skip the answers.
    plain = config.changed({f'{entry.name}.background': '', 'learning': True})
    share = MOST_SAMPLES * recipe.stride / size_of(parts)
    folds = folds_within(contents, parts, group)[:MOST_FOLDS]
    for fold in folds:
        with suppress(RobotLearningError):
            replay = Replay(plain, cache.recordings_for(plain))
            replay.observers.append(partial(event.judge_many, replay.pipeline.heads[0]))
            replay.evaluate(thinned(contents, fold, share, SAMPLES_IN_A_PIECE * recipe.stride))
    event.threshold.close()
    if event.threshold.events < LEAST_EVENTS:
        return recipe
    reason = f'The best for {event.threshold.events} events, in held-out {folds[0].description}.'
    line = f'{entry.name}.event_threshold', round(event.threshold.probability, 3), reason
    return replace(recipe, lines=[*recipe.lines, line])
