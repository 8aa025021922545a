"""Joins messages into rows, and takes each sample from its answer to its teaching."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.engine.blocks import UNSPOKEN, BlockFeed
from robot_learning.engine.listener import Listener, Warnings
from robot_learning.episodes import Episodes
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.tally import Tally
from robot_learning.stream.blocks import Block, Burst
from robot_learning.stream.clock import Break, RowClock
from robot_learning.stream.health import STRIDE, InputHealth
from robot_learning.stream.joiner import Joiner
from robot_learning.stream.pairing import TargetTrack
from robot_learning.stream.selecting import wiring_for
from robot_learning.stream.side_channels import FAULT, SideChannels
from robot_learning.stream.waiting import WaitingSamples
from robot_learning.stream.wiring import Partial, Push, Role, Wiring
from robot_learning.text import class_key

ROWS_BETWEEN_CHECKS, CHECK_SECONDS = 128, 5.0
UNTIMED_ROWS_BETWEEN_CHECKS = 2048
GOLDEN_RATIO = 0.618034


class Engine:
    """A `Sink` that joins messages into rows, and pairs samples with what they should teach.

    The pipeline is made once the columns of all the inputs are known, unless one was loaded.
    """

    def __init__(
        self, config: Config, listener: Listener, pipeline: Pipeline | None = None
    ) -> None:
        self.config = config if pipeline is None else pipeline.resume(config)
        self.options, self.listener, self.pipeline = self.config.options, listener, pipeline
        self.tally = Tally()
        # While set, half of the samples are predicted and scored but not learned.
        self.overloaded = False
        self._turn = 0.0
        self.rows = 0
        self.health = InputHealth(())
        self._warnings = Warnings(listener)
        for warning in config.warnings:
            self.warn(warning)
        self.begin()

    def begin(self) -> None:
        """Start on a new source, which will connect its selectors afresh."""
        self.clock = RowClock(self._warn_of_time)
        self.joiner = Joiner(self.options.inputs)
        self.sides = SideChannels(self.options, self.config.labels, self.clock, self.warn)
        self._waiting = WaitingSamples(self.sides, self.config.targets, self._teach)
        self._has_targets = bool(self.config.targets)
        self.episodes: Episodes | None = None
        if self.options.episode:
            self.episodes = Episodes(
                self.sides, answered=self.listener.answered, conclude=self._teach, warn=self.warn
            )
        self.has_time, self._check_rows = True, ROWS_BETWEEN_CHECKS
        self._checked_at = -math.inf
        # The pipeline, once rows have begun to reach it.
        self.flowing: Pipeline | None = None
        # Takes each sample that is concluded singly.
        self.report: Callable[[Sample], None] = self.listener.concluded
        self._feed = BlockFeed(self)
        self._clear()

    @property
    def waiting(self) -> Sequence[Sample]:
        return self._waiting.samples

    def wiring(self) -> Wiring:
        pipeline = self.pipeline
        known = [] if pipeline is None else pipeline.columns + pipeline.target_columns
        return wiring_for(self.config, known)

    def warn(self, text: str) -> None:
        self._warnings.tell(text)

    def _warn_of_time(self, text: str) -> None:
        # Each episode may count its time from 0.
        if self.episodes is None or not self.episodes.starting:
            self.warn(text)

    def skip(self, reason: str) -> None:
        self.tally.skipped[reason] += 1

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        if role in (Role.INPUT, Role.TARGET):
            naming = self.config.naming
            columns = naming.columns(columns, selectors)
            selectors = list(map(naming.name, selectors))
        if role is Role.INPUT:
            held = self.joiner.connect(selectors, columns)
            leads = self.options.inputs[0] in selectors
            return self.take_row if leads else self.sides.connect(held)
        if role is Role.TARGET:
            track = TargetTrack(selectors[0], columns)
            if self.pipeline is not None:
                track.places = self.pipeline.connect_targets(track.selector, columns)
                self._waiting.target_count = len(self.pipeline.target_columns)
            return self.sides.connect(track)
        if role is Role.LABEL:
            push = self.sides.connect(self.sides.labels[selectors[0]])
            number = self.config.labels.index(selectors[0])
            return self.episodes.outcomes(number, push) if self.episodes else push
        if role is Role.EPISODE and self.episodes:
            return self.episodes.mark
        return self.sides.connect(self.sides.gate if role is Role.GATE else FAULT)

    def take(self, block: Block) -> None:
        """Answer and learn exactly as if the block's messages were pushed one by one."""
        for warning in block.warnings:
            self.warn(warning)
        self.tally.skipped.update(block.skipped)
        if not block.timed:
            self.has_time, self._check_rows = False, UNTIMED_ROWS_BETWEEN_CHECKS
        self._feed.take(block)

    def prepare(self) -> Pipeline:
        """Make or check the pipeline, once every input is connected."""
        pipeline = self.pipeline or Pipeline(self.config, self.joiner.columns)
        self._attach(pipeline)
        if not self.has_time:
            self._warnings.tell_of_missing_time(pipeline)
        return pipeline

    def _attach(self, pipeline: Pipeline) -> None:
        """Put a pipeline to work, or raise and change nothing if it is for other columns."""
        tracks = [self.sides.targets[s] for s in self.config.targets if s in self.sides.targets]
        order = None
        if self.joiner.connected:
            order = pipeline.input_positions(self.joiner.columns)
        places = [pipeline.connect_targets(track.selector, track.columns) for track in tracks]
        if order is not None:
            self.joiner.arrange(order)
        for track, own in zip(tracks, places):
            track.places = own
        self._waiting.target_count = len(pipeline.target_columns)
        pipeline.stream.count_into(self.tally)
        pipeline.stream.set_timed(self.has_time)
        if self.health.columns != pipeline.columns:
            self.health = InputHealth(pipeline.columns)
        self.pipeline, self.flowing = pipeline, None

    def replace(self, pipeline: Pipeline | None, *, keep_inputs: bool = False) -> None:
        """Carry on with another model or, given None, with an empty one."""
        if pipeline is not None:
            config = self.config.filled_from(pipeline.config, live_too=False)
            pipeline.configure(config)
            self._attach(pipeline)
            self.configure(config)
        elif self.joiner.connected:
            self._attach(Pipeline(self.config, self.joiner.columns))
        else:
            self.pipeline = None
        if self.episodes:
            self.episodes.drop()
        if keep_inputs:
            self._waiting.samples.clear()
            self.sides.end_labels()
        else:
            self.sides.drop_arrivals()
            self._clear()

    def end_label(self, name: str) -> None:
        """Stop teaching a class, so that it is not learned again as soon as it is forgotten."""
        is_of_it = partial(self.is_same_class, name)
        self.sides.end_labels(is_of_it)
        self._waiting.drop_class(is_of_it)

    def is_same_class(self, name: str, typed: str) -> bool:
        """Whether a label stands for a class, also once the model no longer has that class."""
        if typed == name or self.options.exact_labels:
            return typed == name
        # A model may have a class for each of two spellings.
        classes = self.pipeline.classes if self.pipeline else []
        return class_key(typed) == class_key(name) and not any(typed in own for own in classes)

    def configure(self, config: Config) -> None:
        """Take new values of live settings."""
        if self.pipeline is not None:
            self.pipeline.configure(config)
        self.config, self.options, self.sides.options = config, config.options, config.options

    def _clear(self, *, keep_held: bool = False) -> None:
        self._waiting.samples.clear()
        self.sides.clear(keep_labels=keep_held)
        for group in self.joiner.groups:
            if keep_held:
                group.put(self.clock.time, group.since(self.clock.previous - self.options.max_age))
            else:
                group.clear()
        if self.pipeline is not None:
            self.pipeline.clear_stream()

    def take_row(self, stamp: float | None, received: float, values: Any) -> None:
        if type(values) is Burst:
            self._feed.take_burst(values)
            return
        options, clock, sides = self.options, self.clock, self.sides
        if interruption := clock.advance(stamp, received, options.max_gap):
            if interruption is not Break.LATE:
                self._interrupt(interruption)
            elif type(values) is not Partial:
                self.skip('overtaken by newer rows')
                return
        if sides.arrived:
            sides.apply_arrivals()
        pipeline, time = self.flowing, clock.time
        if pipeline is None:
            if not self.joiner.heard:
                self.skip(UNSPOKEN)
                return
            pipeline = self.flowing = self.prepare()
        if self._waiting.samples:
            self.conclude_due()
        gate_opened = sides.watch_gate(time) if options.learn_when else None
        row = self.joiner.join(time, values, options.max_age)
        self.rows += 1
        if self.rows % STRIDE == 1:
            self.health.look(row)
        if self.rows % self._check_rows == 0:
            self._look_for_troubles()
        if self.episodes:
            self.episodes.add(pipeline, time, row, gate_opened)
        elif sample := pipeline.stream.answer(time, row, gate_opened):
            self._pair(sample)

    def _pair(self, sample: Sample) -> None:
        sample.fault, delay = self.sides.fault, self.options.label_delay
        if not delay:
            self.sides.label(sample, sample.start)
        self.listener.answered(sample)
        if delay or self._has_targets:
            self._waiting.samples.append(sample)
            self.conclude_due()
        else:
            self._teach(sample)

    def conclude_due(self) -> None:
        self._waiting.conclude_due(self.clock.time)

    def count_rows(self, rows: np.ndarray) -> None:
        """Keep the watch on a stretch's rows that `take_row` keeps on each."""
        self.health.look_many(rows[-self.rows % STRIDE :: STRIDE])
        self.rows += len(rows)
        if self.rows % self._check_rows < len(rows):
            self._look_for_troubles()

    def _interrupt(self, interruption: Break) -> None:
        if interruption is not Break.GAP:
            self._waiting.conclude_all()
            self._clear(keep_held=interruption is Break.NEW_CLOCK)
        elif self.pipeline is not None and not self.episodes:
            self.pipeline.stream.clear_windows()

    def _teach(self, sample: Sample) -> None:
        assert self.pipeline is not None
        self.listener.concluding(sample)
        self.pipeline.stream.conclude(sample, shed=self.overloaded and self._sheds())
        self.report(sample)

    def _sheds(self) -> bool:
        # Unlike every other sample, this half cannot fall in step with the data.
        self._turn = (self._turn + GOLDEN_RATIO) % 1
        return self._turn < 0.5

    def finish(self) -> None:
        """The source has ended: conclude the waiting samples with what has come."""
        if self.episodes:
            self.episodes.finish()
        self.sides.apply_last_arrivals()
        self._waiting.conclude_all()
        self._feed.report_singles()
        self._pass_on_troubles()

    def _look_for_troubles(self) -> None:
        if abs(self.clock.time - self._checked_at) > CHECK_SECONDS:
            self._pass_on_troubles()

    def _pass_on_troubles(self) -> None:
        self._checked_at = self.clock.time
        if self.pipeline is not None:
            self._warnings.tell_troubles(self.pipeline)
