"""The part of the engine that gives one answer for each episode."""

import math
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.episodes import episode_sample
from robot_learning.stream.side_channels import SideChannels
from robot_learning.stream.wiring import Push, episode_name


class OpenEpisode:
    """Each truth is the last that it had, since an outcome may be known only at the end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.times = array('d')
        # One row after another.
        self.values = array('d')
        self.labels: Sequence[str | None] = ()
        self.targets: Sequence[float] = ()
        self.fault: bool | None = None
        self.gate_opened: float | None = None

    def add(self, time: float, row: Any) -> None:
        self.times.append(max(time, self.times[-1]) if self.times else time)
        self.values.extend(row)

    def add_many(self, times: np.ndarray, rows: np.ndarray) -> None:
        self.times.frombytes((np.maximum(times, self.times[-1]) if self.times else times).tobytes())
        self.values.frombytes(rows.tobytes())

    def note(
        self, labels: Sequence[str | None], targets: Sequence[float], fault: bool | None
    ) -> None:
        self.labels = [new or old for new, old in zip(labels, self.labels or labels)]
        self.targets = [
            old if math.isnan(new) else new for new, old in zip(targets, self.targets or targets)
        ]
        if fault is not None:
            self.fault = self.fault or fault


class Episodes:
    """An episode is answered as soon as its marker changes.

    One that has had no label then waits for `label_delay` seconds, to be told its outcome.
    """

    def __init__(
        self,
        sides: SideChannels,
        *,
        answered: Callable[[Sample], None],
        conclude: Callable[[Sample], None],
        warn: Callable[[str], None],
    ) -> None:
        self._sides, self._answered, self._conclude, self._warn = sides, answered, conclude, warn
        self._marker = ''
        self._open: OpenEpisode | None = None
        self._pipeline: Pipeline | None = None
        self._waiting: Sample | None = None
        self._deadline = math.inf

    @property
    def starting(self) -> bool:
        """Whether the next row is the first of an episode."""
        return self._open is not None and not self._open.times

    def mark(self, stamp: float | None, received: float, text: str) -> None:
        name = episode_name(text)
        if name != self._marker:
            # What comes just before the next episode's name belongs to that one.
            self._end(received, take_arrivals=not name)
            self._marker, self._open = name, OpenEpisode(name) if name else None

    def add(self, pipeline: Pipeline, time: float, row: Any, gate_opened: float | None) -> None:
        if episode := self._with_room_for(len(row)):
            self._pipeline, episode.gate_opened = pipeline, gate_opened
            episode.add(time, row)
            self._note(episode, pipeline, time)

    def add_many(
        self, pipeline: Pipeline, times: np.ndarray, rows: np.ndarray, opened: np.ndarray | None
    ) -> None:
        """Do as `add` for rows between which no other message came."""
        if episode := self._with_room_for(rows.size):
            self._pipeline = pipeline
            episode.gate_opened = None if opened is None else opened.item(-1)
            episode.add_many(times, rows)
            # A label may time out among them, and each target is last within reach at some row.
            reach = self._sides.options.target_tolerance
            ends = [times[0], times[-1], *(t.newest + reach for t in self._sides.targets.values())]
            for row in np.unique(np.maximum(times.searchsorted(ends, 'right') - 1, 0)):
                self._note(episode, pipeline, times.item(row))

    def _with_room_for(self, values: int) -> OpenEpisode | None:
        if self._sides.clock.received > self._deadline:
            self._stop_waiting()
        if self._open and len(self._open.values) + values > limits.WINDOW_VALUES:
            self._open = None
            self._warn(
                f'An episode is over the limit of {limits.WINDOW_VALUES:,} values, and gets no '
                'answer. End each with an empty value or false on options.episode.'
            )
        return self._open

    def _note(self, episode: OpenEpisode, pipeline: Pipeline, time: float) -> None:
        sides = self._sides
        targets = sides.targets_at(time, len(pipeline.target_columns))
        episode.note(sides.labels_over(time, time), targets, sides.fault)

    def outcomes(self, number: int, push: Push) -> Push:
        """Return the push for one of the labels, which serves a waiting episode first."""

        def label(stamp: float | None, received: float, name: str) -> None:
            sample = self._waiting
            if sample is None or received > self._deadline or sample.labels[number] is not None:
                push(stamp, received, name)
            elif 0 < len(name.strip()) <= limits.LABEL_CHARACTERS:
                sample.labels = (
                    *sample.labels[:number],
                    name.strip(),
                    *sample.labels[number + 1 :],
                )
                if None not in sample.labels:
                    self._stop_waiting()

        return label

    def _end(self, received: float, *, take_arrivals: bool) -> None:
        episode, pipeline, sides = self._open, self._pipeline, self._sides
        if episode is None or pipeline is None or not episode.times:
            return
        self._stop_waiting()
        if take_arrivals and sides.arrived:
            sides.apply_arrivals()
            self._note(episode, pipeline, sides.clock.time)
        opened = episode.gate_opened
        if opened is not None and opened > episode.times[0]:
            opened = math.inf
        times = np.frombuffer(episode.times)
        rows = np.frombuffer(episode.values).reshape(len(times), -1)
        sample = episode_sample(pipeline.stream, times, rows, gate_opened=opened)
        if sample is None:
            return
        sample.episode, sample.fault = episode.name, episode.fault
        sample.labels = sample.last_labels = tuple(episode.labels)
        sample.targets = episode.targets
        self._answered(sample)
        self._waiting, self._deadline = sample, received + sides.options.label_delay
        if sides.options.label_delay:
            # An outcome is that of one episode, and must not hold through the next.
            sides.end_labels()
        if not sides.options.label_delay or None not in sample.labels:
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        sample, self._waiting, self._deadline = self._waiting, None, math.inf
        if sample is not None:
            sample.last_labels = sample.labels
            self._conclude(sample)

    def finish(self) -> None:
        self._end(math.inf, take_arrivals=True)
        self._stop_waiting()
        self._marker, self._open = '', None

    def drop(self) -> None:
        """The model has been replaced. An episode that is under way gets no answer."""
        self._waiting, self._deadline = None, math.inf
        if not self.starting:
            self._open = None
