"""Migration as a scikit-learn regressor. Needs the extra `similitude[sklearn]`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from similitude.arrays import Array
from similitude.columns import with_columns
from similitude.errors import DataError
from similitude.family import Family


class MigrationRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`fit` takes the runs of the new process, and leaves the migrated model in `model_`.

    Args:
        family: The existing processes. Without it, the runs are modelled alone.
        configuration: That of the new process.

    Tables are matched with the family's inputs and outputs by name, and arrays by position.
    """

    def __init__(self, family: Family | None = None, configuration: Mapping[str, Any] | None = None) -> None:
        self.family = family
        self.configuration = configuration

    def fit(self, X: Any, y: Any) -> Self:
        named_outputs = list(y.columns) if isinstance(y, pd.DataFrame) else None
        X, y = self._in_units(X), self._readings_in_units(y)
        x, y = validate_data(self, X, y, dtype=self._dtype(), multi_output=True, y_numeric=True)
        self._flat = y.ndim == 1
        y = y.reshape(len(y), -1)
        family = self.family or _without_relatives(x, y)
        runs = self._table(x, family.inputs)
        outputs = family.outputs if self.family is None or named_outputs is None else named_outputs
        if len(outputs) != y.shape[1] or set(outputs) != set(family.outputs):
            raise DataError(f"y must have a column for each of the family's outputs, {family.outputs}, and no other.")
        self._outputs = outputs
        self.model_ = family.migrate(with_columns(runs, dict(zip(outputs, y.T, strict=True))), self.configuration)
        return self

    def predict(self, X: Any) -> Array:
        return self._columns(self._predict(X, 0.95), "")

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper bounds of the next measurement, each shaped like `predict(X)`."""
        predicted = self._predict(X, level)
        return self._columns(predicted, "_lower"), self._columns(predicted, "_upper")

    def _predict(self, X: Any, level: float) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        x = validate_data(self, self._in_units(X), dtype=self._dtype(), reset=False)
        return self.model_.predict(self._table(x, self.model_.inputs), level=level)

    def _columns(self, predicted: pd.DataFrame, end: str) -> Array:
        values = predicted[[name + end for name in self._outputs]].to_numpy(dtype=float, copy=True)
        return values[:, 0] if self._flat else values

    def _in_units(self, table: Any) -> Any:
        """scikit-learn's validation leaves bare arrays, so the units that `read_table` found are converted first."""
        return self.family.schema.frame(table, "table") if self.family and isinstance(table, pd.DataFrame) else table

    def _readings_in_units(self, y: Any) -> Any:
        """A series stands for the family's only output, whatever its name."""
        if not (self.family and isinstance(y, pd.Series) and len(self.family.outputs) == 1):
            return self._in_units(y)
        table = y.to_frame(name := self.family.outputs[0])
        table.attrs = {"units": {name: y.attrs.get("units", {}).get(y.name, "")}}
        return self._in_units(table)[name]

    def _dtype(self) -> type:
        return object if self.family and self.family.schema.categorical.any() else np.float64

    def _table(self, x: Array, inputs: list[str]) -> pd.DataFrame:
        if self.family and hasattr(self, "feature_names_in_"):
            return pd.DataFrame(x, columns=self.feature_names_in_)
        if x.shape[1] != len(inputs):
            raise DataError(f"X has {x.shape[1]} columns. Give one for each of the family's inputs, {inputs}.")
        return pd.DataFrame(x, columns=inputs)


def _without_relatives(x: Array, y: Array) -> Family:
    """The one relative only gives the ranges: the method is told to ignore it."""
    inputs, outputs = [f"x{k}" for k in range(x.shape[1])], [f"y{k}" for k in range(y.shape[1])]
    ends = np.quantile(np.hstack([x, y]), [0, 1], axis=0)
    table = pd.DataFrame(ends, columns=inputs + outputs)
    return Family.fit(table, inputs=inputs, outputs=outputs, options={"relatives": False})
