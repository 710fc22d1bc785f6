"""Rows of text cells, before anything is known about what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from similitude.arrays import Mask
from similitude.tables.sheet import Lines

Strings: TypeAlias = Any
"""An Arrow array of strings, which is split, searched and parsed at compiled speed."""

ROWS = pa.list_(pa.string())
SPACES = " \t\n\r\f\v\0\xa0\u2009\u202f\u3000\ufeff\x1a"  # with what fixed-width and DOS exports leave behind


@dataclass(frozen=True, eq=False)
class Grid:
    source: str  # the file, and the sheet within it
    cells: Strings  # trimmed, row after row
    starts: Lines  # (rows + 1,) where each row begins in `cells`
    lines: Lines  # (rows,) each row's number in the file
    separator: str = ""  # none in a workbook

    @classmethod
    def of(cls, source: str, rows: Any, lines: Sequence[int] | Lines, separator: str = "") -> "Grid":
        """From an Arrow array of ROWS."""
        starts = np.r_[0, np.cumsum(pc.list_value_length(rows).to_numpy(), dtype=np.int64)]
        return cls(source, pc.utf8_trim(rows.flatten(), SPACES), starts, np.asarray(lines, dtype=np.int64), separator)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def spaced(self) -> bool:
        """Whether spaces part the cells, so that an empty one leaves no trace."""
        return self.separator.startswith(" ")

    @property
    def word(self) -> str:
        return "line" if self.separator else "row"

    @cached_property
    def widths(self) -> Lines:
        return np.diff(self.starts)

    @cached_property
    def filled(self) -> Lines:
        """(rows,) how many cells are not empty."""
        return np.diff(np.searchsorted(self._occupied, self.starts))

    @cached_property
    def reach(self) -> Lines:
        """(rows,) the width without the empty cells at the end."""
        last = np.r_[-1, self._occupied][np.searchsorted(self._occupied, self.starts[1:])]
        return np.asarray(np.maximum(last + 1 - self.starts[:-1], 0))

    @cached_property
    def _occupied(self) -> Lines:
        return np.flatnonzero(mask(pc.not_equal(self.cells, "")))

    def cropped(self, columns: range) -> "Grid":
        places = np.arange(len(self.cells)) - np.repeat(self.starts[:-1], self.widths)
        kept = (columns.start <= places) & (places < columns.stop)
        return replace(self, cells=self.cells.filter(kept), starts=np.r_[0, np.cumsum(kept)][self.starts])

    def row(self, row: int) -> list[str]:
        return list(self.cells[self.starts[row] : self.starts[row + 1]].to_pylist())

    def column(self, column: int, rows: Lines) -> Strings:
        """Empty where a row is too short."""
        return self.cells.take(pa.array(self.starts[rows] + column, mask=self.widths[rows] <= column)).fill_null("")

    def leading(self, rows: Lines) -> Strings:
        """The first cell that is not empty, of rows that have one."""
        return self.cells.take(self._firsts(rows))

    def indent(self, rows: Lines) -> int:
        """The first column that any of these rows fills, each of which fills one."""
        return int((self._firsts(rows) - self.starts[rows]).min())

    def _firsts(self, rows: Lines) -> Lines:
        return self._occupied[np.searchsorted(self._occupied, self.starts[rows])]

    def place(self, row: int) -> str:
        return f"{self.source}, {self.word} {self.lines[row]}"

    def span(self, rows: Iterable[int]) -> str:
        return span(self.word, self.lines[np.fromiter(rows, dtype=np.int64)])


def span(word: str, lines: Lines) -> str:
    """Such as "lines 1-3, 7"."""
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1)[:8] + 1)
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:8])
    return f"{word}{'s' * (len(lines) > 1)} {listed}" + (f" and {len(runs[8]):,} more" if runs[8:] else "")


def mask(flags: Any) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=bool)


def matches(cells: Strings, pattern: str) -> Mask:
    """Which cells the pattern matches from end to end, in either case."""
    return mask(pc.match_substring_regex(cells, f"^(?s:{pattern})$", ignore_case=True))


def says(cells: Strings, words: str) -> Mask:
    """As `matches`, for words. Arrow compiles a pattern at each call, which cells without a letter can be spared."""
    lettered = mask(pc.not_equal(pc.utf8_lower(cells), pc.utf8_upper(cells)))
    return matches(cells, words) if lettered.any() else lettered


def shown(cell: str) -> str:
    """A cell as a one-line message quotes it."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")
