"""The panels that show one model through the run."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from robot_learning.report.drawing import (
    ALARM,
    BASELINE,
    FAINT,
    FAULT,
    FULL,
    HALF,
    MODEL,
    literal,
    new_axes,
    svg,
)
from robot_learning.report.markup import legend, panel
from robot_learning.report.trace import ModelTrace, Trace

CURVE_POINTS = 50
LEAST_SPANS_A_POINT = 5
MOST_LANES = 20
MOST_TARGETS = 6


def _over_time(axes: Any, trace: Trace, *, named: bool = True) -> None:
    axes.set_xlim(0, trace.played or 1)
    axes.grid(axis='y')
    for start in trace.starts[1:]:
        axes.axvline(start, color=FAINT, linewidth=0.8, linestyle=':', zorder=0)
    if named:
        unit = 'seconds played' if trace.has_fractions else 'seconds played, or rows without a time'
        parted = len(trace.starts) > 1
        axes.set_xlabel(f'{unit}; dotted lines part the recordings' if parted else unit)


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)


def _thinning(trace: Trace) -> str:
    if trace.share == 1:
        return 'Every sample is drawn.'
    return f'One sample in {1 / trace.share:,.0f} is drawn, chosen at random.'


def learning_curve(trace: Trace, model: ModelTrace, scores: dict[str, Any], title: str) -> str:
    ends = trace.ends
    firsts = np.arange(0, len(ends), max(len(ends) // CURVE_POINTS, LEAST_SPANS_A_POINT))
    sums = np.add.reduceat(model.scores.values, firsts)
    times = np.add.reduceat(ends, firsts) / np.diff([*firsts, len(ends)])
    axes = new_axes(HALF, 3.0)
    if model.head.label is not None:
        own, repeated, plain = _ratio(sums[:, 1:], sums[:, :1]).T
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        plain_name, caption = 'the commonest class so far', 'Accuracy in each stretch of the run.'
    else:
        targets = scores['targets']
        names = model.head.model.answer_names
        spreads = np.array([targets.get(name, {}).get('baseline_mean', 0.0) for name in names])
        if not spreads.any():
            return ''
        varying = sums.reshape(len(sums), -1, 3)[:, spreads > 0]
        errors = (varying[:, :, 1:] / spreads[spreads > 0, None] ** 2).sum(axis=1)
        own, repeated = _ratio(errors, varying[:, :, :1].sum(axis=1)).T
        plain = np.ones(len(sums))
        axes.set_yscale('log', nonpositive='mask')
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f'{value:g}'))
        plain_name = 'the mean, over the whole run'
        caption = "Squared error over each target's variance, averaged. Lower is better."
    axes.plot(times, plain, color=FAINT)
    axes.plot(times, repeated, color=BASELINE, linestyle='--', marker='.', markersize=2)
    axes.plot(times, own, color=MODEL, linewidth=2, marker='.', markersize=4)
    _over_time(axes, trace)
    key = legend({model.head.name: MODEL, 'repeating the last truth': BASELINE, plain_name: FAINT})
    caption += ' Each answer was given before its sample could be learned.'
    return panel(title, key + svg(axes.figure), caption)


def answers_over_time(trace: Trace, number: int) -> str:
    """Draw a lane for each class or cluster."""
    head, kept = trace.models[number].head, trace.kept
    label = head.label if head.model.task == 'classify' else None
    answers = [sample.answers[number] for sample in kept]
    truths = [None if label is None else sample.labels[label] for sample in kept]
    counts = Counter(name for name in (*truths, *answers) if name is not None)
    if not counts:
        return ''
    names = sorted(name for name, _ in counts.most_common(MOST_LANES))
    lanes = {name: lane for lane, name in enumerate(names)}
    ticks = [literal(name) for name in names]
    if len(counts) > len(names):
        ticks.append('(all others)')
    axes = new_axes(FULL, 0.9 + 0.24 * len(ticks))
    wrong = [a if t is not None and a != t else None for a, t in zip(answers, truths)]
    key = {}
    for meaning, values, colour, size, width in (
        ('truth', truths, '#d3dae2', 170, 3.0),
        ('answer', [a if w is None else None for a, w in zip(answers, wrong)], MODEL, 30, 1.0),
        ('wrong answer', wrong, ALARM, 30, 1.0),
    ):
        marks = [
            (s.played, lanes.get(v, len(lanes))) for s, v in zip(kept, values) if v is not None
        ]
        if marks:
            key[meaning] = colour
            axes.scatter(*zip(*marks), size, colour, marker='|', linewidths=width, rasterized=True)
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set_ylim(len(ticks) - 0.4, -0.6)
    _over_time(axes, trace)
    title = 'Answers against the truth' if 'truth' in key else 'Answers over time'
    title = 'Clusters over time' if label is None else title
    return panel(title, legend(key) + svg(axes.figure), _thinning(trace), wide=True)


def values_over_time(trace: Trace, number: int, scores: dict[str, Any]) -> str:
    head, kept = trace.models[number].head, trace.kept
    names = head.model.answer_names

    def error(index: int) -> float:
        own = scores.get('targets', {}).get(names[index])
        return own['rmse'] / own['baseline_mean'] if own and own['baseline_mean'] else 0.0

    shown = sorted(sorted(range(len(names)), key=error, reverse=True)[:MOST_TARGETS])
    if not shown:
        return ''
    figure, times = Figure(figsize=(FULL, 0.6 + 1.3 * len(shown))), [s.played for s in kept]
    for axes, index in zip(figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0], shown):
        truths = np.array([sample.targets[head.targets[index]] for sample in kept])
        values = [np.nan if (a := s.answers[number]) is None else a[index] for s in kept]
        axes.plot(times, truths, '.-', color=FAINT, linewidth=1, markersize=2, rasterized=True)
        axes.plot(times, values, '.', color=MODEL, markersize=2, rasterized=True)
        # A wild early answer must not flatten the rest.
        if np.isfinite(truths).any() and (room := (np.nanmax(truths) - np.nanmin(truths)) / 3):
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, np.nanmin(truths) - room), min(high, np.nanmax(truths) + room))
        axes.set_title(literal(names[index], 90), loc='left', fontsize=9.5, pad=2)
        _over_time(axes, trace, named=index == shown[-1])
    caption = f'{_thinning(trace)} Answers far outside the range of the truth are off the chart.'
    if len(shown) < len(names):
        which = 'worst' if scores.get('scored') else 'first'
        caption += f' These are the {which} {len(shown)} of {len(names)} targets.'
    if not scores.get('scored'):
        return panel('Answers over time', svg(figure), caption, wide=True)
    body = legend({'truth': FAINT, 'answer': MODEL}) + svg(figure)
    return panel('Answers against the truth', body, caption, wide=True)


def novelty(trace: Trace, model: ModelTrace) -> str:
    (count, total), (highest, alarms, faults) = model.novelty.values.T, model.peaks.values.T
    if not count.any():
        return ''
    axes, ends = new_axes(FULL, 2.3), trace.ends
    starts = np.concatenate(([0.0], ends[:-1]))
    highest = np.where(count > 0, highest, np.nan)
    axes.fill_between(ends, highest, step='pre', color='#cfe1f2', linewidth=0)
    axes.plot(ends, _ratio(total, count), color=MODEL, linewidth=1, drawstyle='steps-pre')
    key = {'mean': MODEL, 'highest': '#cfe1f2'}
    for name, on, height, colour in (
        ('alarm', alarms, 1.04, ALARM),
        ('fault', faults, 1.14, FAULT),
    ):
        if on.any():
            key[name] = colour
            spans = list(zip(starts[on > 0], (ends - starts)[on > 0]))
            axes.broken_barh(spans, (height, 0.06), color=colour, linewidth=0.6)
    axes.set(ylim=(0, 1.22), yticks=[0, 0.5, 1])
    _over_time(axes, trace)
    if model.gives_health:
        # Its novelty is health / (1 + health), which keeps a huge figure on the chart.
        marks = np.array([0, 0.5, 1, 2, 10])
        axes.set_yticks(marks / (1 + marks), [f'{mark:g}' for mark in marks])
        axes.axhline(0.5, color=ALARM, linewidth=0.8, linestyle='--')
        caption = 'How far the machine is from normal. The alarm starts when this stays above 1.'
        return panel('Health figure', legend(key) + svg(axes.figure), caption, wide=True)
    caption = 'The share of learned samples that were more typical. Normal data averages 0.5.'
    if not (model.head.alarm and model.head.alarm.enabled):
        caption += ' This model raises no alarms.'
    return panel('Novelty', legend(key) + svg(axes.figure), caption, wide=True)
