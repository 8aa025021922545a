"""Write what the models answered, as a table or as a bag."""

import csv
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from robot_learning.answers.outputs import CLUSTER, LABEL, Output, Pace
from robot_learning.answers.sample import Sample
from robot_learning.config import Entry
from robot_learning.drafts import drafting
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Prediction
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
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


def _cell(output: Output, prediction: Prediction) -> Any:
    value = output.read(prediction)
    if value is None or output.kind is float:
        return value
    return as_text_cell(value) if output.kind is str else int(value)


def _item(output: Output, index: int, prediction: Prediction) -> float | None:
    value = output.read(prediction)[index]
    return None if math.isnan(value) else value


def _columns(head: Head, entry: Entry) -> list[Column]:
    columns: list[Column] = []
    for output in entry.outputs:
        if output.in_use and output.per_name:
            names = enumerate(head.model.answer_names)
            columns += [(f'{output.name}.{name}', partial(_item, output, n)) for n, name in names]
        elif output.in_use:
            columns.append((output.name, partial(_cell, output)))
    return columns


@contextmanager
def _table(path: Path, pipeline: Pipeline) -> Iterator[Callable[[Sample], None]]:
    columns = list(map(_columns, pipeline.heads, pipeline.config.models))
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


def _topic_writer(bag: BagOutput, node: str, pipeline: Pipeline) -> Callable[[Sample], None]:
    writers: dict[type, Any] = {str: bag.text, int: bag.integer, bool: bag.flag}
    # A user's type can give a label or a cluster without declaring it.
    models = [
        (
            f'{node}/{entry.name}',
            list(filter(_is_recorded, dict.fromkeys([LABEL, CLUSTER, *entry.outputs]))),
        )
        for entry in pipeline.config.models
    ]

    def write(sample: Sample) -> None:
        for (topic, outputs), prediction in zip(models, sample.predictions):
            if prediction is None:
                continue
            bag.values(f'{topic}/prediction', sample.time, *prediction.with_extras())
            for output in outputs:
                if (value := output.read(prediction)) is not None:
                    writers[output.kind](f'{topic}/{output.name}', sample.time, value)

    return write


def _is_recorded(output: Output) -> bool:
    """The `prediction` topic holds the numbers."""
    return output.has_topic and output.kind is not float and output.pace is not Pace.EVENT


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
            yield _topic_writer(bag, '/' + node.strip('/'), pipeline)
