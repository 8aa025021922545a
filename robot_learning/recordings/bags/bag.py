"""Plays a bag into a sink."""

from collections.abc import Callable, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.messages.topics import Handler, TopicRouter
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.recordings.bags.survey import survey_bag
from robot_learning.recordings.survey import Survey
from robot_learning.stream.wiring import Push, Role, Sink, Wiring


class Bag:
    def __init__(self, path: Path, resolve: Callable[[str], str], definitions: Path | None) -> None:
        self.path = path
        self._resolve = resolve
        self._types = MessageTypes(definitions)
        self._files = BagFiles(path)

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        router = TopicRouter(wiring, _Muted(sink), self._resolve)
        handlers = self._handlers(router, sink)
        waiting = {channel.topic for channel in handlers}
        unchecked = set(handlers)
        while waiting:
            # Asking again for fewer topics lets a search for a late label pass over whole chunks.
            before = len(waiting)
            for batch in self._files.read({c: c for c in handlers if c.topic in waiting}):
                for time, channel, raw in batch:
                    if channel.topic not in waiting:
                        continue
                    if channel in unchecked and (misfit := self._types.misfit(channel, raw)):
                        sink.warn(misfit)
                    unchecked.discard(channel)
                    handlers[channel](raw, time / 1e9)
                    waiting &= {group.topic for group in router.groups if not group.push}
                if len(waiting) < before:
                    break
            else:
                break
        self._report(router, sink)

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        router = TopicRouter(wiring, sink, self._resolve)
        for batch in self._files.read(self._handlers(router, sink), progress):
            for time, handle, raw in batch:
                handle(raw, time / 1e9)
        self._report(router, sink)
        for problem in router.problems():
            sink.warn(problem)
        progress(1.0)

    def start(self, wiring: Wiring) -> float:
        batches = self._files.read(dict.fromkeys(self._files.channels))
        return next((batch[0][0] / 1e9 for batch in batches if batch), 0.0)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return survey_bag(self.path, self._files, self._types)

    def _handlers(self, router: TopicRouter, sink: Sink) -> dict[Channel, Handler]:
        channels = self._files.channels
        present = [channel.topic for channel in channels]
        for group in router.groups:
            if group.topic not in present:
                hint = suggest(group.topic, present)
                text = f'{self.path} has no topic {group.topic} for {group.role.value}. {hint}'
                if group.role.is_required:
                    raise RobotLearningError(f'{text} Correct the selector, or use --remap.')
                sink.warn(text)
        return {
            channel: router.handler(
                channel.topic, self._types.schema(channel), ros1=channel.encoding == 'ros1'
            )
            for channel in channels
            if channel.topic in router.topics
        }

    def _report(self, router: TopicRouter, sink: Sink) -> None:
        """Tell of damage, and of the selectors that the whole bag gave nothing for."""
        for warning in self._files.warnings:
            sink.warn(warning)
        present = {channel.topic for channel in self._files.channels}
        for group in router.groups:
            if group.push or group.topic not in present:
                continue
            text = ' '.join(group.problems()) or (
                f'{self.path} has no readable message on {group.topic}. '
                '`robot-learning inspect` shows what it holds.'
            )
            if group.role.is_required:
                raise RobotLearningError(text)
            sink.warn(text)


class _Muted:
    """Passes on connections and warnings, but no values."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        self._sink.connect(role, selectors, columns)
        return lambda stamp, received, value: None

    def warn(self, text: str) -> None:
        self._sink.warn(text)

    def untimed(self) -> None:
        self._sink.untimed()

    def skip(self, reason: str) -> None:
        """Count nothing: the message comes again when the bag is played."""
