"""Reads the selected values of a bag, by the block."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.messages.gathering import Gatherer
from robot_learning.messages.topics import TopicReader
from robot_learning.pictures.messages import is_watched
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.recordings.bags.survey import survey_bag
from robot_learning.recordings.pictures import PictureReader
from robot_learning.recordings.survey import Survey
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Wiring

# A simulator's clock that is first heard later than this had been running before.
LATEST_FIRST_TICK = 5.0


class Bag:
    def __init__(
        self,
        path: Path,
        resolve: Callable[[str], str],
        definitions: Path | None,
        parts: Sequence[Path] = (),
    ) -> None:
        """With `parts`, those bags are read as one, and `path` only names it."""
        self.path, self.parts = path, parts or [path]
        self._resolve = resolve
        self._files = BagFiles(*self.parts)
        self.channels = self._files.channels
        self._types = MessageTypes(definitions, self._files.json_schema)

    def outline(self, wiring: Wiring) -> Block:
        gatherer = Gatherer(wiring, self._resolve)
        readers = self._readers(gatherer, wiring)
        waiting = list(readers)
        unchecked = set(readers)
        while wanted := waiting:
            # Asking again for fewer topics lets a search for a late label pass over whole chunks.
            for batch, _ in self._files.read(wanted):
                for number, own, _ in batch.by_channel():
                    channel = wanted[number]
                    for raw in own.raws():
                        if channel not in waiting:
                            break
                        if channel in unchecked and (misfit := self._types.misfit(channel, raw)):
                            gatherer.warn(misfit)
                        unchecked.discard(channel)
                        readers[channel].handle(raw, 0.0)
                        silent = {group.topic for group in gatherer.router.groups if not group.push}
                        waiting = [each for each in waiting if each.topic in silent]
                if waiting != wanted:
                    break
            else:
                break
        self._report(gatherer)
        return gatherer.block().outline()

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        gatherer = Gatherer(wiring, self._resolve)
        readers = self._readers(gatherer, wiring)
        cameras = [own for own in readers.values() if isinstance(own, PictureReader)]
        for batch, done in self._files.read(list(readers)):
            gatherer.read(batch, list(readers.values()))
            if gatherer.is_full or any(map(PictureReader.ends_block, cameras)):
                yield gatherer.block(done)
        self._report(gatherer)
        for problem in gatherer.router.problems():
            gatherer.warn(problem)
        yield gatherer.block(1.0)

    def start(self, wiring: Wiring) -> float:
        """A recorder on simulated time writes 0 until it hears the clock."""
        has_zeros = False
        for batch, _ in self._files.read(self._files.channels):
            known = batch.received[batch.received != 0]
            has_zeros |= len(known) < len(batch)
            if len(known):
                return 0.0 if has_zeros and known[0] <= LATEST_FIRST_TICK else known.item(0)
        return 0.0

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return survey_bag(self.path, self._files, self._types, wiring or Wiring([]))

    def _readers(self, gatherer: Gatherer, wiring: Wiring) -> dict[Channel, TopicReader]:
        router, channels = gatherer.router, self._files.channels
        present = [channel.topic for channel in channels]
        for group in router.groups:
            if group.topic not in present:
                hint = suggest(group.topic, present)
                text = f'{self.path} has no topic {group.topic} for {group.role.value}. {hint}'
                if group.role.is_required:
                    raise RobotLearningError(f'{text} Correct the selector, or use --remap.')
                gatherer.warn(text)
        readers: dict[Channel, TopicReader] = {}
        for channel in channels:
            if channel.topic in router.topics:
                own = router, channel.topic, self._types.schema(channel)
                ros1 = channel.encoding == 'ros1'
                is_picture = is_watched(*own)
                readers[channel] = (
                    PictureReader(*own, ros1, wiring) if is_picture else TopicReader(*own, ros1)
                )
        return readers

    def _report(self, gatherer: Gatherer) -> None:
        """Tell of damage, and of the selectors that the whole bag gave nothing for."""
        for warning in self._files.warnings:
            gatherer.warn(warning)
        present = {channel.topic for channel in self._files.channels}
        for group in gatherer.router.groups:
            if group.push or group.topic not in present:
                continue
            text = ' '.join(group.problems()) or (
                f'{self.path} has no readable message on {group.topic}. '
                '`robot-learning inspect` shows what it holds.'
            )
            if group.role.is_required:
                causes = [own for own in gatherer.block().warnings if group.topic in own]
                raise RobotLearningError(' '.join([*causes[:1], text]))
            gatherer.warn(text)
