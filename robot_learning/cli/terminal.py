"""A terminal that gives keys at once and shows one screen, with codes that any ssh client knows."""

import os
import re
import select
import shutil
import sys
import termios
import tty
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A second screen, without a cursor or the wrapping of lines; and back.
ENTER, LEAVE = '\x1b[?1049h\x1b[?25l\x1b[?7l', '\x1b[?7h\x1b[?25h\x1b[?1049l'
HOME, CLEAR_LINE, CLEAR_BELOW = '\x1b[H', '\x1b[K', '\x1b[J'
# What arrow and function keys send. Their digits must not pass for keys.
SPECIAL_KEY = re.compile(r'\x1b(\[[0-9;]*[@-~]|O.)')


class Terminal:
    def __init__(self) -> None:
        self._decoder = getincrementaldecoder(sys.stdin.encoding)(errors='ignore')
        self._shown = ''

    @property
    def size(self) -> os.terminal_size:
        return shutil.get_terminal_size()

    def typed(self) -> str:
        """Return what has been typed since the last call. Raise EOFError if it has hung up."""
        if not select.select([sys.stdin], [], [], 0)[0]:
            return ''
        if not (raw := os.read(sys.stdin.fileno(), 1024)):
            raise EOFError
        return SPECIAL_KEY.sub('', self._decoder.decode(raw))

    def show(self, lines: list[str]) -> None:
        screen = HOME + '\n'.join(line + CLEAR_LINE for line in lines) + CLEAR_BELOW
        if screen != self._shown:
            self._shown = screen
            print(screen, end='', flush=True)


@contextmanager
def full_screen() -> Iterator[Terminal]:
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        # Suspended, the program would leave the shell on this screen.
        modes = termios.tcgetattr(sys.stdin)
        modes[tty.CC][termios.VSUSP] = b'\0'
        termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
        print(ENTER, end='', flush=True)
        yield Terminal()
    finally:
        # After a hang-up there is no terminal to restore.
        with suppress(OSError, termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
            print(LEAVE, end='', flush=True)
