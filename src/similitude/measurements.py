"""A table of runs as arrays, from which each output takes the rows that it has."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from similitude.arrays import Array, Indices
from similitude.columns import Uncertainty, numbers, uncertainties
from similitude.errors import SettingError, did_you_mean
from similitude.methods.interface import Runs
from similitude.schema import Schema


@dataclass(frozen=True, eq=False)
class Measurements:
    x: Array  # (n, d) in the unit box
    y: Array  # (n, outputs) from the absolute zero, NaN where a run lacks an output
    sd: Array  # (n, outputs) NaN where unknown

    @classmethod
    def of(cls, table: pd.DataFrame, schema: Schema, uncertainty: Uncertainty, role: str) -> "Measurements":
        """The inputs may have gaps; the caller decides what those mean."""
        names = [output.name for output in schema.outputs]
        if unknown := [name for name in uncertainty if name not in names]:
            raise SettingError(
                f"An uncertainty is given for {unknown[0]!r}, which is not an output. {did_you_mean(unknown[0], names)}"
            )
        y, sd = np.empty((2, len(names), len(table)))
        for k, output in enumerate(schema.outputs):
            readings = numbers(table, output.name, role)
            y[k] = readings + output.offset
            sd[k] = uncertainties(table, output.name, output.unit, readings, uncertainty, role)
        return cls(schema.encode(table, role, gaps=True), y.T, sd.T)

    def take(self, rows: Indices) -> "Measurements":
        return Measurements(self.x[rows], self.y[rows], self.sd[rows])

    def rows_with(self, output: int) -> Indices:
        """The rows that have this output, in an order that depends on their values alone."""
        rows = np.flatnonzero(~np.isnan(self.y[:, output]))
        return rows[np.lexsort((self.sd[rows, output], self.y[rows, output], *self.x[rows].round(9).T))]

    def runs(self, output: int) -> Runs:
        rows = self.rows_with(output)
        return Runs(self.x[rows], self.y[rows, output], self.sd[rows, output])

    def digest(self) -> str:
        """A hash that ignores the order of the rows."""
        values = np.hstack([self.x, self.y, self.sd])
        rows = np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8", order="C")
        return hashlib.sha256(np.sort(rows.view(f"S{rows.itemsize * rows.shape[1]}").ravel()).tobytes()).hexdigest()
