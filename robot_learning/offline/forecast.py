"""What a held-out score says about new recordings, in the same words for every command."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from robot_learning.offline.splitting import Split
from robot_learning.offline.spread import worst_expected
from robot_learning.scores.headline import MEASURES, Headline
from robot_learning.text import listed

LEAST_SAMPLES, LEAST_WINDOWS, LEAST_OF_A_CLASS = 20, 6, 3
# A score is put down to luck if guessing reaches it this often, unless it is that of guessing.
LUCK, SMALL_CLAIM = 0.025, 0.05
# A list of recordings ends after about this many letters.
LONGEST_LIST = 240
NOT_TO_TRUST = 'Do not expect the scores below on a new recording.'


class Scored(NamedTuple):
    """What was held out of one recording."""

    number: int
    name: str
    headline: Headline


@dataclass(frozen=True)
class Forecast:
    splits: Sequence[Split]
    # Over all that was held out, and for each recording.
    headline: Headline
    each: Sequence[Scored]
    # The classes that the model knows.
    classes: Collection[str] = ()
    # How many windows would fit side by side into what was scored.
    windows: float = math.inf

    @staticmethod
    def pooled(parts: Sequence['Forecast']) -> 'Forecast':
        """Return that of several splits together, which hold out different recordings."""
        return Forecast(
            [split for part in parts for split in part.splits],
            Headline.pooled([part.headline for part in parts]),
            [each for part in parts for each in part.each],
            {name for part in parts for name in part.classes},
            sum(part.windows for part in parts),
        )

    def of(self, each: Sequence[Scored]) -> 'Forecast':
        return replace(self, headline=Headline.pooled([own.headline for own in each]), each=each)

    def withheld(self, obstacle: str) -> 'Forecast':
        return replace(self, splits=[replace(split, obstacle=obstacle) for split in self.splits])

    def groups(self, *, folders: bool = False) -> list[list[int]]:
        """Return the numbers of those that belong together, or with `folders` may well do so."""
        grouped = [split for split in self.splits if folders or not split.by_folder]
        names = {number: name for split in grouped for number, name in split.groups.items()}
        found: dict[str | int, list[int]] = {}
        for number, _, _ in self.each:
            found.setdefault(names.get(number, number), []).append(number)
        return list(found.values())

    @property
    def held_out(self) -> str:
        if len(self.splits) == 1:
            return self.splits[0].description
        groups, which = len(self.groups(folders=True)), f'{len(self.each)} whole recordings'
        if groups < len(self.each):
            kind = 'folders' if self.splits[0].by_folder else 'groups'
            which = f'{groups} {kind} of {len(self.each)} recordings in all'
        return f'{which}, in {len(self.splits)} turns'

    @property
    def obstacle(self) -> str:
        """Say why the data cannot give a forecast, if so."""
        of_splits = next((split.obstacle for split in self.splits if split.obstacle), '')
        return self._too_little() or of_splits or self._luck()

    def _too_little(self) -> str:
        headline = self.headline
        if math.isnan(headline.value):
            return 'no held-out answer met a truth that changes. Record more, with its truth.'
        counts = headline.counts
        if unscored := sorted(set(self.classes) - set(counts)):
            return f'no held-out answer was scored for {listed(unscored)}. Record more of that.'
        if len(headline.recalls) == 1:
            return f'only the class {listed(list(counts))} was scored. Record the others too.'
        if headline.scored < LEAST_SAMPLES:
            return f'only {headline.scored} samples were scored. Record more.'
        if self.windows < LEAST_WINDOWS:
            return (
                f'the scored samples overlap, and span less than {LEAST_WINDOWS} windows. '
                'Record more.'
            )
        if scarce := sorted(name for name, count in counts.items() if count < LEAST_OF_A_CLASS):
            return (
                f'fewer than {LEAST_OF_A_CLASS} samples were scored for {listed(scarce)}. '
                'Record more of that.'
            )
        return ''

    def _luck(self) -> str:
        """Where recordings have one label, a group's answers for it may be a single guess."""
        from scipy.special import bdtrc

        headline, classes = self.headline, {n: set(own.recalls) for n, _, own in self.each}
        if not headline.recalls or any(len(own) > 1 for own in classes.values()):
            return ''
        guesses = sum(len(set().union(*(classes[n] for n in own))) for own in self.groups())
        chance = bdtrc(round(headline.value * guesses) - 1, guesses, headline.baseline)
        if abs(headline.value - headline.baseline) <= SMALL_CLAIM or chance <= LUCK:
            return ''
        return (
            f'the score rests on {guesses} occasions of one label each, and cannot be told from '
            f'guessing, which gives about {headline.baseline:.0%}. Record each class more often.'
        )

    def _at_worst(self) -> dict[str, float] | None:
        """It is for as many new recordings as a turn holds out. Ends say nothing of that."""
        scored = {number: own for number, _, own in self.each if own.scored}
        groups = [[scored[n] for n in own if n in scored] for own in self.groups(folders=True)]
        worst = worst_expected([own for own in groups if own], 1 / len(self.splits))
        count = math.ceil(len(scored) / len(self.splits))
        return None if worst is None else {'score': worst, 'recordings': count}

    def summary(self) -> dict[str, Any]:
        recordings = [
            {'name': name, 'score': _or_none(own.value), 'scored': own.scored}
            for _, name, own in self.each
        ]
        values = [own.value for _, _, own in self.each if not math.isnan(own.value)]
        spread = None
        if len(values) > 1:
            deviation = float(np.std(values, ddof=1))
            spread = {'least': min(values), 'greatest': max(values), 'deviation': deviation}
        obstacle = self.obstacle
        return {
            'measure': self.headline.measure.key,
            'score': None if obstacle else self.headline.value,
            'at_worst': None if obstacle or not self.splits[0].groups else self._at_worst(),
            'no_forecast': obstacle or None,
            'held_out': self.held_out,
            'turns': len(self.splits),
            'not_covered': self.splits[0].not_covered,
            'recordings': recordings,
            'spread': spread,
        }

    def lines(self) -> list[str]:
        return list(forecast_lines(self.summary()))


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def figure(forecast: Mapping[str, Any], value: float | None) -> str:
    """Format a value of the forecast's measure."""
    layout = next(m.layout for m in MEASURES.values() if m.key == forecast['measure'])
    return 'no score' if value is None else format(value, layout)


