"""The one error type for mistakes that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class RobotLearningError(Exception):
    """A wrong setting, selector or file. The message names the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known names nearest to a mistyped one."""
    choices = list(dict.fromkeys(known))
    nearest = get_close_matches(name, choices, n=3, cutoff=0.6)
    if nearest:
        return f'Did you mean {" or ".join(map(repr, nearest))}?'
    if not choices:
        return 'There are none to choose from.'
    return f'Choose from: {", ".join(choices[:20])}{", ..." if len(choices) > 20 else ""}.'
