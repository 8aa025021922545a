"""The page about recordings: their signals over time, and a table of labels to rename."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from robot_learning.offline.labels_file import LabelledSpan
from robot_learning.offline.overview import Signals
from robot_learning.report import markup
from robot_learning.report.drawing import FAINT, FULL, INK, house_style, literal, palette, svg

MOST_DRAWN = 8
MOST_SIGNALS = 16


def render_signals(found: Sequence[Signals], table: str, description: str, title: str) -> str:
    """`table` is the proposed labels file, and `description` what `inspect` prints."""
    colours = palette(sorted({s.label for signals in found for s in signals.stretches}))
    link = f'data:text/csv;charset=utf-8,{quote(table, errors="replace")}'
    body = f'{markup.lines(table)}<a download="labels.csv" href="{link}">Save as labels.csv</a>'
    caption = (
        'Stretches with one name look alike in level and vibration, which may or may not be what '
        'you want told apart. Rename them, move their ends, delete those that you are unsure of, '
        'and give the file to init and replay with --labels.'
    )
    with house_style():
        panels = [_recording(signals, colours) for signals in found[:MOST_DRAWN]]
    if len(found) > MOST_DRAWN:
        panels.append(markup.notice(f'The first {MOST_DRAWN} of {len(found)} are drawn.'))
    panels += [
        markup.panel('Proposed labels', body, caption),
        markup.panel('What there is to select', markup.lines(description)),
    ]
    return markup.document(title, f'<div class="panels">{"".join(panels)}</div>')


def _recording(signals: Signals, colours: dict[str, str]) -> str:
    shown = np.unique(np.linspace(0, len(signals.columns) - 1, MOST_SIGNALS).round().astype(int))
    lanes = {'proposed': signals.stretches}
    if own := list(_own_labels(signals)):
        lanes['its own labels'] = own
    heights = [0.28] * len(lanes) + [0.62] * len(shown)
    figure = Figure(figsize=(FULL, 0.5 + sum(heights) + 0.1 * len(heights)))
    rows = figure.subplots(len(heights), sharex=True, gridspec_kw={'height_ratios': heights})
    for axes, (name, stretches) in zip(rows, lanes.items()):
        _lane(axes, name, stretches, colours, signals.length)
    lows, highs = np.array(signals.lows), np.array(signals.highs)
    for axes, index in zip(rows[len(lanes) :], shown):
        for stretch in signals.stretches:
            axes.axvspan(stretch.start, stretch.end, color=colours[stretch.label], alpha=0.1, lw=0)
        look = {'color': INK, 'linewidth': 0.5, 'rasterized': True}
        axes.fill_between(signals.seconds, lows[:, index], highs[:, index], **look)
        _name(axes, literal(signals.columns[index], 34))
        axes.yaxis.set_major_locator(MaxNLocator(2))
        axes.ticklabel_format(axis='y', useOffset=False)
    rows[-1].set(xlim=(0, signals.length or 1), xlabel="seconds from the recording's start")
    rows[-1].xaxis.set_major_locator(MaxNLocator(20))
    caption = ''
    if len(shown) < len(signals.columns):
        caption = f'{len(shown)} of {len(signals.columns):,} signals are drawn. All are compared.'
    return markup.panel(signals.name, markup.legend(colours) + svg(figure), caption, wide=True)


def _own_labels(signals: Signals) -> Iterator[LabelledSpan]:
    spans = zip(signals.labels, signals.seconds, [*signals.seconds[1:], signals.length])
    for label, run in groupby(spans, key=lambda span: span[0]):
        points = list(run)
        if label:
            yield LabelledSpan(signals.name, points[0][1], points[-1][2], label)


def _lane(
    axes: Any, name: str, stretches: Sequence[LabelledSpan], colours: dict[str, str], length: float
) -> None:
    for label in dict.fromkeys(stretch.label for stretch in stretches):
        spans = [(s.start, s.end - s.start) for s in stretches if s.label == label]
        axes.broken_barh(spans, (0, 1), facecolor=colours.get(label, FAINT), edgecolor='white')
        text, ink = literal(label), 'white' if label in colours else INK
        for start, width in spans:
            if width > 0.009 * len(text) * length:
                axes.text(start + width / 2, 0.45, text, color=ink, ha='center', va='center')
    axes.set(ylim=(0, 1), yticks=[])
    _name(axes, name)


def _name(axes: Any, name: str) -> None:
    axes.set_ylabel(name, rotation=0, ha='right', va='center')
