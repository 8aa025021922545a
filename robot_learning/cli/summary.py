"""Scores and counts as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from robot_learning.text import printable


def _counts(counts: Mapping[str, int]) -> str:
    return ', '.join(f'{reason}: {count:,}' for reason, count in counts.items())


def _errors(scores: Mapping[str, Any]) -> str:
    return (
        f'RMSE {scores["rmse"]:.4g}; baselines: repeating the last value '
        f'{scores["baseline_repeat_last"]:.4g}, the mean {scores["baseline_mean"]:.4g}'
    )


def score_lines(scores: Mapping[str, Any]) -> Iterator[str]:
    """Describe one model's scores, each beside its baselines."""
    if 'accuracy' in scores:
        yield (
            f'accuracy {scores["accuracy"]:.1%} over {scores["scored"]:,} samples; baselines: '
            f'repeating the last label {scores["baseline_repeat_last"]:.1%}, '
            f'the most common class {scores["baseline_most_common"]:.1%}'
        )
        recalls = ', '.join(f'{name} {share:.0%}' for name, share in scores['recall'].items())
        yield f'mean recall {scores["balanced_accuracy"]:.1%} ({recalls})'
    elif 'rmse' in scores:
        yield f'{_errors(scores)} ({scores["scored"]:,} samples)'
        if len(scores['targets']) > 1:
            yield from (f'  {name}: {_errors(own)}' for name, own in scores['targets'].items())
    elif 'scored' in scores:
        yield 'not scored: no answer had a label or target'
    if 'clusters' in scores:
        yield f'samples in each cluster: {_counts(scores["clusters"])}'
    for key, wording in (
        ('alarms', 'alarms'),
        ('asks', 'requests for a label'),
        ('drifts', 'rises in the error'),
    ):
        if scores.get(key) or (key in scores and key != 'drifts'):
            yield f'{wording}: {scores[key]}'
    if scores.get('auroc') is not None:
        yield f'AUROC of novelty {scores["auroc"]:.3f}; baseline: chance 0.5'
    if 'alarms' in scores and 'faults' in scores:
        rate, delay = scores['false_alarms_per_hour'], scores['mean_detection_delay']
        yield (
            f'caught {scores["faults_caught"]} of {scores["faults"]} faults'
            + ('' if delay is None else f', after {delay:.2f} s on average')
            + ('' if rate is None else f'; {rate:.2f} false alarms an hour')
        )


def describe_run(summary: Mapping[str, Any], *, learning: bool) -> str:
    lines = [
        f'rows: {summary["rows_used"]:,} used, {summary["rows_skipped"]:,} skipped'
        + (f' ({_counts(summary["skipped"])})' if summary['skipped'] else ''),
        f'samples: {summary["samples"]:,} predicted, {summary["samples_learned"]:,} learned'
        + (f' (held back by {_counts(summary["not_learned"])})' if summary['not_learned'] else ''),
    ]
    if summary['samples_without_targets']:
        lines.append(f'samples whose targets never came: {summary["samples_without_targets"]:,}')
    if summary['input_drifts']:
        lines.append(f'drifts in the inputs: {summary["input_drifts"]}')
    for name, scores in summary['models'].items():
        kind = '' if scores['type'] == name else f' ({scores["type"]})'
        lines.append(f'{name}{kind}: {scores["answered"]:,} answers')
        lines += [f'  {line}' for line in score_lines(scores)]
    if learning and any(scores.get('scored') for scores in summary['models'].values()):
        lines.append(
            'Running scores flatter. Judge on an unseen recording, with --load and --frozen.'
        )
    return '\n'.join(map(printable, lines))
