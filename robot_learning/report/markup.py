"""Pieces of HTML. Every argument is plain text, and is escaped, unless it is named `body`."""

import html
from collections.abc import Iterable, Mapping, Sequence

from robot_learning.text import printable

CSS = """
body { margin: 0; background: #f3f5f8; color: #1d2733; font: 15px/1.45 system-ui, sans-serif }
main { max-width: 1180px; margin: auto; padding: 24px 20px 48px; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px }
h2 { margin: 30px 0 10px; font-size: 20px }
h2 small { margin-left: 6px; color: #5d6b7a; font-size: 14px; font-weight: 400 }
h3 { margin: 0 0 6px; font-size: 15px }
p { margin: 6px 0 0; color: #5d6b7a; font-size: 13px }
.notice { margin: 12px 0; padding: 8px 14px; border-left: 4px solid #d98a1f;
  background: #fff7e8; color: inherit; font-size: 14px }
.tiles { display: flex; flex-wrap: wrap; gap: 12px; margin: 12px 0 }
.tile, .panel { padding: 12px 16px; border: 1px solid #dfe4ea; border-radius: 8px;
  background: #fff; min-width: 0; break-inside: avoid }
.tile { flex: 1 1 170px; color: #5d6b7a; font-size: 13px }
.tile b { display: block; color: #1d2733; font-size: 25px; line-height: 1.25 }
.panels { display: grid; grid-template-columns: 1fr 1fr; gap: 12px; grid-auto-flow: dense }
.wide { grid-column: 1 / -1 }
@media (max-width: 800px) { .panels { grid-template-columns: 1fr } }
svg { display: block; width: 100% }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; font-size: 13px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px;
  border-radius: 3px }
.scroll { max-height: 560px; overflow: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px;
  font-variant-numeric: tabular-nums }
th, td { padding: 4px 8px; border-bottom: 1px solid #eef1f4; text-align: right }
th { color: #5d6b7a; font-weight: 500; overflow-wrap: normal }
td { white-space: nowrap }
tr > :first-child { text-align: left; white-space: normal }
.matrix td { min-width: 44px; padding: 12px 4px; border: 2px solid #fff;
  text-align: center }
.matrix tr:first-child th { padding: 4px; text-align: center }
.bars td:nth-child(2) { width: 35% }
.bars i { display: block; height: 10px; border-radius: 2px; background: #1f6fb5 }
pre { margin: 0 0 6px; font-size: 12px }
summary { margin-top: 24px; cursor: pointer }
"""


def text(value: object) -> str:
    return html.escape(printable(str(value)))


def document(title: str, body: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{text(title)}</title><style>{CSS}</style></head>\n'
        f'<body><main><h1>{text(title)}</h1>\n{body}\n</main></body></html>\n'
    )


def notice(words: str) -> str:
    return f'<p class="notice">{text(words)}</p>'


def lines(words: str) -> str:
    return '<pre class="scroll">' + '\n'.join(map(text, words.split('\n'))) + '</pre>'


def tiles(figures: Iterable[tuple[str, str, str]]) -> str:
    """Show a title, a large value and a remark for each figure."""
    each = (f'<div class="tile">{text(a)}<b>{text(b)}</b>{text(c)}</div>' for a, b, c in figures)
    return f'<div class="tiles">{"".join(each)}</div>'


def panel(title: str, body: str, caption: str = '', *, wide: bool = False) -> str:
    kind = 'panel wide' if wide else 'panel'
    return f'<div class="{kind}"><h3>{text(title)}</h3>{body}<p>{text(caption)}</p></div>\n'


def legend(colours: Mapping[str, str]) -> str:
    keys = (f'<span><i style="background:{c}"></i>{text(n)}</span>' for n, c in colours.items())
    return f'<div class="legend">{"".join(keys)}</div>'


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = ''.join(f'<th>{text(heading)}</th>' for heading in headings)
    cells = (''.join(f'<td>{text(cell)}</td>' for cell in row) for row in rows)
    lines = ''.join(f'<tr>{line}</tr>' for line in (head, *cells))
    return f'<div class="scroll"><table>{lines}</table></div>'


def bars(values: Mapping[str, float], layout: str) -> str:
    top = max(values.values())
    rows = (
        f'<tr><td>{text(name)}</td><td><i style="width:{value / top:.0%}"></i></td>'
        f'<td>{value:{layout}}</td></tr>'
        for name, value in values.items()
    )
    return f'<table class="bars">{"".join(rows)}</table>'
