"""What a plot shows, apart from how it is drawn. The report draws a `Chart` as SVG, and `drawing` with Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array, Mask
from similitude.plots.axis import Axis


@dataclass(frozen=True)
class Style:
    colour: str
    size: float = 1.5  # a line's width or a point's diameter, in CSS pixels
    dashes: tuple[float, ...] = ()
    opacity: float = 1.0


# Dashes and sizes repeat what colour says, for grey print and for colour-blind readers.
MODEL = Style("#0b5cad", 2.4)
INTERVAL = Style("#0b5cad", opacity=0.17)
WHISKER = Style("#0b5cad", 1.6, opacity=0.45)
BEYOND = Style("#8a6d3b", opacity=0.12)
GUIDE = Style("#7b8590", 1.0)
TOLERANCE = Style("#1b7a43", 1.5, (6, 4))
RUN = Style("#15191e", 7)
FAR_RUN = Style("#15191e", 5, opacity=0.22)
SUSPECT = Style("#d02f1f", 11)
PLANNED = Style("#00a3a3", 9)
OTHERS = (
    Style("#d9820b", 1.4, (7, 3)),
    Style("#8f5bb5", 1.4, (2, 2.5)),
    Style("#2a9d8f", 1.4, (9, 3, 2, 3)),
    Style("#c2577f", 1.4, (4, 4)),
    Style("#7d7d2a", 1.4, (13, 4)),
)
AMBERS = ("#fdf3dc", "#fde6b8", "#fdd79c", "#fbbb6b", "#f39a45", "#df782e", "#bd5a20")
BLUES = ("#e9f1f9", "#d3e4f4", "#b9d4ec", "#8db9df", "#5b98cc", "#2f76b5", "#0f4f8f")


@dataclass(frozen=True, eq=False)
class Curve:
    """NaN breaks the line. A mark without a label is left out of the legend."""

    label: str
    style: Style
    x: Array
    y: Array


@dataclass(frozen=True, eq=False)
class Band:
    label: str
    style: Style
    x: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Points:
    label: str
    style: Style
    x: Array
    y: Array
    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Cells:
    """Equal tiles that fill the axes, each coloured by the class that its value falls in."""

    label: str
    values: Array  # (rows, columns), from the bottom left
    bounds: Array  # (classes + 1,) rising
    colours: tuple[str, ...]

    @property
    def classes(self) -> Array:
        """(rows, columns) the place of each tile's colour, or NaN."""
        return np.where(np.isnan(self.values), np.nan, np.searchsorted(self.bounds[1:-1], self.values, side="right"))


Mark = Curve | Band | Points


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]  # from back to front
    cells: Cells | None = None
    note: str = ""  # what a reader must know to read it rightly


def legend(marks: Sequence[Mark]) -> list[Mark]:
    """Those that have a label and something to show, front first."""
    return [mark for mark in reversed(marks) if mark.label and _shows(mark)]


def whiskers(label: str, x: Array, lower: Array, upper: Array) -> Curve:
    gaps = np.full(len(x), np.nan)
    return Curve(label, WHISKER, np.column_stack([x, x, gaps]).ravel(), np.column_stack([lower, upper, gaps]).ravel())


def run_marks(axes: tuple[Axis, Axis], x: Array, y: Array, suspect: Mask, names: Sequence[str]) -> list[Points]:
    """The sound runs and the suspect ones. A suspect run does not set the scale, so it may be pinned to the edge."""
    tags, pinned = np.array(names, dtype=object), suspect & ~(axes[0].holds(x) & axes[1].holds(y))
    x, y = (np.where(pinned, np.clip(v, axis.low, axis.high), v) for v, axis in zip((x, y), axes, strict=True))
    label = "Suspect run (at the edge: off the scale)" if pinned.any() else "Suspect run"
    return [
        Points("Run", RUN, x[~suspect], y[~suspect], list(tags[~suspect])),
        Points(label, SUSPECT, x[suspect], y[suspect], list(tags[suspect])),
    ]


def _shows(mark: Mark) -> bool:
    return bool(np.isfinite(mark.lower if isinstance(mark, Band) else mark.y).any())
