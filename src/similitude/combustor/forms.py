"""The two forms of the mechanism model, from a table of runs to a table of results."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.columns import Table, as_frame, numbers
from similitude.combustor.flow import Flow, march, solve_crocco
from similitude.errors import DataError, SettingError, did_you_mean

ROLE = "combustor's runs"
Form = Callable[..., pd.DataFrame]


class FailedRun(Exception):
    """The conditions are valid, but there is no steady supersonic flow under them."""


class _Parameter(NamedTuple):
    default: float | None
    lowest: float
    inclusive: bool = False


_PARAMETERS = {
    "phi": _Parameter(None, 0, inclusive=True),
    "area_ratio": _Parameter(None, 1, inclusive=True),
    "mach": _Parameter(3.0, 1),
    "total_temperature": _Parameter(2400.0, 0),
    "total_pressure": _Parameter(3e6, 0),
    "gamma": _Parameter(1.33, 1),
    "gas_constant": _Parameter(287.0, 0),
    "stoichiometric_ratio": _Parameter(0.0291, 0),  # of hydrogen, as is the heating value
    "heating_value": _Parameter(119.96e6, 0, inclusive=True),
    "fuel_temperature": _Parameter(300.0, 0),
    "efficiency": _Parameter(0.8, 0, inclusive=True),
    "friction": _Parameter(0.002, 0, inclusive=True),  # Fanning's coefficient
    "length": _Parameter(6.0, 0),  # in entry diameters
}


def duct(points: Table, **constants: float) -> pd.DataFrame:
    """A diverging duct with heat addition, fuel injection and friction.

    Args:
        points: A row for each run. A column named after a parameter sets it, and other columns are ignored.
        constants: Parameters that are the same for all runs. Only `phi` and `area_ratio` have no default.

    Returns:
        The exit state on the index of `points`. A run that chokes has NaN results, and its reason in `failure`.
    """
    table = as_frame(points, ROLE)
    flow = _flow(table, constants)
    mach, choked_at = march(flow)
    reasons = [f"choked at {x:.0%} of the length" for x in choked_at[np.isnan(mach)]]
    return _results(table, flow, mach, reasons)


def crocco(points: Table, **constants: float) -> pd.DataFrame:
    """Billig's closed form, with Crocco's pressure-area law and no friction. It is called as `duct` is."""
    table = as_frame(points, ROLE)
    flow = _flow(table, constants)
    return _results(table, flow, solve_crocco(flow), "choked: no supersonic exit state")


def simulate(setting: Mapping[str, Any], form: Form = duct, **constants: float) -> dict[str, float]:
    """One run, as a closed loop asks for it. It raises `FailedRun` if the flow chokes."""
    run = form([dict(setting)], **constants).iloc[0]
    if pd.notna(reason := run.pop("failure")):
        raise FailedRun(reason)
    return {str(name): float(value) for name, value in run.items()}


def _flow(table: pd.DataFrame, constants: Mapping[str, float]) -> Flow:
    for name in constants:
        if name not in _PARAMETERS:
            raise SettingError(f"The combustor has no parameter {name!r}. {did_you_mean(name, _PARAMETERS)}")
        if name in table.columns:
            raise SettingError(f"{name!r} is given both as a column and as a constant. Give it once.")
    defaults = {name: p.default for name, p in _PARAMETERS.items() if p.default and name not in table.columns}
    table = table.assign(**(defaults | dict(constants)))
    return Flow(**{name: _values(table, name, parameter) for name, parameter in _PARAMETERS.items()})


def _values(table: pd.DataFrame, name: str, parameter: _Parameter) -> Array:
    values = numbers(table, name, ROLE)
    allowed = values >= parameter.lowest if parameter.inclusive else values > parameter.lowest
    if not allowed.all():
        row = int(allowed.argmin())
        raise DataError(
            f"The combustor's {name!r} is {values[row]:g} in row {table.index[row]}. "
            f"Give a number {'of at least' if parameter.inclusive else 'above'} {parameter.lowest:g}."
        )
    return values


def _results(table: pd.DataFrame, flow: Flow, mach: Array, reasons: str | list[str]) -> pd.DataFrame:
    failure = np.full(len(mach), None, dtype=object)
    failure[np.isnan(mach)] = reasons
    return pd.DataFrame(flow.exit_state(mach) | {"failure": failure}, index=table.index)
