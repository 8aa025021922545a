"""From the outcomes of trials to each combination's place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from robot_learning.offline.cache import CachedRecording
from robot_learning.offline.splitting import Split, size_of
from robot_learning.offline.trial import Outcome, Trial
from robot_learning.offline.tuning.grid import Combination
from robot_learning.scores.headline import Headline

NO_ANSWER = 'It answered no held-out row. Its windows may be too long, or an input missing.'
NO_SCORE = 'No answer met a truth that changes. Name other recordings to score on with --test.'
# The share of the data that a first look takes, and the pieces that the data is cut into for it.
FIRST_LOOK_SHARE, FIRST_LOOK_PIECES = 0.25, 32
# Models learn at different speeds, so a look at part of the data ranks them only roughly.
ALWAYS_KEPT_SHARE, LEAST_KEPT = 0.25, 2
MARGIN_OF_BEST, MARGIN_OF_BASELINE = 0.25, 0.05

Runner = Callable[[Sequence[Trial]], list[Outcome]]


@dataclass(frozen=True)
class Candidate:
    """A combination with what it is tried on."""

    combination: Combination
    recordings: Sequence[CachedRecording]
    splits: Sequence[Split]

    def trials(self) -> list[Trial]:
        config, steady = self.combination.config, self.combination.tunes_steady
        model = config.models.index(self.combination.entry)
        return [Trial(config, self.recordings, split, model, steady) for split in self.splits]

    def first_look(self) -> 'Candidate':
        sizes = [size_of([*split.taught, *split.held]) for split in self.splits]
        piece = math.ceil(max(sizes) / FIRST_LOOK_PIECES)
        return replace(self, splits=[s.thinned(FIRST_LOOK_SHARE, piece) for s in self.splits])


@dataclass(frozen=True)
class Standing:
    combination: Combination
    # Over the rows of all splits together, and for each split that has one of its own.
    headline: Headline
    each: Sequence[Headline]
    # The held-out classes during which it gave no answer, though another combination did.
    missed: Sequence[str] = ()

    @property
    def error(self) -> float:
        """A class that was missed counts as wrong."""
        share = len(self.missed) / (len(self.missed) + len(self.headline.recalls) or 1)
        return share + (1 - share) * self.headline.error


@dataclass
class Ranking:
    # The best come first, and equals stay in the order of the grid.
    standings: list[Standing] = field(default_factory=list)
    failures: list[tuple[Combination, str]] = field(default_factory=list)


def rank(candidates: Sequence[Candidate], run: Runner) -> Ranking:
    trials = [trial for candidate in candidates for trial in candidate.trials()]
    outcomes, ranking = iter(run(trials)), Ranking()
    for candidate in candidates:
        own = list(islice(outcomes, len(candidate.splits)))
        headlines = [outcome.headline for outcome in own if outcome.headline]
        if len(headlines) < len(own):
            failure = next(outcome.failure for outcome in own if outcome.failure)
        elif math.isnan((pooled := Headline.pooled(headlines)).value):
            failure = NO_SCORE if pooled.answered else NO_ANSWER
        else:
            each = [headline for headline in headlines if not math.isnan(headline.value)]
            ranking.standings.append(Standing(candidate.combination, pooled, each))
            continue
        ranking.failures.append((candidate.combination, failure))
    classes = {name for standing in ranking.standings for name in standing.headline.recalls}
    standings = [
        replace(standing, missed=sorted(classes.difference(standing.headline.recalls)))
        for standing in ranking.standings
    ]
    ranking.standings = sorted(standings, key=lambda standing: standing.error)
    return ranking


def clearly_worse(candidates: Sequence[Candidate], run: Runner) -> list[Standing]:
    """Return those far behind the best at a first look. One that fails may only lack data."""
    standings = rank([candidate.first_look() for candidate in candidates], run).standings
    if not standings:
        return []
    best = standings[0]
    limit = (1 + MARGIN_OF_BEST) * best.error + MARGIN_OF_BASELINE * best.headline.baseline_error
    kept = max(math.ceil(ALWAYS_KEPT_SHARE * len(standings)), LEAST_KEPT)
    return [each for each in standings[kept:] if each.error > limit and not each.missed]
