"""Tries every field of every topic in a bag, through the reader that a replay uses."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.messages.columns import holds_values
from robot_learning.messages.schema import Schema
from robot_learning.messages.topics import TopicRouter
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.recordings.survey import Column, NumberTally, Selection, Stream, Survey
from robot_learning.stream.wiring import Push, Role, Wiring

SCAN_SECTORS = 16


def survey_bag(path: Path, files: BagFiles, types: MessageTypes) -> Survey:
    streams: dict[str, Stream] = {}
    probes: dict[str, list[_Probe]] = {}
    for channel in sorted(files.channels):
        if channel.topic not in streams:
            stream = Stream(channel.topic, channel.type.replace('/msg/', '/'))
            streams[channel.topic], probes[channel.topic] = stream, []
            try:
                schema = types.schema(channel)
                for selector, is_text in _selectors(schema, channel.topic[1:]):
                    probes[channel.topic].append(_Probe(selector, is_text, channel, schema))
            except RobotLearningError as error:
                stream.problem = str(error)
    wanted = {c: (c, streams[c.topic], probes[c.topic]) for c in files.channels}
    for batch in files.read(wanted):
        for time, (channel, stream, topic_probes), raw in batch:
            if topic_probes and not stream.timing.count:
                stream.problem = types.misfit(channel, raw)
            stream.timing.add(time / 1e9)
            for probe in topic_probes:
                probe.take(raw)
    for topic, stream in streams.items():
        if stream.timing.count:
            stream.selections = [probe.result() for probe in probes[topic]]
    return Survey(path, list(streams.values()), warnings=files.warnings)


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
    """The sink of one selector, so that its failure costs no other."""

    def __init__(self, selector: str, is_text: bool, channel: Channel, schema: Schema) -> None:
        is_scan = schema.is_scan and selector.endswith(('.ranges', '.intensities'))
        self._selection = Selection(selector, is_scan=is_scan)
        self._tally = NumberTally([])
        self._unreadable = False
        wiring = Wiring(
            inputs=[] if is_text else [selector],
            labels=[selector] if is_text else [],
            sector_count=lambda column: SCAN_SECTORS if is_scan else 0,
        )
        router = TopicRouter(wiring, self, lambda topic: channel.topic)
        self._handle = router.handler(channel.topic, schema, ros1=channel.encoding == 'ros1')

    def take(self, raw: bytes) -> None:
        if not self._selection.problem:
            try:
                self._handle(raw, 0.0)
            except RobotLearningError as error:
                prefix = f'Selector {self._selection.selector!r}: '
                self._selection.problem = str(error).removeprefix(prefix)

    def result(self) -> Selection:
        self._tally.flush()
        if self._unreadable and not self._selection.columns:
            self._selection.problem = "the messages do not fit their type's definition"
        return self._selection

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        found = self._selection.columns = [Column(name, role is Role.LABEL) for name in columns]
        if role is Role.LABEL:
            return lambda stamp, received, text: found[0].add_text(text)
        self._tally = NumberTally(found)
        return lambda stamp, received, values: self._tally.add(values)

    def warn(self, text: str) -> None:
        """Keep quiet: warnings concern selectors that a user chose."""

    def untimed(self) -> None:
        """A bag always has time."""

    def skip(self, reason: str) -> None:
        self._unreadable = True
