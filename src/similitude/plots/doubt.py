"""Where the model is unsure: the half-width of its 95 % interval over one input or two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import SettingError
from similitude.plots import chart
from similitude.plots.axis import Axis, spans_decades, titled
from similitude.plots.chart import Cells, Chart, Curve, Points, Style
from similitude.plots.subject import Subject

TITLE = "Where the model is unsure"
TILES = 26  # along each side of the map
DEPTH = 8  # settings of the other inputs, over which each tile is averaged


class _Settings(NamedTuple):
    label: str
    style: Style
    x: Array  # (runs, inputs)
    names: list[str]


def doubt_chart(
    subject: Subject,
    over: Sequence[str] | None = None,
    planned: pd.DataFrame | None = None,
    failed: pd.DataFrame | None = None,
) -> Chart:
    """The default is over the two inputs that matter most. Planned and failed runs are marked beside the others."""
    places = subject.ranked[:2] if over is None else [subject.place_of(name) for name in over]
    if len(places) not in (1, 2) or len(set(places)) < len(places):
        raise SettingError(f"The uncertainty is drawn over one input or two different ones, not over {over!r}.")
    settings = [
        _Settings(kind, style, subject.coordinates(table), [str(row) for row in table.index])
        for kind, style, table in (("Planned run", chart.PLANNED, planned), ("Failed run", chart.SUSPECT, failed))
        if table is not None and len(table)
    ]
    settings.append(_Settings("Run", chart.RUN, subject.runs, subject.run_names))
    label = titled("Half-width of the 95 % interval", subject.error_unit)
    dimensions = [subject.dimensions[k] for k in places]
    if len(places) == 1:
        trace = dimensions[0].trace(161)
        widths, notes = _half_widths(subject, places, np.nan_to_num(trace)[:, None])
        widths = np.where(np.isnan(trace), np.nan, widths)
        y = Axis.around(label, widths, [0.0], log=spans_decades(widths))
        rugs = (Points(s.label, s.style, s.x[:, places[0]], y.value([0.045] * len(s.x)), s.names) for s in settings)
        return Chart(TITLE, dimensions[0].axis, y, (Curve("", chart.MODEL, trace, widths), *rugs), note=notes)
    # The outer tiles are centred on the ends of the ranges, so that none stands for a point outside them.
    grids = np.meshgrid(*(d.at(np.linspace(0, 1, len(d.variable.levels) or TILES)) for d in dimensions))
    widths, notes = _half_widths(subject, places, np.column_stack([grid.ravel() for grid in grids]))
    x, y = (_tiled(d.reach) if d.varies else d.axis for d in dimensions)
    marks = tuple(Points(s.label, s.style, s.x[:, places[0]], s.x[:, places[1]], s.names) for s in settings)
    return Chart(TITLE, x, y, marks, Cells(label, widths.reshape(grids[0].shape), _bounds(widths), chart.AMBERS), notes)


def _half_widths(subject: Subject, places: list[int], values: Array) -> tuple[Array, str]:
    """(m,) the mean over the other inputs at each row of `values` (m, places), and the chart's note."""
    notes = ["Averaged over the other inputs."] if set(subject.ranked) - set(places) else []
    others = subject.spread(DEPTH) if notes else subject.setting({})[None]
    points = np.repeat(others[:, None], len(values), axis=1)
    points[:, :, places] = values
    value, lower, upper, _ = subject.band(flat := points.reshape(-1, points.shape[-1]))
    widths = subject.errors((upper - lower) / 2, value)
    if not (reachable := subject.reachable(flat)).any():
        notes.append("The limits are too narrow to draw, and are ignored here.")
    elif not reachable.all():
        widths, notes = np.where(reachable, widths, np.nan), [*notes, "Settings outside the limits are left blank."]
    return pd.DataFrame(widths.reshape(len(others), -1)).mean().to_numpy(), " ".join(notes)


def _tiled(reach: Axis) -> Axis:
    half = 0.5 / (TILES - 1)
    low, high = reach.value([-half, 1 + half]).tolist()
    return reach if reach.levels else Axis(reach.title, low, high, reach.log)


def _bounds(widths: Array) -> Array:
    """Classes of equal ratio. They span at least a factor of 1.5, so that an even interval looks even."""
    high = max(float(widths[np.isfinite(widths)].max(initial=0.0)), 1e-300)
    low = float(widths[widths > 1e-6 * high].min(initial=high))  # a plateau, which has no width, would take them all
    return np.geomspace(low, max(high, 1.5 * low), len(chart.AMBERS) + 1)
