"""Many steps at once, with exactly the results of single ones.

Most samples change nothing: they are answered and put in line. A run of those is handled as
columns. It ends with the sample that lets a model learn. One that is out of the ordinary takes a
single step.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning.answers.block import Answers
from robot_learning.answers.sample import Sample, Samples
from robot_learning.limits import LARGEST_VALUE
from robot_learning.pipeline.ranges import FAR
from robot_learning.pipeline.step import LARGEST_FEATURE, NEVER, Step
from robot_learning.pipeline.tally import GATE_CLOSED
from robot_learning.pipeline.taught import NO_NOTES, Labels, Notes, Taught

# A shorter run is quicker by single steps, and a longer one falls out of the processor's cache.
SHORTEST_RUN, LONGEST_RUN, RUN_VALUES = 4, 4096, 2**15
# Looking for a run in vain costs as much as a few single steps.
SINGLES_AFTER_A_MISS, SINGLE_TIMES = 8, 128
# The labels and the targets of some rows.
Truths = tuple[list[Labels], np.ndarray]


def step_rows(
    step: Step, rows: np.ndarray, times: list[float] | None, truths: Truths | None
) -> list[Answers]:
    """Return each model's answers for a program's rows. Without truths they are only answered."""
    parts: list[list[Answers]] = [[] for _ in step.trainer.heads]
    first = 0
    for seconds in stretches(step, times, len(rows)) if len(rows) else ():
        count, learns = len(seconds), truths is not None
        samples = form_samples(step, seconds, rows[first : first + count], None, to_learn=learns)
        answers = [Answers(count)] * len(parts)
        if samples is not None:
            if truths is not None:
                picked = first + samples.positions
                samples.labels = list(map(truths[0].__getitem__, picked.tolist()))
                samples.targets = truths[1][picked]
            step_samples(step, samples, conclude=learns)
            answers = [each.spread(samples.positions, count) for each in samples.answers]
        for own, each in zip(parts, answers):
            own.append(each)
        first += count
    return list(map(Answers.joined, parts))


def stretches(step: Step, times: list[float] | None, count: int) -> Iterator[np.ndarray]:
    """Give the times of each unbroken stretch of a program's rows, with any break in between."""
    clock = step.clock
    step.set_timed(times is not None)
    if times is None:
        first = 0.0 if clock.time == NEVER else clock.time + 1.0
        seconds = np.concatenate(([first], np.ones(count - 1))).cumsum()
        clock.time = seconds.item(-1)
        yield seconds
        return
    seconds, max_gap, first, at = np.array(times), step.options.max_gap, 0, 0
    while at < count:
        some = seconds[at : at + LONGEST_RUN]
        no_stamps = np.full(len(some), np.nan)
        if len(periods := clock.ordinary_periods(no_stamps, some, max_gap)) > 1:
            clock.pass_over(no_stamps, some[: len(periods)], periods)
            at += len(periods)
            continue
        for time in times[at : at + SINGLE_TIMES]:
            if interruption := clock.advance(None, time, max_gap):
                yield seconds[first:at]
                step.interrupt(interruption)
                first = at
            seconds[at], at = clock.time, at + 1
    yield seconds[first:]


def form_samples(
    step: Step,
    times: np.ndarray,
    rows: np.ndarray,
    gate_opened: np.ndarray | None,
    *,
    to_learn: bool = True,
) -> Samples | None:
    """Run an unbroken block of rows through the front. Its samples have no truths yet."""
    chain, positions = step.trainer.chain, np.arange(len(rows))
    if not len(rows):
        return None
    if whole := _all_within(rows, LARGEST_VALUE):
        step.given_at, dead_at = times.item(-1), np.full(len(rows), step.dead_at)
    else:
        dead_at = step.watch_inputs(times, rows)
        positions, rows = _repaired(step, rows)
    if not len(rows):
        return None
    step.last_row = rows[-1].copy()
    step.tally.rows += len(rows)
    start = times = times[positions]
    raws = None
    if chain.front:
        due, outputs, start = chain.push_many(times, rows, to_learn and step.learning)
        positions, times, raws, rows = positions[due], times[due], rows[due], outputs
    if not (count := len(rows)):
        return None
    complete = np.ones(count, dtype=bool)
    if (chain.front or not whole) and not _all_within(rows, LARGEST_FEATURE):
        rows = np.where(np.abs(rows) < LARGEST_FEATURE, rows, np.nan)
        complete = ~np.isnan(rows).any(axis=1)
    step.tally.samples += count

    interval = np.maximum(times - np.concatenate(([step.last_time], times[:-1])), 0.0)
    step.last_time = times.item(-1)
    opened = start if gate_opened is None else gate_opened[positions]
    flags = complete, opened <= start, np.isnan(opened), dead_at[positions] >= start
    labels: list[Labels] = [(None,) * step.label_count] * count
    targets = np.full((count, step.trainer.memory.targets.shape[1]), np.nan)
    return Samples(positions, times, start, interval, rows, *flags, labels, targets, raws=raws)


def _all_within(rows: np.ndarray, size: float) -> bool:
    return bool(dasum(rows.ravel()) < size)


