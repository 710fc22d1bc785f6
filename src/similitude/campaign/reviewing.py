"""Results against the predictions that stood beside them on their run sheet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from similitude.columns import Table, as_frame, in_units, numbers, units_of

COLUMNS = ["output", "measured", "predicted", "lower", "upper", "inside"]
ROUNDING = 5e-7  # a sheet holds seven figures, and a reading on a plateau lies at the very end of its interval
_ENDINGS = ("", "_predicted", "_lower", "_upper")


def review(runs: Table, outputs: Sequence[str]) -> pd.DataFrame:
    """A row for each result that had a prediction, on the runs' index, and whether it fell `inside` the interval.

    `runs` holds rows from `plan` with their results filled in. The prediction is for the commanded setting.
    """
    table, outputs = as_frame(runs, "runs"), [outputs] if isinstance(outputs, str) else outputs
    units = units_of(table)
    table = in_units(table, {name + end: units.get(name, "") for name in outputs for end in _ENDINGS}, "runs")
    parts = [pd.DataFrame(columns=COLUMNS).astype(dict.fromkeys(COLUMNS[1:5], float) | {"inside": bool})]
    places = [np.arange(0)]
    for name in (name for name in outputs if all(name + ending in table.columns for ending in _ENDINGS)):
        measured, predicted, lower, upper = values = np.array([numbers(table, name + end, "runs") for end in _ENDINGS])
        inside = np.isclose(measured, measured.clip(lower, upper), rtol=ROUNDING, atol=0)
        cells = (name, measured, predicted, lower, upper, inside)
        places.append(np.flatnonzero(~np.isnan(values).any(axis=0)))
        parts.append(pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)), index=table.index).iloc[places[-1]])
    return pd.concat(parts[1:] or parts).iloc[np.argsort(np.concatenate(places), kind="stable")]
