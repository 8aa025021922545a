"""Reads every column of a table, to say which hold what and how often."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from robot_learning import limits
from robot_learning.recordings.survey import Column, Selection, Stream, Survey
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.columns import TableColumns
from robot_learning.recordings.timing import Timing


def survey_table(table: TableColumns) -> Survey:
    names = table.names
    limits.require_within(
        len(names), limits.COLUMNS, f'Columns of {table.file.path}', 'Export fewer columns.'
    )
    uses = Counter(names)
    columns = {
        i: Column(name, is_text=bool(table.text_in(i)))
        for i, name in enumerate(names)
        if name and i not in table.times.columns
    }
    skipped: Counter[str] = Counter()
    warnings = list(table.times.doubts)
    numeric = [i for i, column in columns.items() if not column.is_text]
    # In a sparse export each column has its own rate, and its text may begin late.
    watched = {i: Timing() for i in columns} if table.sparse else {}
    texts = {i: Column(names[i], is_text=True) for i in columns if table.sparse or i not in numeric}
    timing = Timing()
    chunks = table.times.chunks(numeric, columns.keys() - numeric, warnings, skipped)
    for times, lines in chunks:
        timing.add(times)
        for i in numeric:
            columns[i].add_numbers(table.file.numbers(lines, i)[0])
        for i, own in watched.items():
            own.add(times[lines.filled(i)])
        for i, column in texts.items():
            if not columns[i].count or columns[i].is_text:
                column.add_texts(map(cells.label, lines.texts(i)))

    streams: dict[tuple[int, float, float], Stream] = {}
    for i, column in columns.items():
        if i in texts and texts[i].count and not column.count:
            column = texts[i]
        own = watched.get(i, timing)
        stream = streams.setdefault((own.count, own.first, own.last), Stream('Columns', timing=own))
        problem = 'more than one column has this name' if uses[column.name] > 1 else ''
        stream.selections.append(Selection(column.name, [column], problem))
    if table.sparse:
        for stream in streams.values():
            stream.name = _shared_path([s.selector for s in stream.selections]) or stream.name
    warnings += [f'{n:,} skipped: {reason}.' for reason, n in skipped.items()]
    return Survey(
        table.file.path,
        list(streams.values()),
        is_table=True,
        warnings=warnings,
        has_time=table.times.in_seconds,
        time_columns=[names[i] for i in table.times.used_columns],
        time_unit=table.times.guessed_unit,
    )


def _shared_path(names: Sequence[str]) -> str:
    shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*(n.split('/') for n in names)))
    return '/'.join(parts[0] for parts in shared)
