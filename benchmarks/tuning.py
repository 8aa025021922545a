"""What `tune --drop-early` saves, and whether it picks the same: `python -m benchmarks.tuning`."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import output_of
from benchmarks.data import ROOT, chosen_parts, print_table, public

CONFIGS = ('wall_following', 'sarcos')
GRID = (
    'kernel.width=0.125,0.25,0.5,1,2,4',
    'kernel.components=16,256',
    'kernel.keep_inputs=true,false',
)


def tuned(name: str, *flags: str) -> tuple[str, float]:
    """Return what `tune` prints, and the CPU seconds of it and its workers."""
    words = [ROOT / 'config' / f'{name}.yaml', public(f'tables/{name}.csv')]
    words += [f'--try={values}' for values in GRID]
    with TemporaryDirectory() as folder:
        before = sum(os.times()[:4])
        printed = output_of('tune', *words, '--out', Path(folder, 'tuned.yaml'), *flags)
        return printed, sum(os.times()[:4]) - before


def ranked(printed: str) -> list[tuple[str, str]]:
    """Return each combination's score and settings, the best first."""
    return re.findall(r'^ +\d+ +(\S+) +\S+% +(.*)$', printed, re.MULTILINE)


def compared(name: str) -> list[str]:
    (whole, seconds), (thinned, fewer_seconds) = tuned(name), tuned(name, '--drop-early')
    everything, kept = ranked(whole), ranked(thinned)
    dropped = f'{len(everything) - len(kept)} of {len(everything)}'
    winner = 'the same' if kept[0] == everything[0] else f'{kept[0][0]} for {everything[0][0]}'
    return [f'`{name}.yaml`', dropped, f'{fewer_seconds / seconds:.0%}', winner]


if __name__ == '__main__':
    print_table(['config', 'dropped', 'CPU time', 'winner'], map(compared, chosen_parts(CONFIGS)))
