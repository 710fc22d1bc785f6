"""From a grid of text to a sheet: named columns of numbers or of text."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from similitude.errors import DataError, listed
from similitude.tables import spellings
from similitude.tables.blocks import refuse_side_by_side
from similitude.tables.body import Body
from similitude.tables.decimals import settle
from similitude.tables.dittos import fill_blanks, fill_dittos, fill_groups
from similitude.tables.grid import SPACES, Grid, Strings, mask, matches, shown
from similitude.tables.headers import column_names, given_names, name_key, quantity_key
from similitude.tables.layout import HEAD, Layout, Row, find_layout
from similitude.tables.limits import check_size
from similitude.tables.numerals import Numerals
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Lines, Remarks, Sheet
from similitude.units import FRACTION, is_unit, same_unit

_IDENTIFIER = re.compile(
    r"(?i)(?:.*[ _])?(?:id|no\.?|#|name|label|serial|run|test|case|point|article|process|rig|notes?|comments?|remarks?)"
)


def interpret(grid: Grid, options: ReadOptions, *, name: str = "", notes: Sequence[str] = ()) -> Sheet:
    remarks = Remarks(list(notes))
    if options.columns:
        grid = grid.cropped(options.places)
    layout = find_layout(grid, options)
    _note_layout(grid, layout, options, remarks)
    rows, sections = Body(grid, layout, options, remarks).rows()
    cells, units = _named_cells(grid, layout, rows, options, remarks)
    if options.sections is not False and not sections and (grouped := fill_groups(cells)):
        named, runs = grouped
        remarks.notes.append(f"Filled in {listed(map(repr, named))} from the row that heads each group.")
        cells, rows = {name: column.filter(runs) for name, column in (cells | named).items()}, rows[runs]
    faults, to_fill = {}, set(map(quantity_key, options.fill_down))
    for column in cells:
        if to_fill and quantity_key(column) in to_fill:
            cells[column] = fill_blanks(cells[column])
        filled, doubt = fill_dittos(cells[column], options.ditto, could_be_level=not _IDENTIFIER.fullmatch(column))
        if doubt is not None:
            faults[column] = (
                f"{grid.place(rows[doubt])}, column {column!r}: 'same' may stand for the cell above "
                "(set ditto = true) or be a label of its own (set ditto = false)."
            )
        elif filled is not cells[column]:
            remarks.notes.append(f"Filled in the ditto marks of column {column!r} from the cells above.")
        cells[column] = filled

    as_text = set(map(name_key, options.text))
    parsed = {
        column: _numerals(cells[column], units.get(column, ""), options.missing)
        for column in cells
        if name_key(column) not in as_text
    }
    numeric = {column: parsed[column] for column in parsed if _is_numeric(column, parsed[column], column in units)}
    numeric = settle(numeric, grid.separator, options.decimal, lambda k: grid.place(rows[k]), remarks)

    columns: dict[str, Any] = {}
    for column in cells:
        if column in numeric:
            to_fractions = bool(numeric[column].percent.any()) and not _in_percent(units.setdefault(column, FRACTION))
            columns[column] = _numbers(numeric[column], to_fractions)
            if fault := _fault(column, numeric[column], to_fractions):
                faults[column] = f"{grid.place(rows[fault[0]])}, column {column!r}: {fault[1]}"
        else:
            columns[column] = text_column(cells[column], options.missing)
            if column in parsed:
                _note_text(column, parsed[column], remarks)
    frame = pd.DataFrame(columns, copy=False)
    said = tuple(remarks.notes), tuple(remarks.warnings)
    return Sheet(frame, grid.lines[rows], units, name, "sheet", *said, faults, sections)


def _note_layout(grid: Grid, layout: Layout, options: ReadOptions, remarks: Remarks) -> None:
    above = np.flatnonzero(grid.filled[: layout.names.index if layout.names else layout.start])
    skipped = (Row.of(grid, row) for row in above[:HEAD])
    if len(above) and options.header:
        remarks.notes.append(f"Left out {grid.span(above)}: above the header.")
    elif not grid.spaced and sum(row.is_data and len(row.numbers) > 1 for row in skipped) > 1:
        remarks.warnings.append(f"Left out {grid.span(above)}: numbers above the table. If they are runs, set header.")
    elif len(above):
        remarks.notes.append(f"Left out {grid.span(above)}: a title or comments above the table.")
    if layout.names and (layout.names.comment or layout.names.numbers):
        remarks.notes.append(f"Took the names from {grid.span([layout.names.index])}.")
    if layout.units:
        remarks.notes.append(f"Took the units from {grid.span([layout.units.index])}.")


def _named_cells(
    grid: Grid, layout: Layout, rows: Lines, options: ReadOptions, remarks: Remarks
) -> tuple[dict[str, Strings], dict[str, str]]:
    """The cells and the units by column, without the columns that have neither name nor content."""
    heads = layout.names.cells[: max(layout.names.filled, default=-1) + 1] if layout.names else ()
    width = max(int(grid.reach[rows].max(initial=0)), min(len(heads), len(options.names or heads)))
    check_size(grid.source, rows=len(rows), columns=width)
    cells = [grid.column(k, rows) for k in range(width)]
    own = _padded(heads, width)
    headers = _headers(own, _padded(layout.above.cells if layout.above else (), width))
    kept = [k for k in range(width) if headers[k] or pc.any(pc.not_equal(cells[k], "")).as_py()]
    if not (options.names or options.columns):
        refuse_side_by_side(grid.source, own, headers, cells, kept)
    if unnamed := [str(k + 1) for k in kept if not headers[k] and not options.names]:
        remarks.notes.append(f"No name heads column {', '.join(unnamed)}, so its place is its name.")
    found = given_names(options.names, [headers[k] or f"column {k + 1}" for k in kept], grid.source)
    under = _padded(layout.units.cells if layout.units else (), width)
    stated = ["" if re.fullmatch(r"(?i)units?:?", under[k]) else under[k] for k in kept]
    if layout.units and grid.spaced and len(layout.units.cells) != width:
        raise DataError(
            f"{grid.place(layout.units.index)}: there are {len(layout.units.cells)} units for {width} columns. "
            "Write - for a column that has none, and put a unit with a space in brackets."
        )
    names, units = column_names(found, stated, grid.source)
    return {name: cells[k] for name, k in zip(names, kept, strict=True)}, units


def _padded(cells: Sequence[str], width: int) -> list[str]:
    return [" ".join(spellings.unescape(cell).split()) for cell in cells[:width]] + [""] * (width - len(cells))


def _headers(names: list[str], above: list[str]) -> list[str]:
    """With the row above filling in missing names, and telling apart those that repeat under different groups."""
    if sum(map(bool, above)) < 2:
        return names
    counts, group, headers = Counter(names), "", []
    for name, over in zip(names, above, strict=True):
        group = over or group
        headers.append(f"{group} {name}".strip() if name and counts[name] > 1 else name or over)
    return headers


def _numerals(cells: Strings, unit: str, missing: Sequence[str]) -> Numerals:
    """A cell may repeat its column's unit, as `10.5 mm` does."""
    column = Numerals.of(cells, missing)
    if not (is_unit(unit) and unit[0] not in "-%1" and column.text.any()):
        return column
    bare = pc.utf8_rtrim(pc.utf8_slice_codeunits(cells, 0, -len(unit)), SPACES)
    repeats = mask(pc.ends_with(cells, unit)) & matches(bare, spellings.NUMBER)
    return Numerals.of(pc.if_else(repeats, bare, cells), missing)


