"""The classes that the names of folders and files give to whole recordings."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.text import find_class, listed

_SIDE = re.compile(
    r'(train|teach|test|val|validation|eval)(ing)?([ _-]?(set|data))?', re.IGNORECASE
)
# Folders that tell when or by whom their recordings were made, and not of what.
_OCCASION = re.compile(
    r'(mon|tues|wednes|thurs|fri|satur|sun)day'
    r'|(day|run|session|subject|user|person|trial|trip|take|seq|fold|robot|drive)[ _-]?\d+'
    r'|.*\d{4}[_-]?\d\d[_-]?\d\d.*',
    re.IGNORECASE,
)


class UnclearFoldersError(RobotLearningError):
    """Folders may be classes, and the user must say so."""


def classes_by_pattern(paths: Sequence[Path], pattern: re.Pattern[str]) -> list[str]:
    r"""Return what the pattern, or its groups, match in each name or else in its whole path.

    >>> classes_by_pattern([Path('day1/7_anna.wav')], re.compile(r'^(\d)_'))
    ['7']
    """
    classes = []
    for path in paths:
        found = pattern.search(path.name) or pattern.search(os.path.abspath(path))
        if not found or not found[0]:
            raise RobotLearningError(
                f"--labels-from '{pattern.pattern}' matches nothing in {path}. It must match the "
                "class in every path, as '^([a-z]+)_' does in ice_3.csv."
            )
        classes.append(' '.join(filter(None, found.groups())) or found[0].strip('/'))
    return classes


def classes_by_folder(
    paths: Sequence[Path], given: Sequence[Path], known: Collection[str] = ()
) -> list[str]:
    """Return each recording's class, if one level of their folders is for classes.

    `given` is what the user named, and `known` the classes of a model that is already taught.

    >>> paths = [Path(side, name, 'a.csv') for side in ('train', 'test') for name in ('ice', 'mud')]
    >>> classes_by_folder(paths, [Path()])
    ['ice', 'mud', 'ice', 'mud']
    """
    folders = [Path(os.path.abspath(path)).parent.parts for path in paths]
    named = {os.path.abspath(path) for path in given}
    top = len(Path(os.path.commonpath([*named, *(Path(*parts) for parts in set(folders))])).parts)
    # The folder that holds them all may itself be a class that a model knows.
    below = zip_longest(*(parts[top - 1 :] for parts in folders), fillvalue='')
    # A few files may lie loose beside the folders, and have no class.
    levels = [list(level) for level in below if 2 * level.count('') < len(level)]
    taught = [level for level in levels if any(find_class(name, known) for name in set(level))]
    if len(taught) == 1:
        return taught[0]
    levels = [level for level in levels if _may_be_classes(level)]
    in_folders = not named & {os.path.abspath(path) for path in paths}
    if not levels or not (in_folders or min(Counter(levels[0]).values()) > 1):
        # A few files that are named one by one lie in different folders by chance.
        return []
    if len(levels) == 1 and not known:
        return levels[0]
    choices = ' or '.join(f'({listed(list(dict.fromkeys(level)), 3)})' for level in levels)
    example = '|'.join(map(re.escape, list(dict.fromkeys(levels[0]))[:3]))
    raise UnclearFoldersError(
        f'The folders {choices} are not taken for classes, as '
        f'{"the model knows none of them" if len(levels) == 1 else "either could be"}. '
        f"To learn them, give --labels-from '/({example})/' with all their names."
    )


def _may_be_classes(level: Sequence[str]) -> bool:
    names = set(level) - {''}
    is_other = any(map(_SIDE.fullmatch, names)) or all(map(_OCCASION.fullmatch, names))
    return len(names) > 1 and not is_other
