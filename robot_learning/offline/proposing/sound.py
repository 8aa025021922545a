"""What `init` does differently where the leading input is sound or vibration."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from robot_learning.config.naming import is_below
from robot_learning.features.sound import CONVERTER_HZ
from robot_learning.features.window import Window
from robot_learning.offline.excerpts import Derived
from robot_learning.offline.proposing.offers import Offer
from robot_learning.offline.proposing.recipes import Recipe, Statistics
from robot_learning.recordings import Recording
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Sampling, Wiring

# Labels and slower inputs are looked at in about this many rows a second.
LOOK_HZ = 200
# Files that are shorter than this hold one word or knock each, with no room for a window to slide.
CLIP_SECONDS = 1.5
# Windows may be too long for this share of the recordings, and for any as short as this.
MOST_UNANSWERED, STRAY_SECONDS = 0.1, 0.25
SAMPLES_IN_A_WINDOW, WATCHED_SECONDS = 5, 0.5
# Windows overlap less where that keeps the values that are summarised in a second below this.
MOST_VALUES, ENVELOPE_COST = 400_000, 3
BATCH_PERIOD = 0.1
# What one of its values costs a trial, against a value in any other rows.
READING_COST = 0.075
NO_HELP = 'adds nothing to the sound'

MEL = Statistics('mel bands', ['mel'], 'How loud each pitch is, and how that varies.', 1)
CEPSTRA = Statistics('cepstra', ['cepstra'], 'The shape of the spectrum, however loud it is.')
# It carries over to another mounting or machine, so it is the others that must do better.
ENVELOPE = Statistics(
    'the envelope spectrum',
    ['envelope', 'mel'],
    'The rate of knocks, whatever rings in answer.',
    -10,
)
ALL = Statistics(
    'mel bands, cepstra and the envelope spectrum',
    ['mel', 'cepstra', 'envelope'],
    'Pitch, timbre and the rate of knocks.',
    2,
)
# Which machine it is must have no say in the fault, but should show in the confidence.
CONTEXT = 'auto.context', ['*:mel*'], 'These only lower the confidence, on an unfamiliar machine.'
LEVELS = Statistics(
    'levels and bands',
    ['mean', 'log_deviation', 'min', 'max', 'bands', 'shape', 'steps'],
    'Level and vibration over a stretch of time.',
    2,
)
SOUND_STATISTICS = MEL, CEPSTRA, ENVELOPE, ALL, LEVELS


def without_other_sounds(offers: Sequence[Offer]) -> list[Offer]:
    """Only the leading input can be sound. Of one microphone's topics, the stamped is best."""
    sounds = [offer for offer in offers if offer.source.sampling and not offer.problem]
    sounds.sort(key=lambda offer: ('Stamped' not in offer.source.type, -offer.source.count))
    return [offer for offer in offers if offer not in sounds[1:]]


@dataclass(frozen=True)
class Sound:
    """The leading input. A table's columns have no `sampling`."""

    offer: Offer
    sampling: Sampling | None

    @classmethod
    def leading(cls, offers: Sequence[Offer], *, has_targets: bool) -> 'Sound | None':
        """A fast table with targets is more likely a drive's, whose rows each say all."""
        for offer in offers[:1]:
            source = offer.source
            if source.sampling or (
                source.in_table and source.rate >= CONVERTER_HZ and not has_targets
            ):
                return cls(offer, source.sampling)
        return None

    @property
    def rate(self) -> float:
        return self.offer.source.rate

    @property
    def stride(self) -> int:
        return max(round(self.rate / LOOK_HZ), 1)

    @property
    def _lengths(self) -> list[float]:
        return sorted(timing.duration for timing in self.offer.source.timings.values())

    @property
    def is_clips(self) -> bool:
        lengths = self._lengths
        return bool(self.sampling) and len(lengths) > 1 and median(lengths) < CLIP_SECONDS

    @property
    def longest_window(self) -> float:
        """A recording that is shorter than the window gets no answer, which no score shows."""
        short = self._lengths[int(MOST_UNANSWERED * len(self._lengths))]
        return max(0.9 * short, STRAY_SECONDS)

    def looked_at(self, recordings: Sequence[Recording]) -> list[Recording]:
        columns: list[str] = []
        return [_Glimpsed(each, self, columns) for each in recordings]

    def others(self, offers: Sequence[Offer]) -> list[str]:
        """Return the columns of the slower inputs."""
        return [column.name for offer in offers[1:] for column in offer.columns if self.sampling]

    def lines(self) -> list[tuple[str, Any, str]]:
        if not self.sampling:
            return []
        return [
            (
                'options.audio_info',
                self.sampling.info,
                'Gives the rate, the channels and the format.',
            ),
            ('batch_period', BATCH_PERIOD, 'Taking several messages at once saves processor time.'),
        ]

    def recipe(
        self, statistics: Statistics, columns: Sequence[str], seconds: float = 0, parts: int = 1
    ) -> Recipe:
        """Without `seconds` it is for episodes. Slower `columns` pass through."""
        selector, settings = self.offer.selector, dict[str, Any]()
        channels = [
            c for c in columns if not self.sampling or c == selector or is_below(c, selector)
        ]
        if 0 < len(channels) < len(columns):
            settings['columns'] = channels
        settings['statistics'] = statistics.names
        if 'cepstra' in statistics.names:
            settings['parts'] = parts
        if self.sampling:
            rates = (timing.rate for timing in self.offer.source.timings.values() if timing.rate)
            settings['rate'] = round(min(rates))
        width = len(Window(['x'], statistics=statistics.names, parts=parts).outputs)
        recipe = Recipe(
            [statistics.title + (f' in {parts} parts' if settings.get('parts', 1) > 1 else '')],
            statistics.reason,
            {'episode': settings},
            width=width * len(channels or columns),
            complexity=statistics.complexity,
            reading_cost=READING_COST,
            lines=[CONTEXT] if statistics is ENVELOPE else [],
        )
        if not seconds:
            return recipe
        values = self.rate * len(channels or columns)
        values *= ENVELOPE_COST if 'envelope' in statistics.names else 1
        every = float(f'{seconds / min(max(MOST_VALUES / values, 1), SAMPLES_IN_A_WINDOW):.1g}')
        return replace(
            recipe,
            titles=[f'a window of {seconds:g} s with {recipe.title}'],
            stages={'window': {'seconds': seconds, 'every': every, **settings}},
            reach=math.ceil(seconds * self.rate),
            stride=max(round(every * self.rate), 1),
        )


class _Glimpsed(Derived):
    """A few of a recording's rows. All recordings give the `columns` that the first one gave."""

    def __init__(self, recording: Recording, sound: Sound, columns: list[str]) -> None:
        super().__init__(recording)
        self._sound, self._columns = sound, columns

    def _wired(self, wiring: Wiring) -> Wiring:
        sampling = self._sound.sampling or Sampling()
        return replace(wiring, sampling=sampling, known_columns=self._columns)

    def outline(self, wiring: Wiring) -> Block:
        outline = self.recording.outline(self._wired(wiring))
        if outline.leading and not self._columns:
            self._columns += outline.leading.columns
        return outline

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        seen, stride = 0, self._sound.stride
        for block in self.recording.blocks(self._wired(wiring)):
            few = {block.leading: block.rows[-seen % stride :: stride]} if block.leading else {}
            seen += len(block)
            yield replace(block, messages={**block.messages, **few}, counted=False)
