"""Turn a label into a number that a robot can act on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Finding, Host, Severity
from robot_learning.decisions.following import Following, is_gap, moments_of, step_to
from robot_learning.decisions.modes import Modes
from robot_learning.models.base import Classifier, Model
from robot_learning.saving.state import Record, migration
from robot_learning.settings import Names, Number, NumberOrAuto
from robot_learning.text import find_class

MAPPED = Output('mapped', float, 'mapped')
# Seconds since 1970 are only good to about a microsecond in a float.
TIME_SLACK = 1e-5


def _numbers_by_class(entries: Sequence[str]) -> dict[str, float]:
    """Raises ValueError for an entry that does not end in a number."""
    parts = [entry.rpartition('=') for entry in entries]
    return {name.strip(): float(number) for name, _, number in parts}


def _fallback(entries: Sequence[str], given: float | str) -> float:
    """The least number is the most careful speed, and is one that the receiver is known to take."""
    if isinstance(given, str):
        return min(_numbers_by_class(entries).values(), default=0.0)
    return given


class ClassNumbers(Names):
    def __init__(self, help: str) -> None:
        super().__init__((), help, live=True)
        self.expected = "a list like ['gravel=0.3', 'tile=1.0'], with each class once"

    def convert(self, value: Any) -> tuple[str, ...] | None:
        entries = super().convert(value)
        try:
            numbers = _numbers_by_class(entries or ())
        except ValueError:
            return None
        usable = [name for name, number in numbers.items() if name and math.isfinite(number)]
        return entries if len(usable) == len(entries or ()) else None


class ClassMap(Following):
    """The least number of the steady label and of all the recent answers."""

    map = ClassNumbers('The number that `mapped` gives for each class.')
    map_fallback = NumberOrAuto(
        'What `mapped` gives with no answer, or for a label that `map` lacks. `auto` is the least '
        'number of `map`.',
        low=-math.inf,
        high=math.inf,
        live=True,
    )
    map_rise_seconds = Number(
        1,
        'How long a class must last before `mapped` rises to it. It falls at once. 0 follows the '
        'steady label both ways.',
        low=0,
        live=True,
    )

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        fallback = _fallback(settings['map'], settings['map_fallback'])
        return [replace(MAPPED, absent=fallback).used_if(settings['map'])]

    def reset_caches(self) -> None:
        self._numbers = _numbers_by_class(self.map)
        self._fallback = _fallback(self.map, self.map_fallback)
        self._by_label: dict[str | None, float] = {}

    def _number_of(self, label: str | None) -> float:
        if label not in self._by_label:
            entry = find_class(label or '', self._numbers)
            self._by_label[label] = self._fallback if entry is None else self._numbers[entry]
        return self._by_label[label]

    def settings_changed(self) -> None:
        self.reset_caches()

    def active(self, model: Model) -> bool:
        return bool(self.map)

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        moment = sample.time, sample.gate_open, sample.gate_silent, sample.made_up
        prediction.mapped = self._follow(*moment, prediction.label, prediction.steady_label)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        labels = answers['label'], answers['steady_label']
        rows = zip(*moments_of(samples), samples.made_up.tolist(), *labels)
        answers['mapped'] = [
            None if names is None else self._follow(*row)
            for names, row in zip(answers['names'], rows)
        ]

    def _follow(
        self,
        time: float,
        gate_open: bool,
        gate_silent: bool,
        made_up: bool,
        label: str | None,
        steady: str | None,
    ) -> float:
        # Behind a silent gate the steady label is only held, and the robot may be moving.
        if made_up or (gate_silent and steady):
            self._state = time, 0.0, min(self._numbers.values()), {}
            return self._fallback
        number = self._number_of(steady or label)
        if not self.map_rise_seconds:
            return number
        # Behind a closed gate the steady label holds because the answers mean nothing.
        own = self._number_of(label) if gate_open else number
        then, before, last, lower = self._state or self.concluded or (math.inf, 0, 0, {})
        seconds = step_to(time, then, before)
        if is_gap(seconds, before, self.map_rise_seconds):
            last, lower = min(self._numbers.values()), {}
        # For each lower number, the seconds since the first answer above it.
        lower = {
            each: since + seconds
            for each, since in lower.items()
            if each < own and since + seconds < self.map_rise_seconds - TIME_SLACK
        }
        if last < own:
            lower[last] = 0.0
        self._state = time, min(seconds, 1e30), own, lower
        return min(number, own, *lower)

    def findings(self, host: Host) -> Iterator[Finding]:
        """A class may be left out on purpose, or listed before it is taught. Both is a slip."""
        modes = host.decisions.get('modes')
        classes: Sequence[str] = list(modes.examples.groups) if isinstance(modes, Modes) else []
        if isinstance(host.model, Classifier):
            classes = host.model.classes
        untaught = {
            name.casefold(): name for name in self._numbers if not find_class(name, classes)
        }
        for name in classes:
            near = get_close_matches(name.casefold(), untaught, n=1, cutoff=0.8)
            if near and not find_class(name, self._numbers):
                text = f'map lists {untaught[near[0]]!r} but not the class {name!r}'
                yield Severity.WARN, f'{text}, which gets map_fallback'


@migration(ClassMap, to=1)
def _from_format_2(state: Record) -> None:
    state['concluded'] = None