def _repaired(step: Step, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the rows that can be used, and those rows."""
    rows, usable = given.copy(), (np.abs(given) < LARGEST_VALUE).all(axis=1)
    trainer, is_unfilled = step.trainer, step.options.fill == 'none'
    if is_unfilled and trainer.chain.temporal[:1] == trainer.chain.front[:1] != []:
        # Nothing ahead of a window repairs a row. Beside sound, one stale input spoils thousands.
        if any(head.model.accepts_missing for head in trainer.heads):
            return np.arange(len(rows)), np.where(np.abs(rows) < LARGEST_VALUE, rows, np.nan)
        if lost := int((~usable).sum()):
            step.tally.skipped['missing values'] += lost
        return np.flatnonzero(usable), rows[usable]
    for position in np.flatnonzero(~usable).tolist():
        if position and usable[position - 1]:
            step.last_row = rows[position - 1]
        if (row := step.repair(rows[position])) is not None:
            rows[position], usable[position] = row, True
    return np.flatnonzero(usable), rows[usable]


def step_samples(step: Step, samples: Samples, *, conclude: bool = True) -> None:
    """Answer each sample in turn, and perhaps conclude it. This fills in `answers`."""
    samples.labels = step.class_list.spelled_many(samples.labels)
    samples.last_labels = samples.last_labels and step.class_list.spelled_many(samples.last_labels)
    heads, parts = step.trainer.heads, []
    singly = any(head.needs_single_steps for head in heads)
    longest = max(min(LONGEST_RUN, RUN_VALUES // samples.rows.shape[1]), SHORTEST_RUN)
    singles: list[Sample] = []
    at = 0
    while at < len(samples):
        room = 0 if singly else _room(step, conclude, samples.gate_open.item(at))
        run = slice(at, min(at + room, at + longest, len(samples)))
        if searched := run.stop - at >= SHORTEST_RUN:
            run = slice(at, at + _ordinary(step, samples, run, conclude))
        if run.stop - at >= SHORTEST_RUN:
            parts += [_answers_of(singles)] if singles else []
            parts.append(_step_run(step, samples, run, conclude))
            at, singles = run.stop, []
            continue
        until = min(at + (SINGLES_AFTER_A_MISS if searched else 1), len(samples))
        for number in range(at, until):
            singles.append(step.answer_sample(samples.sample(number), conclude))
            if conclude:
                step.conclude(singles[-1])
        at = until
    parts += [_answers_of(singles)] if singles else []
    samples.answers = list(map(Answers.joined, zip(*parts)))


def _answers_of(samples: Sequence[Sample]) -> list[Answers]:
    return list(map(Answers.of, zip(*[sample.predictions for sample in samples])))


def _room(step: Step, conclude: bool, gate_open: bool) -> int:
    """Return at most how many samples can be answered before anything changes a model."""
    if conclude and step.trainer.busy:
        return 0
    if conclude and step.learning and gate_open:
        return step.trainer.inbox.room
    return LONGEST_RUN


def _ordinary(step: Step, samples: Samples, run: slice, conclude: bool) -> int:
    """Return how many samples from the start of a run are ordinary, and leave the models alone."""
    ranges, gates = step.trainer.ranges, samples.gate_open[run]
    counts = [
        _leading(samples.complete[run] & (gates == gates[0])),
        ranges.taught.leading_within(samples.rows[run], FAR),
    ]
    if conclude and step.learning and gates[0]:
        labels = samples.labels[run]
        counts += map(labels.index, set(labels) - step.class_list.admitted)
        counts.append(step.trainer.inbox.room_for(labels))
        if samples.targets.size:
            counts.append(_leading(~ranges.far_targets(samples.targets[run]).any(axis=1)))
    return min(counts)


def _leading(flags: Any) -> int:
    return len(flags) if flags.all() else int(flags.argmin())


def _step_run(step: Step, samples: Samples, run: slice, conclude: bool) -> list[Answers]:
    trainer, tally, rows = step.trainer, step.tally, samples.rows[run]
    views = trainer.chain.views_by_row(rows)
    answers = [head.answer(views[head.tap], samples.time[run]) for head in trainer.heads]
    for number in step.deciding:
        trainer.heads[number].decide_many(answers[number], samples.part(run), conclude=conclude)
    if not conclude:
        return answers

    labels, targets, intervals = samples.labels[run], samples.targets[run], samples.interval[run]
    listed, count = targets.tolist() if targets.size else [()] * len(rows), len(rows)
    step.scorekeeper.add_many(samples.time[run], intervals.tolist(), rows, labels, listed, answers)
    if step.learning and not samples.gate_open[run.start]:
        tally.not_learned[GATE_CLOSED] += count
    elif step.learning:
        if trainer.inbox.outlook:
            tally.not_learned[trainer.inbox.outlook] += count
        else:
            tally.learned += count
            tally.without_targets += step.wants_targets and int(np.isnan(targets).all(1).sum())
        taught = Taught.of(rows.copy(), labels, targets.copy())
        taught.raws = None if samples.raws is None else samples.raws[run]
        taught.intervals, taught.notes = intervals.tolist(), _notes_of(step, answers)
        if trainer.inbox.extend(taught):
            step.intake.screen()
        if trainer.busy:
            trainer.advance(learning=True)
    return answers


def _notes_of(step: Step, answers: list[Answers]) -> list[Notes]:
    notes = [NO_NOTES] * len(answers[0])
    for number in step.deciding:
        name = step.trainer.heads[number].name
        notes = [
            own if surprise is None else {**own, name: (surprise, None)}
            for own, surprise in zip(notes, answers[number]['surprise'])
        ]
    return notes
