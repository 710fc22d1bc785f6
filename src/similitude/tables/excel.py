"""Read the sheets of an Excel workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import openpyxl
import pyarrow as pa
from openpyxl.utils.cell import range_boundaries

from similitude.errors import DataError, SimilitudeError
from similitude.tables import spellings
from similitude.tables.digests import without_digests
from similitude.tables.grid import ROWS, Grid
from similitude.tables.headers import quantity_key
from similitude.tables.interpret import interpret
from similitude.tables.limits import check_size
from similitude.tables.options import ReadOptions
from similitude.tables.selection import chosen, related, with_warnings
from similitude.tables.sheet import Sheet
from similitude.tables.typed import damaged

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_PERCENT = re.compile(r'(?:"[^"]*"|\\.|[^"\\%])*%')  # a sign in quotes or after a backslash is only shown
_EITHER_WAY = re.compile(spellings.EITHER_WAY)


def read_workbook(content: bytes, source: str, options: ReadOptions) -> list[Sheet]:
    with damaged(source, "an Excel workbook (.xlsx)"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it would not write back
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_size(f"{source}, unpacked,", bytes=sum(member.file_size for member in archive.infolist()))
        grids, hidden = _Workbook(content, source, archive).grids(options)
    sheets, failures = [], {}
    for name, grid in grids.items():
        try:
            sheets.append(interpret(grid, options, name=name))
        except SimilitudeError as error:
            failures[name] = error
    if not sheets:
        fullest = max(failures, key=lambda name: len(grids[name].cells), default=None)
        raise DataError(f"{source} has no visible sheet that is not empty.") if fullest is None else failures[fullest]
    if not options.sheet:
        sheets = without_digests(related(sheets), source)
    measured = {quantity_key(name) for name in sheets[0].frame.select_dtypes("number").columns}
    for name, failure in failures.items():
        words = {quantity_key(cell) for cell in grids[name].cells[:5000].to_pylist()}
        if options.sheet or 2 * len(words & measured) >= len(measured):
            raise failure
    left = [f"Left out sheet {name!r}, which holds no table that can be read." for name in failures]
    left += [f"Left out sheet {name!r}, which is hidden. Set sheet = {name!r} to read it." for name in hidden]
    return with_warnings(sheets, left)


@dataclass(frozen=True)
class _Workbook:
    content: bytes
    source: str
    archive: zipfile.ZipFile

    def grids(self, options: ReadOptions) -> tuple[dict[str, Grid], list[str]]:
        """The sheets to read, and the names of those passed over because they are hidden."""
        with self._open(results=True) as book:
            names = chosen([sheet.title for sheet in book.worksheets], options.sheet, self.source, "sheet")
            hidden = [] if options.sheet else [name for name in names if book[name].sheet_state != "visible"]
            grids = {name: self._grid(book[name]) for name in names if name not in hidden}
        return {name: grid for name, grid in grids.items() if options.sheet or grid.filled.any()}, hidden

    def _open(self, *, results: bool) -> "closing[Any]":
        return closing(openpyxl.load_workbook(io.BytesIO(self.content), True, data_only=results, keep_links=False))

    def _says(self, part: str, text: bytes) -> bool:
        return any(text in self.archive.read(name) for name in self.archive.namelist() if name.endswith(part))

    def _grid(self, sheet: Any) -> Grid:
        source = f"{self.source}, sheet {sheet.title!r}"
        xml = self.archive.read(sheet._worksheet_path)  # a streamed sheet tells of neither formulas nor merges
        rows, blank_results = [], set()
        strikes = self._says("styles.xml", b"strike")  # asking each cell for its font is slow
        for r, cells in enumerate(_rows(sheet, source)):
            row = [_spelled(cell) for cell in cells]
            if strikes:
                _mark_struck(row, cells)
            blank_results |= {(r, c) for c, cell in enumerate(cells) if not row[c] and cell.data_type != "n"}
            rows.append(row)
        if _FORMULA.search(xml):
            self._mark_unsaved(sheet.title, source, rows, blank_results)
        for row in rows:
            while row and not row[-1]:
                row.pop()
        for reference in _MERGED.findall(xml):
            _fill_down(rows, reference.decode())
        check_size(source, columns=max(map(len, rows), default=0))
        return Grid.of(source, pa.array(rows, ROWS), range(1, len(rows) + 1))

    def _mark_unsaved(self, name: str, source: str, rows: list[list[str]], blank_results: set[tuple[int, int]]) -> None:
        """Programs write formulas with no result, or with 0 and a request that Excel work them out on opening."""
        with self._open(results=False) as book:
            cells = ((r, c, cell) for r, row in enumerate(_rows(book[name], source)) for c, cell in enumerate(row))
            places = [(r, c) for r, c, cell in cells if cell.data_type == "f" and (r, c) not in blank_results]
        placeholders = self._says("workbook.xml", b'fullCalcOnLoad="1"') and all(rows[r][c] == "0" for r, c in places)
        for r, c in places:
            if placeholders or not rows[r][c]:
                rows[r][c] = spellings.UNSAVED


def _rows(sheet: Any, source: str) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state too small a range, which would cut the table short
    cells = 0
    for count, row in enumerate(sheet.iter_rows(), start=1):
        cells += len(row)
        check_size(source, rows=count, cells=cells)
        yield row


def _spelled(cell: Any) -> str:
    """A cell as text that reads back as exactly its value."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type != "n":
        return str(value)
    if "%" in cell.number_format and _PERCENT.match(cell.number_format):
        return f"{Decimal(repr(value)).scaleb(2):.20f}".rstrip("0").rstrip(".") + "%"
    text = repr(value)
    return f"{text}0" if _EITHER_WAY.fullmatch(text) else text


def _mark_struck(row: list[str], cells: tuple[Any, ...]) -> None:
    """A row whose numbers are all struck through becomes a comment. Among sound ones, such a number becomes text."""
    numbers = [k for k, text in enumerate(row) if spellings.is_number(text)]
    struck = [k for k in numbers if cells[k].font.strike]
    if len(struck) == len(numbers) > 1:
        row[0] = f"# {row[0]}"
        return
    for k in struck:
        row[k] += " (struck out)"


def _fill_down(rows: list[list[str]], reference: str) -> None:
    """A cell that is merged over several rows of data, such as an article's name, belongs to each of them."""
    left, top, _, bottom = (int(bound or 1) for bound in range_boundaries(reference))
    if top > len(rows) or left > len(rows[top - 1]):
        return
    for row in rows[top:bottom]:
        if any(map(spellings.is_number, row)):
            row += [""] * (left - len(row))
            row[left - 1] = rows[top - 1][left - 1]
