"""Reads every column of a table, to say which hold what and how often."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from robot_learning import limits
from robot_learning.recordings.survey import Column, Selection, Stream, Survey
from robot_learning.recordings.tables.columns import TableColumns
from robot_learning.recordings.tables.kinds import Kind
from robot_learning.recordings.timing import Timing

_NAMES_A_SIGNAL = re.compile(
    r'(?i)_?(topic|signal|series|variable|channel|field|metric|key|tag|joint|sensor|name)(.?name)?'
)


def survey_table(table: TableColumns) -> Survey:
    file, names, times = table.file, table.names, table.times
    limits.require_within(len(names), limits.COLUMNS, f'Columns of {file.path}', 'Export fewer.')
    kinds = {i: Kind(file, i) for i, name in enumerate(names) if name and i not in times.columns}
    # In a sparse export each column has its own rate.
    timing, own_timings = Timing(), {i: Timing() for i in kinds if table.sparse}
    for seconds, lines in times.chunks(kinds, ()):
        timing.add(seconds)
        for kind in kinds.values():
            kind.add(lines)
        for i, own in own_timings.items():
            own.add(seconds[lines.filled(i)])

    streams: dict[tuple[int, float, float], Stream] = {}
    columns, uses = {i: kind.column for i, kind in kinds.items()}, Counter(names)
    for i, column in columns.items():
        own = own_timings.get(i, timing)
        stream = streams.setdefault((own.count, own.first, own.last), Stream('Columns', timing=own))
        problem = 'more than one column has this name' if uses[column.name] > 1 else ''
        stream.selections.append(Selection(column.name, [column], problem))
    for stream in streams.values():
        if table.sparse:
            levels = zip(*(each.selector.split('/') for each in stream.selections))
            shared = takewhile(lambda parts: len(set(parts)) == 1, levels)
            stream.name = '/'.join(parts[0] for parts in shared) or stream.name
        else:
            stream.problem = _long_form(table, list(columns.values()))
    survey = Survey(file.path, list(streams.values()), is_table=True, has_time=times.in_seconds)
    survey.warnings = times.warnings + [
        f'{n:,} skipped: {why}.' for why, n in times.skipped.items()
    ]
    if clock := times.clock:
        survey.time_columns = [names[i] for i in clock.parts]
        survey.time_unit = 'auto' if clock.unit == 'days' else clock.unit
    unused = (names[i] for i in times.columns if names[i] not in survey.time_columns)
    survey.left_out = file.left_out | dict.fromkeys(unused, 'a time that is too coarse')
    for i in times.columns:  # As in what pandas saves, the time needs no name.
        survey.left_out.pop(f'column{i + 1}', '')
    return survey


def _long_form(table: TableColumns, columns: Sequence[Column]) -> str:
    """Say so if each line has one signal, whose name is in a column."""
    has_value = any(column.name.casefold().strip('_') == 'value' for column in columns)
    for column in columns:
        is_named = _NAMES_A_SIGNAL.fullmatch(column.name) is not None
        takes_turns = column.has_few_values and column.runs > 0.9 * column.count
        is_signal = (is_named and has_value) or (takes_turns and (is_named or table.times.spreads))
        if table.times.clock and column.is_text and column.live and is_signal:
            return (
                f'Each line holds one signal, which {column.name!r} names. Give each its own '
                f'column, as pandas does with pivot_table(index=TIME, columns={column.name!r}). If '
                'runs take turns instead, sort the table by run.'
            )
    return ''
