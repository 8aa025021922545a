"""Write what the models answered, as a table or as a bag."""

import csv
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.sample import Samples
from robot_learning.errors import RobotLearningError
from robot_learning.offline.labels import short_names
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline
from robot_learning.recordings.bags.output import BagOutput
from robot_learning.replacing import blamed_on, temporary_beside

DELIMITERS = {'.csv': ',', '.tsv': '\t'}
Writer = Callable[[Samples], None]


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running a label as a formula. Numbers such as -1 stay as they are.

    >>> as_text_cell('=1+1'), as_text_cell('-1')
    ("'=1+1", '-1')
    """
    is_number = text[1:].replace('.', '', 1).isdecimal() and text[0] in '+-'
    return f"'{text}" if text.startswith(tuple('=+-@\t\r')) and not is_number else text


def _texts(column: Sequence[str | None]) -> list[str | None]:
    cells = {text: text and as_text_cell(text) for text in set(column)}
    return list(map(cells.__getitem__, column))


def _numbers(table: np.ndarray) -> list[list[float | None]]:
    """Return the columns of a table, with empty cells for NaN."""
    return np.where(np.isnan(table), np.array(None), table).T.tolist()


def _whole(column: Sequence[int | None]) -> list[int | None]:
    return [None if value is None else int(value) for value in column]


def _answer_columns(output: Output, answers: Answers, width: int) -> list[list[Any]]:
    column = answers[output.field]
    if output.per_name:
        blank = [math.nan] * width
        return _numbers(np.array([own or blank for own in column], float).reshape(len(column), -1))
    if output.name == 'mapped':
        # A controller acts on the fallback of `mapped`. Other outputs only fall silent.
        return [[output.absent if value is None else value for value in column]]
    return [column if output.kind is float else (_texts if output.kind is str else _whole)(column)]


def _truth_names(pipeline: Pipeline) -> list[str]:
    config = pipeline.config
    labels = ['truth'] if len(config.labels) == 1 else [f'truth.{name}' for name in config.labels]
    faults = ['truth.fault'] if config.options.alarm_truth else []
    return [*labels, *(f'truth.{name}' for name in pipeline.target_columns), *faults]


@contextmanager
def _table(path: Path, replay: Replay) -> Iterator[Writer]:
    pipeline, options = replay.pipeline, replay.engine.options
    # The number of a model, one of its outputs, and what each of that output's columns is for.
    outputs = [
        (number, output, head.model.answer_names if output.per_name else [''])
        for number, (head, entry) in enumerate(zip(pipeline.heads, pipeline.config.models))
        for output in entry.outputs
        if output.in_use
    ]
    header = [
        f'{options.models[number]}.{output.name}{name and "."}{name}'
        for number, output, names in outputs
        for name in names
    ]
    header += [*_truth_names(pipeline), 'recording', *(['episode'] if options.episode else [])]
    recordings = _texts(short_names([recording.path for recording in replay.recordings]))

    def write(samples: Samples) -> None:
        columns: list[Any] = [[int(t) if t % 1 == 0 else t for t in samples.time.tolist()]]
        for number, output, names in outputs:
            columns += _answer_columns(output, samples.answers[number], len(names))
        columns += map(_texts, zip(*(samples.last_labels or samples.labels)))
        columns += _numbers(samples.targets)
        if options.alarm_truth:
            columns.append(_whole(samples.fault or [None] * len(samples)))
        columns.append(repeat(recordings[replay.playing]))
        if options.episode:
            columns.append(_texts(samples.episode or ()))
        writer.writerows(zip(*columns))

    # A replay that fails must not cost the user the results of the one before.
    with temporary_beside(path) as temporary:
        with temporary.open('w', newline='', encoding='utf-8', errors='surrogateescape') as file:
            writer = csv.writer(file, delimiter=DELIMITERS[path.suffix.lower()])
            writer.writerow(['time', *header])
            yield write
        temporary.replace(path)


@contextmanager
def _bag(path: Path, pipeline: Pipeline, node: str) -> Iterator[Writer]:
    node = '/' + node.strip('/')
    models = [
        (f'{node}/{entry.name}', list(filter(_is_recorded, entry.outputs)))
        for entry in pipeline.config.models
    ]

    def write(samples: Samples) -> None:
        # A bag is in order of time, so it takes a sample at a time.
        by_model = [answers.predictions() for answers in samples.answers]
        for time, *predictions in zip(samples.time.tolist(), *by_model):
            for (topic, outputs), prediction in zip(models, predictions):
                if prediction is None:
                    continue
                bag.values(f'{topic}/prediction', time, *prediction.with_extras())
                for output in outputs:
                    if (value := output.read(prediction)) is not None:
                        writers[output.kind](f'{topic}/{output.name}', time, value)

    with BagOutput(path) as bag:
        writers: dict[type, Any] = {str: bag.text, int: bag.integer, bool: bag.flag}
        yield write


def _is_recorded(output: Output) -> bool:
    """The `prediction` topic holds the numbers."""
    return output.has_topic and output.kind is not float and output.pace is not Pace.EVENT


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

    def _add(self, samples: Samples) -> None:
        if self._failure is None:
            try:
                self._write(samples)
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
