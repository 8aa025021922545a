"""Encode recordings' pictures ahead of the work that needs them, where a bar can show it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from robot_learning.offline.excerpts import Playable
from robot_learning.offline.replay import Progress
from robot_learning.stream.wiring import Wiring
from robot_learning.text import encoder_of

ProgressBar = Callable[[str], AbstractContextManager[Progress]]


def encode_ahead(recordings: Sequence[Playable], wiring: Wiring, bar: ProgressBar) -> None:
    """Every later pass finds the numbers in the store."""
    if not any(encoder_of(each.columns) for each in recordings[0].outline(wiring).messages):
        return
    with bar('encoding pictures') as progress:
        for number, recording in enumerate(recordings):
            for block in recording.blocks(wiring):
                progress((number + block.done) / len(recordings))
