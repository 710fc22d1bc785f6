"""Choose runs by clustering: the preliminary ones of §3.2, and the follow-up ones of Eq. 10-11.

A point D is a row of inputs with its output beside them.
"""

import numpy as np

from similitude.arrays import Array
from similitude.methods.staged.clustering import Peaks, influence, radius_for_budget, squared_distances
from similitude.methods.staged.regions import Regions

SPARE = 0.01  # the most that a candidate scores once the clustering has no centre left to give


class Preliminary:
    """Ranks candidates by the potential of Eq. 5, at the radius that gives as many centres as the budget."""

    def __init__(self, candidates: Array, points: Array, budget: int, *, at_points: bool) -> None:
        """With `at_points`, centres are sought among the points, and each is run at the nearest candidate."""
        low, span = _box(points)
        candidates, points = (candidates - low) / span, (points - low) / span
        radius = radius_for_budget(squared_distances(points, points), budget)
        self._inputs = candidates[:, :-1]
        self._sites = (points if at_points else candidates) / radius
        self._owners = np.arange(len(candidates))
        if at_points:
            self._owners = squared_distances(points[:, :-1], self._inputs).round(9).argmin(axis=1)
        self._peaks = Peaks(influence(squared_distances(self._sites, points / radius)).sum(axis=1))
        self._gaps = np.full(len(candidates), np.inf)

    def scores(self) -> Array:
        scores = -SPARE * np.expm1(-self._gaps)
        np.maximum.at(scores, self._owners, self._peaks.strengths())
        return np.where(self._gaps > 1e-12, scores, 0)

    def take(self, index: int) -> None:
        self._gaps = np.minimum(self._gaps, ((self._inputs - self._inputs[index]) ** 2).sum(axis=1))
        if len(owned := np.flatnonzero(self._owners == index)):
            site = int(owned[self._peaks.strengths()[owned].argmax()])
            self._peaks.take(site, ((self._sites - self._sites[site]) ** 2).sum(axis=1))


class FollowUp:
    """Ranks candidates by Eq. 10's potential within their region, revised by Eq. 11 for the runs made so far."""

    def __init__(self, candidates: Array, points: Array, runs: Array, edges: Array, regions: Regions, budget: int):
        """`edges` is λ for each run."""
        sites = np.vstack([candidates, runs])
        together = regions.holding(sites[:, :-1])[:, None] == regions.holding(points[:, :-1])
        # r_F for each dimension: finer along the inputs that matter, and finer with every run.
        metric = np.append(regions.importance, 1 / _box(points)[1][-1])
        points = points * metric
        radius = radius_for_budget(squared_distances(points, points), len(runs) + budget)
        sites, points = sites * metric / radius, points / radius
        potential = 1 + (influence(squared_distances(sites, points)) * together).sum(axis=1)
        potential /= potential.max()
        count = len(candidates)
        self._sites, self._own = sites[:count], potential[:count]
        near = influence(squared_distances(self._sites, sites[count:]))
        self._potential = self._own - near @ ((1 - edges) * potential[count:])
        self._gaps = squared_distances(self._sites[:, :-1], sites[count:, :-1]).min(axis=1)

    def scores(self) -> Array:
        """Where λ = 1, Eq. 11 cancels a run's own repulsion and would repeat it, so scores fade towards every run."""
        scores: Array = np.exp(self._potential) * self._gaps / (1 + self._gaps)
        return scores

    def take(self, index: int) -> None:
        squares = (self._sites - self._sites[index]) ** 2
        self._potential = self._potential - self._own[index] * influence(squares.sum(axis=1))
        self._gaps = np.minimum(self._gaps, squares[:, :-1].sum(axis=1))


def _box(points: Array) -> tuple[Array, Array]:
    span = np.ptp(points, axis=0)
    return points.min(axis=0), np.where(span > 1e-9, span, 1)
