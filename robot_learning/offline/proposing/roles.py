"""Decide what is to be learned: a label, targets, or only what is normal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from robot_learning import limits
from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.offers import Offer
from robot_learning.recordings.survey import MOST_CLASSES, Column
from robot_learning.upkeep.label_check import LABEL_SELECTOR

# How likely a column is to be the label: by its name, by its few values, or as a mere flag.
CALLED, NAMED, LIKELY, FLAG = range(4)


@dataclass
class Roles:
    """Selectors, as a config has them. Those that the user gave are kept."""

    inputs: list[str] = field(default_factory=list)
    label: str = ''
    targets: list[str] = field(default_factory=list)
    episode: str = ''
    alarm_truth: str = ''
    # Whether the user has said that there is no label.
    unlabelled: bool = False
    # Whether clusters are wanted. A label then only names them, and none is guessed.
    modes: bool = False
    # The columns that are as likely to be the label, and flags that might be.
    other_labels: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    # `NAME:=SELECTOR`, for the inputs and targets that the model is to know by another name.
    sources: list[str] = field(default_factory=list)


def guess_roles(given: Roles, offers: Sequence[Offer], *, has_labels_file: bool) -> Roles:
    """Fill in all but the inputs."""
    roles = replace(given)
    if roles.modes:
        return replace(roles, label=roles.label or (LABEL_SELECTOR if has_labels_file else ''))
    spoken_for = [*given.inputs, *given.targets, given.label, given.episode]
    free = [
        offer
        for offer in offers
        if not offer.problem and not any(map(offer.selected_by, filter(None, spoken_for)))
    ]
    singles = list(_single_columns(free))
    if not roles.episode:
        markers = (c.name for c in singles if c.live and names.says(names.EPISODE, c.name))
        roles.episode = next(markers, '')
    if roles.label or (roles.targets and not has_labels_file):
        return roles
    candidates = [] if roles.unlabelled else [c for c in singles if c.name != roles.episode]
    ranks = _label_ranks(candidates, free)
    best = min(ranks.values(), default=FLAG)
    labels = _one_of_each([column for column, rank in ranks.items() if rank == best])
    faults = [column.name for column in singles if _marks_faults(column)]
    if has_labels_file:
        roles.label = labels[0] if best <= NAMED else LABEL_SELECTOR
    elif faults and best > NAMED:
        roles.alarm_truth = faults[0]
    elif best < FLAG and len(offers) > 1:
        roles.label, *roles.other_labels = labels
    else:
        roles.targets = _targets(free)
        roles.flags = [] if roles.targets else labels
    return roles


def _single_columns(offers: Sequence[Offer]) -> Iterator[Column]:
    """Yield the columns of tables, and of topics that carry one value."""
    for offer in offers:
        plain = offer.source.in_table or offer.source.type.startswith('std_msgs/')
        if plain and offer.width == 1 and not names.says(names.HEADER, offer.selector):
            yield offer.columns[0]


def _marks_faults(column: Column) -> bool:
    return names.says(names.FAULT, column.name) and column.values <= {0, 1}


def _label_ranks(columns: Sequence[Column], offers: Sequence[Offer]) -> dict[Column, int]:
    """Return the columns that hold a few classes, each with how likely it is to be the label."""
    text_topics = {offer.selector for offer in offers if offer.source.type == 'std_msgs/String'}
    ranks = {}
    for column in columns:
        name = column.name
        called, named = names.says(names.CALLED_LABEL, name), names.says(names.LABEL, name)
        status = names.says(names.STATUS, name)
        if column.is_text:
            short = all(len(str(text)) < limits.LABEL_CHARACTERS for text in column.values)
            # One run of a robot often has one class, so a label's own topic need not change.
            fits = short and (column.live or named or name in text_topics)
        else:
            fits = column.whole and column.live and (named or status or column.values == {0, 1})
        bookkeeping = column.has_units or any(
            names.says(kind, name)
            for kind in (names.INDEX, names.CLOCK, names.SET_POINT, names.ORIGIN)
        )
        few = len(column.values) <= MOST_CLASSES or called or (named and column.is_text)
        if fits and few and column.values and (named or not bookkeeping):
            is_flag = not status and (not column.is_text or _is_yes_or_no(column))
            ranks[column] = CALLED if called else NAMED if named else FLAG if is_flag else LIKELY
    return ranks


def _is_yes_or_no(column: Column) -> bool:
    return {str(value).lower() for value in column.values} <= {'true', 'false', 'yes', 'no'}


def _one_of_each(columns: Sequence[Column]) -> list[str]:
    """Return the names, but not of one that never changes, or of a text's code, beside another."""
    live = [column for column in columns if column.live] or columns
    texts = {(len(column.values), column.runs) for column in live if column.is_text}
    return [c.name for c in live if c.is_text or (len(c.values), c.runs) not in texts]


def _targets(offers: Sequence[Offer]) -> list[str]:
    """Return a column that is called the target, or else the measured efforts of an arm.

    Beside an IMU or a scan, efforts are one more input.
    """
    live = [o for o in offers if any(column.live and not column.is_text for column in o.columns)]
    named = [offer.selector for offer in live if names.says(names.TARGET, offer.selector)]
    if named and len(named) < len(live):
        return named
    commands = names.commands_among([offer.selector for offer in offers])
    measured = [
        offer
        for offer in live
        if offer.selector not in commands and not names.says(names.DERIVED_EFFORT, offer.selector)
    ]
    efforts = [offer for offer in measured if names.says(names.EFFORT, offer.selector)]
    moves = any(names.says(names.MOTION, o.selector) for o in measured if o not in efforts)
    one_source = len({offer.source for offer in measured}) == 1
    return [offer.selector for offer in efforts] if moves and one_source else []
