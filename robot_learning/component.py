"""What stages and models have in common."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning.saving.state import Saved, fields
from robot_learning.settings import Configurable, Number


def matches(column: str, glob: str) -> bool:
    """Match with `*` and `?`. Brackets are literal, since column names are full of them.

    >>> matches('joint_states.position[elbow]', 'joint_states.position[*]')
    True
    """
    pattern = re.sub(r'(\\\*)+', '.*', re.escape(glob)).replace(r'\?', '.')
    return re.fullmatch(pattern, column, re.DOTALL) is not None


def matching(columns: Collection[str], glob: str, known: Collection[str] = ()) -> set[str]:
    """Return the columns that match, whatever their case, unless two differ only by it.

    A model gains no column by its case: `known` are its own, if any, in folded case.

    >>> sorted(matching(['Q1', 'q2', 'Q2', 'x'], 'q*'))
    ['Q1', 'q2']
    """
    spellings = Counter(map(str.casefold, set(columns)))
    blind = {key for key, count in spellings.items() if count == 1 and (not known or key in known)}
    return {
        name
        for name in columns
        if matches(name, glob)
        or (name.casefold() in blind and matches(name.casefold(), glob.casefold()))
    }


def spelled_as(name: str, columns: Collection[str]) -> str:
    """Return the one column that differs from a name only by case, or else the name.

    >>> [spelled_as(name, ['FORCE', 'Fx', 'fx']) for name in ('force', 'fx', 'FX')]
    ['FORCE', 'fx', 'FX']
    """
    if name in columns:
        return name
    alike = {column for column in columns if column.casefold() == name.casefold()}
    return alike.pop() if len(alike) == 1 else name


class Tunable(Configurable, Saved):
    """Something that is saved with its settings, of which the live ones can change."""

    @classmethod
    def setting_names(cls) -> set[str]:
        return set(cls.declared())

    def retune(self, settings: Mapping[str, Any]) -> bool:
        """Take the live ones of its settings. Return whether any has changed."""
        live = {name: settings[name] for name, setting in self.declared().items() if setting.live}
        if all(getattr(self, name) == value for name, value in live.items()):
            return False
        vars(self).update(live)
        self.settings_changed()
        return True

    def settings_changed(self) -> None:
        """React to a new value of a live setting."""


class Component(Tunable):
    """A stage or model: its settings, the names of its input columns and its own random source."""

    saved_fit = fields('inputs')
    saved = fields('random')

    def __init__(self, inputs: Sequence[str], *, seed: int = 0, **settings: Any) -> None:
        super().__init__(**settings)
        self.inputs = self.choose_inputs(list(inputs))
        self.random = np.random.default_rng(seed)
        self.setup()
        self.reset_caches()
        self.clear_stream()

    def choose_inputs(self, offered: list[str]) -> list[str]:
        return offered

    def setup(self) -> None:
        """Make the initial state from the settings and `inputs`."""

    def trouble(self) -> str:
        """Say why it is not working as it should, if so."""
        return ''


class Forgetful(Component):
    """A component that learns, and can let old samples fade."""

    half_life = Number(
        0,
        'Seconds of learning after which a sample counts half. 0 never forgets.',
        low=0,
        live=True,
    )
    saved = fields('period')

    def __init__(self, inputs: Sequence[str], *, seed: int = 0, **settings: Any) -> None:
        # Seconds between samples. The pipeline keeps this up to date.
        self.period = 1.0
        super().__init__(inputs, seed=seed, **settings)

    def retention(self, samples: float = 1.0) -> float:
        """Return the share of its weight that old data keeps while `samples` new ones arrive."""
        if not self.half_life:
            return 1.0
        return 0.5 ** min(samples * self.period / self.half_life, 40.0)
