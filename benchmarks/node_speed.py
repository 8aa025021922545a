"""What the `learner` node costs, beside other nodes: `python -m benchmarks.node_speed [PART]`."""

import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from std_msgs.msg import UInt8MultiArray

from benchmarks import node_auto
from benchmarks.data import chosen_parts
from benchmarks.node_rig import (
    IMU,
    Rig,
    Row,
    Tap,
    cpu_seconds,
    megabytes,
    open_rig,
    print_rows,
    verdict,
)
from robot_learning.fleet.member import Member
from robot_learning.pipeline import Pipeline
from robot_learning.simulation.robot import SimulatedRobot

MODELS = ['bayes', 'logistic', 'gmm']
WINDOW = {'seconds': 1.7, 'every': 0.2}
# Samples come faster with this, so that a 99th percentile rests on several of them.
QUICK_WINDOW = WINDOW | {'every': 0.047}
JOB = {'features': ['window', 'scale', 'pca'], 'models': MODELS, 'window': WINDOW}
CONTENDERS = ('learner', 'shared', 'empty', 'river')
RATE, FAST_RATE, FLEET_RATE = 1000, 5000, 200
REPEATS, WARM_SECONDS, CPU_SECONDS, LATENCY_SECONDS, FAST_SECONDS = 3, 4, 5, 25, 10


def _taps(rig: Rig) -> list[Tap]:
    """A prediction that nobody hears is not built, which would flatter the learner."""
    return [Tap(rig.node, f'learner/{model}/prediction') for model in MODELS]


def _fresh_learner(rig: Rig, **changes: Any) -> Any:
    rig.model_file.unlink(missing_ok=True)
    return rig.learner(JOB | changes)


def _contender(rig: Rig, name: str) -> Any:
    rig.model_file.unlink(missing_ok=True)
    if name == 'shared':
        # A profile of the user's own, which changes nothing, leaves Fast DDS its shared memory.
        profile = rig.model_file.with_name('profile.xml')
        profile.write_text('<profiles/>')
        return rig.learner(JOB, FASTRTPS_DEFAULT_PROFILES_FILE=str(profile))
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
    ours, shared, empty, river = (median(loads[name]) for name in CONTENDERS)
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
            'the same through shared memory',
            f'{shared:.1%} of a core, and {median(publishing["shared"]):.1%} in the publisher',
            f'by UDP, the default: {ours:.1%} and {median(publishing["learner"]):.1%}',
            'none',
        ),
        (
            f'process start to first prediction, with its {WINDOW["seconds"]} s window',
            f'{start:.1f} s',
            f'rclpy + River node: {rivers_start:.1f} s',
            verdict('no slower', start <= rivers_start),
        ),
    ]


def _delays(rig: Rig, **changes: Any) -> tuple[list[float], dict[str, float]]:
    """Return the milliseconds from each last row to its prediction, and the learner's metrics."""
    taps = _taps(rig)
    with _fresh_learner(rig, window=QUICK_WINDOW, save_every=2, **changes):
        _await_only_subscriber(rig)
        rig.metrics()
        # The last model's prediction is the last to be published.
        taps[-1].take()
        rig.publish(RATE, LATENCY_SECONDS)
        counts = rig.metrics()
        return taps[-1].delays(), counts


def _delay_row(work: str, delays: list[float]) -> Row:
    middle, high = np.percentile(delays, [50, 99])
    return (
        work,
        f'median {middle:.1f} ms, 99th percentile {high:.1f} ms, longest {max(delays):.1f} ms',
        '',
        verdict('99th percentile within 15 ms', high <= 15),
    )


def _latency_rows(rig: Rig) -> list[Row]:
    delays = _delays(rig)[0]
    refits = Pipeline.load(rig.model_file).chain.generation
    work = f'last row to prediction, {len(delays)} samples, {refits} refits, a save every 2 s'
    return [_delay_row(work, delays)]


def _peers_messages(count: int) -> list[bytes]:
    """Return what a robot with the same job says while it is taught, with no limit on its rate."""
    settings = JOB | {'inputs': IMU, 'label': 'terrain.data', 'options.share_rate': 1e9}
    columns = [f'{selector}.{axis}' for selector in IMU for axis in 'xyz']
    pipeline = Pipeline(settings | {'window': QUICK_WINDOW}, columns)
    member, robot = Member('/peer', 1, pipeline), SimulatedRobot(rate=RATE, seed=1)
    messages: list[bytes] = []
    while len(messages) < count:
        drive = robot.drive(1)
        pipeline.step_many(drive.imu, labels=drive.terrain.tolist(), times=drive.time)
        messages += iter(partial(member.speak, float(drive.time[-1])), None)
    return messages


def _fleet_rows(rig: Rig) -> list[Row]:
    """The same, while the samples of a busy fleet come in."""
    fleet, every = rig.node.create_publisher(UInt8MultiArray, 'fleet', 256), RATE // FLEET_RATE
    messages = _peers_messages(FLEET_RATE * LATENCY_SECONDS)
    rig.script = [[*rig.script[n % len(rig.script)]] for n in range(RATE * LATENCY_SECONDS)]
    for row, data in zip(rig.script[::every], messages):
        row.append((fleet, UInt8MultiArray(data=array('B', data))))
    delays, counts = _delays(rig, options={'share': 'fleet'})
    heard, learned = counts['fleet_bytes_heard'] / LATENCY_SECONDS, counts['fleet_samples_received']
    work = f'the same, hearing {heard / 1000:.0f} kB/s from a fleet: {learned:,.0f} more samples'
    return [_delay_row(work, delays)]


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
    'fleet': _fleet_rows,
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
