"""A model file and its history: loading, writing in the background, and never losing either."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.replacing import blamed_on, sync_folder
from robot_learning.saving import model_file, model_lock
from robot_learning.upkeep.history import History
from robot_learning.upkeep.versions import UNREADABLE, Action, Cause, Contents, Version

# The notes in a history: the version to undo to, and what the fleet knew at the latest save.
UNDO_NOTE, FLEET_NOTE = 'undo', 'fleet'


def model_path(template: str, node: str) -> Path | None:
    """Return the file that the setting `model_file` names for the node of this full name."""
    namespace, _, name = node.rpartition('/')
    path = template.replace('{namespace}', namespace.strip('/') or '.').replace('{node}', name)
    return Path(os.path.expanduser(path)) if template else None


class State(NamedTuple):
    """A copy of a model, which another thread can write while the model goes on learning."""

    snapshot: model_file.Snapshot
    contents: Contents
    megabytes: float

    @classmethod
    def of(cls, pipeline: Pipeline) -> 'State':
        megabytes = pipeline.config.options.history_megabytes
        return cls(model_file.snapshot(pipeline), Contents.of(pipeline), megabytes)


class ModelKeeper:
    """Owns one file until `release`, or the end of the process.

    One thread does all the writing, in the order of the calls, so a version is on the disk before
    the model that replaces it. Without a file that can be written, the history lasts for one run.
    """

    def __init__(self, path: Path | None) -> None:
        if path and os.path.isdir(path):
            raise RobotLearningError(f'model_file {path} is a folder. Name a file, as in a.npz.')
        self.path = path
        # Why the latest save failed, or ''; and the same for the latest version.
        self.problem = self.history_problem = ''
        self._resources = ExitStack()
        self._locked = False
        if not self._take_lock():
            with blamed_on(Path('a temporary folder')):
                folder = tempfile.TemporaryDirectory(prefix='robot_learning_')
            self._use(History(Path(self._resources.enter_context(folder))))
        self._writer = ThreadPoolExecutor(1)
        self._writes: list[Future[Any]] = []
        # The file as this keeper last read or wrote it.
        self._known: tuple[int, ...] | None = None
        self._loaded: tuple[int, ...] | None = None
        # The version that has the latest save, while another file is in the way.
        self._rescued = 0
        # The version that the model has returned to, which must stay until the model is saved.
        self._unsaved_target = 0

    def _take_lock(self) -> bool:
        if self.path is None or (lock := model_lock.claim(self.path)) is None:
            return False
        if not self.writable:
            os.close(lock)
            return False
        self._resources.callback(os.close, lock)
        self._locked = True
        self._use(History.of(self.path))
        return True

    def _use(self, history: History) -> None:
        self.history = history
        history.sweep()
        self._undo_to = _undo_number(history)

    def release(self) -> None:
        """Finish writing, and let another process have the file."""
        self._writer.shutdown()
        self._resources.close()

    # The file

    @property
    def file(self) -> Path:
        if self.path is None:
            raise RobotLearningError('model_file is empty, so there is no file to use.')
        return self.path

    def _identity(self) -> tuple[int, ...] | None:
        try:
            status = self.file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    @property
    def exists(self) -> bool:
        """Whether there may be a file. Loading one that is out of reach says why."""
        try:
            return self.path is not None and bool(self.path.stat())
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    @property
    def writable(self) -> bool:
        return os.access(os.path.dirname(os.path.realpath(self.file)), os.W_OK)

    def load(self) -> Pipeline:
        """Read the file. Until `adopt`, it counts as somebody else's."""
        self.finish()
        self._loaded = self._identity()
        return Pipeline.load(self.file)

    def adopt(self) -> None:
        self._known, self._rescued, self.problem = self._loaded, 0, ''

    def save(self, pipeline: Pipeline) -> None:
        """Copy the model now, and write it on the other thread. See `waiting` and `problem`."""
        courses = [list(course) for course in pipeline.ledger.courses.values()]
        self._submit(partial(self._save, State.of(pipeline), courses))

    def _save(self, state: State, courses: list[list[Any]]) -> None:
        try:
            self._hold_lock(state.megabytes)
            if self._identity() in (None, self._known):
                self._write(state, courses)
            else:
                self._rescue(state)
        except RobotLearningError as error:
            self.problem = str(error)
        # Left to the executor, running out of memory would pass for a good save.
        except Exception as error:
            self.problem = f'Cannot save the model to {self.path}: {error!r}.'

    def _hold_lock(self, megabytes: float) -> None:
        """The folder could not be written at the start, but may be now."""
        if not self._locked and self._take_lock() and self.exists:
            # What has been cut from the model since is only in the history that ends here.
            keep_file(self.file, Cause(Action.SAVE), megabytes)
            self._use(self.history)

    def _write(self, state: State, courses: list[list[Any]]) -> None:
        def write_notes() -> None:
            self.history.set_note(UNDO_NOTE, self._undo_to or None)
            self.history.set_note(FLEET_NOTE, {'courses': courses} if courses else None)

        write_model = partial(model_file.write, state.snapshot, self.file)
        self.history.with_room(write_model, state.contents, self._unsaved_target)
        self._known, self._unsaved_target, self.problem = self._identity(), 0, ''
        # After the model, so that a power cut never leaves them ahead of it.
        self.history.with_room(write_notes, state.contents)

    def _rescue(self, state: State) -> None:
        earlier = self._rescued
        self._rescued = self._add(state, Cause(Action.CONFLICT))
        self.history.remove(earlier)
        self.problem = (
            f'{self.path} was changed by something else, so the model went to '
            f'{self.history.path_of(self._rescued)}. Call ~/load to use the new file, or move it '
            'away.'
        )

    def remove(self, megabytes: float) -> Future[None]:
        """Delete the file. What it held of this keeper's model must have been kept."""
        return self._submit(partial(self._remove, megabytes))

    def _remove(self, megabytes: float) -> None:
        if not self.exists:
            return
        self._hold_lock(megabytes)
        path = Path(os.path.realpath(self.file))
        if self._identity() != self._known:
            keep_file(path, Cause(Action.CONFLICT), megabytes)
        if fleet := self.history.note(FLEET_NOTE):
            # The next model has lost nothing on purpose. Only a restore takes anything back.
            note = partial(self.history.set_note, FLEET_NOTE, {**fleet, 'reset': True})
            self.history.with_room(note, Contents({}, 0))
        with blamed_on(path):
            path.unlink()
            sync_folder(path.parent)
        self._rescued, self.problem = 0, ''

    # The history

    def keep(self, state: State, cause: Cause, target: Version | None = None) -> Future[int]:
        """Make a version of a state on the other thread. The future gives its number.

        `target` is the version that takes the state's place, after an undo or a restore.
        """
        return self._submit(partial(self._keep, state, cause, target))

    def _keep(self, state: State, cause: Cause, target: Version | None) -> int:
        self._unsaved_target = target.number if target else self._unsaved_target
        try:
            number = self._add(state, cause)
            if target and cause.action is Action.UNDO:
                self.note_undone(target)
            elif cause.action.can_be_undone:
                self._undo_to = number
                note = partial(self.history.set_note, UNDO_NOTE, number)
                self.history.with_room(note, state.contents, number, self._unsaved_target)
        except (RobotLearningError, OSError, MemoryError) as error:
            self.history_problem = f'Cannot keep the model as it was before the {cause}. {error}'
            if not cause.action.cuts:
                # Teaching goes on all the same, and an undo would take back more than it says.
                self._undo_to = 0
                self.history.set_note(UNDO_NOTE, None)
            raise RobotLearningError(self.history_problem) from error
        self.history_problem = ''
        return number

    def _add(self, state: State, cause: Cause) -> int:
        spared = self._unsaved_target
        number = self.history.add(state.snapshot, cause, state.contents, self._undo_to, spared)
        self.history.thin(state.megabytes, spared)
        return number

    def version_to_undo_to(self) -> Version:
        """Call it while no write is waiting."""
        if not self._undo_to:
            refusal = 'There is no teaching to undo, nor any other action.'
            raise RobotLearningError(f'{refusal} {self.history_problem}'.strip())
        if not self.history.path_of(self._undo_to).exists():
            raise RobotLearningError(
                'The state before the next action is no longer kept. `robot-learning history` '
                'lists older ones.'
            )
        return self.history.version(self._undo_to)

    def note_undone(self, version: Version) -> None:
        """The next undo goes further back. A kill may come first, so the next save records that."""
        self._undo_to = version.previous

    def open_version(self, version: Version) -> Future[Pipeline]:
        return self._submit(partial(Pipeline.load, self.history.path_of(version.number)))

    # The other thread

    def _submit(self, write: Callable[[], Any]) -> Future[Any]:
        future = self._writer.submit(write)
        self._writes = [*(each for each in self._writes if not each.done()), future]
        return future

    @property
    def waiting(self) -> int:
        """How many writes are not done."""
        return sum(not each.done() for each in self._writes)

    def finish(self) -> None:
        wait(self._writes)


def keep_file(path: Path, cause: Cause, megabytes: float | None = None, spared: int = 0) -> int:
    """Copy a model file into its history, within its own limit unless given one."""
    history = History.of(path)
    try:
        model = Pipeline.load(path)
    except RobotLearningError:
        # It may only need a type that is not installed here.
        contents, own_megabytes = UNREADABLE, float('inf')
    else:
        contents, own_megabytes = Contents.of(model), model.config.options.history_megabytes
    number = history.add(path, cause, contents, _undo_number(history), spared)
    if cause.action.can_be_undone:
        history.with_room(partial(history.set_note, UNDO_NOTE, number), contents, number, spared)
    history.thin(own_megabytes if megabytes is None else megabytes, spared)
    return number


def _undo_number(history: History) -> int:
    number = history.note(UNDO_NOTE)
    return number if isinstance(number, int) else 0
