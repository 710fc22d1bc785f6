"""Choose the rows under the header that are data, and account for every other."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from similitude.arrays import Mask
from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.grid import Grid, mask, matches, shown
from similitude.tables.headers import name_key
from similitude.tables.layout import Layout, Row
from similitude.tables.numerals import Numerals
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Lines, Remarks
from similitude.tables.summaries import SEARCHES
from similitude.units import is_unit

_ASIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")


@dataclass(frozen=True)
class Body:
    grid: Grid
    layout: Layout
    options: ReadOptions
    remarks: Remarks

    def rows(self) -> Lines:
        grid, start = self.grid, self.layout.start
        rows = np.arange(start, len(grid))
        if (last := self.options.last_row) is not None:
            rows = self._without(rows, grid.lines[rows] > last, "past last_row", routine=True)
        rows = rows[: np.flatnonzero(grid.filled[rows]).max(initial=-1) + 1]
        rows = self._without(rows, grid.filled[rows] == 0, "empty", routine=True)
        rows = self._without_comments(rows)
        rows = self._without_repeats(self._without_repeats(rows, self.layout.names), self.layout.units)
        if last is None:
            rows = self._without_footer(rows)
            for side, searches in SEARCHES.items():
                for search in searches if len(rows) > 1 else ():
                    rows = self._without(rows, search(grid, rows), f"a summary of the rows {side}")
        if grid.separator and len(rows):
            self._check_widths(rows)
        return rows

    def _without(self, rows: Lines, out: Mask, reason: str, *, routine: bool = False) -> Lines:
        if out.any():
            said = self.remarks.notes if routine else self.remarks.warnings
            said.append(f"Left out {self.grid.span(rows[out])}: {reason}.")
        return rows[~out]

    def _without_comments(self, rows: Lines) -> Lines:
        grid, first = self.grid, self.grid.column(0, rows)
        marked = matches(first, f"{spellings.COMMENT}|{spellings.RULE}")
        if self.layout.names and (indent := min(self.layout.names.filled, default=0)):
            marked |= matches(grid.column(indent, rows), spellings.RULE)
        if not marked.any():
            return rows
        labelled = not Numerals.of(first.filter(~marked)).number.any()  # then #3 is a label, not a struck-out 3
        struck, remark = np.zeros((2, len(rows)), dtype=bool)
        for k in np.flatnonzero(marked):
            row = Row.of(grid, rows[k], labels=labelled)
            if row.comment and self._restates_header(row):
                raise DataError(
                    f"{grid.place(row.index)}: {row} gives the columns another order or other units "
                    "than the rows above have. Give each table a file of its own, or set header and last_row."
                )
            struck[k] = row.comment and 2 * len(row.numbers) >= len(row.filled) > 1
            remark[k] = (row.comment or row.is_rule) and not struck[k]
        self._without(rows, remark, "comments or ruled lines", routine=True)
        return self._without(rows[~remark], struck[~remark], "commented out")

    def _restates_header(self, comment: Row) -> bool:
        """Whether a comment heads the rows below otherwise than the table is headed, as in files joined end to end."""
        names, units = self.layout.names, self.layout.units
        if name_key("".join(comment.cells)) in (name_key("".join(row.cells)) for row in (names, units) if row):
            return False
        like_units = not comment.numbers and all(_ASIDE.fullmatch(cell) or is_unit(cell) for cell in comment.texts)
        if units and len(comment.filled) == len(units.filled) > 1 and like_units:
            return True
        return names is not None and len(names.filled) > 1 and _words(comment) == _words(names)

    def _without_repeats(self, rows: Lines, header: Row | None) -> Lines:
        """Without the names or units where files that were joined end to end repeat them."""
        if header is None or not self.layout.data or header.numbers or set(header.cells) <= {"", "-"}:
            return rows
        same = self.grid.filled[rows] == len(header.filled)
        for k in header.filled:
            if same.any():
                same[same] = mask(pc.equal(self.grid.column(k, rows[same]), header.cells[k]))
        if same.any() and header is self.layout.names and self.options.header is None:
            self._refuse_other_titles(header, rows[same])
        return self._without(rows, same, "the header again")

    def _refuse_other_titles(self, names: Row, repeats: Lines) -> None:
        """Tables under different titles may be of different processes."""
        grid = self.grid
        filled = np.flatnonzero(grid.filled)
        earlier = [Row.of(grid, row).cells for row in filled[filled < names.index]]
        for repeat in repeats:
            title = Row.of(grid, filled[np.searchsorted(filled, repeat) - 1])
            if (title.comment or len(title.filled) == 1 < len(names.filled)) and not (
                title.is_data or title.is_rule or title.cells in earlier
            ):
                raise DataError(
                    f"{grid.place(title.index)}: {title} heads another table. "
                    f"Set last_row = {grid.lines[title.index] - 1} to read the first, or header = {grid.lines[repeat]} "
                    f"to start at this one. If they are all one, set header = {grid.lines[names.index]}."
                )

    def _without_footer(self, rows: Lines) -> Lines:
        """Without the closing rows of words, if a gap sets them apart or they are a sentence under numbers."""
        grid, data = self.grid, self.layout.data
        measured = frozenset().union(*(row.numbers for row in data))
        count = 0
        for length in range(1, min(len(rows), 50) if data else 0):
            row = Row.of(grid, rows[-length])
            if row.numbers:
                break
            odd = len(row.cells) != len(data[0].cells) if grid.spaced else len(row.filled) == 1 < len(data[0].filled)
            sentence = odd and (grid.spaced or row.filled <= measured) and re.search(r"[^\W\d]{3}", "".join(row.cells))
            if grid.filled[row.index - 1] == 0 or (sentence and count == length - 1):
                count = length
        reason = f"text under the table ({Row.of(grid, rows[-count])})" if count else ""
        return self._without(rows, np.arange(len(rows)) >= len(rows) - count, reason)

    def _check_widths(self, rows: Lines) -> None:
        """A cell too many or too few moves the others under the wrong names."""
        grid, names, widths = self.grid, self.layout.names, self.grid.widths[rows]
        width = len(names.cells) if names else int(widths[0])
        if grid.spaced:
            width = len(self.options.names or ()) or width
            wrong = widths != width
        else:
            named = len(self.options.names or ()) or (int(grid.reach[names.index]) if names else width)
            wrong = (grid.reach[rows] > max(width, named)) | self._shifted(rows, named, width)
            if (short := widths < named).any():
                self.remarks.warnings.append(f"Too few cells in {grid.span(rows[short])}: took the last as empty.")
        if wrong.any():
            row = rows[wrong.argmax()]
            remedy = "Write NaN for a missing value" if grid.spaced else "Give each column one cell"
            raise DataError(
                f"{grid.place(row)}: {shown(grid.separator.join(grid.row(row)))} has {grid.widths[row]} cells, but the "
                f"table has {width} columns. {remedy}, and quote any cell that holds the separator; or set separator, "
                "header, names or last_row."
            )

    def _shifted(self, rows: Lines, named: int, width: int) -> Mask:
        """The rows whose missing or extra separator cannot be put down to empty cells at the end."""
        widths = self.grid.widths[rows]
        short, long = widths < named, widths > width
        if short.all() or not (short.any() or long.any()):
            return short
        last = Numerals.of(self.grid.column(named - 1, rows)).number
        pending = np.logical_and.accumulate(short[::-1])[::-1] & short[-2:].all()  # runs still to do, at the end
        lost = short & ~pending & last[~short].all()
        pushed = long & last & (0 < long.sum() <= len(rows) / 2) & ~last[~long].any()
        return np.asarray(lost | pushed)


def _words(row: Row) -> list[str]:
    """Without their order, and without units."""
    return sorted(_ASIDE.sub(" ", " ".join(row.cells)).casefold().split())
