"""The demo's conductor: it starts a simulator and a learner, and shows what they say."""

import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import rclpy
import yaml

from robot_learning.nodes.demo_audience import SPEEDUP, Audience, share
from robot_learning.nodes.middleware import start_ros
from robot_learning.simulation.surfaces import SURFACES

TOUR_SECONDS = 5
FIRST_ACT_SECONDS, SECOND_ACT_SECONDS = 6, 7
ROUGH, ROUGH_THROTTLE = 'gravel', 0.5
LAST_ACT_STRETCHES, STRETCH_SECONDS, LAST_ACT_SPEEDUP = 4, 10, 5
THROTTLES = 'throttle:=learner/bayes/mapped', 'throttle_ahead:=eyes/ahead/mapped'
LEARNER: dict[str, Any] = {
    'inputs': [
        'imu/data.angular_velocity',
        'imu/data.linear_acceleration',
        'joint_states.velocity',
        'joint_states.effort',
    ],
    'label': 'terrain.data',
    'features': ['window', 'scale'],
    'models': ['bayes', 'logistic'],
    'bayes': {
        'map': [f'{name}={ROUGH_THROTTLE if name == ROUGH else 1}' for name in SURFACES],
        'map_fallback': ROUGH_THROTTLE,
    },
    'model_file': '',
}


@contextmanager
def _started(name: str, settings: dict[str, Any], folder: Path, namespace: str) -> Iterator[Any]:
    config = folder / f'{name}.yaml'
    config.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
    module = name if name == 'simulated_sensor' else 'learner'
    program = f'from robot_learning.nodes.{module} import main; raise SystemExit(main())'
    arguments = ['--ros-args', '--params-file', str(config), '-r', f'__ns:={namespace}']
    for rule in (f'__node:={name}', *THROTTLES):
        arguments += ['-r', rule]
    process = subprocess.Popen([sys.executable, '-c', program, *arguments, '--log-level', 'error'])
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def _teach(audience: Audience, familiar: list[str], new: str) -> None:
    audience.await_first_answer()
    print(f'The robot drives over {", ".join(familiar)}, at up to {SPEEDUP} times real time.')
    print('Each answer is given before its sample is learned.')
    audience.watch(FIRST_ACT_SECONDS)
    print(f'A new surface appears: {new}.')
    audience.set('simulated_sensor', tour=[name for other in familiar for name in (new, other)])
    answers = audience.watch(SECOND_ACT_SECONDS)
    late = answers[len(answers) // 2 :]
    on_new = share([right for surface, right in late if surface == new])
    on_old = share([right for surface, right in late if surface != new])
    print(f'It now recognises {new} {on_new:.0%} of the time, and the others {on_old:.0%}.')
    print('Most misses are the moments when a window spans two surfaces.')


def _close_the_loop(audience: Audience, smooth: list[str]) -> None:
    print(f'Learning stops. The answer sets the throttle: {ROUGH_THROTTLE:.0%} on rough {ROUGH}.')
    audience.set('learner', learning=False)
    tour = [name for other in smooth for name in (ROUGH, other)]
    audience.set('simulated_sensor', tour=tour, tour_seconds=float(STRETCH_SECONDS), wander=0.1)
    audience.top_speedup = LAST_ACT_SPEEDUP
    # The stretch under way, and the one that the new tour cuts short, do not count.
    first = len(audience.stretches) + 1
    for number in range(first, first + LAST_ACT_STRETCHES):
        audience.await_end_of_stretch(number)
        surface, speeds = audience.stretches[number]
        speed = fmean(speeds or [0.0])
        print(f'  {surface:<8} {speed:.2f} m/s |{"#" * round(16 * speed):<20}|', flush=True)
    last = audience.stretches[first : first + LAST_ACT_STRETCHES]
    rough = fmean(speed for surface, speeds in last if surface == ROUGH for speed in speeds)
    others = fmean(speed for surface, speeds in last if surface != ROUGH for speed in speeds)
    print(f'It slows down to {rough:.2f} m/s on {ROUGH}, from {others:.2f} m/s elsewhere.')


@contextmanager
def on_stage(nodes: dict[str, Any]) -> Iterator[Audience]:
    """Start a node of each name with its settings, and listen to them."""
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    os.environ.pop('ROS_STATIC_PEERS', None)
    # A domain of its own keeps the demo away from a real robot's graph, even in that one's shell.
    robots = int(os.environ.get('ROS_DOMAIN_ID') or 0)
    os.environ['ROS_DOMAIN_ID'] = str(random.choice([n for n in range(215, 233) if n != robots]))
    namespace = f'/demo_{os.getpid()}'
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f'Starting {", ".join(nodes)}, over DDS on this machine only.', flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = {
            name: stack.enter_context(_started(name, settings, folder, namespace))
            for name, settings in nodes.items()
        }
        start_ros()
        stack.callback(rclpy.try_shutdown)
        audience = Audience(namespace, processes)
        stack.callback(audience.node.destroy_node)
        yield audience


def run_demo() -> None:
    *familiar, new = list(SURFACES)[:4]
    simulator = {'tour': familiar, 'tour_seconds': float(TOUR_SECONDS), 'wheel_rate': 20.0}
    with on_stage({'learner': LEARNER, 'simulated_sensor': simulator}) as audience:
        _teach(audience, familiar, new)
        _close_the_loop(audience, [name for name in (*familiar, new) if name != ROUGH])
