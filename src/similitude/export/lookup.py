"""A grid as a CSV file, a workbook or a MAT-file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from similitude.atomic import replacing
from similitude.export.domain import ENDS, Domain
from similitude.export.grid import Grid
from similitude.tables import write_table

MOST_ROWS = 1_000_000  # which Excel can still open
MOST_CELLS = {".csv": 20_000_000, ".xlsx": 1_000_000, ".mat": 20_000_000}


def most_rows(domain: Domain, suffix: str) -> int:
    if suffix == ".mat":  # it holds each axis once
        return MOST_CELLS[suffix] // (3 * len(domain.model.outputs) + 1)
    return min(MOST_ROWS, MOST_CELLS[suffix] // (len(domain.inputs) + 3 * len(domain.model.outputs) + 1))


def write_lookup(grid: Grid, label: Sequence[str], path: Path) -> None:
    if path.suffix.lower() == ".mat":
        _write_arrays(grid, label, path)
        return
    domain = grid.domain
    results = {output.name + end: output.unit for output in domain.model.schema.outputs for end in ENDS}
    predicted = pd.DataFrame(grid.bands.reshape(len(results), -1).T, columns=list(results))
    table = domain.frame(grid.points).join(predicted).assign(extrapolates=grid.extrapolates.astype(int))
    write_table(table, path, units={variable.name: variable.unit for variable in domain.inputs} | results)


def _write_arrays(grid: Grid, label: Sequence[str], path: Path) -> None:
    """Names are the contents of cell arrays, never the names of variables. Axis k is dimension k of each array."""
    from scipy.io import savemat

    inputs, outputs = grid.domain.inputs, grid.domain.model.schema.outputs
    value, lower, upper = (_cells([y.reshape(grid.shape) for y in end]) for end in grid.bands.swapaxes(0, 1))
    contents = {
        "about": _cells(label).T,
        "inputs": _cells([variable.name for variable in inputs]),
        "input_units": _cells([variable.unit for variable in inputs]),
        "levels": _cells([_cells(variable.levels) for variable in inputs]),
        "breakpoints": _cells(grid.axes),
        "outputs": _cells([output.name for output in outputs]),
        "output_units": _cells([output.unit for output in outputs]),
        "value": value,
        "low": lower,
        "high": upper,
        "extrapolates": grid.extrapolates.reshape(grid.shape),
    }
    with replacing(path) as draft:
        savemat(draft, contents, appendmat=False, oned_as="column")


def _cells(items: Sequence[object]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))[None]
