"""Describes a topic whose messages hold many samples, such as sound."""

from collections.abc import Iterator

from robot_learning.errors import RobotLearningError
from robot_learning.messages.gathering import Gatherer
from robot_learning.messages.schema import Schema
from robot_learning.messages.selectors import parse
from robot_learning.messages.sound import INFO_TYPE, is_bytes_of_sound, states_rate
from robot_learning.messages.topics import TopicReader
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.recordings.survey import Stream
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Wiring


def sampled_streams(files: BagFiles, types: MessageTypes, wiring: Wiring) -> dict[str, Stream]:
    """Return them by topic. A `wiring` may give the rate of an array that states none."""
    streams = {}
    for channel in {each.topic: each for each in files.channels}.values():
        try:
            schema = types.schema(channel)
        except RobotLearningError:
            continue  # The survey of the other topics tells why.
        if selector := _selector(channel.topic, schema, wiring):
            sampling = wiring.sampling
            if is_bytes_of_sound(schema) and not (sampling.rate or sampling.info):
                sampling = sampling._replace(info=_info_beside(channel.topic, files.channels))
            stream = streams[channel.topic] = Stream(channel.topic, schema.name)
            try:
                blocks = _blocks(files, types, Wiring([selector], sampling=sampling))
                stream.describe_samples(selector, sampling, blocks)
            except RobotLearningError as error:
                stream.problem, stream.timing.count = str(error), stream.timing.count or 1
    return streams


def _selector(topic: str, schema: Schema, wiring: Wiring) -> str:
    named = [text for text in wiring.inputs[:1] if _absolute(parse(text).topic) == _absolute(topic)]
    is_meant = named if wiring.inputs else schema.name.endswith('MultiArray')
    if states_rate(schema) or (wiring.sampling.rate and is_meant):
        return next(iter(named), topic).lstrip('/')
    return ''


def _absolute(topic: str) -> str:
    return '/' + topic.lstrip('/')


def _info_beside(topic: str, channels: list[Channel]) -> str:
    """Return the topic of the AudioInfo in its namespace, or else of the only one."""
    infos = sorted(
        {each.topic for each in channels if each.type.replace('/msg/', '/') == INFO_TYPE}
    )
    beside = [info for info in infos if info.rpartition('/')[0] == topic.rpartition('/')[0]]
    return (beside or infos)[0].lstrip('/') if 1 in (len(beside), len(infos)) else ''


def _blocks(files: BagFiles, types: MessageTypes, wiring: Wiring) -> Iterator[Block]:
    gatherer = Gatherer(wiring, _absolute)
    router = gatherer.router
    channels = [each for each in files.channels if _absolute(each.topic) in router.topics]
    readers = [
        TopicReader(router, _absolute(each.topic), types.schema(each), each.encoding == 'ros1')
        for each in channels
    ]
    for batch, _ in files.read(channels):
        gatherer.read(batch, readers)
        yield gatherer.block()
    for problem in router.problems():
        raise RobotLearningError(problem)
