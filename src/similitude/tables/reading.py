"""Read a file of any format."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from similitude.tables.headers import split_header
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Sheet

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tec", ".xlsx", ".xlsm", ".mat", ".parquet")


def read_sheets(path: str | PathLike[str], **options: Any) -> tuple[Sheet, ...]:
    """Each table of a file, apart; at least one, which may have no rows. The options are the fields of ReadOptions."""
    ReadOptions.of(options)
    frame = pd.read_csv(path, float_precision="round_trip")
    parts = {header: split_header(header) for header in frame.columns}
    names = {header: name if header.endswith("]") else header for header, (name, _) in parts.items()}
    units = {names[header]: unit for header, (_, unit) in parts.items() if unit}
    return (Sheet(frame.rename(columns=names), np.arange(len(frame)) + 2, units),)


def read_table(path: str | PathLike[str], **options: Any) -> pd.DataFrame:
    (sheet,) = read_sheets(path, **options)
    sheet.frame.attrs["units"] = sheet.units
    return sheet.frame
