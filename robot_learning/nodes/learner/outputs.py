"""The topics of the outputs that models declare. What nobody subscribes to is never built."""

import re
from collections import deque
from collections.abc import Sequence

from rclpy.node import Node

from robot_learning.answers.evidence import ALARM
from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Config, Entry
from robot_learning.nodes.learner.outlets import DEPTH, LATCHED, Header, NamedValues, PlainValue
from robot_learning.nodes.learner.part import NodePart

# Every node of the domain pays for each topic, so a scan's worth of targets does not get them.
MOST_TOPICS_PER_OUTPUT = 64


def topic_names(names: Sequence[str]) -> list[str]:
    """Return a different valid last part of a topic's name for each.

    >>> topic_names(['battery.current', 'arm/joints.effort[2]', '3d', 'battery_current'])
    ['battery_current', 'arm_joints_effort_2', 'n3d', 'battery_current_2']
    """
    found: list[str] = []
    for name in names:
        stem = '_'.join(re.findall('[A-Za-z0-9]+', name))[-100:].lstrip('_')
        stem = stem if stem[:1].isalpha() else f'n{stem}'
        topic, number = stem, 1
        while topic in found:
            number += 1
            topic = f'{stem}_{number}'
        found.append(topic)
    return found


class OutputTopic:
    """`~/<model>/<output>`."""

    def __init__(self, node: Node, topic: str, output: Output) -> None:
        self.output = output
        kind = str if output.pace is Pace.EVENT else output.kind
        self._topic = PlainValue(node, topic, kind, LATCHED if output.pace is Pace.STATE else DEPTH)
        self._state: object = None

    def show(self, prediction: Prediction) -> None:
        pace = self.output.pace
        if pace is Pace.EVENT:
            if self.output.read(prediction):
                self._topic.publish(prediction.label or '')
        elif pace is Pace.STATE or self._topic.wanted():
            self._say(self.output.read(prediction))

    def show_absence(self) -> None:
        if self.output.in_use:
            self._say(self.output.absent)

    def _say(self, value: object) -> None:
        if value is None or value == self._state:
            return
        if self.output.pace is Pace.STATE:
            self._state = value
        self._topic.publish(value)


class TopicsPerName:
    """`~/<model>/<output>/<name>`, each made when the model first answers with that name."""

    def __init__(self, node: Node, prefix: str, output: Output) -> None:
        self.output, self._node, self._prefix = output, node, prefix
        self._names: list[str] = []
        self._in_order: list[PlainValue] = []
        self._by_topic: dict[str, PlainValue] = {}

    def show(self, prediction: Prediction) -> None:
        if (names := list(prediction.names)) != self._names:
            self._names = names
            self._in_order = list(map(self._topic, topic_names(names[:MOST_TOPICS_PER_OUTPUT])))
        for topic, value in zip(self._in_order, self.output.read(prediction) or ()):
            if topic.wanted():
                topic.publish(value)

    def show_absence(self) -> None:
        """No number stands for no answer."""

    def _topic(self, name: str) -> PlainValue:
        if name not in self._by_topic:
            topic = f'{self._prefix}/{name}'
            self._by_topic[name] = PlainValue(self._node, topic, self.output.kind)
        return self._by_topic[name]


class ModelTopics:
    def __init__(self, node: Node, entry: Entry, config: Config) -> None:
        self._prediction = NamedValues(node, f'~/{entry.name}/prediction')
        self._topics: dict[str, OutputTopic | TopicsPerName] = {}
        for output in entry.outputs:
            # The alarm outlasts a prediction, so `Alarms` publishes it.
            if output.has_topic and output.name != ALARM.name:
                kind = TopicsPerName if output.per_name else OutputTopic
                self._topics[output.name] = kind(node, f'~/{entry.name}/{output.name}', output)
        self._answering = False
        self._waiting: deque[tuple[Sample, Header]] = deque()
        self.configure(entry, config)

    def configure(self, entry: Entry, config: Config) -> None:
        for output in entry.outputs:
            if output.name in self._topics:
                self._topics[output.name].output = output
        late = (Pace.CONCLUSION, Pace.EVENT)
        self._early = [each for each in self._topics.values() if each.output.pace not in late]
        self._late = [each for each in self._topics.values() if each.output.pace in late]
        # The message holds what only the truth can tell, unless that truth is long in coming.
        needs_truth = any(out.in_use and out.pace is Pace.CONCLUSION for out in entry.outputs)
        self._waits = needs_truth and not (config.options.horizon or config.options.label_delay)

    def answered(self, header: Header, sample: Sample, prediction: Prediction | None) -> None:
        if prediction is None:
            self.fall_silent(header)
            return
        self._answering = True
        if self._waits:
            self._waiting.append((sample, header))
        elif self._prediction.wanted():
            self._prediction.publish(header, *prediction.with_extras())
        for topic in self._early:
            topic.show(prediction)

    def concluded(self, sample: Sample, prediction: Prediction) -> None:
        # The engine may have let earlier samples go without a conclusion.
        while any(waiting is sample for waiting, _ in self._waiting):
            waiting, header = self._waiting.popleft()
            if waiting is sample:
                if self._prediction.wanted():
                    self._prediction.publish(header, *prediction.with_extras())
                break
        for topic in self._late:
            topic.show(prediction)

    def fall_silent(self, header: Header) -> None:
        """Say once that there is no answer."""
        if self._answering:
            self._answering = False
            self._waiting.clear()
            self._prediction.publish(header, [], [])
            for topic in self._early:
                topic.show_absence()

    def repeat_fallbacks(self) -> None:
        """A controller that starts later, or before the first answer, needs a number too."""
        if not self._answering:
            for topic in self._early:
                if topic.output.kind is float:
                    topic.show_absence()


class Outputs(NodePart):
    def setup(self) -> None:
        config = self.engine.config
        self._models = [ModelTopics(self.node, entry, config) for entry in config.models]
        self._features = NamedValues(self.node, '~/features')

    def settings_changed(self) -> None:
        for topics, entry in zip(self._models, self.engine.config.models):
            topics.configure(entry, self.engine.config)

    def answered(self, sample: Sample) -> None:
        header = self.learner.header
        for topics, prediction in zip(self._models, sample.predictions):
            topics.answered(header, sample, prediction)
        if self._features.wanted():
            chain = self.learner.pipeline.chain
            if (values := sample.views[chain.end]) is not None:
                self._features.publish(header, chain.names_at(chain.end), values.tolist())

    def concluded(self, sample: Sample) -> None:
        for topics, prediction in zip(self._models, sample.predictions):
            if prediction is not None:
                topics.concluded(sample, prediction)

    def tick(self, now: float) -> None:
        for topics in self._models:
            if self.learner.is_silent(now):
                topics.fall_silent(self.learner.header)
            topics.repeat_fallbacks()

    def stopped(self) -> None:
        for topics in self._models:
            topics.fall_silent(self.learner.header)
