"""A running learner's model file: loading, saving in the background, and never losing either."""

import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_file, model_lock


class ModelKeeper:
    """Owns one file until `release`, or the end of the process."""

    def __init__(self, path: Path) -> None:
        if os.path.isdir(path):
            raise RobotLearningError(f'model_file {path} is a folder. Name a file, as in a.npz.')
        self.path = path
        # Why the latest save failed, or ''.
        self.problem = ''
        self._lock = model_lock.claim(path)
        self._writer = ThreadPoolExecutor(1)
        self._saving: list[Future[None]] = []
        # The file as this keeper last read or wrote it.
        self._known: tuple[int, ...] | None = None
        self._loaded: tuple[int, ...] | None = None

    def _identity(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    @property
    def exists(self) -> bool:
        """Whether there may be a file. Loading one that is out of reach says why."""
        try:
            self.path.stat()
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return True

    @property
    def writable(self) -> bool:
        return os.access(os.path.dirname(os.path.realpath(self.path)), os.W_OK)

    @property
    def busy(self) -> bool:
        return not all(future.done() for future in self._saving)

    def finish(self) -> None:
        """Wait for the save in progress."""
        wait(self._saving)

    def release(self) -> None:
        """Finish saving, and let another process have the file."""
        self._writer.shutdown()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def load(self) -> Pipeline:
        """Read the file. Until `adopt`, it counts as somebody else's."""
        self.finish()
        self._known, self._loaded = None, self._identity()
        return Pipeline.load(self.path)

    def adopt(self) -> None:
        self._known, self.problem = self._loaded, ''

    def save(self, pipeline: Pipeline) -> None:
        """Copy the model now, and write it on another thread. See `busy` and `problem`."""
        self._saving = [self._writer.submit(self._write, model_file.snapshot(pipeline))]

    def _write(self, snapshot: model_file.Snapshot) -> None:
        try:
            self._hold_lock()
            if self._identity() in (None, self._known):
                model_file.write(snapshot, self.path)
                self._known, self.problem = self._identity(), ''
                return
            rescue = self.path.with_name(f'{self.path.name}.unsaved')
            model_file.write(snapshot, rescue)
            self.problem = (
                f'{self.path} was changed by something else, so the model went to {rescue}. '
                'Call ~/load to use that file, or move it away.'
            )
        except RobotLearningError as error:
            self.problem = str(error)
        # Left to the executor, running out of memory would pass for a good save.
        except Exception as error:
            self.problem = f'Cannot save the model to {self.path}: {error!r}.'

    def _hold_lock(self) -> None:
        if self._lock is None:
            # The folder could not be written at the start, but may be now.
            self._lock = model_lock.claim(self.path)

    def set_aside(self) -> Path:
        """Rename the file to its backup, and return that."""
        self.finish()
        self._hold_lock()
        path = Path(os.path.realpath(self.path))
        backup = path.with_name(f'{path.name}.bak')
        try:
            path.replace(backup)
            model_file.sync_folder(path.parent)
        except OSError as error:
            raise RobotLearningError(
                f'Cannot keep {path} as {backup}: {error.strerror}.'
            ) from error
        self.problem = ''
        return backup
