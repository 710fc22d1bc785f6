"""The model of the new process."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude import bulk, suggestion
from similitude.arrays import Array
from similitude.columns import Table, label
from similitude.envelope import Envelope
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.explanation import Explanation, explain
from similitude.measurements import Measurements
from similitude.methods.interface import Assessment, Surrogate
from similitude.parallel import on_one_thread
from similitude.schema import Schema

ROUNDING = 2e-12  # of an absolute zero: what is left of a plateau at 0 psig once that is taken off
STEP = 1e-5  # of an input's range, for gradients


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Predicts the new process, explains itself and suggests runs. Made by `Family.migrate` or `load`."""

    schema: Schema
    method: str
    options: str  # the method's, as JSON
    _configuration: tuple[tuple[str, float | str], ...]
    labels: tuple[int | str, ...]  # the runs' index
    measured: Measurements
    surrogates: tuple[Surrogate, ...]  # one for each output
    envelope: Envelope
    existing_hash: str
    revision: str  # of the code that fitted it

    @classmethod
    def assemble(cls, *, schema: Schema, configuration: Mapping[str, Any], labels: Any, **parts: Any) -> "Model":
        """Reduce the user's configuration and index to plain values, which a model file can hold."""
        given = [(v, configuration[v.name]) for v in schema.configuration if not pd.isna(configuration.get(v.name))]
        settings = tuple((v.name, label(value) if v.levels else float(value)) for v, value in given)
        index = tuple(item if isinstance(item, int) else str(item) for item in labels)
        return cls(schema=schema, _configuration=settings, labels=index, **parts)

    @property
    def inputs(self) -> list[str]:
        return [variable.name for variable in self.schema.inputs]

    @property
    def outputs(self) -> list[str]:
        return [output.name for output in self.schema.outputs]

    @property
    def configuration(self) -> dict[str, float | str]:
        return dict(self._configuration)

    @property
    def runs(self) -> pd.DataFrame:
        """The runs that the model was fitted to, to rounding."""
        outputs = {o.name: self.measured.y[:, k] - o.offset for k, o in enumerate(self.schema.outputs)}
        return pd.DataFrame(self.schema.decode(self.measured.x) | outputs, index=list(self.labels))

    @cached_property
    def data_hash(self) -> str:
        """SHA-256 of the existing processes' data, the runs and the configuration, in any row order."""
        ranges = [(v.name, v.low, v.high, v.levels) for v in self.schema.inputs]
        described = f"{self.existing_hash} {self.measured.digest()} {self._configuration} {ranges} {self.outputs}"
        return hashlib.sha256(described.encode()).hexdigest()

    @cached_property
    def hash(self) -> str:
        """SHA-256 of all that is saved: the name of a frozen model."""
        from similitude.model_file import fingerprint

        return fingerprint(self)

    def predict(self, points: Table, *, level: float = 0.95, noise: bool = True) -> pd.DataFrame:
        """For each output `y`, the columns `y`, `y_lower` and `y_upper`; then `extrapolates`.

        Args:
            points: A row for each point, with the input columns. Its index is kept.
            level: The probability that the interval holds.
            noise: Whether the interval is for the next measurement, or for the noise-free curve.
        """
        if not 0 < level < 1:
            raise SettingError(f"The level is {level!r}. Give a probability between 0 and 1, such as 0.95.")
        table = self.schema.frame(points, "points")
        x = self.schema.encode(table, "points")
        bands = bulk.evaluate(partial(self._bands, level=min(max(level, 1e-12), 1 - 1e-12), noise=noise), x)
        outside = [self.envelope.excludes(x[start : start + bulk.MANY]) for start in range(0, len(x) or 1, bulk.MANY)]
        found = pd.DataFrame(dict(enumerate((*bands, np.concatenate(outside)))), index=table.index, copy=False)
        found.columns = self.schema.result_names.view()
        return found

    def evaluate(self, values: ArrayLike) -> Array:
        """Predictions without tables or intervals, for an optimiser's loop.

        Takes (inputs,) to (outputs,), or (m, inputs) to (m, outputs). A category is the place of its level.
        """
        array = np.asarray(values, dtype=float)
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.schema.inputs) or not np.isfinite(array).all():
            raise DataError(f"Give a finite number for each of the inputs {self.inputs}, in that order.")
        predicted = self._values(self.schema.encode_array(array.reshape(-1, array.shape[-1])))
        return predicted[0] if array.ndim == 1 else predicted

    def gradient(self, points: Table) -> pd.DataFrame:
        """The derivative of each output by each numeric input, in columns named (output, input)."""
        table = self.schema.frame(points, "points")
        x = self.schema.encode(table, "points")
        numeric = [variable for variable in self.schema.inputs if not variable.levels]
        slopes = np.empty((len(x), len(self.surrogates), len(numeric)))
        for k, (variable, step) in enumerate(
            zip(numeric, STEP * np.eye(x.shape[1])[~self.schema.categorical], strict=True)
        ):
            slopes[:, :, k] = (self._values(x + step) - self._values(x - step)) / (2 * STEP * variable.span)
        columns = pd.MultiIndex.from_product([self.outputs, [v.name for v in numeric]], names=["output", "input"])
        return pd.DataFrame(slopes.reshape(len(x), len(columns)), index=table.index, columns=columns)

    def suggest(
        self,
        count: int = 1,
        candidates: Table | None = None,
        *,
        pending: Table | None = None,
        cost: ArrayLike | None = None,
        region: Table | None = None,
        weights: Mapping[str, float] | None = None,
        relative: Mapping[str, bool] | None = None,
    ) -> pd.DataFrame:
        """The next runs, best first, chosen as a batch and for all outputs together.

        Args:
            count: How many runs.
            candidates: The allowed runs. The best rows are returned with their index. The default fills the ranges.
            pending: Runs that are planned but have no result yet.
            cost: The cost of each candidate. Runs are chosen by their worth for their cost.
            region: The points where accuracy matters. The default is the candidates.
            weights: How much each output matters. The default is 1 for each.
            relative: By output, whether its errors count as shares of the reading rather than in its unit.
                The default is that they do if it spans decades.
        """
        weights, relative = weights or {}, relative or {}
        for name in (*weights, *relative):
            self._place_of(name)
        shares, kinds = [weights.get(name, 1.0) for name in self.outputs], [relative.get(name) for name in self.outputs]
        return suggestion.suggest(self, count, candidates, pending, cost, region, shares, kinds)

    def stages(self, points: Table, output: str) -> pd.DataFrame:
        """The curves that lead to the prediction, a column each, starting with `base`."""
        return self._curves(points, output, "stages")

    def relatives(self, points: Table, output: str) -> pd.DataFrame:
        """The fitted curve of each existing process, a column each."""
        return self._curves(points, output, "relatives")

    def leave_one_out(self, output: str) -> pd.DataFrame:
        """Each run beside its prediction from the other runs.

        The columns are `measured`, `predicted`, `lower` and `upper`; the predictions of the `base` alone and of
        the new runs `alone`; and `suspect`.
        """
        k = self._place_of(output)
        found, rows = self._assessment(k), self.measured.rows_with(k)
        values = [self.measured.y[rows, k], *found.left_out, found.base, found.alone]
        names = ["measured", "predicted", "lower", "upper", "base", "alone"]
        columns = {name: value - self._offsets[k] for name, value in zip(names, values, strict=True)}
        table = pd.DataFrame(columns | {"suspect": found.suspect}, index=[self.labels[row] for row in rows])
        return table.iloc[np.argsort(rows)]

    def explain(self) -> dict[str, Explanation]:
        """By output: whether migration helped, which relatives it leaned on, and what difference it found."""
        return {
            output.name: explain(output, self.leave_one_out(output.name), self._assessment(k))
            for k, output in enumerate(self.schema.outputs)
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, which `similitude.load` reads."""
        from similitude.model_file import save

        save(self, path)

    def __repr__(self) -> str:
        return f"Model({self.method}, inputs={self.inputs}, outputs={self.outputs}, runs={len(self.labels)})"

    def _repr_html_(self) -> str:
        from similitude.report.notebook import summary

        return summary(self)

    @cached_property
    def _assessed(self) -> dict[int, Assessment]:
        return {}

    def _assessment(self, output: int) -> Assessment:
        """Leaving runs out costs many fits, so it is done on first use, and kept."""
        if output not in self._assessed:
            self._assessed[output] = on_one_thread(self.surrogates[output].assess)
        return self._assessed[output]

    @cached_property
    def _offsets(self) -> Array:
        return np.array([output.offset for output in self.schema.outputs])

    def _bands(self, x: Array, level: float, noise: bool) -> Array:
        """(3 outputs, m)"""
        offsets = self._offsets[:, None, None]
        bands: Array = np.array([each.predict(x, level, noise) for each in self.surrogates]) - offsets
        bands[np.abs(bands) < ROUNDING * offsets] = 0
        return bands.reshape(3 * len(bands), len(x))

    def _values(self, x: Array) -> Array:
        """(m, outputs)"""
        return bulk.evaluate(lambda part: np.array([each.value(part) for each in self.surrogates]), x).T - self._offsets

    def _curves(self, points: Table, output: str, kind: str) -> pd.DataFrame:
        table, k = self.schema.frame(points, "points"), self._place_of(output)
        curves = getattr(self.surrogates[k], kind)(self.schema.encode(table, "points"))
        return pd.DataFrame(curves, index=table.index) - float(self._offsets[k])

    def _place_of(self, output: str) -> int:
        if output not in self.outputs:
            raise SettingError(f"The model has no output {output!r}. {did_you_mean(output, self.outputs)}")
        return self.outputs.index(output)
