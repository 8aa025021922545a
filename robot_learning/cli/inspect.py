"""`robot-learning inspect`."""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.output_file import write_whole
from robot_learning.cli.reading import Reading
from robot_learning.cli.summary import own_lines, score_lines
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.chain import names_after
from robot_learning.recordings import Recording
from robot_learning.recordings.pictures import describe_files, is_picture
from robot_learning.recordings.survey import Survey, describe
from robot_learning.saving import model_file
from robot_learning.stream.wiring import Wiring
from robot_learning.text import listed, printable

MOST_STAGE_COLUMNS = 400


def add_arguments(parser: ArgumentParser) -> None:
    add, path = parser.add_argument, common.user_path
    add('paths', type=path, nargs='+', metavar='MODEL|RECORDING', help='a model, bags or tables')
    add('--json', action='store_true', help='describe a model as JSON')
    add('--report', type=path, metavar='FILE.html', help='draw the signals, and propose labels')
    common.add_reading(parser)
    common.add_rate(parser)


def run(arguments: Namespace) -> None:
    path, *others = arguments.paths
    if not common.is_model(path):
        _inspect_recordings(arguments)
    elif others or arguments.report or arguments.labels:
        raise RobotLearningError(
            f'{path} is a model, so give it alone. `replay --report` draws how a model does.'
        )
    else:
        facts = _facts(path)
        lines = map(printable, _lines(path, facts))
        print(json.dumps(facts) if arguments.json else '\n'.join(lines))


def _inspect_recordings(arguments: Namespace) -> None:
    paths = arguments.paths
    recordings, labelled = Reading(arguments, paths, each_alone=True).for_roles()
    if arguments.json:
        raise RobotLearningError(f'--json is for models, and {paths[0]} is none. Leave it out.')
    if arguments.report:
        common.require_place_for_report(arguments.report)
        common.refuse_overwriting([arguments.report], [*paths, arguments.labels])
    surveys = [each.survey(Wiring([], row_rate=arguments.rate)) for each in recordings]
    pictures = [survey.path for survey in surveys if is_picture(survey.path)]
    parts = [describe(survey) for survey in surveys if not is_picture(survey.path)]
    text = '\n\n'.join([*parts, *describe_files(pictures)])
    if arguments.report:
        table = _write_report(arguments, recordings, surveys, text, labelled)
        lines = ['Stretches that look alike, to rename and save for --labels:', *table.splitlines()]
        text += '\n\n' + '\n'.join(map(printable, lines))
    print(text)


def _write_report(
    arguments: Namespace,
    recordings: Sequence[Recording],
    surveys: Sequence[Survey],
    text: str,
    labelled: bool,
) -> str:
    """Return the table of proposed labels that the page holds."""
    from robot_learning.offline.labels_file import as_table
    from robot_learning.offline.overview import overview
    from robot_learning.report.signals_page import render_signals

    found = overview(recordings, surveys, arguments.rate, has_labels_file=labelled)
    table = as_table(stretch for signals in found for stretch in signals.stretches)
    title = f'Signals of {listed([signals.name for signals in found], 3)}'
    write_whole(arguments.report, render_signals(found, table, text, title))
    return table


def _facts(path: Path) -> dict[str, Any]:
    pipeline = Pipeline.load(path)
    config = pipeline.config
    stages = {
        entry.name: {
            'type': entry.type_name,
            'ready': stage.ready,
            'outputs': len(names_after(stage)),
        }
        for entry, stage in zip(config.features, pipeline.chain.stages)
    }
    models = {}
    for entry, head in zip(config.models, pipeline.heads):
        own: dict[str, Any] = {'type': entry.type_name, 'task': head.model.task}
        own['input'] = entry.source
        if head.label is not None:
            own['classes'] = pipeline.class_counts(head.label)
        elif head.targets:
            own['targets'] = [pipeline.target_columns[index] for index in head.targets]
        models[entry.name] = {**own, 'scores': head.monitor.summary(), **head.summary()}
    return {
        'format_version': model_file.version_of(path),
        'samples_learned': pipeline.samples_learned,
        'samples_in_memory': pipeline.memory.size,
        'columns': pipeline.columns,
        'targets': pipeline.target_columns,
        'stages': stages,
        'models': models,
        'settings': config.values(),
        'stage_columns': dict(zip(stages, map(names_after, pipeline.chain.stages))),
    }


def _lines(path: Path, facts: dict[str, Any]) -> Iterator[str]:
    yield (
        f'{path}: a model of format {facts["format_version"]}; {facts["samples_learned"]:,} '
        f'samples learned, {facts["samples_in_memory"]:,} in memory'
    )
    for key in ('columns', 'targets'):
        if facts[key]:
            yield from ('', f'{key} ({len(facts[key]):,}):', *_wrapped(', '.join(facts[key]), '  '))
    if facts['stages']:
        yield from ('', 'stages:')
    for name, stage in facts['stages'].items():
        state = 'ready' if stage['ready'] else 'not ready: it needs more samples'
        yield f'  {_title(name, stage)}: {stage["outputs"]:,} columns, {state}'
        yield from _wrapped(listed(facts['stage_columns'][name], MOST_STAGE_COLUMNS), '    ')
    for name, model in facts['models'].items():
        yield from ('', f'model {_title(name, model)}, reading {model["input"]}:')
        if 'classes' in model:
            counts = ', '.join(f'{label} ({n:,})' for label, n in model['classes'].items())
            yield f'  classes: {counts or "none yet"}'
        if 'targets' in model:
            yield f'  targets: {", ".join(model["targets"])}'
        scores = score_lines(model['scores']) if model['scores'] else ['needs no truth: no score']
        yield from (f'  {line}' for line in (*scores, *own_lines(model)))
    if any(model['scores'].get('scored') for model in facts['models'].values()):
        yield from ('', 'These are running scores over the life of the model, which flatter.')
    yield from ('', 'settings:')
    settings = facts['settings'].items()
    yield from (f'  {name}: {json.dumps(value, ensure_ascii=False)}' for name, value in settings)


def _title(name: str, entry: dict[str, Any]) -> str:
    return name if entry['type'] == name else f'{name} ({entry["type"]})'


def _wrapped(text: str, indent: str) -> list[str]:
    lines = textwrap.wrap(printable(text), 96, break_long_words=False, break_on_hyphens=False)
    return [f'{indent}{line}' for line in lines]
