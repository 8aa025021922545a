"""`robot-learning inspect`."""

import json
import os
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.summary import score_lines
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.chain import names_after
from robot_learning.recordings import open_recording, survey
from robot_learning.saving import model_file


def add_arguments(parser: ArgumentParser) -> None:
    add, path = parser.add_argument, common.user_path
    add('path', type=path, metavar='MODEL|RECORDING', help='a model file, a bag or a table')
    add('--msg-dir', type=path, metavar='FOLDER', help='.msg files of types that a bag lacks')
    add('--json', action='store_true', help='describe a model as JSON')


def run(arguments: Namespace) -> None:
    path = arguments.path
    if _meant_as_model(path):
        facts = _facts(path)
        lines = map(survey.printable, _lines(path, facts))
        print(json.dumps(facts) if arguments.json else '\n'.join(lines))
        return
    recording = open_recording(path, definitions=arguments.msg_dir)
    if arguments.json:
        raise RobotLearningError(f'--json is for models, and {path} is none. Leave it out.')
    print(survey.describe(recording.survey()))


def _meant_as_model(path: Path) -> bool:
    """Go by the name or the archive's first entry, which a file that was cut short still has."""
    if path.name.lower().endswith(('.npz', '.npz.bak')):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open('rb') as file:
        start = file.read(64)
    return start.startswith(b'PK') and b'format_version.npy' in start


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
        models[entry.name] = {**own, 'scores': head.monitor.summary()}
    return {
        'format_version': model_file.version_of(path),
        'samples_learned': pipeline.samples_learned,
        'samples_in_memory': pipeline.memory.size,
        'columns': pipeline.columns,
        'targets': pipeline.target_columns,
        'stages': stages,
        'models': models,
        'settings': config.values(),
    }


def _lines(path: Path, facts: dict[str, Any]) -> Iterator[str]:
    yield (
        f'{path}: a model of format {facts["format_version"]}; {facts["samples_learned"]:,} '
        f'samples learned, {facts["samples_in_memory"]:,} in memory'
    )
    for key in ('columns', 'targets'):
        if facts[key]:
            yield from ('', f'{key} ({len(facts[key]):,}):', *_wrapped(facts[key]))
    if facts['stages']:
        yield from ('', 'stages:')
    for name, stage in facts['stages'].items():
        state = 'ready' if stage['ready'] else 'not ready: it needs more samples'
        yield f'  {_title(name, stage)}: {stage["outputs"]:,} columns, {state}'
    for name, model in facts['models'].items():
        yield from ('', f'model {_title(name, model)}, reading {model["input"]}:')
        if 'classes' in model:
            counts = ', '.join(f'{label} ({n:,})' for label, n in model['classes'].items())
            yield f'  classes: {counts or "none yet"}'
        if 'targets' in model:
            yield f'  targets: {", ".join(model["targets"])}'
        scores = score_lines(model['scores']) if model['scores'] else ['needs no truth: no score']
        yield from (f'  {line}' for line in scores)
    if any(model['scores'].get('scored') for model in facts['models'].values()):
        yield from ('', 'These are running scores over the life of the model, which flatter.')
    yield from ('', 'settings:')
    settings = facts['settings'].items()
    yield from (f'  {name}: {json.dumps(value, ensure_ascii=False)}' for name, value in settings)


def _title(name: str, entry: dict[str, Any]) -> str:
    return name if entry['type'] == name else f'{name} ({entry["type"]})'


def _wrapped(names: list[str]) -> list[str]:
    text = survey.printable(', '.join(names))
    lines = textwrap.wrap(text, 98, break_long_words=False, break_on_hyphens=False)
    return [f'  {line}' for line in lines]
