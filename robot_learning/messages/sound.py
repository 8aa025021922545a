"""Messages that hold many samples: audio_common's, and any array of numbers with a rate."""

import re
from collections.abc import Iterator, Sequence
from struct import calcsize
from typing import Any, NoReturn

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.messages.groups import Delivery, SelectorGroup
from robot_learning.messages.layout import Layout, Numbers, Slot
from robot_learning.messages.schema import NUMBER_CODES, Schema
from robot_learning.messages.selectors import Selector
from robot_learning.numerics.pcm import SampleFormat
from robot_learning.stream.sampled import SampleClock, channel_names, in_channels
from robot_learning.stream.wiring import Role, Sampling, Sink, Wiring

AUDIO_TYPE = re.compile(r'audio_common_msgs/Audio(Data|DataStamped|Stamped)?')
INFO_TYPE = 'audio_common_msgs/AudioInfo'
NO_INFO = 'its AudioInfo has not come yet'
RAW_CODINGS = ('', 'wave', 'wav', 'raw', 'pcm')
_RATE = re.compile(r'sampl(e|ing)_?(rate|freq|frequency)(_hz)?')
_CHANNELS = re.compile(r'(n_|num_)?channels|channel_count')
# How an MP3 frame, a tag, an Ogg page and a FLAC frame begin.
_COMPRESSED = re.compile(rb'\xff[\xe2\xe3\xf2\xf3\xf8\xfa\xfb]|ID3|OggS|fLaC')
# Raw samples begin so by chance, but not in this many messages in a row.
_COMPRESSED_RUN = 4


def states_rate(schema: Schema) -> bool:
    """Whether a type is sound, or has arrays of numbers and a field with their rate."""
    has_array = any(f.length is not None and f.kind in NUMBER_CODES for f in schema.fields)
    return bool(AUDIO_TYPE.fullmatch(schema.name) or (has_array and _field_like(_RATE, schema)))


def is_bytes_of_sound(schema: Schema) -> bool:
    """Whether it is one of audio_common's that leave their format to an AudioInfo."""
    return bool(AUDIO_TYPE.fullmatch(schema.name)) and not _is_typed(schema)


def sampling_fields(schema: Schema) -> list[str]:
    """Return those that are read with the samples, though they are not selected."""
    return [_field_like(_RATE, schema), _field_like(_CHANNELS, schema)]


def _field_like(pattern: re.Pattern[str], schema: Schema) -> str:
    numbers = (f.name for f in schema.fields if f.length is None and f.kind in NUMBER_CODES)
    return next(filter(pattern.fullmatch, numbers), '')


class InfoGroup(SelectorGroup):
    """Hears the AudioInfo of the leading input. Nothing of it goes to the sink."""

    heard: Sampling | None = None

    def delivery(self, schema: Schema, layout: Layout) -> Delivery:
        fields = layout.fields
        if not {'channels', 'sample_rate', 'sample_format', 'coding_format'} <= fields.keys():
            self.selectors[0].refuse(f'options.audio_info needs an {INFO_TYPE}, not {schema.name}.')
        if (coding := layout.text(fields['coding_format'])).strip().lower() not in RAW_CODINGS:
            _refuse_compressed(self.selectors[0], f'is compressed as {coding}')
        sample_format = layout.text(fields['sample_format'])

        def hear(stamp: float | None, received: float, values: Any) -> None:
            self.heard = Sampling(values[1], values[0], sample_format)

        self.push = hear
        return Delivery(layout.unpacker([fields['channels'], fields['sample_rate']]), hear, [])


