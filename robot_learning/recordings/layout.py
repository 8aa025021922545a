"""Opens the files and folders that a user names, as the recordings that they hold."""

from collections.abc import Callable, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.folders import files_in
from robot_learning.recordings.opening import Recording, readable

# Of the files that are left out, this many are named with their cause.
MOST_NAMED = 5


def open_all(
    paths: Sequence[Path],
    open_one: Callable[[Path], Recording],
    warn: Callable[[str], None],
    is_other: Callable[[Path], bool] = lambda path: False,
) -> list[Recording]:
    """`is_other` knows the files in a folder that are no recordings, such as labels or a model."""
    recordings = []
    for path in paths:
        with readable(path):
            found = files_in(path) if path.is_dir() else [path]
        if found == [path]:
            recordings.append(open_one(path))
        else:
            own = [each for each in found if not is_other(each)]
            recordings += _open_found(path, own, open_one, warn)
    return recordings


def _open_found(
    folder: Path,
    paths: Sequence[Path],
    open_one: Callable[[Path], Recording],
    warn: Callable[[str], None],
) -> list[Recording]:
    """One bad file must not cost a folder of thousands."""
    recordings, causes = [], []
    for path in paths:
        try:
            recordings.append(open_one(path))
        except RobotLearningError as error:
            causes.append(str(error))
    if not recordings:
        raise RobotLearningError(causes[0] if causes else f'{folder} holds no recording.')
    for cause in causes[:MOST_NAMED]:
        warn(f'{cause} It is left out.')
    if causes[MOST_NAMED:]:
        warn(f'{len(causes) - MOST_NAMED:,} more files in {folder} are left out, as unreadable.')
    return recordings
