"""One model's scores, each beside its baselines."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from robot_learning.report.markup import panel, table, text

MOST_CLASSES = 24
Scores = dict[str, Any]


def headlines(scores: Scores) -> Iterator[tuple[str, str, str]]:
    if 'events' in scores:
        yield from _event_headlines(scores)
    elif 'accuracy' in scores:
        last, commonest = scores['baseline_repeat_last'], scores['baseline_most_common']
        yield (
            'accuracy over all answers',
            f'{scores["accuracy"]:.1%}',
            f'baselines: last label {last:.1%}, commonest class {commonest:.1%}',
        )
        yield (
            'mean recall over all answers',
            f'{scores["balanced_accuracy"]:.1%}',
            f'baseline: always the same class {1 / len(scores["recall"]):.1%}',
        )
        if held := scores.get('held_by_gate'):
            yield 'behind the closed gate', f'{held:,}', 'samples, scored by the steady label'
        elif (within := scores['within_a_label']) and within['scored'] < scores['scored']:
            remark = f'{within["scored"]:,}, without the windows across a change'
            yield 'accuracy within a label', f'{within["accuracy"]:.1%}', remark
    if 'rmse' in scores:
        last, mean = scores['baseline_repeat_last'], scores['baseline_mean']
        yield 'RMSE', f'{scores["rmse"]:.4g}', f'baselines: last value {last:.4g}, mean {mean:.4g}'
    if 'normalised_mse' in scores:
        yield (
            'normalised error',
            f'{scores["normalised_mse"]:.3g}',
            'baseline: always the mean gives 1',
        )
    if 'within_two_deviations' in scores:
        share = scores['within_two_deviations']
        yield 'truths within 2 deviations', f'{share:.1%}', 'honest deviations give 95%'
    if scores.get('auroc') is not None:
        yield 'AUROC of novelty', f'{scores["auroc"]:.3f}', 'baseline: chance 0.5'
    if 'clusters' in scores:
        largest = max(scores['clusters'].values()) / scores['answered']
        yield 'clusters', str(len(scores['clusters'])), f'the largest took {largest:.0%}'
    if 'alarms' in scores:
        yield from _alarm_headlines(scores)
    scored = scores.get('scored')
    remark = f'{scored:,} scored' if scored else 'not scored: none had a label or target'
    yield 'answers', f'{scores["answered"]:,}', '' if scored is None else remark


def _event_headlines(scores: Scores) -> Iterator[tuple[str, str, str]]:
    if (rate := scores['false_events_per_hour']) is None:
        yield 'events', f'{scores["event_messages"]:,}', 'no label to check them by'
        return
    delay = scores['median_event_delay']
    remark = '' if delay is None else f'after a median of {delay:.2f} s'
    yield 'events caught', f'{scores["events_caught"]:,} of {scores["events"]:,}', remark
    yield 'false events', f'{scores["false_events"]:,}', f'{rate:.1f} an hour'


def _alarm_headlines(scores: Scores) -> Iterator[tuple[str, str, str]]:
    if 'faults' not in scores:
        yield 'alarms', f'{scores["alarms"]:,}', 'no truth to check them by'
        yield 'time in alarm', f'{scores["time_in_alarm"] or 0:.1%}', ''
        return
    yield 'alarms', f'{scores["alarms"]:,}', f'{scores["false_alarms"]:,} false'
    delay = scores['mean_detection_delay']
    remark = '' if delay is None else f'after {delay:.2f} s on average'
    yield 'faults caught', f'{scores["faults_caught"]} of {scores["faults"]}', remark
    if (share := scores['normal_time_in_alarm']) is not None:
        remark = f'{scores["false_alarms_per_hour"] or 0:.2f} false alarms an hour'
        yield 'normal time in alarm', f'{share:.1%}', remark


def confusion_matrix(scores: Scores) -> str:
    confusion = scores['confusion']
    totals = Counter({truth: sum(answers.values()) for truth, answers in confusion.items()})
    truths = sorted(name for name, _ in totals.most_common(MOST_CLASSES))
    others = sorted({answer for truth in truths for answer in confusion[truth]} - set(truths))
    columns = [(name, [name]) for name in truths]
    columns += [('(all others)', others)] if len(others) > 4 else [(n, [n]) for n in others]
    headings = ['', *(name for name, _ in columns), 'recall']
    lines = [''.join(f'<th>{text(heading)}</th>' for heading in headings)]
    for truth in truths:
        line = f'<th>{text(truth)}</th>'
        for _, answers in columns:
            count = sum(confusion[truth].get(answer, 0) for answer in answers)
            line += _cell(count, count / totals[truth], right=answers == [truth])
        lines.append(f'{line}<th>{scores["recall"][truth]:.0%}</th>')
    rows = ''.join(f'<tr>{line}</tr>' for line in lines)
    caption = 'Rows are the truth and columns the answers. Shading is the share of the row.'
    if len(totals) > len(truths):
        caption += f' These are the commonest {len(truths)} of {len(totals):,} classes.'
    body = f'<div class="scroll"><table class="matrix">{rows}</table></div>'
    return panel('Confusion matrix', body, caption, wide=len(columns) > 7)


def _cell(count: int, share: float, *, right: bool) -> str:
    colour = '31,111,181' if right else '209,55,63'
    ink = '#fff' if share > 0.6 else 'inherit' if count else '#b4bdc7'
    return f'<td style="background:rgba({colour},{share**0.7:.2f});color:{ink}">{count:,}</td>'


def target_errors(scores: Scores) -> str:
    keys = ('rmse', 'baseline_repeat_last', 'baseline_mean')
    rows = [(name, *(f'{own[key]:.4g}' for key in keys)) for name, own in scores['targets'].items()]
    body = table(('target', 'model', 'last value', 'mean'), rows)
    return panel('Error of each target', body, "RMSE in the target's units, beside two baselines.")
