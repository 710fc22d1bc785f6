"""Read a Parquet file."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq

from similitude.tables.limits import check_size
from similitude.tables.options import ReadOptions
from similitude.tables.selection import with_warnings
from similitude.tables.sheet import Sheet
from similitude.tables.typed import damaged, typed_sheet


def read_parquet(content: bytes, source: str, options: ReadOptions) -> list[Sheet]:
    with damaged(source, "a Parquet file"):
        file = pq.ParquetFile(pa.BufferReader(content))
        groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
        check_size(source, rows=sum(group.num_rows for group in groups), columns=file.metadata.num_columns)
        check_size(f"{source}, unpacked,", bytes=sum(group.total_byte_size for group in groups))
        table = file.read(use_threads=False)
        nested = [field.name for field in table.schema if pa.types.is_nested(field.type)]
        unnamed_index = [name for name in table.column_names if re.fullmatch(r"__index_level_\d+__", name)]
        table = table.drop_columns(nested + unnamed_index)
        saved = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}")).get("units", {})
        units = [
            (field.metadata or {}).get(b"unit", b"").decode() or saved.get(field.name, "") for field in table.schema
        ]
        columns = [_plain(column).to_pandas() for column in table.columns]
        sheet = typed_sheet(table.column_names, columns, source, options, units)
    return with_warnings([sheet], (f"Left out column {name!r}, whose cells are lists or records." for name in nested))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column
