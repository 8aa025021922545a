"""Robots that teach one another: `python -m benchmarks.fleet [nodes] [auto] [engines]`."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks import protocols
from benchmarks.data import chosen_parts, print_table, shipped, terrain_bags
from benchmarks.fleet_network import Network
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.fleet.member import Member
from robot_learning.stream.wiring import Role

LOSS, SAMPLE_SECONDS = 0.05, 0.2
MEETING_SECONDS, IDLE_SECONDS, PATIENCE = 3.0, 10.0, 300.0
# Robots, how many of them are being taught, and for how many seconds.
FLEETS = (5, 5, 10), (20, 5, 10), (50, 5, 10), (200, 5, 10), (200, 200, 0.6)
ENGINE_COLUMNS = (
    'robots',
    'taught at once',
    'all know every class after, s',
    'all have every sample, s after teaching',
    'published by the busiest, kB/s',
    'heard by each, kB/s',
    'heard when idle, kB/s',
    'CPU of each for sharing',
    'memory of each, MB',
)


def husky_samples() -> dict[str, np.ndarray]:
    """Return some of the samples that the shipped terrain config makes of each terrain."""
    bags = sorted((terrain_bags('runs') / 'teach').glob('4_*'))
    config = shipped('terrain', {'learning': False})
    return {
        bag.name[2:]: np.array([outcome.row for outcome in protocols.play(config, [bag])[1]])
        for bag in bags
    }


class Robot:
    """An engine that is given a terrain's samples as its rows, five to the second."""

    def __init__(self, number: int, terrain: str, rows: np.ndarray) -> None:
        self.terrain, self._rows = terrain, np.roll(rows, -7 * number, axis=0)
        settings = {'inputs': ['window'], 'label': 'terrain', 'models': ['logistic']}
        self.engine = engine = Engine(Config({**settings, 'features': ['scale']}), Listener())
        columns = [f'window[{index}]' for index in range(rows.shape[1])]
        self._push = engine.connect(Role.INPUT, ['window'], columns)
        self._label = engine.connect(Role.LABEL, ['terrain'], ['terrain'])
        self.member = Member(f'/robot_{number}/learner', 1 + number, engine.prepare())

    def label(self, name: str, now: float) -> None:
        self._label(None, now, name)

    def drive(self, now: float) -> None:
        while (time := self.engine.rows * SAMPLE_SECONDS) <= now:
            self._push(time, time, self._rows[self.engine.rows % len(self._rows)])

    def taught(self) -> dict[str, int]:
        return self.member.pipeline.class_counts()


def _megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def simulate(size: int, teachers: int, seconds: float, samples: dict[str, np.ndarray]) -> list[str]:
    memory_before, terrains = _megabytes(), list(samples) * size
    robots = [Robot(number, name, samples[name]) for number, name in enumerate(terrains[:size])]
    network = Network(0, loss=LOSS)
    for robot in robots:
        network.add(robot.member)

    def totals(count: str) -> np.ndarray:
        return np.array([robot.member.counts()[count] for robot in robots])

    def drive() -> None:
        for robot in robots:
            robot.drive(network.now)

    network.run(MEETING_SECONDS, drive)
    start, sent, heard = network.now, totals('bytes_sent'), totals('bytes_heard')
    network.cpu_seconds.clear()
    for robot in robots[:teachers]:
        robot.label(robot.terrain, start)
    known = None
    while network.now < start + PATIENCE:
        network.run(SAMPLE_SECONDS, drive)
        if known is None and all(len(robot.taught()) == len(samples) for robot in robots):
            known = network.now - start
        if network.now < start + seconds:
            continue
        for robot in robots[:teachers]:
            robot.label('', network.now)
        if all(robot.taught() == robots[0].taught() for robot in robots):
            break
    took = network.now - start
    sent, heard = totals('bytes_sent') - sent, totals('bytes_heard') - heard
    cpu = np.mean(list(network.cpu_seconds.values()))
    before_idling = totals('bytes_heard')
    network.run(IDLE_SECONDS)
    return [
        str(size),
        f'{teachers}, for {seconds} s',
        'never' if known is None else f'{known:.1f}',
        f'{took - seconds:.1f}' if took < PATIENCE else 'never',
        f'{sent.max() / took / 1000:.1f}',
        f'{heard.mean() / took / 1000:.0f}',
        f'{(totals("bytes_heard") - before_idling).mean() / IDLE_SECONDS / 1000:.1f}',
        f'{cpu / took:.1%}',
        f'{(_megabytes() - memory_before) / size:.1f}',
    ]


def engines() -> None:
    def in_new_process(fleet: tuple[int, int, float]) -> list[str]:
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(simulate, *fleet, samples).result()

    samples = husky_samples()
    print_table(ENGINE_COLUMNS, map(in_new_process, FLEETS))


def nodes(config: str) -> None:
    # Only this part needs ROS, and the right to make network namespaces.
    from benchmarks.fleet_nodes import five_robots

    five_robots(config)


PARTS: dict[str, Callable[[], None]] = {
    'nodes': partial(nodes, 'terrain'),
    'auto': partial(nodes, 'terrain_auto'),
    'engines': engines,
}

if __name__ == '__main__':
    for part in chosen_parts(PARTS):
        PARTS[part]()
