"""Whether recordings hold something to learn themselves, which comes before their folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from robot_learning.config import Config
from robot_learning.config.options import Options
from robot_learning.offline.labels_taught_live import TaughtLive
from robot_learning.offline.proposing.offers import offers_of
from robot_learning.offline.proposing.roles import Roles, guess_roles
from robot_learning.recordings import Recording
from robot_learning.stream.selecting import wiring_for
from robot_learning.stream.wiring import Role, Wiring


def have_labels(config: Config, recordings: Sequence[Recording]) -> bool:
    wiring = replace(wiring_for(config, ()), episode='')
    return any(
        role is Role.LABEL and config.labels[0] in selectors
        for recording in recordings
        for role, selectors, _ in recording.outline(wiring).messages
    )


def time_wiring(settings: Mapping[str, Any]) -> Wiring:
    own = Options.from_dotted(settings)
    return Wiring([], time_column=own.time_column, time_unit=own.time_unit, row_rate=own.row_rate)


def have_truths(given: Roles, settings: Mapping[str, Any], recordings: Sequence[Recording]) -> bool:
    """A column that merely could be a label yields to the folders."""
    offers = offers_of([each.survey(time_wiring(settings)) for each in recordings])
    own, named = (guess_roles(given, offers, has_labels_file=flag) for flag in (False, True))
    is_taught = any(isinstance(each, TaughtLive) for each in recordings)
    return bool(is_taught or own.targets or own.alarm_truth or own.label == named.label)
