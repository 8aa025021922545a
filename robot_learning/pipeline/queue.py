"""The samples that wait to be learned together, and how long they may wait."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import Enum

from robot_learning.pipeline.taught import Labels, Taught
from robot_learning.saving.state import Saved, fields

# A sample waits for the models while its class grows by an eighth, so a new class is known at
# once. It waits at most these seconds, or this many samples if those take longer.
CLASS_GROWTH, WAIT_SECONDS, LEAST_WAIT = 8, 1.0, 8
# Decisions that work from the memory must soon see a new class there: at once, and at this size.
SMALL_CLASS = 16
# The stages and the memory wait while everything learned grows by a quarter. Slow streams,
# which cost little anyway, have short blocks.
GROWTH, SHORT_BLOCK = 4, 128
LONGEST_BLOCK, BLOCK_VALUES = 1024, 2**17


class Due(Enum):
    SOME_MODELS = 'those whose turn it is'
    ALL_MODELS = 'since a class has grown'
    EVERYTHING = 'the stages and the memory too, which empties the queue'


class Queue(Saved):
    """The samples that have passed the intake, in order."""

    saved = fields('cursors', 'untaught', blocks=Taught)

    def __init__(self, models: int) -> None:
        self.blocks: list[Taught] = []
        # How many samples each model has learned, and what has come since they all caught up.
        self.cursors = [0] * models
        self.untaught: dict[Labels, int] = {}
        self.reset_caches()

    def reset_caches(self) -> None:
        self._length = sum(map(len, self.blocks))

    def before_saving(self) -> None:
        self.blocks = [self.since(0)] if self.blocks else []

    def __len__(self) -> int:
        return self._length

    def since(self, cursor: int) -> Taught:
        """Return its samples from that one on."""
        first, start = len(self.blocks), self._length
        while start > cursor:
            first -= 1
            start -= len(self.blocks[first].labels)
        blocks = self.blocks[first:]
        samples = blocks[0] if len(blocks) == 1 else Taught.joined(blocks)
        return samples[cursor - start :] if start < cursor else samples

    def clear(self) -> None:
        self.blocks, self.cursors, self._length = [], [0] * len(self.cursors), 0

    @property
    def counts(self) -> dict[Labels, int]:
        """How many samples have been taught with each combination of labels, these included."""
        return self._counts

    def count_from(self, earlier: Mapping[Labels, int]) -> None:
        self._counts = dict(Counter(earlier) + Counter(self.since(0).labels))

    def plan(self, blocks: Sequence[int], *, period: float, width: int, settled: int) -> None:
        """Set the lengths at which it is full, and at which each model's turn comes.

        `blocks` are the models' longest, and `settled` samples came before the queue. A `period`
        of 0 is unknown.
        """
        self._longest = longest = (
            max(round(WAIT_SECONDS / period), LEAST_WAIT) if period else LONGEST_BLOCK
        )
        room = min(BLOCK_VALUES // width, LONGEST_BLOCK)
        self._full = min(settled // GROWTH, max(longest, SHORT_BLOCK), room)
        self._turns = [cursor + min(own, longest) for own, cursor in zip(blocks, self.cursors)]
        self._next = min(self._full, *self._turns)

    def pass_turn(self, number: int, block: int) -> None:
        """A model has learned all that is here, and `block` is now its longest."""
        self.cursors[number] = self._length
        self._turns[number] = self._length + min(block, self._longest)
        self._next = min(self._full, *self._turns)

    def behind(self, due: Due) -> list[int]:
        """Return the numbers of the models that are to learn now."""
        if due is Due.SOME_MODELS:
            return [number for number, turn in enumerate(self._turns) if turn <= self._length]
        return [number for number, cursor in enumerate(self.cursors) if cursor < self._length]

    @property
    def room(self) -> int:
        """The most samples that can come with nothing falling due before the last."""
        return max(self._next - self._length, 1)

    def room_of(self, labels: Labels) -> int:
        """The same for the samples of one class."""
        count, waiting = self._counts.get(labels, 0), self.untaught.get(labels, 0)
        room = max((count - CLASS_GROWTH * waiting) // (CLASS_GROWTH - 1), 0) + 1
        return min(room, SMALL_CLASS - count) if count < SMALL_CLASS else room

    def add(self, samples: Taught) -> Due | None:
        """Append samples that fit in its room, and say who is to learn now, if anyone."""
        self.blocks.append(samples)
        self._length += len(samples.labels)
        counts, untaught, last = self._counts, self.untaught, samples.labels[-1]
        for labels, coming in counted(samples.labels).items():
            counts[labels] = counts.get(labels, 0) + coming
            untaught[labels] = untaught.get(labels, 0) + coming
        if self._length >= self._full or counts[last] in (1, SMALL_CLASS):
            return Due.EVERYTHING
        if untaught[last] * CLASS_GROWTH > counts[last]:
            return Due.ALL_MODELS
        return Due.SOME_MODELS if self._length >= self._next else None


def counted(labels: Sequence[Labels]) -> Mapping[Labels, int]:
    """Most blocks have one label, for which a `Counter` is slow."""
    alike = labels and labels[0] == labels[-1] and labels.count(labels[0]) == len(labels)
    return {labels[0]: len(labels)} if alike else Counter(labels)


def fitting(labels: Sequence[Labels], room: int, room_of: Callable[[Labels], int]) -> int:
    """Return how many samples, from the first, fit in a room and in that of each class."""
    if room == 1:
        return 1
    labels = labels[:room]
    count = len(labels)
    for key, coming in counted(labels).items():
        if coming >= (own := room_of(key)):
            count = min(count, [n for n, each in enumerate(labels) if each == key][own - 1] + 1)
    return count
