"""Take back the rest with which a robot's learning began.

One that has never moved has nothing to tell a rest by, so all of that rest has been learned.
"""

from typing import TYPE_CHECKING

import numpy as np

from robot_learning.pipeline.intake.spreads import Spreads, spread_of
from robot_learning.pipeline.intake.stillness import (
    CHECKED,
    WHITE_JITTER,
    fills_of,
    jitter_of,
    known_mean,
    mean_fill,
)
from robot_learning.pipeline.tally import IDLE
from robot_learning.pipeline.taught import NOTHING, Labels, Taught
from robot_learning.saving.state import GAPS, Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

# Noise has a median fill above this, unlike a small smooth motion. It takes so many probes.
NOISE_FILL, LEAST_PROBES = 0.25, 12
# A sample has left the rest if this share of its columns are so many spreads from the middle.
MOVED_SHARE, MOVED_SPREADS = 0.2, 1.5
# The robot is under way when the rest fills less than this of the spread of those samples.
DWARFED = 0.12
# A label may outlast the stop that it was meant for by these seconds, kept within these counts.
LATE_LABEL = 10.0, 100, 2000


class Opening(Saved):
    """While all that was learned may be noise, it keeps the samples that lie outside that."""

    saved = fields('evidence', noise=GAPS, moved=Taught)

    def __init__(self) -> None:
        # The middle and the spread of each raw input before the first of those.
        self.noise: tuple[np.ndarray, np.ndarray] | None = None
        self.moved = NOTHING
        # How many more checks have shown noise than motion.
        self.evidence = 0

    def follow(self, recent: Taught, spreads: Spreads, intake: 'Intake') -> Taught:
        """Once the robot is under way, unlearn all, and return the samples to learn again."""
        trainer, labels = intake.trainer, recent.labels[-1]
        memory, counts = trainer.memory, trainer.queue.counts
        # What a fleet has been sent stays, and one class may well be quiet beside another.
        if memory.origins.shape[1] or sum(map(any, counts)) > 1:
            self.moved = NOTHING
            return NOTHING
        raws = recent.rows if recent.raws is None else recent.raws
        away = np.zeros(len(raws), bool)
        if self.noise is not None:
            middle, before = self.noise
            away = (np.abs(raws - middle) > MOVED_SPREADS * before).mean(axis=1) >= MOVED_SHARE
        if len(self.moved) > memory.capacity:
            self.moved, self.noise = NOTHING, None
        # A few stray samples may only show that the noise is growing.
        if len(self.moved) < 4 * CHECKED and away.mean() < 0.5 and not spreads.waiting:
            self._measure(raws[~away], spreads, labels)
        if self.noise is None or not away.any():
            return NOTHING
        self.moved = moved = self.moved + recent[away]
        least = trainer.samples_in(*LATE_LABEL) if any(labels) else 2 * CHECKED
        if moved.labels.count(labels) < least:
            return NOTHING
        latest = moved[len(moved) // 2 :: 1 + len(moved) // 256]
        now = spread_of(latest.raw_values[:, : len(before)])
        if mean_fill(fills_of(WHITE_JITTER * before, np.fmax(now, before))) >= DWARFED:
            return NOTHING
        trainer.flush()
        keys, learned = {labels, (None,) * len(labels)}, trainer.samples
        trainer.unlearn([n for key, own in memory.groups.items() if key in keys for n in own.slots])
        trainer.expect_surprise()
        intake.judges.dismiss()
        intake.tally.withhold(IDLE, learned - trainer.samples)
        return moved[np.array([key in keys for key in moved.labels])]

    def _measure(self, raws: np.ndarray, spreads: Spreads, labels: Labels) -> None:
        spread = spreads.of((None,) * len(labels))
        if spread is not None and spreads.probes and spreads.probes.size >= LEAST_PROBES:
            fills = fills_of(jitter_of(raws), spread := spread[: raws.shape[1]])
            self.evidence += 1 if 2 * np.count_nonzero(fills > NOISE_FILL) >= len(fills) else -1
            self.noise = (known_mean(raws), spread) if self.evidence > 0 else None
