"""Tries every field of every topic in a bag, through the reader that a replay uses."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.messages.batch import Batch
from robot_learning.messages.checks import holds_values
from robot_learning.messages.gathering import Gatherer
from robot_learning.messages.schema import Schema
from robot_learning.messages.topics import TopicReader
from robot_learning.pictures.errors import BadPictureError
from robot_learning.pictures.messages import PICTURE_TYPES, PictureMessage
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.roll_call import RollCall
from robot_learning.recordings.bags.sound_survey import sampled_streams
from robot_learning.recordings.bags.storage import Channel
from robot_learning.recordings.survey import Column, Selection, Stream, Survey
from robot_learning.stream.wiring import Wiring

SCAN_SECTORS = 16


def survey_bag(path: Path, files: BagFiles, types: MessageTypes, wiring: Wiring) -> Survey:
    sampled = sampled_streams(files, types, wiring)
    topics: dict[str, _Topic] = {}
    for channel in sorted(files.channels):
        if channel.topic not in topics and channel.topic not in sampled:
            topics[channel.topic] = _Topic(channel, types)
    for name, batch in _by_topic(files, topics):
        topics[name].take(batch)
    # Which names and frames share a topic is known only now, so those topics are read again.
    shared = {name: probes for name, topic in topics.items() if (probes := topic.split())}
    for name, batch in _by_topic(files, shared):
        for probe in shared[name]:
            probe.take(batch)
    streams = [*sampled.values(), *(topic.result() for topic in topics.values())]
    return Survey(path, streams, warnings=files.warnings)


def _by_topic(files: BagFiles, names: Collection[str]) -> Iterator[tuple[str, Batch]]:
    """Yield some messages of one topic at a time, all under the channel number 0."""
    channels = [channel for channel in files.channels if channel.topic in names]
    topics = [channel.topic for channel in channels]
    firsts = np.array(list(map(topics.index, topics)))
    for batch, _ in files.read(channels):
        for number, own, _ in replace(batch, channels=firsts[batch.channels]).by_channel():
            yield topics[number], replace(own, channels=np.zeros_like(own.channels))


class _Topic:
    def __init__(self, channel: Channel, types: MessageTypes) -> None:
        self._channel, self._types = channel, types
        self._stream = Stream(channel.topic, channel.type.replace('/msg/', '/'))
        self._probes: list[_Probe] = []
        self._roll: RollCall | None = None
        self._picture: Schema | None = None
        try:
            schema = types.schema(channel)
            if schema.name in PICTURE_TYPES:
                self._picture = schema
                return
            self._probes = [
                _Probe(selector, is_text, channel, schema)
                for selector, is_text in _selectors(schema, channel.topic[1:])
            ]
            self._roll = RollCall(channel.topic[1:], schema, ros1=channel.encoding == 'ros1')
        except RobotLearningError as error:
            self._stream.problem = str(error)

    def take(self, batch: Batch) -> None:
        stream = self._stream
        if self._picture and not stream.selections:
            with suppress(BadPictureError):
                ros1 = self._channel.encoding == 'ros1'
                kind = str(PictureMessage(self._picture, next(batch.raws()), ros1))
                stream.selections = [Selection(stream.name[1:], picture=kind or 'compressed')]
        if self._probes and self._roll:
            if not stream.timing.count:
                stream.problem = self._types.misfit(self._channel, next(batch.raws()))
            for raw in batch.raws():
                self._roll.take(raw)
        stream.timing.add(batch.received)
        for probe in self._probes:
            probe.take(batch)
        if self._probes:
            stream.timing.add_stamps(max((probe.stamps for probe in self._probes), key=len))

    def split(self) -> list['_Probe']:
        """Replace the probes that mix sources with one for each source, and return the new ones."""
        if self._roll is None:
            return []
        schema, earlier = self._types.schema(self._channel), self._probes
        self._probes = [
            probe
            if selector == probe.selector
            else _Probe(selector, probe.is_text, self._channel, schema)
            for probe in earlier
            for selector in self._roll.selectors_for(probe.selector)
        ]
        return [probe for probe in self._probes if probe not in earlier]

    def result(self) -> Stream:
        if self._stream.timing.count and not self._picture:
            self._stream.selections = [probe.result() for probe in self._probes]
        return self._stream


def _selectors(schema: Schema, path: str) -> Iterator[tuple[str, bool]]:
    """Yield a selector for each quantity in a message, and whether it is a text."""
    for field in schema.fields:
        below = f'{path}.{field.name}'
        if field.is_bookkeeping:
            continue
        if field.length is None and field.kind == 'string':
            yield below, True
        elif field.length is None and isinstance(field.kind, Schema) and not _is_vector(field.kind):
            yield from _selectors(field.kind, below)
        elif holds_values(field.kind, texts=False):
            yield below, False


def _is_vector(schema: Schema) -> bool:
    return all(f.length is None and f.kind in ('float32', 'float64') for f in schema.fields)


class _Probe:
    """Reads one selector alone, so that its failure costs no other."""

    def __init__(self, selector: str, is_text: bool, channel: Channel, schema: Schema) -> None:
        self.selector, self.is_text = selector, is_text
        is_scan = schema.is_scan and selector.endswith(('.ranges', '.intensities'))
        self._selection = Selection(selector, is_scan=is_scan)
        self._unreadable = False
        # Those of the latest batch.
        self.stamps = np.empty(0)
        wiring = Wiring(
            inputs=[] if is_text else [selector],
            labels=[selector] if is_text else [],
            sector_count=lambda column: SCAN_SECTORS if is_scan else 0,
        )
        self._gatherer = Gatherer(wiring, lambda topic: channel.topic)
        ros1 = channel.encoding == 'ros1'
        self._reader = TopicReader(self._gatherer.router, channel.topic, schema, ros1)

    def take(self, batch: Batch) -> None:
        selection, self.stamps = self._selection, np.empty(0)
        if selection.problem:
            return
        try:
            self._gatherer.read(batch, [self._reader])
        except RobotLearningError as error:
            selection.problem = str(error).removeprefix(f'Selector {self.selector!r}: ')
        # Its warnings concern selectors that a user chose.
        block = self._gatherer.block()
        self._unreadable |= bool(block.skipped)
        for connection, messages in block.messages.items():
            self.stamps = messages.stamps
            selection.columns = selection.columns or [
                Column(name, self.is_text) for name in connection.columns
            ]
            if self.is_text:
                selection.columns[0].add_texts(messages.values)
            else:
                for column, numbers in zip(selection.columns, messages.values.T):
                    column.add_numbers(numbers)

    def result(self) -> Selection:
        if self._unreadable and not self._selection.columns:
            self._selection.problem = "the messages do not fit their type's definition"
        return self._selection
