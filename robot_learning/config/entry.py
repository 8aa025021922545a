"""One item of `features` or `models`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from robot_learning.answers.outputs import Output
from robot_learning.decisions import DECISIONS
from robot_learning.models.base import Model
from robot_learning.settings import Configurable, Setting, checked_values


@dataclass(frozen=True)
class Entry:
    """A stage or model with the value of each of its settings, and of its decisions'."""

    name: str
    type_name: str
    kind: Any
    settings: dict[str, Any]
    # A model's source stage (or 'raw'), its task, and the selectors that it learns from.
    source: str = ''
    task: str = ''
    label: str = ''
    targets: tuple[str, ...] = ()

    @property
    def decisions(self) -> list[str]:
        return [name for name in decisions_for(self.kind) if DECISIONS[name].serves(self.task)]

    @property
    def outputs(self) -> list[Output]:
        """What a model gives, for topics, tables and bags alike."""
        sources = [self.kind, *(DECISIONS[name] for name in self.decisions)]
        return [out for each in sources for out in each.declare_outputs(self.task, self.settings)]

    def settings_of(self, part: type[Configurable]) -> dict[str, Any]:
        """Return the settings of its type, or of one of its decisions."""
        return {name: self.settings[name] for name in part.declared()}

    def idle_settings(self) -> list[str]:
        """Return the settings that have been changed, but are for another task."""
        declared = declared_by(self.kind)
        return [
            setting
            for name in decisions_for(self.kind)
            if name not in self.decisions
            for setting, own in DECISIONS[name].declared().items()
            if self.settings[setting] not in (declared[setting].default, own.default)
        ]


def decisions_for(kind: Any) -> list[str]:
    """A type with a setting of its own, which only shares a name with a decision's, keeps it."""
    if not issubclass(kind, Model):
        return []
    own = kind.declared()
    return [
        name
        for name, decision in DECISIONS.items()
        if decision.fits(kind)
        and all(type(own.get(key, each)) is type(each) for key, each in decision.declared().items())
    ]


def declared_by(kind: Any) -> dict[str, Setting[Any]]:
    """Return the settings that an entry of this type takes."""
    declared = dict(kind.declared())
    for name in decisions_for(kind):
        for key, setting in DECISIONS[name].declared().items():
            declared.setdefault(key, setting)
    return declared


def checked_settings(kind: Any, given: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    values = checked_values(declared_by(kind), given, prefix)
    for part in (kind, *(DECISIONS[name] for name in decisions_for(kind))):
        part.check_together(values, prefix)
    return values
