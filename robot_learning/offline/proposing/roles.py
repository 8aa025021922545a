"""Decide what is to be learned: a label, targets, or only what is normal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from robot_learning import limits
from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.offers import Offer
from robot_learning.recordings.survey import MOST_CLASSES, Column
from robot_learning.upkeep.label_check import LABEL_SELECTOR


@dataclass
class Roles:
    """Selectors, as a config has them. Those that the user gave are kept."""

    inputs: list[str] = field(default_factory=list)
    label: str = ''
    targets: list[str] = field(default_factory=list)
    episode: str = ''
    alarm_truth: str = ''
    other_labels: list[str] = field(default_factory=list)
    # `NAME:=SELECTOR`, for the inputs and targets that the model is to know by another name.
    sources: list[str] = field(default_factory=list)


def guess_roles(given: Roles, offers: Sequence[Offer], *, has_labels_file: bool) -> Roles:
    """Fill in all but the inputs."""
    roles = replace(given)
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
    labels = _labels([column for column in singles if column.name != roles.episode], free)
    named = [column.name for column in labels if names.says(names.LABEL, column.name)]
    faults = [column.name for column in singles if _marks_faults(column)]
    if has_labels_file:
        roles.label = named[0] if named else LABEL_SELECTOR
    elif faults and not named:
        roles.alarm_truth = faults[0]
    elif labels and len(offers) > 1:
        roles.label, *roles.other_labels = [column.name for column in labels]
    else:
        roles.targets = _targets(free)
    return roles


def _single_columns(offers: Sequence[Offer]) -> Iterator[Column]:
    """Yield the columns of tables, and of topics that carry one value."""
    for offer in offers:
        plain = offer.source.in_table or offer.source.type.startswith('std_msgs/')
        if plain and offer.width == 1 and not names.says(names.HEADER, offer.selector):
            yield offer.columns[0]


def _marks_faults(column: Column) -> bool:
    return names.says(names.FAULT, column.name) and column.values <= {0, 1}


def _labels(columns: Sequence[Column], offers: Sequence[Offer]) -> list[Column]:
    """Return the columns that hold a few classes, the likeliest first."""
    text_topics = {offer.selector for offer in offers if offer.source.type == 'std_msgs/String'}
    ranked: list[tuple[tuple[int, ...], Column]] = []
    for column in columns:
        sure, status = (names.says(kind, column.name) for kind in (names.LABEL, names.STATUS))
        if column.is_text:
            short = all(len(str(text)) < limits.LABEL_CHARACTERS for text in column.values)
            # One run of a robot often has one class, so a label's own topic need not change.
            fits = short and (column.live or sure or column.name in text_topics)
        else:
            fits = column.whole and column.live and (sure or status or column.values == {0, 1})
        bookkeeping = any(
            names.says(kind, column.name) for kind in (names.INDEX, names.CLOCK, names.SET_POINT)
        )
        few = len(column.values) <= MOST_CLASSES or (sure and column.is_text)
        if fits and few and column.values and (sure or not bookkeeping):
            ranked.append(((not sure, not status, not column.is_text, len(ranked)), column))
    return [column for _, column in sorted(ranked)]


def _targets(offers: Sequence[Offer]) -> list[str]:
    """Return a column that is called the target, or else the measured efforts of an arm.

    Beside an IMU or a scan, efforts are one more input.
    """
    live = [o for o in offers if any(column.live and not column.is_text for column in o.columns)]
    named = [offer.selector for offer in live if names.says(names.TARGET, offer.selector)]
    if named and len(named) < len(live):
        return named
    measured = [offer for offer in live if not names.says(names.SET_POINT, offer.selector)]
    efforts = [offer for offer in measured if names.says(names.EFFORT, offer.selector)]
    moves = any(names.says(names.MOTION, o.selector) for o in measured if o not in efforts)
    one_source = len({offer.source for offer in measured}) == 1
    return [offer.selector for offer in efforts] if moves and one_source else []
