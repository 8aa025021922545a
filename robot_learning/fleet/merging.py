"""Combine the models of several robots, without their recordings."""

from collections.abc import Mapping
from itertools import chain

from robot_learning.component import spelled_as
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.common_samples import Ancestry
from robot_learning.fleet.comparable import rates_differ, taught_rate, why_samples_differ
from robot_learning.fleet.exchange import Exchange
from robot_learning.fleet.pooling import Method, Part, pool
from robot_learning.models.faults.detector import FaultDetector
from robot_learning.numerics import spans
from robot_learning.pipeline import Pipeline
from robot_learning.saving.state import clone
from robot_learning.text import listed


def merge(robots: Mapping[str, Pipeline]) -> tuple[Pipeline, dict[str, str]]:
    """Return one pipeline that knows what all of them knew, and how each model was merged.

    The pipelines are given by a name for messages, and are left as they are. A sample that several
    have learned counts once.
    """
    (first_name, first), *rest = robots.items()
    for name, other in rest:
        _check(first, other, f'{name} cannot be merged with {first_name}')
    robots = _spelled_alike(robots)
    copies = {name: clone(pipeline) for name, pipeline in robots.items()}
    _agree_on_courses(list(copies.values()))
    parts = _parts(copies)
    if not parts:
        raise RobotLearningError('All that these models learned has been withdrawn since.')
    if len(parts) == 1:
        ((name, (merged, _)),) = parts.items()
        merged.configure(first.config)
        how = dict.fromkeys(first.config.options.models, f'as it is in {name}')
    else:
        merged, methods = pool(copies[first_name], list(parts.values()))
        how = {model: method.value for model, method in methods.items()}
    if len(parts) < len(copies) or not all(part.is_all_new for part in parts.values()):
        how = {model: f'{text}, counting common samples once' for model, text in how.items()}
    # It is no robot's backup, so loading it withdraws nothing from a fleet.
    merged.ledger.owner = ''
    how |= _merge_detectors(merged, list(robots.values()))
    for copy in copies.values():
        for key, edges in copy.ledger.had.items():
            for span in spans.pairs(edges):
                merged.ledger.receive(key, *span)
    return merged, how


def _spelled_alike(robots: Mapping[str, Pipeline]) -> dict[str, Pipeline]:
    """Write each class as the first model that has it does. One that has two ways keeps both."""
    find = next(iter(robots.values())).stream.class_list.find
    known: list[str] = []
    alike = dict(robots)
    for robot, pipeline in robots.items():
        for name in dict.fromkeys(chain(*pipeline.classes)):
            if (first := find(name, known)) not in chain(*alike[robot].classes):
                alike[robot] = clone(alike[robot])
                alike[robot].retire_class(name, first)
        known += chain(*alike[robot].classes)
    return alike


def _merge_detectors(merged: Pipeline, robots: list[Pipeline]) -> dict[str, str]:
    """A detector keeps its own teaching, of which the sample memory may show nothing."""
    how = {}
    for number, head in enumerate(merged.heads):
        if isinstance(head.model, FaultDetector):
            detector, *others = (clone(robot.heads[number].model) for robot in robots)
            assert isinstance(detector, FaultDetector)
            for other in others:
                assert isinstance(other, FaultDetector)
                detector.merge(other)
            head.replace_model(detector, 0.0)
            head.refresh()
            how[head.name] = Method.EXACT.value
    return how


def _check(first: Pipeline, other: Pipeline, refusal: str) -> None:
    reason = first.config.difference(other.config)
    for what, ours, theirs in (
        ('columns', first.columns, other.columns),
        ('target columns', first.target_columns, other.target_columns),
    ):
        if ours != [spelled_as(name, ours) for name in theirs] and not reason:
            odd = listed(sorted(set(ours) ^ set(theirs))) or 'their order'
            reason = f'the {what} differ in {odd}'
    reason = reason or why_samples_differ(first.config)
    rates = taught_rate(other.chain), taught_rate(first.chain)
    if rates_differ(*rates):
        reason = reason or f'they were taught at {rates[0]:.4g} Hz and {rates[1]:.4g} Hz'
    if not (first.samples_learned and other.samples_learned):
        reason = reason or 'one of them has learned nothing'
    if reason:
        raise RobotLearningError(f'{refusal}: {reason}.')


def _agree_on_courses(pipelines: list[Pipeline]) -> None:
    """What one has heard to be withdrawn or renamed is so for all, as in a fleet."""
    courses = [course for pipeline in pipelines for course in pipeline.ledger.courses.values()]
    for pipeline in pipelines:
        exchange = Exchange(pipeline)
        exchange.follow(courses)
        exchange.keep_out(pipelines[0].ledger.dropped)
        exchange.catch_up()


def _parts(pipelines: Mapping[str, Pipeline]) -> dict[str, Part]:
    """Return those that add anything, in their order. The largest keeps the common samples."""
    ancestries: list[Ancestry] = []
    parts = {}
    for name in sorted(pipelines, key=lambda name: -pipelines[name].samples_learned):
        ancestry = Ancestry(name, pipelines[name])
        parts[name] = Part(pipelines[name], ancestry.new_slots(ancestries))
        ancestries.append(ancestry)
    return {name: parts[name] for name in pipelines if parts[name].new.any()}
