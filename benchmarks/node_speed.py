"""What the `learner` node costs, beside other nodes: `python -m benchmarks.node_speed`."""

import time
from collections import defaultdict
from statistics import median
from typing import Any

import numpy as np

from benchmarks.node_rig import Rig, Row, Tap, cpu_seconds, megabytes, open_rig, print_rows, verdict
from robot_learning.pipeline import Pipeline

MODELS = ['bayes', 'logistic', 'gmm']
WINDOW = {'seconds': 1.7, 'every': 0.2}
JOB = {'features': ['window', 'scale', 'pca'], 'models': MODELS, 'window': WINDOW}
RATE, FAST_RATE = 1000, 5000
REPEATS, WARM_SECONDS, CPU_SECONDS, LATENCY_SECONDS, FAST_SECONDS = 3, 4, 6, 40, 15


def _fresh_learner(rig: Rig, **changes: Any) -> Any:
    rig.model_file.unlink(missing_ok=True)
    return rig.learner(JOB | changes)


def _await_only_subscriber(rig: Rig) -> None:
    rig.wait_for(lambda: rig.imu.get_subscription_count() == 1)


def _cpu_rows(rig: Rig, taps: list[Tap]) -> list[Row]:
    """The three nodes take turns, so that a change in the machine's load falls on all of them."""
    loads: dict[str, list[float]] = defaultdict(list)
    memory, first = defaultdict(list), defaultdict(list)
    for name in ('learner', 'empty', 'river') * REPEATS:
        taps[0].take()
        peer = rig.running('-m', 'benchmarks.node_peers', name)
        started = time.time()
        with _fresh_learner(rig) if name == 'learner' else peer as process:
            _await_only_subscriber(rig)
            rig.publish(RATE, WARM_SECONDS)
            before = cpu_seconds(process)
            rig.publish(RATE, CPU_SECONDS)
            loads[name].append((cpu_seconds(process) - before) / CPU_SECONDS)
            if process.poll() is not None:
                raise RuntimeError(f'The {name} node stopped during its measurement.')
            memory[name].append(megabytes(process, 'VmHWM'))
            if name != 'empty':
                first[name].append(taps[0].take()[0][1] - started)
        rig.wait_for(lambda: not rig.imu.get_subscription_count())
    ours, empty, river = (median(loads[name]) for name in ('learner', 'empty', 'river'))
    return [
        (
            '`learner` on a 1 kHz Imu: window, scale, pca, bayes, logistic, gmm',
            f'{ours:.1%} of a core',
            f'empty rclpy subscriber: {empty:.1%}',
            verdict(f'0.5 of its CPU (it is {ours / empty:.2f})', ours <= 0.5 * empty),
        ),
        (
            'the same',
            f'{ours:.1%} of a core, {median(memory["learner"]):.0f} MB',
            f'rclpy + River node: {river:.1%}, {median(memory["river"]):.0f} MB',
            verdict(f'less CPU (it is {ours / river:.2f})', ours < river),
        ),
        (
            f'process start to first prediction, with its {WINDOW["seconds"]} s window',
            f'{median(first["learner"]):.1f} s',
            f'rclpy + River node: {median(first["river"]):.1f} s',
            'none',
        ),
    ]


def _latency_row(rig: Rig, taps: list[Tap]) -> Row:
    """Samples come faster here, so that a 99th percentile rests on several of them."""
    with _fresh_learner(rig, window=WINDOW | {'every': 0.047}, save_every=2):
        _await_only_subscriber(rig)
        rig.metrics()
        # The last model's prediction is the last to be published.
        taps[-1].take()
        rig.publish(RATE, LATENCY_SECONDS)
        rig.metrics()
        delays = [
            1000 * (received - message.header.stamp.sec - message.header.stamp.nanosec / 1e9)
            for message, received in taps[-1].take()
        ]
    refits = Pipeline.load(rig.model_file).chain.generation
    middle, high = np.percentile(delays, [50, 99])
    return (
        f'last row to prediction, {len(delays)} samples, {refits} refits, a save every 2 s',
        f'median {middle:.1f} ms, 99th percentile {high:.1f} ms, longest {max(delays):.1f} ms',
        '',
        verdict('99th percentile within 15 ms', high <= 15),
    )


def _fast_rows(rig: Rig) -> list[Row]:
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


def measure() -> list[Row]:
    with open_rig() as rig:
        taps = [Tap(rig.node, f'learner/{model}/prediction') for model in MODELS]
        return [*_cpu_rows(rig, taps), _latency_row(rig, taps), *_fast_rows(rig)]


if __name__ == '__main__':
    print_rows(measure())