def _is_numeric(name: str, column: Numerals, has_unit: bool) -> bool:
    """Whether a column is numbers, perhaps with faults, and not labels of which some look like numbers."""
    numbers, words = int(column.number.sum()), int(column.text.sum())
    if words and mask(pc.equal(column.cells, spellings.UNSAVED)).any():
        return True
    if not numbers:
        return not words and (has_unit or not matches(column.cells, "none|na|null|missing").any())
    if has_unit:
        return True
    if not _is_whole(column):
        return numbers >= words and not (words and _IDENTIFIER.fullmatch(name))
    if matches(column.cells, r"0\d+").any():
        return False  # such as the aerofoil 0012
    if not words:
        return True
    repeats = pc.value_counts(column.cells.filter(column.text)).field("counts").to_numpy().min() > 1
    return bool(numbers >= words and not repeats and not _IDENTIFIER.fullmatch(name))


def _is_whole(column: Numerals) -> bool:
    values = column.values[column.number]
    return bool((values == np.round(values)).all() and matches(column.cells.filter(column.number), r"[+-]?\d+").all())


def _in_percent(unit: str) -> bool:
    return "%" in unit or same_unit(unit, "%")


def _numbers(column: Numerals, to_fractions: bool) -> Any:
    values = column.values
    if to_fractions:
        values = values.copy()
        values[column.percent] = [float(Decimal(repr(value)) / 100) for value in values[column.percent].tolist()]
    if column.text.any():
        mixed = values.astype(object)
        mixed[column.text] = list(map(spellings.unescape, column.cells.filter(column.text).to_pylist()))
        return pd.Series(mixed, dtype=object)
    if len(values) and column.simple and (np.abs(values) < 9e18).all() and _is_whole(column):
        return np.array(pc.utf8_ltrim(column.cells, "+").cast(pa.int64()))
    return values


