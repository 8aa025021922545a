"""Stages, models and decisions as one object: the Python API, and what a model file holds."""

import math
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.block import AnswerList
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Config, load_plugins
from robot_learning.config.config_file import read_config
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.features.base import TemporalStage
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline import arguments, blocks, held_back
from robot_learning.pipeline.chain import Chain, build
from robot_learning.pipeline.columns import AFRESH, columns_by_selector, positions
from robot_learning.pipeline.episodes import answer_given_episode
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.held import HeldBack
from robot_learning.pipeline.ledger import Ledger, Spelling
from robot_learning.pipeline.queue import Labels
from robot_learning.pipeline.step import Step
from robot_learning.pipeline.trainer import Trainer
from robot_learning.pipeline.troubles import describe_far, describe_wild
from robot_learning.pipeline.truths import add_targets, retire_class
from robot_learning.saving import model_file
from robot_learning.saving.state import Saved, clone, fields
from robot_learning.scores.drift import InputDrift

Predictions = dict[str, Prediction | None]
Truths = tuple[Labels, Sequence[float]]
Numbers = Sequence[float] | np.ndarray
Table = Sequence[Numbers] | np.ndarray
# Before this many samples, what seems wild is often only the robot getting under way.
LEAST_FOR_WILD = 200


class Pipeline(Saved):
    """Takes the settings of a config, in which `inputs` and `targets` name the columns.

    >>> pipeline = Pipeline({'inputs': ['roughness'], 'label': 'surface', 'models': ['bayes']})
    >>> for roughness, surface in [(0.1, 'tile'), (0.9, 'gravel')] * 10:
    ...     answers = pipeline.step([roughness], label=surface)
    >>> pipeline.predict([0.8])['bayes'].label
    'gravel'
    """

    saved = fields(
        'columns',
        'target_columns',
        'selected_targets',
        'settings',
        'frozen_by_operator',
        'classes',
        trainer=Trainer,
        input_drift=InputDrift,
        ledger=Ledger,
    )

    def __init__(
        self, settings: Mapping[str, Any] | Config, columns: Sequence[str] | None = None
    ) -> None:
        config = settings if isinstance(settings, Config) else Config(settings)
        options = config.options
        self.columns = list(options.inputs if columns is None else columns)
        self.target_columns: list[str] = []
        # The columns of each target selector that has been met.
        self.selected_targets: dict[str, list[str]] = {}
        self.settings = config.values()
        # Whether learning was turned off in a running node, which then restarts frozen.
        self.frozen_by_operator = False
        # The classes that have been admitted, for each label.
        self.classes: list[list[str]] = [[] for _ in config.labels]
        chain, heads = Chain(config, self.columns), []
        for entry in config.models:
            tap = chain.taps[entry.name]
            label = config.labels.index(entry.label) if entry.label else None
            model = build(entry, chain.names_at(tap), options.seed)
            heads.append(Head(entry.name, model, tap, label))
        remembered = options.memory_size
        if all(head.refits_slowly for head in heads):
            # Such models keep samples of their own, and both memories go into the file.
            remembered = min(remembered, limits.MEMORY_VALUES // 2 // len(chain.names))
        self.trainer = Trainer(chain, heads, remembered, options.seed)
        self.input_drift = InputDrift(len(chain.names))
        self.ledger = Ledger()
        self.reset_caches()
        if columns is None:
            for name in config.targets:
                self.connect_targets(name, [name])
        if config is not settings:
            for text in config.warnings:
                warnings.warn(text, stacklevel=2)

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

    def reset_caches(self) -> None:
        self._title = 'The model'
        self._step = Step(self.trainer, self.input_drift, self.columns, self.classes)
        for head in self.heads:
            head.attach(self.chain, self.memory, self.columns)
        self._adopt(Config(self.settings))

    def clear_stream(self) -> None:
        """Forget all that belongs to the stream so far, but not to the model."""
        self._step.restart_clock()
        self._step.start_over()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Its parts mend their own caches, and the links between them are copied rightly.
        vars(self).update(state)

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
        labels, numbers = self._truths(label, targets)
        step = self._step
        time = step.keep_time(time)
        usual = step.step_usual(time, row, labels, numbers)
        return usual or self._end(step.answer(time, row), (labels, numbers))

    def _truths(self, label: Any, targets: Any) -> Truths:
        labels = (None if label is None else arguments.as_label(label),) * len(self.classes)
        columns = self.target_columns
        if targets is not None:
            return labels, arguments.as_targets(targets, columns) or ()
        return labels, [math.nan] * len(columns) if columns else ()

    def predict(self, row: Numbers, *, time: float | None = None) -> Predictions:
        """Like `step`, but nothing is scored or learned. The row still enters any windows."""
        row = arguments.as_row(row, len(self.columns))
        return self._end(self._step.answer(self._step.keep_time(time), row, to_learn=False), None)

    def _end(self, sample: Sample | None, truths: Truths | None) -> Predictions:
        names = self._options.models
        if sample is None:
            return dict.fromkeys(names)
        if truths is not None:
            sample.labels, sample.targets = truths
            self._step.conclude(sample)
        return dict(zip(names, sample.predictions))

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

    # What an operator does

    def forget(self, name: Any) -> None:
        """Drop one class from every classifier."""
        name = self._known_class(name)
        spelled = self._spelling_of_courses()
        self.retire_class(name)
        self.ledger.forget(name, spelled)

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another name. If that is a class already, the two become one."""
        old, new = self._known_class(old), (arguments.as_label(new) or '').strip()
        if not new or new == old:
            raise RobotLearningError(f'{old!r} needs another name than {new!r}.')
        others = [name for classes in self.classes for name in classes if name != old]
        new, spelled = self._step.class_list.find(new, others), self._spelling_of_courses()
        self.retire_class(old, new)
        self.ledger.rename(old, new, spelled)

    def _spelling_of_courses(self) -> Spelling:
        """As it is now, before a class goes."""
        courses = self.ledger.courses.values()
        return {course.labels: self.spelled(course.labels) for course in courses}.__getitem__

    def retire_class(
        self, name: str, successor: str | None = None, *, uncount: bool = False
    ) -> None:
        """Forget or rename a class on this robot alone. If any model refuses, nothing changes."""
        self._step.scorekeeper.catch_up()
        # The copy goes first, and meets any refusal.
        for trainer in (clone(self).trainer, self.trainer):
            retire_class(trainer, name, successor, uncount=uncount)
        self._step.class_list.drop(name, successor)
        self._step.doubted.clear()

    def admit_classes(self, labels: Labels) -> str:
        """Add any new classes, or say why not."""
        return self._step.class_list.admit(labels, self.samples_learned)

    def spelled(self, labels: Labels) -> Labels:
        """Return a sample's labels as their classes are written."""
        return self._step.class_list.spelled(labels)

    def class_named(self, name: str) -> str:
        """Return the class that a name stands for, however it is typed, or else the name."""
        return self._step.class_list.find(name, [each for own in self.classes for each in own])

    def _known_class(self, label: Any) -> str:
        name = self.class_named(arguments.as_label(label) or '')
        known = [known for classes in self.classes for known in classes]
        if name not in known:
            raise RobotLearningError(f'There is no class {name!r}. {suggest(name, known)}')
        return name

    def accept(self) -> None:
        """End any alarm, and learn the present state as normal."""
        for head in self.heads:
            head.accept()

    def held_back(self) -> list[HeldBack]:
        """Name each class, peer and target that has contradicted the model and was not learned."""
        return list(held_back.held_back(self.trainer, self.target_columns).values())

    def learn_held_back(self, name: str = '') -> int:
        """Say that one of those was meant, or all. Return how many samples that teaches."""
        if not self._options.learning:
            raise RobotLearningError('Learning is off. Turn it on to learn what was held back.')
        return held_back.learn_held_back(self.trainer, self.target_columns, name)

    def want_answers(self, wanted: bool) -> None:
        """While nobody scores them, answers may be None and refits wait. Then they catch up."""
        for head in self.heads:
            head.want_answers(wanted)
        self.trainer.plan()
        self._step.configure(self._config)
        if wanted:
            self.finish()

    def finish(self) -> None:
        """Let models that refit slowly use all that they have been taught. This takes time."""
        self.trainer.finish(self._options.learning)

    def flush(self) -> None:
        """Let no taught sample wait: the models, the stages and the memory all have them then."""
        self.trainer.flush()

    # Queries

    @property
    def stream(self) -> Step:
        """The two halves of a step, for a shell that keeps the time and pairs the truths."""
        return self._step

    @property
    def config(self) -> Config:
        return self._config

    @property
    def chain(self) -> Chain:
        return self.trainer.chain

    @property
    def heads(self) -> list[Head]:
        return self.trainer.heads

    @property
    def memory(self) -> RowStore:
        return self.trainer.memory

    @property
    def samples_learned(self) -> int:
        return self.trainer.samples

    def class_counts(self, label: int = 0) -> dict[str, int]:
        """Return how many samples of each class have been learned, for one of the labels."""
        counts = dict.fromkeys(self.classes[label], 0)
        for labels, count in self.trainer.queue.counts.items():
            if (name := labels[label]) is not None and name in counts:
                counts[name] += count
        return counts

    @property
    def period(self) -> float:
        """The usual seconds between the samples that were learned, or 0 before the second."""
        return self.trainer.period

    def scores(self, *, frozen: bool | None = None) -> dict[str, dict[str, Any]]:
        """Return each model's running scores and their baselines.

        With `frozen` they are those since learning was last turned off, or those made with it on.
        """
        self._step.scorekeeper.catch_up()
        return {head.name: head.monitor.summary(frozen) for head in self.heads}

    def far_inputs(self, *, recent: bool = False) -> dict[str, int]:
        """Count by column the untaught samples that lay far from all that was taught."""
        return self._step.far_inputs.counts(self._step.last_time if recent else None)

    def wild_values(self) -> dict[str, int]:
        """Count by column the values that were not learned, because they were glitches."""
        refusals = self.trainer.guard.refusals(self.samples_learned)
        return self._step.far_inputs.by_name(refusals, self.target_columns)

    def stage_troubles(self) -> list[str]:
        """Say which stages are not working as they should, and why."""
        stages = zip(self._options.features, self.chain.stages)
        troubles = [
            (name, stage.trouble()) for name, stage in stages if isinstance(stage, TemporalStage)
        ]
        return [f'{name}: {trouble}' for name, trouble in troubles if trouble]

    def data_troubles(self, *, recent: bool = False) -> list[str]:
        """Say what has been odd about the inputs, labels and answers of this run, or lately."""
        self._step.scorekeeper.catch_up()
        troubles = describe_far(self.far_inputs(recent=recent))
        troubles += self._step.scorekeeper.far_answers(self._step.last_time if recent else None)
        if not recent and self.samples_learned >= LEAST_FOR_WILD:
            troubles += describe_wild(self.wild_values())
        troubles += [each.text for each in self.held_back() if each.ongoing or not recent]
        counts = map(self.class_counts, range(len(self.classes)))
        return troubles + self._step.class_list.troubles(counts, self.samples_learned)

    # Settings and columns

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change live settings, by dotted name, keeping what has been learned."""
        was_learning = self._options.learning
        self.configure(self._config.retuned(changes))
        if was_learning and not self._options.learning:
            self.finish()

    def configure(self, config: Config) -> None:
        """Go on under another config of the same structure."""
        if difference := config.difference(self._config):
            raise RobotLearningError(f'{self._title} has another structure: {difference}. {AFRESH}')
        self._step.scorekeeper.catch_up()
        if self._options.learning and not config.options.learning:
            self.trainer.wrap_up()
            for head in self.heads:
                head.monitor.freeze()
        self.trainer.retune(config.entries)
        self.settings = config.values()
        self._adopt(config)

    def _adopt(self, config: Config) -> None:
        self._config, self._options = config, config.options
        for head, entry in zip(self.heads, config.models):
            head.configure(entry, learning=config.options.learning)
        self._step.configure(config)
        self.trainer.holdback.configure(self.trainer, enabled=config.options.hold_back)
        self._step.class_list.keep_apart(config.options.exact_labels)

    def resume(self, config: Config) -> Config:
        """Take over a run's config, and return it with the saved settings that it omits."""
        merged = config.filled_from(self._config)
        self.configure(merged)
        return merged

    def input_positions(self, columns: Sequence[str]) -> list[int]:
        """Return where each of a source's columns is among the inputs."""
        return positions(columns, self.columns, self._title, 'inputs')

    def connect_targets(self, selector: str, columns: Sequence[str]) -> list[int]:
        """Return where a target selector's columns are, adding them if they are new."""
        if selector not in self.selected_targets:
            self.selected_targets[selector] = list(columns)
            self.target_columns += columns
            learners = [entry.name for entry in self._config.models if selector in entry.targets]
            self._step.scorekeeper.catch_up()
            self._step.doubted.clear()
            add_targets(self.trainer, columns, learners)
        first = 0
        for earlier, known in self.selected_targets.items():
            if earlier == selector:
                break
            first += len(known)
        return [first + place for place in positions(columns, known, self._title, 'targets')]

    # The model file

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(model_file.snapshot(self), arguments.as_path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> 'Pipeline':
        load_plugins()
        pipeline = model_file.read(arguments.as_path(path), cls, cls._rehearse)
        pipeline._title = f'The model {path}'
        if pipeline.trainer.calibrator.from_old_file:
            pipeline.trainer.calibrate()
        return pipeline

    def _rehearse(self) -> None:
        """Use each part once, so that a file whose parts do not fit fails at loading."""
        for head in self.heads:
            head.rehearse()
        self.scores()

    def before_saving(self) -> None:
        self._step.scorekeeper.catch_up()

    def sections(self) -> dict[str, Any]:
        chain, heads = self.chain, self.heads
        stages = dict(zip((entry.name for entry in self._config.features), chain.stages))
        # A model's own scaler has no entry in the config.
        scalers = {f'scale.{n}': chain.stage_at(n) for n in chain.back_views if n > chain.end}
        return {
            'stages': stages | scalers,
            'models': {head.name: head.model for head in heads},
            'decisions': {head.name: head.decisions for head in heads},
            'scores': {head.name: head.monitor for head in heads},
            'memory': self.memory,
            'fleet': self.ledger,
        }
