"""The classes that the names of folders and files give to whole recordings."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.occasions import is_occasion, is_side
from robot_learning.text import find_class, listed

# A date that takes a folder for its year, and one each for its month and day.
_NESTED_DATE = re.compile(r'(?<=/)(20\d\d)/([01]\d)(?:/([0-3]\d))?(?=/)')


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
    places = [os.path.abspath(path) for path in paths]
    named = {os.path.abspath(path) for path in given}
    # The folder that holds them all may itself be a class that a model knows.
    top = os.path.dirname(os.path.commonpath([*named, *map(os.path.dirname, places)]))
    below = zip_longest(*(_folders(place[len(top) :], known) for place in places), fillvalue='')
    # A few files may lie loose beside the folders, and have no class.
    levels = [list(level) for level in below if 2 * level.count('') < len(level)]
    taught = [level for level in levels if any(find_class(name, known) for name in set(level))]
    if len(taught) == 1:
        return taught[0]
    levels = [level for level in levels if _may_be_classes(level)]
    in_folders = not named.intersection(places)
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


def _folders(path: str, known: Collection[str]) -> list[str]:
    """Pass over `train` and its like, so that `ice/` and `test/ice/` are on one level."""
    path = _NESTED_DATE.sub(lambda date: '-'.join(filter(None, date.groups())), path)
    top, *rest = Path(path.lstrip('/')).parent.parts or ['']
    return [top, *(name for name in rest if not is_side(name) or find_class(name, known))]


def _may_be_classes(level: Sequence[str]) -> bool:
    names = set(level) - {''}
    return len(names) > 1 and 2 * sum(map(is_occasion, names)) < len(names)
