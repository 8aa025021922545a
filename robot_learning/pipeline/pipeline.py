"""Stages, models and decisions as one object: the Python API, and what a model file holds."""

import math
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from robot_learning.answers.block import AnswerList
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import load_plugins
from robot_learning.config.config_file import read_config
from robot_learning.pipeline import arguments, blocks
from robot_learning.pipeline.columns import columns_by_selector
from robot_learning.pipeline.episodes import answer_given_episode
from robot_learning.pipeline.operations import Operations
from robot_learning.pipeline.taught import Labels
from robot_learning.saving import model_file
from robot_learning.saving.state import clone

Predictions = dict[str, Prediction | None]
Truths = tuple[Labels, Sequence[float]]
Numbers = Sequence[float] | np.ndarray
Table = Sequence[Numbers] | np.ndarray


class Pipeline(Operations):
    """Takes the settings of a config, in which `inputs` and `targets` name the columns.

    >>> pipeline = Pipeline({'inputs': ['roughness'], 'label': 'surface', 'models': ['bayes']})
    >>> for roughness, surface in [(0.1, 'tile'), (0.9, 'gravel')] * 10:
    ...     answers = pipeline.step([roughness], label=surface)
    >>> pipeline.predict([0.8])['bayes'].label
    'gravel'
    """

    @classmethod
    def from_config(
        cls,
        path: str | PathLike[str],
        columns: Sequence[str] | None = None,
        target_columns: Sequence[str] | None = None,
        *,
        node: str = '/learner',
    ) -> 'Pipeline':
        """Make one from a YAML file. Where its selectors stand for many columns, name those."""
        config = read_config(arguments.as_path(path), node)
        pipeline = cls(config, config.options.inputs if columns is None else columns)
        for selector, own in columns_by_selector(config.targets, target_columns).items():
            pipeline.connect_targets(selector, own)
        return pipeline

    def __repr__(self) -> str:
        options = self._options
        return (
            f'<Pipeline of {len(self.columns)} inputs, features {list(options.features)}, '
            f'models {list(options.models)}; {self.samples_learned} samples learned>'
        )

    # Rows from a program

    def step(
        self,
        row: Numbers,
        *,
        label: Any = None,
        targets: Numbers | None = None,
        time: float | None = None,
    ) -> Predictions:
        """Predict a row, then learn it. Return each model's answer, or None where it has none.

        `time` is in seconds; without it each row counts as one. `label` goes to every classifier.
        """
        row = arguments.as_row(row, len(self.columns))
        truths, step = self._truths(label, targets), self._step
        return self._end(step.answer(step.keep_time(time), row), truths)

    def _truths(self, label: Any, targets: Any) -> Truths:
        name = None if label is None else arguments.as_label(label)
        labels = (name,) * len(self.classes) if self.classes else ()
        columns = self.target_columns
        if targets is not None:
            return labels, arguments.as_targets(targets, columns) or ()
        return labels, [math.nan] * len(columns) if columns else ()

    def predict(self, row: Numbers, *, time: float | None = None) -> Predictions:
        """Like `step`, but nothing is scored or learned. The row still enters any windows."""
        row = arguments.as_row(row, len(self.columns))
        return self._end(self._step.answer(self._step.keep_time(time), row, to_learn=False), None)

    def _end(self, sample: Sample | None, truths: Truths | None) -> Predictions:
        if sample is None:
            return dict.fromkeys(self._options.models)
        if truths is not None:
            sample.labels, sample.targets = truths
            self._step.conclude(sample)
        names, predictions = self._options.models, sample.predictions
        # Most pipelines have one model, for which `zip` would be a twentieth of a step.
        return {names[0]: predictions[0]} if len(names) == 1 else dict(zip(names, predictions))

    def step_episode(
        self,
        rows: Table,
        *,
        label: Any = None,
        targets: Numbers | None = None,
        times: Numbers | None = None,
    ) -> Predictions:
        """Like `step`, for all the rows of one episode. The config needs `options.episode`."""
        truths = self._truths(label, targets)
        return self._end(answer_given_episode(self._step, rows, times, to_learn=True), truths)

    def predict_episode(self, rows: Table, *, times: Numbers | None = None) -> Predictions:
        return self._end(answer_given_episode(self._step, rows, times, to_learn=False), None)

    def step_many(
        self,
        rows: Table,
        *,
        labels: Sequence[Any] | np.ndarray | None = None,
        targets: Table | None = None,
        times: Numbers | None = None,
    ) -> AnswerList:
        """Return what `step` gives for each row in turn. A wrong argument teaches nothing."""
        table = arguments.as_rows(rows, len(self.columns))
        names = arguments.as_labels(labels, len(table))
        keys = {name: (name,) * len(self.classes) for name in set(names)}
        numbers = arguments.as_target_rows(targets, len(table), self.target_columns)
        return self._many(table, times, (list(map(keys.__getitem__, names)), numbers))

    def predict_many(self, rows: Table, *, times: Numbers | None = None) -> AnswerList:
        """Return what `predict` gives for each row in turn."""
        return self._many(arguments.as_rows(rows, len(self.columns)), times, None)

    def _many(self, rows: np.ndarray, times: Any, truths: blocks.Truths | None) -> AnswerList:
        answers = blocks.step_rows(self._step, rows, arguments.as_times(times, len(rows)), truths)
        return AnswerList.of(dict(zip(self._options.models, answers)))

    def score(
        self,
        rows: Table,
        *,
        labels: Sequence[Any] | np.ndarray | None = None,
        targets: Table | None = None,
        times: Numbers | None = None,
    ) -> dict[str, dict[str, Any]]:
        """Return the scores of a frozen copy on these rows. This pipeline stays as it is."""
        frozen = clone(self)
        frozen.set({'learning': False})
        for head in frozen.heads:
            head.monitor.freeze()
        frozen.step_many(rows, labels=labels, targets=targets, times=times)
        return frozen.scores(frozen=True)

    # The model file

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(model_file.snapshot(self), arguments.as_path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> 'Pipeline':
        load_plugins()
        pipeline = model_file.read(arguments.as_path(path), cls, cls._rehearse)
        pipeline._title = f'The model {path}'
        if pipeline.trainer.calibrator.overdue:
            pipeline.trainer.calibrate()
        return pipeline

    def _rehearse(self) -> None:
        """Use each part once, so that a file whose parts do not fit fails at loading."""
        for head in self.heads:
            head.rehearse()
        self.scores()
