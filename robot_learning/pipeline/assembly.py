"""Stages, models and decisions as one object, with its settings and what it can tell."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Sample, Samples
from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import SlowlyRefitted
from robot_learning.models.ensemble.model import EnsembleModel
from robot_learning.numerics.memory import SampleMemory
from robot_learning.pipeline.chain import Chain, build
from robot_learning.pipeline.columns import AFRESH, positions
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.intake import Intake
from robot_learning.pipeline.ledger import Ledger
from robot_learning.pipeline.oddities import describe_far, describe_wild
from robot_learning.pipeline.step import Step
from robot_learning.pipeline.tally import Tally
from robot_learning.pipeline.trainer import Trainer
from robot_learning.saving.state import Saved
from robot_learning.scores.drift import InputDrift

# Before this many samples, what seems wild is often only the robot getting under way.
LEAST_FOR_WILD = 200


class Assembly(Saved):
    """What a model file holds."""

    saved = (
        'columns',
        'target_columns',
        'selected_targets',
        'settings',
        'frozen_by_operator',
        'classes',
        'trainer',
        'input_drift',
        'ledger',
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
        if all(isinstance(head.model, EnsembleModel) for head in heads):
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

    def reset_caches(self) -> None:
        self._title = 'The model'
        self._step = Step(self.trainer, self.input_drift, self.columns, self.classes)
        self.trainer.attach(self.columns)
        self._adopt(Config(self.settings))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Its parts mend their own caches, and the links between them are copied rightly.
        vars(self).update(state)

    def before_saving(self) -> None:
        self._catch_up()

    def clear_stream(self) -> None:
        """Forget all that belongs to the stream so far, but not to the model."""
        self._step.restart_clock()
        self._step.start_over()

    def clear_windows(self) -> None:
        self._step.clear_windows()

    def answer(self, time: float, row: Any, gate_opened: float | None = None) -> Sample | None:
        """The first half of `step`, for a shell that keeps the time and pairs the truths."""
        return self._step.answer(time, row, gate_opened)

    def conclude(self, sample: Sample, *, shed: bool = False) -> None:
        self._step.conclude(sample, shed=shed)

    def form_samples(
        self, times: np.ndarray, rows: np.ndarray, gate_opened: np.ndarray | None = None
    ) -> Samples | None:
        """Run an unbroken block of rows through the front. None means that no sample came."""
        samples = self._step.form_samples(times, rows, gate_opened)
        if samples is not None:
            samples.labels = [(None,) * len(self.classes)] * len(samples)
            samples.targets = np.full((len(samples), len(self.target_columns)), np.nan)
        return samples

    def step_samples(self, samples: Samples) -> None:
        """Answer and conclude each in turn, given their truths. This fills in `answers`."""
        self._step.step_samples(samples)

    def answer_sample(self, sample: Sample) -> None:
        """Answer one of a block alone, because its truths come later."""
        self._step.answer_sample(sample)

    def want_answers(self, wanted: bool) -> None:
        """While nobody scores them, answers may be None and refits wait. Then they catch up."""
        for head in self.heads:
            if isinstance(head.model, SlowlyRefitted):
                head.model.defer_refits(not wanted)
        if wanted:
            self.finish()

    # Queries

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
    def intake(self) -> Intake:
        return self._step.intake

    @property
    def memory(self) -> SampleMemory:
        return self.trainer.memory

    @property
    def samples_learned(self) -> int:
        return self.trainer.samples

    def class_counts(self, label: int = 0) -> dict[str, int]:
        """Return how many samples of each class have been learned, for one of the labels."""
        counts = dict.fromkeys(self.classes[label], 0)
        for labels, count in self.trainer.counts.items():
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
        self._catch_up()
        return {head.name: head.monitor.summary(frozen) for head in self.heads}

    def _catch_up(self) -> None:
        self._step.scorekeeper.catch_up()

    def far_inputs(self, *, recent: bool = False) -> dict[str, int]:
        """Count by column the untaught samples that lay far from all that was taught."""
        return self._step.oddities.far_inputs(self._step.last_time if recent else None)

    def wild_values(self) -> dict[str, int]:
        """Count by column the values that were not learned, because they were glitches."""
        refusals = self.trainer.quarantine.refusals(self.samples_learned)
        return self._step.oddities.by_name(refusals, self.target_columns)

    def stage_troubles(self) -> list[str]:
        """Say which stages are not working as they should, and why."""
        stages = zip(self._options.features, self.chain.stages)
        troubles = [(name, stage.trouble()) for name, stage in stages if stage.built_in]
        return [f'{name}: {trouble}' for name, trouble in troubles if trouble]

    def data_troubles(self, *, recent: bool = False) -> list[str]:
        """Say what has been odd about the inputs, labels and answers of this run, or lately."""
        self._catch_up()
        troubles = describe_far(self.far_inputs(recent=recent))
        troubles += self._step.scorekeeper.far_answers(self._step.last_time if recent else None)
        if not recent and self.samples_learned >= LEAST_FOR_WILD:
            troubles += describe_wild(self.wild_values())
        intake = self._step.intake
        troubles += intake.remarks
        for label in range(len(self.classes)):
            troubles += intake.strays(self.class_counts(label))
        return troubles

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
        self._catch_up()
        if self._options.learning and not config.options.learning:
            self.trainer.wrap_up()
            for head in self.heads:
                head.monitor.freeze()
        self.trainer.retune(config.entries)
        self.settings = config.values()
        self._adopt(config)

    def _adopt(self, config: Config) -> None:
        self._config, self._options, self._names = config, config.options, config.options.models
        for head, entry in zip(self.heads, config.models):
            head.configure(entry, learning=config.options.learning)
        self._step.configure(config)

    def resume(self, config: Config) -> Config:
        """Take over a run's config, and return it with the saved settings that it omits."""
        merged = config.filled_from(self._config)
        self.configure(merged)
        return merged

    def count_into(self, tally: Tally) -> None:
        self._step.count_into(tally)

    def input_positions(self, columns: Sequence[str]) -> list[int]:
        """Return where each of a source's columns is among the inputs."""
        return positions(columns, self.columns, self._title, 'inputs')

    def connect_targets(self, selector: str, columns: Sequence[str]) -> list[int]:
        """Return where a target selector's columns are, adding them if they are new."""
        if selector not in self.selected_targets:
            self.selected_targets[selector] = list(columns)
            self.target_columns += columns
            learners = [entry.name for entry in self._config.models if selector in entry.targets]
            self._catch_up()
            self._step.intake.clear()
            self.trainer.add_targets(columns, learners)
        first = 0
        for earlier, known in self.selected_targets.items():
            if earlier == selector:
                break
            first += len(known)
        return [first + place for place in positions(columns, known, self._title, 'targets')]

    def finish(self) -> None:
        """Let models that refit slowly use all that they have been taught. This takes time."""
        self.trainer.finish(self._options.learning)
