"""The simulated robot as a microcontroller that prints to a serial port."""

import os
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.simulation.readings import Readings

NAMES = ('gx', 'gy', 'gz', 'ax', 'ay', 'az', 'voltage', 'current')
LINE = ','.join(f'{name}:{{:.4f}}' for name in NAMES) + '\r\n'


class SerialBoard:
    """A pseudo-terminal, reached through a symbolic link that lasts until `close`."""

    def __init__(self, link: str) -> None:
        self._link = Path(link).expanduser()
        self._unsent = b''
        try:
            # A killed simulator leaves a dangling link. Look before its number is used again.
            if self._link.is_symlink() and not self._link.exists():
                self._link.unlink()
            self._board, self._port = os.openpty()
            self._link.symlink_to(os.ttyname(self._port))
        except OSError as error:
            raise RobotLearningError(
                f'Cannot create the serial link {self._link}: {error.strerror}. '
                'Choose an unused path in a folder that you may write to.'
            ) from error
        tty.setraw(self._port)
        os.set_blocking(self._board, False)

    def print(self, readings: Readings) -> None:
        """Print a line per row. While nobody reads, whole lines are dropped."""
        if not self._unsent:
            rows = np.column_stack([readings.imu, readings.voltage, readings.current]).tolist()
            self._unsent = ''.join(LINE.format(*row) for row in rows).encode()
        with suppress(BlockingIOError):
            self._unsent = self._unsent[os.write(self._board, self._unsent) :]

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self._board)
        os.close(self._port)
