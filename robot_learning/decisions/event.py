"""One message for each occurrence of a class that does not last, such as a bump."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import ClassDecision, Finding, Host, Published, Severity
from robot_learning.decisions.class_lengths import Paced
from robot_learning.decisions.event_threshold import LEAST_EVENTS, EventThreshold, log_odds
from robot_learning.models.base import Model
from robot_learning.saving.state import fields
from robot_learning.settings import Number, NumberOrAuto, Text
from robot_learning.text import class_key, listed

EVENT = Output('event', str, 'event')
# As shares of the briefest class's usual length: the time over which answers are averaged, and
# that for which they must be calm before the next event.
AVERAGED, CALM = 0.1, 0.5
# Calm is this far below the threshold, in log odds.
RELEASE = 0.5
# An event ends after this many of the longest class's usual length. Otherwise a threshold that is
# too low would make one event of all time, and so fall silent.
LONGEST = 4.0


class Event(ClassDecision, Paced):
    """Its state is a time, the events' averaged probabilities, and the latest's end and start."""

    background = Text(
        '', 'The class of when nothing happens. It makes every other class an event.', live=True
    )
    event_sensitivity = Number(
        1, 'More catches more events, and gives more false ones. Try 3 or 0.3.', above=0, live=True
    )
    event_threshold = NumberOrAuto(
        'The probability at which an event begins. `init` finds it on held-out recordings, and '
        '`auto` on the answers given before each was learned.',
        low=0,
        high=1,
        live=True,
    )
    saved = fields('judged_against', 'usual', threshold=EventThreshold)

    @property
    def learns_from_answers(self) -> bool:
        return self.event_threshold == 'auto'

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [EVENT.used_if(settings['background'])]

    def setup(self) -> None:
        super().setup()
        self.threshold, self.judged_against = EventThreshold(), ''
        # The seconds that the events of each class usually last.
        self.usual: dict[str, float] = {}

    def clear_stream(self) -> None:
        super().clear_stream()
        self._classes: Sequence[str] = ()

    def active(self, model: Model) -> bool:
        return bool(self.background)

    def refresh(self, host: Host) -> None:
        if not self.is_background(self.judged_against):
            self.threshold, self.judged_against = EventThreshold(), self.background
            self.learned(host, ())

    def is_background(self, name: str) -> bool:
        return class_key(name) == class_key(self.background)

    def _length(self, span: float) -> float:
        """Until an event has been taught, a sample's own span stands in for its length."""
        return min(self.usual.values(), default=span)

    def _calm(self, span: float, interval: float) -> float:
        return max(CALM * self._length(span), 2.5 * interval)

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        moment = sample.time, sample.start, sample.interval, sample.gate_open
        prediction.event, prediction.event_score = self._follow(
            prediction.names, prediction.values, *moment
        )

    def needs_single_steps(self, host: Host) -> bool:
        return host.learning and self.learns_from_answers

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        moments = samples.time, samples.start, samples.interval, samples.gate_open
        rows = zip(answers['names'], answers['values'], *(each.tolist() for each in moments))
        found = [(None, None) if row[0] is None else self._follow(*row) for row in rows]
        answers['event'], answers['event_score'] = map(list, zip(*found))

    def _follow(
        self,
        names: Sequence[str],
        values: list[float],
        time: float,
        start: float,
        interval: float,
        gate_open: bool,
    ) -> tuple[str | None, float | None]:
        """Return the class of an event that begins here, and the probability of any event."""
        self._classes = names
        given = {name: p for name, p in zip(names, values) if not self.is_background(name)}
        if not 0 < len(given) < len(names):
            return None, None
        averages: dict[str, float]
        then, averages, until, began = self._state or self.concluded or (time, {}, None, 0.0)
        if time <= then:
            averages, until = given, until if time == then else None
        lag = AVERAGED * self._length(time - start)
        kept = math.exp(-max(time - then, 0.0) / lag) if lag else 0.0
        averages = {name: p + kept * (averages.get(name, 0.0) - p) for name, p in given.items()}
        score = sum(averages.values())
        given_level = self.event_threshold
        level = self.threshold.level if isinstance(given_level, str) else log_odds(given_level)
        excess = log_odds(score) + math.log(self.event_sensitivity) - level
        lasts = until is not None and time <= until
        begins = excess >= 0 and gate_open and not lasts
        if begins or (lasts and excess >= -RELEASE):
            began, calm = time if begins else began, self._calm(time - start, interval)
            longest = LONGEST * max(self.usual.values(), default=math.inf)
            until = min(time, began + longest) + calm
        self._state = time, averages, until, began
        return max(averages, key=averages.__getitem__) if begins else None, score

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        super().review(host, prediction, truth, sample)
        if host.learning and self.learns_from_answers:
            self.judge(host, sample, prediction.event_score, self.threshold)

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        lengths = self.lengths.at_least().items()
        self.usual = {name: own for name, own in lengths if not self.is_background(name)}

    def judge(
        self, host: Host, sample: Sample, score: float | None, threshold: EventThreshold
    ) -> None:
        """Show a threshold the score that a sample got before it was learned."""
        assert host.label is not None
        # The label of its newest row, which a window has even as an event enters it.
        label = (sample.last_labels or sample.labels)[host.label]
        if sample.gate_open and label and score is not None:
            span, interval = sample.time - sample.start, sample.interval
            name = '' if self.is_background(label) else label
            threshold.see(sample.time, interval, score, name, self._calm(span, interval) + span)

    def findings(self, host: Host) -> Iterator[Finding]:
        classes = list(self._classes)
        if classes and not any(map(self.is_background, classes)):
            text = f'the background {self.background!r} is none of the classes ({listed(classes)})'
            yield Severity.WARN, f'no events: {text}'
        elif len(classes) == 1:
            yield Severity.WARN, 'no events: none has been taught. Each must outlast a window'
        elif classes and self.event_threshold == 'auto' and self.threshold.events < LEAST_EVENTS:
            yield (
                Severity.OK,
                f'the threshold for events is a guess until {LEAST_EVENTS} are taught',
            )
