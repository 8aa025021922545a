"""Choose the sensor values among all that recordings offer."""

from collections.abc import Callable, Collection, Sequence
from copy import copy, deepcopy
from dataclasses import replace

from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.offers import Offer, Source
from robot_learning.offline.proposing.roles import Roles
from robot_learning.recordings.survey import MOST_CLASSES, Column

LONGEST_HOLD = 60.0
MOST_INPUTS = 256
CLOCK, CHECKSUM = 'a clock or a counter', 'a checksum'
NOT_GIVEN, BEHIND_LABEL = 'not among the given inputs', 'the label is worked out from it'
UNITS = 'numbers with a unit in each cell; move the unit to the header'


class InputChoice:
    """`offers` are those kept, the leading one first. `left_out` has the rest, by reason."""

    def __init__(
        self, offers: Sequence[Offer], roles: Roles, recordings: int, behind: Sequence[str] = ()
    ) -> None:
        """`behind` are what a signal works the label out from, which would give it away."""
        self.left_out: dict[str, list[str]] = {}
        self._recordings = recordings
        taken = list(filter(None, [*roles.targets, roles.label, roles.episode, roles.alarm_truth]))
        for offer in offers:
            spoken_for = any(map(offer.selected_by, [*taken, *roles.inputs]))
            if offer.source.in_table and not spoken_for:
                if roles.inputs or any(map(offer.selected_by, behind)):
                    self._leave_out(offer.selector, NOT_GIVEN if roles.inputs else BEHIND_LABEL)
                elif offer.columns[0].is_text and not offer.problem:
                    self._leave_out(offer.selector, UNITS if offer.columns[0].has_units else 'text')
        if roles.inputs:
            self.offers = [
                offer
                for given in roles.inputs
                for offer in offers
                if offer.selected_by(given) or offer.selector == given.lstrip('/')
            ]
            return
        self.offers = [_numbers_of(offer, [*taken, *behind]) for offer in offers]
        self.offers = [offer for offer in self.offers if offer.columns or offer.problem]
        self._drop_offers(self._offer_flaw)
        fullest: dict[Source, int] = {}
        for offer in self.offers:
            counts = (column.count for column in offer.columns)
            fullest[offer.source] = max(fullest.get(offer.source, 0), *counts)
        self.drop_columns(lambda offer, column: self._flaw(column, fullest[offer.source]))
        self._drop_if_others_remain(
            lambda offer: bool(names.WHEREABOUTS.search(offer.selector)),
            'tells where the robot is, not how it feels',
        )
        self._drop_commands(offers, roles.targets)
        own = {offer.source for offer in offers if any(map(offer.selected_by, roles.targets))}
        of_efforts = all(names.says(names.EFFORT, target) for target in roles.targets)
        self._drop_if_others_remain(
            lambda offer: offer.source in own and not (of_efforts and _is_joint_state(offer)),
            "the target's own topic",
        )
        if self.offers:
            self._lead_by_the_busiest()

    def _drop_commands(self, offers: Sequence[Offer], targets: Sequence[str]) -> None:
        """A command stays only as the cause of a target. An effort's is the controller's guess."""
        kinds = names.EFFORT, names.CURRENT
        of_drives = any(names.says(kind, target) for kind in kinds for target in targets)
        if of_drives or not targets:
            commands = names.commands_among([offer.selector for offer in offers])
            self._drop_if_others_remain(lambda offer: offer.selector in commands, 'a command')
        if of_drives:
            self._drop_if_others_remain(
                lambda offer: names.says(names.DERIVED_EFFORT, offer.selector),
                'worked out from the target',
            )

    def without(self, columns: Collection[str], reason: str) -> 'InputChoice':
        other = copy(self)
        other.left_out = deepcopy(self.left_out)
        other.drop_columns(lambda offer, column: reason if column.name in columns else '')
        return other

    def selectors(self) -> list[str]:
        return [selector for offer in self.offers for selector in offer.selectors()]

    @property
    def longest_silence(self) -> float:
        others = {offer.source for offer in self.offers} - {o.source for o in self.offers[:1]}
        return max(map(_silence, others), default=0.0)

    def _leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def _drop_offers(self, flaw_of: Callable[[Offer], str]) -> None:
        offers, self.offers = self.offers, []
        for offer in offers:
            if flaw := flaw_of(offer):
                self._leave_out(offer.selector, flaw)
            else:
                self.offers.append(offer)

    def _drop_if_others_remain(self, unwanted: Callable[[Offer], bool], reason: str) -> None:
        if not all(map(unwanted, self.offers)):
            self._drop_offers(lambda offer: reason if unwanted(offer) else '')

    def drop_columns(self, flaw_of: Callable[[Offer, Column], str]) -> None:
        """Leave out flawed columns, where a selector can be written for the rest."""
        offers, self.offers = self.offers, []
        for offer in offers:
            flaws = {column.name: flaw_of(offer, column) for column in offer.columns}
            rest = replace(offer, columns=[c for c in offer.columns if not flaws[c.name]])
            if rest.columns and not rest.is_divisible:
                self.offers.append(offer)
                continue
            for name in filter(flaws.get, flaws):
                self._leave_out(name, flaws[name])
            if rest.columns:
                self.offers.append(rest)

    def _offer_flaw(self, offer: Offer) -> str:
        kind = offer.source.type
        if names.PAYLOAD_TYPE.match(kind):
            return 'an image, a cloud or a map, and its sizes'
        if kind == 'sensor_msgs/LaserScan' and not offer.selector.endswith('.ranges'):
            return 'not the ranges of a scan'
        if offer.problem:
            unreadable = 'cannot be read; see `robot-learning inspect`'
            return offer.problem if offer.source.in_table else unreadable
        return 'not in every recording' if offer.found < self._recordings else ''

    def _flaw(self, column: Column, fullest: int) -> str:
        name = column.name
        if 2 * column.count < fullest:
            return 'mostly empty'
        if not column.live:
            return 'never changes'
        if column.runs <= self._recordings:
            return 'changes only between recordings'
        is_counter = column.is_counter and not names.says(names.POSITION, name)
        # A time that does not rise may be a measurement, such as a time of flight.
        is_clock = names.says(names.CLOCK, name) and (column.rising or column.low > 1e9)
        if is_counter or is_clock or names.says(names.HEADER, name):
            return CLOCK
        if column.whole and names.says(names.CHECKSUM, name):
            return CHECKSUM
        if column.whole and (names.says(names.INDEX, name) or _names_a_source(column)):
            return 'an index'
        return 'a size' if column.whole and names.says(names.SIZE, name) else ''

    def _lead_by_the_busiest(self) -> None:
        """Keep the sources that have a value through most of the busiest one's rows."""
        leader = max((offer.source for offer in self.offers), key=lambda source: source.count)
        self.offers.sort(key=lambda offer: offer.source is not leader)
        self._drop_offers(
            lambda offer: (
                '' if _accompanies(offer.source, leader) else 'silent for much of the recording'
            )
        )
        room = MOST_INPUTS - len(self.offers[0].columns)
        offers, self.offers = self.offers[1:], self.offers[:1]
        for offer in offers:
            if len(offer.columns) > room:
                self._leave_out(offer.selector, 'too many columns for a first try')
            else:
                self.offers.append(offer)
                room -= len(offer.columns)


