"""Finds and opens the files of a bag, and reads them as one stream."""

import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import yaml

from robot_learning.errors import RobotLearningError
from robot_learning.messages.batch import Batch
from robot_learning.messages.schema import Schema
from robot_learning.recordings.bags import mcap_file, ros1_file, sqlite_file
from robot_learning.recordings.bags.compression import DamagedChunkError, decompress, unpack_zstd
from robot_learning.recordings.bags.json_messages import as_cdr, schema_of_json
from robot_learning.recordings.bags.storage import (
    BATCH_BYTES,
    Channel,
    Storage,
    damage_warning,
    in_time_order,
)

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_BAG_NAME = re.compile(r'.*\.(mcap|db3|bag)(\.zstd|\.active)?')
_METADATA = 'metadata.yaml'


def is_bag(path: Path) -> bool:
    if path.is_dir() or path.name == _METADATA or _BAG_NAME.fullmatch(path.name):
        return True
    return _magic(path).startswith((mcap_file.MAGIC, sqlite_file.MAGIC, ros1_file.MAGIC))


class BagFiles:
    """Bag folders or single files, of one run. `warnings` gathers the damage that is met."""

    def __init__(self, *paths: Path) -> None:
        self.warnings: list[str] = []
        self._bytes = 0
        self._json_schemas: dict[Channel, Schema] = {}
        files = []
        for path in (own.parent if own.name == _METADATA else own for own in paths):
            files += self._listed(path) if path.is_dir() else [path]
        self._storages = [storage for file in files if (storage := self._open(file, file.name))]
        for storage in self._storages:
            for key, channel in storage.channels.items():
                # ROS 1 recorded relative names as they were typed.
                storage.channels[key] = channel._replace(topic='/' + channel.topic.lstrip('/'))
        self.channels = list(dict.fromkeys(c for s in self._storages for c in s.channels.values()))
        if not self.channels:
            raise RobotLearningError(
                ' '.join(
                    [f'{paths[0]} holds no topics. Check that it is a ROS bag.', *self.warnings]
                )
            )

    def read(self, wanted: Sequence[Channel]) -> Iterator[tuple[Batch, float]]:
        """Yield messages in record order, with the fraction of the bag that is done.

        Their channels are numbered as in `wanted`. JSON comes serialised as ROS 2 would.
        """
        schemas = {n: self.json_schema(c) for n, c in enumerate(wanted) if c.encoding == 'json'}
        for batch, done in self._stored(wanted):
            if schemas:
                batch = Batch.of(
                    [
                        (t, n, as_cdr(schemas[n], raw) if n in schemas else raw)
                        for t, n, raw in batch
                    ]
                )
            yield batch, done

    def json_schema(self, channel: Channel) -> Schema:
        if channel not in self._json_schemas:
            raws = (raw for batch, _ in self._stored([channel]) for raw in batch.raws())
            self._json_schemas[channel] = schema_of_json(channel.type or 'JSON', raws)
        return self._json_schemas[channel]

    def _stored(self, wanted: Sequence[Channel]) -> Iterator[tuple[Batch, float]]:
        numbers, sources = {channel: number for number, channel in enumerate(wanted)}, []
        for storage in self._storages:
            if keys := {key: numbers[c] for key, c in storage.channels.items() if c in numbers}:
                sources += storage.sources(keys)
        ros2 = all(channel.encoding == 'cdr' for channel in wanted)
        done = 0.0
        for batch, size in in_time_order(sources):
            # rosbag2 may compress each message. A plain one starts with a zero byte.
            if ros2 and len(batch) and batch.data.startswith(_ZSTD_MAGIC, batch.starts[0]):
                batch = Batch.of([(time, number, _unpacked(raw)) for time, number, raw in batch])
            done += size
            yield batch, min(done / self._bytes, 1.0)

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix='robot_learning_')

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def _listed(self, folder: Path) -> list[Path]:
        """Return the folder's bag files. The metadata only tells which ones are lost."""
        found: dict[str, Path] = {}
        # Sorting puts a compressed file after the copy that `ros2 bag play` may have left of it.
        for file in sorted(folder.iterdir(), key=lambda file: (len(file.name), file.name)):
            if _BAG_NAME.fullmatch(file.name) and not file.name.startswith('.') and file.is_file():
                found[file.name.removesuffix('.zstd')] = file
        if not found:
            raise RobotLearningError(
                f'{folder} holds no .mcap, .db3 or .bag file. Name a bag folder or a table itself, '
                'not the folder around it.'
            )
        try:
            metadata = yaml.safe_load((folder / _METADATA).read_bytes())
            listed = metadata['rosbag2_bagfile_information']['relative_file_paths']
            names = [Path(name).name.removesuffix('.zstd') for name in listed]
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            names = []
            if not all('.bag' in file.suffixes for file in found.values()):
                self._warn(f'{folder} has no usable {_METADATA}, so its files are read as found.')
        for name in names:
            if name not in found:
                self._warn(f'{name} is listed in {_METADATA} but is not in {folder}.')
        return list(found.values())

    def _open(self, path: Path, name: str) -> Storage | None:
        magic = _magic(path)
        if magic.startswith(_ZSTD_MAGIC) and path.suffix == '.zstd':
            return self._open(self._expand(path), name)
        self._bytes += path.stat().st_size
        if magic.startswith(mcap_file.MAGIC):
            return mcap_file.McapFile(path, name, self._warn)
        if magic.startswith(ros1_file.MAGIC):
            return ros1_file.Ros1File(path, name, self._warn)
        if magic.startswith(sqlite_file.MAGIC):
            # After a power loss the newest messages are in the log, and using it alters the files.
            log = path.with_name(path.name + '-wal')
            private = log.exists() and log.stat().st_size > 0
            if private:
                folder = mkdtemp(dir=self._scratch.name)
                shutil.copyfile(log, Path(folder, log.name))
                path = shutil.copyfile(path, Path(folder, path.name))
            return sqlite_file.SqliteFile(path, name, self._warn, private=private)
        self._warn(f'{name} is {"not in a bag format" if magic else "empty"}, and is left out.')
        return None

    def _expand(self, path: Path) -> Path:
        expanded = Path(mkdtemp(dir=self._scratch.name), path.stem)
        try:
            with path.open('rb') as source, expanded.open('wb') as destination:
                destination.writelines(unpack_zstd(iter(lambda: source.read(BATCH_BYTES), b'')))
        except DamagedChunkError:
            self._warn(damage_warning(path.name))
        except OSError as error:
            raise RobotLearningError(
                f'Cannot unpack {path} into {self._scratch.name}: {error.strerror}. '
                'Set TMPDIR to a folder with room for it.'
            ) from error
        return expanded


def _magic(path: Path) -> bytes:
    with path.open('rb') as file:
        return file.read(16)


def _unpacked(raw: bytes) -> bytes:
    try:
        return decompress(raw, 'zstd')
    except DamagedChunkError:
        return b''  # Which is then counted as a corrupt message.
