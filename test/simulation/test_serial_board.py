import pytest
import serial

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.serial.lines import LineParser
from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.serial_board import NAMES, SerialBoard


def test_a_reader_that_falls_behind_misses_only_whole_lines(tmp_path):
    board, robot, parser = SerialBoard(str(tmp_path / 'board')), SimulatedRobot(), LineParser()
    readings = []
    with serial.Serial(str(tmp_path / 'board'), timeout=60) as port:
        while len(readings) < 3000:
            board.print(robot.drive(20))
            readings += parser.feed(port.read(port.in_waiting or 1))
    board.close()
    assert {reading.names for reading in readings} == {NAMES}
    assert parser.skipped == {'fragment': 1}


def test_an_existing_file_is_not_replaced(tmp_path):
    (tmp_path / 'notes').write_text('mine')
    with pytest.raises(RobotLearningError, match='Choose an unused path'):
        SerialBoard(str(tmp_path / 'notes'))
    assert (tmp_path / 'notes').read_text() == 'mine'
