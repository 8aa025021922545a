"""The ways in which recordings cannot give a forecast, whatever the model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from robot_learning.offline import likeness
from robot_learning.offline.contents import Contents, Part
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

# The sketches of all recordings together are thinned to this.
MOST_ROWS = 8 * likeness.MOST_ROWS


def obstacle_in(
    recordings: Sequence[Contents], taught: Sequence[Part], held: Sequence[Part]
) -> str:
    """Say why a score on `held` would not hold for new recordings, if so."""
    role, episodic = recordings[0].role, recordings[0].episodic
    if not taught or not held:
        return ''
    originals = {recordings[number].checksum: number for number, _ in reversed(taught)}
    for number, _ in held:
        if (other := originals.get(recordings[number].checksum, number)) != number:
            return (
                f'{recordings[number].path.name} has the same values as '
                f'{recordings[other].path.name}, which was taught. Leave one of them out.'
            )
    if role is Role.TARGET and not episodic and _repeats(recordings, taught, held):
        return (
            'what was held out repeats a motion that was taught, so the score holds for that '
            'motion alone. Add a recording of another motion.'
        )
    cut = {part.recording for part in taught} & {part.recording for part in held}
    if role is Role.LABEL and (lone := _lone_classes(recordings, cut)):
        return (
            f'{listed(lone)} {"was" if len(lone) == 1 else "were each"} recorded only once, so the '
            'model may know the occasion and not the class. Record each class again.'
        )
    return ''


def _repeats(recordings: Sequence[Contents], taught: Sequence[Part], held: Sequence[Part]) -> bool:
    stride = max(each.sketch.stride for each in recordings)
    while sum(each.length for each in recordings) > stride * MOST_ROWS:
        stride *= 2

    def stretches(parts: Sequence[Part]) -> list[np.ndarray]:
        return [
            recordings[number].sketch.between(first, last, stride)
            for number, ranges in parts
            for first, last in ranges
        ]

    return likeness.repeats(stretches(held), stretches(taught))


def _lone_classes(recordings: Sequence[Contents], cut: set[int]) -> list[str]:
    """Return the classes that a recording's own offsets, or a slow drift, could give away."""
    runs = [[run for run in each.runs() if run[2]] for each in recordings]
    stretches = Counter(kind for own in runs for _, _, kind in own)
    lone = set()
    for number in cut:
        each, own = recordings[number], runs[number]
        kinds = {kind for _, _, kind in own}
        if len(kinds) == 1:
            lone |= {kind for kind in kinds if stretches[kind] == len(own)}
        elif not each.episodic and not each.mixed:
            lone |= {
                kind
                for first, last, kind in own
                if stretches[kind] == 1 and likeness.wanders(each.sketch.between(first, last))
            }
    return sorted(lone)
