"""What an operator should know about a fault detector."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from robot_learning.models.faults.taught_frames import (
    LEAST_FRAMES,
    LEAST_ROWS,
    MOST_FAULTS,
    NORMAL_LABELS,
)
from robot_learning.models.faults.watch import Watch
from robot_learning.text import listed

if TYPE_CHECKING:
    from robot_learning.models.faults.detector import FaultDetector

WARNING_HEALTH = 0.8
RATE_RATIO = 1.5


def warnings(model: 'FaultDetector', watch: Watch, learning: bool) -> Iterator[str]:
    taught_rate = f'It was taught at {1 / model.timing.period:.3g} Hz'
    if not model.has_limits:
        yield f'the alarm is not armed: {_why_no_limits(model, learning)}'
    elif watch.framer.starved:
        yield f'the alarm is not armed: rows come too seldom, or with too many gaps. {taught_rate}'
    elif watch.health > WARNING_HEALTH and not (model.alarm and watch.lingers):
        yield f'health {watch.health:.2f} of the limit, from {watch.suspect}'
    if not 1 / RATE_RATIO < watch.framer.period / model.timing.period < RATE_RATIO:
        yield f'rows come at another rate, so its limits do not hold. {taught_rate}'
    if model.fixed and (watch.last_label or '').lower() in NORMAL_LABELS:
        yield f'any fault is learned as normal until the label {watch.last_label} ends'
    if len(model.frames.faults) == MOST_FAULTS:
        yield f'it knows {MOST_FAULTS} faults, and will learn no other'


def _why_no_limits(model: 'FaultDetector', learning: bool) -> str:
    if model.accepting:
        return 'it is learning the accepted state'
    if model.fixed:
        return 'it is setting its limits'
    text = 'learning is off'
    if learning:
        text = (
            f'it has learned {model.normal_seconds:.0f} s of normal running, '
            f'and alarm_after is {model.alarm_after:g}'
        )
    if model.normal_rows < LEAST_ROWS:
        text += f'. It has {model.normal_rows} of the {LEAST_ROWS} normal rows that it needs'
    elif model.first_rows is None and model.frames.normal.size < LEAST_FRAMES:
        text += '. Too few of its normal rows came in unbroken stretches'
    if faults := list(model.frames.faults):
        text += f'. The labels {listed(faults)} count as faults; `faults` chooses which do'
    return text
