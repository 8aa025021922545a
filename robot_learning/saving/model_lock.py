"""One writer for each model file."""

import fcntl
import glob
import os
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.replacing import temporary_of


class InUse(RobotLearningError):
    pass


def claim(path: Path, *, create: bool = True) -> int | None:
    """Lock a model file until the returned descriptor is closed, or the process ends in any way.

    The lock is a file beside the model, because saving replaces the model's own. Where it cannot
    be made, the model cannot be saved either, so there is nothing to protect and None is returned.
    """
    path = Path(os.path.realpath(path))
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_RDONLY | (os.O_CREAT if create else 0)
        descriptor = os.open(path.with_name(f'.{path.name}.lock'), flags, 0o644)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(descriptor)
        raise InUse(
            f'{path} is in use by a running learner. Stop that one, or choose another file.'
        ) from error
    # Saves that a power cut interrupted would otherwise fill the disk over the years.
    for temporary in path.parent.glob(temporary_of(Path(glob.escape(path.name)), '*').name):
        if os.access(path.parent, os.W_OK):
            temporary.unlink(missing_ok=True)
    return descriptor
