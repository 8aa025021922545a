"""Decide whether a new label becomes a class."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from robot_learning import limits
from robot_learning.pipeline.head import Head

TOO_MANY, TOO_LARGE = 'more classes than max_classes', 'a model too large to save'
# The rest is for the memory, the stages and the other models.
SHARE_OF_FILE = 0.9
LEAST_LETTERS = 4
# A class is a stray if it still has so few samples when this many more have been learned.
STRAY_SAMPLES, STRAY_PATIENCE = 2, 50
# Signs are not among these, as `x+` is not `x-`. Nor is a leading point, as `.5` is not `5`.
QUOTES, STOPS = '*`"\' ', '.,;:!?'


def refusal(count: int, most: int, heads: Sequence[Head]) -> str:
    """Say why a label's models cannot have `count` classes, if so."""
    if count > most:
        return TOO_MANY
    size = sum(head.model.bytes_with_classes(count) for head in heads)
    return TOO_LARGE if size > SHARE_OF_FILE * limits.MODEL_FILE_BYTES else ''


def lookalike(name: str, classes: Sequence[str]) -> str | None:
    """Return a class of which the name may be a mistyping.

    >>> [lookalike(name, ['grass', 'tile_1']) for name in ('Grass', 'gras', 'garss', 'tile_2')]
    ['grass', 'grass', 'grass', None]
    """
    plain = _plain(name)
    return next((known for known in classes if _alike(plain, _plain(known))), None)


def describe_twins(new: str, known: str) -> str:
    # Two Unicode forms of one word print alike, so their escapes have to show the difference.
    same_look = unicodedata.normalize('NFC', new) == unicodedata.normalize('NFC', known)
    escapes = f' ({new!a} and {known!a})' if same_look else ''
    return (
        f'The new label {new!r} looks like the class {known!r}{escapes}, but is learned apart. '
        'If they are one, correct the label, or rename the class.'
    )


def describe_strays(counts: Mapping[str, int], samples_since: Mapping[str, int]) -> list[str]:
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
