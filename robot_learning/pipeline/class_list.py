"""Decide whether a new label becomes a class."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from robot_learning import limits
from robot_learning.models.base import Reporting
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.queue import Labels

TOO_MANY, TOO_LARGE = 'more classes than max_classes', 'a model too large to save'
# The rest is for the memory, the stages and the other models.
SHARE_OF_FILE = 0.9
LEAST_LETTERS, MOST_REMARKS = 4, 20
# A class is a stray if it still has so few samples when this many more have been learned.
STRAY_SAMPLES, STRAY_PATIENCE = 2, 50
# Signs are not among these, as `x+` is not `x-`. Nor is a leading point, as `.5` is not `5`.
QUOTES, STOPS = '*`"\' ', '.,;:!?'


class ClassList:
    """Keeps a pipeline's classes, a list for each label, and what a user should know of them."""

    def __init__(self, classes: list[list[str]], heads: Sequence[Head]) -> None:
        self.classes, self._heads = classes, heads
        self.most = 0
        # Combinations of labels that need no second look.
        self.admitted: set[Labels] = set()
        self._remarks: list[str] = []
        # For each class met in this run, how many samples had been learned by then.
        self._met_at: dict[str, int] = {}

    def admit(self, labels: Labels, learned: int) -> str:
        """Add any new classes, or say why not."""
        for number, (classes, name) in enumerate(zip(self.classes, labels)):
            if name is None or name in classes:
                continue
            if len(classes) >= self.most:
                return TOO_MANY
            models = [head.model for head in self._heads if head.label == number]
            sizes = [
                m.bytes_with_classes(len(classes) + 1) for m in models if isinstance(m, Reporting)
            ]
            if sum(sizes) > SHARE_OF_FILE * limits.MODEL_FILE_BYTES:
                self._remark(
                    f'No class after the first {len(classes)} is learned: the model would be '
                    'too large to save. Give the models fewer columns.'
                )
                return TOO_LARGE
            if len(self._remarks) < MOST_REMARKS and (twin := lookalike(name, classes)):
                self._remark(_describe_twins(name, twin))
            classes.append(name)
            self._met_at[name] = learned
        self.admitted.add(labels)
        return ''

    def drop(self, name: str, successor: str | None) -> None:
        for classes in self.classes:
            if name in classes:
                place = classes.index(name)
                is_new = successor and successor not in classes
                classes[place : place + 1] = [successor] if successor and is_new else []
        self._remarks = [text for text in self._remarks if repr(name) not in text]
        self.admitted.clear()

    def _remark(self, text: str) -> None:
        if text not in self._remarks:
            self._remarks.append(text)

    def troubles(self, counts: Iterable[Mapping[str, int]], learned: int) -> list[str]:
        """`counts` are the samples of each class, for each label."""
        since = {name: learned - then for name, then in self._met_at.items()}
        strays = [_describe_strays(each, since)[:MOST_REMARKS] for each in counts]
        return [*self._remarks, *chain.from_iterable(strays)]


def lookalike(name: str, classes: Sequence[str]) -> str | None:
    """Return a class of which the name may be a mistyping.

    >>> [lookalike(name, ['grass', 'tile_1']) for name in ('Grass', 'gras', 'garss', 'tile_2')]
    ['grass', 'grass', 'grass', None]
    """
    plain = _plain(name)
    return next((known for known in classes if _alike(plain, _plain(known))), None)


def _describe_twins(new: str, known: str) -> str:
    # Two Unicode forms of one word print alike, so their escapes have to show the difference.
    same_look = unicodedata.normalize('NFC', new) == unicodedata.normalize('NFC', known)
    escapes = f' ({new!a} and {known!a})' if same_look else ''
    return (
        f'The new label {new!r} looks like the class {known!r}{escapes}, but is learned apart. '
        'If they are one, correct the label, or rename the class.'
    )


def _describe_strays(counts: Mapping[str, int], samples_since: Mapping[str, int]) -> list[str]:
    """Classes count alike, so one slip of a label can take half of its true class's answers."""
    if max(counts.values(), default=0) < STRAY_PATIENCE:
        return []
    return [
        f'The class {name!r} has at most {STRAY_SAMPLES} samples, yet may take answers from the '
        'others. Teach it more or, if it is a slip, correct the label or forget the class.'
        for name, count in counts.items()
        if 0 < count <= STRAY_SAMPLES and samples_since.get(name, 0) >= STRAY_PATIENCE
    ]


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Leave out case, accents, punctuation at the ends, and the kind of gap between words."""
    letters = unicodedata.normalize('NFKD', name).casefold()
    letters = letters.lstrip(QUOTES).rstrip(QUOTES + STOPS) or letters
    first, rest = letters[:1], letters[1:].replace('_', ' ').replace('-', ' ')
    return first + ''.join(letter for letter in rest if not unicodedata.combining(letter))


def _alike(first: str, second: str) -> bool:
    """Whether they are equal but for a lost letter or two swapped ones.

    A changed letter is too often meant, as in `left` and `lift`, and so is any digit.
    """
    short, long = sorted((first, second), key=len)
    if short == long:
        return True
    if len(long) < LEAST_LETTERS or len(long) - len(short) > 1:
        return False
    at = next((n for n, (a, b) in enumerate(zip(short, long)) if a != b), len(short))
    if len(short) < len(long):
        return long[at] not in '0123456789-.' and short[at:] == long[at + 1 :]
    pair = long[at : at + 2]
    return pair.isalpha() and short[at:] == pair[::-1] + long[at + 2 :]
