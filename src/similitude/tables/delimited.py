"""Split text into cells, at whichever separator makes the best table of it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from similitude.errors import DataError, SettingError, SimilitudeError
from similitude.tables import spellings
from similitude.tables.grid import ROWS, Grid, Strings, mask, matches, shown
from similitude.tables.layout import HEAD, Row, find_layout
from similitude.tables.limits import check_size
from similitude.tables.options import ReadOptions

# In order of preference. " " is any run of spaces and tabs; "  " is a wider gap, for text with spaces in it.
_SEPARATORS = ("\t", ";", ",", "|", " ", "  ")
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
_SAMPLE = 300_000  # characters that the separator is chosen on
_WORD = re.compile(r'"(?!\s+"(?!\S))([^"]*)"(?!\S)|((?:\([^()]{0,60}\)|\[[^\[\]]{0,60}\]|\S)+)')
_GAP = r"\s{2,}|\t"


def decode(content: bytes, source: str, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether its encoding is a guess."""
    if encoding:
        try:
            return content.decode(encoding).encode().decode("utf-8-sig"), False
        except (LookupError, ValueError) as error:
            raise SettingError(f"{source} cannot be read with encoding = {encoding!r}: {error}.") from error
    # Tables hold too little prose to tell code pages apart by language, so the first that fits is taken.
    fits = from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf, steps=1, preemptive_behaviour=False)
    best = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding))
    return str(best), best.encoding in ("cp1252", "latin_1")


