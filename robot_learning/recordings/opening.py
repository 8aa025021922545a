"""Opens one recording by its kind, and says what all kinds can do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.recordings import pictures
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.bags.files import is_bag
from robot_learning.recordings.bags.topic_names import resolver
from robot_learning.recordings.survey import Survey
from robot_learning.recordings.tables.table import Table
from robot_learning.recordings.wav_file import WavFile
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Wiring


class Recording(Protocol):
    path: Path

    def outline(self, wiring: Wiring) -> Block:
        """Check the selectors, and return the connections that the blocks will have, all empty."""

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        """Read the selected values in record order."""

    def start(self, wiring: Wiring) -> float:
        """Return the receive time of the first message on any topic, or of the first line."""

    def survey(self, wiring: Wiring | None = None) -> Survey:
        """Read everything, to say what there is to select. A wiring gives a table its time."""


# Kinds of file besides bags and tables, by their suffix in lower case.
READERS: dict[str, Callable[[Path], Recording]] = {
    **dict.fromkeys(pictures.SUFFIXES, pictures.PictureFile),
    '.wav': WavFile,
}


def open_recording(
    path: Path | str,
    *,
    node: str = '/learner',
    remaps: Mapping[str, str] = MappingProxyType({}),
    definitions: Path | None = None,
    columns: Sequence[str] = (),
    parts: Sequence[Path] = (),
) -> Recording:
    """`definitions` is a folder of .msg files for types a bag lacks; `columns` name a table's.

    With `parts`, those bags are opened as one, which goes by `path`.
    """
    path = Path(path).expanduser()
    with readable(path):
        if reader := READERS.get(path.suffix.lower()):
            return reader(path)
        if is_bag(path):
            return Bag(path, resolver(node, remaps), definitions, parts)
        return Table(path, columns)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        if not path.exists():
            beside = sorted(item.name for item in path.parent.glob('*'))
            hint = suggest(path.name, beside) if beside else 'Check the path.'
            raise RobotLearningError(f'The recording {path} does not exist. {hint}')
        if not path.is_file() and not path.is_dir():
            raise RobotLearningError(f'{path} is a pipe or a device. Save it to a file first.')
        yield
    except OSError as error:
        raise RobotLearningError(
            f'Cannot read {error.filename or path}: {error.strerror}.'
        ) from error
