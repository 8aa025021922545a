"""`python -m benchmarks.forecast_bound`: how often new drives do no worse than a forecast says.

Each trial keeps a random fifth of every terrain's drives outside. `bayes` is quick enough for many.
"""

import random
from pathlib import Path

from benchmarks.commands import replayed
from benchmarks.data import CACHE, DATA, chosen_parts, print_table

TRIALS = 30
FOLDER = CACHE / 'forecast_bound'
CONFIG = """\
/**:
  ros__parameters:
    inputs: [wx, wy, ax, ay, az]
    label: label.data
    time_column: time
    options.time_unit: s
    options.history_megabytes: 0
    features: [window, scale]
    window: {seconds: 4.2, every: 0.5, statistics: [mean, log_deviation, bands, steps]}
    models: [bayes]
"""


def split(seed: int) -> tuple[list[Path], list[Path]]:
    shuffler, given, outside = random.Random(seed), [], []
    for folder in sorted(DATA.glob('borealtc/*/')):
        drives = sorted(folder.glob('imu_*.csv'))
        shuffler.shuffle(drives)
        count = max(round(len(drives) / 5), 1)
        outside += drives[:count]
        given += drives[count:]
    return given, outside


def trial(seed: int) -> list[str]:
    config, model, (given, outside) = FOLDER / 'robot.yaml', FOLDER / 'model.npz', split(seed)
    config.write_text(CONFIG, encoding='utf-8')
    forecast = replayed(config, *given, '--holdout', 0.25, model='bayes')['forecast']
    model.unlink(missing_ok=True)
    replayed(config, *given, '--save', model, model='bayes')
    frozen = replayed(config, *outside, '--load', model, '--frozen', model='bayes')
    worst, reached = forecast['at_worst']['score'], frozen['headline']['balanced_accuracy']
    figures = (f'{each:.1%}' for each in (forecast['score'], worst, reached))
    return [str(seed), *figures, 'yes' if reached >= worst else 'no']


def main() -> None:
    chosen_parts(['terrain'])
    if not (DATA / 'borealtc').exists():
        raise SystemExit(f'{DATA / "borealtc"} is missing.')
    FOLDER.mkdir(parents=True, exist_ok=True)
    print_table(['trial', 'forecast', 'at worst', 'outside', 'held'], map(trial, range(TRIALS)))


if __name__ == '__main__':
    main()
