"""Put the page together."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from robot_learning.offline.labels import short_names
from robot_learning.pipeline.head import Head
from robot_learning.report import honesty, markup, score_tables, timelines
from robot_learning.report.drawing import house_style
from robot_learning.report.feature_map import feature_map
from robot_learning.report.modes import modes_panel
from robot_learning.report.probing import Probe
from robot_learning.report.trace import Trace
from robot_learning.report.wrong_frames import HOLDS_PICTURES
from robot_learning.scores.headline import with_headline
from robot_learning.text import encoder_of, listed

MOST_INPUTS = 12
MOST_RECORDINGS = 12
TASKS = {'classify': 'learns classes', 'regress': 'learns numbers', 'describe': 'needs no truth'}


def render(trace: Trace, summary: dict[str, Any], title: str) -> str:
    """Return the page for a replay that has ended."""
    config, probe = trace.replay.engine.config, Probe(trace)
    parts = list(_overview(trace, summary))
    with house_style():
        for number, entry in enumerate(config.models):
            scores = with_headline(summary['models'][entry.name])
            kind = '' if entry.type_name == entry.name else f'{entry.type_name}; '
            about = f'{kind}{TASKS[scores["task"]]}; reads {entry.source}'
            parts += [
                f'<h2>{markup.text(entry.name)} <small>{markup.text(about)}</small></h2>',
                honesty.verdict(scores['forecast']) if 'forecast' in scores else '',
                markup.tiles(score_tables.headlines(scores)),
                markup.notice(scores['not_armed']) if 'not_armed' in scores else '',
                f'<div class="panels">{"".join(_panels(trace, probe, number, scores))}</div>',
            ]
    settings = [(name, json.dumps(v, ensure_ascii=False)) for name, v in config.values().items()]
    parts += [
        f'<h2>What was left out</h2><div class="panels">{_left_out(summary)}</div>',
        '<details><summary>All settings</summary>',
        markup.panel('Settings', markup.table(('name', 'value'), settings)),
        '</details>',
    ]
    return markup.document(title, '\n'.join(parts))


def _overview(trace: Trace, summary: dict[str, Any]) -> Iterator[str]:
    replay = trace.replay
    options = replay.engine.config.options
    names = listed(short_names([each.path for each in replay.recordings]), MOST_RECORDINGS)
    yield f'<p>{markup.text(names)}</p>'
    chain = ' → '.join([f'{len(replay.pipeline.columns):,} columns', *options.features])
    learned = f'{summary["samples_learned"]:,} learned' if replay.learning else 'frozen'
    warnings = summary['warnings']
    yield markup.tiles(
        [
            ('rows used', f'{summary["rows_used"]:,}', f'{summary["rows_skipped"]:,} skipped'),
            ('samples', f'{summary["samples"]:,}', learned),
            ('drifts in the inputs', f'{summary["input_drifts"]:,}', chain),
            ('warnings', f'{len(warnings):,}', 'listed last' if warnings else ''),
        ]
    )
    if any(each.count for each in trace.wrong_frames.values()):
        yield markup.notice(HOLDS_PICTURES)
    if taught := summary.get('holdout'):
        yield markup.notice(
            f'The models were taught {taught["samples_learned"]:,} samples. This page is about '
            f'{taught["description"]}, which they met frozen.'
        )
    if far := summary['far_inputs']:
        yield markup.notice(
            f'Some samples lay far from all that was taught, in {listed(list(far))}. '
            'Answers to those are guesses.'
        )
    if replay.learning and any(scores.get('scored') for scores in summary['models'].values()):
        yield markup.notice(
            'These are running scores, which flatter: each sample resembles the one just learned. '
            'Judge with --holdout, or on an unseen recording with --load and --frozen.'
        )


def _panels(trace: Trace, probe: Probe, number: int, scores: dict[str, Any]) -> Iterator[str]:
    if not scores['answered']:
        yield markup.panel('No answers', '', 'It has not been taught enough.', wide=True)
        return
    model = trace.models[number]
    if scores.get('scored'):
        title = 'Learning curve' if trace.replay.learning else 'Score over time'
        yield timelines.learning_curve(trace, model, scores, title)
    if 'forecast' in scores and len(scores['forecast']['recordings']) > 1:
        yield honesty.held_out_recordings(scores['forecast'])
    if 'confusion' in scores:
        yield score_tables.confusion_matrix(scores)
    if number in trace.wrong_frames:
        yield trace.wrong_frames[number].panel()
    if 'calibration' in scores:
        yield honesty.calibration(scores['calibration'])
    changes = scores.get('all_answers', {}).get('changes_per_minute')
    if changes is not None and 'events' not in scores:
        yield honesty.label_course(scores)
    if 'targets' in scores:
        yield score_tables.target_errors(scores)
    if scores.get('modes'):
        yield modes_panel(scores)
    if scores['task'] == 'regress':
        yield timelines.values_over_time(trace, number, scores)
    else:
        yield timelines.answers_over_time(trace, number)
    yield timelines.novelty(trace, model)
    for key, title in (('suspects', 'Columns behind the alarms'), ('named_faults', 'Faults named')):
        if key in scores:
            shown = dict(islice(scores[key].items(), MOST_INPUTS))
            yield markup.panel(title, markup.bars(shown, ','), 'Counted in samples.')
    # A health figure follows the stream, so single rows tell nothing about it.
    if probe.usable and not model.gives_health:
        yield feature_map(probe, model.head)
        # Which of an encoder's outputs matters most tells nobody anything.
        if not encoder_of(trace.replay.pipeline.columns):
            yield _inputs(probe, model.head, scores)
    if 'experts' in scores:
        yield honesty.experts(scores)


def _inputs(probe: Probe, head: Head, scores: dict[str, Any]) -> str:
    title, reliance = 'Inputs that matter most', probe.reliance(head)
    if not reliance:
        return markup.panel(title, '', 'No single input changes the answers.')
    if scores['task'] == 'regress':
        layout, effect = '.2f', 'How far the final answers move, in their own deviations,'
    elif scores['task'] == 'classify' or 'clusters' in scores:
        layout, effect = '.1%', 'The share of the final answers that change'
    else:
        layout, effect = '.2f', 'How far the final novelty moves'
    caption = (
        f"{effect} when one input is swapped for another sample's. This shows what the model "
        'leans on, rightly or not. Inputs that repeat one another can each look small.'
    )
    shown = dict(islice(reliance.items(), MOST_INPUTS))
    return markup.panel(title, markup.bars(shown, layout), caption)


def _left_out(summary: dict[str, Any]) -> str:
    counts = {f'rows skipped: {why}': count for why, count in summary['skipped'].items()}
    counts.update({f'samples not learned: {why}': n for why, n in summary['not_learned'].items()})
    counts['samples whose targets never came'] = summary['samples_without_targets']
    for name, scores in summary['models'].items():
        counts[f'samples that {name} could not answer'] = summary['samples'] - scores['answered']
        if 'scored' in scores:
            counts[f'answers of {name} without a truth'] = (
                scores['answered'] - with_headline(scores)['scored']
            )
    rows = [(what, f'{count:,}') for what, count in counts.items() if count]
    skipped = markup.table(('what, and why', 'count'), rows) if rows else '<p>Nothing.</p>'
    warnings = ''.join(map(markup.notice, summary['warnings'])) or '<p>None.</p>'
    panels = [markup.panel('Skipped', skipped), markup.panel('Warnings', warnings)]
    for title, unit, by_column in (
        ('Inputs far from what was taught', 'samples', summary['far_inputs']),
        ('Wild values, not learned', 'values', summary.get('holdout', summary)['wild_values']),
    ):
        if by_column:
            rows = [(column, f'{count:,}') for column, count in by_column.items()]
            panels.append(markup.panel(title, markup.table(('column', unit), rows)))
    return ''.join(panels)
