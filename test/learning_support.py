"""Small data sets and pipelines for tests."""

import json

import numpy as np
import yaml

from robot_learning import Pipeline
from robot_learning.cli.main import main
from robot_learning.saving import model_file

CLASSIFIERS = {
    'bayes': {},
    'naive': {'type': 'bayes', 'covariance': 'diagonal'},
    'logistic': {},
    'svm': {},
    'mlp': {},
    'factorization_machine': {},
}
REGRESSORS = {
    'linear': {},
    'exact': {'type': 'linear', 'solver': 'rls'},
    'network': {'type': 'mlp', 'task': 'regress'},
    'factors': {'type': 'factorization_machine', 'task': 'regress'},
}
DESCRIBERS = {'gmm': {}, 'kmeans': {}, 'ppca': {}}
EVERY_MODEL = {**CLASSIFIERS, **REGRESSORS, **DESCRIBERS}


def names(width):
    return [f'x{index}' for index in range(width)]


def pipeline_of(models, width=2, **settings):
    config = {'inputs': names(width), 'label': 'class', 'targets': ['y'], 'models': list(models)}
    return Pipeline({**config, **(models if isinstance(models, dict) else {}), **settings})


def teach(pipeline, rows, labels=None, targets=None):
    """Return the answers for each row."""
    return [
        pipeline.step(
            row,
            label=None if labels is None else labels[n],
            targets=None if targets is None else np.atleast_1d(targets[n]),
        )
        for n, row in enumerate(rows)
    ]


def state(pipeline):
    document, arrays = model_file.snapshot(pipeline)
    return json.dumps(document), [array.tobytes() for array in arrays]


def accuracy(pipeline, model, rows, labels):
    return np.mean([pipeline.predict(x)[model].label == y for x, y in zip(rows, labels)])


def values(pipeline, model, rows):
    return np.array([pipeline.predict(x)[model].values for x in rows])


def blobs(count, width=2, classes=3, seed=0, spread=1.0):
    """Classes around centres that are the same for every seed."""
    random = np.random.default_rng(seed)
    numbers = random.integers(classes, size=count)
    angles = 2 * np.pi * np.arange(classes)[:, None] / classes + 1.3 * np.arange(width)
    rows = 4 * np.cos(angles)[numbers] + spread * random.normal(size=(count, width))
    return rows, np.array([f'class{number}' for number in numbers])


def rings(count, seed=0):
    random = np.random.default_rng(seed)
    outer, angles = random.integers(2, size=count), random.uniform(0, 2 * np.pi, count)
    radii = 1 + 2 * outer + 0.1 * random.normal(size=count)
    rows = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    return rows, np.where(outer, 'outer', 'inner')


def fitted(model, rows, truths=None):
    """Teach a bare model, and let it finish any refit."""
    for n, row in enumerate(rows):
        model.learn(row, None if truths is None else truths[n].tolist())
    # The first may be a refit that began before the last rows came.
    for _ in range(2):
        while not model.settle():
            pass
    return model


def write_config(path, **settings):
    path.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
    return path


def write_table(path, header, rows):
    lines = [header, *rows]
    path.write_text(''.join(','.join(map(str, line)) + '\n' for line in lines))
    return path


def command(capsys, *arguments):
    """Run the real command; return its status, stdout and stderr."""
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()
