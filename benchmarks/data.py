"""Where the public data is, which parts to run, and how results are printed."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from robot_learning.config import Config
from robot_learning.config.config_file import read_config

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get('ROBOT_LEARNING_DATA', ROOT.parent / 'shared' / 'data'))
CACHE = Path(os.environ.get('ROBOT_LEARNING_CACHE', ROOT / 'build' / 'benchmarks'))


def public(name: str) -> Path:
    path = DATA / name
    if not path.exists():
        sys.exit(f'{path} is missing. docs/benchmarks.md says which data the benchmarks need.')
    return path


def terrain_bags(split: str) -> Path:
    """Return the folder of BorealTC bags for 'runs' or 'partitions', making it if need be."""
    folder = CACHE / split
    if not folder.exists():
        # Imported here, because the bag library is slow to load and most runs find the bags made.
        from benchmarks.terrain_bags import make_bags

        make_bags(public('borealtc'), split, folder)
    return folder


def shipped(name: str, changes: dict[str, Any] | None = None) -> Config:
    return read_config(ROOT / 'config' / f'{name}.yaml').changed(changes or {})


def chosen_parts(parts: Collection[str]) -> list[str]:
    """Return the parts of a benchmark that the command line names, or else all."""
    parser = ArgumentParser()
    parser.add_argument('parts', nargs='*', help=f'any of: {", ".join(parts)}')
    named = parser.parse_args().parts
    if unknown := [name for name in named if name not in parts]:
        parser.error(f'there is no part {unknown[0]!r}; choose from {", ".join(parts)}')
    return [name for name in parts if name in named or not named]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([header, ['---'] * len(header)], rows):
        print(f'| {" | ".join(row)} |', flush=True)
    print()
