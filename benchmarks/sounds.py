"""`python -m benchmarks.sounds`: `init`'s configs on unheard sounds, and the node at 48 kHz."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.commands import output_of, replayed
from benchmarks.data import CACHE, DATA, chosen_parts, print_table, shipped
from benchmarks.outside_sets import Files, bearings

FOLDER, DIGITS = CACHE / 'sounds', Files(DATA / 'sounds' / 'digits')
RATE, CHANNELS, CHUNK, SECONDS = 48_000, 2, 480, 20
Rows = Iterator[list[str]]


def scores_of(name: str, taught: Files, tests: dict[str, Files]) -> Rows:
    if not taught.paths:
        yield [name, f'needs {taught.folder}']
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    config, model = FOLDER / f'{name}.yaml', FOLDER / f'{name}.npz'
    config.write_text(output_of('init', *taught.words), encoding='utf-8')
    model.unlink(missing_ok=True)
    output_of('replay', config, *taught.words, '--save', model)
    for title, test in tests.items():
        scores = replayed(config, *test.words, '--load', model, '--frozen')
        bins, recall = scores['calibration']['bins'], np.mean(list(scores['recall'].values()))
        sure = np.average([b['confidence'] for b in bins], weights=[b['count'] for b in bins])
        yield [title, f'mean recall {recall:.1%}, at a confidence of {sure:.1%}']


def digits() -> Rows:
    return scores_of(
        'digits', DIGITS.only('teach'), {"other speakers' digits": DIGITS.only('test')}
    )


def faults() -> Rows:
    tests = {
        'taught bearings at another load': bearings(('007', '021'), '3'),
        'bearings that it was not taught': bearings(('014',), '0123'),
    }
    return scores_of('bearings', bearings(('007', '021'), '01'), tests)


def node() -> Rows:
    """The shipped config, on an array of 16-bit samples every 10 ms."""
    from rclpy.serialization import serialize_message
    from std_msgs.msg import Int16MultiArray, String

    from benchmarks.node_rig import Tap, cpu_seconds, megabytes, open_rig

    times, random = np.arange(5 * RATE)[:, None] / RATE, np.random.default_rng(0)
    array = {'inputs': ['audio.data'], 'options.audio_info': '', 'label': 'terrain.data'}
    array |= {'options.sample_rate': RATE, 'options.channels': CHANNELS}
    values = shipped('microphone', array).values()
    settings: dict[str, Any] = {name: values[name] for name in array}
    for name, value in values.items():
        if name.startswith('window.') or name in ('features', 'models', 'batch_period'):
            settings[name] = value
    with open_rig() as rig:
        audio = rig.node.create_publisher(Int16MultiArray, 'audio', 500)
        answers, rig.script = Tap(rig.node, 'learner/auto/prediction'), []
        for pitch in (300, 900, 2700):
            noise = random.normal(size=(len(times), CHANNELS))
            rows = (3000 * np.sin(2 * np.pi * pitch * times) + 1000 * noise).astype(np.int16)
            for number, chunk in enumerate(rows.reshape(-1, CHUNK * CHANNELS)):
                label = [] if number else [(rig.terrain, String(data=f'{pitch} Hz'))]
                message = serialize_message(Int16MultiArray(data=chunk.tolist()))
                rig.script.append([*label, (audio, message)])
        with rig.learner({name: own for name, own in settings.items() if own}) as learner:
            rig.wait_for(
                lambda: audio.get_subscription_count() * rig.terrain.get_subscription_count()
            )
            rig.publish(RATE / CHUNK, 7)
            answers.take()
            cpu, start = cpu_seconds(learner), time.monotonic()
            rig.publish(RATE / CHUNK, SECONDS)
            share = (cpu_seconds(learner) - cpu) / (time.monotonic() - start)
            facts = (
                f'{len(answers.take()) / SECONDS:.1f} answers a second, {megabytes(learner):.0f} MB'
            )
            yield ['two channels at 48 kHz, while teaching', f'{share:.1%} of a core, {facts}']


PARTS = {'digits': digits, 'bearings': faults, 'node': node}


def main() -> None:
    rows = [row for name in chosen_parts(PARTS) for row in PARTS[name]()]
    print_table(['work', 'measured'], rows)


if __name__ == '__main__':
    main()
