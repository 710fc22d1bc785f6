"""Read a long, regular CSV file at the speed of Arrow's parser.

The start of the file is read with every check, which fixes the names, units and types. Arrow then reads all the rows
with those types, strictly. Anything irregular abandons the attempt, and the whole file is read with every check.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from similitude.errors import SimilitudeError
from similitude.tables import spellings
from similitude.tables.annotations import ANNOTATION
from similitude.tables.delimited import split_cells, split_lines
from similitude.tables.grid import SPACES, matches
from similitude.tables.interpret import interpret, text_column
from similitude.tables.limits import check_size
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Sheet
from similitude.tables.summaries import LABEL, may_hold_summary
from similitude.tables.tecplot import is_tecplot

START = 100_000  # bytes
_IRREGULAR = (
    rf"{spellings.COMMENT}|{spellings.RULE}|{LABEL}|{ANNOTATION}|{spellings.DITTO}|.*[\"\r\n].*|{spellings.NUMBER}"
)


def read_regular(content: bytes, source: str, options: ReadOptions) -> Sheet | None:
    """None unless the file is long, in UTF-8, and as regular throughout as at its start."""
    special = options.encoding or options.missing or options.sheet or options.columns or options.fill_down
    if special or options.last_row is not None or len(content) < 3 * START:
        return None
    start = content[: content.rfind(b"\n", 0, START) + 1]
    try:
        lines = split_lines(start.decode("utf-8-sig"), source)
        if is_tecplot(lines):
            return None
        grid = split_cells(lines, source, options)
        sample = interpret(grid, options)
    except (SimilitudeError, UnicodeDecodeError):
        return None
    irregular = sample.faults or sample.warnings or sample.sections
    if grid.spaced or not grid.separator.isascii() or irregular or len(sample.lines) < 50:
        return None
    first = int(sample.lines[0])
    body = pa.py_buffer(content)[sum(map(len, start.splitlines(keepends=True)[: first - 1])) :]
    rows = content.count(b"\n") + (not content.endswith(b"\n")) - (first - 1)
    check_size(source, rows=rows, columns=sample.frame.shape[1])
    for decimal in "." if grid.separator == "," else ".,":
        frame = _parse(body, sample.frame, grid.separator, decimal)
        if frame is not None and len(frame) == rows and frame[: len(sample.frame)].equals(sample.frame):
            if may_hold_summary(frame[name].to_numpy() for name in frame if frame[name].dtype.kind in "if"):
                return None
            return replace(sample, frame=frame, lines=first + np.arange(rows))
    return None


def _parse(body: pa.Buffer, sample: pd.DataFrame, separator: str, decimal: str) -> pd.DataFrame | None:
    types = {name: {"f": pa.float64(), "i": pa.int64()}.get(sample[name].dtype.kind, pa.string()) for name in sample}
    if separator != "," and sample.isna().all().any():
        return None  # nothing shows how this column marks its decimals
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "N/A", "#N/A"], decimal_point=decimal),
        )
    except pa.ArrowInvalid:
        return None
    columns, measured = {}, np.zeros(len(table), dtype=bool)
    for name, column in zip(types, table.columns, strict=True):
        if column.type == pa.string():
            cells = pc.utf8_trim(column.combine_chunks(), SPACES)
            if matches(cells.unique(), _IRREGULAR).any():
                return None
            columns[name] = text_column(cells, ())
        else:
            columns[name] = np.require(column.to_numpy(), requirements="W")
            measured |= ~np.isnan(columns[name])
    return pd.DataFrame(columns, copy=False) if measured.all() else None
