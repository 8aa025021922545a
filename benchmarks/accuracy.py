"""`make accuracy`: every learner on the real sets that suit it, beside River and the baselines."""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from benchmarks import protocols, river_peers
from benchmarks.data import chosen_parts, print_table, shipped, terrain_bags
from benchmarks.protocols import Scores
from robot_learning.config import Config

CLASSIFIERS = {
    'bayes': {},
    'naive_bayes': {'type': 'bayes', 'covariance': 'diagonal'},
    'mixture_bayes': {'type': 'bayes', 'components': 3},
    'logistic': {},
    'svm': {},
    'mlp': {},
    'factorization_machine': {},
}
REGRESSORS = {
    'linear': {'solver': 'sgd'},
    'linear_rls': {'type': 'linear', 'solver': 'rls'},
    'linear_lbfgs': {'type': 'linear', 'solver': 'lbfgs'},
    'mlp': {},
    'factorization_machine': {},
}
HEADLINE, KERNEL = '**the shipped config**', '**`terrain_kernel.yaml`**'
COLUMNS = {
    'runs': ('terrain, whole runs', '{:.1%}'),
    'partitions': ('terrain, partitions', '{:.2%}'),
    'wall_following': ('wall following', '{:.1%}'),
    'sarcos': ('SARCOS', '{:.3f}'),
    'panda': ('Panda, Nm', '{:.2f}'),
}
PUBLISHED = {'published CNN': 0.9396, 'published Mamba': 0.9368, 'published SVM': 0.7804}
# By a row's first word. Ours come first.
ROW_ORDER = {'River': 1, 'published': 2, 'baseline:': 3}


def headline(protocol: Callable[..., Scores], config: str, title: str = HEADLINE) -> Scores:
    first, *others = protocol(shipped(config)).items()
    # A model's name has no space, and a measure's has.
    rest = {f'its {name}' if ' ' in name else f'its `{name}`': score for name, score in others}
    return {title: first[1], **rest}


def learners(protocol: Callable[..., Scores], config: str, models: dict[str, Any]) -> Scores:
    """Every model with its defaults, behind the config's stages up to `scale`."""
    base = shipped(config)
    features = base.options.features[: base.options.features.index('scale') + 1]
    stages = {k: v for k, v in base.given.items() if k.partition('.')[0] in features}
    selectors = {name: base.given.get(name, '') for name in ('inputs', 'label', 'targets')}
    settings = {**selectors, **stages, 'features': features, 'models': list(models), **models}
    return {f'`{name}`': score for name, score in protocol(Config(settings)).items()}


def jobs() -> list[tuple[str, Callable[[], Scores]]]:
    """Return the work for each column."""
    work: list[tuple[str, Callable[[], Scores]]] = []
    for split in ('runs', 'partitions'):
        terrain = partial(protocols.terrain, split=split)
        work += [
            (split, partial(headline, partial(terrain, honesty=True), 'terrain')),
            (split, partial(headline, terrain, 'terrain_kernel', KERNEL)),
        ]
        if split == 'runs':
            work.append((split, partial(learners, terrain, 'terrain', CLASSIFIERS)))
            work.append((split, partial(river_peers.terrain, split)))
    for column, config, models in (
        ('wall_following', 'wall_following', CLASSIFIERS),
        ('sarcos', 'sarcos', REGRESSORS),
        ('panda', 'arm_dynamics', REGRESSORS),
    ):
        protocol = getattr(protocols, column)
        first = partial(protocol, honesty=True) if column == 'panda' else protocol
        work += [
            (column, partial(headline, first, config)),
            (column, partial(learners, protocol, config, models)),
            (column, getattr(river_peers, column)),
        ]
    return work


def main() -> None:
    columns = {key: COLUMNS[key] for key in chosen_parts(COLUMNS)}
    table: dict[str, dict[str, float]] = {}
    with ProcessPoolExecutor() as pool:
        list(pool.map(terrain_bags, columns.keys() & {'runs', 'partitions'}))
        futures = [(column, pool.submit(job)) for column, job in jobs() if column in columns]
        for column, future in futures:
            for name, score in future.result().items():
                table.setdefault(name, {})[column] = score
                print(f'{column}: {name} {score:.4f}', file=sys.stderr)
    if 'partitions' in columns:
        table.update({name: {'partitions': score} for name, score in PUBLISHED.items()})
    order = sorted(table, key=lambda name: ROW_ORDER.get(name.split()[0], 0))
    rows = [
        [
            name,
            *(
                form.format(table[name][key]) if key in table[name] else ''
                for key, (_, form) in columns.items()
            ),
        ]
        for name in order
    ]
    print_table(['', *(title for title, _ in columns.values())], rows)


if __name__ == '__main__':
    main()