class InputGroup(SelectorGroup):
    """Inputs on one topic. If they lead and have a rate, each of their samples is a row."""

    def __init__(
        self, topic: str, selectors: Sequence[Selector], wiring: Wiring, sink: Sink
    ) -> None:
        super().__init__(Role.INPUT, topic, selectors, wiring, sink)
        self.info: InfoGroup | None = None
        self._leads = selectors[0].text == wiring.inputs[0]
        self._lacks_info = False
        self._clock = SampleClock(topic, sink.warn)
        # How many columns each array was connected with.
        self._widths: list[int] = []
        self._like_compressed = 0

    def is_sampled(self, schema: Schema) -> bool:
        sampling = self._wiring.sampling
        has_rate = bool(sampling.rate or sampling.info) or states_rate(schema)
        return self._leads and has_rate and self._takes_arrays(schema)

    def refuse_sound_unless_first(self, schema: Schema) -> None:
        if not self._leads and AUDIO_TYPE.fullmatch(schema.name) and self._takes_arrays(schema):
            self.selectors[0].refuse(
                'each sample of sound makes a row, so it must be first in `inputs`.'
            )

    def _takes_arrays(self, schema: Schema) -> bool:
        first = self.selectors[0]
        indexed = any(step.keys or step.span for step in first.steps)
        return not (indexed or self._is_signal(first)) and _reaches_array(schema, first)

    def delivery(self, schema: Schema, layout: Layout) -> Delivery | None:
        if not self.is_sampled(schema):
            return super().delivery(schema, layout)
        frame = self.selectors[0].frame
        if frame and frame.lstrip('/') not in layout.sources(schema, layout.fields).values():
            return None
        places = dict(each for own in self.selectors for each in _places(own, schema, layout))
        stated = [layout.unpacker([slot] if slot else []) for slot in _stated(schema, layout)]
        if not any(isinstance(place, Numbers) for place in places.values()):
            return None

        def push(stamp: float | None, received: float, raw: bytes) -> None:
            rate, channels = (next(iter(read(raw)), 0) for read in stated)
            if sampling := self._sampling(schema, rate, channels):
                rows = self._rows(places, layout, raw, sampling)
                assert self.push
                self.push(stamp, received, self._clock.burst(stamp, received, rows, sampling.rate))

        return Delivery(bytes, push, [])

    def problems(self) -> list[str]:
        if self.info and self._lacks_info:
            return [
                f'{self.topic} cannot be read until a message comes on {self.info.topic}. Without '
                'one, set options.sample_rate and options.channels in place of options.audio_info.'
            ]
        return super().problems()

    def _sampling(self, schema: Schema, rate: float, channels: int) -> Sampling | None:
        """What the messages say wins over the settings."""
        self._lacks_info = bool(self.info and not self.info.heard and not rate)
        if self._lacks_info:
            self._sink.skip(NO_INFO)
            return None
        given = (self.info and self.info.heard) or self._wiring.sampling
        rate, channels = rate or given.rate, channels or given.channels or 1
        if not (0 < rate <= limits.SAMPLE_RATE and channels >= 1):
            self.selectors[0].refuse(
                f'its samples have no usable rate, which is up to {limits.SAMPLE_RATE:,} Hz. Set '
                'options.audio_info to the topic of its AudioInfo, or set options.sample_rate.'
            )
        usual = 'S16LE' if is_bytes_of_sound(schema) else ''
        return Sampling(rate, int(channels), given.format or usual)

    def _rows(
        self, places: dict[str, Numbers | Slot], layout: Layout, raw: bytes, sampling: Sampling
    ) -> np.ndarray:
        parts = [
            self._samples(place, layout.byte_order, raw, sampling)
            if isinstance(place, Numbers)
            else np.array([layout.unpacker([place])(raw)], float)
            for place in places.values()
        ]
        if self.push is None:
            known = self._wiring.known_columns
            names = [channel_names(name, p.shape[1], known) for name, p in zip(places, parts)]
            texts, columns = [s.text for s in self.selectors], [n for own in names for n in own]
            self._widths = list(map(len, names))
            self.push = self._sink.connect(Role.INPUT, texts, columns)
        lengths = {len(p) for p, at in zip(parts, places.values()) if isinstance(at, Numbers)}
        if len(lengths) > 1 or len(parts) != len(self._widths):
            self.selectors[0].refuse('its arrays differ in length. Select those of one rate.')
        parts, count = list(map(in_channels, parts, self._widths)), lengths.pop()
        if len(parts) == 1:
            return parts[0]
        return np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in parts])

    def _samples(
        self, array: Numbers, byte_order: str, raw: bytes, sampling: Sampling
    ) -> np.ndarray:
        selector, size = self.selectors[0], calcsize('<' + array.code)
        data = memoryview(raw)[array.offset : array.offset + size * array.length]
        own = SampleFormat(np.dtype(array.code).kind.replace('b', 'u'), size, byte_order)
        if array.code == 'B' and sampling.format:
            own = SampleFormat.named(sampling.format) or selector.refuse(
                f'the sample format {sampling.format!r} is none like S16LE, S24LE, U8 or F32LE.'
            )
            is_like = not self.info and _COMPRESSED.match(data[:4].tobytes())
            self._like_compressed = self._like_compressed + 1 if is_like else 0
        misfits = len(data) % (own.size * sampling.channels)
        if self._like_compressed >= (1 if misfits else _COMPRESSED_RUN):
            _refuse_compressed(selector, 'looks compressed, as MP3 is')
        if misfits:
            selector.refuse(
                f'{len(data):,} bytes are no whole number of samples of {own.size} bytes in '
                f'{sampling.channels} channels. Check options.channels and options.sample_format.'
            )
        return own.decode(data).reshape(-1, sampling.channels)


