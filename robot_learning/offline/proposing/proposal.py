"""Choose a config for recordings, with the reason for each setting."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from statistics import median
from typing import Any

from robot_learning.config import Config
from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.features.window import Window
from robot_learning.numerics.joints import find_joints
from robot_learning.offline.cache import Cache, CachedRecording
from robot_learning.offline.contents import contents_of
from robot_learning.offline.proposing.background import background_in
from robot_learning.offline.proposing.findings import FINGERPRINT, Findings
from robot_learning.offline.proposing.fingerprints import fingerprints_in
from robot_learning.offline.proposing.gate import gate_for
from robot_learning.offline.proposing.lines import (
    Line,
    model_lines,
    stage_lines,
    time_lines,
    with_fixed,
)
from robot_learning.offline.proposing.menu import Menu, has_joints
from robot_learning.offline.proposing.modes import SETTING, modes_recipe, settings_in, try_modes
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles
from robot_learning.offline.proposing.search import Check, Search
from robot_learning.offline.proposing.sound import MEL, WATCHED_SECONDS
from robot_learning.offline.replay import Progress
from robot_learning.offline.rows import Rows
from robot_learning.offline.sparing import groups_of
from robot_learning.offline.splitting import (
    LEAST_ROWS_TO_ARM,
    Split,
    before_first_fault,
    hold_out,
    size_of,
)
from robot_learning.offline.trial import Outcome
from robot_learning.recordings import Recording
from robot_learning.upkeep.label_check import LABEL_SELECTOR


class Proposal(Findings):
    """Tries recipes on what was found, and gives the config for each."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        given: Roles,
        fixed: Mapping[str, Any],
        *,
        has_labels_file: bool,
        warn: Callable[[str], None],
    ) -> None:
        super().__init__(recordings, given, fixed, has_labels_file=has_labels_file, warn=warn)
        given_backgrounds = [value for name, value in fixed.items() if name.endswith('.background')]
        self._background = next(iter(given_backgrounds), '')
        are_states = self.roles.episode or self.roles.modes or 'models' in fixed
        if self._timed and not (given_backgrounds or are_states):
            self._background = background_in(list(self._rows.values()), self._rate)
        self._gate, is_ungated = None, 'learn_when' in fixed or self._sound
        if not (self._background or self.roles.episode or self.roles.modes or self.roles.targets):
            self._gate = None if is_ungated else gate_for(list(self._rows.values()))
        if self._gate:
            self._fixed['options.signals'] = [*self._options.signals, self._gate.signal]
        self._rate = self._sound.rate if self._sound else self._rate
        # How long a fault detector is taught what is normal.
        self._normal_seconds = 0.0
        if self._gate:
            models = self.config(Recipe()).models
            unsteady = [each.name for each in models if each.settings.get('steady') is False]
            self._gate = self._gate._replace(unsteady=unsteady)

    def search(self, group: re.Pattern[str] | None, effort: float, progress: Progress) -> Search:
        with closing(Cache(self._recordings)) as cache:
            config = self.config(Recipe())
            recordings = cache.recordings_for(config)
            contents = contents_of(recordings, recordings[0].wiring, config.models[0])
            if not any(each.length for each in contents):
                raise RobotLearningError(f'No row is in an episode. Check {self.roles.episode!r}.')
            search = Search(
                self.config, cache, contents, group=group, effort=effort, progress=progress
            )
            if self.roles.modes:
                recipe = self._modes_recipe()
                search.checks.append(
                    try_modes(recipe, self.config(recipe), cache, effort, progress)
                )
                return search
            # A pattern that fits no name is a mistake, and not a lack of data.
            groups_of(contents, group)
            try:
                turns = hold_out(contents, group=group)
            except RobotLearningError as error:
                search.checks.append(Check(self._unsearched(), Outcome(failure=str(error))))
                return search
            normal = min(size_of(turns[0].taught), before_first_fault(contents))
            if self._rate and normal >= LEAST_ROWS_TO_ARM and not self.roles.episode:
                self._normal_seconds = float(math.ceil(normal / self._rate))
            search.run(
                turns[:1] if config.models[0].task == 'describe' else turns,
                lambda split: self._menu(split, recordings),
            )
        if not self._timed and search.checks[0].recipe.reach > 1:
            self._warn(
                'The table has no time, so the stages count each row as a second. Give --rate '
                'before the model goes on a robot.'
            )
        return search

    def _modes_recipe(self) -> Recipe:
        sample = list(self._rows.values())
        if not self.roles.inputs:
            codes = settings_in(sample)
            self._choice = self._choice.without(codes, SETTING)
            kept = [column for column in sample[0].columns if column not in codes]
            sample = [rows.select(kept) for rows in sample]
        recipe = modes_recipe(sample, self._rate, timed=self._timed)
        lines = [] if 'models' in self._fixed else list(recipe.lines)
        if not (self.roles.label or self.roles.unlabelled):
            reason = 'Names for the clusters come on this topic, or from a labels file.'
            lines.append(('label', LABEL_SELECTOR, reason))
        return replace(self._unsearched() if 'features' in self._fixed else recipe, lines=lines)

    def _menu(self, split: Split, recordings: Sequence[CachedRecording]) -> Menu | Recipe:
        roles, sound = self.roles, self._sound
        if not (roles.label or roles.targets) or 'features' in self._fixed:
            return self._unsearched()
        taught = list(self._rows.values()) if sound else self._taught_rows(split, recordings)
        if not taught:
            return self._unsearched()
        return Menu(
            taught,
            [] if roles.inputs else self._doubted(taught),
            self._fixed,
            # Without time, only labels that last show that the rows are in order.
            rate=self._rate if self._timed or roles.label else 0.0,
            room=median(last - first for part in split.held for first, last in part.ranges),
            episodic=bool(roles.episode),
            events=bool(self._background),
            sound=sound,
        )

    def _doubted(self, taught: Sequence[Rows]) -> list[str]:
        """Return the columns that have to earn their place."""
        if self._sound:
            return self._sound.others(self._choice.offers)
        doubted = fingerprints_in(taught)
        if self.roles.targets and has_joints(taught[0]):
            # Each motion has poses of its own, and the torques depend on them all the same.
            doubted = [name for name in doubted if not find_joints([name])]
        rest = self._choice.without(doubted, FINGERPRINT)
        return rest.left_out.get(FINGERPRINT, []) if rest.offers else []

    def _unsearched(self) -> Recipe:
        """Only sound needs a stage. Any other recipe just knows how long the user's window is."""
        if self._sound and 'features' not in self._fixed:
            # With no truth to choose by, take what any change of sound shows in.
            columns = next(iter(self._rows.values())).columns
            return self._sound.recipe(MEL, columns, 0 if self.roles.episode else WATCHED_SECONDS)
        for entry in self.config(Recipe()).features:
            if entry.kind is Window:
                reach, stride = (entry.settings[name] * self._rate for name in ('seconds', 'every'))
                return Recipe(reach=math.ceil(reach), stride=max(round(stride), 1))
        return Recipe()

    def config(self, recipe: Recipe) -> Config:
        return Config({name: value for name, value, _ in self.lines(recipe)})

    def lines(self, recipe: Recipe) -> list[Line]:
        row_rate = self._time['row_rate'] or float(not self._timed and recipe.reach > 1)
        scans = list(map(self._naming.name, self._scans))
        lines = [*self._reading_lines(recipe), *time_lines(self._surveys, row_rate)]
        if self._classes > Options().max_classes:
            lines.append(('max_classes', self._classes, 'As many as the recordings have.'))
        lines += [*(self._gate.lines if self._gate else ()), *stage_lines(recipe, scans)]
        if not any(name == 'models' for name, _, _ in recipe.lines):
            lines += self._model_lines()
        if self._background and 'models' not in self._fixed:
            reason = 'Every other class is an event, with one message on ~/auto/event for each.'
            lines.append(('auto', {'background': self._background}, reason))
        return with_fixed([*lines, *recipe.lines], self._fixed)

    def _model_lines(self) -> list[Line]:
        return model_lines(self.roles, 0.0 if 'models' in self._fixed else self._normal_seconds)
