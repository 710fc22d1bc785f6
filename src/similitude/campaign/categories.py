"""A model holds a category's levels as text, but a user's code expects the booleans or numbers that it gave."""

import re
from typing import Any

import pandas as pd

from similitude.columns import label, labels
from similitude.schema import Schema

NUMBER = re.compile(r"-?\d+(\.\d+)?")


def as_given(schema: Schema, table: pd.DataFrame) -> pd.DataFrame:
    """The text "False" is true in Python, and "2" is not 2, so neither may reach a simulation or a limit."""
    for variable in (*schema.inputs, *schema.configuration):
        if variable.levels and variable.name in table.columns:
            cells = labels(table[variable.name])
            values = {level: _value(level) for level in {*variable.levels, *cells.dropna()}}
            if None not in values.values():
                table = table.assign(**{variable.name: cells.map(values).infer_objects()})
    return table


def _value(level: str) -> Any:
    """The boolean or number with this label, if there is one: "007" is a name."""
    if number := NUMBER.fullmatch(level):
        value = float(level) if number[1] else int(level)
        return value if label(value) == level else None
    return {"True": True, "False": False}.get(level)
