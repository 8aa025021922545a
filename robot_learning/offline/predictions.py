"""Write what the models answered, as a table or as a bag."""

import csv
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from robot_learning.answers.outputs import CLUSTER, LABEL, Output, Pace
from robot_learning.answers.sample import Sample
from robot_learning.config import Entry
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Prediction
from robot_learning.offline.labels import short_names
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.head import Head
from robot_learning.recordings.bags.output import BagOutput
from robot_learning.replacing import blamed_on, temporary_beside

DELIMITERS = {'.csv': ',', '.tsv': '\t'}
Writer = Callable[[Sample], None]
# A column's name, how to get its cell from a prediction, and its cell without one.
Column = tuple[str, Callable[[Prediction], Any], Any]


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
            columns += [
                (f'{output.name}.{name}', partial(_item, output, n), None) for n, name in names
            ]
        elif output.in_use:
            # A controller acts on the fallback of `mapped`. Other outputs only fall silent.
            silent = output.absent if output.name == 'mapped' else None
            columns.append((output.name, partial(_cell, output), silent))
    return columns


def _truth_names(pipeline: Pipeline) -> list[str]:
    config = pipeline.config
    labels = ['truth'] if len(config.labels) == 1 else [f'truth.{name}' for name in config.labels]
    faults = ['truth.fault'] if config.options.alarm_truth else []
    return [*labels, *(f'truth.{name}' for name in pipeline.target_columns), *faults]


def _line_writer(write_line: Callable[[list[Any]], object], replay: Replay) -> Writer:
    pipeline, options = replay.pipeline, replay.engine.options
    columns = list(map(_columns, pipeline.heads, pipeline.config.models))
    header = [f'{h.name}.{name}' for h, own in zip(pipeline.heads, columns) for name, _, _ in own]
    header += [*_truth_names(pipeline), 'recording', *(['episode'] if options.episode else [])]
    write_line(['time', *header])
    silences = [[silent for _, _, silent in own] for own in columns]
    names = short_names([recording.path for recording in replay.recordings])
    cells = {each.path: as_text_cell(name) for each, name in zip(replay.recordings, names)}
    no_targets = [None] * len(pipeline.target_columns)

    def write(sample: Sample) -> None:
        line: list[Any] = [int(sample.time) if sample.time % 1 == 0 else sample.time]
        for own, silent, prediction in zip(columns, silences, sample.predictions):
            line += silent if prediction is None else [cell(prediction) for _, cell, _ in own]
        line += [name and as_text_cell(name) for name in sample.last_labels]
        line += [None if math.isnan(value) else value for value in sample.targets] or no_targets
        if options.alarm_truth:
            line.append(None if sample.fault is None else int(sample.fault))
        line.append(cells[replay.playing.path])
        if options.episode:
            line.append(as_text_cell(sample.episode))
        write_line(line)

    return write


@contextmanager
def _table(path: Path, replay: Replay) -> Iterator[Writer]:
    # A replay that fails must not cost the user the results of the one before.
    with temporary_beside(path) as temporary:
        with temporary.open('w', newline='', encoding='utf-8', errors='surrogateescape') as file:
            writer = csv.writer(file, delimiter=DELIMITERS[path.suffix.lower()])
            yield _line_writer(writer.writerow, replay)
        temporary.replace(path)


def _topic_writer(bag: BagOutput, node: str, pipeline: Pipeline) -> Writer:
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
def _bag(path: Path, pipeline: Pipeline, node: str) -> Iterator[Writer]:
    with BagOutput(path) as bag:
        yield _topic_writer(bag, '/' + node.strip('/'), pipeline)


class PredictionWriter:
    """Writes a replay's samples to a table, or to a bag with the node's topics.

    If the disk fails it on the way, the replay goes on, and `finish` tells of that.
    """

    def __init__(self, path: Path, replay: Replay, node: str) -> None:
        if path.suffix and path.suffix.lower() not in DELIMITERS:
            raise RobotLearningError(
                f'--out {path}: end the name in .csv or .tsv for a table, or give a folder name '
                'without a dot for a bag.'
            )
        self._path, self._closing = path, ExitStack()
        self._failure: Exception | None = None
        opening = _table(path, replay) if path.suffix else _bag(path, replay.pipeline, node)
        with blamed_on(path):
            self._write = self._closing.enter_context(opening)
        replay.observers.append(self._add)

    def __enter__(self) -> 'PredictionWriter':
        return self

    def __exit__(self, *raised: Any) -> None:
        self._closing.__exit__(*raised)

    def _add(self, sample: Sample) -> None:
        if self._failure is None:
            try:
                self._write(sample)
            except (OSError, RobotLearningError) as error:
                self._failure = error

    def finish(self) -> None:
        try:
            with blamed_on(self._path), self._closing:
                if self._failure is not None:
                    raise self._failure
        except RobotLearningError:
            if not self._path.suffix:
                # The bag is this run's own and is not whole, and the model may need its room.
                shutil.rmtree(self._path, ignore_errors=True)
            raise
