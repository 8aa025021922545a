"""A simulated broadcast channel between the members of a fleet, for benchmarks and tests."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np

from robot_learning.fleet.member import Member

SLICES_PER_TICK = 10


class Network:
    """Each copy of a message is lost, delayed and repeated on its own. Time is simulated."""

    def __init__(
        self, seed: int, *, loss: float = 0.0, delay: float = 0.01, repeats: float = 0.0
    ) -> None:
        self.loss, self.delay, self.repeats = loss, delay, repeats
        self.members: dict[str, Member] = {}
        # These go on working, but neither hear nor are heard.
        self.out_of_range: set[str] = set()
        self.now, self.tick = 0.0, 0.05
        self.sizes: list[int] = []
        self.cpu_seconds: dict[str, float] = defaultdict(float)
        self._random, self._order = np.random.default_rng(seed), count()
        self._in_flight: dict[str, list[tuple[float, int, bytes]]] = {}

    def add(self, member: Member) -> Member:
        self.members[member.robot] = member
        self._in_flight[member.robot] = []
        return member

    def run(self, seconds: float, each_tick: Callable[[], object] = lambda: None) -> None:
        for _ in range(round(seconds / self.tick)):
            each_tick()
            self._step()

    def run_until(self, condition: Callable[[], object], patience: float) -> float:
        """Return the seconds that it took."""
        start = self.now
        while not condition():
            if self.now - start > patience:
                raise TimeoutError(f'The condition did not hold within {patience} s.')
            self.run(4 * self.tick)
        return self.now - start

    def _step(self) -> None:
        # Robots do not work in step, so each has its own moment within the tick.
        for member in self.members.values():
            self.now += self.tick / len(self.members)
            arriving, said, started = self._in_flight[member.robot], [], time.process_time()
            while arriving and arriving[0][0] <= self.now:
                member.hear(heapq.heappop(arriving)[2], self.now)
            while (data := member.speak(self.now)) is not None:
                said.append(data)
            for _ in range(SLICES_PER_TICK):
                if not member.advance():
                    break
            self.cpu_seconds[member.robot] += time.process_time() - started
            for data in said:
                self._broadcast(member.robot, data)

    def _broadcast(self, sender: str, data: bytes) -> None:
        self.sizes.append(len(data))
        if sender in self.out_of_range:
            return
        for robot in self.members:
            if robot == sender or robot in self.out_of_range:
                continue
            for _ in range(2 if self._random.random() < self.repeats else 1):
                if self._random.random() >= self.loss:
                    due = self.now + self.delay * self._random.random()
                    heapq.heappush(self._in_flight[robot], (due, next(self._order), data))
