"""Reads delimited text by the chunk. pandas splits the cells and reads the plain numbers."""

import gzip
import io
import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from robot_learning import cells, limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables.file import SAMPLE_LINES, Lines, TableFile
from robot_learning.recordings.tables.header import Header

# In characters.
_LARGEST_CHUNK = 4_000_000
# This many cells beyond the header's are looked at. pandas tells nothing of the lines it drops.
_SPARE_CELLS = 3
# So few numbers may all have equally many decimals by chance.
_FEW_VALUES = 20
_OPENS_QUOTE = re.compile(r'(^|[,;|\t]) *"[^"]*(""[^"]*)*$')
_CLOSES_QUOTE = re.compile(r'" *([,;|\t]|$)')

WRONG_WIDTH = 'line with more cells than the header'


class TextFile(TableFile):
    def __init__(self, path: Path, given: Sequence[str], opener: Callable[[], IO[bytes]]) -> None:
        super().__init__(path)
        self._open = opener
        head = next(self._text(SAMPLE_LINES))
        if '\0' in head.get(1, ''):
            raise self._not_text(head[1][:40])
        self._header = header = Header(path, list(head.values()), given)
        self._above = list(head)[: header.end]
        self.has_header = bool(header.line)
        self._has_number = re.compile(rf'(?:^|[{header.delimiter}]) *"?[-+]?\d').search
        # For each column: its place in a line, and for an item of a vector its place in that.
        self._places, self._lengths = [(p, 0) for p in range(len(header.names))], dict[int, int]()
        lengths = self._vector_lengths()
        self._lengths = {place: length for place, length in enumerate(lengths) if length}
        self._places = [(p, n) for p, length in enumerate(lengths) for n in range(length or 1)]
        self.units = {
            i: header.units.get(p, '').strip(' ()[]') for i, (p, _) in enumerate(self._places)
        }
        names = [header.names[p] + f'[{n}]' * (p in self._lengths) for p, n in self._places]
        self._name(names, given)

    def _vector_lengths(self) -> list[int | None]:
        """Columns that begin empty are read up to their first values."""
        lengths = list(map(cells.vector_length, self._header.columns))
        empty = [p for p, name in enumerate(self._header.names) if name and lengths[p] is None]
        chunks = self.chunks((), empty, Counter())
        while any(lengths[p] is None for p in empty) and (lines := next(chunks, None)):
            for p in (p for p in empty if lengths[p] is None):
                lengths[p] = cells.vector_length(lines[lines.filled(p)].texts(p))
        return lengths

    def _chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str], size: int
    ) -> Iterator[Lines]:
        header, recent = self._header.line, deque[str](maxlen=SAMPLE_LINES)
        if self._header.begins_cut:
            skipped['first line, which has too few cells'] += 1
        for lines in self._text(size + len(self._above)):
            for number in self._above:
                lines.pop(number, None)
            # Most lines begin with a digit, and need no closer look.
            odd = [n for n, own in lines.items() if own[0] not in '0123456789-' or own == header]
            for number in odd:
                if not self._is_row(lines[number], number, skipped):
                    del lines[number]
            recent.extend(lines.values())
            if lines and self.may_be_cut and recent[-1][-1] != '\n' and self._is_cut(*recent):
                skipped['last line, which is cut off'] += 1
                lines.popitem()
            if lines:
                yield self._parse(lines, numbers, texts, skipped)

    def _is_cut(self, *lines: str) -> bool:
        """Whether the last line stops short of those above. A whole one may lack its end, too."""
        *above, last = (self._header.cells_of(line.strip('\0 ')) or [''] for line in lines)
        end, ends = last[-1].strip(), {row[-1].strip() for row in above}
        if above and (len(last) < min(map(len, above)) or _leaves_quote_open(lines[-1])):
            return True
        if not cells.looks_numeric(end):
            return end not in ('', *ends) and any(own.startswith(end) for own in ends)
        decimals, *usual = (len(own.partition(self.mark or '.')[2]) for own in (end, *ends))
        return len(usual) > _FEW_VALUES and decimals < min(usual) == max(usual)

    def _is_row(self, line: str, number: int, skipped: Counter[str]) -> bool:
        header = self._header
        if line[0] != '#' and line != header.line and self._has_number(line):
            return True
        own, names = header.words_of(line), header.words_of(header.line)
        if own == names and own:
            skipped['repeated header'] += 1
            return False
        begins_alike = len(own) > 1 and own[:1] == names[:1] and line[0] != '#'
        if begins_alike or 2 * len(set(own) & set(names)) > max(len(names), 2):
            raise RobotLearningError(
                f'Line {number} of {self.path} is a second header, with other columns or another '
                'order. Split the file there, and give both parts.'
            )
        is_comment = line[0] == '#' and line.count(header.delimiter) != len(header.names) - 1
        return bool(own) and not is_comment

    def _parse(
        self,
        lines: dict[int, str],
        numbers: Collection[int],
        texts: Collection[int],
        skipped: Counter[str],
    ) -> Lines:
        import pandas

        header, places = self._header, {i: self._places[i] for i in (*numbers, *texts)}
        spare = range(len(header.names), len(header.names) + _SPARE_CELLS)
        names = header.delimiter.join(map(str, range(spare.stop)))
        try:
            frame = pandas.read_csv(
                io.BytesIO(f'{names}\n{header.plain("".join(lines.values()))}'.encode()),
                sep=header.delimiter,
                decimal=self.mark or '.',
                usecols=[*{place for place, _ in places.values()}, *spare],
                dtype={str(places[column][0]): object for column in texts},
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[''],
                low_memory=False,
            )
            numbered = np.fromiter(lines, int).reshape(len(frame))
        except ValueError:
            odd = (number for number, line in lines.items() if line.count('"') % 2)
            raise self._stray_quote(next(odd, max(lines))) from None
        found = {int(name): column.to_numpy()[:, None] for name, column in frame.items()}
        for place in found.keys() & self._lengths:
            items = map(partial(cells.items, length=self._lengths[place]), found[place][:, 0])
            found[place] = np.array(list(items), object)
        read = Lines(numbered, {i: found[place][:, item] for i, (place, item) in places.items()})
        if (too_wide := np.any([found[p] == found[p] for p in spare], axis=0)[:, 0]).any():
            skipped[WRONG_WIDTH] += int(too_wide.sum())
            return read[~too_wide]
        return read

    def _text(self, size: int) -> Iterator[dict[int, str]]:
        """Yield at most that many lines at a time, by their numbers."""
        try:
            with self._open() as raw:
                total, _ = raw.seek(0, io.SEEK_END), raw.seek(0)
                unpacked = gzip.GzipFile(fileobj=raw) if self.path.suffix.lower() == '.gz' else raw
                file, lines, characters = io.TextIOWrapper(unpacked, 'utf-8-sig'), {}, 0
                for number, line in self._lines(file):
                    lines[number] = line
                    characters += len(line)
                    if len(lines) >= size or characters > _LARGEST_CHUNK:
                        self.done = raw.tell() / total
                        yield lines
                        lines, characters = {}, 0
        except UnicodeDecodeError as error:
            around = error.object[max(error.start - 20, 0) : error.end + 20]
            raise self._not_text(around.decode(errors='replace')) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise RobotLearningError(
                f'{self.path} cannot be unpacked: {error}. Give what `zcat -f` makes of it.'
            ) from None
        self.done = 1.0
        yield lines

    def _lines(self, file: IO[str]) -> Iterator[tuple[int, str]]:
        """A line goes on for as long as a cell is in quotes."""
        longest = limits.TABLE_LINE_CHARACTERS
        numbered = enumerate(iter(partial(file.readline, longest + 1), ''), 1)
        for number, line in numbered:
            if len(line) > longest:
                raise RobotLearningError(
                    f'Line {number} of {self.path} is over the limit of {longest:,} characters. '
                    'Check that the file is a table.'
                )
            is_open = '"' in line and _leaves_quote_open(line)
            while is_open and line[-1] == '\n':
                if len(line) > longest or not (more := next(numbered, (0, ''))[1]):
                    raise self._stray_quote(number)
                line += more
                is_open = not (more.count('"') % 2 and _CLOSES_QUOTE.search(more))
            yield number, line

    def _not_text(self, place: str) -> RobotLearningError:
        return RobotLearningError(
            f'{self.path} is neither a bag nor UTF-8 text, at {place!r}. Save it as "CSV UTF-8", '
            'or use iconv. Other formats go by their suffix: .gz, .xlsx, .parquet, .mat or .npz.'
        )

    def _stray_quote(self, line: int) -> RobotLearningError:
        return RobotLearningError(
            f'{self.path} cannot be read as a table by line {line}: a quote is never closed. '
            'Look for a stray quote at or above that line.'
        )


def _leaves_quote_open(line: str) -> bool:
    return line.count('"') % 2 == 1 and bool(_OPENS_QUOTE.search(line))
