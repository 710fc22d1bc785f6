"""Take the user's table of existing processes apart: its schema, and the runs of each process."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.columns import Uncertainty, column, labels, numbers
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.measurements import Measurements
from similitude.schema import Output, Ranges, Schema, Variable
from similitude.units import absolute_offset

ROLE = "existing processes"
MOST_PROCESSES = 200
MOST_INPUTS = 100  # with each level of a category counted as one
MOST_SCATTER = 0.25  # of a configuration value within a process, as a share of its range


@dataclass(frozen=True, eq=False)
class Relative:
    name: str
    measured: Measurements
    configuration: Array


def describe(
    table: pd.DataFrame | None,
    inputs: Sequence[str],
    outputs: Sequence[str],
    configuration: Sequence[str],
    process: str | None,
    ranges: Ranges,
    units: Mapping[str, str],
) -> tuple[Schema, pd.DataFrame, str]:
    """The schema, a private copy of the table, and the name of its process column."""
    inputs, outputs, configuration = ([n] if isinstance(n, str) else list(n) for n in (inputs, outputs, configuration))
    _check_names(inputs, outputs, configuration, process, ranges)
    if table is None:
        if missing := [name for name in inputs if name not in ranges]:
            raise SettingError(f"Without a table, the input {missing[0]!r} needs its range in `ranges`.")
        table = pd.DataFrame(columns=[*inputs, *outputs, *configuration], dtype=float)
        ranges, process = {**dict.fromkeys(configuration, (0.0, 0.0)), **ranges}, None
    elif not len(table):
        raise DataError(f"The table of {ROLE} has no rows. Give at least one process.")
    known = [*inputs, *outputs, *configuration]
    for name in (name for name in units if name not in known and name not in table.columns):
        if unitless := get_close_matches(str(name), [each for each in known if each not in units], n=1):
            raise SettingError(f"A unit is given for {name!r}, which is not a column. Did you mean {unitless[0]!r}?")
    table = table.copy()
    if process is None:
        process = "process" if "process" not in table.columns else "(process)"
        table[process] = "existing"

    def variables(names: list[str]) -> tuple[Variable, ...]:
        return tuple(Variable.of(table, name, units.get(name, ""), ranges.get(name), ROLE) for name in names)

    schema = Schema(variables(inputs), tuple(_output(n, units.get(n, "")) for n in outputs), variables(configuration))
    if len(schema.categorical) > MOST_INPUTS:
        widest = max(schema.inputs, key=lambda variable: variable.width)
        cause = f" Column {widest.name!r} holds text with {widest.width} levels." if widest.levels else ""
        raise DataError(f"The limit is {MOST_INPUTS} inputs, counting each level of a category.{cause} Use fewer.")
    return schema, table, process


def split(table: pd.DataFrame, schema: Schema, process: str, uncertainty: Uncertainty) -> list[Relative]:
    """The processes in the order of their names. One may lack an input altogether, but not in some rows only."""
    measured = Measurements.of(table, schema, uncertainty if len(table) else {}, ROLE)
    codes, names = pd.factorize(labels(column(table, process, ROLE)), sort=True)
    used = ~np.isnan(measured.y).all(axis=1)
    if (nameless := used & (codes < 0)).any():
        row = table.index[int(nameless.argmax())]
        raise DataError(f"Column {process!r} of the {ROLE} is empty in row {row}. Name the process, or drop the row.")
    if len(names) > MOST_PROCESSES:
        raise DataError(
            f"Column {process!r} names {len(names):,} processes, and the limit is {MOST_PROCESSES}. "
            "Check that it is the column that tells the processes apart."
        )
    settings = [variable.encode(table, ROLE) for variable in schema.configuration]
    owners = [variable.name for variable in schema.inputs for _ in range(variable.width)]
    relatives = []
    for code, name in enumerate(names):
        if not len(rows := np.flatnonzero(used & (codes == code))):
            continue
        gaps = np.isnan(measured.x[rows])
        if (partial := gaps & ~gaps.all(axis=0)).any():
            row, place = np.argwhere(partial)[0]
            raise DataError(
                f"Column {owners[place]!r} of the {ROLE} is empty in row {table.index[rows[row]]} (process {name!r}). "
                "Fill it in, or drop the row."
            )
        fixed = [_fixed(block[rows], v, name) for v, block in zip(schema.configuration, settings, strict=True)]
        relatives.append(Relative(name, measured.take(rows), np.concatenate([[], *fixed])))
    return relatives


def configuration_in(runs: pd.DataFrame, variables: list[Variable]) -> dict[str, Any]:
    """What the new runs' own columns say. As in an existing process, a measured value may scatter."""
    found = {}
    for variable in variables:
        cells = column(runs, variable.name, "runs")
        values = np.sort(
            (labels(cells) if variable.levels else pd.Series(numbers(runs, variable.name, "runs"))).dropna()
        )
        if not len(values):
            continue
        if values[0] != values[-1] and (variable.levels or values[-1] - values[0] > MOST_SCATTER * variable.span):
            raise DataError(
                f"Configuration column {variable.name!r} varies within the runs, from {values[0]} to {values[-1]}. "
                "Migrate one process at a time, or give its value in `configuration`."
            )
        middle = values[len(values) // 2]
        found[variable.name] = cells[(labels(cells) == middle).to_numpy()].iloc[0] if variable.levels else float(middle)
    return found


def digest(relatives: list[Relative]) -> str:
    """SHA-256 of the processes' names, configurations and rows, in any row order."""
    parts = [f"{each.name!r} {each.configuration.tolist()} {each.measured.digest()}" for each in relatives]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _fixed(block: Array, variable: Variable, process: str) -> Array:
    """A configuration value may stand in one row or in all, and may scatter as a measured one does."""
    if not len(block := block[~np.isnan(block[:, 0])]):
        return np.full(variable.width, np.nan)
    if np.ptp(block, axis=0).max() > MOST_SCATTER:
        raise DataError(
            f"Configuration column {variable.name!r} varies within process {process!r}. "
            "Make it an input, or split the process."
        )
    middle: Array = np.sort(block, axis=0)[len(block) // 2]
    return middle


def _output(name: str, unit: str) -> Output:
    return Output(name, unit, absolute_offset(unit))


def _check_names(
    inputs: list[str], outputs: list[str], configuration: list[str], process: str | None, ranges: Ranges
) -> None:
    if not inputs or not outputs:
        raise SettingError("Name at least one input column and one output column.")
    names = [*inputs, *outputs, *configuration]
    if odd := [name for name in names if not isinstance(name, str)]:
        raise SettingError(f"Column names must be text, and {odd[0]!r} is not. Rename the column.")
    results = [*(name + end for name in outputs for end in ("_lower", "_upper")), "extrapolates"]
    if taken := [name for name in names if name in results]:
        raise SettingError(f"Predictions use the name {taken[0]!r} for a column of their own. Rename yours.")
    if twice := [
        name for name, count in Counter([*inputs, *outputs, *(configuration or [process or ""])]).items() if count > 1
    ]:
        raise SettingError(f"Column {twice[0]!r} is named twice. Give each column one role.")
    if unknown := [name for name in ranges if name not in inputs + configuration]:
        raise SettingError(
            f"A range is given for {unknown[0]!r}, which is not an input. {did_you_mean(unknown[0], inputs)}"
        )
