"""Draw charts with Matplotlib, without pyplot, so that no window, backend or global state is involved."""

import math
import textwrap
from collections.abc import Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from similitude.atomic import replacing
from similitude.errors import SettingError
from similitude.plots.axis import Axis, number
from similitude.plots.chart import Band, Cells, Chart, Curve, Mark, legend

POINTS_PER_PIXEL = 0.75
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a name with $ in it is not a formula
UNDATED: dict[str, dict[str, None]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {}}


class Plot(Figure):
    """A figure that a notebook shows even though pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def draw(charts: Sequence[Chart]) -> Figure:
    """A panel for each chart, three to a row. Panels on one scale share a legend."""
    one_legend = len({chart.y for chart in charts}) == 1
    columns = 2 if len(charts) == 4 else min(len(charts), 3)
    rows = math.ceil(len(charts) / columns)
    width = (6.4, 10.0, 12.0)[columns - 1]
    figure = Plot(figsize=(width, 1.2 + 3.5 * rows), layout="constrained")
    for place, chart in enumerate(charts, start=1):
        axes = figure.add_subplot(rows, columns, place)
        handles = _panel(axes, chart)
        if not one_legend:
            _legend(axes, [chart], handles, loc="best", framealpha=0.85)
        elif place == 1:
            _legend(figure, charts, handles, loc="outside upper center", ncols=2 * columns + 1, frameon=False)
    if notes := " ".join(dict.fromkeys(chart.note for chart in charts if chart.note)):
        figure.supxlabel(_plain(notes, int(15 * width)), fontsize="small", color="0.35", **LITERAL)
    return figure


def save(figure: Figure, path: str | PathLike[str]) -> None:
    target = Path(path)
    if (suffix := target.suffix.lower()) not in UNDATED:
        raise SettingError(f"Cannot save a figure as {target.name!r}. End the name in .svg, .pdf or .png.")
    # Text stays editable, and the same figure gives the same bytes.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "similitude", "pdf.fonttype": 42}
    with matplotlib.rc_context(style), replacing(target) as draft:
        figure.savefig(draft, format=suffix[1:], dpi=200, metadata=UNDATED[suffix])


def _panel(axes: Axes, chart: Chart) -> dict[Any, Artist]:
    if chart.cells:
        _cells(axes, chart, chart.cells)
    else:
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    handles = {(mark.label, mark.style): _mark(axes, mark, chart) for mark in chart.marks}
    axes.set(xscale="log" if chart.x.log else "linear", xlim=(chart.x.low, chart.x.high))
    axes.set(yscale="log" if chart.y.log else "linear", ylim=(chart.y.low, chart.y.high))
    _axis(axes.xaxis, chart.x, **({"rotation": 40, "ha": "right"} if len("".join(chart.x.levels)) > 30 else {}))
    _axis(axes.yaxis, chart.y)
    axes.set_title(_plain(chart.title), loc="left", fontsize="medium", fontweight="bold", **LITERAL)
    return handles


def _mark(axes: Axes, mark: Mark, chart: Chart) -> Artist:
    style, size = mark.style, POINTS_PER_PIXEL * mark.style.size
    look: dict[str, Any] = {"color": style.colour, "alpha": style.opacity, "label": mark.label}
    if isinstance(mark, Band):
        return axes.fill_between(mark.x, mark.lower, mark.upper, linewidth=0, **look)
    if isinstance(mark, Curve):
        dashes = tuple(length / style.size for length in style.dashes)
        return axes.plot(mark.x, mark.y, linewidth=size, linestyle=(0, dashes) if dashes else "-", **look)[0]
    inside = bool((chart.x.holds(mark.x) & chart.y.holds(mark.y)).all()) and len(mark.x) > 0
    return axes.plot(mark.x, mark.y, "o", markersize=size, markeredgewidth=0, clip_on=not inside, **look)[0]


def _cells(axes: Axes, chart: Chart, cells: Cells) -> None:
    rows, columns = cells.values.shape
    x, y = chart.x.value(np.linspace(0, 1, columns + 1)), chart.y.value(np.linspace(0, 1, rows + 1))
    norm = BoundaryNorm(cells.bounds, len(cells.colours), clip=True)
    mesh = axes.pcolormesh(x, y, cells.values, cmap=ListedColormap(cells.colours), norm=norm, edgecolors="face", lw=0.2)
    bar = axes.figure.colorbar(mesh, ax=axes)
    bar.set_ticks(cells.bounds.tolist(), labels=[number(bound) for bound in cells.bounds])
    bar.set_label(_plain(cells.label), **LITERAL)


def _axis(drawn: Any, axis: Axis, **slant: Any) -> None:
    drawn.set_label_text(_plain(axis.title), **LITERAL)
    if axis.levels or axis.whole or axis.log:
        values, texts = zip(*axis.ticks(), strict=True)
        drawn.set_ticks(values, [_plain(text, 24) for text in texts], **LITERAL, **slant)
        drawn.set_tick_params(which="minor", label1On=False)
    else:  # with "+1.013e5" in a corner, 101,325 Pa would read as 25 Pa
        drawn.get_major_formatter().set_useOffset(False)


def _legend(owner: Axes | Figure, charts: Sequence[Chart], handles: dict[Any, Artist], **place: Any) -> None:
    shown = {(mark.label, mark.style): mark for chart in charts for mark in legend(chart.marks)}
    if marks := [mark for key, mark in shown.items() if key in handles]:
        # Labels are set afterwards, since Matplotlib drops those that start with an underscore.
        made = owner.legend([handles[m.label, m.style] for m in marks], ["-"] * len(marks), fontsize="small", **place)
        for text, mark in zip(made.get_texts(), marks, strict=True):
            text.set(text=_plain(mark.label), **LITERAL)


def _plain(text: str, width: int = 48) -> str:
    """Wrapped, and without the control characters that an SVG file cannot hold."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return "\n".join(textwrap.wrap(printable, width, max_lines=4, placeholder="…"))
