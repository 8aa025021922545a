"""Look at recordings: what they offer, what is to be learned, and a sample of their rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robot_learning.config.naming import Naming
from robot_learning.config.options import Options
from robot_learning.config.signals import read_signals
from robot_learning.errors import RobotLearningError
from robot_learning.features.window import Window
from robot_learning.offline.cache import CachedRecording
from robot_learning.offline.contents import Part
from robot_learning.offline.excerpts import WHOLE_RECORDING, numbered_blocks
from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.inputs import CHECKSUM, CLOCK, InputChoice
from robot_learning.offline.proposing.lines import (
    Line,
)
from robot_learning.offline.proposing.offers import offers_of
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles, guess_roles
from robot_learning.offline.proposing.sampling import CHUNK_ROWS, rate_of, sample_of
from robot_learning.offline.proposing.sound import NO_HELP, Sound, without_other_sounds
from robot_learning.offline.proposing.suspects import suspects_in
from robot_learning.offline.rows import UNREAD, Rows, read_rows, rows_in
from robot_learning.offline.splitting import (
    Split,
)
from robot_learning.pictures.mobilenet import WIDTH as PICTURE_COLUMNS
from robot_learning.recordings import Recording
from robot_learning.recordings.bags.survey import SCAN_SECTORS
from robot_learning.recordings.survey import Survey
from robot_learning.stream.wiring import Sampling, Sight, Wiring
from robot_learning.text import listed

FINGERPRINT = 'tells recordings apart, and does not carry over'


class Findings:
    """Making one reads the recordings, or refuses them. `fixed` are the user's."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        given: Roles,
        fixed: Mapping[str, Any],
        *,
        has_labels_file: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._recordings, self._fixed, self._warn = recordings, dict(fixed), warn
        if (name := 'window.seconds') in fixed:
            self._fixed[name] = Window.declared()['seconds'].check(name, fixed[name])
        self._naming, options = Naming(given.sources), Options.from_dotted(self._fixed)
        self._options, self._sight, self.why_inputs = options, Sight.of(options), ''
        self._time = {
            name: getattr(options, name) for name in ('time_column', 'time_unit', 'row_rate')
        }
        asked = Wiring(given.inputs[:1], sampling=Sampling.of(options), **self._time)
        self._surveys = [each.survey(asked) for each in recordings]
        for survey in self._surveys:
            for warning in survey.warnings:
                warn(warning)
        offers = offers_of(self._surveys)
        offers = offers if given.inputs else without_other_sounds(offers)
        self.roles = guess_roles(given, offers, has_labels_file=has_labels_file)
        if fixed.get('models') == ['fault_detector'] and not (self.roles.label or given.targets):
            # It watches an arm's efforts, and is the model for rows with nothing to learn anyway.
            self.roles.targets = []
            del self._fixed['models']
        self._require_one_label()
        self._signals = read_signals(options.signals, self._naming)
        read = replace(
            self.roles,
            inputs=self._read_for(self.roles.inputs),
            targets=self._read_for(self.roles.targets),
        )
        filled = sum(any(each.timing.count for each in own.streams) for own in self._surveys)
        self._choice = InputChoice(offers, read, filled, self._read_for([read.label]))
        for survey in self._surveys:
            for name, reason in survey.left_out.items():
                if name not in (listing := self._choice.left_out.setdefault(reason, [])):
                    listing.append(name)
        if not self._inputs:
            raise RobotLearningError(_why_nothing(self._surveys[0], self._choice.left_out))
        self._sound = Sound.leading(self._choice.offers, has_targets=bool(self.roles.targets))
        has_windows = 'features' in fixed or any(name.startswith('window.') for name in fixed)
        if self._sound and self._sound.is_clips and has_labels_file and not has_windows:
            self.roles = replace(self.roles, episode=self.roles.episode or WHOLE_RECORDING)
        # By the number of each recording.
        self._rows = self._read()
        self._classes = len(set().union(*(rows.labels for rows in self._rows.values())) - {''})
        self._require_truths()
        self._weed()
        self._rate = rate_of(list(self._rows.values()))

    def _read_for(self, selectors: Sequence[str]) -> list[str]:
        """Put each signal's operands in its place."""
        return Wiring(selectors, signals=self._signals).selectors

    def leave_out(self, names: list[str], reason: str) -> None:
        self._choice.left_out[reason] = names

    def choice_for(self, recipe: Recipe) -> InputChoice:
        return self._choice.without(recipe.without, NO_HELP if self._sound else FINGERPRINT)

    @property
    def _inputs(self) -> list[str]:
        return self.roles.inputs or self._choice.selectors()

    @property
    def _timed(self) -> bool:
        return all(survey.has_time for survey in self._surveys)

    @property
    def _scans(self) -> list[str]:
        scans = {offer.selector for offer in self._choice.offers if offer.is_scan}
        return [selector for selector in self._inputs if selector.lstrip('/') in scans]

    def _require_one_label(self) -> None:
        roles = self.roles
        if roles.other_labels:
            raise RobotLearningError(
                f'Each of {listed([roles.label, *roles.other_labels])} could be the label. '
                "Choose one with --label, or none with --label ''."
            )
        if roles.flags:
            self._warn(
                f'No column is surely a label. To learn {listed(roles.flags)}, give --label.'
            )

    def _read(self) -> dict[int, Rows]:
        roles, scans = self.roles, tuple(f'{scan}[' for scan in self._scans)
        wiring = Wiring(
            inputs=self._inputs,
            labels=[roles.label] if roles.label else [],
            targets=roles.targets,
            unread=list(filter(None, (roles.alarm_truth, roles.episode))),
            signals=self._signals,
            sight=self._sight,
            sector_count=lambda column: SCAN_SECTORS if column.startswith(scans) else 0,
            **self._time,
        )
        recordings = self._sound.looked_at(self._recordings) if self._sound else self._recordings
        chunks = (
            read_rows(recording, wiring, self._row_settings, chunk=CHUNK_ROWS, warn=self._warn)
            for recording in recordings
        )
        if not (found := self._sample(chunks)):
            raise RobotLearningError(f'No row could be made of {listed(self._inputs)}.')
        return found

    @property
    def _row_settings(self) -> dict[str, Any]:
        lines, unused = self._reading_lines(Recipe()), [role.value for role in UNREAD]
        return {name: value for name, value, _ in lines if name not in unused}

    def _sample(self, chunks: Iterable[Iterable[Rows]]) -> dict[int, Rows]:
        offers = self._choice.offers
        width = sum(len(offer.columns) or PICTURE_COLUMNS for offer in offers)
        count = offers[0].source.count if offers else 1
        return sample_of(chunks, count // self._sound.stride + 1 if self._sound else count, width)

    def _require_truths(self) -> None:
        roles, remedy = self.roles, '`robot-learning inspect` shows what the recordings hold.'
        if roles.label and not self._classes:
            raise RobotLearningError(f'No row has a label from {roles.label!r}. {remedy}')
        if self._classes > min(max(sum(map(len, self._rows.values())) / 5, 64), 1024):
            raise RobotLearningError(
                f'{roles.label!r} has {self._classes:,} different values, too many to be classes. '
                'Give a number with --target, or another label with --label.'
            )
        if roles.targets and not any(
            np.isfinite(rows.targets).any() for rows in self._rows.values()
        ):
            raise RobotLearningError(f'No row has a value for {listed(roles.targets)}. {remedy}')

    def _weed(self) -> None:
        """Leave out what only the rows expose. Inputs that the user chose are only warned of."""
        sample = list(self._rows.values())
        found, columns = suspects_in(sample), sample[0].columns
        flaws = {each.column: each.flaw for each in found if each.flaw}
        if not self.roles.inputs and len(flaws) < len(columns):
            self._choice.drop_columns(lambda offer, column: flaws.get(column.name, ''))
        gone = {name for listing in self._choice.left_out.values() for name in listing}
        kept = [column for column in columns if column not in gone]
        self._rows = {number: rows.select(kept) for number, rows in self._rows.items()}
        doubted: dict[str, list[str]] = {}
        for column, doubt, flaw in found:
            # A lone sensor that tells the classes apart is only doing its job.
            if column not in gone and len(self._inputs) > 1:
                remedy = 'Leave it out, unless the robot really measures it.'
                doubted.setdefault(f'{doubt}. {remedy}', []).append(column)
            elif column in gone and flaw not in (CLOCK, CHECKSUM):
                doubted.setdefault(f'{doubt}. It is left out.', []).append(column)
        for text, own in doubted.items():
            self._warn(f'{own[0]} {text}' if len(own) == 1 else f'Each of {listed(own)} {text}')

    def _taught_rows(self, split: Split, recordings: Sequence[CachedRecording]) -> list[Rows]:
        """Inputs that were picked with a look at the held-out labels would flatter the score."""
        if not {n for n, _ in split.taught} & {n for n, _ in split.held}:
            return [self._rows[n] for n, _ in split.taught if n in self._rows]

        def chunks(part: Part) -> Iterator[Rows]:
            own = recordings[part.recording]
            blocks = numbered_blocks(own, own.wiring, part.ranges)
            return rows_in(
                own.outline(own.wiring), blocks, None, self._row_settings, chunk=CHUNK_ROWS
            )

        return list(self._sample(map(chunks, split.taught)).values())

    def _reading_lines(self, recipe: Recipe) -> list[Line]:
        roles = self.roles
        inputs = list(map(self._naming.name, roles.inputs or self.choice_for(recipe).selectors()))
        targets = list(map(self._naming.name, roles.targets))
        lines: list[Line] = [
            ('inputs', inputs, self.why_inputs or 'Each message or line of the first makes a row.'),
            ('label', roles.label, 'The class to learn.'),
            ('targets', targets, 'The numbers to learn from the inputs.'),
            ('alarm_truth', roles.alarm_truth, 'Marks real faults, to score the alarms by.'),
            ('options.episode', roles.episode, 'Each run of one value gets one answer.'),
            ('options.sources', roles.sources, 'Where each name is read.'),
            ('options.signals', self._fixed.get('options.signals'), ''),
            *(self._sound.lines() if self._sound else ()),
        ]
        if (hold := 1.5 * self._choice.longest_silence) > Options().max_age:
            lines.append(('max_age', float(math.ceil(hold)), 'Seconds to hold a slow input.'))
        return [line for line in lines if line[1]]


def _why_nothing(survey: Survey, left_out: Mapping[str, Sequence[str]]) -> str:
    if survey.is_table:
        reasons = '; '.join(f'{listed(own)} ({why})' for why, own in left_out.items())
        remedy = 'Give inputs with --input, or name the columns alike in each file with --columns.'
        return next((f'{survey.path}: {s.problem}' for s in survey.streams if s.problem), '') or (
            f'{survey.path} has no column for an input. Left out: {reasons or "none"}. {remedy}'
        )
    used = [stream for stream in survey.streams if stream.timing.count]
    if not used:
        return f'{survey.path} has no messages. Check that the topics were being published.'
    problems = [s.problem for s in used if s.problem and not names.PLUMBING_TYPE.match(s.type)]
    if any(stream.type.startswith('diagnostic_msgs/') for stream in used):
        problems.append(
            'Diagnostics give their values as text, which is not read. '
            'Publish them as numbers, on a topic of their own.'
        )
    held = listed([f'{stream.name} ({stream.type})' for stream in used if stream.type])
    remedy = problems[0] if problems else 'Find inputs with `inspect`, and give them with --input.'
    parts = [
        f'{survey.path} has no numbers from a sensor that change.',
        held and f'It holds {held}.',
    ]
    return ' '.join([*filter(None, parts), remedy])
