"""Decides, by the block, which samples of the stream and of peers are learned."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from robot_learning.answers.prediction import Doubt
from robot_learning.features.episode import Episode
from robot_learning.pipeline.intake.error_codes import FAR_TARGETS, CodeWatch
from robot_learning.pipeline.intake.glitches import GlitchWatch
from robot_learning.pipeline.intake.held import CLASS, Held, Source
from robot_learning.pipeline.intake.judges import Judges
from robot_learning.pipeline.intake.labels import LabelWatch, hold_strays, small_classes
from robot_learning.pipeline.intake.peers import PeerWatch
from robot_learning.pipeline.intake.rest import RestWatch
from robot_learning.pipeline.tally import ALARM, HELD_BACK, IDLE, SPIKE, Tally
from robot_learning.pipeline.taught import Labels, Origin, Taught
from robot_learning.pipeline.trainer import Trainer
from robot_learning.saving.state import Saved, fields

SUSPECTS = ALARM, None
# A watch takes a block, and returns what is to be learned of it and of the samples that it held.
Sieve = Callable[[Taught, 'Intake'], Taught]
Numbering = Callable[[Labels, np.ndarray, list[float]], Origin]


class Intake(Saved):
    """A full inbox passes each watch in turn. Once in the memory, samples are looked at again."""

    saved = fields(
        'meant',
        held=Held,
        judges=Judges,
        codes=CodeWatch,
        glitches=GlitchWatch,
        rests=RestWatch,
        labels=LabelWatch,
        peers=PeerWatch,
    )

    def __init__(self, width: int, capacity: int) -> None:
        self.held, self.judges = Held(width, capacity), Judges()
        self.codes, self.glitches, self.rests = CodeWatch(width), GlitchWatch(), RestWatch()
        self.labels, self.peers = LabelWatch(), PeerWatch()
        # The strays, peers and targets of which the operator has said that they are right.
        self.meant: list[Source] = []

    def attach(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._origin_of: Numbering | None = None

    @property
    def trainer(self) -> Trainer:
        return self._trainer

    @property
    def tally(self) -> Tally:
        return self._tally

    def count_into(self, tally: Tally) -> None:
        self._tally = tally
        self.glitches.clear_stream()

    def trace_origins(self, origin_of: Numbering) -> None:
        """Ask for the origin of each sample as it is passed. Copies of the pipeline do not."""
        self._origin_of = origin_of

    def configure(self, *, hold_back: bool) -> None:
        trainer, self._holds_back = self._trainer, hold_back
        labels = {head.label or 0 for head in trainer.heads if head.model.task == 'classify'}
        self.judges.judge_labels(sorted(labels))
        # Each episode is an event of its own, and a stream model judges its samples itself.
        episodes = any(isinstance(stage, Episode) for stage in trainer.chain.front)
        keen = all(head.follows_stream or head.model.learns_at_rest for head in trainer.heads)
        rests = not (episodes or keen)
        sieves: list[tuple[str, Sieve, bool]] = [
            (ALARM, _sift_alarms, True),
            (HELD_BACK, self.codes.sift, hold_back),
            (SPIKE, self.glitches.sift, True),
            (IDLE, self.rests.sift, rests),
            (HELD_BACK, self.labels.sift, hold_back and bool(labels)),
        ]
        self._sieves = [(why, sieve) for why, sieve, wanted in sieves if wanted]
        if not hold_back:
            self.codes.known = []
            self.release(self.labels.close(self) + self.held.close(FAR_TARGETS))

    # Taking samples

    def screen(self, *, urgent: bool = False) -> None:
        """Empty the inbox. If its last sample is `urgent` and passes, nothing is left waiting."""
        inbox, tally = self._trainer.inbox, self._tally
        samples, outlook = inbox.take(), ''
        if not (count := len(samples.labels)):
            return
        if inbox.outlook:
            tally.withhold(inbox.outlook, -count)
        labelled = any(samples.labels[-1])
        for why, sieve in self._sieves:
            passed = sieve(samples, self) if samples.labels else samples
            if passed is not samples:
                withheld = len(samples) - len(passed)
                tally.withhold(why, withheld)
                ends_alike = passed and np.array_equal(passed.rows[-1], samples.rows[-1])
                outlook = outlook or (why if withheld > 0 and not ends_alike else '')
            samples = passed
        inbox.outlook, inbox.withheld = outlook, inbox.withheld + count if outlook else 0
        # After a stop no more may come for hours.
        if outlook == IDLE and not labelled:
            self.release(self.labels.close(self))
        self._learn(samples, at_once=outlook == IDLE or (urgent and not outlook))

    def receive(self, robot: str, samples: Taught) -> None:
        """Take the next samples of a peer's course."""
        if samples and self._holds_back:
            samples = self.codes.without_codes(samples, self, keep=False)
            samples = samples and self.peers.sift(robot, samples, self)
        self._learn_unguarded(samples)

    def release(self, samples: Taught) -> None:
        """Learn samples that were held back."""
        self._tally.withhold(HELD_BACK, -len(samples))
        self._learn_unguarded(samples)

    def _learn_unguarded(self, samples: Taught) -> None:
        """Their teacher stands by them, but may have known too little yet to tell a glitch."""
        if samples:
            if wild := bool(self._trainer.ranges.wild(samples).any()):
                self._trainer.expect_surprise()
            self._learn(samples, at_once=wild)

    def _learn(self, samples: Taught, *, at_once: bool) -> None:
        if samples.raws is not None:
            samples = replace(samples, raws=None)
        if self._origin_of is not None:
            origins, targets = list(samples.origins), samples.targets.tolist()
            for n in [n for n, (course, _, _) in enumerate(origins) if not course]:
                origins[n] = self._origin_of(samples.labels[n], samples.rows[n], targets[n])
            samples = replace(samples, origins=origins)
        remembered = self._trainer.learn(samples)
        if at_once:
            remembered += self._trainer.flush()
        if remembered.labels:
            self._look_back(remembered)

    def _look_back(self, remembered: Taught) -> None:
        """Take back what has since proved wrong, and begin a revision if a stage is stale."""
        trainer = self._trainer
        remembered += trainer.flush()
        self.glitches.review(self)
        if self._holds_back:
            # The samples that slipped through before a case began must not sway its judge.
            stale = not self.labels.is_doubted(self) and self.judges.dismiss_if_stale(
                trainer.memory
            )
            self.codes.cleared = [] if stale else self.codes.cleared
            self.codes.search(remembered, trainer.memory.arrivals - len(remembered), self)
            hold_strays(self)
            if stale:
                self._learn_unguarded(self.peers.review(self))
        trainer.revise_if_due()

    # Between samples

    def share(self) -> None:
        """In a fleet, give the latest samples their origins, or a copy would give them others."""
        if self._origin_of is not None:
            self.screen()

    def flush(self) -> None:
        """Let no sample wait, unless it is held back."""
        self.screen()
        self._trainer.flush()

    def wrap_up(self) -> None:
        """Teaching has ended for now, and with it the label."""
        self.screen()
        self.release(self.labels.close(self))

    def finish(self) -> None:
        """Settle what can be. That may take a refit."""
        case = self.held.cases.get((CLASS, self.labels.labels))
        if self._trainer.lags or (case and case.doubt and not case.proven):
            self.wrap_up()
            self._trainer.flush()
        if self._holds_back and small_classes(self):
            self.flush()
            hold_strays(self)

    def add_targets(self, names: Sequence[str], learners: Sequence[str]) -> None:
        self._interrupt()
        self._trainer.add_targets(names, learners)
        self.held.widen_targets(self._trainer.memory.targets.shape[1])

    def retire_class(self, name: str, successor: str | None, *, uncount: bool) -> None:
        self._interrupt()
        self.held.retire_class(name, successor)
        self.rests.spreads.retire_class(name, successor)
        self._trainer.retire_class(name, successor, self._trainer.heads, uncount=uncount)

    def _interrupt(self) -> None:
        """Leave no sample waiting while the shape or meaning of their truths changes."""
        self.wrap_up()
        self._trainer.flush()
        self.judges.dismiss()
        self.rests.interrupt()
        self.peers.reset_caches()


def _sift_alarms(samples: Taught, intake: Intake) -> Taught:
    """A sample over an alarm's threshold waits until it is clear whether a fault has begun.

    Dropping them all would cut off the tail of normal data.
    """
    if not any(samples.doubts) and SUSPECTS not in intake.held.cases:
        return samples
    samples = intake.held.close(SUSPECTS) + samples
    doubts = np.array(samples.doubts)
    clear = np.flatnonzero(doubts != Doubt.SUSPECT)
    end = clear.max(initial=-1) + 1
    if end < len(samples):
        intake.held.wait(SUSPECTS, samples[end:])
    outcomes = doubts[clear[clear.searchsorted(np.arange(end))]]
    return samples[np.flatnonzero(outcomes == Doubt.NONE)]
