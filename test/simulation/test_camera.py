from pathlib import Path

import numpy as np

from robot_learning.config import Config
from robot_learning.config.config_file import read_config
from robot_learning.nodes.demo_camera import EYES
from robot_learning.simulation.robot import SimulatedRobot


def test_the_ground_is_seen_before_it_is_felt():
    robot = SimulatedRobot(tour=['asphalt', 'grass'], tour_seconds=10, rate=10)
    readings = robot.drive(10)

    def green_rows(row):
        red, green, _ = robot.picture(readings, row).mean(axis=1).T
        return green > 1.2 * red

    assert set(readings.terrain) == {'asphalt'}
    assert not green_rows(50).any()
    assert (green_rows(75)[0], green_rows(75)[-1]) == (True, False)
    assert green_rows(85).all()
    assert not np.array_equal(robot.picture(readings, 1), robot.picture(readings, 2))


def test_the_demo_shows_the_shipped_config():
    shipped = read_config(Path(__file__).parents[2] / 'config' / 'terrain_camera.yaml').values()
    assert Config({**EYES, 'ahead.map': shipped['ahead.map']}).values() == shipped
