"""The folder of a model's earlier versions. Only the holder of the model's lock may change it."""

import errno
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.replacing import blamed_on, replace_whole, temporary_of
from robot_learning.saving import model_file
from robot_learning.upkeep.versions import (
    UNREADABLE,
    Action,
    Cause,
    Contents,
    Version,
    last_good,
    most_expendable,
)

MOST_VERSIONS = 100


class History:
    """Version 7 is the model file `7.npz`, and `7.json` tells of it. Notes are `<name>.json`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of(cls, model: Path) -> 'History':
        model = Path(os.path.realpath(model))
        return cls(model.with_name(f'{model.name}.history'))

    def path_of(self, number: int) -> Path:
        return self.folder / f'{number}.npz'

    def versions(self) -> list[Version]:
        """Oldest first. A learner may be deleting some meanwhile."""
        found = []
        for number in self._numbers('npz'):
            with suppress(FileNotFoundError):
                found.append(self._read(number))
        return found

    def version(self, number: int) -> Version:
        try:
            return self._read(number)
        except FileNotFoundError as error:
            raise RobotLearningError(
                f'{self.folder} has no version {number}. `robot-learning history` lists them.'
            ) from error

    def _numbers(self, suffix: str) -> list[int]:
        stems = (path.stem for path in self.folder.glob(f'[1-9]*.{suffix}'))
        return sorted(int(stem) for stem in stems if stem.isascii() and stem.isdigit())

    def _read(self, number: int) -> Version:
        status = self.path_of(number).stat()
        try:
            told = self.note(str(number))
            cause = Cause(Action(told['action']), told['subject'])
            contents = Contents(told['classes'], told['samples'])
            version = Version(
                number, told['time'], cause, contents, told['previous'], told['repeat']
            )
        except (KeyError, TypeError, ValueError):
            # The model is what matters, so it stays on offer.
            version = Version(number, status.st_mtime, Cause(Action.UNKNOWN), UNREADABLE)
        return replace(version, size=status.st_size)

    def add(
        self,
        state: model_file.Snapshot | Path,
        cause: Cause,
        contents: Contents,
        previous: int,
        spared: int = 0,
    ) -> int:
        """Write a state, or copy a model file, as the next version. Return its number."""
        # Deleting the newest version leaves its description, so that no number is used twice.
        number = 1 + max([0, *self._numbers('json'), *self._numbers('npz')])
        description = {
            'time': time.time(),
            'action': cause.action.value,
            'subject': cause.subject,
            'classes': contents.classes,
            'samples': contents.samples,
            'previous': previous,
            'repeat': any(each.cause.action is cause.action for each in self.versions()[-1:]),
        }

        def write() -> None:
            self.set_note(str(number), description)
            if isinstance(state, Path):
                copy_model(state, self.path_of(number))
            else:
                model_file.write(state, self.path_of(number))

        self.with_room(write, contents, spared)
        return number

    def remove(self, number: int) -> None:
        self.path_of(number).unlink(missing_ok=True)
        for orphan in set(self._numbers('json')[:-1]) - set(self._numbers('npz')):
            self.set_note(str(orphan), None)

    def thin(self, megabytes: float, spared: int = 0) -> None:
        """Delete versions until the rest fit, but never the newest or the last good ones."""
        versions = self.versions()
        while len(versions) > MOST_VERSIONS or sum(v.size for v in versions) > megabytes * 1e6:
            needed = [each for each in versions if each.number in (spared, versions[-1].number)]
            spare = most_expendable(versions, needed + last_good(versions))
            if spare is None:
                return
            self.remove(spare.number)
            versions.remove(spare)

    def with_room(self, write: Callable[[], None], contents: Contents, *spared: int) -> None:
        """Write a model. While the disk is full, delete a version but the `spared`, and try again.

        A last good version goes only for a model that has had all of its teaching.
        """
        while True:
            try:
                return write()
            except RobotLearningError as error:
                if getattr(error.__cause__, 'errno', 0) not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                versions = self.versions()
                # Here the newest version may be the last good one, so the model counts as later.
                present = Version(2**63, time.time(), Cause(Action.TEACHING), contents)
                good = last_good([*versions, present])
                needed = [each for each in versions if each.number in spared]
                needed += [each for each in good if not contents.covers(each.contents)]
                spare = most_expendable(versions, good + needed)
                spare = spare or most_expendable(versions, needed)
                if spare is None:
                    raise
                self.remove(spare.number)

    def note(self, name: str) -> Any:
        """Return what `set_note` was given, or None."""
        try:
            return json.loads((self.folder / f'{name}.json').read_bytes())
        except (OSError, ValueError):
            return None

    def set_note(self, name: str, content: Any) -> None:
        """None deletes the note, which works on a full disk too."""
        path = self.folder / f'{name}.json'
        with blamed_on(path):
            if content is None:
                path.unlink(missing_ok=True)
            elif content != self.note(name):
                with replace_whole(path) as file:
                    file.write(json.dumps(content).encode())

    def sweep(self) -> None:
        """Delete what writes that were cut short have left."""
        for temporary in self.folder.glob(temporary_of(Path('*'), '*').name):
            with suppress(OSError):
                temporary.unlink()


def copy_model(source: Path, destination: Path) -> None:
    """A link would not do: copying a file over the one name would change the other too."""
    destination = Path(os.path.realpath(destination))
    with blamed_on(destination), replace_whole(destination) as file, source.open('rb') as original:
        shutil.copyfileobj(original, file)
