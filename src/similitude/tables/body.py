"""Choose the rows under the header that are data, and account for every other."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.grid import Grid, mask, matches, shown
from similitude.tables.layout import Layout, Row
from similitude.tables.numerals import Numerals
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Lines, Remarks

_SUM = r"(?:grand |sub)?totals?|sum|summe|gesamt|somme|totale|average|avg\.?|mean|mittelwert|moyenne"
_STATISTIC = rf"{_SUM}|min(?:imum)?|max(?:imum)?|median|count|sd|st(?:d|andard)?\.? ?(?:dev\.?|deviation)?"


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
        rows = self._without_remarks(rows)
        if last is None:
            rows = self._without_summary(self._without_footer(rows))
        if grid.separator and len(rows):
            self._check_widths(rows)
        return rows

    def _without(self, rows: Lines, out: np.ndarray, reason: str, *, routine: bool = False) -> Lines:
        if out.any():
            said = self.remarks.notes if routine else self.remarks.warnings
            said.append(f"Left out {self.grid.span(rows[out])}: {reason}.")
        return rows[~out]

    def _without_remarks(self, rows: Lines) -> Lines:
        """Without comments, ruled lines and the header where a joined file repeats it."""
        grid = self.grid
        first = grid.column(0, rows)
        marked = matches(first, f"{spellings.COMMENT}|{spellings.RULE}")
        comment = marked & matches(first, spellings.COMMENT)
        comment[comment] = ~matches(
            first.filter(comment),
            rf"{spellings.EMPTY}|#{{3,}}" if grid.filled[rows].min(initial=2) > 1 else spellings.EMPTY,
        )
        if comment.any() and not Numerals.of(first.filter(~comment)).number.any():
            comment &= ~matches(first, r"#\d\S*")  # labels such as #3
        ruled = np.zeros(len(rows), dtype=bool)
        ruled[marked & ~comment] = [Row.of(grid, row).is_rule for row in rows[marked & ~comment]]
        struck = np.zeros(len(rows), dtype=bool)
        struck[comment] = [
            2 * len(row.numbers) >= len(row.filled) > 1 for row in (Row.of(grid, k) for k in rows[comment])
        ]
        self._without(rows, struck, "commented out")
        self._without(rows, (comment & ~struck) | ruled, "comments or ruled lines", routine=True)
        rows = rows[~comment & ~ruled]
        for header in filter(None, (self.layout.names, self.layout.units)):
            same = np.ones(len(rows), dtype=bool)
            for k in sorted(header.filled):
                same[same] = mask(pc.equal(grid.column(k, rows[same]), header.cells[k]))
                if not same.any():
                    break
            if self.layout.data and not header.numbers and set(header.cells) - {"", "-"}:
                rows = self._without(rows, same & (grid.filled[rows] == len(header.filled)), "the header again")
        return rows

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
        return self._without_last(rows, count, "text under the table") if count else rows

    def _without_summary(self, rows: Lines) -> Lines:
        """Without closing rows of totals and averages, which would otherwise pass for runs."""
        tail = [Row.of(self.grid, row) for row in rows[:-11:-1]][: len(rows) - 1]
        count = next((k for k, row in enumerate(tail) if not _labelled(row, _STATISTIC)), len(tail))
        sums = [row for row in tail[:count] if _labelled(row, _SUM)]
        if not sums:
            return rows
        row, above = sums[-1], rows[:-count]
        label = row.cells[min(row.filled)]
        if mask(pc.equal(self.grid.column(min(row.filled), above), label)).any():
            return rows  # a category, such as static and total
        for k in row.numbers:
            values = Numerals.of(self.grid.column(k, np.r_[above, row.index])).values
            known = values[:-1][np.isfinite(values[:-1])]
            if np.isnan(values[-1]) or np.isclose(values[-1], known.sum() / np.array([1, len(known) or 1]), 0.01).any():
                return self._without_last(rows, count, "a summary of the rows above")
        raise DataError(
            f"{self.grid.place(row.index)}: {shown(label)} may be a run or a summary of the rows above. Set "
            f"last_row = {self.grid.lines[above[-1]]} to leave it out, or last_row = {self.grid.lines[rows[-1]]} to keep it."
        )

    def _without_last(self, rows: Lines, count: int, reason: str) -> Lines:
        text = " ".join(filter(None, self.grid.row(rows[-count])))
        return self._without(rows, np.arange(len(rows)) >= len(rows) - count, f"{reason} ({shown(text)})")

    def _check_widths(self, rows: Lines) -> None:
        """A cell too many or too few moves the others under the wrong names."""
        grid, names = self.grid, self.layout.names
        widths = grid.widths[rows]
        width = len(self.options.names or ()) or (len(names.cells) if names else int(widths[0]))
        wrong = widths != width if grid.spaced else grid.reach[rows] > width
        if not grid.spaced and not wrong.any() and 2 * np.count_nonzero(widths == width) >= len(rows):
            # An extra separator is harmless, unless it pushes a number into a last column that holds none elsewhere.
            last = Numerals.of(grid.column(width - 1, rows)).number if (widths > width).any() else wrong
            wrong = (widths > width) & last & ~last[widths <= width].any()
        if wrong.any():
            row = rows[wrong.argmax()]
            remedy = "Write NaN for a missing value" if grid.spaced else "Quote any cell that holds the separator"
            raise DataError(
                f"{grid.place(row)}: {shown(grid.separator.join(grid.row(row)))} has {grid.widths[row]} cells, but the "
                f"table has {width} columns. {remedy}, or set separator, header, names or last_row."
            )
        if (short := widths < (max(names.filled, default=0) + 1 if names and not self.options.names else width)).any():
            self.remarks.warnings.append(f"Too few cells in {grid.span(rows[short])}: the last columns are left empty.")


def _labelled(row: Row, pattern: str) -> bool:
    return re.fullmatch(f"(?:{pattern}) ?:?", row.cells[min(row.filled)], re.IGNORECASE) is not None
