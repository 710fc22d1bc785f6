"""What a method is given, and what it must answer.

Inputs arrive scaled so that the ranges of interest are the unit box, though points may lie outside it.
A category is a group of 0/1 columns. Outputs arrive in the user's unit, counted from its absolute zero.
Rows arrive sorted, so no result depends on the user's row order.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from similitude.arrays import Array, Indices, Mask

NO_LIMITS = np.array([-np.inf, np.inf])


@dataclass(frozen=True, eq=False)
class Runs:
    """Measurements of one output of one process."""

    x: Array  # (n, d)
    y: Array  # (n,)
    sd: Array  # (n,) known standard uncertainty of y, NaN where unknown

    def take(self, rows: Indices) -> "Runs":
        return Runs(self.x[rows], self.y[rows], self.sd[rows])


@dataclass(frozen=True, eq=False)
class Source:
    """An existing process. An input that it lacks is a column of NaN in `runs.x`."""

    name: str
    runs: Runs
    configuration: Array  # (c,) scaled like the inputs, NaN where unknown


class Band(NamedTuple):
    value: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Assessment:
    """A model's account of itself. The arrays have an entry for each run."""

    left_out: Band  # each run predicted from the others, with its 95 % interval
    base: Array  # each run predicted by the existing processes alone
    alone: Array  # each run predicted from the other runs alone; NaN where there are too few
    suspect: Mask  # runs that disagree with the rest and were discounted
    weights: dict[str, float]  # the lean on each source; what is short of 1 rests on the new runs alone
    differences: tuple[str, ...]  # how the new process differs from the base, in plain words, largest first


class Planner(Protocol):
    """Ranks candidates one pick at a time."""

    def scores(self) -> Array:
        """(m,) the worth of each candidate as the next run: not negative, and comparable between outputs."""

    def take(self, index: int) -> None:
        """Count this candidate as run, though its result is not known."""


class Surrogate(Protocol):
    """One output of the new process. A frozen dataclass, whose fields are what the model file stores."""

    def value(self, x: Array) -> Array:
        """(m,) the prediction alone: the same as `predict(...).value`, but quicker. Smooth in x, unless clipped."""

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        """The interval holds the next measurement if `noise`, else the noise-free curve."""

    def stages(self, x: Array) -> dict[str, Array]:
        """The curves that lead to the prediction, in order, starting with "base"."""

    def relatives(self, x: Array) -> dict[str, Array]:
        """The fitted curve of each existing process."""

    def assess(self) -> Assessment: ...

    def unclipped(self) -> tuple["Surrogate", Array]:
        """The same without its plateaus, and (2,) the limits at which it is clipped to make them."""

    def lesson(self) -> "Base | None":
        """What it was migrated from, exactly as a fresh fit would give it. None if it has not kept all of that."""

    def planner(self, candidates: Array, region: Array, budget: int, relative: bool | None) -> Planner:
        """Plan `budget` runs among `candidates` (m, d), for accuracy over the points of `region` (r, d).

        `relative` tells whether errors count as shares of the reading, if the user has said. A method may ignore it.
        """


class Base(Protocol):
    """What the existing processes teach about one output."""

    def migrate(self, runs: Runs, configuration: Array) -> Surrogate:
        """`runs` may be empty, and `configuration` (c,) is NaN where unknown."""


class Method(Protocol):
    """A package under `similitude.methods`."""

    Options: type[Any]  # a frozen dataclass, with a default for every field
    Surrogate: Any  # the class

    def fit(self, sources: tuple[Source, ...], categorical: Mask, options: Any) -> Base:
        """`categorical` (d,) marks the 0/1 columns."""