def _numbers_of(offer: Offer, taken: Sequence[str]) -> Offer:
    gone = {column.name for selector in taken for column in offer.selected_by(selector)}
    return replace(offer, columns=[c for c in offer.columns if not (c.is_text or c.name in gone)])


def _names_a_source(column: Column) -> bool:
    """`sensor` says which one was read, but `sensor 3` and `light sensor` are readings."""
    is_one_word = ' ' not in names.spelled(column.name)
    few = len(column.values) <= MOST_CLASSES
    return is_one_word and few and names.says(names.ORIGIN, column.name)


def _is_joint_state(offer: Offer) -> bool:
    """Whether it is an arm's positions or velocities, from which its efforts follow."""
    return offer.source.in_table or not names.says(names.EFFORT, offer.selector)


def _accompanies(source: Source, leader: Source) -> bool:
    if source is leader:
        return True
    overlap = length = 0.0
    for number, lead in leader.timings.items():
        own = source.timings.get(number, lead)
        overlap += min(own.last, lead.last) - max(own.first, lead.first)
        length += lead.last - lead.first
    return 2 * overlap >= length and _silence(source) <= LONGEST_HOLD


def _silence(source: Source) -> float:
    """Return the usual time between messages, or the longest gap that is still short."""
    gaps = [gap for timing in source.timings.values() for gap in timing.gaps if gap < LONGEST_HOLD]
    return max([1 / source.rate if source.rate else 0.0, *gaps])
