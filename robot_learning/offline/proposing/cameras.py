"""Proposals for recordings with pictures: a camera alone, the numbers alone, or both."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.offline.excerpts import Derived
from robot_learning.offline.pictures import ProgressBar, encode_ahead
from robot_learning.offline.proposing.proposal import Line, Proposal
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles
from robot_learning.offline.proposing.search import Search, is_weak
from robot_learning.offline.rows import Rows
from robot_learning.pictures.mobilenet import WIDTH
from robot_learning.recordings import Recording
from robot_learning.recordings.survey import Survey
from robot_learning.stream.wiring import Sampling, Sight, Wiring
from robot_learning.text import listed
from robot_learning.upkeep.label_check import LABEL_SELECTOR

MOST_CAMERAS = 3
# Errors that differ by less than this share of the baseline's are a tie.
TIE = 0.02
UNUSED = 'pictures, which --input can name'
_TRANSPORT = re.compile(r'/compressed(Depth)?$')
_DEPTH = re.compile(r'16UC1|32FC1|depth', re.IGNORECASE)


class Tried(NamedTuple):
    proposal: Proposal
    search: Search
    title: str = ''

    @property
    def error(self) -> float:
        """As a share of the baseline's."""
        if (forecast := self.search.forecast) is None or not forecast.headline.baseline_error:
            return math.inf
        share = forecast.headline.error / forecast.headline.baseline_error
        return math.inf if math.isnan(share) else share

    @property
    def helps(self) -> bool:
        return self.search.forecast is not None and not is_weak(self.search.forecast.headline)


def propose(
    recordings: Sequence[Recording],
    given: Roles,
    fixed: Mapping[str, Any],
    *,
    has_labels_file: bool,
    warn: Callable[[str], None],
    group: re.Pattern[str] | None,
    effort: float,
    bar: ProgressBar,
) -> tuple[Proposal, Search]:
    recordings, options = list(map(_SurveyedOnce, recordings)), Options.from_dotted(fixed)

    def attempt(make: Callable[..., Proposal], inputs: Sequence[str], title: str = '') -> Tried:
        roles = replace(given, inputs=list(inputs))
        proposal = make(recordings, roles, fixed, has_labels_file=has_labels_file, warn=warn)
        with bar('search') as progress:
            return Tried(proposal, proposal.search(group, effort, progress), title)

    def look(inputs: Sequence[str], title: str = '', numbers: Tried | None = None) -> Tried:
        watched = [each for each in inputs if each.lstrip('/') in cameras]
        labels = [LABEL_SELECTOR] if has_labels_file else []
        encode_ahead(recordings, Wiring(watched, labels, sight=Sight.of(options)), bar)
        return attempt(partial(CameraProposal, cameras=watched, numbers=numbers), inputs, title)

    def each_alone() -> list[Tried]:
        """One camera that cannot be read must not cost the others."""
        found, errors = [], []
        for camera in _worth_trying(cameras):
            try:
                found.append(look([camera], camera))
            except RobotLearningError as error:
                errors.append(error)
        if not found:
            raise errors[0]
        for failure in errors:
            warn(str(failure))
        return found

    cameras = _cameras_in(recordings, options, given.inputs)
    plain = [each for each in given.inputs if each.lstrip('/') not in cameras]
    if not cameras or (given.inputs and plain == given.inputs):
        return attempt(Proposal, given.inputs)[:2]
    if given.inputs:
        # Only at their own rate are numbers worth a window.
        numbers = attempt(Proposal, plain) if given.inputs[0] in plain else None
        return look(given.inputs, numbers=numbers)[:2]
    try:
        numbers = attempt(Proposal, [], 'the numbers alone')
    except RobotLearningError:
        # If the fault is not that there are none, the camera meets it too.
        alone = each_alone()
        return _chosen(min(alone, key=lambda each: each.error), alone, cameras)
    if not (numbers.proposal.roles.label or numbers.proposal.roles.targets):
        numbers.proposal.leave_out(list(cameras), UNUSED)
        return numbers[:2]
    try:
        alone = each_alone()
        camera = min(alone, key=lambda each: each.error)
        inputs = numbers.proposal.choice_for(numbers.search.checks[0].recipe).selectors()
        both = look([*inputs, camera.title], 'both', numbers)
    except RobotLearningError as error:
        warn(f'{listed(list(cameras))} is left out. {error}')
        return numbers[:2]
    # In a tie, all that helps by itself is used, and nothing else.
    order = [numbers, camera, both]
    if camera.helps:
        order = [both, camera, numbers] if numbers.helps else [camera, both, numbers]
    least = min(each.error for each in order)
    best = next(each for each in order if each.error <= least + TIE)
    return _chosen(best, [numbers, *alone, both], cameras)


