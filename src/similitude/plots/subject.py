"""One output of a model, as the plots ask about it: on plain arrays, in which a category is the place of its level."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array, Mask
from similitude.errors import SettingError, did_you_mean
from similitude.even_points import even_points
from similitude.explanation import Explanation
from similitude.model import Model
from similitude.narrowing import only
from similitude.plots.axis import Axis, number, spans_decades, titled
from similitude.schema import Output, Variable
from similitude.tolerance import Tolerance

PROBES = 96  # points at which the model is sampled for its scale and for each input's influence
CROWDED = 0.3  # data that is even in the logarithm over two decades has its mean at 0.21 of the range

Stated = Tolerance | str | float
Limits = Callable[[pd.DataFrame], Mask]
"""Tells which settings the rig can reach."""


@dataclass(frozen=True, eq=False)
class Dimension:
    """An input, over its range and as far beyond as the runs go."""

    variable: Variable
    runs: Array
    centre: float  # of all the data, as a fraction of the range

    @cached_property
    def reach(self) -> Axis:
        """The axis without margins."""
        variable = self.variable
        if variable.levels:
            return Axis.of_levels(variable.name, variable.levels)
        low, high = float(self.runs.min(initial=variable.low)), float(self.runs.max(initial=variable.high))
        # An even sweep that happens to start near zero spans decades too, but its data is not crowded at the low end.
        log = spans_decades([low, high]) and self.centre < CROWDED
        return Axis(titled(variable.name, variable.unit), low, high, log)

    @property
    def varies(self) -> bool:
        return len(self.variable.levels) > 1 if self.variable.levels else self.reach.high > self.reach.low

    @cached_property
    def axis(self) -> Axis:
        reach = self.reach
        return reach if reach.levels else Axis.around(reach.title, [reach.low, reach.high], log=reach.log)

    @property
    def middle(self) -> float:
        """A round value amid the runs or else the range, or the level with most runs."""
        if self.variable.levels:
            return float(np.bincount(self.runs.astype(int), minlength=1).argmax())
        if not self.varies:
            return self.reach.low
        stops = self.stops(17)
        return float(stops[np.abs(stops - np.median(self.runs if len(self.runs) > 2 else stops)).argmin()])

    def at(self, fractions: Array) -> Array:
        values = self.reach.value(fractions)
        return values.round().clip(0, self.variable.width - 1) if self.variable.levels else values

    def stops(self, count: int) -> Array:
        """Every level, or `count` round numbers from one end of the range to the other."""
        if self.variable.levels:
            return np.arange(float(self.variable.width))
        low, high = self.reach.low, self.reach.high
        values = self.at(np.linspace(0, 1, count))
        step = 10 ** (np.floor(np.log10(values if self.reach.log else high - low)) - 2)
        steps = np.clip(np.round(values / step), np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6))
        return np.array([float(f"{value:.12g}") for value in steps * step])

    def trace(self, count: int) -> Array:
        """Where to draw a curve. Each level of a category gets a flat piece, which NaN parts from the next."""
        if self.variable.levels:
            return np.add.outer(self.stops(count), [-0.35, 0.35, np.nan]).ravel()
        return self.at(np.linspace(0, 1, count))

    def text(self, value: float) -> str:
        variable = self.variable
        return variable.levels[round(value)] if variable.levels else f"{number(value, 8)} {variable.unit}".strip()


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model  # of this output alone
    tolerance: Tolerance | None = None
    limits: Limits | None = None

    @classmethod
    def of(
        cls, model: Model, output: str | None = None, tolerance: Stated | None = None, limits: Limits | None = None
    ) -> "Subject":
        """The default is the first output."""
        if output is not None and output not in model.outputs:
            raise SettingError(f"The model has no output {output!r}. {did_you_mean(output, model.outputs)}")
        model = only(model, model.outputs[0] if output is None else output)
        unit = model.schema.outputs[0].unit
        return cls(model, None if tolerance is None else Tolerance.parse(tolerance).in_unit(unit), limits)

    @property
    def output(self) -> Output:
        return self.model.schema.outputs[0]

    @property
    def title(self) -> str:
        return titled(self.output.name, self.output.unit)

    @cached_property
    def left_out(self) -> pd.DataFrame:
        return self.model.leave_one_out(self.output.name)

    @cached_property
    def explanation(self) -> Explanation:
        return self.model.explain()[self.output.name]

    @property
    def measured(self) -> Array:
        return self.left_out["measured"].to_numpy(float)

    @property
    def suspect(self) -> Mask:
        return self.left_out["suspect"].to_numpy(bool)

    @property
    def run_names(self) -> list[str]:
        return [str(name) for name in self.left_out.index]

    @cached_property
    def runs(self) -> Array:
        """(runs, inputs) the settings of the runs that have this output."""
        table = self.model.runs
        return self.coordinates(table[table[self.output.name].notna()])

    @cached_property
    def dimensions(self) -> list[Dimension]:
        inputs = self.model.schema.inputs
        centres = self.model.envelope.centre[np.cumsum([variable.width for variable in inputs]) - 1]
        return list(map(Dimension, inputs, self.runs.T, centres))

    @cached_property
    def probes(self) -> Array:
        return self.spread(PROBES)

    @cached_property
    def values(self) -> Array:
        """At the probes."""
        return self.model.evaluate(self.probes)[:, 0]

    @cached_property
    def logarithmic(self) -> bool:
        return spans_decades(self.values, self.measured[~self.suspect])

    @cached_property
    def relative(self) -> bool:
        """Whether errors are better shown in per cent than in the output's unit."""
        by_reading = self.tolerance is not None and self.tolerance.basis == "reading"
        one_sign = abs(np.sign(self.values).mean()) == 1 and self.measured.all()
        return bool(one_sign and (by_reading or self.logarithmic))

    @property
    def error_unit(self) -> str:
        return "%" if self.relative else self.output.unit

    def errors(self, differences: Array, readings: Array) -> Array:
        """Differences in the output, in `error_unit`."""
        return 100 * differences / np.maximum(np.abs(readings), 1e-300) if self.relative else differences

    def allowed(self, tolerance: Tolerance) -> Array:
        """The error allowed at each sound run. The model's values set the full scale, along with the runs."""
        sound, values = self.measured[~self.suspect], self.values[self.reachable(self.probes)]
        return tolerance.allowed(np.append(sound, values))[: len(sound)]

    def reachable(self, points: Array) -> Mask:
        return self.limits(self.table(points)) if self.limits else np.ones(len(points), dtype=bool)

    @cached_property
    def ranked(self) -> list[int]:
        """The inputs that vary, by how far the output moves when one alone changes (Jansen's total effect)."""
        varying = [k for k, dimension in enumerate(self.dimensions) if dimension.varies] or [0]
        moved = np.repeat(self.probes[None], len(varying) + 1, axis=0)
        for points, k in zip(moved, varying, strict=False):
            points[:, k] = np.random.default_rng(k).permutation(points[:, k])
        values = self.model.evaluate(moved.reshape(-1, len(self.dimensions))).reshape(len(moved), -1)
        values = np.log(np.maximum(values, 1e-300)) if self.logarithmic else values
        return [varying[k] for k in np.argsort(-((values[:-1] - values[-1]) ** 2).mean(axis=1), kind="stable")]

    def spread(self, count: int) -> Array:
        fractions = even_points(count, len(self.dimensions))
        return np.column_stack([dimension.at(fractions[:, k]) for k, dimension in enumerate(self.dimensions)])

    def place_of(self, name: str) -> int:
        if name not in self.model.inputs:
            raise SettingError(f"The model has no input {name!r}. {did_you_mean(name, self.model.inputs)}")
        return self.model.inputs.index(name)

    def setting(self, given: Mapping[str, Any]) -> Array:
        """(inputs,) the given values, and the middle of each other input."""
        places = [self.place_of(name) for name in given]
        middle = np.array([dimension.middle for dimension in self.dimensions])
        table = self.table(middle[None])
        for name, value in given.items():
            table[name] = [value]
        middle[places] = self.coordinates(table)[0, places]
        return middle

    def coordinates(self, table: pd.DataFrame) -> Array:
        """(rows, inputs) from a table with the input columns."""
        blocks = ((v, v.encode(table, "points")) for v in self.model.schema.inputs)
        return np.column_stack([x.argmax(axis=1) if v.levels else v.low + v.span * x[:, 0] for v, x in blocks]) + 0.0

    def table(self, points: Array) -> pd.DataFrame:
        pairs = zip(self.model.schema.inputs, points.T, strict=True)
        return pd.DataFrame({v.name: np.array(v.levels)[x.round().astype(int)] if v.levels else x for v, x in pairs})

    def band(self, points: Array) -> Array:
        """(4, m) the prediction, its lower and upper bound, and 1 where it extrapolates."""
        return self.model.predict(self.table(points)).to_numpy(float).T

    def relatives(self, points: Array) -> pd.DataFrame:
        parts = np.array_split(points, max(1, len(points) // 4096))
        return pd.concat([self.model.relatives(self.table(part), self.output.name) for part in parts])
