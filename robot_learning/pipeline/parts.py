"""What a pipeline is made of, and how its config and its columns shape that."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.component import spelled_as
from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.chain import Chain, build
from robot_learning.pipeline.columns import AFRESH, positions
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.intake import Intake
from robot_learning.pipeline.ledger import Ledger
from robot_learning.pipeline.step import Step
from robot_learning.pipeline.trainer import Trainer
from robot_learning.saving.state import Record, Saved, fields, migration
from robot_learning.scores.drift import InputDrift


class Parts(Saved):
    """The state of a `Pipeline`."""

    saved = fields(
        'columns',
        'target_columns',
        'selected_targets',
        'units',
        'settings',
        'frozen_by_operator',
        'classes',
        trainer=Trainer,
        intake=Intake,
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
        # Those that tables have stated, by column.
        self.units: dict[str, str] = {}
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
        self.intake = Intake(len(chain.names), self.memory.capacity)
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
        self.intake.attach(self.trainer)
        self._step = Step(self.intake, self.input_drift, self.columns, self.classes)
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
        return self.trainer.samples + len(self.trainer.inbox.expected)

    @property
    def samples_taught(self) -> int:
        """The stages learn from every sample, but most models only from those with a truth."""
        return max(map(self._samples_taught, self.heads))

    def _samples_taught(self, head: Head) -> int:
        if not head.model.needs_truth:
            return self.samples_learned
        if head.label is not None:
            return sum(self.class_counts(head.label).values())
        # A model keeps no count of the samples that had a target.
        has_target = not np.isnan(self.memory.targets[: self.memory.size, head.targets]).all()
        return self.samples_learned if has_target else 0

    def class_counts(self, label: int = 0) -> dict[str, int]:
        """Return how many samples of each class have been learned, for one of the labels."""
        counts, trainer = dict.fromkeys(self.classes[label], 0), self.trainer
        for labels, count in (
            Counter(trainer.queue.counts) + Counter(trainer.inbox.expected)
        ).items():
            if label < len(labels) and (name := labels[label]) is not None and name in counts:
                counts[name] += count
        return counts

    @property
    def period(self) -> float:
        """The usual seconds between the samples that were learned, or 0 before the second."""
        return self.trainer.period

    def configure(self, config: Config) -> None:
        """Go on under another config of the same structure."""
        if difference := config.difference(self._config):
            raise RobotLearningError(f'{self._title} has another structure: {difference}. {AFRESH}')
        self._step.scorekeeper.catch_up()
        if self._options.learning and not config.options.learning:
            self.intake.wrap_up()
            self.trainer.wrap_up()
            for head in self.heads:
                head.monitor.freeze()
        self.trainer.retune(config.entries)
        self.settings = config.values()
        # Clusters may be found first, and get a label to name them later.
        self.classes += [[] for _ in config.labels[len(self.classes) :]]
        self._adopt(config)

    def _adopt(self, config: Config) -> None:
        self._config, self._options = config, config.options
        for head, entry in zip(self.heads, config.models):
            head.configure(entry, learning=config.options.learning)
        self._step.configure(config)
        self.intake.configure(hold_back=config.options.hold_back)
        self._step.class_list.keep_apart(config.options.exact_labels)

    def resume(self, config: Config) -> Config:
        """Take over a run's config, and return it with the saved settings that it omits."""
        merged = config.filled_from(self._config)
        self.configure(merged)
        return merged

    def input_positions(self, columns: Sequence[str]) -> list[int]:
        """Return where each of a source's columns is among the inputs."""
        return positions(columns, self.columns, self._title, 'inputs')

    def require_units(self, units: Mapping[str, str], source: object) -> None:
        """Refuse a table that states other units for its columns than an earlier one did."""
        for column, unit in units.items():
            known = self.units.setdefault(
                spelled_as(column, self.units.keys() - units.keys()), unit
            )
            if _unit_key(known) != _unit_key(unit):
                raise RobotLearningError(
                    f'{source} has {column!r} in {unit}, and the model has it in {known}. Convert '
                    'one of the tables or, if the units are the same, spell them alike.'
                )

    def connect_targets(self, selector: str, columns: Sequence[str]) -> list[int]:
        """Return where a target selector's columns are, adding them if they are new."""
        others = self.selected_targets.keys() - set(self._config.targets)
        selector = spelled_as(selector, others)
        if selector not in self.selected_targets:
            self.selected_targets[selector] = list(columns)
            self.target_columns += columns
            learners = [entry.name for entry in self._config.models if selector in entry.targets]
            self._step.scorekeeper.catch_up()
            self.intake.add_targets(columns, learners)
        first = 0
        for earlier, known in self.selected_targets.items():
            if earlier == selector:
                break
            first += len(known)
        return [first + place for place in positions(columns, known, self._title, 'targets')]

    def before_saving(self) -> None:
        self.intake.share()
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


def _unit_key(unit: str) -> str:
    return re.sub(r'[ ^*]', '', unicodedata.normalize('NFKC', unit)).replace('°', 'deg').casefold()


@migration(Parts, to=1)
def _from_format_2(state: Record) -> None:
    state['units'] = {}
    memory = state['trainer']['memory']
    state['intake'] = Intake(memory['rows'].shape[1], memory['capacity'])
    state['intake'].rests.opening = None
