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
from robot_learning.decisions.base import ClassDecision, Finding, Host, Severity
from robot_learning.models.base import Classifier, Model
from robot_learning.settings import Names, NumberOrAuto
from robot_learning.text import find_class

MAPPED = Output('mapped', float, 'mapped')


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


class ClassMap(ClassDecision):
    map = ClassNumbers('The number that `mapped` gives for each class.')
    map_fallback = NumberOrAuto(
        'What `mapped` gives with no answer, or for a label that `map` lacks. `auto` is the least '
        'number of `map`.',
        low=-math.inf,
        high=math.inf,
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
        prediction.mapped = self._number_of(prediction.steady_label or prediction.label)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        answers['mapped'] = [
            None if names is None else self._number_of(steady or label)
            for names, steady, label in zip(
                answers['names'], answers['steady_label'], answers['label']
            )
        ]

    def findings(self, host: Host) -> Iterator[Finding]:
        """A class may be left out on purpose, or listed before it is taught. Both is a slip."""
        assert isinstance(host.model, Classifier)
        classes = host.model.classes
        untaught = {
            name.casefold(): name for name in self._numbers if not find_class(name, classes)
        }
        for name in classes:
            near = get_close_matches(name.casefold(), untaught, n=1, cutoff=0.8)
            if near and not find_class(name, self._numbers):
                text = f'map lists {untaught[near[0]]!r} but not the class {name!r}'
                yield Severity.WARN, f'{text}, which gets map_fallback'
