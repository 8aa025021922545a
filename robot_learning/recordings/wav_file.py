"""Reads a WAV file by the block, as if it were the leading input's topic."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, NoReturn

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.numerics.pcm import SampleFormat
from robot_learning.recordings.survey import Stream, Survey
from robot_learning.stream.blocks import BLOCK_VALUES, Block, Connection, Messages
from robot_learning.stream.sampled import channel_names, in_channels
from robot_learning.stream.wiring import Role, Sampling, Wiring

# What `init` calls the sound. It is also the topic on which audio_common publishes.
SELECTOR = 'audio'
MOST_ROWS = 65_536
_BYTE_ORDERS = {b'RIFF': '<', b'RF64': '<', b'RIFX': '>'}
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_CODECS = {2: 'ADPCM', 6: 'A-law', 7: 'mu-law', 0x11: 'ADPCM', 0x31: 'GSM', 0x55: 'MP3'}
# A recorder that cannot seek, or was switched off, leaves one of these as the size.
_UNKNOWN_SIZE = 0x7FFF0000


class _Header(NamedTuple):
    sample_format: SampleFormat
    channels: int
    rate: int
    # Where the samples begin, how many rows the file has, and whether it promised more.
    offset: int = 0
    rows: int = 0
    is_cut_short: bool = False


class WavFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open('rb') as file:
            self._header = self._read_header(file)
        self._warnings = []
        if not self._header.rows:
            self._warnings.append(f'{path} holds no sound.')
        elif self._header.is_cut_short:
            self._warnings.append(f'{path} is cut short. What can be read of it is used.')

    def _refuse(self, reason: str) -> NoReturn:
        raise RobotLearningError(f'{self.path} {reason}')

    def _read_header(self, file: BinaryIO) -> _Header:
        start, header = file.read(12), None
        order = _BYTE_ORDERS.get(start[:4], '')
        if not order or start[8:] != b'WAVE':
            self._refuse('is not a WAV file. Convert it to one.' if start else 'is empty.')
        while len(chunk := file.read(8)) == 8:
            size, offset = struct.unpack(order + 'I', chunk[4:])[0], file.tell()
            if chunk[:4] == b'fmt ' and len(fields := file.read(min(size, 26))) >= 16:
                header = self._read_format(fields, order)
            elif chunk[:4] == b'data' and header:
                rest = file.seek(0, 2) - offset
                size = size if 0 < size < _UNKNOWN_SIZE else rest
                rows = min(size, rest) // (header.sample_format.size * header.channels)
                return header._replace(offset=offset, rows=rows, is_cut_short=size > rest)
            file.seek(offset + size + size % 2)
        raise RobotLearningError(f'{self.path} is cut short or damaged before its samples begin.')

    def _read_format(self, fields: bytes, order: str) -> _Header:
        code, channels, rate, _, row_bytes = struct.unpack_from(order + 'HHIIH', fields)
        if code == _EXTENSIBLE and len(fields) == 26:
            code = struct.unpack_from(order + 'H', fields, 24)[0]
        if code not in (_PCM, _FLOAT):
            codec = _CODECS.get(code, f'format {code}')
            self._refuse(f'is compressed as {codec}. Save it as PCM, which holds raw samples.')
        size = row_bytes / max(channels, 1)
        sizes = (4, 8) if code == _FLOAT else (1, 2, 3, 4, 8)
        if size not in sizes or not channels or not 0 < rate <= limits.SAMPLE_RATE:
            self._refuse(f'is damaged: it has {channels} channels of {size:g} bytes at {rate} Hz.')
        kind = 'f' if code == _FLOAT else 'u' if size == 1 else 'i'
        return _Header(SampleFormat(kind, int(size), order), channels, rate)

    def outline(self, wiring: Wiring) -> Block:
        if len(wiring.inputs) != 1 or wiring.episode:
            self._refuse(
                'holds only sound, so it serves a config with one selector in `inputs`, and no '
                'options.episode but `recording`.'
            )
        names = channel_names(wiring.inputs[0], self._header.channels, wiring.known_columns)
        leading = Connection(Role.INPUT, (wiring.inputs[0],), tuple(names))
        return Block({leading: Messages.of(leading)}, leading, counted=True)

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        outline, header = self.outline(wiring), self._header
        assert outline.leading
        yield replace(outline, warnings=self._warnings)
        step = min(MOST_ROWS, BLOCK_VALUES // header.channels)
        with self.path.open('rb') as file:
            file.seek(header.offset)
            for first in range(0, header.rows, step):
                order = np.arange(first, min(first + step, header.rows))
                data = file.read(len(order) * header.channels * header.sample_format.size)
                rows = header.sample_format.decode(data).reshape(-1, header.channels)
                rows = in_channels(rows, len(outline.leading.columns))
                messages = Messages(order, np.full(len(rows), np.nan), order / header.rate, rows)
                done = (first + len(rows)) / header.rows
                yield replace(outline, messages={outline.leading: messages}, done=done)

    def start(self, wiring: Wiring) -> float:
        return 0.0

    def survey(self, wiring: Wiring | None = None) -> Survey:
        header = self._header
        channels = 'mono' if header.channels == 1 else f'{header.channels} channels'
        stream = Stream(SELECTOR, f'{channels}, {8 * header.sample_format.size} bits')
        stream.describe_samples(SELECTOR, Sampling(), self.blocks(Wiring([SELECTOR])))
        return Survey(self.path, [stream], warnings=self._warnings, title='a WAV file')
