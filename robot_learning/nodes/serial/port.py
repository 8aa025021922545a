"""A serial port that comes back by itself after it was unplugged."""

import errno
import termios
import time
from contextlib import suppress

import serial

FIRST_RETRY = 0.1
LONGEST_RETRY = 2.0
READ_BYTES = 4096  # A terminal gives no more in one read.
READS_PER_CALL = 8
BUSY = 'it is busy. Close the other program that reads it'
CAUSES = {
    errno.ENOENT: 'it does not exist. Plug the device in, or look under /dev/serial/by-id',
    errno.EACCES: "permission denied. Join the port's group (often dialout) and log in again",
    errno.EBUSY: BUSY,
    errno.EAGAIN: BUSY,
}


class SerialPort:
    """Never blocks. Silence is no fault: many boards restart when their port is opened."""

    def __init__(self, path: str, baud_rate: int) -> None:
        self._path = path
        self._baud_rate = baud_rate
        self._device: serial.Serial | None = None
        self._retry_at = 0.0
        self._retry_delay = FIRST_RETRY
        self.problem = ''  # Why the port is closed.
        self.connections = 0

    def read(self) -> bytes:
        """Return what has arrived. The call that opens the port returns nothing."""
        if self._device is None:
            if time.monotonic() >= self._retry_at:
                self._open()
            return b''
        data = b''
        try:
            for _ in range(READS_PER_CALL):
                if not (chunk := self._device.read(READ_BYTES)):
                    break
                data += chunk
                self._retry_delay = FIRST_RETRY
        except (OSError, termios.error):
            self._fail(f'Lost {self._path}. Check its cable, and that nothing else reads it.')
        return data

    def close(self) -> None:
        if self._device is not None:
            with suppress(OSError):
                self._device.close()
            self._device = None

    def _open(self) -> None:
        try:
            self._device = serial.Serial(self._path, self._baud_rate, timeout=0, exclusive=True)
        except (OSError, termios.error, ValueError) as error:
            other = f'{error}. Check that it is a serial port and offers {self._baud_rate} baud'
            cause = CAUSES.get(error.errno or 0, other) if isinstance(error, OSError) else other
            self._fail(f'Cannot open {self._path}: {cause}.')
        else:
            self.problem = ''
            self.connections += 1

    def _fail(self, problem: str) -> None:
        self.close()
        self.problem = problem
        self._retry_at = time.monotonic() + self._retry_delay
        self._retry_delay = min(2 * self._retry_delay, LONGEST_RETRY)
