"""Find a table's names, units and first row among titles, comments and details of the export."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from similitude.errors import DataError, SettingError
from similitude.tables import spellings
from similitude.tables.grid import Grid, shown
from similitude.tables.headers import quantity_key
from similitude.tables.options import ReadOptions
from similitude.units import is_unit

HEAD = 1000  # the names are looked for in this many rows
_ENOUGH = 30  # and no further than this many successive rows that start with a number or hold several
_RULE = re.compile(spellings.RULE)
_BRACKETED = re.compile(r"\[.*\]|\(.*\)")


@dataclass(frozen=True)
class Row:
    index: int  # in the grid
    cells: tuple[str, ...]  # without the mark of a comment
    comment: bool

    @classmethod
    def of(cls, grid: Grid, index: int, *, labels: bool = True) -> "Row":
        """With `labels`, a first cell such as #3 opens no comment."""
        cells = grid.row(index)
        first = cells[0] if cells else ""
        too_narrow = first.startswith("###") and not first.strip("#") and any(map(spellings.is_number, cells))
        comment = spellings.is_comment(first) and not (too_narrow or (labels and re.fullmatch(r"#\d[\w-]*", first)))
        if comment:
            bare = first.lstrip("#%!/ ")
            cells[:1] = [bare] if bare else [] if grid.spaced else cells[:1]
        return cls(index, tuple(cells), comment)

    @cached_property
    def filled(self) -> frozenset[int]:
        return frozenset(k for k, cell in enumerate(self.cells) if cell)

    @cached_property
    def numbers(self) -> frozenset[int]:
        return frozenset(k for k in self.filled if spellings.is_number(self.cells[k]))

    @cached_property
    def is_data(self) -> bool:
        return bool(self.numbers) and not self.comment

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """The cells that are not empty."""
        return tuple(filter(None, self.cells))

    @property
    def is_struck(self) -> bool:
        """Whether it is a run that was commented out."""
        return self.comment and 2 * len(self.numbers) >= len(self.filled) > 1

    @property
    def is_rule(self) -> bool:
        return not self.texts or (any(map(_RULE.fullmatch, self.texts)) and bool(_RULE.fullmatch("".join(self.texts))))

    def __str__(self) -> str:
        return shown(" ".join(self.texts))


@dataclass(frozen=True)
class Layout:
    names: Row | None
    units: Row | None
    above: Row | None  # the row directly over the names, which may name groups of columns
    data: tuple[Row, ...]  # the first rows that hold numbers

    @property
    def start(self) -> int:
        """The first row that is neither names nor units."""
        last = self.units or self.names
        return last.index + 1 if last else self.data[0].index if self.data else 0


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    """Raises if no row names the columns, or if two rows could."""
    rows = _head(grid, max(0, int(np.searchsorted(grid.lines, options.header or 0)) - 1))
    if not rows:
        raise DataError(f"{grid.source} is empty" + (f" from {grid.word} {options.header}." if options.header else "."))
    if options.header:
        names = next((row for row in rows if grid.lines[row.index] == options.header), None)
        if names is None:
            raise SettingError(f"{grid.source} has no names in {grid.word} {options.header}. Correct header.")
    else:
        names = None if options.header == 0 else _find_names(grid, rows, options)
    if names is None:
        return Layout(None, None, None, tuple(row for row in rows if row.is_data))
    below = [row for row in rows if row.index > names.index]
    stated = options.units_row
    units = below[0] if below and (_is_units(below[0], below[1:]) if stated is None else stated) else None
    above = next((row for row in rows if row.index == names.index - 1 and not row.comment), None)
    return Layout(names, units, above, tuple(row for row in below if row.is_data and row is not units))


def _head(grid: Grid, first: int) -> list[Row]:
    rows, streak = [], 0
    for index in first + np.flatnonzero(grid.filled[first:])[:HEAD]:
        if not (row := Row.of(grid, int(index))).is_rule:
            rows.append(row)
            streak = streak + 1 if row.is_data and not _is_detail(row, width=3) else 0
        if streak == _ENOUGH:
            break
    return rows


def _find_names(grid: Grid, rows: list[Row], options: ReadOptions) -> Row | None:
    words, data = _first_table(grid, rows)
    if not data:
        return max(words, key=lambda row: (not row.comment, 0 if grid.spaced else len(row.filled)))
    candidates = [
        row
        for k, row in enumerate(words)
        if _could_name(row) and not (k and _is_units_of(words[k - 1], row, data, grid, options))
    ]
    used = frozenset().union(*(row.filled for row in data))
    whole = [row for row in candidates if _covers(row, used, data, grid)]
    if fitting := [row for row in whole if not row.comment]:
        return _only_names(grid, fitting)
    partial = [row for row in candidates if not row.comment and 2 * len(row.filled & used) > len(used)]
    partial = partial or [row for row in candidates if not row.comment and row.filled == used - {0} != set()]
    if whole and not (partial and not grid.spaced):
        return whole[-1]
    if len(data) > 1 and _has_text_over_numbers(data[0], data[1:]):
        return data[0]  # some names are numbers, such as the stations of pressure taps
    if options.names and not partial:
        return None
    if partial := partial or [row for row in candidates if not row.comment and len(row.filled) > 1]:
        return max(reversed(partial), key=lambda row: len(row.filled & used))
    raise DataError(
        f"{grid.place(data[0].index)}: numbers start here, and no {grid.word} above names all their columns. "
        f"Set names = [...] to name them, header = N if {grid.word} N does"
        + (", or separator if the cells were split wrongly." if grid.separator else ".")
    )


