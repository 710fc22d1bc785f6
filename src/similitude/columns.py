"""Read the columns of a user's table, checking each value once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import DataError, SettingError, UnitError, did_you_mean
from similitude.units import convert, convert_difference, same_unit

Table = pd.DataFrame | Mapping[str, Any] | list[dict[str, Any]]
"""A DataFrame, a mapping from names to values, or a list of rows."""
Uncertainty = Mapping[str, float | str]
"""By output: a standard uncertainty in its unit, a share of the reading such as "1%", or a column's name."""


def as_frame(table: Table, role: str) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        table = table.to_dict()
    if not isinstance(table, Mapping | list):
        raise DataError(f"The {role} must be a DataFrame with named columns, not {type(table).__name__}.")
    try:
        single = isinstance(table, Mapping) and all(np.ndim(value) == 0 for value in table.values())
        return pd.DataFrame([table] if single and table else table)
    except ValueError as error:
        raise DataError(f"The {role} do not make a table: {error}.") from error


def with_columns(table: pd.DataFrame, new: Mapping[str, Any]) -> pd.DataFrame:
    """`assign` for any number of new columns: pandas warns when a hundred are added one by one."""
    joined = pd.concat([table, pd.DataFrame(dict(new), index=table.index)], axis=1)
    joined.attrs = table.attrs
    return joined


def units_of(table: pd.DataFrame) -> Mapping[str, str]:
    """The units that `read_table` found."""
    return dict(table.attrs.get("units", {}))


def in_units(table: pd.DataFrame, units: Mapping[str, str], role: str) -> pd.DataFrame:
    """The table with its columns converted from the units that it carries, where both are known."""
    for name, unit in units_of(table).items():
        if unit and units.get(name, unit) not in ("", unit) and name in table.columns:
            try:
                table = table.assign(**{name: convert(numbers(table, name, role), unit, units[name])})
            except UnitError as error:
                raise UnitError(f"Column {name!r} of the {role}: {error}") from None
            table.attrs["units"] = {**units_of(table), name: units[name]}
            table.attrs["written_units"] = {name: unit, **table.attrs.get("written_units", {})}
    return table


def column(table: pd.DataFrame, name: str, role: str) -> "pd.Series[Any]":
    if name not in table.columns:
        raise DataError(f"The {role} have no column {name!r}. {did_you_mean(name, table.columns)}")
    values = table[name]
    if values.ndim > 1:
        raise DataError(f"The {role} have more than one column named {name!r}. Rename or drop the others.")
    return values


def numbers(table: pd.DataFrame, name: str, role: str) -> Array:
    """A column as floats, with NaN for its empty cells."""
    cells = column(table, name, role)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub":
        values = np.asarray(cells.array, dtype=float)
        bad = np.isinf(values)
    else:
        plain = cells.astype(str if cells.dtype.kind == "c" else object)  # a cast would drop imaginary parts
        values = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        bad = ~np.isfinite(values) & cells.notna().to_numpy()
    if bad.any():
        row = int(bad.argmax())
        raise DataError(
            f"Column {name!r} of the {role} holds {str(cells.iloc[row])!r} in row {table.index[row]}, "
            "which is not a finite number. Correct the cell, or empty it."
        )
    return values


def labels(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column as text, so that 2, 2.0 and "2" are one label. Empty and blank cells are empty."""
    spelling = {value: text for value in cells.dropna().unique() if (text := label(value))}
    return cells.astype(object).map(spelling)


def label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def uncertainties(table: pd.DataFrame, output: str, unit: str, y: Array, given: Uncertainty, role: str) -> Array:
    """The standard uncertainty of each of an output's values `y`, in its `unit`, NaN where it is not known."""
    stated = given.get(output, np.nan)
    try:
        if not isinstance(stated, str):
            sd = np.full(len(y), float(stated))
        elif stated.strip().endswith("%") and stated not in table.columns:
            sd = np.abs(y) * float(stated.strip()[:-1]) / 100
        else:
            sd = _listed(table, stated, output, unit, y, role) if len(table) else y
    except (DataError, UnitError):
        raise
    except (TypeError, ValueError):
        sd = np.full(1, -1.0)
    if (sd < 0).any() or np.isinf(sd).any():
        raise SettingError(
            f"The uncertainty of {output!r} is {stated!r}. "
            "Give a number that is not negative, a share such as '1%', or the name of a column of such numbers."
        )
    return sd


def _listed(table: pd.DataFrame, name: str, output: str, unit: str, y: Array, role: str) -> Array:
    """A column of uncertainties. One without a unit has that in which the table wrote the output."""
    sd, own = numbers(table, name, role), units_of(table).get(name, "")
    written = table.attrs.get("written_units", {}).get(output, unit)
    if same_unit(own, "%") and not same_unit(written, "%"):
        return np.abs(y) * sd / 100
    try:
        return convert_difference(sd, own or written, unit) if unit else sd
    except UnitError as error:
        raise UnitError(f"Column {name!r} of the {role}, the uncertainty of {output!r}: {error}") from None


def by_name(given: Any, argument: str) -> dict[str, Any]:
    """A copy of an argument that gives values by column."""
    if given is not None and not isinstance(given, Mapping | pd.Series):
        raise SettingError(f"`{argument}` is {given!r}. Give it by column, as {{'name': value}}.")
    return {} if given is None else dict(given.items())  # type: ignore[arg-type]
