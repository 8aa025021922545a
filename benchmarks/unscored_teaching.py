"""`python -m benchmarks.unscored_teaching`: `terrain_auto.yaml`, taught with and without scores.

`init`, `tune` and the taught part of `--holdout` leave out answers and early refits. Both ways
read the same bags, end with a finished model, and are then scored frozen on the same unseen runs.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import process_time

from benchmarks.data import chosen_parts, print_table, shipped
from benchmarks.protocols import FOLDS, terrain_folds
from robot_learning.offline.labels import Labelled
from robot_learning.offline.labels_file import LabelledSpan
from robot_learning.offline.replay import Replay
from robot_learning.offline.splitting import Part
from robot_learning.recordings import open_recording


def taught(bags: Sequence[Path], tests: Mapping[str, Path], *, scored: bool) -> tuple[float, float]:
    """Return the CPU seconds of teaching, and the mean recall on the tests."""
    config, began = shipped('terrain_auto'), process_time()
    replay = Replay(config, list(map(open_recording, bags)))
    if scored:
        replay.evaluate(finish=True)
    else:
        replay.teach([Part(number) for number in range(len(bags))])
    seconds = process_time() - began
    frozen = config.changed({'learning': False})
    unseen = [
        Labelled(open_recording(bag), [LabelledSpan(bag.name, 0, math.inf, terrain)])
        for terrain, bag in tests.items()
    ]
    replay = Replay(frozen, unseen, replay.pipeline)
    replay.evaluate()
    return seconds, replay.headline(0).value


def row(fold: str) -> list[str]:
    bags, tests = list(terrain_folds('runs'))[int(fold)]
    (slow, before), (fast, after) = (taught(bags, tests, scored=scored) for scored in (True, False))
    return [
        fold,
        f'{slow:.1f}',
        f'{fast:.1f}',
        f'{slow / fast:.1f}x',
        f'{before:.1%}',
        f'{after:.1%}',
    ]


if __name__ == '__main__':
    header = [
        'fold',
        'scored, CPU s',
        'unscored, CPU s',
        'ratio',
        'mean recall, scored',
        'unscored',
    ]
    print_table(header, map(row, chosen_parts([str(fold) for fold in range(FOLDS)])))
