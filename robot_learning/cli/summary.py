"""Scores and counts as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from robot_learning.offline.forecast import caveat_lines, forecast_lines
from robot_learning.pipeline.tally import SPIKE
from robot_learning.scores.headline import MEASURES, with_headline
from robot_learning.scores.modes import mode_lines
from robot_learning.text import listed, printable

MOST_COUNTS = 64
Scores = Mapping[str, Any]


def _counts(counts: Mapping[str, int]) -> str:
    return listed([f'{reason}: {count:,}' for reason, count in counts.items()], MOST_COUNTS)


def _held_back(tally: Scores) -> str:
    counts = {'wild values' if why == SPIKE else why: n for why, n in tally['not_learned'].items()}
    return f' (held back by {_counts(counts)})' if counts else ''


def _errors(scores: Scores) -> str:
    return (
        f'RMSE {scores["rmse"]:.4g}; baselines: repeating the last value '
        f'{scores["baseline_repeat_last"]:.4g}, the mean {scores["baseline_mean"]:.4g}'
    )


def score_lines(scores: Scores, *, brief: bool = False) -> Iterator[str]:
    """Describe one model's scores, each beside its baselines."""
    scores = with_headline(scores)
    if 'events' in scores:
        yield from _event_lines(scores)
    elif 'accuracy' in scores:
        yield from _class_lines(scores)
    elif 'rmse' in scores:
        yield from _number_lines(scores, brief=brief)
    elif 'scored' in scores:
        yield 'not scored: no answer had a label or target'
    yield from _alarm_lines(scores)
    if (share := scores.get('answered_share', 1)) < 1:
        measure = MEASURES['events' if 'events' in scores else scores['task']]
        yield f'the {measure.title} counts against the model the {1 - share:.1%} without an answer'
    if brief:
        return
    if 'events' not in scores:
        yield from _course_lines(scores)
    if 'clusters' in scores:
        yield f'samples in each cluster: {_counts(scores["clusters"])}'
    for key, title in (('cluster', 'the cluster'), ('steady_cluster', 'the steady cluster')):
        if (rate := scores.get(f'{key}_changes_per_minute')) is not None:
            yield f'{title} changes {rate:.3g} times a minute'
    if (named := scores.get('names', {})).get('scored'):
        yield f'the name is the label for {named["accuracy"]:.1%} of {named["scored"]:,} samples'
    if 'asks' in scores:
        yield f'requests for a label: {scores["asks"]}'
    if scores.get('drifts'):
        yield f'rises in the error: {scores["drifts"]}'


def _class_lines(scores: Scores) -> Iterator[str]:
    yield (
        f'accuracy {scores["accuracy"]:.1%} over {scores["scored"]:,} samples; baselines: '
        f'repeating the last label {scores["baseline_repeat_last"]:.1%}, '
        f'the most common class {scores["baseline_most_common"]:.1%}'
    )
    recalls = ', '.join(f'{name} {share:.0%}' for name, share in scores['recall'].items())
    over = ' over all answers' if 'all_answers' in scores else ''
    yield f'mean recall {scores["balanced_accuracy"]:.1%}{over} ({recalls})'
    within = scores['within_a_label']
    if held := scores.get('held_by_gate'):
        yield (
            f'{held:,} samples behind the closed gate are scored by the steady label, which holds '
            f'there; the label alone has accuracy {scores["all_answers"]["accuracy"]:.1%}'
        )
    elif within and within['scored'] < scores['scored']:
        yield (
            f'without the windows across a change of label: accuracy {within["accuracy"]:.1%} '
            f'of {within["scored"]:,}'
        )


def _event_lines(scores: Scores) -> Iterator[str]:
    yield from scores['event_notes']
    if (rate := scores['false_events_per_hour']) is None:
        yield f'events: {scores["event_messages"]:,}; not scored: no answer had a label'
        return
    caught = f'caught {scores["events_caught"]:,} of {scores["events"]:,} events'
    if (delay := scores['median_event_delay']) is not None:
        caught += f', after a median of {delay:.2f} s'
    yield f'{caught}; {scores["false_events"]:,} false, or {rate:.1f} an hour'
    if len(each := scores['events_by_class']) > 1:
        counts = [f'{name} {own["caught"]} of {own["events"]}' for name, own in each.items()]
        yield f'{listed(counts, MOST_COUNTS)}; given another class: {scores["events_misnamed"]:,}'


def _number_lines(scores: Scores, *, brief: bool) -> Iterator[str]:
    yield f'{_errors(scores)} ({scores["scored"]:,} samples)'
    if len(scores['targets']) > 1 and not brief:
        yield from (f'  {name}: {_errors(own)}' for name, own in scores['targets'].items())
    if 'normalised_mse' in scores:
        yield f'normalised error {scores["normalised_mse"]:.3g}; baseline: the mean gives 1'