def split_lines(text: str, source: str) -> Strings:
    start = text[:2000]
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", start)) + start.count("\0") / 10 > 0.03 * len(start) + 1:
        raise DataError(
            f"{source} is not text, nor any other format that can be read. Save it as CSV, or set encoding."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_size(source, rows=text.count("\n") - HEAD)
    return pc.split_pattern(pa.array([text.removesuffix("\n")], pa.string()), "\n").flatten()


def split_cells(lines: Strings, source: str, options: ReadOptions) -> Grid:
    declared = re.fullmatch(r'"?sep=([^"])"?[,;\t ]*', lines[0].as_py(), re.IGNORECASE)
    if declared:
        lines = pa.concat_arrays([pa.array([""]), lines[1:]])
    separator = options.separator or (declared[1] if declared else _best_separator(lines, source, options))
    grid = _split(lines, source, separator)
    if separator == " ":  # a comma before a space parts cells too, and is no part of a number or a name
        grid = replace(grid, cells=pc.utf8_rtrim(grid.cells, ",;"))
    if not options.separator and (inner := _within_one_column(grid)) is not None:
        return replace(_split(inner, source, ","), lines=grid.lines)
    return grid


def _within_one_column(grid: Grid) -> Strings | None:
    """The lines of a CSV file that a spreadsheet opened into its first column, and saved again in quotes."""
    if grid.reach.max(initial=0) != 1:
        return None
    cells = grid.column(0, np.arange(len(grid)))
    rows = cells.filter(grid.filled > 0)
    packed = matches(rows, r'[^"\n]*,[^"\n]*').all() and not matches(rows[1:], spellings.NUMBER).all()
    return cells if packed and matches(rows[1:], r".*\d,.*|.*,-?\d.*").all() else None


def _best_separator(lines: Strings, source: str, options: ReadOptions) -> str:
    first = lines[: (options.header or 0) + HEAD]
    sample = first[: max(3, int(np.searchsorted(np.cumsum(pc.binary_length(first).to_numpy()), _SAMPLE)))]
    sample = pc.utf8_slice_codeunits(sample, 0, _SAMPLE)
    present = [mark for mark in _SEPARATORS if mask(pc.match_substring(sample, mark[0])).any()]
    if "\t" in present and " " not in present:
        present.append(" ")
    if present == [","] and mask(pc.match_substring_regex(sample, "^[^,]+$")).any():
        present.append(";")  # perhaps one column, with decimal commas
    if len(present) < 2:
        return present[0] if present else ","
    return max(present, key=lambda separator: _merit(sample, source, separator, options))


def _merit(sample: Strings, source: str, separator: str, options: ReadOptions) -> tuple[int, ...]:
    """The share of rows that fit under the names; then whether there are several columns; then the numbers found."""
    try:
        grid = _split(sample, source, separator, whole=False)
    except SimilitudeError:
        return (-1,)
    try:
        layout = find_layout(grid, options)
    except SimilitudeError:
        layout = None
    data = layout.data if layout else [row for k in range(min(len(grid), 50)) if (row := Row.of(grid, k)).is_data]
    if not data:
        return 0, bool(layout and layout.names and len(layout.names.filled) > 1 and not grid.spaced), 0
    names = (layout.names if layout else None) or data[0]
    fit = [len(row.cells) == len(names.cells) if grid.spaced else row.filled <= names.filled | {0} for row in data]
    # A separator that finds numbers in only a few rows, such as a title's, has not found the table.
    rest = int(np.count_nonzero(grid.filled[data[0].index : data[0].index + 30]))
    share = sum(fit[:30]) / max(rest, min(len(fit), 30)) * (1 if layout else 0.7)
    return round(2 * share), len(names.filled) > 1, sum(len(row.numbers) for row in data[:30]), sum(fit[:30])


def _split(lines: Strings, source: str, separator: str, *, whole: bool = True) -> Grid:
    """Lines that need care are split here, and the plain ones after them by Arrow. A sample is not `whole`."""
    spaced = separator.startswith(" ")
    if spaced:
        lines = pc.utf8_trim_whitespace(lines)
    careful = mask(pc.match_substring(lines, '"'))
    careful[:HEAD] |= mask(pc.match_substring_regex(lines[:HEAD], r"[(\[]"))
    count = int(np.flatnonzero(careful).max(initial=-1)) + 1
    if whole and not spaced:
        cells = pc.count_substring(lines, separator).to_numpy()
        check_size(source, columns=int(cells[~careful].max(initial=0)) + 1, cells=int(cells.sum()))
    first = lines[:count].to_pylist()
    if spaced:
        numbered = [(number, _words(line, separator)) for number, line in enumerate(first, start=1)]
        rest = (
            pc.utf8_split_whitespace(lines[count:]) if separator == " " else pc.split_pattern_regex(lines[count:], _GAP)
        )
    else:
        numbered = list(_records(first, source, separator, whole=whole))
        rest = pc.split_pattern(lines[count:], separator)
    rows = pa.concat_arrays([pa.array([cells for _, cells in numbered], ROWS), rest])
    numbers = np.r_[[number for number, _ in numbered], np.arange(count, len(lines)) + 1]
    grid = Grid.of(source, rows, numbers, separator)
    if whole:
        check_size(source, columns=int(grid.widths.max(initial=0)))
    return grid


def _words(line: str, separator: str) -> list[str]:
    """Quotes and brackets hold a cell together, and a unit in brackets stays with the name before it."""
    if separator != " ":
        return [cell if cell == '"' else cell.strip('"') for cell in re.split(_GAP, line)]
    words: list[str] = []
    for quoted, bare in _WORD.findall(line):
        named = bool(words) and words[-1][-1:].isalnum() and not spellings.is_number(words[-1])
        if named and bare.startswith(("(", "[")):
            words[-1] += f" {bare}"
        else:
            words.append(quoted or bare)
    return words


def _records(lines: list[str], source: str, separator: str, *, whole: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on, since a quoted cell may hold line breaks."""
    feed = (line + "\n" for line in lines)
    number = 1
    for line in feed:
        length = 1
        try:
            if '"' not in line:
                cells = _rejoined(line.split(separator), separator) if number <= HEAD else line.split(separator)
            elif re.match(r"\s*[#%!/]+\s", line):  # a quote in a comment ends with its line
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            else:
                reader = csv.reader(chain([line], feed), delimiter=separator, skipinitialspace=True)
                cells, length = next(reader), reader.line_num
                if whole and (length > 1 or cells[-1].endswith("\n")):
                    _check_quotes(lines[number - 1 : number - 1 + length], separator, len(cells))
        except csv.Error as error:
            raise DataError(
                f"{source}, line {number}: a quote in {shown(line.strip())} runs on past its cell ({error}). "
                "Close the quote or remove it; if it is a ditto mark, write ditto."
            ) from error
        yield number, cells
        number += length


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    """A stray quote must not swallow the rows after it."""
    next(csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True))
    if len(lines) > 1 and width > 1 and all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error("it takes in whole rows")


def _rejoined(cells: list[str], separator: str) -> list[str]:
    """Names such as `Altitude (ft, input)` whole again, in a line of words."""
    joined: list[str] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1] += separator + cell
        else:
            joined.append(cell)
        depth = max(0, depth + cell.count("(") + cell.count("[") - cell.count(")") - cell.count("]"))
    if len(joined) == len(cells) or depth or any(spellings.is_number(cell.strip()) for cell in joined):
        return cells
    return joined
