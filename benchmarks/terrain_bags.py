"""Cut BorealTC's tables into bags, one for each fold and terrain.

A folder of bags holds `teach/<fold>_<terrain>` with a label topic, `test/<fold>_<terrain>` without
it, and `segments.json` with the fold, terrain and time span of each drive in them.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

FOLDS = 5
# The paper's split: pieces of this length, and the seed with which it shuffles them.
PIECE_SECONDS, PAPER_SEED = 5, 21
# Times are in nanoseconds. The pause between two drives is longer than any window.
SECOND = 10**9
FIRST_STAMP, PAUSE = 1_700_000_000 * SECOND, 10 * SECOND
# The label and the wheels come just ahead of the Imu row of the same moment.
LABEL_LEAD, WHEELS_LEAD = 2000, 1000
LABEL, WHEELS, IMU = '/terrain', '/joint_states', '/imu/data'
TYPE_NAMES = {
    IMU: 'sensor_msgs/msg/Imu',
    WHEELS: 'sensor_msgs/msg/JointState',
    LABEL: 'std_msgs/msg/String',
}
STORE = get_typestore(Stores.ROS2_JAZZY)
TYPES: dict[str, Any] = {name.rpartition('/')[2]: kind for name, kind in STORE.types.items()}


class Drive(NamedTuple):
    terrain: str
    # Columns: time, three turn rates, three accelerations.
    imu: np.ndarray
    # Columns: time, left and right current, left and right speed.
    wheels: np.ndarray


class Message(NamedTuple):
    stamp: int
    topic: str
    data: bytes


def _columns(table: Path, names: str) -> np.ndarray:
    with table.open(encoding='utf-8') as file:
        header = file.readline().strip().split(',')
        return np.loadtxt(file, delimiter=',', usecols=[header.index(n) for n in names.split()])


def _drives(terrain: Path) -> list[Drive]:
    return [
        Drive(
            terrain.name,
            _columns(imu, 'time wx wy wz ax ay az'),
            _columns(terrain / imu.name.replace('imu', 'pro'), 'time curL curR velL velR'),
        )
        for imu in sorted(terrain.glob('imu_*.csv'))
    ]


def _whole_runs(terrains: list[list[Drive]]) -> Iterator[tuple[int, Drive]]:
    """Deal each terrain's drives to the folds in turn."""
    for drives in terrains:
        for number, drive in enumerate(drives):
            yield number % FOLDS, drive


def _partitions(terrains: list[list[Drive]]) -> Iterator[tuple[int, Drive]]:
    """Cut the drives into equal pieces, and shuffle those into folds that are alike in terrain."""
    from sklearn.model_selection import StratifiedKFold

    pieces = []
    for _, drive in _whole_runs(terrains):
        length = round(PIECE_SECONDS / np.median(np.diff(drive.imu[:, 0])))
        ends = range(length, len(drive.imu) + 1, length)
        pieces += [drive._replace(imu=drive.imu[end - length : end]) for end in ends]
    labels = [piece.terrain for piece in pieces]
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=PAPER_SEED)
    for fold, (_, held_out) in enumerate(splitter.split(labels, labels)):
        for number in held_out:
            yield fold, pieces[number]


SPLITS = {'runs': _whole_runs, 'partitions': _partitions}


def _header(stamp: int) -> Any:
    return TYPES['Header'](TYPES['Time'](*divmod(stamp, SECOND)), 'base')


def _message(stamp: int, topic: str, *fields: Any) -> Message:
    name = TYPE_NAMES[topic]
    return Message(stamp, topic, bytes(STORE.serialize_cdr(STORE.types[name](*fields), name)))


def _messages(drive: Drive, start: int) -> Iterator[Message]:
    yield _message(start - LABEL_LEAD, LABEL, drive.terrain)

    first, last = drive.imu[0, 0], drive.imu[-1, 0]
    times, joints = drive.wheels[:, 0], ['left_wheel', 'right_wheel']
    # The reading that holds when the drive begins is sent again, so that no row lacks one.
    holding = max(np.count_nonzero(times <= first) - 1, 0)
    for row in drive.wheels[holding : np.count_nonzero(times <= last)]:
        stamp = start + round(max(row[0] - first, 0) * SECOND) - WHEELS_LEAD
        yield _message(stamp, WHEELS, _header(stamp), joints, np.empty(0), row[3:5], row[1:3])

    upright, covariance = TYPES['Quaternion'](0.0, 0.0, 0.0, 1.0), np.zeros(9)
    for row in drive.imu.tolist():
        stamp = start + round((row[0] - first) * SECOND)
        turning, acceleration = TYPES['Vector3'](*row[1:4]), TYPES['Vector3'](*row[4:7])
        readings = upright, covariance, turning, covariance, acceleration, covariance
        yield _message(stamp, IMU, _header(stamp), *readings)


def _write_bag(path: Path, messages: list[Message], topics: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {
            topic: writer.add_connection(topic, TYPE_NAMES[topic], typestore=STORE)
            for topic in topics
        }
        for stamp, topic, data in messages:
            if topic in connections:
                writer.write(connections[topic], stamp, data)


def _write_bags(source: Path, split: str, folder: Path) -> None:
    terrains = [_drives(path) for path in sorted(source.iterdir()) if path.is_dir()]
    bags = defaultdict(list)
    for fold, drive in SPLITS[split](terrains):
        bags[drive.terrain, fold].append(drive)
    start, segments = FIRST_STAMP, []
    for terrain, fold in sorted(bags):
        messages: list[Message] = []
        for drive in bags[terrain, fold]:
            messages += sorted(_messages(drive, start), key=lambda message: message.stamp)
            end = messages[-1].stamp
            segments.append(
                {'fold': fold, 'class': terrain, 'start': start / SECOND, 'end': end / SECOND}
            )
            start = end + PAUSE
        _write_bag(folder / 'teach' / f'{fold}_{terrain}', messages, [IMU, WHEELS, LABEL])
        _write_bag(folder / 'test' / f'{fold}_{terrain}', messages, [IMU, WHEELS])
    (folder / 'segments.json').write_text(json.dumps(segments, indent=1), encoding='utf-8')


def make_bags(source: Path, split: str, folder: Path) -> None:
    """Make `folder` from the tables in `source`. It appears whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        _write_bags(source, split, Path(scratch, split))
        if not folder.exists():
            Path(scratch, split).rename(folder)
