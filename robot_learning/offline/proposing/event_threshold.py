"""Set the threshold for events on recordings, or stretches, that a model has not been taught."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from robot_learning.answers.sample import Samples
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
from robot_learning.pipeline.head import Head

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
    threshold = EventThreshold(fades=False)
    # Any number gives the same scores, and lets teaching skip the answers.
    plain = config.changed({f'{entry.name}.event_threshold': 0.5, 'learning': True})
    share = MOST_SAMPLES * recipe.stride / size_of(parts)
    folds = folds_within(contents, parts, group)[:MOST_FOLDS]
    for fold in folds:
        with suppress(RobotLearningError):
            replay = Replay(plain, cache.recordings_for(plain))
            replay.observers.append(partial(_judge, threshold, replay.pipeline.heads[0]))
            replay.evaluate(thinned(contents, fold, share, SAMPLES_IN_A_PIECE * recipe.stride))
    threshold.close()
    if threshold.events < LEAST_EVENTS:
        return recipe
    reason = f'The best for {threshold.events} events, in held-out {folds[0].description}.'
    line = f'{entry.name}.event_threshold', round(threshold.probability, 3), reason
    return replace(recipe, lines=[*recipe.lines, line])


def _judge(threshold: EventThreshold, head: Head, samples: Samples) -> None:
    event = head.decisions['event']
    assert isinstance(event, Event)
    for number, score in enumerate(samples.answers[0]['event_score']):
        event.judge(head, samples.sample(number), score, threshold)
