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
from similitude.tables.summaries import LABEL, STATISTIC, SUMS, borne_out, opening, unlabelled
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
            above, below = "a summary of the rows above", "a summary of the rows below"
            if matches(grid.leading(rows[:1]), LABEL).any():
                rows = self._without(rows, borne_out(grid, rows[::-1])[::-1], below)
            rows = self._without(rows, opening(grid, rows), below)
            rows = self._without_summary(self._without(rows, borne_out(grid, rows), above))
            rows = self._without(rows, unlabelled(grid, rows), above)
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
                    f"{grid.place(row.index)}: {shown(' '.join(row.cells))} gives the columns another order or other "
                    "units than the rows above have. Give each table a file of its own, or set header and last_row."
                )
            struck[k] = row.comment and 2 * len(row.numbers) >= len(row.filled) > 1
            remark[k] = (row.comment or row.is_rule) and not struck[k]
        self._without(rows, remark, "comments or ruled lines", routine=True)
        return self._without(rows[~remark], struck[~remark], "commented out")

    def _restates_header(self, comment: Row) -> bool:
        """Whether a comment heads the rows below otherwise than the table is headed, as in files joined end to end."""
        names, units = self.layout.names, self.layout.units
        if any(
            header and name_key("".join(header.cells)) == name_key("".join(comment.cells)) for header in (names, units)
        ):
            return False
        if units and len(comment.filled) == len(units.filled) > 1:
            cells = [comment.cells[k] for k in comment.filled]
            if not comment.numbers and all(_ASIDE.fullmatch(cell) or is_unit(cell) for cell in cells):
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
        if header is self.layout.names and self.options.header is None:
            self._refuse_other_titles(header, rows[same])
        return self._without(rows, same, "the header again")

    def _refuse_other_titles(self, names: Row, repeats: Lines) -> None:
        """Tables under different titles may be of different processes."""
        grid = self.grid
        if not len(repeats):
            return
        filled = np.flatnonzero(grid.filled)
        earlier = [Row.of(grid, row).cells for row in filled[filled < names.index]]
        for repeat in repeats:
            title = Row.of(grid, filled[np.searchsorted(filled, repeat) - 1])
            if (title.comment or len(title.filled) == 1 < len(names.filled)) and not (
                title.is_data or title.is_rule or title.cells in earlier
            ):
                raise DataError(
                    f"{grid.place(title.index)}: {shown(' '.join(filter(None, title.cells)))} heads another table. "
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
        return self._without_last(rows, count, "text under the table") if count else rows

    def _without_summary(self, rows: Lines) -> Lines:
        """Without closing rows of totals and averages, which would otherwise pass for runs."""
        tail = [Row.of(self.grid, row) for row in rows[:-11:-1]][: len(rows) - 1]
        count = next((k for k, row in enumerate(tail) if not _labelled(row, STATISTIC)), len(tail))
        sums = [row for row in tail[:count] if _labelled(row, SUMS)]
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
            f"{self.grid.place(row.index)}: {shown(label)} may be a run or a summary of the rows above. "
            f"Set last_row = {self.grid.lines[above[-1]]} to leave it out, "
            f"or last_row = {self.grid.lines[rows[-1]]} to keep it."
        )

    def _without_last(self, rows: Lines, count: int, reason: str) -> Lines:
        text = " ".join(filter(None, self.grid.row(rows[-count])))
        return self._without(rows, np.arange(len(rows)) >= len(rows) - count, f"{reason} ({shown(text)})")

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


def _labelled(row: Row, pattern: str) -> bool:
    return re.fullmatch(f"(?:{pattern}) ?:?", row.cells[min(row.filled)], re.IGNORECASE) is not None


def _words(row: Row) -> list[str]:
    """Without their order, and without units."""
    return sorted(_ASIDE.sub(" ", " ".join(row.cells)).casefold().split())
