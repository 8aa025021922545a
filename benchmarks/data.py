"""Where the public data is, and how results are printed."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from robot_learning.config import Config
from robot_learning.config.config_file import read_config

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get('ROBOT_LEARNING_SHARED', ROOT.parent / 'shared'))
CACHE = Path(os.environ.get('ROBOT_LEARNING_CACHE', ROOT / 'build' / 'benchmarks'))


def public(name: str) -> Path:
    path = SHARED / 'data' / name
    if not path.exists():
        sys.exit(f'{path} is missing. docs/benchmarks.md says which data the benchmarks need.')
    return path


def terrain_bags(split: str) -> Path:
    """Return the folder of BorealTC bags for 'runs' or 'partitions', making it if need be."""
    folder = CACHE / split
    if not (folder / 'segments.json').exists():
        tool = SHARED / 'tools' / 'terrain_bags.py'
        command = [sys.executable, tool, public('borealtc'), folder, '--split', split]
        subprocess.run(list(map(str, command)), check=True)
    return folder


def shipped(name: str, changes: dict[str, Any] | None = None) -> Config:
    return read_config(ROOT / 'config' / f'{name}.yaml').changed(changes or {})


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([header, ['---'] * len(header)], rows):
        print(f'| {" | ".join(row)} |', flush=True)
    print()
