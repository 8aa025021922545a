"""The judges of what is taught, kept up to date from the memory."""

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.intake.class_judge import AGREES, CONTRADICTS, UNSURE, ClassJudge
from robot_learning.pipeline.intake.target_judge import TargetJudge
from robot_learning.pipeline.taught import Labels, Taught
from robot_learning.saving.state import Saved, fields

# Fewer samples than this say too little of a class or a target.
LEAST_ROWS = 24
CLASS_ROWS, ALL_CLASS_ROWS, TARGET_ROWS, MOST_VALUES = 100, 800, 256, 2**17
# The judges are made anew when a class has doubled, or has grown by this much.
LONGEST_WAIT = 4096
# The latest samples of a class are left out, as they may have come since its label went wrong.
UNSEEN = 80
# A right target proves little, since 0 A is 0 mA too.
TARGET_AGREES = -0.1
# A verdict, and for a contradiction the class that it looked like, or the number of its target.
Verdict = tuple[float, str | int]


class Judges(Saved):
    """Each is made when it is first needed. This robot's own samples count before its peers'."""

    saved = fields('sizes', by_label=ClassJudge, of_targets=TargetJudge)

    def __init__(self) -> None:
        self.dismiss()

    def judge_labels(self, numbers: list[int]) -> None:
        self._numbers = numbers

    def dismiss(self) -> None:
        self.by_label: dict[int, ClassJudge | None] = {}
        self.of_targets: TargetJudge | None = None
        # For each group of the memory at that time: how many samples came, and its own rows.
        self.sizes: dict[Labels, tuple[int, int]] = {}

    def dismiss_if_stale(self, memory: RowStore) -> bool:
        sizes, stale, shared = {}, False, memory.origins.shape[1]
        for labels, group in memory.groups.items():
            sent = int(memory.from_peers(np.array(group.slots, int)).sum()) if shared else 0
            sizes[labels] = group.arrivals, len(group.slots) - sent
            for now, then in zip(sizes[labels], self.sizes.get(labels, (0, 0))):
                stale |= now >= max(min(2 * then, then + LONGEST_WAIT), LEAST_ROWS)
                stale |= then < LEAST_ROWS <= now
        if stale:
            self.dismiss()
            self.sizes = sizes
        return stale

    def for_label(self, number: int, memory: RowStore) -> ClassJudge | None:
        if number not in self.by_label:
            self.by_label[number] = _class_judge(number, memory)
        return self.by_label[number]

    def for_targets(self, memory: RowStore) -> TargetJudge | None:
        if self.of_targets is None and memory.targets.shape[1] and memory.size >= LEAST_ROWS:
            known = ~np.isnan(memory.targets[: memory.size]).all(axis=1)
            slots = np.flatnonzero(known & ~memory.from_peers(slice(memory.size)))
            if len(slots) >= LEAST_ROWS:
                slots = _spread(slots, TARGET_ROWS, memory)
                targets = memory.targets[slots]
                targets[:, (~np.isnan(targets)).sum(axis=0) < LEAST_ROWS] = np.nan
                self.of_targets = TargetJudge(memory.rows[slots], targets)
        return self.of_targets

    def on_labels(
        self, rows: np.ndarray, labels: Labels, memory: RowStore, *, own: bool
    ) -> list[Verdict]:
        """Judge rows that have the same labels. No peer has a say in what an `own` label means."""
        verdicts = []
        for number in self._numbers:
            name = labels[number]
            judge = None if name is None else self.for_label(number, memory)
            if judge is None or len(judge.rows) < 2:
                continue
            if name in judge.rows and not (own and name in judge.borrowed):
                verdicts.append(judge.verdicts(rows, name))
        return list(map(max, zip(*verdicts))) if verdicts else [(AGREES, '')] * len(rows)

    def confirm(self, rows: np.ndarray, reason: str | int, memory: RowStore) -> bool:
        """Whether a stretch of rows, taken together, bears out the verdicts on single ones."""
        if isinstance(reason, int):
            return True
        judges = (self.for_label(number, memory) for number in self._numbers)
        return any(
            each.are_typical(rows, reason) for each in judges if each and reason in each.rows
        )

    def host_of(self, rows: np.ndarray, memory: RowStore) -> str:
        """Return the class of the first label within which these rows lie, or ''."""
        judge = self.for_label(0, memory) if self._numbers else None
        return judge.host_of(rows) if judge else ''

    def are_close(self, labels: Labels, reason: str | int) -> bool:
        """Whether the class that a sample looked like lies close to that of its label."""
        return any(
            judge.are_close(str(labels[number]), str(reason))
            for number, judge in self.by_label.items()
            if judge and {labels[number], reason} <= judge.rows.keys()
        )

    def follow(self, row: np.ndarray, labels: Labels) -> None:
        """The row has agreed with its labels."""
        for number, judge in self.by_label.items():
            if judge and (name := labels[number]) in judge.rows:
                judge.follow(row, name)

    def on_peer(self, samples: Taught, memory: RowStore, seen: int) -> list[Verdict]:
        """Judge a peer's samples, in their order. The first `seen` only show what came before."""
        rows, labels, targets = samples.rows, samples.labels[-1], samples.targets
        verdicts = self.on_labels(rows[seen:], labels, memory, own=False)
        if (judge := self.for_targets(memory)) is None or np.isnan(targets).all():
            return verdicts
        expected = judge.expect(rows)
        misses = np.abs(targets - expected.values)
        wrong = (misses > expected.tolerance) & (misses > judge.large_errors)
        # A dead target stands still while it is expected to move, even far from the known rows.
        still = (targets == targets[0]).all(axis=0) & (len(rows) > 2)
        moves = np.ptp(expected.values, axis=0) > judge.margin(1, 0)
        usual = (judge.targets == targets[0]).mean(axis=0) > 0.1
        wrong |= (still & moves & ~usual) & (misses > judge.margin(3, 0.25))
        return [
            (CONTRADICTS, int(own.argmax()))
            if own.any()
            else (verdict if verdict[0] >= UNSURE else (TARGET_AGREES, ''))
            for verdict, own in zip(verdicts, wrong[seen:])
        ]


