"""Named values from the lines that microcontroller sketches print."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

from robot_learning import cells, limits
from robot_learning.nodes.serial import styles
from robot_learning.nodes.serial.tags import Reading, TagKeeper

REMEMBERED_TEXT_LINES = 32
LINES_TO_SETTLE = 2
LINES_TO_CHANGE = 3


class LineParser:
    r"""Turns bytes, cut anywhere, into readings. `names` is for lines that hold only numbers.

    The first line gives no reading, since the port may have been opened in the middle of it.

    >>> LineParser().feed(b'.5\nleft,right\n1.5,2\n')
    [Reading(names=('left', 'right'), values=(1.5, 2.0))]
    """

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.skipped: Counter[str] = Counter()
        self._given_names = tuple(names)
        self._header: tuple[str, ...] = ()
        self._texts: list[str] = []
        self._numbers_seen = False
        self._shape: Hashable = None
        self._last_shape: Hashable = None
        self._run = 0
        self._tags = TagKeeper()
        self.restart()

    def restart(self) -> None:
        """Forget the unfinished line, because the port was opened again. Names are kept."""
        self._unfinished = b''
        self._first_line = True
        # True while the line being received is past the limit, and is not kept.
        self.overflowing = False

    def feed(self, data: bytes) -> list[Reading]:
        *lines, rest = (self._unfinished + data).replace(b'\r', b'\n').split(b'\n')
        readings: list[Reading] = []
        for line in lines:
            if self.overflowing or len(line) > limits.SERIAL_LINE_BYTES:
                self._skip('too long')
            elif line.strip():
                readings += self._read(line.decode(errors='replace'))
            self._first_line = self.overflowing = False
        self.overflowing |= len(rest) > limits.SERIAL_LINE_BYTES
        self._unfinished = b'' if self.overflowing else rest
        return readings

    def _read(self, text: str) -> list[Reading]:
        text = styles.without_dressing(text)
        if '\ufffd' in text or not text.replace('\t', ' ').isprintable():
            return self._skip('garbled')
        row = styles.row(text)
        line = styles.Line((), ()) if row else styles.parse(text)
        if line is None:
            self._texts = [*self._texts[1 - REMEMBERED_TEXT_LINES :], text]
            return self._skip('text')
        if self._first_line:
            return self._skip('fragment')
        if not line.names:
            return self._unnamed(text, row or line.values)
        # Lines that name their values cannot be confused, so they may differ from one another.
        fits = self._fits(line.names if line.is_sentence else 'named')
        return self._tags.admit(line) if fits else self._skip('other shape')

    def _unnamed(self, text: str, values: Sequence[float | str]) -> list[Reading]:
        times = tuple(isinstance(v, str) and bool(cells.time_parts(v)) for v in values)
        untimed = [value for value, is_time in zip(values, times) if not is_time]
        # Names may be for all fields, for all but the times, or for the numbers alone.
        numbers = [value for value in untimed if isinstance(value, float)]
        fields = {len(own): own for own in (numbers, untimed, list(values))}
        if (self._given_names and len(self._given_names) not in fields) or not self._fits(times):
            return self._skip('other shape')
        names = self._given_names or self._header_for(text, fields.keys())
        if self._shape == times:
            self._texts, self._numbers_seen = [], True
        names = names or tuple(f'value{index}' for index in range(len(untimed)))
        pairs = [pair for pair in zip(names, fields[len(names)]) if isinstance(pair[1], float)]
        return [Reading(*zip(*pairs))]

    def _skip(self, reason: str) -> list[Reading]:
        self.skipped[reason] += 1
        return []

    def _fits(self, shape: Hashable) -> bool:
        """Tell readings from damaged lines and from status text that holds a number."""
        self._run = self._run + 1 if shape == self._last_shape else 1
        self._last_shape = shape
        if self._run >= (LINES_TO_SETTLE if self._shape is None else LINES_TO_CHANGE):
            self._shape = shape
        return self._shape in (None, shape)

    def _header_for(self, line: str, counts: Collection[int]) -> tuple[str, ...]:
        # Learners select by name, so a header is kept for as long as it fits.
        if len(self._header) not in counts and self._texts:
            delimiter = next((mark for mark in ',;|\t' if mark in line), None)
            # Between readings, any few words would pass for a header without delimiters.
            if delimiter or not self._numbers_seen:
                texts = sorted(self._texts, key=lambda text: not styles.is_units(text))
                headers = (styles.header(text, delimiter) for text in reversed(texts))
                self._header = next((each for each in headers if len(each) in counts), self._header)
        return self._header if len(self._header) in counts else ()
