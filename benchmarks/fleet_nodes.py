"""Five learners on five hosts, each taught one Husky terrain, over a link that loses packets."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import protocols
from benchmarks.data import ROOT, print_table, shipped
from robot_learning.blas_threads import VARIABLES
from robot_learning.pipeline import Pipeline
from robot_learning.saving.state import clone

LOSS_PERCENT, SPEED, TARGET_POINTS = 5, 10, 1.5
KILLED_AFTER_SAMPLES, BEACONS_SECONDS, PATIENCE = 1000, 5.0, 600.0
ADDRESSES = [f'192.0.2.{number}' for number in range(1, 6)]
PEERS = len(ADDRESSES) - 1
# The hosts are private networks, so any domain will do.
ENVIRONMENT = {
    'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST',
    'ROS_DOMAIN_ID': '19',
    'PYTHONPATH': str(ROOT),
    **dict.fromkeys(VARIABLES, '1'),
}


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f'The fleet did not get there within {PATIENCE:.0f} s.')
        time.sleep(0.5)


def switched_hosts(stack: ExitStack) -> list[Any]:
    """Return a network namespace for each address, joined only to a bridge in another."""
    sys.path.append(str(ROOT / 'test'))
    switch, *hosts = everything = [import_module('nodes.hosts').Host() for _ in range(6)]
    for host in everything:
        stack.callback(host.process.communicate)
    done = [switch.ip('link add switch type bridge'), switch.ip('link set switch up')]
    for number, (host, address) in enumerate(zip(hosts, ADDRESSES)):
        done += [
            switch.ip(f'link add port{number} type veth peer name wire netns {host.process.pid}'),
            switch.ip(f'link set port{number} master switch up'),
            host.ip(f'address add {address}/29 dev wire'),
            host.ip('link set wire up'),
        ]
        host.lose(LOSS_PERCENT)
    if not all(done):
        sys.exit('This needs a kernel that makes bridges and veth links.')
    wait_for(lambda: all(host.is_linked() for host in hosts))
    return hosts


class Robot:
    def __init__(
        self, stack: ExitStack, host: Any, config: str, terrain: str, folder: Path
    ) -> None:
        self._stack, self._prefix, self._config = stack, host.prefix(*ADDRESSES), config
        self.terrain, self._namespace = terrain, f'/{terrain.lower()}'
        self.model_file, self._log = folder / f'{terrain}.npz', folder / f'{terrain}.log'
        self._start_learner()

    def _run(self, *arguments: object, stdout: Any = None) -> subprocess.Popen[bytes]:
        command = [*self._prefix, sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=stdout, env={**os.environ, **ENVIRONMENT})
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def _start_learner(self) -> None:
        # Five robots share this machine, and waiting for it must not look like an overload.
        settings = f'model_file:={self.model_file}', 'options.share:=/fleet', 'max_lag:=600'
        self._learner = self._run(
            ROOT / 'scripts' / 'learner',
            *('--ros-args', '-r', f'__ns:={self._namespace}', '--log-level', 'error'),
            *('--params-file', ROOT / 'config' / f'{self._config}.yaml'),
            *(word for setting in settings for word in ('-p', setting)),
        )

    def teach(self, bags: Sequence[Path]) -> None:
        with self._log.open('w') as log:
            arguments = '-m', 'benchmarks.fleet_feeder', self._namespace, SPEED, *bags
            self._feeder = self._run(*arguments, stdout=log)

    def metrics(self) -> dict[str, float]:
        whole_lines = self._log.read_text().split('\n')[:-1]
        return json.loads(whole_lines[-1]) if whole_lines else {}

    def kill_and_restart(self) -> None:
        """Its drive goes on meanwhile, and is lost with all that it had not saved or sent."""
        self._learner.kill()
        self._learner.wait()
        self._start_learner()

    @property
    def has_all(self) -> bool:
        metrics = self.metrics()
        waiting = metrics.get('fleet_samples_lacking', 1) or metrics['messages_waiting']
        return bool(metrics.get('played')) and not waiting and metrics['fleet_peers'] == PEERS

    def stop(self) -> Pipeline:
        self._learner.send_signal(signal.SIGINT)
        self._learner.wait(PATIENCE)
        return Pipeline.load(self.model_file)


def recalls(config: str, pipeline: Pipeline, tests: dict[str, Path]) -> dict[str, float]:
    """Return each classifier's mean recall on the held-out drives, in points."""
    frozen, truths, answers = shipped(config, {'learning': False}), [], []
    # The refit that turning learning off would start.
    pipeline.finish()
    for terrain, bag in tests.items():
        outcomes = protocols.play(frozen, [bag], clone(pipeline))[1]
        truths += [terrain] * len(outcomes)
        answers += [outcome.answers for outcome in outcomes]
    return {
        model.name: 100 * protocols.mean_recall(truths, own)
        for model, own in zip(frozen.models, zip(*answers))
        if model.label
    }


def five_robots(config: str) -> None:
    bags, tests = next(protocols.terrain_folds('runs'))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        hosts = switched_hosts(stack)
        robots = [
            Robot(stack, host, config, terrain, Path(folder)) for host, terrain in zip(hosts, tests)
        ]
        for robot in robots:
            robot.teach([bag for bag in bags if bag.name[2:] == robot.terrain])
        victim = robots[-1]
        wait_for(lambda: victim.metrics().get('samples_learned', 0) > KILLED_AFTER_SAMPLES)
        victim.kill_and_restart()
        wait_for(lambda: all(robot.metrics().get('played') for robot in robots))
        taught_at = time.monotonic()
        # A robot lacks nothing until it has heard of it, so look again after some beacons.
        for pause in (0, BEACONS_SECONDS):
            time.sleep(pause)
            wait_for(lambda: all(robot.has_all for robot in robots))
        took, lost = time.monotonic() - taught_at, victim.metrics()['fleet_samples_lost']
        print(f'All had caught up {took:.0f} s after teaching. {lost:.0f} samples died unsent.\n')
        models = {robot.terrain: robot.stop() for robot in robots}
    whole = protocols.play(shipped(config), bags)[0]
    reference = recalls(config, whole, tests)
    rows = [['one robot, taught all five', *_figures(whole, reference), '']]
    for terrain, pipeline in models.items():
        scores = recalls(config, pipeline, tests)
        met = all(scores[model] >= single - TARGET_POINTS for model, single in reference.items())
        name = f'taught {terrain}' + (', killed' if terrain == victim.terrain else '')
        rows.append([name, *_figures(pipeline, scores), 'met' if met else 'missed'])
    models_shown = [f'`{model}`' for model in reference]
    print_table(['robot', 'samples', *models_shown, f'within {TARGET_POINTS}'], rows)


def _figures(pipeline: Pipeline, scores: dict[str, float]) -> list[str]:
    return [f'{pipeline.samples_learned:,}', *(f'{score:.1f}%' for score in scores.values())]
