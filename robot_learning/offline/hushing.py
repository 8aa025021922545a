"""Keeps thousands of files from each giving the same warning."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from robot_learning.offline.excerpts import Derived
from robot_learning.recordings import Recording
from robot_learning.recordings.layout import parts_of
from robot_learning.recordings.survey import Survey
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Wiring

MOST_ALIKE = 3
MORE = 'More recordings have warnings like those above. `robot-learning inspect` shows each one.'


def hushed(recordings: Sequence[Recording], originals: Sequence[Recording]) -> list[Recording]:
    """Of warnings that differ only in a path and in numbers, the first few stay."""
    told: defaultdict[str, set[str]] = defaultdict(set)
    return [_Hushed(each, own, told) for each, own in zip(recordings, originals)]


class _Hushed(Derived):
    def __init__(
        self, recording: Recording, original: Recording, told: defaultdict[str, set[str]]
    ) -> None:
        super().__init__(recording)
        self._names, self._told = list(map(str, parts_of(original)))[::-1], told

    def _kept(self, warnings: Sequence[str]) -> list[str]:
        kept = []
        for text in warnings:
            kind = text
            for name in self._names:
                kind = kind.replace(name, '')
            alike = self._told[re.sub(r'\d', '', kind)] if kind != text else set()
            if len(alike) < MOST_ALIKE:
                alike.add(self._names[-1])
            kept.append(text if self._names[-1] in alike else MORE)
        return kept

    def outline(self, wiring: Wiring) -> Block:
        outline = self.recording.outline(wiring)
        return replace(outline, warnings=self._kept(outline.warnings))

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        for block in self.recording.blocks(wiring):
            yield replace(block, warnings=self._kept(block.warnings)) if block.warnings else block

    def survey(self, wiring: Wiring | None = None) -> Survey:
        survey = self.recording.survey(wiring)
        return replace(survey, warnings=self._kept(survey.warnings))
