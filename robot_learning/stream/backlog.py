"""The messages that a learner has taken but not yet handled, and what it does when they pile up."""

from collections import deque
from collections.abc import Iterator, Sequence

# Receive time, topic and serialised bytes.
Message = tuple[float, str, bytes]


class Backlog:
    """Past half of either limit learning is shed. Past a limit the waiting rows are dropped.

    They go all at once, because windows need unbroken stretches, and fresh ones are worth most.
    Labels and other inputs are never dropped: they cost little, and the next rows need them.
    """

    def __init__(self, leading_topic: str, most_messages: int) -> None:
        self.leading_topic, self.most_messages = leading_topic, most_messages
        self.batches: deque[tuple[float, deque[Message]]] = deque()
        self.size = 0
        self.dropped = 0
        self.overloaded = False

    def add(self, messages: Sequence[Message], now: float) -> None:
        if messages:
            self.batches.append((now, deque(messages)))
            self.size += len(messages)

    def trim(self, now: float, max_lag: float) -> list[Message] | None:
        """If the backlog is past a limit, empty it, and return the messages that are no rows."""
        if not self.batches:
            return None
        load = max(self.size / self.most_messages, (now - self.batches[0][0]) / max_lag)
        self.overloaded |= load > 0.5
        if load <= 1:
            return None
        kept = [m for _, batch in self.batches for m in batch if m[1] != self.leading_topic]
        self.dropped += self.size - len(kept)
        self.batches.clear()
        self.size = 0
        return kept

    def __iter__(self) -> Iterator[Message]:
        """Give up the messages in order. Getting to the end of them ends an overload."""
        while self.batches:
            batch = self.batches[0][1]
            while batch:
                self.size -= 1
                yield batch.popleft()
            self.batches.popleft()
            self.overloaded &= bool(self.batches)