class CameraProposal(Proposal):
    """`numbers` is what was found for the other inputs alone, whose stages are kept."""

    def __init__(
        self, *arguments: Any, cameras: Sequence[str], numbers: Tried | None, **named: Any
    ) -> None:
        self._cameras, self._numbers = cameras, numbers
        super().__init__(*arguments, **named)

    def _read(self) -> dict[int, Rows]:
        """A picture file has nothing to join, and an engine for each would take longest."""
        if self._timed:
            return super()._read()
        wiring = Wiring(self._inputs, list(filter(None, [self.roles.label])), sight=self._sight)
        if not (found := self._sample(self._row_of(each, wiring) for each in self._recordings)):
            raise RobotLearningError('None of the pictures could be read.')
        return found

    def _row_of(self, recording: Recording, wiring: Wiring) -> Iterator[Rows]:
        for block in recording.blocks(wiring):
            for warning in block.warnings:
                self._warn(warning)
            if len(block) and block.leading:
                names = [own.values for key, own in block.messages.items() if key.role.is_text]
                row = np.zeros(1), block.rows.values, np.empty((1, 0))
                yield Rows(
                    list(block.leading.columns), [], *row, [*names, np.array([''], object)][0]
                )

    def _weed(self) -> None:
        """No output of an encoder is a clock, or any of a user's business."""

    def _menu(self, *_: Any) -> Recipe:
        recipe = self._unsearched()
        if self._numbers and 'features' not in self._fixed:
            recipe = self._numbers.search.checks[0].recipe
            columns = self._numbers.proposal.config(recipe).options.inputs
            globs = list(dict.fromkeys(re.sub(r'([.[]).*|$', r'\1*', c, count=1) for c in columns))
            stages = {name: {**own, 'columns': globs} for name, own in recipe.stages.items()}
            recipe = replace(recipe, stages=stages, without=())
        elif self.roles.episode and 'features' not in self._fixed:
            reason = 'A picture has so many numbers that more parts would add too many.'
            recipe = Recipe(reason=reason, stages={'episode': {'parts': 1}}, width=6 * WIDTH)
        return replace(recipe, width=recipe.width + WIDTH * len(self._cameras))

    def _model_lines(self) -> list[Line]:
        roles, is_alone = self.roles, len(self._inputs) == len(self._cameras)
        wants_auto = any(name.startswith('auto.') for name in self._fixed) or self._background
        if not roles.label or roles.targets or roles.episode or wants_auto or not is_alone:
            return super()._model_lines()
        if 'models' in self._fixed:
            return [('models', [], '')]
        reason = 'One covariance for all classes, which a few pictures are enough for.'
        return [('models', ['bayes'], reason), ('bayes', {'shrinkage': 1.0}, '')]


class _SurveyedOnce(Derived):
    _survey: Survey | None = None

    def survey(self, wiring: Wiring | None = None) -> Survey:
        self._survey = self._survey or self.recording.survey(wiring)
        return self._survey


def _cameras_in(
    recordings: Sequence[Recording], options: Options, inputs: Sequence[str]
) -> dict[str, str]:
    """Return the picture topics that all recordings have, each with its kind of picture."""
    time = {name: getattr(options, name) for name in ('time_column', 'time_unit', 'row_rate')}
    asked = Wiring(inputs[:1], sampling=Sampling.of(options), **time)
    surveys = [each.survey(asked) for each in recordings]
    found = [
        {own.selector: own.picture for s in survey.streams for own in s.selections if own.picture}
        for survey in surveys
    ]
    cameras = {name: kind for name, kind in found[0].items() if all(name in own for own in found)}
    if cameras and inputs and not surveys[0].has_time:
        # A file goes by any name.
        return {inputs[0].lstrip('/'): ''}
    return cameras


def _worth_trying(cameras: Mapping[str, str]) -> list[str]:
    """Colour comes before depth, and a compressed copy of another topic is left out."""
    own = [
        name
        for name in cameras
        if not _TRANSPORT.search(name) or _TRANSPORT.sub('', name) not in cameras
    ]
    return sorted(own, key=lambda name: bool(_DEPTH.search(cameras[name])))[:MOST_CAMERAS]


def _chosen(
    best: Tried, tried: Sequence[Tried], cameras: Mapping[str, str]
) -> tuple[Proposal, Search]:
    proposal = best.proposal
    scores = [
        f'{own.title}: {own.search.forecast.headline}' for own in tried if own.search.forecast
    ]
    if len(scores) > 1:
        proposal.why_inputs = (
            f'Chosen on the held-out data, which flatters it: {"; ".join(scores)}.'
        )
    if unused := [name for name in cameras if name not in proposal.roles.inputs]:
        proposal.leave_out(unused, UNUSED)
    return proposal, best.search
