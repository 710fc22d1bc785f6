"""The geometry of a chart as SVG paths, which the template `charts.html` stretches to any width."""

from itertools import groupby

import numpy as np

from similitude.arrays import Array
from similitude.plots.axis import Axis
from similitude.plots.chart import Band, Cells, Chart, Mark, Points

SIDE = 2000  # of the square that paths are drawn in
MOST_NAMED = 100  # points of one mark that show their name under the pointer


def across(axis: Axis, values: Array) -> Array:
    """Whole numbers, or NaN. What lies far outside is brought nearer, though still out of sight."""
    return (SIDE * axis.fraction(values)).clip(-10 * SIDE, 11 * SIDE).round()


def down(axis: Axis, values: Array) -> Array:
    return SIDE - across(axis, values)


def path(mark: Mark, chart: Chart) -> str:
    x = across(chart.x, mark.x)
    if isinstance(mark, Band):
        pieces = _pieces(x, down(chart.y, mark.lower), down(chart.y, mark.upper))
        return "".join(f"M{_pairs(piece[:, :2])} {_pairs(piece[::-1, ::2])}Z" for piece in pieces)
    if isinstance(mark, Points):  # a line of no length with round ends stays round when it is stretched
        return "".join(f"M{left},{top}h.1" for left, top in _dots(mark, chart)[1])
    return "".join(f"M{_pairs(piece)}" for piece in _pieces(x, down(chart.y, mark.y)))


def named_points(chart: Chart) -> list[tuple[float, float, str]]:
    """Where each named point is, in per cent from the top left."""
    named = {}
    for mark in chart.marks:
        if isinstance(mark, Points) and 0 < len(mark.names) <= MOST_NAMED:
            for place, (left, top) in zip(*_dots(mark, chart), strict=True):
                named[mark.names[place]] = (100 * left / SIDE, 100 * top / SIDE, mark.names[place])
    return list(named.values())


def tiles(cells: Cells) -> dict[str, str]:
    """By colour, the outline of its tiles, in a box of one unit for each."""
    paths = dict.fromkeys(cells.colours, "")
    for top, row in enumerate(np.nan_to_num(cells.classes[::-1], nan=-1).astype(int).tolist()):
        left = 0
        for kind, stretch in groupby(row):
            width = len(list(stretch))
            if kind >= 0:
                paths[cells.colours[kind]] += f"M{left},{top}h{width}v1h-{width}z"
            left += width
    return paths


def ticks(axis: Axis) -> list[tuple[float, str]]:
    """Each tick's place in per cent, and its text. There are fewer when the texts are long."""
    found = axis.ticks()
    if sum(len(text) for _, text in found) > 28:
        found = axis.ticks(5)
    return [(round(100 * float(axis.fraction(value)), 2), text) for value, text in found]


def _dots(mark: Points, chart: Chart) -> tuple[list[int], list[list[int]]]:
    places = np.column_stack([across(chart.x, mark.x), down(chart.y, mark.y)])
    inside = np.flatnonzero(((places >= 0) & (places <= SIDE)).all(axis=1))
    return inside.tolist(), places[inside].astype(int).tolist()


def _pieces(*columns: Array) -> list[Array]:
    """The stretches between gaps, as rows of whole numbers."""
    rows = np.column_stack(columns)
    edges = np.flatnonzero(np.diff(np.isfinite(rows).all(axis=1), prepend=False, append=False))
    return [rows[start:end].astype(int) for start, end in edges.reshape(-1, 2)]


def _pairs(rows: Array) -> str:
    return " ".join(f"{left},{top}" for left, top in rows.tolist())
