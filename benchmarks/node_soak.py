"""Kill a learner again and again, then overload one: `python -m benchmarks.node_soak`."""

import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rcl_interfaces.srv import GetParameters
from std_srvs.srv import Trigger
from tqdm import trange

from benchmarks.node_rig import Rig, Row, Tap, kill, megabytes, open_rig, print_rows, verdict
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
}
BURST = 1000


def _drive_until_answered(rig: Rig, answers: Tap) -> None:
    def answered() -> bool:
        rig.publish(1000, 0.05)
        return bool(answers.take())

    answers.take()
    rig.wait_for(answered)


def kills(rig: Rig, count: int) -> list[Row]:
    """Each life loads the file, learns, and dies at a random moment while it is asked to save."""
    chance, learned, interrupted = random.Random(0), 0, 0
    answers = Tap(rig.node, 'learner/features')
    save: Any = rig.node.create_client(Trigger, 'learner/save')
    for _ in trange(count, desc='kills', disable=None):
        with rig.learner(SAVING) as process:
            _drive_until_answered(rig, answers)
            rig.wait_for(rig.model_file.exists)
            for _ in range(chance.randrange(1, 15)):
                save.call_async(Trigger.Request())
                rig.publish(1000, chance.uniform(0, 0.04))
            kill(process)
        interrupted += any(rig.folder.glob('.*.tmp'))
        before, learned = learned, Pipeline.load(rig.model_file).trainer.samples
        if learned < before:
            raise RuntimeError(f'The model went back from {before} samples to {learned}.')
    measured = f'loaded {count} times; {interrupted} kills cut a write; {learned:,} samples kept'
    return [(f'{count} kills at random moments', measured, '', verdict('always loads', True))]


def _capacity(rig: Rig) -> float:
    """Return the rows a second that the learner predicts and learns when it has plenty waiting."""
    answers = Tap(rig.node, 'learner/features')
    _drive_until_answered(rig, answers)
    rig.metrics()
    for _ in range(3):
        answers.take()
        rig.publish(10_000, BURST / 10_000)
        rig.wait_for(lambda: not rig.metrics()['messages_waiting'])
    if rig.metrics()['samples_shed']:
        raise RuntimeError('The machine is too busy to measure the capacity with learning on.')
    times = [received for _, received in answers.take()]
    return (len(times) - 1) / (times[-1] - times[0])


def overload(rig: Rig, seconds: float) -> list[Row]:
    client: Any = rig.node.create_client(GetParameters, 'learner/get_parameters')
    calls, memory, waiting = [], [], []
    with rig.learner({**COSTLY, 'model_file': str(rig.folder / 'costly.npz')}) as process:
        capacity = _capacity(rig)
        before, sent, start = rig.metrics(), rig.sent, time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            flood = pool.submit(rig.publish, 5 * capacity, seconds)
            while not flood.done():
                time.sleep(random.uniform(0, 0.5))
                asked = time.monotonic()
                rig.wait_for(client.call_async(GetParameters.Request(names=['learning'])).done)
                calls.append(time.monotonic() - asked)
                waiting.append(rig.metrics()['messages_waiting'])
                memory.append(megabytes(process))
            flood.result()
        sent, elapsed = rig.sent - sent, time.monotonic() - start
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
        with open_rig() as rig:
            rows += kills(rig, arguments.kills)
    print_rows(rows)


if __name__ == '__main__':
    main()
