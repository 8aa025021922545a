"""The panels on how far a model's answers can be relied on."""

from collections.abc import Mapping
from typing import Any

from matplotlib.ticker import PercentFormatter

from robot_learning.offline.forecast import caveat_lines, figure, verdict_lines
from robot_learning.report.drawing import FAINT, HALF, MODEL, new_axes, svg
from robot_learning.report.markup import bars, notice, panel, table

# The title of each row, its key, and the format of its figure.
COURSE = [
    ('accuracy over all answers', 'accuracy', '{:.1%}'),
    ('changes a minute', 'changes_per_minute', '{:.1f}'),
    ('true changes', 'true_changes', '{:,}'),
    ('of which it followed', 'true_changes_followed', '{:,}'),
    ('median delay', 'median_delay', '{:.2f} s'),
]


def verdict(forecast: Mapping[str, Any]) -> str:
    return notice(' '.join([*verdict_lines(forecast), *caveat_lines(forecast)]))


def held_out_recordings(forecast: Mapping[str, Any]) -> str:
    rows = [
        (own['name'], figure(forecast, own['score']), f'{own["scored"]:,}')
        for own in forecast['recordings']
    ]
    caption = 'One new recording can score anywhere in this spread.'
    return panel('Each held-out recording', table(('recording', 'score', 'samples'), rows), caption)


def calibration(scores: Mapping[str, Any]) -> str:
    sure, right, counts = (
        [own[key] for own in scores['bins']] for key in ('confidence', 'accuracy', 'count')
    )
    axes = new_axes(HALF, 3.0)
    axes.plot([0, 1], [0, 1], color=FAINT)
    axes.plot(sure, right, color=MODEL, linewidth=0.8)
    axes.scatter(sure, right, [10 + 300 * n / sum(counts) for n in counts], MODEL, clip_on=False)
    axes.set(xlim=(0, 1.03), ylim=(-0.03, 1.05), xlabel='confidence', ylabel='accuracy')
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    caption = (
        f'Confidence is off by {scores["error"]:.3f} on average. Below the line, the model is '
        "surer than it should be. A dot's area is its share of the answers."
    )
    return panel('Calibration', svg(axes.figure), caption)


def label_course(scores: Mapping[str, Any]) -> str:
    titles = {'all_answers': 'label', 'steady': 'steady label'}
    shown = {title: scores[key] for key, title in titles.items() if key in scores}
    rows = []
    for title, key, layout in COURSE:
        figures = [own.get(key) for own in shown.values()]
        if any(figure is not None for figure in figures):
            rows.append([title, *('' if f is None else layout.format(f) for f in figures)])
    caption = 'The delay runs from a change of the true label until the answer first agrees.'
    return panel('Label changes and delay', table(['', *shown], rows), caption)


def experts(scores: Mapping[str, Any]) -> str:
    held = scores['held_out']
    body = bars(scores['experts'], '.0%')
    caption = 'Each is weighted by how it did on stretches of time that it had not seen.'
    if held['score'] is not None:
        layout = '.1%' if held['measure'] == 'accuracy' else '.3g'
        caption += (
            f' Their pool had a held-out {held["measure"].replace("_", " ")} of '
            f'{held["score"]:{layout}} there, over {held["samples"]:,} samples.'
        )
    return panel('Weights of the experts', body, caption)
