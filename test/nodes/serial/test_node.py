import os
import tty
from itertools import pairwise

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from ros_support import nanoseconds
from sensor_msgs.msg import JointState

from robot_learning.nodes.serial.port import SerialPort


class Board:
    """The far end of a real pty, under a name that outlasts unplugging."""

    def __init__(self, link):
        self.link = link
        self.plug_in()

    def plug_in(self):
        board, port = os.openpty()
        tty.setraw(port)
        self.link.symlink_to(os.ttyname(port))
        os.close(port)
        self._file = os.fdopen(board, 'wb')

    def write(self, data):
        self._file.write(data)
        self._file.flush()

    def unplug(self):
        self.link.unlink()
        self._file.close()


class Sensor:
    """A running serial_sensor, as its subscribers see it."""

    def __init__(self, ros, board, **settings):
        self._ros = ros
        self.readings = ros.listen(JointState, 'serial')
        self._reports = ros.listen(DiagnosticArray, 'diagnostics')
        settings = {'port': str(board.link), **settings}
        ros.start('serial_sensor', settings, '-r', '/diagnostics:=diagnostics')
        self.status('')

    def status(self, text):
        """Wait for a report with this text, and return its level and its facts."""
        self._reports.clear()
        status = self._ros.wait_for(
            lambda: [r.status[0] for r in self._reports if text in r.status[0].message]
        )[0]
        return status.level, {pair.key: pair.value for pair in status.values}

    def values_up_to(self, *last):
        def values():
            return [tuple(message.position) for message in self.readings]

        self._ros.wait_for(lambda: self.readings and tuple(self.readings[-1].position) == last)
        return values()


@pytest.fixture
def board(tmp_path):
    board = Board(tmp_path / 'board')
    yield board
    board.unplug()


def test_a_quiet_start_then_a_banner_a_header_and_a_burst(ros, board):
    sensor = Sensor(ros, board, stale_after=2, frame_id='probe')
    level, facts = sensor.status('is silent')
    assert (level, facts['connections']) == (DiagnosticStatus.WARN, '1')
    board.write(b'\xff\xfe\r\nBooting v1.2\r\ncount,level\r\n')
    board.write(b''.join(b'%d,0.5\r\n' % count for count in range(1000)))
    assert sensor.values_up_to(999, 0.5) == [(count, 0.5) for count in range(1000)]
    assert (sensor.readings[0].name, sensor.readings[0].header.frame_id) == (
        ['count', 'level'],
        'probe',
    )
    assert all(a < b for a, b in pairwise(nanoseconds(m) / 1e9 for m in sensor.readings))
    assert sensor.status('')[1]['skipped'] == '3'


def test_unplugged_mid_line_then_back_then_at_a_wrong_baud_rate(ros, board):
    sensor = Sensor(ros, board)
    board.write(b'2.3,4.5\n1,2\n3,')
    sensor.values_up_to(1, 2)
    board.unplug()
    assert sensor.status('does not exist')[0] == DiagnosticStatus.ERROR
    board.plug_in()
    assert sensor.status('is open')[1]['connections'] == '2'
    board.write(b'4\n5,6\n')
    assert sensor.values_up_to(5, 6) == [(1, 2), (5, 6)]
    board.write(b'\xf8' * 2**20)
    assert sensor.status('baud rate')[0] == DiagnosticStatus.WARN
    board.write(b'\n7,8\n')
    assert sensor.values_up_to(7, 8) == [(1, 2), (5, 6), (7, 8)]


def test_a_second_reader_is_told_that_the_port_is_busy_and_gets_it_later(ros, board):
    first, second = (SerialPort(str(board.link), 115200) for _ in range(2))
    first.read()
    second.read()
    assert 'busy' in second.problem
    first.close()
    ros.wait_for(lambda: second.read() or second.connections)
    assert second.problem == ''
    second.close()


def test_a_file_is_not_a_port(tmp_path):
    (tmp_path / 'notes').touch()
    port = SerialPort(str(tmp_path / 'notes'), 9600)
    assert port.read() == b''
    assert 'Check that it is a serial port' in port.problem
