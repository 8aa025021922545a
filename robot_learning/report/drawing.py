"""The look of the figures, and how one becomes part of the page."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from robot_learning.text import printable

INK, MUTED, FAINT = '#1d2733', '#5d6b7a', '#b4bdc7'
MODEL, BASELINE, ALARM, FAULT = '#1f6fb5', '#d98a1f', '#d1373f', '#7a5cc2'
COLOURS = (
    *('#1f6fb5', '#e6932a', '#2a9d78', '#c9508f', '#7a5cc2', '#56b4e9'),
    *('#8c5a3c', '#a3b02e', '#d1373f', '#17616b', '#f0a3c4', '#3b3f8f'),
)
HALF, FULL = 5.6, 11.7
LONGEST_TICK = 22
STYLE = {
    'font.size': 9.5,
    'text.color': INK,
    'axes.edgecolor': FAINT,
    'axes.labelcolor': MUTED,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'axes.axisbelow': True,
    'xtick.color': MUTED,
    'ytick.color': MUTED,
    'grid.color': '#e9edf1',
    'lines.linewidth': 1.5,
    'figure.constrained_layout.use': True,
    # Text stays text, so the browser finds a font for any script.
    'svg.fonttype': 'none',
    # Ids are otherwise random.
    'svg.hashsalt': 'robot_learning',
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(['default', STYLE]), warnings.catch_warnings():
        warnings.filterwarnings('ignore', 'Glyph .* missing|Matplotlib currently does not support')
        yield


def new_axes(width: float, height: float) -> Any:
    return Figure(figsize=(width, height)).subplots()


def literal(name: object, longest: int = LONGEST_TICK) -> str:
    """Shorten a user's name, and keep matplotlib from reading it as a formula."""
    text = printable(str(name))
    if len(text) > longest:
        text = f'{text[: longest // 2 - 1]}…{text[-longest // 2 :]}'
    return text.replace('$', r'\$')


def palette(names: Iterable[Any]) -> dict[Any, str]:
    """Give colours to as many names as can be told apart."""
    return dict(zip(dict.fromkeys(names), COLOURS))


def svg(figure: Figure) -> str:
    file = io.StringIO()
    unsigned = dict.fromkeys(('Creator', 'Date', 'Format', 'Type'))
    figure.savefig(file, format='svg', dpi=150, metadata=unsigned)
    text = file.getvalue()
    # Every figure numbers its groups from 1, and ids must be unique in a page.
    text = re.sub(r'<g id="[^"]*"', '<g', text[text.index('<svg') :])
    return re.sub(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg role="img" \1>', text, count=1)
