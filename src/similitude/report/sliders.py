"""Pack the slices for the page's script, which only looks up what the model has already said."""

import base64
import json
import zlib
from typing import Any

import numpy as np

from similitude.arrays import Array
from similitude.plots.axis import digits_for, number
from similitude.plots.chart import Band
from similitude.plots.slicing import Slices
from similitude.report import svg

GAP = 99_999  # stands for NaN, here and in report.js


def packed(slices: Slices) -> str:
    """JSON, deflated, in base 64."""
    content = {
        "sliders": [_slider(slices, k) for k in slices.sliders],
        "readings": [_reading(row, slices.subject.output.unit) for row in slices.readings.tolist()],
    }
    return base64.b64encode(zlib.compress(json.dumps(content, separators=(",", ":")).encode(), 4)).decode()


def first_reading(slices: Slices) -> str:
    return _reading(slices.subject.band(slices.setting[None])[:, 0].tolist(), slices.subject.output.unit)


def _slider(slices: Slices, k: int) -> dict[str, Any]:
    dimension, stops = slices.subject.dimensions[k], slices.stops[k]
    marks = slices.curves(k, slices.sweeps[k].swapaxes(0, 1))
    edges = [(mark.lower, mark.upper) if isinstance(mark, Band) else (mark.y,) for mark in marks]
    held = [slices.near(j, value) for j, value in enumerate(slices.setting) if j not in slices.sliders]
    sound = ~slices.subject.suspect
    return {
        "texts": [dimension.text(stop) for stop in stops],
        "cursors": (100 * dimension.axis.fraction(stops)).round(2).tolist(),
        "near": [np.all([slices.near(k, stop), *held], axis=0)[sound].astype(int).tolist() for stop in stops],
        "x": _steps(svg.across(dimension.axis, slices.traces[k])),
        "marks": [[_steps(svg.down(slices.axis, edge)) for edge in mark] for mark in edges],
    }


def _steps(coordinates: Array) -> Any:
    """Each coordinate less the one before: small numbers, which deflate well."""
    return np.diff(np.nan_to_num(coordinates, nan=GAP).astype(int).ravel(), prepend=0).tolist()


def _reading(row: list[float], unit: str) -> str:
    """With digits enough to tell the bounds apart."""
    value, lower, upper, beyond = row
    middle, low, high = (number(each, digits_for(lower, upper)) for each in (value, lower, upper))
    return f"{middle} {unit}".strip() + f" (95 % interval: {low} to {high})" + (", beyond the data" if beyond else "")
