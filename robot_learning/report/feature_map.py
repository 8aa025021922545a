"""The samples on two axes, over what the final model answers there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba
from matplotlib.patches import Ellipse

from robot_learning.models.base import Prediction
from robot_learning.pipeline.head import Head
from robot_learning.report.drawing import FAINT, HALF, MUTED, new_axes, palette, svg
from robot_learning.report.markup import legend, panel
from robot_learning.report.probing import Probe, answer_of

ELLIPSE_DEVIATIONS = 2
BLEND = 'for a blend of nearby samples'


def feature_map(probe: Probe, head: Head) -> str:
    predictions = probe.predictions(head, probe.rows)
    first = next(filter(None, predictions), None)
    if first is None:
        return ''
    axes, key = new_axes(HALF, 4.0), {}
    if head.label is not None and head.model.task == 'classify':
        key = palette(sorted(probe.pipeline.classes[head.label]))
        _regions(axes, probe, head, key)
        colours = [key.get(labels[head.label], MUTED) for labels in probe.labels]
        if MUTED in colours:
            key = {**key, '(other, or no label)': MUTED}
        meaning = f"Colour is the true class. Shading is the final model's answer {BLEND}"
    elif first.cluster is not None:
        ids = [int(name.removeprefix('cluster')) for name in first.names]
        own = palette(ids)
        _regions(axes, probe, head, own)
        _ellipses(axes, probe.points, predictions, [own.get(id_, MUTED) for id_ in ids])
        colours = [own.get(answer_of(p), MUTED) for p in predictions]
        key = {f'cluster {id_}': colour for id_, colour in own.items()}
        meaning = (
            f"An ellipse spans {ELLIPSE_DEVIATIONS} deviations of a cluster's samples. "
            f'Shading is the final cluster {BLEND}'
        )
    elif head.model.task == 'regress':
        colours = _graded(axes, [p and p.values[0] for p in predictions])
        meaning = f"Colour is the final model's answer for {first.names[0]}"
    else:
        rank = head.novelty_of
        colours = _graded(axes, [p and p.surprise and rank(p.surprise) for p in predictions])
        meaning = 'Colour is the novelty that the final model gives'
    cut, (x, y) = probe.from_run, probe.points.T
    for part, marker, size, line in ((slice(cut), 'o', 7, 0), (slice(cut, None), '+', 14, 0.6)):
        if colours[part]:
            look = {'marker': marker, 'linewidths': line, 'alpha': 0.7, 'rasterized': True}
            axes.scatter(x[part], y[part], size, colours[part], **look)
    axes.set(xlim=probe.xs[[0, -1]], ylim=probe.ys[[0, -1]])
    axes.set(xlabel=probe.axis_names[0], ylabel=probe.axis_names[1])
    caption = (
        f"Samples of this run (dots) and of the model's memory (crosses), on {probe.origin}. "
        f'{meaning}. What overlaps here may differ on other axes.'
    )
    return panel('Map of the samples', legend(key) + svg(axes.figure), caption)


def _regions(axes: Any, probe: Probe, head: Head, colours: dict[Any, str]) -> None:
    answers = [answer_of(p) for p in probe.predictions(head, probe.grid_rows())]
    image = np.array([to_rgba(colours.get(answer, FAINT), 0.17) for answer in answers])
    axes.imshow(
        image.reshape(len(probe.ys), len(probe.xs), 4),
        origin='lower',
        extent=(*probe.xs[[0, -1]], *probe.ys[[0, -1]]),
        aspect='auto',
        interpolation='bilinear',
    )


def _graded(axes: Any, values: Sequence[Any]) -> list[Any]:
    """Return a colour for each value, and add their scale to the figure."""
    numbers = np.ma.masked_invalid(np.array(values, dtype=float))
    scale = ScalarMappable(cmap='viridis')
    scale.set_array(numbers)
    scale.autoscale()
    axes.figure.colorbar(scale, ax=axes).outline.set_visible(False)
    return scale.to_rgba(numbers).tolist()


def _ellipses(
    axes: Any, points: np.ndarray, predictions: Sequence[Prediction | None], colours: Sequence[str]
) -> None:
    """Weigh the points by each cluster's shares, which works through any stage, linear or not."""
    shares = np.array([p.values if p else [0.0] * len(colours) for p in predictions])
    for colour, weights in zip(colours, shares.T):
        if weights.sum() < 3:
            continue
        variances, directions = np.linalg.eigh(np.cov(points.T, aweights=weights, ddof=0))
        width, height = 2 * ELLIPSE_DEVIATIONS * np.sqrt(variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        centre = np.average(points, axis=0, weights=weights)
        look: dict[str, Any] = {'fill': False, 'color': colour, 'linewidth': 1.5}
        axes.add_patch(Ellipse(tuple(centre), width, height, angle=angle, zorder=3, **look))