def _fault(name: str, column: Numerals, to_fractions: bool) -> tuple[int, str] | None:
    """The first row that is not a number as the others are, and what to do about it."""
    if column.text.any():
        row, count = int(column.text.argmax()), np.count_nonzero(column.text)
        if (cell := column.cells[row].as_py()) == spellings.UNSAVED:
            return row, "the formula has no saved result. Open the workbook in Excel or LibreOffice, and save it."
        more = f", like {count - 1:,} more in the column" if count > 1 else ""
        return row, (
            f"{shown(cell)} is not a number{more}. Correct it, or set missing = [{shown(cell)}] to read it as empty, "
            f"or text = [{name!r}] if the column holds labels."
        )
    if to_fractions and (bare := ~column.percent & (abs(column.values) > 1)).any():
        row = int(bare.argmax())
        return row, f"{shown(column.cells[row].as_py())} has no % sign, as others have. Add it, or head the column [%]."
    if not to_fractions and column.percent.any():
        sizes = abs(column.values)
        if (bare := ~column.percent & (sizes > 0) & (sizes <= min(1, sizes[column.percent].min() / 10))).any():
            row = int(bare.argmax())
            return row, f"{shown(column.cells[row].as_py())} may be a fraction, among percentages. Give it a % sign."
    return None


def text_column(cells: Strings, missing: Sequence[str]) -> Any:
    coded = cells.dictionary_encode()
    levels = coded.dictionary.to_pylist()
    if levels and matches(coded.dictionary, "true|false").all():
        return matches(cells, "true")
    empty = matches(coded.dictionary, spellings.EMPTY)
    texts = [
        None if gap or cell in missing else spellings.unescape(cell) for cell, gap in zip(levels, empty, strict=True)
    ]
    return pa.array(texts, pa.string()).take(coded.indices).to_pandas()


def _note_text(name: str, column: Numerals, remarks: Remarks) -> None:
    if column.number.any():
        remarks.notes.append(f"Kept column {name!r} as text, although some of it looks like numbers.")
    elif (parts := column.cells.filter(column.text)[:20].to_pylist()) and all(map(_is_quantity, parts)):
        remarks.warnings.append(
            f"Column {name!r} is text such as {shown(parts[0])}. For numbers, put the unit in the header."
        )


def _is_quantity(cell: str) -> bool:
    number, _, unit = cell.partition(" ")
    return spellings.is_number(number) and is_unit(unit)
