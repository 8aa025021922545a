"""The Python API: rows from a program, an operator's corrections, and model files."""

import math
from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import load_plugins
from robot_learning.config.config_file import read_config
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.pipeline import arguments
from robot_learning.pipeline.assembly import Assembly
from robot_learning.pipeline.columns import columns_by_selector
from robot_learning.pipeline.episodes import answer_episode
from robot_learning.saving import model_file
from robot_learning.saving.state import clone

Answers = dict[str, Prediction | None]
Numbers = Sequence[float] | np.ndarray
Table = Sequence[Numbers] | np.ndarray


class Pipeline(Assembly):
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

    # Rows from a program

    def step(
        self,
        row: Numbers,
        *,
        label: Any = None,
        targets: Numbers | None = None,
        time: float | None = None,
    ) -> Answers:
        """Predict a row, then learn it. Return each model's answer, or None where it has none.

        `time` is in seconds; without it each row counts as one. `label` goes to every classifier.
        """
        row = arguments.as_row(row, len(self.columns))
        if label is not None:
            label = arguments.as_label(label)
        if targets is not None:
            targets = arguments.as_targets(targets, self.target_columns)
        return self._teach(self._step.answer(self._step.keep_time(time), row), label, targets)

    def _teach(self, sample: Sample | None, label: str | None, targets: Any) -> Answers:
        if sample is None:
            return dict.fromkeys(self._names)
        sample.labels = (label,) * len(self.classes)
        if self.target_columns:
            sample.targets = targets or [math.nan] * len(self.target_columns)
        self._step.conclude(sample)
        return dict(zip(self._names, sample.predictions))

    def predict(self, row: Numbers, *, time: float | None = None) -> Answers:
        """Like `step`, but nothing is scored or learned. The row still enters any windows."""
        row = arguments.as_row(row, len(self.columns))
        return self._only_answer(self._step.answer(self._step.keep_time(time), row, to_learn=False))

    def _only_answer(self, sample: Sample | None) -> Answers:
        if sample is None:
            return dict.fromkeys(self._names)
        self._step.oddities.note(sample, self.trainer.taught)
        return dict(zip(self._names, sample.predictions))

    def step_episode(
        self,
        rows: Table,
        *,
        label: Any = None,
        targets: Numbers | None = None,
        times: Numbers | None = None,
    ) -> Answers:
        """Like `step`, for all the rows of one episode. The config needs `options.episode`."""
        if label is not None:
            label = arguments.as_label(label)
        if targets is not None:
            targets = arguments.as_targets(targets, self.target_columns)
        return self._teach(self._answer_episode(rows, times, to_learn=True), label, targets)

    def predict_episode(self, rows: Table, *, times: Numbers | None = None) -> Answers:
        return self._only_answer(self._answer_episode(rows, times, to_learn=False))

    def _answer_episode(
        self, rows: Table, times: Numbers | None, *, to_learn: bool
    ) -> Sample | None:
        steps = arguments.as_steps(rows, None, None, times, self.columns, self.target_columns)
        if times is not None:
            # Each episode may have a time of its own.
            self._step.restart_clock()
        seconds = [self._step.keep_time(time) for _, _, _, time in steps]
        answer = partial(self._step.answer, to_learn=to_learn)
        return answer_episode(self.chain, answer, seconds, [x for x, _, _, _ in steps])

    def step_many(
        self,
        rows: Table,
        *,
        labels: Sequence[Any] | np.ndarray | None = None,
        targets: Table | None = None,
        times: Numbers | None = None,
    ) -> list[Answers]:
        """Return what `step` gives for each row in turn. A wrong argument teaches nothing."""
        steps = arguments.as_steps(rows, labels, targets, times, self.columns, self.target_columns)
        return [self.step(x, label=name, targets=y, time=time) for x, name, y, time in steps]

    def predict_many(self, rows: Table, *, times: Numbers | None = None) -> list[Answers]:
        """Return what `predict` gives for each row in turn."""
        steps = arguments.as_steps(rows, None, None, times, self.columns, self.target_columns)
        return [self.predict(x, time=time) for x, _, _, time in steps]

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

    def __repr__(self) -> str:
        options = self._options
        return (
            f'<Pipeline of {len(self.columns)} inputs, features {list(options.features)}, '
            f'models {list(options.models)}; {self.samples_learned} samples learned>'
        )

    # What an operator does

    def forget(self, name: Any) -> None:
        """Drop one class from every classifier."""
        name = self._known_class(name)
        self.retire_class(name)
        self.ledger.forget(name)

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another name. If that is a class already, the two become one."""
        old, new = self._known_class(old), (arguments.as_label(new) or '').strip()
        if not new or new == old:
            raise RobotLearningError(f'{old!r} needs another name than {new!r}.')
        self.retire_class(old, new)
        self.ledger.rename(old, new)

    def retire_class(self, name: str, successor: str | None = None) -> None:
        """Forget or rename a class on this robot alone, telling no fleet."""
        if successor is None:
            self.trainer.forget(name)
        else:
            self._catch_up()
            self.trainer.rename(name, successor)
        self._step.intake.drop_class(name, successor)

    def _known_class(self, label: Any) -> str:
        name = arguments.as_label(label) or ''
        known = [known for classes in self.classes for known in classes]
        if name not in known:
            raise RobotLearningError(f'There is no class {name!r}. {suggest(name, known)}')
        return name

    def accept(self) -> None:
        """End any alarm, and learn the present state as normal."""
        for head in self.heads:
            head.accept()

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(model_file.snapshot(self), arguments.as_path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> 'Pipeline':
        load_plugins()
        pipeline = model_file.read(arguments.as_path(path), cls, cls._rehearse)
        pipeline._title = f'The model {path}'
        return pipeline

    def _rehearse(self) -> None:
        """Use each part once, so that a file whose parts do not fit fails at loading."""
        for head in self.heads:
            head.rehearse()
        self.scores()
