"""The model file: a NumPy archive of one JSON document and the arrays that it refers to."""

import json
import os
import traceback
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.replacing import replace_whole
from robot_learning.saving.document import from_document, to_document, with_named_arrays
from robot_learning.saving.migrations import FORMAT_VERSION, migrate
from robot_learning.saving.state import Saved

READABLE_FORMATS = range(1, FORMAT_VERSION + 1)
Content = TypeVar('Content', bound=Saved)


class Snapshot(NamedTuple):
    """A copy of a model, which another thread can write while the model goes on learning."""

    document: Any
    arrays: list[np.ndarray]


def snapshot(content: Saved) -> Snapshot:
    model = Snapshot(*to_document(content))
    if _size(model.arrays) > limits.MODEL_FILE_BYTES:
        # A refit holds a second copy of a model, which must not stand in the way of saving.
        del model
        return Snapshot(*to_document(content, lean=True))
    return model


def restore(model: Snapshot, kind: type[Content]) -> Content:
    """Return the model that a snapshot was taken of. The snapshot can be used again."""
    return from_document(model.document, [array.copy(order='K') for array in model.arrays], kind)


def _size(arrays: Iterable[np.ndarray]) -> int:
    return sum(array.nbytes + 512 for array in arrays)


def write(model: Snapshot, path: Path) -> None:
    """Replace the file in one step, so that a power cut leaves the old model or the new one."""
    # Following a link keeps it a link.
    path = Path(os.path.realpath(path))
    document, arrays, with_gaps = with_named_arrays(*model)
    # The last line of defence: whatever went wrong, the file on disk stays a good one.
    for name, array in arrays.items():
        if name not in with_gaps and not np.isfinite(array).all():
            raise RobotLearningError(
                f'The model is not finite at {name}, so {path} is left as it was.'
            )
    text = np.frombuffer(json.dumps(document).encode(), dtype=np.uint8)
    entries: dict[str, Any] = {'format_version': np.array(FORMAT_VERSION), 'document': text}
    entries.update(arrays)
    size = _size(entries.values())
    limits.require_within(size, limits.MODEL_FILE_BYTES, 'Bytes of model', 'Use fewer columns.')
    try:
        with replace_whole(path) as file:
            np.savez(file, **entries)
    except OSError as error:
        raise RobotLearningError(
            f'Cannot save the model to {path}: {error.strerror}. Any earlier file is unchanged.'
        ) from error


def version_of(path: Path) -> int | None:
    """Return a file's format version, or None if it is not a readable model file."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open('format_version.npy') as entry:
            return int(np.lib.format.read_array(entry, allow_pickle=False))
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        return None


def read(path: Path, kind: type[Content], check: Callable[[Content], None]) -> Content:
    """Open a model file. No pickle is read, and only declared and registered classes are made."""
    try:
        file = path.open('rb')
    except OSError as error:
        raise RobotLearningError(f'Cannot read the model {path}: {error.strerror}.') from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            limits.require_within(size, limits.MODEL_FILE_BYTES, 'Bytes of model', '')

            def entry(name: str) -> np.ndarray:
                with archive.open(f'{name}.npy') as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                    # The checksum is only compared at the end of the entry.
                    member.read()
                    return array

            if (version := int(entry('format_version'))) > FORMAT_VERSION:
                raise RobotLearningError(
                    f'It has format {version}, and this release reads up to {FORMAT_VERSION}. '
                    'Upgrade robot_learning.'
                )
            document = json.loads(entry('document').tobytes())
            names = [name.removesuffix('.npy') for name in archive.namelist()]
            arrays = {name: entry(name) for name in names if name != 'document'}
        content = from_document(*migrate(document, arrays, version), kind)
        check(content)
        return content
    except RobotLearningError as error:
        raise RobotLearningError(f'Cannot use the model {path}. {error}') from error
    # Damage can surface as nearly any error of zipfile, json, NumPy or the classes themselves.
    except Exception as error:
        if culprit := _users_type_behind(error):
            raise RobotLearningError(
                f'Cannot use the model {path}. Its type {culprit!r} failed with {error!r}. The '
                'file is whole: mend that type, or install the version that saved the file.'
            ) from error
        raise RobotLearningError(
            f'{path} is damaged, or is not a robot_learning model ({error}). '
            'Restore it from a copy, or move it away to start afresh.'
        ) from error


def _users_type_behind(error: Exception) -> str:
    """Return the name of the user's type in whose method the error arose, if any."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_locals.get('self')
        if isinstance(owner, Saved) and not owner.built_in:
            return owner.saved_name
    return ''
