"""Turns serialised messages into pushes, for live topics and for bags alike."""

import struct
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from robot_learning.messages.checks import check
from robot_learning.messages.groups import Delivery, SelectorGroup
from robot_learning.messages.layout import CorruptMessageError, Layout
from robot_learning.messages.readers import Reader
from robot_learning.messages.schema import RANGE_LIMITS, SCAN_LIMITS, Schema
from robot_learning.messages.selectors import Selector, parse
from robot_learning.messages.sound import InfoGroup, InputGroup, sampling_fields
from robot_learning.messages.turns import Sighting, TurnWatch
from robot_learning.stream.wiring import Role, Sink, Wiring

Handler = Callable[[bytes, float], None]

CORRUPT = 'corrupt message'
_CACHED_PLANS = 32


class Plan(NamedTuple):
    """How to read the messages for which `guard` gives `expected`."""

    guard: Reader
    expected: Any
    read_stamp: Reader | None
    deliveries: list[Delivery]
    layout: Layout
    frame: str
    sightings: list[Sighting]

    def fits(self, raw: bytes) -> bool:
        try:
            return bool(self.guard(raw) == self.expected)
        except struct.error:
            return False


class TopicRouter:
    """Knows which topics the wiring needs, and makes a handler for each."""

    def __init__(self, wiring: Wiring, sink: Sink, resolve: Callable[[str], str]) -> None:
        self.sink = sink

        def selector_for(text: str) -> Selector:
            return replace(parse(wiring.read_for(text)[0]), text=text)

        operands = [
            SelectorGroup(roles[0], resolve(each.topic), [each], wiring, sink, is_operand=True)
            for each, roles in zip(map(parse, wiring.operands), wiring.operands.values())
        ]
        by_source = groupby(map(selector_for, wiring.inputs), lambda s: (resolve(s.topic), s.frame))
        inputs = [
            InputGroup(topic, list(neighbours), wiring, sink)
            for (topic, _), neighbours in by_source
        ]
        others = [
            SelectorGroup(role, resolve(selector.topic), [selector], wiring, sink)
            for role, texts in (
                (Role.EPISODE, [wiring.episode]),
                (Role.LABEL, wiring.labels),
                (Role.TARGET, wiring.targets),
                (Role.GATE, [wiring.gate]),
                (Role.TRUTH, [wiring.truth]),
            )
            for selector in map(selector_for, filter(None, texts))
        ]
        if wiring.sampling.info and inputs:
            info = parse(wiring.sampling.info)
            inputs[0].info = InfoGroup(Role.INFO, resolve(info.topic), [info], wiring, sink)
            others.append(inputs[0].info)
        # The leading group goes last, since pushing it makes the row.
        self.groups = [*operands, *others, *inputs[1:], *inputs[:1]]
        self.topics = list(dict.fromkeys(group.topic for group in (*inputs, *others, *operands)))
        self.leading_topic = inputs[0].topic if inputs else ''
        self.frame = ''

    def problems(self) -> list[str]:
        """Explain the selectors that have had messages but lack values, as with a wrong name."""
        return [text for group in self.groups for text in group.problems()]

    def handler(self, topic: str, schema: Schema, ros1: bool = False) -> Handler:
        """Return the function that takes a serialised message and its receive time in seconds."""
        return TopicReader(self, topic, schema, ros1).handle


class TopicReader:
    """Makes the plans for one topic, and keeps the latest few. `plan` read the last message."""

    def __init__(self, router: TopicRouter, topic: str, schema: Schema, ros1: bool) -> None:
        self._router, self._topic, self._schema, self._ros1 = router, topic, schema, ros1
        self._leads = topic == router.leading_topic
        self._groups = [group for group in router.groups if group.topic == topic]
        self._turns = TurnWatch(router.sink.warn)
        self._told_of_stamps = False
        self.plan: Plan | None = None
        self._plans: deque[Plan] = deque(maxlen=_CACHED_PLANS)
        self._needed = _context_fields(schema)
        for group in self._groups:
            for selector in group.selectors:
                check(selector, schema, texts=group.reads(selector).is_text)
                first = [step.field for step in selector.steps[:1]]
                self._needed.update(first or [field.name for field in schema.fields])
        inputs = [group for group in self._groups if isinstance(group, InputGroup)]
        for group in inputs:
            group.refuse_sound_unless_first(schema)
        self.is_sampled = any(group.is_sampled(schema) for group in inputs)
        if self.is_sampled:
            self._needed.update(sampling_fields(schema))

    def handle(self, raw: bytes, received: float) -> None:
        plan = self.plan
        if plan is None or not plan.fits(raw):
            try:
                plan = self.plan = self._plan_for(raw)
            except CorruptMessageError:
                self.plan = None
                self._router.sink.skip(CORRUPT)
                return
            self._turns.see(plan.sightings)
            if self._leads:
                self._router.frame = plan.frame
        stamp = None
        if plan.read_stamp:
            seconds, nanoseconds = plan.read_stamp(raw)
            stamp = seconds + nanoseconds / 1e9 or None
            if stamp is None:
                self.tell_of_zero_stamps()
        for read, push, _ in plan.deliveries:
            push(stamp, received, read(raw))

    def tell_of_zero_stamps(self) -> None:
        if not self._told_of_stamps:
            self._told_of_stamps = True
            self._router.sink.warn(
                f'Messages on {self._topic} have a zero stamp, so receive times are used.'
            )

    def _plan_for(self, raw: bytes) -> Plan:
        for plan in self._plans:
            if plan.fits(raw):
                return plan
        layout = Layout(self._schema, raw, self._needed, self._ros1)
        waiting = [group for group in self._groups if group.push is None]
        found = [group.delivery(self._schema, layout) for group in self._groups]
        if any(group.push for group in waiting):
            # Earlier plans have no delivery for a group that was not connected then.
            self._plans.clear()
        stamp, frame = None, ''
        if self._schema.has_header:
            header = layout.fields['header']
            stamp = layout.unpacker(header['stamp'].values())
            frame = layout.text(header['frame_id']) if self._leads else ''
        guard = layout.guard()
        sightings = [sighting for group in self._groups for sighting in group.sightings]
        plan = Plan(guard, guard(raw), stamp, list(filter(None, found)), layout, frame, sightings)
        self._plans.appendleft(plan)
        return plan


def _context_fields(schema: Schema) -> set[str]:
    """Return the fields that give the others their meaning, and so are read unselected."""
    needed = set(schema.source_fields)
    needed.update([schema.names_field, *(schema.covariance_of(f.name) for f in schema.fields)])
    if schema.is_scan or schema.is_range:
        needed.update(SCAN_LIMITS, RANGE_LIMITS)
    if schema.is_quaternion:
        needed.update('xyzw')
    return needed
