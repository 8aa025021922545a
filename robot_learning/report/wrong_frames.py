"""The pictures that a classifier got wrong. Only these are read again, once the run has ended."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from robot_learning.answers.sample import Samples
from robot_learning.offline.labels import short_names
from robot_learning.offline.replay import Replay
from robot_learning.pictures.errors import BadPictureError
from robot_learning.pictures.eye import Eye, Frame
from robot_learning.report import markup
from robot_learning.stream.pairing import SLACK

MOST_FRAMES = 24
HOLDS_PICTURES = (
    'This page holds pictures from the recordings: those that a model got wrong. '
    'Look at who and what is in them before you share it.'
)


@dataclass
class Mistake:
    draw: float
    recording: int
    time: float
    truth: str
    answer: str
    # For each camera, the frame that fits best so far, and how long before the sample it was.
    frames: dict[str, tuple[float, Frame]] = field(default_factory=dict)


class WrongFrames:
    """Keeps a random few of one model's mistakes, since neighbours in time are near copies."""

    def __init__(self, replay: Replay, model: int) -> None:
        self._replay, self._model, self._random = replay, model, np.random.default_rng(0)
        self.count = 0
        self._kept: list[Mistake] = []
        replay.observers.append(self._add)

    def _add(self, samples: Samples) -> None:
        label = self._replay.pipeline.heads[self._model].label or 0
        each = zip(samples.time.tolist(), samples.labels, samples.answers[self._model]['label'])
        for time, labels, answer in each:
            if answer and (truth := labels[label]) and answer != truth:
                self.count += 1
                draw = self._random.random()
                self._kept.append(Mistake(draw, self._replay.playing, time, truth, answer))
        self._kept = sorted(self._kept, key=lambda mistake: mistake.draw)[:MOST_FRAMES]

    def panel(self) -> str:
        if not self._kept:
            return ''
        replay, figures = self._replay, []
        wiring, names = replay.engine.wiring(), short_names([r.path for r in replay.recordings])
        in_order = sorted(self._kept, key=lambda mistake: (mistake.recording, mistake.time))
        for number, group in groupby(in_order, lambda mistake: mistake.recording):
            mistakes = list(group)
            start = self._find_frames(number, mistakes)
            for mistake in mistakes:
                when = f', {mistake.time - start:.1f} s' if replay.engine.has_time else ''
                figures.append(_figure(Eye(wiring.sight), mistake, f'{names[number]}{when}'))
        style = 'display:flex;flex-wrap:wrap;gap:12px'
        caption = f'{len(in_order)} of {self.count:,}, as far as the encoder looks at them.'
        body = f'<div style="{style}">{"".join(figures)}</div>'
        return markup.panel('Frames that it got wrong', body, caption, wide=True)

    def _find_frames(self, number: int, mistakes: list[Mistake]) -> float:
        """Return the recording's start, on the clock of its samples."""
        recording, wiring = self._replay.recordings[number], self._replay.engine.wiring()
        starts: list[float] = []

        def look(camera: str, stamp: float, received: float, frame: Frame) -> None:
            for mistake in mistakes:
                # A sample's time is a stamp or, without a usable one, a receive time.
                for time in (stamp, received):
                    age = mistake.time - time
                    if -SLACK <= age < mistake.frames.get(camera, (np.inf,))[0]:
                        mistake.frames[camera] = age, frame
            if not starts:
                starts.append(stamp or received)

        for _ in recording.blocks(replace(wiring, on_picture=look)):
            pass
        return starts[0] if starts else 0.0


def _figure(eye: Eye, mistake: Mistake, place: str) -> str:
    pictures = ''
    while mistake.frames:
        _, (_, frame) = mistake.frames.popitem()
        with suppress(BadPictureError):
            jpeg = base64.b64encode(eye.thumbnail(frame)).decode()
            pictures += f'<img alt="a frame" width="160" src="data:image/jpeg;base64,{jpeg}">'
    words = f'{mistake.truth}, taken for {mistake.answer}'
    caption = f'<b>{markup.text(words)}</b><br>{markup.text(place)}'
    return f'<figure style="margin:0;width:160px">{pictures}<p>{caption}</p></figure>'
