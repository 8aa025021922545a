"""The samples on two axes, over what the final model answers there."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Ellipse

from robot_learning.models.base import Prediction
from robot_learning.report.drawing import FAINT, HALF, INK, MUTED, new_axes, palette, svg
from robot_learning.report.markup import legend, panel
from robot_learning.report.probing import Probe
from robot_learning.report.trace import answer_of
from robot_learning.training.head import Head

ELLIPSE_DEVIATIONS = 2
Predictions = Sequence[Prediction | None]


def feature_map(probe: Probe, head: Head) -> str:
    cells = probe.predictions(head, probe.grid_rows())
    first = next(filter(None, cells), None)
    if first is None:
        return ''
    axes, key = new_axes(HALF, 4.0), {}
    colours = [MUTED] * len(probe.rows)
    if head.label is not None:
        names = [labels[head.label] for labels in probe.labels]
        key = palette(sorted(probe.pipeline.classes[head.label]))
        colours = [key.get(name, FAINT) for name in names]
        _regions(axes, probe, [p and key.get(p.label, FAINT) for p in cells])
        meaning = "Colour is the true class; shading is the final model's answer"
    elif first.cluster is not None:
        predictions = probe.predictions(head, probe.rows)
        own = palette(first.names)
        colours = [own.get(f'cluster{answer_of(head, p)}', FAINT) for p in predictions]
        _regions(axes, probe, [p and own.get(f'cluster{p.cluster}', FAINT) for p in cells])
        _ellipses(axes, probe.points, predictions, first.names, own)
        key = {name.replace('cluster', 'cluster '): colour for name, colour in own.items()}
        meaning = (
            f'Each ellipse spans {ELLIPSE_DEVIATIONS} deviations of the samples that its cluster '
            'takes; shading is the final cluster'
        )
    elif head.model.task == 'regress':
        _field(axes, probe, [p.values[0] if p else None for p in cells])
        meaning = f"Shading is the final model's answer for {first.names[0]}"
    else:
        ranks = [p and p.surprise and head.monitor.novelty.rank(p.surprise) for p in cells]
        _field(axes, probe, ranks)
        meaning = 'Shading is the final novelty'
    if FAINT in colours:
        key = {**key, '(other, or none)': FAINT}
    cut, (x, y) = probe.from_run, probe.points.T
    for part, marker, size, line, alpha in (
        (slice(cut, None), '+', 12, 0.5, 0.5),
        (slice(cut), 'o', 7, 0, 0.8),
    ):
        if colours[part]:
            look = {'marker': marker, 'linewidths': line, 'alpha': alpha, 'rasterized': True}
            axes.scatter(x[part], y[part], size, colours[part], **look)
    axes.set(xlim=probe.xs[[0, -1]], ylim=probe.ys[[0, -1]])
    axes.set(xlabel=probe.axis_names[0], ylabel=probe.axis_names[1])
    caption = (
        f"Samples of this run (dots) and of the model's memory (crosses), on {probe.origin}. "
        f'{meaning}, for a blend of nearby samples. What overlaps here may differ on other axes.'
    )
    return panel('Map of the samples', legend(key) + svg(axes.figure), caption)


def _show(axes: Any, probe: Probe, image: np.ndarray, **look: Any) -> Any:
    shaped = image.reshape(len(probe.ys), len(probe.xs), *image.shape[1:])
    extent = (*probe.xs[[0, -1]], *probe.ys[[0, -1]])
    return axes.imshow(
        shaped, origin='lower', extent=extent, aspect='auto', interpolation='bilinear', **look
    )


def _regions(axes: Any, probe: Probe, colours: Sequence[Any]) -> None:
    _show(axes, probe, np.array([to_rgba(colour or 'white', 0.17) for colour in colours]))


def _field(axes: Any, probe: Probe, values: Sequence[Any]) -> None:
    image = _show(axes, probe, np.array(values, dtype=float), cmap='YlGnBu', alpha=0.55)
    axes.figure.colorbar(image, ax=axes).outline.set_visible(False)


def _ellipses(
    axes: Any,
    points: np.ndarray,
    predictions: Predictions,
    names: Sequence[str],
    colours: dict[str, str],
) -> None:
    """Weigh the points by each cluster's shares, which works through any stage, linear or not."""
    shares = np.array([p.values if p else [0.0] * len(names) for p in predictions])
    for name, weights in zip(names, shares.T):
        if weights.sum() < 3:
            continue
        variances, directions = np.linalg.eigh(np.cov(points.T, aweights=weights, ddof=0))
        width, height = 2 * ELLIPSE_DEVIATIONS * np.sqrt(variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        centre = np.average(points, axis=0, weights=weights)
        look: dict[str, Any] = {'fill': False, 'color': colours.get(name, INK), 'linewidth': 1.5}
        axes.add_patch(Ellipse(tuple(centre), width, height, angle=angle, zorder=3, **look))
