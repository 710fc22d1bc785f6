"""A lookup table: the model's own predictions on a grid that is fine enough to interpolate linearly."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from similitude.arrays import Array, Mask
from similitude.errors import SettingError
from similitude.export.curve import STRAIGHT
from similitude.export.deviation import Deviation, try_out
from similitude.export.domain import Domain
from similitude.parallel import Progress
from similitude.schema import Variable

LINES = 96  # along each input, on which its curvature is surveyed
HALVINGS = 12
AIM = 0.4  # of the allowed deviation, so that a table is also within it when judged against half the interval
ENOUGH = 0.8
ATTEMPTS = 4
BLOCK = 20_000  # rows predicted between reports of progress


@dataclass(frozen=True, eq=False)
class Grid:
    domain: Domain
    axes: tuple[Array, ...]
    bands: Array  # (outputs, 3, rows), with the last input changing fastest
    extrapolates: Mask  # (rows,)

    @classmethod
    def on(cls, domain: Domain, axes: tuple[Array, ...], progress: Progress | None) -> "Grid":
        points = _crossings(axes)
        bands, extrapolates = np.empty((len(domain.model.outputs), 3, len(points))), np.empty(len(points), dtype=bool)
        for start in range(0, len(points), BLOCK):
            part = slice(start, start + BLOCK)
            predicted = domain.predict(points[part])
            bands[..., part], extrapolates[part] = domain.bands_in(predicted), predicted["extrapolates"]
            if progress:
                progress(start + len(predicted), len(points))
        return cls(domain, axes, domain.clipped(bands), extrapolates)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def points(self) -> Array:
        return _crossings(self.axes)

    def __call__(self, points: Array) -> Array:
        """(outputs, 3, n) by linear interpolation."""
        values = np.moveaxis(self.bands, -1, 0).reshape(*self.shape, -1, 3)
        return np.moveaxis(RegularGridInterpolator(self.axes, values)(points), 0, -1)


@dataclass(frozen=True, eq=False)
class _Survey:
    """A chord's error grows as its length squared, so an error e takes Σ sqrt(error / e) steps along an input."""

    nodes: Array
    effort: Array  # the running Σ sqrt(error) at each node
    fixed: bool = False  # the nodes are a category's levels, or an input's only value

    def count(self, error: float) -> int:
        return len(self.nodes) if self.fixed else 1 + max(1, math.ceil(self.effort[-1] / math.sqrt(error)))

    def axis(self, error: float) -> Array:
        """Steps of equal error, rounded to the figures that they need."""
        if self.fixed:
            return self.nodes
        exact = np.interp(np.linspace(0, self.effort[-1], self.count(error)), self.effort, self.nodes)
        steps = np.minimum(np.diff(exact)[:-1], np.diff(exact)[1:])
        inner = [
            round(float(x), 1 - math.floor(math.log10(step / 2))) for x, step in zip(exact[1:-1], steps, strict=True)
        ]
        return np.array([self.nodes[0], *inner, self.nodes[-1]])


def tabulate(domain: Domain, allowed: float, most_rows: int, progress: Progress | None) -> tuple[Grid, list[Deviation]]:
    """The grid is refined until it is within the allowed deviation, or has about `most_rows` rows."""
    random = np.random.default_rng(0)
    curved = max(1, sum(not v.levels and v.low < v.high for v in domain.inputs))
    error = AIM * allowed / math.sqrt(curved)  # the inputs' worst errors seldom meet at one point
    if (fewest := math.prod(len(v.levels) or 1 + (v.low < v.high) for v in domain.inputs)) > most_rows:
        raise SettingError(
            f"Even the coarsest table of these inputs has {fewest:,} rows, and this file may have {most_rows:,}. "
            "Export to matlab, c, python or fmu, which need no grid."
        )
    surveys = [_survey(domain, k, error, random) for k in range(len(domain.inputs))]
    for _ in range(ATTEMPTS):
        affordable = error
        while math.prod(survey.count(affordable) for survey in surveys) > most_rows:
            affordable *= 1.03
        grid = Grid.on(domain, tuple(survey.axis(affordable) for survey in surveys), progress)
        deviations = try_out(domain, grid, random).deviations
        worst = max(deviation.largest for deviation in deviations)
        if worst <= ENOUGH * allowed or affordable > error:
            break
        error *= AIM * allowed / worst
    return grid, deviations


def _survey(domain: Domain, k: int, error: float, random: np.random.Generator) -> _Survey:
    """Halve the steps along input k until each chord is near the model at its middle, on every line."""
    variable = domain.inputs[k]
    if variable.levels or variable.low == variable.high:
        return _Survey(np.linspace(variable.low, variable.high, variable.width), np.zeros(1), fixed=True)
    runs = random.permutation(domain.runs)[: LINES // 2]
    lines = np.unique(np.delete(np.concatenate([runs, domain.draw(LINES, random)]), k, axis=1), axis=0)

    def along(values: Array) -> Array:
        points = np.insert(np.tile(lines, (len(values), 1)), k, np.repeat(values, len(lines)), axis=1)
        return np.moveaxis(domain.bands(points).reshape(-1, 3, len(values), len(lines)), 2, 0)

    nodes = _first_nodes(variable, domain.curls[k], runs[:, k])
    bands = along(nodes)  # (nodes, outputs, 3, lines)
    left, right, at_left, at_right = nodes[:-1], nodes[1:], bands[:-1], bands[1:]
    found: dict[float, float] = {}  # by the right end of each step
    for _ in range(HALVINGS):
        middle = (left + right) / 2
        at_middle = along(middle)
        chords = (domain.clipped(at_left) + domain.clipped(at_right)) / 2
        errors = domain.shares(chords, at_middle).max(axis=(1, 2))
        found |= dict(zip([*middle, *right], np.tile(errors / 4, 2), strict=True))
        coarse = errors > 2 * error
        if not coarse.any() or len(found) > 4000:
            break
        left, right = np.concatenate([left[coarse], middle[coarse]]), np.concatenate([middle[coarse], right[coarse]])
        at_left = np.concatenate([at_left[coarse], at_middle[coarse]])
        at_right = np.concatenate([at_middle[coarse], at_right[coarse]])
    ends, errors = np.array(sorted(found.items())).T
    nodes = np.append(variable.low, ends)
    # A chord across an inflection is exact at its middle alone, so each step takes its neighbours' curvature too.
    density = np.pad(np.sqrt(errors) / np.diff(nodes), 2, mode="edge")
    density = np.maximum(density[2:-2], 0.7 * np.maximum(density[:-4], density[4:])) + 1e-9 / variable.span
    return _Survey(nodes, np.append(0, np.cumsum(density * np.diff(nodes))))


def _first_nodes(variable: Variable, curl: float, runs: Array) -> Array:
    """The runs and even steps, which an input that spans decades also takes in its logarithm.

    Nodes that nearly coincide are merged: across so short a step, rounding would pass for a sharp bend.
    """
    even = np.linspace(0, 1, 9)
    places = np.log1p(curl * np.append(even, (runs - variable.low) / variable.span)) / np.log1p(curl)
    inner = np.unique(np.append(places, even if curl > STRAIGHT else []).round(3))[1:-1]
    return np.array([variable.low, *variable.at(np.expm1(inner * np.log1p(curl)) / curl), variable.high])


def _crossings(axes: tuple[Array, ...]) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
