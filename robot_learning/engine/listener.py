"""What an engine tells of its samples, and of trouble."""

from robot_learning.answers.sample import Sample, Samples
from robot_learning.features.base import TemporalStage
from robot_learning.pipeline import Pipeline

MOST_WARNINGS = 1000


class Listener:
    """What an engine reports to. Override what you need."""

    def warn(self, text: str) -> None:
        """Each text comes once."""

    def answered(self, sample: Sample) -> None:
        """A sample has its predictions."""

    def concluding(self, sample: Sample) -> None:
        """It has its labels and targets, and is about to be scored and learned."""

    def concluded(self, sample: Sample) -> None:
        """It has been scored, and learned if it could be."""

    def concluded_many(self, samples: Samples) -> None:
        """An engine that takes blocks reports its samples only here, in order."""


class Warnings:
    """Passes each text on once."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._told: set[str] = set()

    def tell(self, text: str) -> None:
        if text not in self._told and len(self._told) < MOST_WARNINGS:
            self._told.add(text)
            self._listener.warn(text)

    def tell_troubles(self, pipeline: Pipeline) -> None:
        for trouble in pipeline.stage_troubles() + pipeline.data_troubles():
            self.tell(trouble)

    def tell_of_missing_time(self, pipeline: Pipeline) -> None:
        for name, stage in zip(pipeline.config.options.features, pipeline.chain.stages):
            if isinstance(stage, TemporalStage) and stage.needs_seconds:
                self.tell(
                    f'{name} works in seconds, but the table has no time column, so each row '
                    'counts as one second. Set time_column or options.row_rate.'
                )
