"""`python -m benchmarks.forecast`: the score that is printed, beside that on other recordings.

`init` and `replay --holdout 0.25` see only the given files. Then `init`'s config, with no edit, is
taught all of those, and scored frozen on those that were kept outside.
"""

import os
import re
import sys

from benchmarks.commands import output_of, replayed
from benchmarks.data import chosen_parts, print_table
from benchmarks.forecast_peer import peer_score
from benchmarks.forecast_sets import FOLDER, JOBS, split_assembly
from robot_learning.scores.headline import MEASURES, Measure

SHARE = 0.25
# A forecast may flatter by this much for classes, and by this share of the error for numbers.
POINTS, SHARE_OF_ERROR = 0.05, 0.25
HEADER = [
    'job; what is kept outside',
    '`init`',
    '`--holdout`',
    'at worst',
    'outside',
    'flatters',
    'extra trees, outside',
    '`init`, CPU seconds',
]


def printed_by_init(config: str, measure: Measure) -> float | None:
    if 'No forecast:' in config:
        return None
    found = re.search(rf'Forecast: {measure.title} ([\d.e+-]*\d)(%?)', config)
    if not found:
        sys.exit(f'`init` gave neither a forecast nor a reason:\n{config}')
    return float(found[1]) / (100 if found[2] else 1)


def flatters(printed: float | None, outside: float, measure: Measure) -> bool:
    if printed is None:
        return False
    promised, error = abs(printed - measure.perfect), abs(outside - measure.perfect)
    return error - promised > (POINTS if measure.perfect else SHARE_OF_ERROR * error)


def row(name: str) -> list[str]:
    job, folder = JOBS[name], FOLDER / name
    folder.mkdir(exist_ok=True)
    measure = MEASURES['regress' if job.target else 'classify']
    given, outside, group = (
        job.given.words,
        job.outside.words,
        ['--group', job.group] if job.group else [],
    )
    config, model, peer = folder / 'robot.yaml', folder / 'model.npz', folder / 'trees.txt'

    began = sum(os.times()[:4])
    text = output_of('init', *given, *job.roles, *group)
    seconds = sum(os.times()[:4]) - began
    config.write_text(text, encoding='utf-8')
    held = replayed(config, *given, '--holdout', SHARE, *group)['forecast']
    printed = printed_by_init(text, measure), held['score']

    model.unlink(missing_ok=True)
    replayed(config, *given, '--save', model, '--set', 'options.history_megabytes=0')
    reached = replayed(config, *outside, '--load', model, '--frozen')['headline'][measure.key]
    if not peer.exists():
        peer.write_text(str(peer_score(job)))

    def cell(value: float | None) -> str:
        return 'no forecast' if value is None else format(value, measure.layout)

    verdict = 'yes' if any(flatters(each, reached, measure) for each in printed) else 'no'
    worst = cell(held['at_worst']['score']) if held['at_worst'] else ''
    cells = *map(cell, printed), worst, cell(reached), verdict, cell(float(peer.read_text()))
    return [job.title, *cells, f'{seconds:.0f}']


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    split_assembly()
    names = []
    for name in chosen_parts(JOBS):
        if not JOBS[name].given.paths:
            print(f'Skipped {name}: {JOBS[name].given.folder} is missing.', file=sys.stderr)
        else:
            names.append(name)
    print_table(HEADER, map(row, names))


if __name__ == '__main__':
    main()
