"""Opens the files and folders that a user names, as the recordings that they hold."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.folders import files_in
from robot_learning.recordings.joined_tables import JoinedTables
from robot_learning.recordings.opening import Recording, readable
from robot_learning.recordings.sensors import (
    at_the_same_time,
    channels_of,
    namespaces_in,
    runs_of,
    sensor_names,
)
from robot_learning.recordings.tables.table import Table
from robot_learning.text import listed

# Of the files that are left out, this many are named with their cause.
MOST_NAMED = 5


class Layout:
    """`is_other` knows, unopened or opened, a folder's files that are no recordings, as labels are.

    With `join`, the files of each folder are the sensors of one recording, whatever they hold.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        open_one: Callable[..., Recording],
        is_other: Callable[[Path, Recording | None], bool] = lambda path, opened: False,
        *,
        join: bool = False,
    ) -> None:
        self._open_one, self._is_other = open_one, is_other
        self._left_out: list[str] = []
        # What was guessed, for the user to see.
        self.notes: list[str] = []
        # Those that were found in a folder. One bad file must not cost thousands.
        self._found: set[Path] = set()
        files = [each for path in paths for each in self._open(path)]
        channels = channels_of(files)
        runs = _by_folder(files) if join else runs_of(files, channels)
        joined = {number for run in runs for number in run}
        in_runs = {channels[number].names for number in joined}
        for number in sorted(set(range(len(files))) - joined):
            if channels[number].names in in_runs and files[number].path in self._found:
                self._left_out.append(f'{files[number].path} has none of the other sensors.')
            else:
                runs.append([number])
        runs.sort()
        self._channels = [frozenset().union(*(channels[n].names for n in run)) for run in runs]
        parts = [[files[n] for n in run] for run in runs]
        homes = [_home(own) for own in parts if len(own) > 1]
        have_folders = len(set(homes)) == len(homes)
        self.recordings = [self._joined(own, have_folders) for own in parts]
        if homes and not join:
            first = next([str(part.path) for part in own] for own in parts if len(own) > 1)
            others = f' So are those of {len(homes) - 1:,} more.' * (len(homes) > 1)
            self.notes.append(
                f'Joined by time, as the sensors of one run: {listed(first)}.{others}'
            )
        if pair := at_the_same_time(self.recordings):
            self.notes.append(
                f'warning: {pair[0]} and {pair[1]} cover the same time, and are played one after '
                'the other. If they are the sensors of one run, give --join.'
            )

    def _open(self, path: Path) -> list[Recording]:
        """A folder gives one kind of file, so that plots beside tables are passed over."""
        with readable(path):
            kinds = files_in(path) if path.is_dir() else [[path]]
        if kinds == [[path]]:
            return [self._open_one(path)]
        causes: list[str] = []
        for number, found in enumerate(kinds):
            if recordings := self._open_all(found, causes):
                self._left_out += causes
                self._found.update(found)
                for others in kinds[number + 1 :]:
                    self._mention(
                        [each for each in others if not self._is_other(each, None)], found
                    )
                return recordings
        raise RobotLearningError(causes[0] if causes else f'{path} holds no recording.')

    def _open_all(self, paths: Sequence[Path], causes: list[str]) -> list[Recording]:
        recordings = []
        for path in paths:
            try:
                if not self._is_other(path, None):
                    opened = self._open_one(path)
                    recordings += [] if self._is_other(path, opened) else [opened]
            except RobotLearningError as error:
                causes.append(str(error))
        return recordings

    def _mention(self, others: Sequence[Path], taken: Sequence[Path]) -> None:
        """So many files of another kind may be the ones that were meant."""
        if len(others) > 1 and 4 * len(others) >= len(taken):
            self.notes.append(
                f'Files such as {taken[0]} are read, and {len(others):,} such as {others[0]} are '
                'passed over. To read those, name them.'
            )

    def _joined(self, parts: list[Recording], have_folders: bool) -> Recording:
        """It goes by its folder if each run has one to itself, or else by its first file."""
        if len(parts) == 1:
            return parts[0]
        paths = [part.path for part in parts]
        path = _home(parts) if have_folders and paths[0] in self._found else paths[0]
        if tables := [part for part in parts if isinstance(part, Table)]:
            if len(tables) == len(parts):
                return JoinedTables(path, dict(zip(sensor_names(paths), tables)))
        elif all(isinstance(part, Bag) for part in parts):
            return self._open_one(path, parts=paths)
        raise RobotLearningError(
            f'{listed(list(map(str, paths)))} cannot be joined. Give only tables, or only bags.'
        )

    def require_alike(self) -> None:
        """Leave out the few files in a folder that are unlike the rest, and refuse any other."""
        counts = Counter(filter(None, self._channels))
        if len(counts) < 2:
            return
        usual = counts.most_common(1)[0][0]
        odd = [n for n, own in enumerate(self._channels) if own and not own & usual]
        example = self.recordings[self._channels.index(usual)].path
        for number in reversed(odd):
            path, own = self.recordings[number].path, self._channels[number]
            cause = f'{path} has {listed(sorted(own), 3)}, and {example} has none of that'
            if path not in self._found or 2 * len(odd) >= sum(counts.values()):
                raise RobotLearningError(
                    f'{cause}, but {listed(sorted(usual), 3)}. {_remedy(own, usual)}'
                )
            self._left_out.append(f'{cause}.')
        gone = set(odd)
        self.recordings = [own for n, own in enumerate(self.recordings) if n not in gone]
        self._channels = [own for n, own in enumerate(self._channels) if n not in gone]

    def warnings(self) -> list[str]:
        texts = [f'{cause} It is left out.' for cause in self._left_out[:MOST_NAMED]]
        more = len(self._left_out) - len(texts)
        return texts + [f'{more:,} more files are left out.'] * bool(more)


def parts_of(recording: Recording) -> list[Path]:
    """Return its own path, and those of the files that were joined into it."""
    parts = recording.parts if isinstance(recording, Bag | JoinedTables) else ()
    return list(dict.fromkeys([recording.path, *parts]))


def _home(parts: Sequence[Recording]) -> Path:
    if len(parents := {part.path.parent for part in parts}) == 1:
        return parents.pop()
    return Path(os.path.commonpath(list(map(os.path.abspath, parents))))


def _by_folder(files: Sequence[Recording]) -> list[list[int]]:
    folders: defaultdict[str, list[int]] = defaultdict(list)
    for number, each in enumerate(files):
        folders[os.path.abspath(each.path.parent)].append(number)
    return [run for run in folders.values() if len(run) > 1] or [list(range(len(files)))]


def _remedy(one: frozenset[str], other: frozenset[str]) -> str:
    if all(name.startswith('/') for name in one | other) and (
        spaces := namespaces_in([one, other])
    ):
        return (
            f'These are the same topics in the namespaces {" and ".join(spaces)}. For two robots, '
            f'write the selectors without the namespace, and replay one bag after the other with '
            f'--node {spaces[-1]}/learner, --load and --save. For one run, give --join.'
        )
    return (
        'If they are the sensors of one run, give --join. If they are runs of the same sensors, '
        "give both the same names: --columns does that for a table's columns."
    )
