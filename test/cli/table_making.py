"""Small tables and configs with planted answers, for the tests of the commands."""

import csv

import numpy as np
import yaml


def write_table(path, columns):
    with path.open('w', newline='', encoding='utf-8') as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values())])
    return str(path)


def write_config(folder, **settings):
    path = folder / 'config.yaml'
    path.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}), encoding='utf-8')
    return str(path)


def drive(surfaces, *, each=40, seed=0, known=('ice', 'sand', 'snow')):
    """Only `shake` tells the surfaces apart, `power` follows it, and `noise` says nothing."""
    random = np.random.default_rng(seed)
    labels = [name for name in surfaces for _ in range(each)]
    shake = np.array([known.index(name) for name in labels]) + random.normal(0, 0.1, len(labels))
    return {
        'time': np.arange(len(labels)) / 10,
        'shake': shake,
        'noise': random.normal(size=len(labels)),
        'power': 3 * shake + random.normal(0, 0.1, len(labels)),
        'surface': labels,
    }