def verdict_lines(forecast: Mapping[str, Any]) -> Iterator[str]:
    """Take a forecast's summary."""
    title = next(m.title for m in MEASURES.values() if m.key == forecast['measure'])
    if forecast['no_forecast']:
        yield f'No forecast: {forecast["no_forecast"]}'
    else:
        yield f'Forecast: {title} {figure(forecast, forecast["score"])}.'
    if worst := forecast['at_worst']:
        score, count = figure(forecast, worst['score']), worst['recordings']
        new = f'{count:,} new recordings together' if count > 1 else 'a new recording'
        yield f'Expect no worse than {score} from {new}, 9 times in 10.'
    yield f'Held out {forecast["held_out"]}, so the score does not cover {forecast["not_covered"]}.'
    if _has_one_answer_each(forecast):
        return
    if spread := forecast['spread']:
        least, greatest, deviation = (figure(forecast, value) for value in spread.values())
        yield f'Spread over the recordings: {least} to {greatest}, standard deviation {deviation}.'
    elif not forecast['no_forecast']:
        yield 'One recording shows no spread, and another may score very differently.'


def _has_one_answer_each(forecast: Mapping[str, Any]) -> bool:
    """Such as pictures, which are right or wrong, and have no score of their own to spread."""
    each = forecast['recordings']
    return len(each) > 1 and all(
        own['scored'] <= 1 and own['score'] in (0, 1, None) for own in each
    )


def caveat_lines(forecast: Mapping[str, Any]) -> Iterator[str]:
    """Go between a forecast and the scores of its first split."""
    if forecast['turns'] > 1:
        yield 'The scores below are of the first turn alone.'
    if forecast['no_forecast']:
        yield NOT_TO_TRUST


def forecast_lines(forecast: Mapping[str, Any]) -> Iterator[str]:
    """Add each recording's score to the verdict, the worst first."""
    yield from verdict_lines(forecast)
    if _has_one_answer_each(forecast):
        if wrong := [own['name'] for own in forecast['recordings'] if own['score'] == 0]:
            yield f'Wrong: {_first_few(wrong)}.'
    elif len(recordings := forecast['recordings']) > 1:
        perfect = next(m.perfect for m in MEASURES.values() if m.key == forecast['measure'])
        ordered = sorted(
            recordings, key=lambda own: 1 if own['score'] is None else -abs(own['score'] - perfect)
        )
        each = [f'{own["name"]} {figure(forecast, own["score"])}' for own in ordered]
        yield f'Each, the worst first: {_first_few(each)}.'


def _first_few(names: Sequence[str]) -> str:
    ends = np.cumsum([len(name) + 2 for name in names])
    return listed(names, max(int((ends <= LONGEST_LIST).sum()), 3))
