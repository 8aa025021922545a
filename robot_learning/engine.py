"""The one engine behind the node and replay. It reads no clock, so both give the same numbers."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample, Samples
from robot_learning.config import Config
from robot_learning.episodes import Episodes
from robot_learning.features.base import TemporalStage
from robot_learning.features.window import Window
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.blocks import form_samples, step_samples
from robot_learning.pipeline.tally import Tally
from robot_learning.stream.blocks import Block, Burst, Connection, Messages
from robot_learning.stream.clock import DENSE_PERIOD, Break, RowClock
from robot_learning.stream.health import STRIDE, InputHealth
from robot_learning.stream.joiner import Joiner
from robot_learning.stream.pairing import TargetTrack
from robot_learning.stream.selecting import wiring_for
from robot_learning.stream.side_channels import FAULT, SideChannels, Track
from robot_learning.stream.stretch import Stretch, plain_periods, quiet_periods
from robot_learning.stream.waiting import WaitingSamples
from robot_learning.stream.wiring import Partial, Push, Role, Wiring
from robot_learning.text import class_key

MOST_WARNINGS = 1000
ROWS_BETWEEN_CHECKS, CHECK_SECONDS = 128, 5.0
UNTIMED_ROWS_BETWEEN_CHECKS = 2048
GOLDEN_RATIO = 0.618034
UNSPOKEN = 'another input has not spoken yet'
# Stands for the leading input where a burst of it is pushed.
LEADING = Connection(Role.INPUT, (), ())
# Fewer rows than this are quicker one by one.
SHORTEST_STRETCH = 32


class Listener:
    """What an engine reports to. Override what you need."""

    def warn(self, text: str) -> None:
        """Each text comes once."""

    def answered(self, sample: Sample) -> None:
        """A sample has its predictions."""

    def concluding(self, sample: Sample) -> None:
        """It has its labels and targets, and is about to be scored and learned."""

    def concluded(self, sample: Sample) -> None:
        """It has been scored, and learned if it could be."""

    def concluded_many(self, samples: Samples) -> None:
        """An engine that takes blocks reports its samples only here, in order."""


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
        self._warned: set[str] = set()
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
        self._flowing: Pipeline | None = None
        self._pushes: dict[Connection, Push] = {LEADING: self._row}
        # While blocks are taken: the single samples that have yet to be reported.
        self._unreported: list[Sample] | None = None
        self._clear()

    @property
    def waiting(self) -> Sequence[Sample]:
        return self._waiting.samples

    def wiring(self) -> Wiring:
        pipeline = self.pipeline
        known = [] if pipeline is None else pipeline.columns + pipeline.target_columns
        return wiring_for(self.config, known)

    def warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < MOST_WARNINGS:
            self._warned.add(text)
            self.listener.warn(text)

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
            return self._row if leads else self.sides.connect(held)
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
        """Answer and learn exactly as if the block's messages were pushed one by one.

        Rows go through as arrays up to the next event, such as a gap, and singly past it.
        """
        for warning in block.warnings:
            self.warn(warning)
        self.tally.skipped.update(block.skipped)
        if not block.timed:
            self.has_time, self._check_rows = False, UNTIMED_ROWS_BETWEEN_CHECKS
        for connection in block.messages:
            if connection not in self._pushes:
                self._pushes[connection] = self.connect(*connection)
        self._unreported = []
        self._take_rows(block)
        self._report()

    def _take_rows(self, block: Block) -> None:
        self.clock.counted, singles = block.counted, 1
        while len(block):
            periods = self._plain_periods(block)
            if len(periods) < SHORTEST_STRETCH and self.clock.period < DENSE_PERIOD:
                periods = self._quiet_periods(block)
            if len(periods) == len(block) >= SHORTEST_STRETCH and len(block.messages) == 1:
                self._take_stretch(block, periods)
                return
            if len(periods) >= SHORTEST_STRETCH:
                first, block = block.split(len(periods))
                self._take_stretch(first, periods)
                singles = 1
            else:
                first, block = block.split(len(periods) + singles)
                self._push_each(first)
                # A recording that is never plain should not pay for being asked at each row.
                singles *= 2
        self._push_each(block)

    def _push_each(self, block: Block) -> None:
        for connection, pushed in block.singly():
            self._pushes[connection](*pushed)

    def _others(self, block: Block) -> dict[Track, Messages]:
        tracks, pushes = self.sides.tracks, self._pushes
        return {
            tracks[pushes[key]]: each
            for key, each in block.messages.items()
            if key != block.leading and len(each)
        }

    def _plain_periods(self, block: Block) -> np.ndarray:
        waits = self._waiting.samples or len(self.sides.targets) < len(self.config.targets)
        is_live = self._unreported is None
        if self._flowing is None or self.episodes or self.overloaded or waits or is_live:
            return np.empty(0)
        return plain_periods(self.sides, block.rows, self._others(block))

    def _quiet_periods(self, block: Block) -> np.ndarray:
        """Where samples must be taken singly, the rows between them need not be."""
        if self._flowing is None:
            due = -math.inf if self.joiner.heard else math.inf
        else:
            windows = (each.due for each in self._flowing.chain.front if isinstance(each, Window))
            due = math.inf if self.episodes else max(windows, default=-math.inf)
        return quiet_periods(self.sides, block, due)

    def _take_stretch(self, block: Block, periods: np.ndarray) -> None:
        if self._flowing is None:
            self.clock.pass_over(block.rows.stamps, block.rows.received, periods)
            self.tally.skipped[UNSPOKEN] += len(block)
            return
        stretch = Stretch(self.sides, self.joiner, block.rows, self._others(block), periods)
        self.health.look_many(stretch.values[-self.rows % STRIDE :: STRIDE])
        self._waiting.conclude_due(self.clock.time)
        rows = stretch.times, stretch.values, stretch.gate_opened
        if self.episodes:
            self.episodes.add_many(self._flowing, *rows)
        elif (samples := form_samples(self._flowing.stream, *rows)) is not None:
            stretch.pair(samples)
            self._report()
            step_samples(self._flowing.stream, samples)
            self.listener.concluded_many(samples)
        self.rows += len(block)
        if self.rows % self._check_rows < len(block):
            self._look_for_troubles()

    def _report(self) -> None:
        if self._unreported:
            self.listener.concluded_many(Samples.of(self._unreported))
            self._unreported = []

    def prepare(self) -> Pipeline:
        """Make or check the pipeline, once every input is connected."""
        pipeline = self.pipeline or Pipeline(self.config, self.joiner.columns)
        self._attach(pipeline)
        if not self.has_time:
            self._warn_of_missing_time(pipeline)
        return pipeline

    def _warn_of_missing_time(self, pipeline: Pipeline) -> None:
        for name, stage in zip(self.options.features, pipeline.chain.stages):
            if isinstance(stage, TemporalStage) and stage.needs_seconds:
                self.warn(
                    f'{name} works in seconds, but the table has no time column, so each row '
                    'counts as one second. Set time_column or options.row_rate.'
                )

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
        self.pipeline, self._flowing = pipeline, None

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

    def _row(self, stamp: float | None, received: float, values: Any) -> None:
        if type(values) is Burst:
            self._take_rows(Block.of_burst(LEADING, values))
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
        pipeline, time = self._flowing, clock.time
        if pipeline is None:
            if not self.joiner.heard:
                self.skip(UNSPOKEN)
                return
            pipeline = self._flowing = self.prepare()
        if self._waiting.samples:
            self._waiting.conclude_due(time)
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
            sample.fault = sides.fault
            if not options.label_delay:
                sides.label(sample, sample.start)
            self.listener.answered(sample)
            if options.label_delay or self._has_targets:
                self._waiting.samples.append(sample)
                self._waiting.conclude_due(time)
            else:
                self._teach(sample)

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
        if self._unreported is None:
            self.listener.concluded(sample)
        else:
            self._unreported.append(sample)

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
        self._report()
        self._pass_on_troubles()

    def _look_for_troubles(self) -> None:
        if abs(self.clock.time - self._checked_at) > CHECK_SECONDS:
            self._pass_on_troubles()

    def _pass_on_troubles(self) -> None:
        self._checked_at = self.clock.time
        if self.pipeline is not None:
            for trouble in self.pipeline.stage_troubles() + self.pipeline.data_troubles():
                self.warn(trouble)
