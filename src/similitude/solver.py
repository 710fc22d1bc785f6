"""A Python callable as a relative. It is sampled into a table, so a saved model never needs its code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from similitude.columns import column, label, numbers
from similitude.errors import DataError, SettingError
from similitude.schema import Ranges, Schema, typed

Solver = Callable[[pd.DataFrame], Any]
"""From a table of inputs and configuration to the outputs: a DataFrame, a mapping by name, or an array."""

NAME = "(base)"
ROLE = "base's results"


@dataclass(frozen=True, eq=False)
class Sampler:
    solver: Solver
    count: int
    outputs: list[str]  # all that the solver returns, though a family may keep fewer
    levels: dict[str, dict[str, Any]]  # by category and label, the value as the user wrote it: False, not "False"

    @classmethod
    def of(cls, solver: Solver, count: int | None, schema: Schema, table: pd.DataFrame, ranges: Ranges) -> "Sampler":
        if not callable(solver):
            raise SettingError(f"The base must be a function, not {type(solver).__name__}. Give a table as `existing`.")
        if count is None:
            count = min(40 + 30 * len(schema.inputs), 250)
        elif not isinstance(count, int | np.integer) or count < 1:
            raise SettingError(f"`base_runs` is {count!r}. Give a whole number above zero.")
        levels = {
            v.name: {label(value): value for value in (*ranges.get(v.name, ()), *table[v.name].dropna().unique())}
            for v in schema.inputs
            if v.levels
        }
        return cls(solver, count, [output.name for output in schema.outputs], levels)

    def tabulate(self, schema: Schema, configuration: Mapping[str, Any]) -> pd.DataFrame:
        """The solver's outputs at points spread through the ranges, without the points where it has no answer."""
        points = schema.sample(self.count)
        for variable in (variable for variable in schema.inputs if variable.levels):
            points[variable.name] = points[variable.name].map(typed(variable.levels) | self.levels[variable.name])
        for name, value in configuration.items():
            points[name] = value
        try:
            answer = self.solver(points.copy())
        except Exception as error:
            error.add_note(
                f"The base function was given a DataFrame of {len(points)} rows, with the columns {list(points)}. "
                "It must answer for all the rows at once, with NaN where it has no answer."
            )
            raise
        results = schema.frame(self._rows(answer, points).replace([np.inf, -np.inf], np.nan), ROLE)
        spelled = {str(name).strip().casefold() for name in results.columns.difference([*points, *self.outputs])}
        for name in self.outputs:
            if name.casefold() in spelled or not results.columns.isin(self.outputs).any():
                column(results, name, ROLE)  # raises, offering the nearest name
        found = results.reindex(columns=self.outputs)
        if found.isna().all(axis=None):
            raise DataError(f"The base function has no answer at any of its {len(points)} points. Check `ranges`.")
        names = [output.name for output in schema.outputs]
        return points.assign(**{name: numbers(found, name, ROLE) for name in names}).dropna(subset=names, how="all")

    def _rows(self, answer: Any, points: pd.DataFrame) -> pd.DataFrame:
        """The answer as a table in the order of `points`."""
        try:
            results = self._table(answer, len(points))
            if len(results) == len(points) and set(results.index) == set(points.index):
                results = results.loc[points.index]
            results = results.set_axis(points.index)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"The base must return the outputs {self.outputs} for each of the {len(points)} rows that it is given, "
                "as a DataFrame, a mapping by name or an array, with NaN where it has no answer."
            ) from error
        for name in points.columns.intersection(results.columns):
            given, returned = points[name].tolist(), column(results, name, ROLE).tolist()
            if given != returned and set(given) == set(returned):
                raise DataError(f"The base returned column {name!r} in another order. Keep the rows' order or index.")
        return results

    def _table(self, answer: Any, count: int) -> pd.DataFrame:
        if isinstance(answer, pd.DataFrame):
            return answer
        if isinstance(answer, pd.Series) and answer.dtype != object:
            answer = (answer,)
        if isinstance(answer, tuple) and len(answer) == len(self.outputs) and all(map(np.ndim, answer)):
            answer = dict(zip(self.outputs, answer, strict=True))
        if isinstance(answer, Mapping):
            return pd.DataFrame(answer)
        array = np.ma.asarray(answer)
        if array.ndim == 2 and len(array) != count:  # a row for each output
            array = array.T
        values = array.reshape(len(array), -1)
        return pd.DataFrame(values if np.iscomplexobj(values) else values.astype(float), columns=self.outputs)
