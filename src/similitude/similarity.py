"""The trend-similarity test: do two processes rise and fall together, whatever their magnitudes?"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Mask
from similitude.envelope import Envelope
from similitude.errors import DataError
from similitude.family import Family
from similitude.model import Model
from similitude.relatives import ROLE

FEWEST_POINTS = 4  # three points agree in rank by chance one time in six
LEAST_RANK_CORRELATION = 0.8
SMALL_RESIDUAL = 0.3
STANDS_OUT = 1.5  # times the others' residual
NEGLIGIBLE_RESIDUAL = 0.1
SHAPELESS = 0.2  # of the spread of its readings: a curve that varies less has only the shape that the others lent it
MOST_POINTS = 600

Verdict = Literal["similar", "mirrored", "dissimilar", "too few points"]


@dataclass(frozen=True)
class Trend:
    """How alike two responses are at the same points. Both figures are NaN if there are too few."""

    rank_correlation: float  # Spearman's
    residual: float  # what the best scale and offset leave, over the spread: 0 for the same shape, 1 for unrelated
    points: int

    @property
    def verdict(self) -> Verdict:
        if self.points < FEWEST_POINTS:
            return "too few points"
        # The residual rescues curves with a plateau, on which ranks follow the noise.
        if abs(self.rank_correlation) < LEAST_RANK_CORRELATION and self.residual > SMALL_RESIDUAL:
            return "dissimilar"
        return "similar" if self.rank_correlation >= 0 else "mirrored"

    def __str__(self) -> str:
        if self.verdict == "too few points":
            return f"too few points ({self.points}) to compare trends"
        return (
            f"{self.verdict} (rank correlation {self.rank_correlation:.2f}; "
            f"scale and offset leave {self.residual:.1%} of the spread)"
        )


@dataclass(frozen=True)
class Likeness:
    """The existing processes against each other, for one output."""

    output: str
    processes: tuple[str, ...]
    pairs: dict[tuple[str, str], Trend]

    def table(self) -> pd.DataFrame:
        """A row for each pair."""
        rows = [(*pair, t.rank_correlation, t.residual, t.points, t.verdict) for pair, t in self.pairs.items()]
        return pd.DataFrame(rows, columns=["first", "second", "rank_correlation", "residual", "points", "verdict"])

    def matrix(self, figure: Literal["rank_correlation", "residual"] = "residual") -> pd.DataFrame:
        """One figure for every pair, with the processes along both sides."""
        place = {name: k for k, name in enumerate(self.processes)}
        values = np.eye(len(place)) * (figure == "rank_correlation")
        for (first, second), trend in self.pairs.items():
            values[place[first], place[second]] = values[place[second], place[first]] = getattr(trend, figure)
        return pd.DataFrame(values, index=list(place), columns=list(place))

    @property
    def distances(self) -> dict[str, float]:
        """Each process's mean residual against the others, the least alike first."""
        means = self.matrix().mask(np.eye(len(self.processes), dtype=bool)).mean().dropna()
        return {str(name): float(mean) for name, mean in means.sort_values(ascending=False, kind="stable").items()}

    @property
    def odd_one_out(self) -> str | None:
        """The least alike of three or more processes, if it is clearly farther from the rest than they lie apart."""
        if len(distances := self.distances) < 3:
            return None
        name, distance = next(iter(distances.items()))
        others = pd.Series([trend.residual for pair, trend in self.pairs.items() if name not in pair]).mean()
        return name if distance > max(STANDS_OUT * others, NEGLIGIBLE_RESIDUAL) else None


def compare(first: ArrayLike, second: ArrayLike) -> Trend:
    """The test itself, on two responses at the same points. A point that either lacks is left out."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if a.ndim != 1 or a.shape != b.shape:
        raise DataError(f"The responses have the shapes {a.shape} and {b.shape}. Give two lists of one length.")
    both = np.isfinite(a) & np.isfinite(b)
    if (count := int(both.sum())) < FEWEST_POINTS:
        return Trend(np.nan, np.nan, count)
    a, b = a[both], b[both]
    return Trend(_correlation(_ranks(a), _ranks(b)), float(np.sqrt(1 - _correlation(a, b) ** 2)), count)


def among_relatives(family: Family, configuration: Mapping[str, Any] | None = None) -> dict[str, Likeness]:
    """By output: each pair of existing processes, compared through their fitted curves where both have data.

    `configuration` is needed only by a family whose base is a function of it.
    """
    model, existing = family.migrate(None, configuration), family.existing
    x = family.schema.encode(existing, ROLE, gaps=True)
    probes = _probes(x) if len(x) else family.schema.encode(family.schema.sample(MOST_POINTS), ROLE)
    points = pd.DataFrame(family.schema.decode(probes))
    members = existing.groupby(family.process).indices
    found = {}
    for output in family.outputs:
        curves = model.relatives(points, output)
        measured = existing[output].notna().to_numpy()
        for name in (name for name in curves if name in members):
            if curves[name].std() < SHAPELESS * existing[output].iloc[members[name]].std():
                curves[name] = 0.0
        known = {
            name: np.where(_covers(x[members[name]][measured[members[name]]], probes), curve, np.nan)
            if name in members
            else curve.to_numpy()
            for name, curve in curves.items()
        }
        names = tuple(map(str, known))
        found[output] = Likeness(
            output, names, {(a, b): compare(known[a], known[b]) for a, b in combinations(names, 2)}
        )
    return found


def with_runs(model: Model) -> dict[str, Trend]:
    """By output: the base model against the new process's runs."""
    runs = model.runs
    return {output: compare(model.stages(runs, output)["base"], runs[output]) for output in model.outputs}


def _probes(x: Array) -> Array:
    """Distinct settings from the data, whatever its order. An input that a process lacks is put at mid-range."""
    distinct = np.unique(np.nan_to_num(x, nan=0.5).round(9), axis=0)
    return distinct[np.random.default_rng(0).permutation(len(distinct))[:MOST_POINTS]]


def _covers(x: Array, probes: Array) -> Mask:
    """Only the inputs that the process varies can rule a point out."""
    varied = np.ptp(x, axis=0) > 0
    return ~Envelope.around(x[:, varied]).excludes(probes[:, varied]) if varied.any() else np.zeros(len(probes), bool)


def _ranks(values: Array) -> Array:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


def _correlation(a: Array, b: Array) -> float:
    """Two flat responses are alike, and a flat one is unlike any other."""
    flat = [np.ptp(values) <= 1e-12 * np.abs(values).max() for values in (a, b)]
    return float(all(flat)) if any(flat) else float(np.corrcoef(a, b)[0, 1])
