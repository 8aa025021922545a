"""Features, models and scores as one object: what a model file holds, and the Python API."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning.config import Config, flatten, load_plugins
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.models.base import Alarming, Prediction
from robot_learning.pipeline.flow import Flow
from robot_learning.pipeline.sample import Sample
from robot_learning.saving import model_file
from robot_learning.stream.wiring import usable
from robot_learning.text import class_name, listed

AFRESH = 'Use the config that it was made with, or move it away to start afresh.'
Answers = dict[str, Prediction | None]


class Pipeline(Flow):
    """Takes the settings of a config, in which `inputs` and `targets` name the columns.

    >>> pipeline = Pipeline({'inputs': ['roughness'], 'label': 'surface', 'models': ['bayes']})
    >>> for roughness, surface in [(0.1, 'tile'), (0.9, 'gravel')] * 10:
    ...     answers = pipeline.step([roughness], label=surface)
    >>> pipeline.predict([0.8])['bayes'].label
    'gravel'
    """

    def __init__(
        self, settings: Mapping[str, Any] | Config, columns: Sequence[str] | None = None
    ) -> None:
        config = settings if isinstance(settings, Config) else Config(settings)
        super().__init__(config, config.options.inputs if columns is None else columns)
        # The columns of each target selector that has been met.
        self.selected_targets: dict[str, list[str]] = {}
        if columns is None:
            for name in config.targets:
                self.connect_targets(name, [name])

    def reset_caches(self) -> None:
        super().reset_caches()
        self._time = -1.0
        self._title = 'The model'

    def step(
        self,
        row: Sequence[float] | np.ndarray,
        *,
        label: Any = None,
        targets: Sequence[float] | np.ndarray | None = None,
        time: float | None = None,
    ) -> Answers:
        """Predict a row, then learn it. Return each model's answer, or None where it has none.

        `time` is in seconds; without it each row counts as one. `label` goes to every classifier.
        """
        count = len(self.target_columns)
        if targets is not None and len(targets) != count:
            raise RobotLearningError(f'{len(targets)} targets given for {self.target_columns}.')
        sample = self._answer_row(row, time)
        if sample is not None:
            name = label if label is None or type(label) is str else _as_class(label)
            sample.labels = (name or None,) * len(self.classes)
            if count:
                sample.targets = [math.nan] * count if targets is None else usable(targets)
            self.conclude(sample)
        return self._by_name(sample)

    def predict(self, row: Sequence[float] | np.ndarray, *, time: float | None = None) -> Answers:
        """Like `step`, but no model learns. The row still enters any windows."""
        return self._by_name(self._answer_row(row, time))

    def _answer_row(self, row: Sequence[float] | np.ndarray, time: float | None) -> Sample | None:
        if len(row) != len(self.columns):
            raise RobotLearningError(f'{len(row)} values given for {len(self.columns)} inputs.')
        if time is None:
            time = self._time + 1
        elif not 0 <= time - self._time <= (self._config.options.max_gap or math.inf):
            self.clear_windows()
        self._time = time
        return self.answer(time, row)

    def _by_name(self, sample: Sample | None) -> Answers:
        names = self._config.options.models
        return dict(zip(names, sample.predictions)) if sample else dict.fromkeys(names)

    def scores(self) -> dict[str, dict[str, Any]]:
        """Return each model's running scores and their baselines."""
        return {head.name: head.monitor.summary() for head in self.heads}

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change live settings, by dotted name, keeping what has been learned."""
        config = self._config.changed(changes)
        declared, values = config.declared(), config.values()
        for name in flatten(changes):
            if (
                name in declared
                and not declared[name].live
                and values[name] != self.settings.get(name)
            ):
                raise RobotLearningError(f'{name} is fixed: it cannot change in a running model.')
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Go on under another config of the same structure."""
        if difference := config.difference(self._config):
            raise RobotLearningError(f'{self._title} has another structure: {difference}. {AFRESH}')
        self._config, self.settings = config, config.values()
        components = [*self.trainer.chain.stages, *(head.model for head in self.heads)]
        for entry, component in zip(config.entries, components):
            live = [name for name, setting in entry.kind.declared().items() if setting.live]
            if any(getattr(component, name) != entry.settings[name] for name in live):
                vars(component).update({name: entry.settings[name] for name in live})
                component.settings_changed()
                # Its copies have the old settings. A stage that is stale starts another.
                self.trainer.revision = None
        for head in self.heads:
            if not getattr(head.model, 'alarm', False):
                head.monitor.reset_caches()

    def resume(self, config: Config) -> Config:
        """Take over a run's config, and return it with the saved live settings that it omits."""
        declared = config.declared()
        kept = {
            name: value
            for name, value in self.settings.items()
            if '.' in name and name in declared and declared[name].live
        }
        merged = Config({**kept, **config.given})
        self.configure(merged)
        return merged

    def connect_targets(self, selector: str, columns: Sequence[str]) -> list[int]:
        """Return where a target selector's columns are, adding them if they are new."""
        if selector not in self.selected_targets:
            self.selected_targets[selector] = list(columns)
            self.target_columns += columns
            self._held_back.clear()
            learners = [entry.name for entry in self._config.models if selector in entry.targets]
            self.trainer.add_targets(columns, learners)
        first = 0
        for earlier, known in self.selected_targets.items():
            if earlier == selector:
                break
            first += len(known)
        return [first + position for position in self.positions(columns, known, 'targets')]

    def positions(self, columns: Sequence[str], known: Sequence[str], what: str) -> list[int]:
        """Return where each column is among those of a model. They may differ in order alone."""
        where = {name: position for position, name in enumerate(known)}
        if len(columns) == len(where) and where.keys() == set(columns):
            return [where[name] for name in columns]
        lacking, extra = sorted(where.keys() - set(columns)), sorted(set(columns) - where.keys())
        details = [
            f'{wording} {listed(names)}'
            for wording, names in (('it needs', lacking), ('it does not know', extra))
            if names
        ]
        raise RobotLearningError(
            f'{self._title} belongs to other {what}: {"; ".join(details)}. {AFRESH}'
        )

    def forget(self, name: str) -> None:
        """Drop one class from every classifier."""
        known = [known for classes in self.classes for known in classes]
        if name not in known:
            raise RobotLearningError(f'There is no class {name!r}. {suggest(name, known)}')
        self.trainer.forget(name)
        self.classes = [[other for other in classes if other != name] for classes in self.classes]
        self._held_back.clear()

    def accept(self) -> None:
        """End any alarm, and learn the present state as normal."""
        for head in self.heads:
            if isinstance(head.model, Alarming):
                head.model.accept()
                head.monitor.accept()

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(model_file.snapshot(self), Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> 'Pipeline':
        load_plugins()
        pipeline = model_file.read(Path(path), cls, cls._rehearse)
        pipeline._title = f'The model {path}'
        return pipeline

    def _rehearse(self) -> None:
        """Use each part once, so that a file whose parts do not fit fails at loading."""
        views = self.trainer.chain.views(self.trainer.memory.rows[:1])
        for head in self.heads:
            for x in () if (rows := views[head.tap]) is None else rows:
                prediction = head.model.predict(x)
                if (
                    prediction
                    and head.model.task != 'regress'
                    and math.isnan(sum(prediction.values))
                ):
                    raise ValueError(f'{head.name} holds numbers that are not finite')
        self.scores()


def _as_class(label: Any) -> str:
    value = np.asarray(label).item()
    return value if isinstance(value, str) else class_name(value)
