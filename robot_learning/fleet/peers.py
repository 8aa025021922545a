"""The other robots that have been heard lately."""

from dataclasses import dataclass

from robot_learning.fleet.structure import TARGET_COLUMNS
from robot_learning.fleet.wire import Message

MOST_PEERS = 1000


@dataclass
class Peer:
    robot: str
    checksums: tuple[int, ...]
    heard_at: float
    # The part of its structure that is not ours, or ''.
    difference: str
    digest: int | None = None


class Peers:
    def __init__(self) -> None:
        self.by_run: dict[int, Peer] = {}

    def note(self, message: Message, difference: str, now: float) -> Peer:
        peer = self.by_run.pop(message.run, None)
        if peer is None or peer.checksums != message.structure:
            peer = Peer(message.robot, message.structure, now, difference)
        peer.heard_at = now
        # Only some messages name their target columns, so that difference is remembered.
        if peer.difference != TARGET_COLUMNS:
            peer.difference = difference
        if message.span is None:
            peer.digest = message.digest
        self.by_run[message.run] = peer
        if len(self.by_run) > MOST_PEERS:
            del self.by_run[next(iter(self.by_run))]
        return peer

    def expire(self, before: float) -> None:
        self.by_run = {run: peer for run, peer in self.by_run.items() if peer.heard_at >= before}

    def alike(self) -> dict[int, Peer]:
        return {run: peer for run, peer in self.by_run.items() if not peer.difference}

    def names(self) -> list[str]:
        """Of the robots with this structure. One that has restarted is there once."""
        return sorted({peer.robot for peer in self.alike().values()})

    def unlike(self) -> dict[str, list[str]]:
        """Return the other robots, by the part of their structure that differs."""
        latest = {peer.robot: peer.difference for peer in self.by_run.values()}
        parts = sorted(set(latest.values()) - {''})
        return {part: sorted(name for name in latest if latest[name] == part) for part in parts}
