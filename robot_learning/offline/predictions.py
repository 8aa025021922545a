"""Write what the models answered, as a table or as a bag."""

import csv
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from robot_learning.drafts import drafting
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Alarming, Prediction
from robot_learning.models.clusterer import Clusterer
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.sample import Sample
from robot_learning.recordings.bags.output import BagOutput

DELIMITERS = {'.csv': ',', '.tsv': '\t'}
Column = tuple[str, Callable[[Prediction], Any]]


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running a label as a formula. Numbers such as -1 stay as they are.

    >>> as_text_cell('=1+1'), as_text_cell('-1')
    ("'=1+1", '-1')
    """
    is_number = text[1:].replace('.', '', 1).isdecimal() and text[0] in '+-'
    return f"'{text}" if text.startswith(tuple('=+-@\t\r')) and not is_number else text


def _number(field: str, index: int, prediction: Prediction) -> float | None:
    value = getattr(prediction, field)[index]
    return None if math.isnan(value) else value


def _columns(head: Head) -> list[Column]:
    model: Any = head.model
    columns: list[Column] = []
    if model.task == 'classify':
        columns += [
            ('label', lambda p: as_text_cell(p.label or '')),
            ('confidence', lambda p: p.confidence),
        ]
        return columns + [('ask', lambda p: int(p.asks))] * bool(model.ask_per_minute)
    if isinstance(model, Clusterer):
        columns.append(('cluster', lambda p: p.cluster))
    else:
        names = list(enumerate(model.answer_names))
        columns += [(f'value.{name}', partial(_number, 'values', n)) for n, name in names]
        if getattr(model, 'solver', '') == 'rls':
            columns += [
                (f'deviation.{name}', partial(_number, 'deviations', n)) for n, name in names
            ]
    alarms = isinstance(model, Alarming) and model.alarm
    if alarms or model.task == 'describe':
        columns.append(('novelty', lambda p: p.novelty))
    if alarms:
        columns.append(('alarm', lambda p: None if p.alarm is None else int(p.alarm)))
    return columns


@contextmanager
def _table(path: Path, pipeline: Pipeline) -> Iterator[Callable[[Sample], None]]:
    columns = [_columns(head) for head in pipeline.heads]
    header = [f'{h.name}.{name}' for h, own in zip(pipeline.heads, columns) for name, _ in own]

    def write(sample: Sample) -> None:
        row: list[Any] = [int(sample.time) if sample.time % 1 == 0 else sample.time]
        for own, prediction in zip(columns, sample.predictions):
            row += (
                [None] * len(own) if prediction is None else [cell(prediction) for _, cell in own]
            )
        writer.writerow(row)

    # A replay that fails must not cost the user the results of the one before.
    try:
        with drafting(path) as draft:
            with draft.open('w', newline='', encoding='utf-8') as file:
                writer = csv.writer(file, delimiter=DELIMITERS[path.suffix.lower()])
                writer.writerow(['time', *header])
                yield write
            draft.replace(path)
    except OSError as error:
        raise RobotLearningError(f'Cannot write {path}: {error.strerror}.') from error


def _write_topics(bag: BagOutput, node: str, pipeline: Pipeline, sample: Sample) -> None:
    for head, prediction in zip(pipeline.heads, sample.predictions):
        if prediction is None:
            continue
        topic = f'{node}/{head.name}'
        bag.values(f'{topic}/prediction', sample.time, *prediction.with_extras())
        if prediction.label is not None:
            bag.text(f'{topic}/label', sample.time, prediction.label)
        if prediction.cluster is not None:
            bag.integer(f'{topic}/cluster', sample.time, prediction.cluster)
        if prediction.alarm is not None:
            bag.flag(f'{topic}/alarm', sample.time, prediction.alarm)


@contextmanager
def writing(path: Path, pipeline: Pipeline, node: str) -> Iterator[Callable[[Sample], None]]:
    """Give the function that writes a sample: to a table, or to a bag with the node's topics."""
    if path.suffix.lower() in DELIMITERS:
        with _table(path, pipeline) as write:
            yield write
    elif path.suffix:
        raise RobotLearningError(
            f'--out {path}: end the name in .csv or .tsv for a table, or give a folder name '
            'without a dot for a bag.'
        )
    else:
        with BagOutput(path) as bag:
            yield partial(_write_topics, bag, '/' + node.strip('/'), pipeline)
