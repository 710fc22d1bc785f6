"""Write a table atomically."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from similitude.atomic import replacing


def write_table(frame: pd.DataFrame, path: str | PathLike[str], *, units: Mapping[str, str] | None = None) -> None:
    """Write by suffix, without the index. Units (by default `frame.attrs["units"]`) go in the headers: `pt4 [kPa]`."""
    units = frame.attrs.get("units", {}) if units is None else units
    headed = frame.rename(columns={name: f"{name} [{unit}]" for name, unit in units.items() if unit})
    with replacing(Path(path)) as draft:
        if draft.suffix == ".xlsx":
            headed.to_excel(draft, index=False)
        else:
            headed.to_csv(draft, index=False)
