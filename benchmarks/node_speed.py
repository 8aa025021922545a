"""What the `learner` node costs, beside other nodes: `python -m benchmarks.node_speed [PART]`."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Any

import numpy as np

from benchmarks import node_auto
from benchmarks.data import chosen_parts
from benchmarks.node_rig import Rig, Row, Tap, cpu_seconds, megabytes, open_rig, print_rows, verdict
from robot_learning.nodes.learner.input_findings import UDP_PROFILE
from robot_learning.pipeline import Pipeline

MODELS = ['bayes', 'logistic', 'gmm']
WINDOW = {'seconds': 1.7, 'every': 0.2}
JOB = {'features': ['window', 'scale', 'pca'], 'models': MODELS, 'window': WINDOW}
CONTENDERS = ('learner', 'udp', 'empty', 'river')
RATE, FAST_RATE = 1000, 5000
REPEATS, WARM_SECONDS, CPU_SECONDS, LATENCY_SECONDS, FAST_SECONDS = 3, 4, 5, 25, 10


def _taps(rig: Rig) -> list[Tap]:
    """A prediction that nobody hears is not built, which would flatter the learner."""
    return [Tap(rig.node, f'learner/{model}/prediction') for model in MODELS]


def _fresh_learner(rig: Rig, **changes: Any) -> Any:
    rig.model_file.unlink(missing_ok=True)
    return rig.learner(JOB | changes)


def _contender(rig: Rig, name: str) -> Any:
    rig.model_file.unlink(missing_ok=True)
    if name == 'udp':
        return rig.learner(JOB, FASTRTPS_DEFAULT_PROFILES_FILE=str(UDP_PROFILE))
    return (
        rig.learner(JOB) if name == 'learner' else rig.running('-m', 'benchmarks.node_peers', name)
    )


def _await_only_subscriber(rig: Rig) -> None:
    rig.wait_for(lambda: rig.imu.get_subscription_count() == 1)


def _cpu_rows(rig: Rig) -> list[Row]:
    """The nodes take turns, so that a change in the machine's load falls on all of them."""
    loads: dict[str, list[float]] = defaultdict(list)
    memory, first = defaultdict(list), defaultdict(list)
    publishing, taps = defaultdict(list), _taps(rig)
    for name in CONTENDERS * REPEATS:
        taps[0].take()
        started = time.time()
        with _contender(rig, name) as process:
            _await_only_subscriber(rig)
            rig.publish(RATE, WARM_SECONDS)
            if name != 'empty':
                first[name].append(rig.drive_until_answered(taps[0]) - started)
            before, own = cpu_seconds(process), time.process_time()
            rig.publish(RATE, CPU_SECONDS)
            publishing[name].append((time.process_time() - own) / CPU_SECONDS)
            loads[name].append((cpu_seconds(process) - before) / CPU_SECONDS)
            if process.poll() is not None:
                raise RuntimeError(f'The {name} node stopped during its measurement.')
            memory[name].append(megabytes(process, 'VmHWM'))
        rig.wait_for(lambda: not rig.imu.get_subscription_count())
    ours, udp, empty, river = (median(loads[name]) for name in CONTENDERS)
    start, rivers_start = median(first['learner']), median(first['river'])
    return [
        (
            '`learner` on a 1 kHz Imu: window, scale, pca, bayes, logistic, gmm',
            f'{ours:.1%} of a core',
            f'empty rclpy subscriber: {empty:.1%}',
            verdict(f'0.22 of its CPU (it is {ours / empty:.2f})', ours <= 0.22 * empty),
        ),
        (
            'the same',
            f'{ours:.1%} of a core, {median(memory["learner"]):.0f} MB',
            f'rclpy + River node: {river:.1%}, {median(memory["river"]):.0f} MB',
            verdict(f'less CPU (it is {ours / river:.2f})', ours < river),
        ),
        (
            'the same with `udp_only.xml`',
            f'{udp:.1%} of a core, and {median(publishing["udp"]):.1%} in the publisher',
            f'without: {ours:.1%} and {median(publishing["learner"]):.1%}',
            'none',
        ),
        (
            f'process start to first prediction, with its {WINDOW["seconds"]} s window',
            f'{start:.1f} s',
            f'rclpy + River node: {rivers_start:.1f} s',
            verdict('no slower', start <= rivers_start),
        ),
    ]


def _latency_rows(rig: Rig) -> list[Row]:
    """Samples come faster here, so that a 99th percentile rests on several of them."""
    taps = _taps(rig)
    with _fresh_learner(rig, window=WINDOW | {'every': 0.047}, save_every=2):
        _await_only_subscriber(rig)
        rig.metrics()
        # The last model's prediction is the last to be published.
        taps[-1].take()
        rig.publish(RATE, LATENCY_SECONDS)
        rig.metrics()
        delays = taps[-1].delays()
    refits = Pipeline.load(rig.model_file).chain.generation
    middle, high = np.percentile(delays, [50, 99])
    row = (
        f'last row to prediction, {len(delays)} samples, {refits} refits, a save every 2 s',
        f'median {middle:.1f} ms, 99th percentile {high:.1f} ms, longest {max(delays):.1f} ms',
        '',
        verdict('99th percentile within 15 ms', high <= 15),
    )
    return [row]


def _fast_rows(rig: Rig) -> list[Row]:
    _taps(rig)
    with _fresh_learner(rig, save_every=2) as process:
        _await_only_subscriber(rig)
        before, start = cpu_seconds(process), time.monotonic()
        rig.publish(FAST_RATE, FAST_SECONDS)
        elapsed = time.monotonic() - start
        load = (cpu_seconds(process) - before) / elapsed
        rig.metrics()
        counts, peak = rig.metrics(), megabytes(process, 'VmHWM')
    lost, shed = rig.sent - counts['rows_used'], counts['samples_shed']
    kept_up = not lost and not shed and elapsed < 1.02 * FAST_SECONDS
    return [
        (
            f'the same job at {rig.sent / elapsed / 1000:.1f} kHz',
            f'{lost:,.0f} of {rig.sent:,} rows dropped, {shed:.0f} shed, {load:.0%} of a core',
            '',
            verdict('nothing dropped at 5 kHz', kept_up),
        ),
        (
            'peak resident memory in that run, with saves',
            f'{peak:.0f} MB',
            '',
            verdict('under 150 MB', peak < 150),
        ),
    ]


PARTS = {
    'cpu': _cpu_rows,
    'latency': _latency_rows,
    'fast': _fast_rows,
    'terrain': node_auto.terrain_rows,
    'arm': node_auto.arm_rows,
}


def measure(parts: Iterable[str] = PARTS) -> Iterator[Row]:
    for part in parts:
        with open_rig() as rig:
            yield from PARTS[part](rig)


if __name__ == '__main__':
    print_rows(measure(chosen_parts(PARTS)))
