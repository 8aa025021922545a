"""Leave out the samples of a robot that is standing still."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from robot_learning.pipeline.intake.opening import Opening
from robot_learning.pipeline.intake.spreads import Spreads
from robot_learning.pipeline.intake.stillness import CHECKED, Rest, known_mean
from robot_learning.pipeline.tally import IDLE
from robot_learning.pipeline.taught import NOTHING, Labels, Taught
from robot_learning.pipeline.trainer import Trainer
from robot_learning.saving.state import Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

PAUSED = IDLE, None
# A new rest is looked for after these seconds, kept within these counts.
CHECKS = 1.0, CHECKED, 2 * CHECKED
# In samples: the motion that ends a stop, the longest pause, a long stop, and a class that is not
# young.
STRAYS, PAUSE, LONG_REST, WELL_TAUGHT = 4, 128, 512, 256
# A move is long after this many windows.
LONG_MOVE = 3
# A model that is set to forget also follows an error of this many spreads at rest.
FAR_OFF = 0.1
# It follows for at most these half-lives. Others stop at as many samples as they had learned, or at
# this many. They are asked again after every few.
HALF_LIVES, LEAST_FOLLOWED, FOLLOWED_AT_ONCE = 6, 2000, 32


class RestWatch(Saved):
    """A sample is idle if it lies where the stream last rested under its labels.

    That goes by raw rows, because many features, such as correlations, vary as much in a parked
    robot as in a moving one.
    """

    saved = fields(
        'unchecked', 'rested', 'since', rests=Rest, recent=Taught, spreads=Spreads, opening=Opening
    )

    def __init__(self) -> None:
        self.rests: dict[Labels, Rest] = {}
        # The samples outside those, until they are enough to show a new one.
        self.recent: list[Taught] = []
        self.unchecked = 0
        self.spreads = Spreads()
        self.opening: Opening | None = Opening()
        # The idle samples of the present stop, and the samples since the last of them.
        self.rested = self.since = 0

    def interrupt(self) -> None:
        """The classes or the targets are about to change."""
        self.spreads.take_in()
        self.rests, self.recent, self.unchecked = {}, [], 0
        self.opening = self.opening and Opening()

    def sift(self, samples: Taught, intake: 'Intake') -> Taught:
        trainer, resting = intake.trainer, self._resting(samples) if self.rests else {}
        outside = samples[~np.any(list(resting.values()), axis=0)] if resting else samples
        if outside.labels:
            self.recent.append(outside)
            self.unchecked += len(outside.labels)
        if self.unchecked >= CHECKED and self.unchecked >= trainer.samples_in(*CHECKS):
            recent, self.recent, self.unchecked = Taught.joined(self.recent), [], 0
            if self._find_rest(recent, trainer):
                resting = self._resting(samples)
            elif self.opening and (moved := self.opening.follow(recent, self.spreads, intake)):
                self.opening, self.spreads = None, Spreads()
                self.spreads.probe(moved)
                return moved
            else:
                self.spreads.probe(recent)
        if not (resting or self.rested):
            return samples
        idle = np.zeros(len(samples), bool)
        for labels, inside in resting.items():
            rest, places = self.rests[labels], np.flatnonzero(inside)
            if rest.following and not rest.owed:
                _follow(rest, samples[places[-8:]], trainer)
            idle[places[rest.owed :]] = True
            rest.owed = max(rest.owed - len(places), 0)
        places = np.flatnonzero(idle)
        stops = places[np.diff(places, prepend=-self.since - 1) > STRAYS].tolist()
        parts = [slice(*ends) for ends in pairwise([0, *stops, len(samples)])]
        return Taught.joined([self._without(samples[own], idle[own], intake) for own in parts])

    def _resting(self, samples: Taught) -> dict[Labels, np.ndarray]:
        """Return which samples lie within each rest that has any."""
        found = {}
        for labels in self.rests.keys() & samples.labels:
            beyond = self.rests[labels].beyond(samples.raw_values).any(axis=1)
            if (inside := samples.labelled(labels) & ~beyond).any():
                found[labels] = inside
        return found

    def _find_rest(self, recent: Taught, trainer: Trainer) -> bool:
        labels = recent.labels[-1]
        if recent.labels[-CHECKED:].count(labels) < CHECKED:
            return False
        self.spreads.borrow(trainer.memory, trainer.chain.names, trainer.heads[0].columns)
        if (spread := self.spreads.of(labels)) is None:
            return False
        values = recent[-CHECKED:].raw_values
        inputs = values.shape[1] - recent.targets.shape[1]
        rest = Rest.shown_by(values, inputs, spread, any(labels), bool(trainer.timed_period))
        if rest is None:
            return False
        if old := self.rests.get(labels):
            rest.succeed(old, recent.raw_values)
        self.rests[labels] = rest
        if self.opening and not self.opening.moved:
            self.opening = None
        return True

    def _without(self, samples: Taught, idle: np.ndarray, intake: 'Intake') -> Taught:
        """Take samples in which a stop can begin only with the first.

        A pause is part of the work, so its samples wait until it has proved longer. So do the
        windows that reach back into a long stop, until the move has: they are outliers in their
        class, but are all that a brief move has.
        """
        trainer, held, places = intake.trainer, intake.held, np.flatnonzero(idle)
        earlier = held.close(PAUSED) if len(places) and self.since >= STRAYS else NOTHING
        end = places.item(-1) + 1 if len(places) else -self.since
        self.rested, self.since = self.rested + len(places), len(samples) - end
        # A class, such as a terrain, does not show in a pause.
        is_pause = self.rested <= PAUSE and not any(samples.labels and samples.labels[0])
        if len(places) and not is_pause:
            held.give_up(PAUSED)
        waits = idle & is_pause
        echoes = trainer.echoes if self.rested > LONG_REST else 0
        for number in range(max(end, 0), min(end + echoes, len(samples))):
            labels = samples.labels[number]
            regresses = samples.targets.size and not any(labels)
            waits[number] = not regresses and trainer.queue.counts.get(labels, 0) >= WELL_TAUGHT
        if waits.any():
            held.wait(PAUSED, samples[waits])
        if self.since >= max(LONG_MOVE * echoes, STRAYS):
            waited, self.rested = held.close(PAUSED), 0
            earlier += NOTHING if echoes else waited
        return earlier + samples[~(idle | waits)]


def _follow(rest: Rest, samples: Taught, trainer: Trainer) -> None:
    """Let targets that have shifted be learned until the models agree with them.

    Any other error at rest, as from static friction, is no reason to learn one pose.
    """
    behind, far_off = False, FAR_OFF * rest.spread[rest.inputs :]
    longest = max(trainer.samples - rest.followed, LEAST_FOLLOWED)
    for head in trainer.heads:
        forgets = math.isfinite(head.half_life)
        most = HALF_LIVES * head.half_life if forgets else longest
        if head.targets and rest.followed < most and (forgets or rest.shifted.any()):
            off = np.abs(known_mean(head.errors(samples.rows, samples.targets))) - rest.tolerance
            behind |= bool(((rest.shifted & (off > 0)) | (forgets & (off > far_off))).any())
    rest.following, rest.owed = behind, behind * FOLLOWED_AT_ONCE
    rest.followed += rest.owed
