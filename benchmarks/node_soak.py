"""Kill a learner again and again, then overload one: `python -m benchmarks.node_soak`."""

import argparse
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from std_srvs.srv import Trigger
from tqdm import trange

from benchmarks.node_rig import (
    PATIENCE,
    Rig,
    Row,
    Tap,
    kill,
    megabytes,
    open_rig,
    print_rows,
    verdict,
)
from robot_learning.pipeline import Pipeline

SAVING = {
    'features': ['window', 'scale'],
    'models': ['bayes', 'logistic', 'gmm'],
    'window': {'seconds': 0.05, 'every': 0.005},
    'save_every': 0.01,
}
# Every row is a sample, so that one publisher can outrun the learner five times over.
COSTLY = {
    'features': ['scale', 'pca'],
    'models': ['logistic', 'mlp', 'bayes', 'gmm'],
    'save_every': 5,
    # So that a slow machine still learns every row of the bursts that measure its capacity.
    'max_lag': 20,
}
BURST = 400


def _live_and_die(path: Path, chance: random.Random) -> None:
    """The sensor starts afresh too, as after a power cut."""
    with open_rig() as rig, rig.learner(SAVING | {'model_file': str(path)}) as process:
        save: Any = rig.node.create_client(Trigger, 'learner/save')
        rig.drive_until_answered(Tap(rig.node, 'learner/features'))
        rig.wait_for(path.exists)
        for _ in range(chance.randrange(1, 15)):
            save.call_async(Trigger.Request())
            rig.publish(1000, chance.uniform(0, 0.04))
        kill(process)


def kills(folder: Path, count: int) -> list[Row]:
    """Each life loads the file, learns, and dies at a random moment while it is asked to save."""
    path, chance, learned, interrupted = folder / 'model.npz', random.Random(0), 0, 0
    for _ in trange(count, desc='kills'):
        _live_and_die(path, chance)
        interrupted += any(folder.glob('.*.tmp'))
        before, learned = learned, Pipeline.load(path).samples_learned
        if learned < before:
            raise RuntimeError(f'The model went back from {before} samples to {learned}.')
    measured = f'loaded {count} times; {interrupted} kills cut a write; {learned:,} samples kept'
    return [(f'{count} kills at random moments', measured, '', verdict('always loads', True))]


def _capacity(rig: Rig, answers: Tap) -> float:
    """Return the rows a second that the learner predicts and learns when it has plenty waiting."""
    rig.drive_until_answered(answers)
    rates: list[float] = []

    def burst() -> bool:
        shed = rig.metrics()['samples_shed']
        answers.take()
        rig.publish(10_000, BURST / 10_000)
        rig.wait_for(lambda: not rig.metrics()['messages_waiting'])
        times = [received for _, received in answers.take()]
        # A burst that was not all learned would flatter the capacity.
        if rig.metrics()['samples_shed'] == shed:
            rates.append((len(times) - 1) / (times[-1] - times[0]))
        return len(rates) == 3

    rig.wait_for(burst)
    return statistics.median(rates)


def _time_calls(namespace: str, seconds: float) -> list[float]:
    """Ask for a parameter again and again, from a process of its own as `ros2 param` does."""
    rclpy.init(args=[])
    node = rclpy.create_node('operator', namespace=namespace)
    client: Any = node.create_client(GetParameters, 'learner/get_parameters')
    client.wait_for_service(PATIENCE)
    calls, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(random.uniform(0.2, 0.6))
        asked = time.monotonic()
        answer = client.call_async(GetParameters.Request(names=['learning']))
        rclpy.spin_until_future_complete(node, answer, timeout_sec=PATIENCE)
        calls.append(time.monotonic() - asked)
    rclpy.shutdown()
    return calls


def overload(rig: Rig, seconds: float) -> list[Row]:
    memory, answers = [], Tap(rig.node, 'learner/features')
    with rig.learner(COSTLY) as process, ProcessPoolExecutor(1, get_context('spawn')) as pool:
        capacity = _capacity(rig, answers)
        before, sent, start = rig.metrics(), rig.sent, time.monotonic()
        operator = pool.submit(_time_calls, rig.node.get_namespace(), seconds)
        while not operator.done():
            # Reading the answers takes time too, so publishing must be faster than the target.
            rig.publish(8 * capacity, 1.0)
            answers.take()
            memory.append(megabytes(process))
        sent, elapsed, calls = rig.sent - sent, time.monotonic() - start, operator.result()
        waiting = [report['messages_waiting'] for report in rig.reports()]
        rig.wait_for(lambda: not rig.metrics()['messages_waiting'])
        rise = {name: value - before.get(name, 0) for name, value in rig.metrics().items()}
    counted = rise['rows_used'] + rise['rows_skipped'] + rise['messages_dropped']
    early, late = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    return [
        (
            f'{sent / elapsed:,.0f} rows/s for {elapsed:.0f} s, at a capacity of {capacity:,.0f}',
            f'of {sent:,} rows, {rise["samples"]:,.0f} predicted, {rise["samples_learned"]:,.0f} '
            f'learned, {rise["messages_dropped"]:,.0f} dropped; at most {max(waiting):,.0f} waited',
            '',
            verdict('every row counted', counted == sent),
        ),
        (
            'parameter call meanwhile',
            f'median {statistics.median(calls):.2f} s, longest {max(calls):.2f} s of {len(calls)}',
            '',
            verdict('within 1 s', max(calls) < 1),
        ),
        (
            'resident memory meanwhile',
            f'at most {early:.0f} MB in the first half, {late:.0f} MB in the second',
            '',
            verdict('flat, within 5%', late < 1.05 * early),
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--kills', type=int, default=200, help='0 leaves them out')
    parser.add_argument('--overload-seconds', type=float, default=90, help='0 leaves it out')
    arguments, rows = parser.parse_args(), []
    if arguments.overload_seconds:
        with open_rig() as rig:
            rows += overload(rig, arguments.overload_seconds)
    if arguments.kills:
        with tempfile.TemporaryDirectory() as folder:
            rows += kills(Path(folder), arguments.kills)
    print_rows(rows)


if __name__ == '__main__':
    main()
