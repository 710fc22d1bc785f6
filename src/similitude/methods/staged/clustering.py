"""Subtractive clustering (Chiu 1994), which is the paper's Eq. 5 and Eq. 10."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from similitude.arrays import Array, Indices
from similitude.errors import DataError, SettingError

SQUASH = 1.25
ACCEPT = 0.5
REJECT = 0.15
MOST_POINTS = 5000  # every pair's distance is held at once


class Peaks:
    """The potentials of Eq. 5, as one centre after another is taken from them."""

    def __init__(self, potential: Array, squash: float = SQUASH) -> None:
        self._strength = potential / max(potential.max(), 1e-300)
        self._nearest = np.full(len(potential), np.inf)
        self._squash = squash

    def strengths(self) -> Array:
        """Each potential over the first centre's, or 0 where Chiu's rule would not accept a centre."""
        apart = (self._strength >= REJECT) & (np.sqrt(self._nearest) + self._strength >= 1)
        return np.where((self._strength > ACCEPT) | apart, self._strength, 0)

    def take(self, index: int, squared: Array) -> None:
        """`squared` is each point's squared distance from the new centre, in radii."""
        self._strength -= max(self._strength[index], 0) * influence(squared / self._squash**2)
        self._nearest = np.minimum(self._nearest, squared)


def centres(points: ArrayLike, radius: float | ArrayLike = 0.5, squash: float = SQUASH) -> Indices:
    """The rows of `points` (n, d) that are cluster centres, strongest first.

    Each column is scaled to the unit interval. `radius` is in those units: one number, or one for each column.
    """
    box, radii = _unit_box(points), np.asarray(radius, dtype=float)
    if radii.shape not in ((), box.shape[1:]) or not (radii > 0).all() or not squash > 0:
        raise SettingError("Give a positive squash, and a positive radius: one number, or one for each column.")
    return np.fromiter(_chiu(squared_distances(box / radii, box / radii), squash), dtype=np.intp)


def centres_for_budget(points: ArrayLike, budget: int) -> Indices:
    """As `centres`, with the radius that gives `budget` of them."""
    box = _unit_box(points)
    squared = squared_distances(box, box)
    if not 0 < budget <= (distinct := len(np.unique(box, axis=0))):
        raise SettingError(f"The budget is {budget}. Give a number from 1 to the {distinct} distinct points.")
    found = _chiu(squared / radius_for_budget(squared, budget) ** 2, SQUASH)
    return np.fromiter(islice(found, budget), dtype=np.intp)


def radius_for_budget(squared: Array, budget: int) -> float:
    """A radius at which the count of centres rises to `budget`, from the points' squared distances (n, n)."""
    small, large = 1e-3, max(float(np.sqrt(squared.max())), 1e-3)
    for _ in range(12):
        radius = float(np.sqrt(small * large))
        if len(list(islice(_chiu(squared / radius**2, SQUASH), budget))) < budget:
            large = radius
        else:
            small = radius
    return small


def influence(squared: Array) -> Array:
    """The summand of Eq. 5, from squared distances in radii."""
    return np.asarray(np.exp(-4 * np.minimum(squared, 100)))


def squared_distances(a: Array, b: Array) -> Array:
    """(len(a), len(b))"""
    squared: Array = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return squared.clip(min=0)


def _chiu(squared: Array, squash: float) -> Iterator[int]:
    peaks = Peaks(influence(squared).sum(axis=1), squash)
    while (strengths := peaks.strengths()).any():
        yield (best := int(strengths.round(9).argmax()))  # rounding must not break a tie
        peaks.take(best, squared[best])


def _unit_box(points: ArrayLike) -> Array:
    values = np.asarray(points, dtype=float)
    if values.ndim != 2 or not 0 < len(values) <= MOST_POINTS or not np.isfinite(values).all():
        raise DataError(f"Clustering needs a table of finite numbers, with 1 to {MOST_POINTS:,} rows.")
    span = np.ptp(values, axis=0)
    box: Array = (values - values.min(axis=0)) / np.where(span > 0, span, 1)
    return box
