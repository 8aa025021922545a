"""Choose a config for recordings, with the reason for each setting."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from robot_learning.config import Config
from robot_learning.config.naming import Naming
from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.offline.cache import Cache
from robot_learning.offline.contents import contents_of
from robot_learning.offline.proposing import names, recipes
from robot_learning.offline.proposing.checking import Check, check_recipes
from robot_learning.offline.proposing.inputs import CLOCK, InputChoice
from robot_learning.offline.proposing.offers import offers_of
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles, guess_roles
from robot_learning.offline.proposing.suspects import suspects_in
from robot_learning.offline.rows import Rows, read_rows
from robot_learning.offline.splitting import (
    LEAST_ROWS_TO_ARM,
    before_first_fault,
    hold_out_ends,
    size_of,
)
from robot_learning.offline.trial import Outcome
from robot_learning.recordings import Recording
from robot_learning.recordings.bags.survey import SCAN_SECTORS
from robot_learning.recordings.survey import Survey
from robot_learning.stream.wiring import Wiring
from robot_learning.text import listed

# What is kept in memory, of recordings of any length.
MOST_ROWS, MOST_VALUES = 600_000, 6_000_000
CHUNK_ROWS = 2000

# A setting's name, its value, and the reason for it.
Line = tuple[str, Any, str]


class Proposal:
    """Finds what recordings offer, looks at a sample of those rows, and tries some configs."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        given: Roles,
        *,
        row_rate: float,
        has_labels_file: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._warn, self._row_rate, self._naming = warn, row_rate, Naming(given.sources)
        self._surveys = [each.survey(Wiring([], row_rate=row_rate)) for each in recordings]
        for survey in self._surveys:
            for warning in survey.warnings:
                warn(warning)
        offers = offers_of(self._surveys)
        self.roles = guess_roles(given, offers, has_labels_file=has_labels_file)
        self.choice = InputChoice(offers, self.roles, len(recordings))
        if not self._inputs:
            raise RobotLearningError(_why_nothing(self._surveys[0]))
        self._rows = self._read(recordings)
        self._classes = len(set().union(*(rows.labels for rows in self._rows)) - {''})
        self._require_truths()
        self._weed()
        self._rate = _rate(max(self._rows, key=len))
        # What is held out, and how long a fault detector is taught what is normal.
        self.held_out, self._normal_seconds = '', 0.0
        with closing(Cache(recordings)) as cache:
            self.checks = self._check(cache)
        if not self._timed and self.checks[0].recipe.stages:
            warn(
                'The table has no time, so the window counts each row as a second. Give --rate '
                'before the model goes on a robot.'
            )

    @property
    def _inputs(self) -> list[str]:
        return self.roles.inputs or self.choice.selectors()

    @property
    def _timed(self) -> bool:
        return all(survey.has_time for survey in self._surveys)

    @property
    def _scans(self) -> list[str]:
        scans = {offer.selector for offer in self.choice.offers if offer.is_scan}
        return [selector for selector in self._inputs if selector.lstrip('/') in scans]

    def _read(self, recordings: Sequence[Recording]) -> list[Rows]:
        roles, scans = self.roles, tuple(f'{scan}[' for scan in self._scans)
        wiring = Wiring(
            inputs=self._inputs,
            labels=[roles.label] if roles.label else [],
            targets=roles.targets,
            unread=list(filter(None, (roles.alarm_truth, roles.episode))),
            row_rate=self._row_rate,
            sector_count=lambda column: SCAN_SECTORS if column.startswith(scans) else 0,
        )
        offers = self.choice.offers
        width = sum(len(offer.columns) for offer in offers)
        count = offers[0].source.count if offers else 1
        share = min(MOST_ROWS, MOST_VALUES / max(width, 1)) / count
        unused = ('alarm_truth', 'options.episode')
        settings = {name: value for name, value, _ in self._reading_lines() if name not in unused}
        found, credit = [], 0.0
        for recording in recordings:
            kept = []
            for rows in read_rows(recording, wiring, settings, chunk=CHUNK_ROWS, warn=self._warn):
                credit += share * len(rows)
                if credit > 0:
                    kept.append(rows)
                    credit -= len(rows)
            found += [Rows.joined(kept)] if kept else []
        if not found:
            raise RobotLearningError(f'No row could be made of {listed(self._inputs)}.')
        columns = found[0].columns
        for rows in found:
            if odd := sorted(set(rows.columns) ^ set(columns)):
                raise RobotLearningError(f'Only some of the recordings have {listed(odd)}.')
        return [rows.select(columns) for rows in found]

    def _require_truths(self) -> None:
        roles, remedy = self.roles, '`robot-learning inspect` shows what the recordings hold.'
        if roles.label and not self._classes:
            raise RobotLearningError(f'No row has a label from {roles.label!r}. {remedy}')
        if self._classes > min(max(sum(map(len, self._rows)) / 5, 64), 1024):
            raise RobotLearningError(
                f'{roles.label!r} has {self._classes:,} different values, too many to be classes. '
                'Give a number with --target, or another label with --label.'
            )
        if roles.targets and not any(np.isfinite(rows.targets).any() for rows in self._rows):
            raise RobotLearningError(f'No row has a value for {listed(roles.targets)}. {remedy}')

    def _weed(self) -> None:
        """Leave out what only the rows expose. Inputs that the user chose are only warned of."""
        found, columns = suspects_in(self._rows), self._rows[0].columns
        flaws = {each.column: each.flaw for each in found if each.flaw}
        if not self.roles.inputs and len(flaws) < len(columns):
            self.choice.drop_columns(lambda offer, column: flaws.get(column.name, ''))
        gone = {name for listing in self.choice.left_out.values() for name in listing}
        self._rows = [rows.select([c for c in columns if c not in gone]) for rows in self._rows]
        doubted: dict[str, list[str]] = {}
        for column, doubt, flaw in found:
            # A lone sensor that tells the classes apart is only doing its job.
            if column not in gone and len(self._inputs) > 1:
                remedy = 'Leave it out, unless the robot really measures it.'
                doubted.setdefault(f'{doubt}. {remedy}', []).append(column)
            elif column in gone and flaw != CLOCK:
                doubted.setdefault(f'{doubt}. It is left out.', []).append(column)
        for text, own in doubted.items():
            self._warn(f'{own[0]} {text}' if len(own) == 1 else f'Each of {listed(own)} {text}')

    def _check(self, cache: Cache) -> list[Check]:
        roles, rate = self.roles, self._rate
        if roles.episode or not rate or not (roles.label or roles.targets):
            worth_trying = [Recipe()]
        elif roles.label:
            worth_trying = recipes.for_classes(self._rows, rate)
        else:
            worth_trying = recipes.for_numbers(self._rows, rate, timed=self._timed)
        config = self._config(worth_trying[0])
        recordings = cache.recordings_for(config)
        contents = contents_of(recordings, recordings[0].wiring, config.models[0])
        if not any(each.length for each in contents):
            raise RobotLearningError(f'No row is in an episode. Check {roles.episode!r}.')
        try:
            split = hold_out_ends(contents)
        except RobotLearningError as error:
            return [Check(worth_trying[0], Outcome(failure=str(error)))]
        self.held_out = split.description
        normal = min(size_of(split.taught), before_first_fault(contents))
        if rate and normal >= LEAST_ROWS_TO_ARM and not roles.episode:
            self._normal_seconds = float(math.ceil(normal / rate))
        return check_recipes(worth_trying, self._config, cache, split, len(self._rows[0].columns))

    def _config(self, recipe: Recipe) -> Config:
        return Config({name: value for name, value, _ in self.lines(recipe)})

    def lines(self, recipe: Recipe) -> list[Line]:
        lines = [*self._reading_lines(), *self._time_lines(recipe)]
        if self._classes > Options().max_classes:
            lines.append(('max_classes', self._classes, 'As many as the recordings have.'))
        return [*lines, *self._stage_lines(recipe), *self._model_lines()]

    def _reading_lines(self) -> list[Line]:
        roles = self.roles
        inputs = list(map(self._naming.name, self._inputs))
        targets = list(map(self._naming.name, roles.targets))
        others = ''.join(f' Or: {name}.' for name in roles.other_labels[:3])
        lines: list[Line] = [
            ('inputs', inputs, 'Each message or line of the first makes a row.'),
            ('label', roles.label, f'The class to learn.{others}'),
            ('targets', targets, 'The numbers to learn from the inputs.'),
            ('alarm_truth', roles.alarm_truth, 'Marks real faults, to score the alarms by.'),
            ('options.episode', roles.episode, 'Each run of one value gets one answer.'),
            ('options.sources', roles.sources, 'Where each name is read.'),
        ]
        if (hold := 1.5 * self.choice.longest_silence) > Options().max_age:
            lines.append(('max_age', float(math.ceil(hold)), 'Seconds to hold a slow input.'))
        return [line for line in lines if line[1]]

    def _time_lines(self, recipe: Recipe) -> list[Line]:
        lines: list[Line] = []
        if self._row_rate or (not self._timed and recipe.stages):
            lines.append(('options.row_rate', self._row_rate or 1.0, 'Rows a second, in a table.'))
        units = {survey.time_unit for survey in self._surveys}
        if len(units) == 1 and units != {'auto'}:
            lines.append(('options.time_unit', units.pop(), 'A guess at the unit of the times.'))
        return lines

    def _stage_lines(self, recipe: Recipe) -> list[Line]:
        stages: list[Line] = [(name, own, '') for name, own in recipe.stages.items()]
        if self._scans:
            globs = [f'{self._naming.name(scan)}[*]' for scan in self._scans]
            reason = 'The nearest return in each part of a scan, whatever its number of beams.'
            stages.insert(0, ('sectors', {'columns': globs, 'count': SCAN_SECTORS}, reason))
        if not stages:
            return []
        features: Line = ('features', [name for name, _, _ in stages], recipe.reason)
        return [features, *(line for line in stages if line[1])]

    def _model_lines(self) -> list[Line]:
        reason = 'Pools several learners, each weighted by how it does on data it has not seen.'
        if self.roles.label and self.roles.targets:
            return [
                ('models', ['auto', 'numbers'], reason),
                ('numbers', {'type': 'auto', 'task': 'regress'}, 'A second one, for the targets.'),
            ]
        if self.roles.label or self.roles.targets:
            return [('models', ['auto'], reason)]
        reason = 'With no label or target, it learns what is normal and raises an alarm.'
        lines: list[Line] = [('models', ['fault_detector'], reason)]
        if self._normal_seconds:
            reason = 'Seconds of learning before it arms. It should have met all that is normal.'
            lines.append(('fault_detector', {'alarm_after': self._normal_seconds}, reason))
        return lines


def _rate(rows: Rows) -> float:
    """Return the rows a second, outside the gaps, or 0 if their time stands still."""
    steps = np.diff(rows.seconds)
    if not steps.any():
        return 0.0
    longest = 5 * np.quantile(steps[steps > 0], 0.95)
    return float(1 / steps[steps <= longest].mean())


def _why_nothing(survey: Survey) -> str:
    used = [stream for stream in survey.streams if stream.timing.count]
    if not used:
        return f'{survey.path} has no messages. Check that the topics were being published.'
    problems = [s.problem for s in used if s.problem and not names.PLUMBING_TYPE.match(s.type)]
    held = listed([f'{stream.name} ({stream.type})' for stream in used if stream.type])
    remedy = problems[0] if problems else 'Find inputs with `inspect`, and give them with --input.'
    parts = [f'{survey.path} has no sensor values that change.', held and f'It holds {held}.']
    return ' '.join([*filter(None, parts), remedy])
