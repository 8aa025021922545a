"""What an operator should know about a fault detector."""

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

from robot_learning.models.faults.cycles import LEAST_CYCLES, WANTED_CYCLES, CycleReference
from robot_learning.models.faults.reference import Reference
from robot_learning.models.faults.taught_frames import LEAST_FRAMES, LEAST_ROWS, MOST_FAULTS
from robot_learning.models.faults.watch import Watch
from robot_learning.text import listed

if TYPE_CHECKING:
    from robot_learning.models.faults.detector import FaultDetector

WARNING_HEALTH = 0.8


def facts(reference: Reference | CycleReference, inputs: list[str]) -> dict[str, Any]:
    told: dict[str, Any] = {'glitched_frames': reference.glitches}
    told['taught_faults'] = reference.classifier.names if reference.classifier else []
    if isinstance(reference, CycleReference):
        drifting = compress(inputs, reference.shapes[0].drifting)
        return told | {'drifting_columns': sorted({name.rpartition(':')[0] for name in drifting})}
    told['regimes'] = len(reference.regimes.costs)
    told['drifting_columns'] = list(compress(inputs, reference.features.drifting))
    if unwatched := reference.unwatched:
        told['clock_columns'] = list(compress(inputs, unwatched.clocks))
        told['constant_columns'] = list(compress(inputs, unwatched.dead))
    if reference.arms:
        told['arm_joints'] = [inputs[column] for arm in reference.arms for column in arm.efforts]
    return told


def contradiction(label: str | None, time: float, suspect: str) -> str:
    return (
        f'an alarm from {suspect} came at {time:.1f} s under the label {label}, so that stretch '
        'was not learned. If it is normal, label it false_alarm or call ~/accept'
    )


def warnings(model: 'FaultDetector', watch: Watch, learning: bool) -> Iterator[str]:
    if not watch.framer.serves_rate:
        how = f'at another rate, {1 / watch.framer.period:.3g} Hz'
        how = 'too seldom, or with too many gaps' if watch.framer.starved else how
        taught = f'It was taught at {1 / model.timing.period:.3g} Hz'
        yield f'the alarm is not armed, and there is no answer: rows come {how}. {taught}'
    elif not model.has_limits:
        yield f'the alarm is not armed: {_why_no_limits(model, watch, learning)}'
    elif watch.health > WARNING_HEALTH and not (model.alarm and watch.lingers):
        yield f'health {watch.health:.2f} of the limit, from {watch.suspect}'
    if woken := [model.inputs[column] for column in watch.woken]:
        plan = 'are being learned' if learning else 'are not watched until learning is turned on'
        yield f'these columns never changed while it was taught, and {plan}: {listed(woken)}'
    if len(model.frames.faults) == MOST_FAULTS:
        yield f'it knows {MOST_FAULTS} faults, and will learn no other'


def _why_no_limits(model: 'FaultDetector', watch: Watch, learning: bool) -> str:
    if model.fixed and model.acceptance is None:
        return 'it is setting its limits'
    text = 'it is learning the accepted state' if model.fixed else _progress(model, learning)
    if watch.work.idle:
        sign = listed(watch.work.still_columns) or 'its accelerometer'
        text += (
            f'. The machine stands still, by {sign}, which does not count. If that is how it '
            'works, set `rests` to false'
        )
    elif watch.work.dead:
        text += f'. A sensor is dead: {listed(watch.work.dead_columns)} never change'
    if not model.fixed and (faults := list(model.frames.faults)):
        text += f'. The labels {listed(faults)} count as faults; `faults` chooses which do'
    return text


def _progress(model: 'FaultDetector', learning: bool) -> str:
    text = 'learning is off'
    if learning:
        text = (
            f'it has learned {model.normal_seconds:.0f} s of normal running, '
            f'and alarm_after is {model.alarm_after:g}'
        )
    if model.timing.of_cycles:
        needed = WANTED_CYCLES if learning else LEAST_CYCLES
        text += f'. It has {model.frames.normal.size} normal cycles, and needs {needed}'
    elif model.normal_rows < LEAST_ROWS:
        text += f'. It has {model.normal_rows} of the {LEAST_ROWS} normal rows that it needs'
    elif model.first_rows is None and model.frames.normal.size < LEAST_FRAMES:
        text += '. Too few of its normal rows came in unbroken stretches'
    return text
