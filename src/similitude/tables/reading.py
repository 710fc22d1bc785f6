"""Read a file of any format, which is told from its content."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from similitude.errors import DataError, SettingError, did_you_mean
from similitude.tables.bulk import read_regular
from similitude.tables.delimited import decode, split_cells, split_lines
from similitude.tables.interpret import interpret
from similitude.tables.limits import check_size
from similitude.tables.options import ReadOptions
from similitude.tables.sections import split
from similitude.tables.selection import join
from similitude.tables.sheet import Sheet
from similitude.tables.tecplot import is_tecplot, read_tecplot

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tec", ".xlsx", ".xlsm", ".mat", ".parquet")

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an old .xls workbook, or has a password. Save it as .xlsx, without one",
    b"#!TDV": "is binary Tecplot data. Write it from Tecplot as ASCII",
    b"#!SZPLT": "is binary Tecplot data. Write it from Tecplot as ASCII",
    b"\x1f\x8b": "is compressed. Unpack it first",
    b"\x89HDF": "is an HDF5 file. Save the table as CSV or Parquet",
    b"%PDF": "is a PDF. Save the table as CSV",
    b"# Created by Octave": "is in Octave's own format. Save it with save -v7",
    b"version https://git-lfs": "is only a Git LFS pointer. Fetch it with git lfs pull",
}


class TableWarning(UserWarning):
    """Something that might have been data was left out of a table."""


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    """Read CSV or other text, an Excel workbook, Tecplot ASCII, a MATLAB file or Parquet, with numbers as numbers.

    Several sheets, sections, zones or MATLAB structs become one table, with a last column `sheet`, `section`, `zone`
    or `variable` that names each row's. `frame.attrs["units"]` holds the units by column, and `frame.attrs["notes"]`
    what was skipped or guessed. A header `pt4 [kPa]` gives the column `pt4`; any other header is kept whole.

    Args:
        path: The file.
        **options: What settles an ambiguous file: `sheet`, `header`, `names`, `units_row`, `last_row`, `columns`,
            `separator`, `decimal`, `encoding`, `missing`, `text`, `ditto`, `fill_down` and `sections`. An error names
            the one that it needs.
    """
    sheets = read_sheets(path, **options)
    if faults := [fault for sheet in sheets for fault in sheet.faults.values()]:
        raise DataError(faults[0])
    table = sheets[0] if len(sheets) == 1 else join(sheets, str(path))
    for warning in table.warnings:
        warnings.warn(f"{path}: {warning}", TableWarning, stacklevel=2)
    table.frame.attrs = {"units": table.units, "notes": [*table.notes, *table.warnings]}
    return table.frame


def read_sheets(path: str | PathLike[str], **options: Any) -> tuple[Sheet, ...]:
    """Each table of a file, apart; at least one, which may have no rows. The options are the fields of ReadOptions."""
    settings, source = ReadOptions.of(options), str(path)
    file = Path(path).expanduser()
    content, suffix = _content(file, source), file.suffix.lower()
    for signature, reason in _UNREADABLE.items():
        if content.startswith(signature):
            raise DataError(f"{source} {reason}.")
    # Each of these imports a library that is slow to load.
    if content.startswith(b"PK\x03\x04") or suffix in (".xlsx", ".xlsm"):
        from similitude.tables.excel import read_workbook as read
    elif content.startswith(b"PAR1\x15") or suffix == ".parquet":
        from similitude.tables.parquet import read_parquet as read
    elif content.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")) or (suffix == ".mat" and b"\0" in content[:128]):
        from similitude.tables.matlab import read_matlab as read
    else:
        read = _read_text
    return tuple(split(read(content, source, settings)))


def _content(file: Path, source: str) -> bytes:
    try:
        if not file.exists():
            near = [other.name for other in file.parent.glob("*") if other.suffix.lower() in SUFFIXES]
            raise DataError(f"There is no file {source}. {did_you_mean(file.name, near) if near else ''}".strip())
        if not file.is_file():
            raise DataError(f"{source} is not a file. Name the table itself.")
        check_size(source, bytes=file.stat().st_size)
        content = file.read_bytes()
    except OSError as error:
        raise DataError(f"{source} cannot be opened: {error.strerror}.") from error
    if not content:
        raise DataError(f"{source} is empty.")
    return content


def _read_text(content: bytes, source: str, options: ReadOptions) -> list[Sheet]:
    if regular := read_regular(content, source, options):
        return [regular]
    text, guessed = decode(content, source, options.encoding)
    lines = split_lines(text, source)
    del text
    if not options.separator and not options.header and is_tecplot(lines):
        sheets = read_tecplot(lines, source, options)
    elif options.sheet:
        raise SettingError(f"{source} is plain text, and has no sheet {options.sheet[0]!r}. Remove that setting.")
    else:
        sheets = [interpret(split_cells(lines, source, options), options)]
    if guessed:
        note = 'Read as Western European text. If names look wrong, set encoding, such as "cp1251" or "cp932".'
        sheets[0] = replace(sheets[0], notes=(note, *sheets[0].notes))
    return sheets
