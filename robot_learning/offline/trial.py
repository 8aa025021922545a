"""One config on one split, as `init` and `tune` try it. It depends on its arguments alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.offline.cache import CachedRecording
from robot_learning.offline.forecast import Forecast
from robot_learning.offline.replay import Progress, Replay
from robot_learning.offline.splitting import Split
from robot_learning.scores.headline import Headline

LOST = 'Its worker died each time. It may need too much memory.'


class Trial(NamedTuple):
    config: Config
    recordings: Sequence[CachedRecording]
    split: Split
    # The number of the model that is scored, and whether by its steady label.
    model: int = 0
    steady: bool = False


@dataclass(frozen=True)
class Outcome:
    headline: Headline | None = None
    # The model's part of the summary.
    scores: dict[str, Any] = field(default_factory=dict)
    failure: str = ''
    forecast: Forecast | None = None


def run_trial(trial: Trial, progress: Progress = lambda done: None) -> Outcome:
    try:
        replay = Replay(trial.config.changed({'learning': True}), trial.recordings)
        scores = list(replay.evaluate(trial.split, progress)['models'].values())[trial.model]
        forecast = replay.forecast(trial.model, steady=trial.steady)
        return Outcome(forecast.headline, scores, forecast=forecast)
    except RobotLearningError as error:
        return Outcome(failure=str(error))
    # One config that breaks, as a user's own type may, should not cost all the others.
    except Exception as error:
        return Outcome(failure=repr(error))
