"""Finds the definition of a bag's message type: in the bag, in .msg files, or among ROS's own."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.messages.layout import Layout
from robot_learning.messages.schema import SEQUENCE, Field, Schema
from robot_learning.recordings.bags.storage import Channel

# rosbags' names for types, such as 'sensor_msgs/msg/Imu', and its descriptions of them.
Types = dict[str, Any]

_IDL_SECTION = re.compile(r'^=+\nIDL: .*\n', re.MULTILINE)
# What a section includes follows it as a section of its own.
_IDL_DIRECTIVE = re.compile(r'^[ \t]*#.*$', re.MULTILINE)
_PLACEHOLDER = 'structure_needs_at_least_one_member'


class MessageTypes:
    def __init__(self, folder: Path | None, of_json: Callable[[Channel], Schema]) -> None:
        self._of_json = of_json
        self._files = sorted(folder.expanduser().rglob('*.msg')) if folder else []
        self._schemas: dict[Channel, Schema] = {}
        if folder and not self._files:
            raise RobotLearningError(f'--msg-dir: there is no .msg file in or below {folder}.')

    def schema(self, channel: Channel) -> Schema:
        if channel.encoding == 'json':
            return self._of_json(channel)
        if channel.encoding not in ('cdr', 'ros1'):
            raise RobotLearningError(
                f'{channel.topic} is stored as {channel.encoding!r}, not as ROS messages or JSON. '
                'Select another topic, or export this one as a table.'
            )
        if channel not in self._schemas:
            name = re.sub(r'^(\w+)/(\w+)$', r'\1/msg/\2', channel.type)
            try:
                types = _parse(channel.definition, name) if channel.definition.strip() else {}
            except RobotLearningError:
                types = {}  # Another source may know the type. If none does, that is reported.
            self._schemas[channel] = self._build(name, types, channel, ())
        return self._schemas[channel]

    def misfit(self, channel: Channel, raw: bytes) -> str:
        """Return a warning if a message shows that the definition is of another version."""
        if Layout.accounts_for(self.schema(channel), raw, channel.encoding == 'ros1'):
            return ''
        remedy = '' if channel.definition else ' Give the version that was recorded with --msg-dir.'
        return (
            f'The first message on {channel.topic} does not match the definition of '
            f'{channel.type}, so its values may be wrong.{remedy}'
        )

    def _build(self, name: str, types: Types, channel: Channel, parents: tuple[str, ...]) -> Schema:
        from rosbags.interfaces import Nodetype

        if name in parents:
            raise RobotLearningError(f'The definition of {name} contains itself. Correct it.')
        fields = []
        for field, (node, detail) in (types.get(name) or self._find(name, channel))[1]:
            length = None
            if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                length = detail[1] if node == Nodetype.ARRAY else SEQUENCE
                node, detail = detail[0]
            if node == Nodetype.NAME:
                kind = self._build(detail, types, channel, (*parents, name))
                fields.append(Field(field, kind, length))
            elif field != _PLACEHOLDER:
                signed_byte = detail[0] == 'byte' and channel.encoding == 'ros1'
                fields.append(Field(field, 'int8' if signed_byte else detail[0], length))
        return Schema(name.replace('/msg/', '/'), tuple(fields))

    def _find(self, name: str, channel: Channel) -> Any:
        package, short = name.partition('/')[0], name.rpartition('/')[2]
        namesakes = [file for file in self._files if file.stem == short]
        files = [file for file in namesakes if package in file.parts]
        if not files:
            # Recorders after Humble store definitions, so a bag without them is likely Humble's.
            for store in (
                ('ros2_humble', 'latest') if channel.encoding == 'cdr' else ('ros1_noetic',)
            ):
                standard = import_module(f'rosbags.typesys.stores.{store}').FIELDDEFS
                if name in standard:
                    return standard[name]
        for file in (files or namesakes)[:1]:
            return _parse(file.read_text('utf-8-sig', errors='replace'), name)[name]
        raise RobotLearningError(
            f'The bag has no usable definition of {name or "the type"}, which {channel.topic} '
            f'needs. Name a folder that holds {short}.msg with --msg-dir.'
        )


@lru_cache(maxsize=256)  # The parser is slow, and one robot's bags repeat their definitions.
def _parse(text: str, name: str) -> Types:
    from rosbags.typesys import TypesysError, get_types_from_idl, get_types_from_msg

    text = '\n'.join(text.splitlines()) + '\n'
    try:
        if not _IDL_SECTION.match(text):
            return dict(get_types_from_msg(text, name))
        sections = _IDL_SECTION.split(_IDL_DIRECTIVE.sub('', text))[1:]
        return {key: value for part in sections for key, value in get_types_from_idl(part).items()}
    except TypesysError as error:
        raise RobotLearningError(f'The definition of {name} is not valid. Correct it.') from error
