"""The box in which an export is valid, the points that probe it, and the model's answers there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.export.curve import STRAIGHT
from similitude.model import Model
from similitude.schema import Variable

ENDS = ("", "_lower", "_upper")
DECADE = 10.0  # an input whose ends are this many times apart is also probed evenly in its logarithm
FACE = 0.08  # the chance that a probe lies at an end of an input's range, where errors are largest


@dataclass(frozen=True, eq=False)
class Domain:
    """Points are arrays (n, inputs) in the user's units. A category is the number of its level, from 1."""

    model: Model
    inputs: tuple[Variable, ...]
    level: float
    noise: bool

    @classmethod
    def of(cls, model: Model, ranges: Mapping[str, Sequence[float]], level: float, noise: bool) -> "Domain":
        """Without a stated range, an input's is the model's, widened to hold the runs."""
        numeric = [variable.name for variable in model.schema.inputs if not variable.levels]
        if unknown := [name for name in ranges if name not in numeric]:
            raise SettingError(f"The model has no numeric input {unknown[0]!r}. {did_you_mean(unknown[0], numeric)}")
        runs = model.runs
        inputs = tuple(_bounded(v, runs, ranges.get(v.name)) for v in model.schema.inputs)
        return cls(model, inputs, level, noise)

    @cached_property
    def low(self) -> Array:
        return np.array([variable.low for variable in self.inputs])

    @cached_property
    def high(self) -> Array:
        return np.array([variable.high for variable in self.inputs])

    @cached_property
    def curls(self) -> Array:
        """(inputs,) the c for which log1p(c·t) is about evenly spaced, for a fraction t of the range."""
        return np.array([v.high / v.low - 1 if 0 < DECADE * v.low <= v.high else STRAIGHT for v in self.inputs])

    @cached_property
    def runs(self) -> Array:
        """The model's runs, where its interval is narrowest, moved into the box."""
        runs = self.model.runs
        columns = [[1 + v.levels.index(x) for x in runs[v.name]] if v.levels else runs[v.name] for v in self.inputs]
        return np.array(columns, dtype=float).T.clip(self.low, self.high)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Half are even in the inputs, and half in their logarithms. One in eight is near a run instead."""
        t = np.clip((random.random((count, len(self.inputs))) - FACE / 2) / (1 - FACE), 0, 1)
        t[1::2] = np.expm1(t[1::2] * np.log1p(self.curls)) / self.curls
        points = self.low + t * (self.high - self.low)
        for k, variable in enumerate(self.inputs):
            if variable.levels:
                points[:, k] = random.integers(1, variable.width + 1, count)
        if len(self.runs):
            points[7::8] = self.near(self.runs, points[7::8], random)
        return np.clip(points, self.low, self.high)

    def near(self, anchors: Array, points: Array, random: np.random.Generator) -> Array:
        """Each of the points, brought 2 to 200 times nearer to one of the anchors, and given its levels."""
        anchors = anchors[random.integers(len(anchors), size=len(points))]
        numeric = np.array([not variable.levels for variable in self.inputs])
        moved = anchors + numeric * (points - anchors) * 0.5 * 0.01 ** random.random((len(points), 1))
        return np.asarray(moved).clip(self.low, self.high)

    def frame(self, points: Array) -> pd.DataFrame:
        pairs = zip(self.inputs, points.T, strict=True)
        return pd.DataFrame({v.name: np.array(v.levels)[x.astype(int) - 1] if v.levels else x for v, x in pairs})

    @cached_property
    def limits(self) -> Array:
        """(outputs, 2) the plateaus at which the model is clipped, or infinities."""
        pairs = zip(self.model.surrogates, self.model.schema.outputs, strict=True)
        return np.array([surrogate.unclipped()[1] - output.offset for surrogate, output in pairs])

    def predict(self, points: Array) -> pd.DataFrame:
        """Before clipping: those curves are smooth, and their interval has a width to measure deviations in."""
        return self._unclipped.predict(self.frame(points), level=self.level, noise=self.noise)

    def clipped(self, bands: Array) -> Array:
        """(..., outputs, 3, n)"""
        low, high = self.limits.T[..., None, None]
        return bands.clip(low, high)

    def shares(self, exported: Array, bands: Array) -> Array:
        """(..., outputs, n) the largest deviation among the value and the bounds, over the width of the interval."""
        return np.asarray(np.abs(exported - self.clipped(bands)).max(axis=-2) / widths(bands))

    def bands(self, points: Array) -> Array:
        return self.bands_in(self.predict(points))

    def bands_in(self, predicted: pd.DataFrame) -> Array:
        """(outputs, 3, n) the value, lower bound and upper bound."""
        names = [name + end for name in self.model.outputs for end in ENDS]
        bands = predicted[names].to_numpy(dtype=float).T
        if not (finite := np.isfinite(bands).all(axis=1)).all():
            raise DataError(f"The model's {names[finite.argmin()]!r} is not finite in all of the ranges. Narrow them.")
        return bands.reshape(len(self.model.outputs), 3, -1)

    @cached_property
    def _unclipped(self) -> Model:
        return replace(self.model, surrogates=tuple(each.unclipped()[0] for each in self.model.surrogates))


def widths(bands: Array) -> Array:
    """(..., n) the width of the interval of `bands` (..., 3, n), which deviations are measured in.

    Rounding is no deviation, so a width counts as at least a billionth of the value.
    """
    return np.maximum(bands[..., 2, :] - bands[..., 1, :], 1e-9 * np.abs(bands[..., 0, :]) + 1e-100)


def _bounded(variable: Variable, runs: pd.DataFrame, stated: Sequence[float] | None) -> Variable:
    if variable.levels:
        return replace(variable, low=1.0, high=float(variable.width))
    if stated is not None:
        return Variable.of(runs, variable.name, variable.unit, stated, "runs")
    rounding = 1e-12 * variable.span  # `Model.runs` has been through the unit box and back
    beyond = [
        float(f"{x:.14g}") for x in runs[variable.name] if not variable.low - rounding <= x <= variable.high + rounding
    ]
    return replace(variable, low=min([variable.low, *beyond]), high=max([variable.high, *beyond]))
