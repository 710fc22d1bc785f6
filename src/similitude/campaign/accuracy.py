"""Errors as shares of their tolerances."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Mask
from similitude.errors import SettingError, did_you_mean
from similitude.model import Model
from similitude.schema import Schema
from similitude.tolerance import Tolerance

Tolerances = Tolerance | str | float | Mapping[str, Tolerance | str | float]
"""One tolerance for all the outputs, such as "2 %", or one for each output that has any."""

Z95 = 1.96  # half the width of a 95 % interval, in standard deviations
NO_ERROR = "where a share of the reading allows no error: use '% of full scale'."


def by_output(tolerances: Tolerances | None, schema: Schema, *, required: bool = True) -> dict[str, Tolerance]:
    """Each tolerance in its output's unit."""
    units = {output.name: output.unit for output in schema.outputs}
    if not isinstance(tolerances, Mapping):
        tolerances = {} if tolerances is None else dict.fromkeys(units, tolerances)
    if unknown := [name for name in tolerances if name not in units]:
        raise SettingError(f"The tolerance for {unknown[0]!r} names no output. {did_you_mean(unknown[0], units)}")
    if required and not tolerances:
        raise SettingError(
            'No output has a tolerance. Give one, such as tolerance = "2 %" under its [outputs] heading.'
        )
    return {name: Tolerance.parse(tolerances[name]).in_unit(unit) for name, unit in units.items() if name in tolerances}


def shares(tolerance: Tolerance, errors: ArrayLike, readings: ArrayLike, span: ArrayLike) -> Array:
    """As `Tolerance.shares`, but a few readings do not set the full scale: `span` holds the values over the region."""
    padded = np.concatenate([np.asarray(errors, dtype=float), np.zeros(np.size(span))])
    return tolerance.shares(padded, np.concatenate([np.ravel(readings), np.ravel(span)]))[: np.size(errors)]


def deviation(band: pd.DataFrame, lower: str, upper: str) -> Array:
    """The standard deviation that a 95 % interval stands for."""
    width: Array = band[upper].to_numpy() - band[lower].to_numpy()
    return width / (2 * Z95)


def on_plateau(model: Model, output: str, values: ArrayLike) -> Mask:
    """Which values lie on a limit at which the model is clipped."""
    k = model.outputs.index(output)
    absolute = np.asarray(values, dtype=float)[:, None] + model.schema.outputs[k].offset
    return np.asarray(np.isclose(absolute, model.surrogates[k].unclipped()[1], rtol=1e-9, atol=0).any(axis=1))


def foretold(model: Model, output: str, predicted: ArrayLike, measured: ArrayLike) -> Mask:
    """Which runs met a plateau as predicted. They have no error, whatever the model is worth elsewhere."""
    return on_plateau(model, output, predicted) & on_plateau(model, output, measured)


def worth(model: Model, output: str, flat: Mask, span: ArrayLike) -> float:
    """What some runs count for, each, as a sample of the region: under 1 if more than their share are `flat`."""
    sloping = float(np.mean(~on_plateau(model, output, span))) if flat.any() else 0.0
    return min(1.0, float(np.mean(~flat)) / sloping) if sloping else 1.0


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.nan


def confidence_factor(freedom: float | Array, confidence: float) -> Any:
    """The true RMS is below this many times a sample's, with this confidence: sqrt(ν / χ²(1 - confidence, ν))."""
    from scipy.special import chdtri

    return np.sqrt(freedom / chdtri(freedom, confidence))


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def leaves_out(subject: str, share: float, where: str) -> str:
    return f"{subject} leaves out about {max(round(100 * share), 1)} % of the allowed settings, where {where}."
