"""Decide which class a label stands for, and whether a new one becomes a class."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from robot_learning import limits
from robot_learning.models.base import Reporting
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.taught import Labels
from robot_learning.text import class_key, find_class

TOO_MANY, TOO_LARGE = 'more classes than max_classes', 'a model too large to save'
# The rest is for the memory, the stages and the other models.
SHARE_OF_FILE = 0.9
LEAST_LETTERS, MOST_REMARKS = 4, 20
MOST_SPELLINGS = 4096


class ClassList:
    """Keeps a pipeline's classes, a list for each label, and what a user should know of them."""

    def __init__(self, classes: list[list[str]], heads: Sequence[Head]) -> None:
        self.classes, self._heads = classes, heads
        self.most = 0
        # Combinations of labels that need no second look.
        self.admitted: set[Labels] = set()
        self._remarks: list[str] = []
        self._exact = False
        self._spelled: dict[Labels, Labels] = {}
        # How each name that is no class yet was first typed, by its label's number and its key.
        self._first_typed: dict[tuple[int, str], str] = {}

    def keep_apart(self, exact: bool) -> None:
        """Say whether each way of typing a name is a class of its own."""
        self._exact = exact
        self._spelled.clear()

    def find(self, name: str, known: Sequence[str]) -> str:
        """Return the known name that this one stands for, or else the name itself."""
        return name if self._exact else find_class(name, known) or name

    def spelled(self, labels: Labels) -> Labels:
        """Return the labels as their classes are written."""
        if (known := self._spelled.get(labels)) is None:
            known = tuple(name and self._spell(number, name) for number, name in enumerate(labels))
            if len(self._spelled) < MOST_SPELLINGS:
                self._spelled[labels] = known
        return known

    def spelled_many(self, labels: list[Labels]) -> list[Labels]:
        spelled = {own: self.spelled(own) for own in dict.fromkeys(labels)}
        unchanged = all(typed == known for typed, known in spelled.items())
        return labels if unchanged else list(map(spelled.__getitem__, labels))

    def _spell(self, number: int, name: str) -> str:
        if self._exact:
            return name
        if known := find_class(name, self.classes[number]):
            return known
        if len(self._first_typed) < MOST_SPELLINGS:
            return self._first_typed.setdefault((number, class_key(name)), name)
        return name

    def admit(self, labels: Labels) -> str:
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
            self._spelled.clear()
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
        self._spelled.clear()
        self._first_typed.clear()

    def _remark(self, text: str) -> None:
        if text not in self._remarks:
            self._remarks.append(text)

    def troubles(self) -> list[str]:
        return list(self._remarks)


def lookalike(name: str, classes: Sequence[str]) -> str | None:
    """Return a class of which the name may be a mistyping.

    >>> [lookalike(name, ['grass', 'tile_1']) for name in ('gräss', 'gras', 'garss', 'tile_2')]
    ['grass', 'grass', 'grass', None]
    """
    others = (known for known in classes if class_key(known) != class_key(name))
    return next((known for known in others if _alike(_plain(name), _plain(known))), None)


def _describe_twins(new: str, known: str) -> str:
    return (
        f'The new label {new!r} looks like the class {known!r}, but is learned apart. '
        'If they are one, correct the label, or rename the class.'
    )


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Leave out accents and stars too."""
    letters = unicodedata.normalize('NFD', class_key(name).strip('*'))
    return ''.join(letter for letter in letters if not unicodedata.combining(letter))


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
