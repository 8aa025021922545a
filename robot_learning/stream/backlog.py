"""The messages that a learner has taken but not yet handled, and what it does when they pile up."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

# Receive time, topic and serialised bytes.
Arrival = tuple[float, str, bytes]
# Rows are thinned once the backlog is this full, and the more the fuller it is.
THINNING_LOAD = 0.02


class Backlog:
    """Past half of either limit learning is shed. Past a limit the waiting rows are dropped.

    They go all at once, because windows need unbroken stretches, and fresh ones are worth most.
    Where each row stands alone (`may_thin`), an even share of the rows that come after that is
    let in, for as long as the overload lasts.
    Labels and other inputs are never dropped: they cost little, and the next rows need them.
    A drop empties the backlog but does not end the overload, so learning resumes only when nothing
    old waits and `max_lag` has passed since the backlog was last half full.
    """

    def __init__(self, leading_topic: str, most_messages: int) -> None:
        self.leading_topic, self.most_messages = leading_topic, most_messages
        self.batches: deque[tuple[float, deque[Arrival]]] = deque()
        self.size = 0
        self.dropped = 0
        self.overloaded = False
        self.may_thin = False
        self._half_full_at = -math.inf
        self._has_dropped, self._load, self._credit = False, 0.0, 0.0

    def add(self, messages: Sequence[Arrival], now: float) -> None:
        thinning = self.may_thin and self._has_dropped
        if thinning and self.batches and self._load > THINNING_LOAD:
            messages, self._half_full_at = self._thinned(messages, THINNING_LOAD / self._load), now
        if messages:
            self.batches.append((now, deque(messages)))
            self.size += len(messages)

    def _thinned(self, messages: Sequence[Arrival], share: float) -> list[Arrival]:
        kept = []
        for message in messages:
            if message[1] == self.leading_topic:
                self._credit += share
                if self._credit < 1:
                    continue
                self._credit -= 1
            kept.append(message)
        self.dropped += len(messages) - len(kept)
        return kept

    def trim(self, now: float, max_lag: float) -> list[Arrival] | None:
        """If the backlog is past a limit, empty it, and return the messages that are no rows."""
        if not self.batches:
            return None
        load = max(self.size / self.most_messages, (now - self.batches[0][0]) / max_lag)
        self._load = load
        if load > 0.5:
            self.overloaded, self._half_full_at = True, now
        elif self.batches[0][0] == now and now - self._half_full_at >= max_lag:
            self.overloaded = self._has_dropped = False
        if load <= 1:
            return None
        self._has_dropped = True
        return self.drop_rows()

    def drop_rows(self) -> list[Arrival]:
        kept = [m for _, batch in self.batches for m in batch if m[1] != self.leading_topic]
        self.dropped += self.size - len(kept)
        self.batches.clear()
        self.size = 0
        return kept

    def __iter__(self) -> Iterator[Arrival]:
        """Give up the messages in order. The caller may stop at any one."""
        while self.batches:
            batch = self.batches[0][1]
            if len(batch) == 1:
                self.batches.popleft()
            self.size -= 1
            yield batch.popleft()
