"""What makes the samples of two robots with one config mean different things."""

from robot_learning.config import Config
from robot_learning.features.base import LearningStage, TemporalStage
from robot_learning.features.rate_watch import PLAIN_FACTOR, RateBoundStage
from robot_learning.pipeline.chain import Chain


def why_samples_differ(config: Config) -> str:
    """Say why one robot's samples would mean nothing to another with this config, if so."""
    learner = ''
    for entry in config.features:
        if issubclass(entry.kind, LearningStage):
            learner = learner or entry.name
        elif learner and issubclass(entry.kind, TemporalStage):
            return (
                f'{learner} learns ahead of a stage that looks back, so each robot has its own '
                'version of it. Put it later in `features`'
            )
    return ''


def taught_rate(chain: Chain) -> float:
    """Return the rows a second that its samples stand for, or 0 if that is unknown or all one."""
    for stage in chain.front:
        if isinstance(stage, RateBoundStage) and (rates := stage.taught_rates):
            return rates[(len(rates) - 1) // 2]
    return 0.0


def rates_differ(ours: float, theirs: float) -> bool:
    return bool(ours and theirs) and max(ours / theirs, theirs / ours) > PLAIN_FACTOR