def _refuse_compressed(selector: Selector, finding: str) -> NoReturn:
    selector.refuse(
        f'the sound {finding}, and only raw samples can be read. Start audio_capture with '
        'format:=wave.'
    )


def _is_typed(schema: Schema) -> bool:
    """Whether it is of the audio_common that has an array for each type of number."""
    return schema.name in ('audio_common_msgs/Audio', 'audio_common_msgs/AudioStamped')


def _reaches_array(schema: Schema, selector: Selector) -> bool:
    fields = schema.fields
    for step in selector.steps:
        found = next(field for field in fields if field.name == step.field)
        if not isinstance(found.kind, Schema):
            return found.length is not None
        fields = found.kind.fields
    return True


def _stated(schema: Schema, layout: Layout) -> list[Slot | None]:
    """Return where a message gives its rate and its number of channels, if it does."""
    fields = layout.fields
    if _is_typed(schema):
        info = fields.get('audio', fields).get('info', {})
        return [info.get('rate'), info.get('channels')]
    rate, channels = map(fields.get, sampling_fields(schema))
    if schema.name.endswith('MultiArray') and len(sizes := fields['layout']['dim']) == 2:
        counts = [layout.count(each['size']) for each in sizes]
        if 1 < counts[0] < counts[1]:
            raise RobotLearningError(
                f'The array is {counts[0]} by {counts[1]}, one channel after another. Send the '
                "channels of each sample together, as the layout's last dimension."
            )
        channels = None if counts[0] == 1 else sizes[1]['size']
    return [rate, channels]


def _places(selector: Selector, schema: Schema, layout: Layout) -> list[tuple[str, Any]]:
    """Return the arrays with samples that a selector takes, or the one number, by their names."""
    kind: Any = schema
    node: Any = layout.fields
    for step in selector.steps:
        if step.keys or step.span or isinstance(node, list):
            selector.refuse('beside samples, select whole arrays or single fields of their topic.')
        kind, node = kind.field(step.field).kind, node[step.field]
    name = selector.topic + ''.join(f'.{step.field}' for step in selector.steps)
    if isinstance(node, Slot):
        return [(name, node)]
    arrays = list(_arrays_in(kind, node, name))
    return [(name, arrays[0][1])] if len(arrays) == 1 else arrays


def _arrays_in(kind: str | Schema, node: Any, path: str) -> Iterator[tuple[str, Numbers]]:
    if isinstance(node, Numbers) and node.length:
        yield path, node
    elif isinstance(node, dict) and isinstance(kind, Schema):
        for field in kind.fields:
            if not field.is_bookkeeping:
                yield from _arrays_in(field.kind, node[field.name], f'{path}.{field.name}')
