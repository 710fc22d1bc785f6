"""Choose the rows under the header that are data, and account for every other."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from similitude.arrays import Mask
from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.annotations import find_annotations, find_section_annotations
from similitude.tables.grid import Grid, mask, matches, shown
from similitude.tables.headers import name_key, split_header
from similitude.tables.layout import Layout, Row
from similitude.tables.numerals import Numerals
from similitude.tables.options import ReadOptions
from similitude.tables.sections import Outline
from similitude.tables.sheet import Lines, Remarks
from similitude.tables.summaries import MOST_SUSPECTS, SEARCHES
from similitude.units import is_unit

_ASIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_OTHER_HEADER = (
    "gives the columns other names, another order or other units than the rows above have. "
    "Give each table a sheet or a file of its own, or set header and last_row."
)


@dataclass(frozen=True)
class Body:
    grid: Grid
    layout: Layout
    options: ReadOptions
    remarks: Remarks

    def rows(self) -> tuple[Lines, tuple[str, ...]]:
        """The runs, and the title over each if they stand in sections."""
        grid, start = self.grid, self.layout.start
        rows = np.arange(start, len(grid))
        if (last := self.options.last_row) is not None:
            rows = self._without(rows, grid.lines[rows] > last, "past last_row", routine=True)
        rows = rows[: np.flatnonzero(grid.filled[rows]).max(initial=-1) + 1]
        rows = self._without(rows, grid.filled[rows] == 0, "empty", routine=True)
        again = self._repeats(rows, self.layout.names)
        repeats, again = rows[again], again | self._repeats(rows, self.layout.units)
        headers = rows[again]
        outline = Outline(grid, self.layout, self.options, rows[~again], repeats)
        titles = {row.index for row in outline.titles}
        rows = self._without_comments(rows[~again], titles)
        rows = self._without(rows, np.isin(rows, list(titles)), "titles or remarks", routine=True)
        if last is None:
            rows = self._without_footer(rows)
            for side, searches in SEARCHES.items():
                for search in searches if len(rows) > 1 else ():
                    rows = self._without(rows, search(grid, rows), f"a summary of the rows {side}")
            for find in (find_annotations, find_section_annotations):
                if len(rows) > 1:
                    rows = self._without(rows, find(grid, rows), "a description of the columns")
        sections = outline.sections(rows)
        self._without(headers, np.ones(len(headers), dtype=bool), "the header again", routine=bool(sections))
        if grid.separator and len(rows):
            self._check_widths(rows)
        self._refuse_other_headers(rows)
        return rows, sections

    def _without(self, rows: Lines, out: Mask, reason: str, *, routine: bool = False) -> Lines:
        if out.any():
            said = self.remarks.notes if routine else self.remarks.warnings
            said.append(f"Left out {self.grid.span(rows[out])}: {reason}.")
        return rows[~out]

    def _without_comments(self, rows: Lines, titles: set[int]) -> Lines:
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
                raise DataError(f"{grid.place(row.index)}: {row} {_OTHER_HEADER}")
            struck[k] = row.is_struck and row.index not in titles
            remark[k] = (row.comment or row.is_rule) and not struck[k]
        self._without(rows, remark, "comments or ruled lines", routine=True)
        return self._without(rows[~remark], struck[~remark], "commented out")

    def _refuse_other_headers(self, rows: Lines) -> None:
        """As words among numbers they would be faults, but to mend those cells would leave the rows below misread."""
        names, data = self.layout.names, self.layout.data
        if not (names and data and (measured := data[0].numbers & names.filled)):
            return
        worded = rows[Numerals.of(self.grid.column(max(measured), rows)).text]
        for row in (Row.of(self.grid, index) for index in worded[:MOST_SUSPECTS] if index < rows[-1]):
            renames = measured <= row.filled and len({row.cells[k] for k in measured}) == len(measured) > 1
            if not row.numbers and (renames or self._restates_header(row)):
                k = min(measured & row.filled)
                raise DataError(f"{self.grid.place(row.index)}, column {names.cells[k]!r}: {row} {_OTHER_HEADER}")

    def _restates_header(self, row: Row) -> bool:
        """Whether a row heads the rows below otherwise than the table is headed, as in files joined end to end."""
        names, units = self.layout.names, self.layout.units
        if name_key("".join(row.cells)) in (name_key("".join(own.cells)) for own in (names, units) if own):
            return False
        like_units = not row.numbers and all(_ASIDE.fullmatch(cell) or is_unit(cell) for cell in row.texts)
        if units and len(row.filled) == len(units.filled) > (1 if row.comment else 0) and like_units:
            return True
        return names is not None and len(names.filled) > 1 and _words(row) == _words(names)

    def _repeats(self, rows: Lines, header: Row | None) -> Mask:
        """Where files that were joined end to end repeat the names or units."""
        if header is None or not self.layout.data or header.numbers or set(header.cells) <= {"", "-"}:
            return np.zeros(len(rows), dtype=bool)
        same: Mask = self.grid.filled[rows] == len(header.filled)
        for k in header.filled:
            if same.any():
                same[same] = mask(pc.equal(self.grid.column(k, rows[same]), header.cells[k]))
        return same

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
    return sorted(_ASIDE.sub(" ", " ".join(split_header(cell)[0] for cell in row.cells)).casefold().split())
