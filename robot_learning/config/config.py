"""A whole configuration, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from robot_learning.config.entry import Entry, checked_settings, declared_by
from robot_learning.config.naming import Naming, is_below
from robot_learning.config.options import Options
from robot_learning.config.registry import NAME, RESERVED, find
from robot_learning.config.signals import read_signals
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.features import STAGES
from robot_learning.features.base import LearningStage, TemporalStage
from robot_learning.features.episode import Episode
from robot_learning.features.window import Window
from robot_learning.models import MODELS
from robot_learning.settings import OWNED_BY_ROS, Setting, Text

TYPE = Text('', 'The type of this entry, if its name is not one.')
EPISODE = 'episode'
# What a saved model was built with, besides the settings of its entries.
BUILT_WITH: tuple[str, ...] = ('horizon', 'seed', 'memory_size', 'options.align_quaternions')
BUILT_WITH += ('options.encoder', 'options.encoder_input', 'options.region')
# These say what an entry is and where its truth comes from, which only a config can.
NOT_INHERITED = ('type', 'label', 'targets')


def flatten(settings: Mapping[str, Any], prefix: str = '') -> dict[str, Any]:
    """Turn nested settings into dotted names, as ROS does."""
    if not isinstance(settings, Mapping):
        raise RobotLearningError(f'Settings must be a dict by name, not {settings!r}.')
    flat = {}
    for name, value in settings.items():
        nested = isinstance(value, Mapping)
        flat.update(flatten(value, f'{prefix}{name}.') if nested else {f'{prefix}{name}': value})
    return flat


def _last(stages: list[Entry], kind: type) -> int:
    return max((n for n, entry in enumerate(stages) if issubclass(entry.kind, kind)), default=-1)


class Config:
    """Settings by dotted name, with defaults filled in and every mistake found.

    >>> config = Config({'inputs': ['speed'], 'models': ['gmm'], 'gmm': {'components': '3'}})
    >>> config.values()['gmm.components']
    3
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        flat = flatten(settings)
        self.given = {k: v for k, v in flat.items() if k.partition('.')[0] not in OWNED_BY_ROS}
        self.options = options = Options.from_dotted(self.given)
        self._check_names([*options.features, *options.models])
        self.features = self._stages()
        self.models = [self._model(self._entry(name, MODELS, 'model')) for name in options.models]
        for entry in self.models:
            if 'modes' in entry.decisions and f'{entry.name}.named' not in self.given:
                is_free = not any(model.label for model in self.models)
                entry.settings['named'] = bool(options.label) and is_free
        self._fill_episode_parts()
        self.warnings = self._check_leftovers() + self._check_idle()
        for required in ('inputs', 'models'):
            if not getattr(options, required):
                raise RobotLearningError(f'The config has no `{required}`. List at least one.')
        self.labels = list(
            filter(None, dict.fromkeys([options.label, *(m.label for m in self.models)]))
        )
        self.targets = list(
            dict.fromkeys([*options.targets, *(t for m in self.models for t in m.targets)])
        )
        self.naming = Naming(options.sources)
        self.signals = read_signals(options.signals, self.naming)
        self._check_sources()
        self._check_signals()

    def _check_sources(self) -> None:
        wanted = [*self.options.inputs, *self.targets]
        operands = [name for signal in self.signals.values() for name in signal.selectors]
        for name in self.naming.names:
            is_operand = any(each == name or is_below(each, name) for each in operands)
            if name not in wanted and not is_operand:
                kinds = 'input, target or part of a signal' if operands else 'input or target'
                hint = suggest(name, wanted + operands)
                raise RobotLearningError(f'options.sources: {name!r} is no {kinds}. {hint}')

    def _check_signals(self) -> None:
        options = self.options
        for name in (*options.inputs, *self.targets, options.learn_when, options.alarm_truth):
            if name in self.signals and self.signals[name].classes:
                raise RobotLearningError(
                    f'Signal {name!r} gives classes, so it can only be a label.'
                )

    def definitions(self, names: Iterable[str]) -> dict[str, str]:
        """Return the formulas of those that are signals, in one spelling."""
        return {name: str(self.signals[name].formula) for name in names if name in self.signals}

    @staticmethod
    def _check_names(names: list[str]) -> None:
        for name in names:
            if not NAME.fullmatch(name):
                rule = 'must be lower-case letters, digits and _, starting with a letter'
            elif name in RESERVED:
                rule = 'is reserved. Choose another, and set `<name>.type`'
            elif names.count(name) > 1:
                rule = 'is used twice. Rename one, and set `<name>.type`'
            else:
                continue
            raise RobotLearningError(f'The name {name!r} in `features` or `models` {rule}.')

    def _stages(self) -> list[Entry]:
        options = self.options
        if not options.episode:
            return [self._entry(name, STAGES, 'stage') for name in options.features]
        stages = [self._entry(n, {**STAGES, EPISODE: Episode}, 'stage') for n in options.features]
        if not any(entry.kind is Episode for entry in stages):
            self._check_names([*options.features, *options.models, EPISODE])
            # It follows the stages that work on rows, and comes before those that learn.
            place = _last(stages, TemporalStage) + 1
            while place < len(stages) and not issubclass(stages[place].kind, LearningStage):
                place += 1
            stages.insert(place, self._entry(EPISODE, {EPISODE: Episode}, 'stage'))
            vars(options)['features'] = tuple(entry.name for entry in stages)
        for place, entry in enumerate(stages):
            too_late = place > _last(stages, Episode) and issubclass(entry.kind, TemporalStage)
            if too_late or entry.kind is Window:
                raise RobotLearningError(
                    f'Each episode is summarised whole. Take {entry.name} out of `features`.'
                )
        return stages

    def _entry(self, name: str, registry: Mapping[str, Any], noun: str) -> Entry:
        prefix = f'{name}.'
        own = {k.removeprefix(prefix): v for k, v in self.given.items() if k.startswith(prefix)}
        type_name = TYPE.check(f'{name}.type', own.pop('type', '')) or name
        if (kind := find(type_name, registry)) is None:
            if type_name in STAGES or type_name in MODELS:
                hint = f'It belongs under `{"features" if type_name in STAGES else "models"}`.'
            else:
                hint = f'{suggest(type_name, registry)} A name of your own needs `{name}.type`.'
            raise RobotLearningError(f'{type_name!r} is not a type of {noun}. {hint}')
        return Entry(name, type_name, kind, checked_settings(kind, own, prefix))

    def _model(self, entry: Entry) -> Entry:
        name, own, options = entry.name, entry.settings, self.options
        sources = ['raw', *options.features]
        source = own['input'] or sources[-1]
        if source not in sources:
            hint = suggest(source, sources)
            raise RobotLearningError(f'{name}.input: {source!r} is not in `features`. {hint}')
        for setting, off in (('steady', False), ('map_rise_seconds', 0.0)):
            if options.episode and setting in own and f'{name}.{setting}' not in self.given:
                # One episode's class says nothing of the next one's.
                own[setting] = off
        if 'event_sensitivity' in own and own.get('background'):
            if options.episode:
                raise RobotLearningError(
                    f'Each episode gets one answer already. Leave out {name}.background.'
                )
            # A steady label would erase the events.
            own['steady'] = own['steady'] and f'{name}.steady' in self.given
        label, targets = own.get('label') or options.label, own.get('targets') or options.targets
        task = own.get('task', entry.kind.task)
        if task == 'auto':
            task = 'classify' if own['label'] or (label and not own['targets']) else 'regress'
            own['task'] = task
        if (task == 'classify' and not label) or (task == 'regress' and not targets):
            needed = ' or '.join(f'`{key}`' for key in ('label', 'targets') if key in own)
            raise RobotLearningError(f'{name} has nothing to learn. Set {needed}.')
        label = label if task == 'classify' or entry.kind.takes_label else ''
        targets = targets if task == 'regress' else ()
        return replace(entry, source=source, task=task, label=label, targets=targets)

    def _fill_episode_parts(self) -> None:
        """Take more parts only if all models want them: a classifier would lose by them."""
        parts = min((getattr(entry.kind, 'episode_parts', 0) for entry in self.models), default=0)
        for entry in self.features:
            if parts and entry.kind is Episode and f'{entry.name}.parts' not in self.given:
                entry.settings['parts'] = parts

    def _check_idle(self) -> list[str]:
        return [
            f'{entry.name}.{setting} has no effect on a model whose task is to {entry.task}.'
            for entry in self.models
            for setting in entry.idle_settings()
        ]

    def _check_leftovers(self) -> list[str]:
        """Refuse unknown settings. Those of a type that is not listed are only left unused."""
        declared, unused = self.declared(), {}
        for name in self.given:
            owner, dot, _ = name.partition('.')
            if name in declared or owner in unused:
                continue
            if not dot or (owner not in {**STAGES, **MODELS} and f'{owner}.type' not in self.given):
                hint = suggest(name, declared)
                raise RobotLearningError(f'Unknown setting {name!r}. {hint}')
            unused[owner] = self._entry(owner, {**STAGES, **MODELS}, 'stage or model')
        return [
            f'{name} is not in `features` or `models`; its settings are unused.' for name in unused
        ]

    @property
    def entries(self) -> list[Entry]:
        return self.features + self.models

    def declared(self) -> dict[str, Setting[Any]]:
        """Return every setting of this config by its dotted name."""
        declared = Options.by_dotted_name()
        for entry in self.entries:
            own = {'type': TYPE, **declared_by(entry.kind)}
            declared.update({f'{entry.name}.{name}': setting for name, setting in own.items()})
        return declared

    def values(self) -> dict[str, Any]:
        """Return the value of each of the `declared` settings."""
        entries = {e.name: {'type': e.type_name, **e.settings} for e in self.entries}
        return flatten({**self.options.dotted_values(), **entries})

    def changed(self, changes: Mapping[str, Any]) -> 'Config':
        return Config({**self.given, **flatten(changes)})

    def retuned(self, changes: Mapping[str, Any]) -> 'Config':
        """Like `changed`, for a running model, whose fixed settings cannot change."""
        config, before = self.changed(changes), self.values()
        declared, values = config.declared(), config.values()
        for name in flatten(changes):
            if name in declared and not declared[name].live and values[name] != before.get(name):
                raise RobotLearningError(f'{name} is fixed: it cannot change in a running model.')
        return config

    def filled_from(self, saved: 'Config', *, live_too: bool = True) -> 'Config':
        """Take the settings that this config omits from that of a saved model.

        So a model keeps what it was built and tuned with, whatever the defaults have become.
        """
        declared, types = self.declared(), {e.name: e.type_name for e in self.entries}
        kept = {name: value for name, value in saved.values().items() if name in BUILT_WITH}
        for entry in saved.entries:
            if types.get(entry.name) != entry.type_name:
                continue
            for key, value in entry.settings.items():
                name = f'{entry.name}.{key}'
                if key not in NOT_INHERITED and (live_too or not declared[name].live):
                    kept[name] = value
            if not saved.options.label:
                # With no label to name clusters after, that was no choice.
                kept.pop(f'{entry.name}.named', None)
        if self.options.features != saved.options.features:
            # A saved `input` may name a stage that is gone, which would hide the real difference.
            kept = {}
        return Config({**kept, **self.given})

    def structure(self) -> dict[str, Any]:
        """Return what a saved model must have in common with this config."""
        options = self.options
        structure = {
            'features': options.features,
            'models': options.models,
            'horizon': options.horizon,
        }
        for entry in self.entries:
            fixed = (name for name, setting in entry.kind.declared().items() if not setting.live)
            own = {'type': entry.type_name, **{name: entry.settings[name] for name in fixed}}
            if entry.source:
                # The label's topic may differ between robots; which models share it may not.
                number = self.labels.index(entry.label) + 1 if entry.label else 0
                own.update(input=entry.source, targets=entry.targets, label=f'number {number}')
            structure.update(flatten({entry.name: own}))
        return structure

    def difference(self, other: 'Config') -> str:
        """Name the first way in which the other's structure differs, if any."""
        theirs = other.structure()
        for name, value in self.structure().items():
            is_columns = name.endswith(('.targets', '.columns'))
            if is_columns and str(theirs.get(name)).casefold() == str(value).casefold():
                continue
            if theirs.get(name) != value:
                there, here = (
                    list(v) if isinstance(v, tuple) else v for v in (theirs.get(name), value)
                )
                return f'{name} is {there} there, but {here} here'
        return self._signal_difference(other)

    def _signal_difference(self, other: 'Config') -> str:
        # A label may go on to come from a person, as its topic may differ between robots.
        labels = [name for name in self.labels if name in self.signals and name in other.signals]
        learned = [*self.options.inputs, *self.targets, *labels]
        ours, theirs = self.definitions(learned), other.definitions(learned)
        for name in {**ours, **theirs}:
            there, here = (each.get(name, 'no signal') for each in (theirs, ours))
            if there.casefold() != here.casefold():
                return f'{name} is {there} there, but {here} here'
        return ''
