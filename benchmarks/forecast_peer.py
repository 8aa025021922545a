"""What a short script reaches: scikit-learn's extra trees on simple statistics of windows."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import balanced_accuracy_score

from benchmarks.forecast_sets import Job
from benchmarks.outside_sets import Files
from robot_learning.offline.rows import Rows, read_rows
from robot_learning.stream.selecting import wiring_for

# Evenly spread over each side.
MOST_WINDOWS = 6000


def _windows(job: Job, tables: Sequence[Rows], length: int) -> list[np.ndarray]:
    """Return the statistics of windows, and the truths of their last rows."""
    stride = -(-sum(map(len, tables)) // MOST_WINDOWS)
    features, truths = [], []
    for table in tables:
        ends = np.arange(length - 1, len(table), length if job.episode else stride)
        windows = table.values[ends[:, None] - np.arange(length)[::-1]]
        parts = [windows[:, -1]]
        if length > 1:
            parts += [statistic(windows, axis=1) for statistic in (np.mean, np.std, np.min, np.max)]
            steps = np.diff(windows, axis=1)
            parts += [steps.mean(axis=1), np.abs(steps).mean(axis=1)]
        features.append(np.hstack(parts))
        truths.append((table.targets if job.target else table.labels[:, None])[ends])
    return [np.concatenate(features), np.concatenate(truths)]


def _score(job: Job, sides: Sequence[Sequence[Rows]], length: int) -> float:
    (taught, truths), (x, y) = (_windows(job, tables, length) for tables in sides)
    if not job.target:
        trees = ExtraTreesClassifier(class_weight='balanced', random_state=0)
        # scikit-learn cannot weigh classes whose names are digits.
        names, codes = np.unique(truths[:, 0], return_inverse=True)
        return float(balanced_accuracy_score(y[:, 0], names[trees.fit(taught, codes).predict(x)]))
    # Scaled, so that each target counts alike, as it does in the score.
    scale = truths.std(axis=0)
    trees = ExtraTreesRegressor(max_features=0.3, random_state=0).fit(taught, truths / scale)
    return float(np.mean((trees.predict(x) * scale - y) ** 2 / y.var(axis=0)))


def _tables(job: Job, files: Files) -> list[Rows]:
    """Return the rows as the commands read them, from where every sensor has spoken."""
    truth = {'targets': [job.target]} if job.target else {'label': job.label or 'label'}
    settings = {'inputs': list(job.inputs), **truth}
    config, recordings = files.opened(
        {**settings, 'options.episode': job.episode, 'models': ['auto']}
    )
    wiring = wiring_for(config, ())
    tables = [Rows.joined(list(read_rows(own, wiring, settings, chunk=4096))) for own in recordings]
    return [rows.take(np.isfinite(rows.values).all(axis=1)) for rows in tables]


def peer_score(job: Job) -> float:
    """The window's length is chosen on the outside tables themselves, which favours the peer."""
    sides = [_tables(job, job.given), _tables(job, job.outside)]
    scores = [_score(job, sides, length) for length in job.windows]
    return min(scores) if job.target else max(scores)