def _first_table(grid: Grid, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows of words over the first table and its rows of numbers, passing over details such as `Speed, 4007`."""
    blocks = [_Block([], [])]
    for is_data, run in groupby(rows, key=lambda row: row.is_data):
        if not is_data and blocks[-1].data:
            blocks.append(_Block([], []))
        (blocks[-1].data if is_data else blocks[-1].words).extend(run)
    chosen = blocks[0]
    for before, later in pairwise(blocks):
        if not later.data or not before.could_precede(later, grid):
            break
        # Details under a row that could name them give way only to a richer table, after a gap.
        apart = later.data[0].index - before.data[-1].index > len(later.words) + 1
        named = chosen.is_named(grid) and (grid.spaced or chosen.width >= later.width)
        if later.is_named(grid) and (not named or (apart and later.numbers > chosen.numbers)):
            chosen = later
    return chosen.words, chosen.data


@dataclass(frozen=True)
class _Block:
    """Rows of words, and the rows with numbers that follow them."""

    words: list[Row]
    data: list[Row]

    @property
    def width(self) -> int:
        return max((len(row.filled) for row in self.words if not row.comment), default=0)

    @property
    def numbers(self) -> int:
        return max(len(row.numbers) for row in self.data)

    @property
    def names(self) -> set[str]:
        return {quantity_key(cell) for row in self.words if not row.comment for cell in row.texts}

    def is_named(self, grid: Grid) -> bool:
        return any(_could_name(row) and (not grid.spaced or row.filled == self.data[0].filled) for row in self.words)

    def could_precede(self, table: "_Block", grid: Grid) -> bool:
        """Whether these rows with numbers could be a title or details above that table."""
        if self.is_named(grid):
            alike = len(shared := self.names & table.names) > 1 and 2 * len(shared) > self.width
            return not alike and all(_is_detail(row, 0 if grid.spaced else table.width) for row in self.data)
        narrow = grid.spaced or all(len(row.filled) < max(table.width, 3) for row in self.data)
        return narrow and all(len(row.numbers) == 1 or row.numbers != row.filled for row in self.data)


def _is_detail(row: Row, width: int) -> bool:
    """A label with its value, in a row narrower than a table of this width (0 if widths say nothing)."""
    return min(row.filled) not in row.numbers and (not width or len(row.filled) < max(width, 3))


def _could_name(row: Row) -> bool:
    cells = row.texts
    return bool(cells) and not (row.numbers or cells[0].endswith((":", "=")) or any(map(spellings.is_empty, cells)))


def _covers(row: Row, used: frozenset[int], data: list[Row], grid: Grid) -> bool:
    if grid.spaced:
        return len(row.cells) == len(data[0].cells)
    return used <= row.filled and (not row.comment or len(row.cells) <= max(len(other.cells) for other in data))


def _only_names(grid: Grid, rows: list[Row]) -> Row:
    """The last of the rows that fit, unless the one directly over it fits as well."""
    last = rows[-1]
    over = rows[-2] if len(rows) > 1 and rows[-2].index == last.index - 1 else None
    if over and len(set(over.texts)) == len(over.filled) >= len(last.filled):
        first, second = grid.lines[over.index], grid.lines[last.index]
        raise DataError(
            f"{grid.source}: {grid.word} {first} ({shown(over.texts[0])}) and {grid.word} {second} "
            f"({shown(last.texts[0])}) could both name the columns. Set header = {second}, or "
            f"header = {first} (with units_row = true if {grid.word} {second} holds units)."
        )
    return last if not over or len(last.filled) >= len(over.filled) or len(set(over.cells)) < len(over.cells) else over


def _has_text_over_numbers(row: Row, below: list[Row]) -> bool:
    words = [k for k in row.filled - row.numbers if not spellings.is_empty(row.cells[k])]
    return any(all(k in other.numbers for other in below) for k in words)


def _is_units_of(names: Row, row: Row, data: list[Row], grid: Grid, options: ReadOptions) -> bool:
    """Whether a row holds the units of the one before. Names such as J, N and V look like units too."""
    fits = len(names.cells) == len(data[0].cells) if grid.spaced else row.filled <= names.filled | {0}
    if options.units_row is not None:
        return options.units_row and fits and row.index == data[0].index - 1
    if names.comment and not row.comment and not any(_BRACKETED.fullmatch(cell) or cell == "-" for cell in row.cells):
        return False
    return fits and _is_units(row, data)


def _is_units(row: Row, below: list[Row]) -> bool:
    data = [other for other in below if other.is_data]
    measured = row.filled & frozenset().union(*(other.numbers for other in data))
    if any(row.cells[k] != "1" for k in row.numbers):
        return False
    if not measured:
        return bool(row.filled) and all(map(_BRACKETED.fullmatch, row.texts))
    cells = [row.cells[k] for k in measured]
    units = [cell for cell in cells if _BRACKETED.fullmatch(cell) or (is_unit(cell) and not spellings.is_empty(cell))]
    # Dashes and ones are also data: alone they make units only if no other cell says anything else.
    telling = set(units) - {"1", "-", "--", "–", "—", "none", "None"} or set(row.texts) == {"-"}
    return bool(telling) and 2 * len(units) >= len(cells) + (len(cells) < 3)
