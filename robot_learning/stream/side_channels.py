"""Everything but the leading input: it waits for the next row, and takes effect there."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.config.options import Options
from robot_learning.stream.blocks import Pushed
from robot_learning.stream.clock import JITTER_SECONDS, OTHER_CLOCK_SECONDS, RowClock
from robot_learning.stream.joiner import LatestValues
from robot_learning.stream.pairing import LabelTrack, TargetTrack
from robot_learning.stream.sender_clock import SenderClock
from robot_learning.stream.wiring import OwnRow, Partial, Push, Role, usable

MOST_SENDERS, QUEUED_MESSAGES = 256, 64
# The rows are never this late, so a target that is stamped further ahead has a fast clock.
LONGEST_ROW_DELAY = 1.0

# What a channel's messages go to. Those of `alarm_truth` have no track but `FAULT`.
Track = LatestValues | LabelTrack | TargetTrack | Role
FAULT = Role.TRUTH


class SideChannels:
    def __init__(
        self, options: Options, labels: Sequence[str], clock: RowClock, warn: Callable[[str], None]
    ) -> None:
        self.options, self.clock, self.warn = options, clock, warn
        self.labels = {selector: LabelTrack() for selector in labels}
        self.targets: dict[str, TargetTrack] = {}
        self.gate = LatestValues([options.learn_when], ['gate'])
        self.gate_opened = math.inf
        self.fault: bool | None = None
        self.arrived = False
        self.tracks: dict[Push, Track] = {}
        self._queues: dict[Track, tuple[deque[Pushed], Push]] = {}
        self._senders: dict[Hashable, SenderClock] = {}
        # The labels that the latest jump in time ended, in case it was only a stray stamp.
        self._interrupted: dict[str, str] = {}

    def connect(self, track: Track) -> Push:
        """Each channel has a queue of its own, so that a fast one cannot push out a label."""
        apply: Push = self._note_fault
        length = QUEUED_MESSAGES
        if isinstance(track, LatestValues):
            apply = partial(self._hold, track)
        elif isinstance(track, LabelTrack):
            apply = partial(self._label, track)
        elif isinstance(track, TargetTrack):
            self.targets[track.selector] = track
            apply, length = partial(self._target, track), limits.WAITING_SAMPLES
        queue, _ = self._queues.setdefault(track, (deque(maxlen=length), apply))

        def push(stamp: float | None, received: float, value: Any) -> None:
            queue.append((stamp, received, value))
            self.arrived = True

        self.tracks[push] = track
        return push

    def _queued(self, track: Track) -> deque[Pushed]:
        return self._queues[track][0] if track in self._queues else deque()

    def present_label(self, selector: str) -> str:
        """Return the label that the next row would get, or ''."""
        track = self.labels[selector]
        if waiting := self._queued(track):
            name = waiting[-1][2]
            return name.strip() if len(name) <= limits.LABEL_CHARACTERS else ''
        return track.holding(self.clock.time - self.options.label_delay)

    def present_labels(self) -> dict[str, str]:
        return {
            selector: name for selector in self.labels if (name := self.present_label(selector))
        }

    def apply(self, track: Track, message: Pushed) -> None:
        """Let a message take effect at the present row."""
        self._queues[track][1](*message)

    def apply_arrivals(self) -> None:
        self.arrived = False
        for queue, apply in self._queues.values():
            while queue:
                apply(*queue.popleft())

    def apply_last_arrivals(self) -> None:
        """No row is to come, so let what came after the last one take effect where it would."""
        with self.clock.one_row_on():
            self.apply_arrivals()

    def _warn_of_clock(self, selector: str) -> None:
        self.warn(
            f'{selector} is stamped on another clock than the leading input, or very late. '
            'Using the order of arrival.'
        )

    def _hold(self, held: LatestValues, stamp: float | None, received: float, values: Any) -> None:
        max_age = self.options.max_age
        time = self.clock.arrival(received, max_age)
        if stamp is not None and not (self.clock.fault and self._came_with_row(stamp, received)):
            sender = self._sender(held, values)
            first, repeated = sender.newest == -math.inf, sender.newest == stamp
            if sender.overtaken(stamp, received):
                return
            offset = sender.offset(stamp, received)
            if first and abs(offset) > max_age:
                sender.skew = offset
            moved = sender.follow(offset, tolerance=0.25 * max_age, patience=0.25 * max_age)
            if (first or moved) and abs(sender.skew) > max_age:
                self._warn_of_clock(held.selectors[0])
            if not repeated:
                time = min(time + offset - sender.skew if sender.skew else stamp, time)
        held.put(time, values)

    def _came_with_row(self, stamp: float, received: float) -> bool:
        return stamp == self.clock.stamp and received == self.clock.received

    def _sender(self, channel: LatestValues | TargetTrack, values: Any) -> SenderClock:
        """Publishers that share a topic are told apart by the columns that they fill."""
        filled = tuple([value is None for value in values]) if type(values) is Partial else ()
        sender = self._senders.get((channel, filled))
        if sender is None:
            if len(self._senders) >= MOST_SENDERS:
                self._senders.clear()
            sender = self._senders[channel, filled] = SenderClock(self.clock)
        return sender

    def _note_fault(self, stamp: float | None, received: float, values: Any) -> None:
        self.fault = None if math.isnan(value := usable(values)[0]) else bool(value)

    def class_in(self, label: str) -> str:
        if len(label) <= limits.LABEL_CHARACTERS:
            return label.strip()
        self.warn(f'A label is over the limit of {limits.LABEL_CHARACTERS} characters. Ignored.')
        return ''

    def _label(self, track: LabelTrack, stamp: float | None, received: float, name: str) -> None:
        timeout = self.options.label_timeout
        time = self.clock.arrival(received, timeout or math.inf) - self.options.label_delay
        track.put(time, self.class_in(name), timeout=0 if type(name) is OwnRow else timeout)

    def _target(
        self, track: TargetTrack, stamp: float | None, received: float, values: Any
    ) -> None:
        clock, options = self.clock, self.options
        time = received
        if clock.stamped:
            time = clock.beside_row(received, options.target_tolerance, options.max_age)
        if stamp is not None and not self._came_with_row(stamp, received):
            if abs(stamp - time) > OTHER_CLOCK_SECONDS + options.target_wait:
                if clock.stamped:
                    self._warn_of_clock(track.selector)
            elif not clock.fault and self._trusts_stamp(track, stamp, received, values):
                time = stamp
        track.put(time, usable(values))
        track.drop_before(
            clock.previous - options.target_wait - options.label_delay - options.target_tolerance
        )

    def _trusts_stamp(self, track: TargetTrack, stamp: float, received: float, values: Any) -> bool:
        """A target may be late, so only a stamp that is ahead can prove its clock wrong."""
        clock, options, sender = self.clock, self.options, self._sender(track, values)
        tolerance = max(options.target_tolerance, JITTER_SECONDS)
        first, sender.newest = sender.newest == -math.inf, stamp
        offset = sender.offset(stamp, received)
        if first and offset > 0:
            sender.skew = offset
        moved = sender.follow(offset, tolerance, patience=LONGEST_ROW_DELAY)
        if moved and -sender.skew > options.target_wait + tolerance:
            self.warn(
                f'{track.selector} is stamped further behind the rows than target_wait, so it is '
                'not learned. Raise target_wait if it is late, or synchronise the clocks.'
            )
        if sender.skew <= tolerance + options.horizon:
            return True
        rows_on_time = abs(clock.time - clock.received) <= tolerance
        if rows_on_time or sender.skew > LONGEST_ROW_DELAY + options.horizon:
            self._warn_of_clock(track.selector)
            return False
        return True

    def watch_gate(self, time: float) -> float:
        """Return since when `learn_when` has been in range, or infinity; NaN if silent."""
        value = self.gate.since(time - self.options.max_age)[0]
        self.gate_opened = min(self.gate_opened, time) if self.opens_gate(value) else math.inf
        return math.nan if math.isnan(value) else self.gate_opened

    def opens_gate(self, value: Any) -> Any:
        """Judge a number, or an array of them."""
        options = self.options
        value = abs(value) if options.learn_when_abs else value
        return (options.learn_when_min <= value) & (value <= options.learn_when_max)

    def label(self, sample: Sample, start: float) -> None:
        sample.labels = sample.last_labels = self.labels_over(start, sample.time)
        if None in sample.labels and -math.inf < start < sample.time:
            sample.last_labels = self.labels_over(sample.time, sample.time)

    def labels_over(self, start: float, end: float) -> tuple[str | None, ...]:
        return tuple([track.covering(start, end) for track in self.labels.values()])

    def targets_at(self, time: float, count: int) -> list[float]:
        values = [math.nan] * count
        for track in self.targets.values():
            for place, value in zip(
                track.places, track.nearest(time, self.options.target_tolerance)
            ):
                values[place] = value
        return values

    def clear(self, *, keep_labels: bool = False) -> None:
        """Forget what has taken effect. What has come since the last row is of the new stream."""
        for selector, track in self.labels.items():
            name = track.holding(self.clock.previous - self.options.label_delay)
            if self.clock.returned and not track.spans:
                name = self._interrupted.get(selector, '')
            track.spans.clear()
            self._interrupted[selector] = name
            if keep_labels:
                paused = track.paused
                self._label(track, None, self.clock.received, name)
                track.paused = paused
        self._senders.clear()
        for target in self.targets.values():
            target.clear()
        self.gate.clear()
        self.gate_opened, self.fault = math.inf, None

    def end_labels(self, ends: Callable[[str], bool] = lambda name: True) -> None:
        self._interrupted.clear()
        for track in self.labels.values():
            if ends(track.latest):
                track.spans.clear()
            # One that has come since the last row would otherwise begin the span again.
            queue = self._queued(track)
            if queue and ends(queue[-1][2].strip()):
                queue.clear()

    def pause_labels(self) -> None:
        for track in self.labels.values():
            track.paused = True

    def end_paused_labels(self) -> None:
        """End those that are from before the pause. One that was given during it holds."""
        for selector, track in self.labels.items():
            if track.paused:
                track.spans.clear()
                self._interrupted.pop(selector, None)

    def drop_arrivals(self) -> None:
        for queue, _ in self._queues.values():
            queue.clear()
