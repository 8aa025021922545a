"""The labels that a learner was given while a bag was recorded, from its `~/teaching`."""

from collections.abc import Iterator
from dataclasses import replace

from robot_learning.offline.excerpts import Derived
from robot_learning.recordings import Recording
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.survey import Survey
from robot_learning.stream.blocks import Block, Connection
from robot_learning.stream.wiring import Role, Wiring

_TEACHING = '/teaching'


def as_taught(recording: Recording, node: str) -> Recording:
    """Of several learners in a bag, `node` is the one that counts."""
    if not isinstance(recording, Bag):
        return recording
    texts = {own.topic for own in recording.channels if own.type.endswith('String')}
    nodes = [topic.removesuffix(_TEACHING) for topic in texts if topic.endswith(_TEACHING)]
    node = nodes[0] if len(nodes) == 1 else '/' + node.strip('/')
    if not node or node not in nodes or not _says_something(recording, f'{node}{_TEACHING}.data'):
        return recording
    was_lent = f'{node}/teach' in texts and _says_something(recording, f'{node}/teach.data')
    return TaughtLive(recording, node, was_lent)


class TaughtLive(Derived):
    """The label's own topic is more exact, so it stays unless it is silent or was overruled."""

    def __init__(self, bag: Bag, node: str, was_lent: bool) -> None:
        super().__init__(bag)
        self._node, self._selector = node, f'{node}{_TEACHING}.data'
        self._was_lent, self._has_own = was_lent, dict[str, bool]()

    def _wiring(self, wiring: Wiring) -> Wiring:
        if not wiring.labels or (label := wiring.labels[0]) in wiring.signals:
            return wiring
        if label not in self._has_own:
            self._has_own[label] = not self._was_lent and _says_something(self.recording, label)
        if self._has_own[label]:
            return wiring
        return replace(wiring, labels=[self._selector, *wiring.labels[1:]])

    def outline(self, wiring: Wiring) -> Block:
        return self._as_asked(self.recording.outline(self._wiring(wiring)), wiring)

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        blocks = self.recording.blocks(self._wiring(wiring))
        return (self._as_asked(block, wiring) for block in blocks)

    def _as_asked(self, block: Block, wiring: Wiring) -> Block:
        asked, messages = tuple(wiring.labels[:1]), {}
        for key, own in block.messages.items():
            if key.role is Role.LABEL and key.selectors == (self._selector,):
                # It is published only when it changes, so `label_timeout` must not end it.
                messages[Connection(Role.LABEL, asked, asked)] = replace(own, own_row=True)
            else:
                messages[key] = own
        return replace(block, messages=messages)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        """The learner's own answers are nothing to learn from."""
        survey = self.recording.survey(wiring)
        others = [own for own in survey.streams if not own.name.startswith(f'{self._node}/')]
        return replace(survey, streams=others)


def _says_something(bag: Recording, selector: str) -> bool:
    blocks = bag.blocks(Wiring([], [selector]))
    return any(any(own.values) for block in blocks for own in block.messages.values())