def _class_judge(number: int, memory: RowStore) -> ClassJudge | None:
    members: dict[str, list[int]] = {}
    for labels, group in memory.groups.items():
        if labels[number] is not None:
            slots = np.array(group.slots, int)
            settled = max(group.arrivals - UNSEEN, 3 * group.arrivals // 4, LEAST_ROWS)
            slots = slots[memory.births[slots, 1] <= settled]
            members.setdefault(labels[number], []).extend(slots.tolist())
    members = {name: slots for name, slots in members.items() if len(slots) >= LEAST_ROWS}
    if not members:
        return None
    most, rows, borrowed = min(CLASS_ROWS, ALL_CLASS_ROWS // len(members)), {}, []
    for name, listed in members.items():
        slots = np.array(listed)
        own = slots[~memory.from_peers(slots)]
        if len(own) < LEAST_ROWS:
            borrowed.append(name)
        rows[name] = memory.rows[_spread(slots if name in borrowed else own, most, memory)]
    return ClassJudge(rows, borrowed)


def _spread(slots: np.ndarray, most: int, memory: RowStore) -> np.ndarray:
    """Return some of the slots, spread over the time in which they came."""
    in_order = slots[memory.births[slots, 0].argsort()]
    count = min(len(in_order), max(min(most, MOST_VALUES // memory.rows.shape[1]), LEAST_ROWS))
    # Uneven steps cannot fall in step with a motion that repeats.
    offsets = np.arange(count) * 0.618034 % 1
    edges = np.arange(count + 1) * len(in_order) // count
    return in_order[edges[:-1] + (offsets * np.diff(edges)).astype(int)]
