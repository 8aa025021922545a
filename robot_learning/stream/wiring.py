"""What the engine asks of a source of messages, and how the source answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from math import inf, nan
from typing import Any, NamedTuple, Protocol

from robot_learning.config.options import Options
from robot_learning.config.signals import Signal
from robot_learning.limits import LARGEST_VALUE


class Role(Enum):
    INPUT = 'inputs'
    LABEL = 'label'
    TARGET = 'targets'
    GATE = 'learn_when'
    TRUTH = 'alarm_truth'
    EPISODE = 'options.episode'
    # What signals are worked out from. It never reaches the engine.
    OPERAND = 'options.signals'
    # How the leading input's sound is to be read. Nor does this.
    INFO = 'options.audio_info'

    @property
    def is_text(self) -> bool:
        return self in (Role.LABEL, Role.EPISODE)

    @property
    def is_required(self) -> bool:
        """Whether a recording that lacks it cannot be played at all."""
        return self in (Role.INPUT, Role.EPISODE)


class Partial(tuple[float | None, ...]):
    """Values of which some are None: absent from this message, so their last value holds."""


class OwnRow(str):
    """A label that covers the next row alone, as in a table. Empty leaves that row unlabelled."""


class Sampling(NamedTuple):
    """How an array holds samples, or the topic that tells. With neither, it holds columns."""

    rate: float = 0.0
    channels: int = 1
    format: str = ''
    info: str = ''

    @classmethod
    def of(cls, options: Options) -> 'Sampling':
        return cls(options.sample_rate, options.channels, options.sample_format, options.audio_info)


def episode_name(marker: str) -> str:
    """Return what a value of `options.episode` stands for. Empty is between episodes.

    >>> [episode_name(marker) for marker in ('7', 'true', 'false', '')]
    ['7', 'true', '', '']
    """
    return '' if marker == 'false' else marker.strip()


def usable(values: Iterable[Any]) -> list[float]:
    """Return floats, with NaN for those that are absent or count as missing."""
    numbers = []
    for value in values:
        numbers.append(float(value) if value is not None and abs(value) < LARGEST_VALUE else nan)
    return numbers


# push(stamp, received, value). Times are in seconds, and `stamp` is None without a usable one.
# The value is a tuple of floats (NaN is missing) or a `Partial`; for a label it is a text.
# The leading input may push a `Burst`, which is many rows.
Push = Callable[[float | None, float, Any], None]


class Sight(NamedTuple):
    """How a picture becomes numbers: `options.encoder`, `encoder_input` and `region`."""

    encoder: str = ''
    encoder_input: str = 'imagenet'
    region: tuple[float, ...] = ()

    @classmethod
    def of(cls, options: Options) -> 'Sight':
        return cls(options.encoder, options.encoder_input, options.region)


@dataclass(frozen=True)
class Wiring:
    """The selectors to read, by role. The first input leads."""

    inputs: Sequence[str]
    labels: Sequence[str] = ()
    targets: Sequence[str] = ()
    # Selectors of one number each, or '' for none. Booleans count as 0 and 1.
    gate: str = ''
    truth: str = ''
    # The selector of the value that marks episodes. It is read as a label is, and pushed first.
    episode: str = ''
    # Selectors that are not read, and that a table keeps out of globs. They may be absent.
    unread: Sequence[str] = ()
    # A table's time: its column, the unit of that column, and rows per second where it has none.
    time_column: str = ''
    time_unit: str = 'auto'
    row_rate: float = 0.0
    # Whether inputs and targets give q and -q the same numbers.
    align_quaternions: bool = True
    # A loaded model's input and target columns, for arrays whose first message lacks some names.
    known_columns: Sequence[str] = ()
    # Given the first column of an unnamed array, the number of sector minima to reduce it to,
    # or 0 to leave it. This is done while reading, so that scans of any length fit the columns.
    sector_count: Callable[[str], int] = lambda column: 0
    # Any of the selectors may be a signal's name. Its operands hold for `max_age` seconds.
    signals: Mapping[str, Signal] = field(default_factory=dict)
    max_age: float = inf
    sight: Sight = field(default_factory=Sight)
    # Rows that were received before this will be cut away, so their pictures need no encoding.
    unused_before: float = -inf
    # Is shown each recorded picture: its topic, its stamp or 0, its receive time and its `Frame`.
    on_picture: Callable[[str, float, float, Any], None] | None = None
    sampling: Sampling = Sampling()  # noqa: RUF009

    def _by_role(self) -> list[tuple[Role, str]]:
        roles = {
            Role.INPUT: self.inputs,
            Role.EPISODE: [self.episode],
            Role.LABEL: self.labels,
            Role.TARGET: self.targets,
            Role.GATE: [self.gate],
            Role.TRUTH: [self.truth],
        }
        return [(role, text) for role, texts in roles.items() for text in texts if text]

    def read_for(self, selector: str) -> list[str]:
        """Return a signal's operands, or any other selector by itself."""
        signal = self.signals.get(selector)
        return list(signal.selectors.values()) if signal else [selector]

    @property
    def selectors(self) -> list[str]:
        return [read for _, text in self._by_role() for read in self.read_for(text)]

    @property
    def operands(self) -> dict[str, list[Role]]:
        """The selectors that signals need, with the roles of those signals, required ones first."""
        operands: dict[str, list[Role]] = {}
        for role, text in self._by_role():
            for selector in self.read_for(text) if text in self.signals else ():
                operands.setdefault(selector, []).append(role)
        return operands


class Sink(Protocol):
    """What takes single messages: the engine, or the gatherer of a block."""

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        """Announce the columns of some selectors, and get the function that takes their values.

        Inputs may be grouped, if they are neighbours in the config; other roles come singly.
        Values are pushed in receive order. Of those in one message, the group
        with the leading input goes last, since pushing it makes the row.
        """

    def warn(self, text: str) -> None:
        """Tell the user. The same text is shown only once."""

    def skip(self, reason: str) -> None:
        """Count a message that could not be used. Reasons are a few fixed texts."""