def _course_lines(scores: Scores) -> Iterator[str]:
    if 'calibration' in scores:
        yield f'calibration error {scores["calibration"]["error"]:.3f}'
    if 'within_two_deviations' in scores:
        yield f'truths within 2 deviations: {scores["within_two_deviations"]:.1%}; honest is 95%'
    for key, title in (('all_answers', 'the label'), ('steady', 'the steady label')):
        own = scores.get(key, {})
        if own.get('changes_per_minute') is None:
            continue
        parts = [f'{title} changes {own["changes_per_minute"]:.1f} times a minute']
        if own.get('median_delay') is not None:
            followed = f'{own["true_changes_followed"]:,} of {own["true_changes"]:,} true changes'
            parts.append(f'follows {followed}, after a median of {own["median_delay"]:.2f} s')
        if key == 'steady' and 'accuracy' in own:
            parts.append(f'accuracy {own["accuracy"]:.1%} over all answers')
        yield '; '.join(parts)


def _alarm_lines(scores: Scores) -> Iterator[str]:
    if 'alarms' in scores:
        share = scores['time_in_alarm']
        yield f'alarms: {scores["alarms"]}' + (f', for {share:.1%} of the time' if share else '')
    if 'suspects' in scores:
        yield f'columns behind the alarms: {listed(list(scores["suspects"]))}'
    if 'named_faults' in scores:
        yield f'samples given the name of a fault: {_counts(scores["named_faults"])}'
    if 'not_armed' in scores:
        yield scores['not_armed']
    if scores.get('auroc') is not None:
        yield f'AUROC of novelty {scores["auroc"]:.3f}; baseline: chance 0.5'
    if 'alarms' in scores and 'faults' in scores:
        caught = f'caught {scores["faults_caught"]} of {scores["faults"]} faults'
        if (delay := scores['mean_detection_delay']) is not None:
            caught += f', after {delay:.2f} s on average'
        parts = [caught]
        if repeats := scores['repeated_alarms']:
            parts.append(f'{repeats:,} more alarms during faults that were caught already')
        if (rate := scores['false_alarms_per_hour']) is not None:
            parts.append(f'{rate:.2f} false alarms an hour')
        if (share := scores['normal_time_in_alarm']) is not None:
            parts.append(f'in alarm for {share:.1%} of normal time')
        yield '; '.join(parts)


def own_lines(facts: Scores) -> Iterator[str]:
    """Describe what a model tells about itself."""
    if 'armed' in facts:
        state = 'armed' if facts['armed'] else 'not armed'
        regimes = f'; regimes: {facts["regimes"]}' if 'regimes' in facts else ''
        yield f'{state}, after {facts["normal_seconds"]:,.0f} s of what is normal{regimes}'
    for key in ('taught_faults', 'drifting_columns', 'clock_columns', 'constant_columns'):
        if facts.get(key):
            yield f'{key.replace("_", " ")}: {listed(facts[key], MOST_COUNTS)}'
    yield from mode_lines(facts)
    if 'experts' in facts:
        weights = (f'{name} {share:.0%}' for name, share in facts['experts'].items())
        yield f'weights of the experts: {", ".join(weights)}'
    held = facts.get('held_out', {})
    if held.get('score') is not None:
        score = format(held['score'], '.1%' if held['measure'] == 'accuracy' else '.3g')
        yield (
            f'held-out {held["measure"].replace("_", " ")} {score}, by its own test on '
            f'{held["samples"]:,} of the samples that it was taught'
        )


def describe_run(summary: Scores, learning: bool) -> str:
    lines = [*_count_lines(summary)]
    for name, scores in summary['models'].items():
        kind = '' if scores['type'] == name else f' ({scores["type"]})'
        lines.append(f'{name}{kind}: {scores["answered"]:,} answers')
        lines += [f'  {line}' for line in _model_lines(scores)]
    if learning and any(scores.get('scored') for scores in summary['models'].values()):
        lines.append(
            'Running scores flatter. Judge with --holdout, or on an unseen recording with --load '
            'and --frozen.'
        )
    return '\n'.join(map(printable, lines))


def _model_lines(scores: Scores) -> Iterator[str]:
    if forecast := scores.get('forecast'):
        yield from forecast_lines(forecast)
        yield from caveat_lines(forecast)
        # The model's own test is on the recordings that it was taught, and reads higher.
        scores = {**scores, 'held_out': {}}
    yield from score_lines(scores)
    yield from own_lines(scores)


def _count_lines(summary: Scores) -> Iterator[str]:
    if taught := summary.get('holdout'):
        yield (
            f'taught {taught["samples_learned"]:,} samples{_held_back(taught)}. '
            f'What follows is {taught["description"]}, frozen.'
        )
    yield (
        f'rows: {summary["rows_used"]:,} used, {summary["rows_skipped"]:,} skipped'
        + (f' ({_counts(summary["skipped"])})' if summary['skipped'] else '')
    )
    yield (
        f'samples: {summary["samples"]:,} predicted, {summary["samples_learned"]:,} learned'
        + _held_back(summary)
    )
    if summary['samples_without_targets']:
        yield f'samples whose targets never came: {summary["samples_without_targets"]:,}'
    if summary['input_drifts']:
        yield f'drifts in the inputs: {summary["input_drifts"]}'
    if summary['far_inputs']:
        yield f'samples far from all that was taught, by input: {_counts(summary["far_inputs"])}'
    if wild := (taught or summary)['wild_values']:
        yield f'wild values that were not learned, by column: {_counts(wild)}'
