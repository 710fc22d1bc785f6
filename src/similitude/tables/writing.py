"""Write a table atomically, so that it reads back the same and no spreadsheet runs its text."""

import codecs
import math
import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from similitude.arrays import Array
from similitude.atomic import replacing
from similitude.errors import DataError, SettingError
from similitude.tables import spellings
from similitude.tables.grid import Strings, mask, shown
from similitude.tables.headers import split_header

_EXCEL_SHAPE = (1_048_575, 16_384)  # rows under the header, and columns
_EXCEL_CELL = 32_767  # characters
_CELLS_AT_A_TIME = 500_000


def write_table(frame: pd.DataFrame, path: str | PathLike[str], *, units: Mapping[str, str] | None = None) -> None:
    """Write by suffix, without the index. Units (by default `frame.attrs["units"]`) go in the headers: `pt4 [kPa]`."""
    path = Path(path)
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise SettingError(f"Cannot tell what to write to {path}. End its name in one of {', '.join(_WRITERS)}.")
    units = frame.attrs.get("units", {}) if units is None else units
    headers = [header_of(str(name), units.get(name, "")) for name in frame.columns]
    if (repeated := pd.Index(headers).duplicated()).any():
        raise DataError(f"Cannot write {path}: two columns are named {headers[repeated.argmax()]!r}. Rename one.")
    table = frame.set_axis(headers, axis=1)
    table.attrs = {}
    try:
        with replacing(path) as draft:
            write(table, draft)
    except DataError as error:
        raise DataError(f"Cannot write {path}: {error}") from error
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged.") from error


def header_of(name: str, unit: str) -> str:
    """The name with its unit, unless it already states that one."""
    if not unit or split_header(name)[1] == unit:
        return name
    return f"{name} [{'-' if unit == '1' else unit}]"  # x [1] would read as an index


def _escaped_header(header: str, *, formulas: bool) -> str:
    """A name such as 0.25 must not pass for data."""
    numeral = spellings.is_number(header) and not header[0].isalpha()
    return f"'{header}" if numeral else spellings.escape(header, formulas=formulas)


def _cells(column: "pd.Series[Any]", *, formulas: bool) -> list[Any]:
    """Python numbers, escaped text, and None for an empty cell."""
    values = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biuf":
        return values
    plain = (value.item() if isinstance(value, np.number | np.bool_) else value for value in values)
    return [
        v if v is None or isinstance(v, int | float) else spellings.escape(str(v), formulas=formulas) for v in plain
    ]


def _number_texts(values: Array) -> Strings:
    """The shortest that read back exactly. 2.0 keeps its point, so that its column stays one of floats.

    1.125 is written 1.1250, which neither this package nor a German LibreOffice takes for 1125.
    """
    texts = pc.cast(pa.array(values, from_pandas=True), pa.string())
    size = np.abs(values).clip(max=1000)
    whole = mask(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-")))
    thousandths = (size.round(3) == size) & (size.round(2) != size)
    endings = pa.array(["", ".0", "0"]).take(whole + 2 * thousandths)
    return pc.binary_join_element_wise(texts, endings, "")


def _quoted(cells: Iterable[Any], separator: str) -> Strings:
    texts = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f'["\r\n{separator}]'), quoted, texts)


def _lines(block: pd.DataFrame, separator: str) -> list[str]:
    """Arrow writes numbers several times faster than Python. A row of one empty cell must not be a blank line."""
    columns = (
        _number_texts(column.to_numpy(dtype=float, na_value=np.nan))
        if column.dtype.kind == "f"
        else _quoted(_cells(column, formulas=True), separator)
        for _, column in block.items()
    )
    lines = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
    return [line or '""' for line in lines.to_pylist()]


def _write_text(table: pd.DataFrame, path: Path) -> None:
    separator = "," if path.suffix.lower() == ".csv" else "\t"
    headers = _quoted((_escaped_header(header, formulas=True) for header in table.columns), separator)
    parts = [separator.join(headers.to_pylist()).encode()]
    if not table.empty:
        rows = max(_CELLS_AT_A_TIME // len(headers), 1)
        blocks = (table.iloc[start : start + rows] for start in range(0, len(table), rows))
        parts += ["\r\n".join(_lines(block, separator)).encode() for block in blocks]
    with path.open("wb") as file:
        if not all(part.isascii() for part in parts):
            file.write(codecs.BOM_UTF8)  # Excel needs the mark to see UTF-8
        file.writelines(part + b"\r\n" for part in parts)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    if np.greater(table.shape, _EXCEL_SHAPE).any():
        raise DataError(f"{len(table):,} rows of {table.shape[1]:,} columns do not fit a sheet. Write CSV or Parquet.")
    headers = [_escaped_header(header, formulas=False) for header in table.columns]
    columns = [_cells(column, formulas=False) for _, column in table.items()]
    for text in (value for column in (headers, *columns) for value in column if isinstance(value, str)):
        if len(text) > _EXCEL_CELL or ILLEGAL_CHARACTERS_RE.search(text):
            raise DataError(f"{shown(text)} is too long for a cell, or holds a control character. Write CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for k, header in enumerate(headers, start=1):
        sheet.column_dimensions[get_column_letter(k)].width = min(max(len(header) + 3, 12), 40)

    def cell(value: Any, *, bold: bool = False) -> Any:
        if not isinstance(value, str | float):
            return value
        made = WriteOnlyCell(sheet, str(value))  # given a float, openpyxl would drop its 17th digit
        made.data_type = "n" if isinstance(value, float) and math.isfinite(value) else "s"
        if isinstance(value, str) and value.startswith(tuple("=+-@")):
            made.quotePrefix = True  # stays text even when the cell is edited
        if bold:
            made.font = Font(name="Calibri", size=11, bold=True)
        return made

    sheet.append([cell(header, bold=True) for header in headers])
    for row in zip(*columns, strict=True):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _write_matlab(table: pd.DataFrame, path: Path) -> None:
    """A column vector for each column, under the nearest name that MATLAB allows, and the true headers beside them."""
    from scipy.io import savemat

    from similitude.tables.matlab import HEADERS

    variables: dict[str, Any] = {HEADERS: np.array([list(table.columns)], dtype=object)}
    for k, (header, column) in enumerate(table.items(), start=1):
        name = re.sub(r"\W+", "_", split_header(str(header))[0], flags=re.ASCII).strip("_")[:55]
        name = name if name[:1].isalpha() else f"x{name}"
        while name in variables:
            name = f"{name[:55]}_{k}" if len(name) > 55 else f"{name}_"
        if column.dtype.kind in "biuf":
            variables[name] = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            variables[name] = np.array(["" if pd.isna(value) else str(value) for value in column], dtype=object)
    savemat(path, variables, oned_as="column", do_compression=True)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    mixed = [name for name, column in table.items() if pd.api.types.infer_dtype(column).startswith("mixed")]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], _write_text),
    ".xlsx": _write_workbook,
    ".mat": _write_matlab,
    ".parquet": _write_parquet,
}
