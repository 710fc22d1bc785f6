"""Read engineers' tables as they were saved, and write tables that read back the same."""

from similitude.tables.headers import name_key, quantity_key, split_header
from similitude.tables.options import ReadOptions
from similitude.tables.reading import SUFFIXES, TableWarning, read_sheets, read_table
from similitude.tables.sheet import Sheet
from similitude.tables.writing import header_of, write_table

__all__ = [
    "SUFFIXES",
    "ReadOptions",
    "Sheet",
    "TableWarning",
    "header_of",
    "name_key",
    "quantity_key",
    "read_sheets",
    "read_table",
    "split_header",
    "write_table",
]
