"""Choose runs by how much each would lower the variance over the region."""

from functools import cached_property

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.terms import WHITES

FIRST_RUNS = 3  # no campaign has fewer, so these are planned as one batch
LOOKAHEAD = (3, 4)  # the fewest and the most runs that are weighed together
DISAGREEMENT = 1.7  # how much the members' differences count, beside their own variances
LEAST = 1e-7  # the share of a candidate's variance that stays whatever is picked, since rounding hides it
RELATIVE = 0.2  # for each e-fold that the output spans, the share by which errors count as relative


class Planner:
    """The mixture as one Gaussian process with the same covariance, conditioned on one pick after another.

    A greedy pick sits in the middle of what is unknown, where the next pick cannot complement it. So each
    candidate is scored beside the best partners for the runs that will follow.
    """

    def __init__(self, forecast: Forecast, candidates: Array, region: Array, budget: int) -> None:
        self._forecast, self._x = forecast, candidates
        self._candidates, area = _Points(forecast, candidates), _Points(forecast, region)
        self._variances = self._candidates.variances(noise=True)
        self._least = self._variances - self._candidates.variances(noise=False) + LEAST * self._variances
        emphasis = area.emphasis()
        self._shared = self._candidates.covariance(area) * emphasis / np.sqrt(area.variances(False) @ emphasis**2)
        self._horizon = max(budget, FIRST_RUNS - len(forecast.posterior.runs.y))
        self._columns: dict[int, Array] = {}
        self._taken = np.zeros((0, len(candidates)))

    def scores(self) -> Array:
        """The share of the region's variance that each candidate would remove."""
        together = min(int(np.clip(self._horizon - len(self._taken), *LOOKAHEAD)), len(self._x))
        alone = self._gains([])
        batch = [_best(alone)]
        while len(batch) < together:
            batch.append(_best(self._gains(batch)))
        for _ in range(2 * together):
            batch = [*batch[1:], _best(self._gains(batch[1:]))]
        batch.remove(max(batch, key=lambda index: alone[index]))
        return self._gains(batch)

    def take(self, index: int) -> None:
        sd = np.sqrt(self._variances[index])
        most = np.sqrt(self._variances)
        column = np.clip(self._column(index) / sd, -most, most)
        self._taken = np.vstack([self._taken, column])
        self._shared = self._shared - np.outer(column, self._shared[index] / sd)
        self._variances = np.maximum(self._variances - column**2, self._least)

    def _gains(self, partners: list[int]) -> Array:
        shared, variances = self._shared, self._variances
        if partners:
            columns = np.array([self._column(index) for index in partners])
            inner = columns[:, partners]
            np.fill_diagonal(inner, variances[partners] * (1 + 1e-6))
            weights = np.linalg.lstsq(inner, columns)[0]
            shared = shared - weights.T @ shared[partners]
            variances = np.maximum(variances - (weights * columns).sum(axis=0), self._least)
        gains: Array = np.vecdot(shared, shared) / variances
        gains[partners] = 0
        return gains

    def _column(self, index: int) -> Array:
        """The covariance of one candidate with all, given the picks so far."""
        if index not in self._columns:
            self._columns[index] = self._candidates.covariance(_Points(self._forecast, self._x[[index]]))[:, 0]
        return self._columns[index] - self._taken[:, index] @ self._taken


def _best(gains: Array) -> int:
    """The first of those that rounding cannot tell apart."""
    return int(np.argmax(gains >= gains.max() * (1 - 1e-7)))


class _Points:
    """The mixture at some points, on the plain scale by the delta method."""

    def __init__(self, forecast: Forecast, x: Array) -> None:
        posterior, mixture = forecast.posterior, forecast.mixture
        self.posterior, self.sight, self.weights = posterior, posterior.sight(x), forecast.worth
        shares, within = forecast.votes
        middle = within @ self.sight.means
        medians = forecast.plain(middle)
        self.value = shares @ medians
        self.slope = np.where(forecast.logarithmic[:, None], medians, 1.0)[forecast.scale]  # (P, m) dy/dz
        apart = (self.sight.means - middle[forecast.scale]) * self.slope + (medians - self.value)[forecast.scale]
        self.apart = DISAGREEMENT * np.sqrt(self.weights)[:, None] * apart
        factor = (self.slope * posterior.spread * np.sqrt(self.weights)[:, None])[..., None]
        self.features = np.hstack([*factor * self.sight.features * np.sqrt(mixture.variances[:, None, : self.width])])
        self.explained = np.hstack([*factor * (self.sight.cross @ posterior.whitening.mT)])

    @property
    def width(self) -> int:
        return int(self.sight.features.shape[2])

    @cached_property
    def unknown(self) -> Array:
        return self.posterior.unknown(self.sight)

    def variances(self, noise: bool) -> Array:
        scatter = self.posterior.scatter(self.sight.means, self.sight.uneven, noise)
        within = (self.unknown + scatter) * self.slope**2
        return np.asarray(self.weights @ within + (self.apart**2).sum(axis=0))

    def covariance(self, other: "_Points") -> Array:
        mixture = self.posterior.mixture
        total = self.features @ other.features.T - self.explained @ other.explained.T + self.apart.T @ other.apart
        sizes = mixture.variances[:, self.width : -WHITES] * self.weights[:, None] * self.posterior.spread**2
        for frame, kernels in enumerate(self.posterior.lens.kernels(self.sight.view, other.sight.view)):
            members = np.flatnonzero(mixture.bases.frame == frame)
            slopes = np.outer(self.slope[members[0]], other.slope[members[0]])  # one frame has one output scale
            total += np.tensordot(sizes[members].sum(axis=0), kernels, axes=1) * slopes
        return np.asarray(total)

    def emphasis(self) -> Array:
        """Errors count in the output's unit, and in proportion to the reading the more decades that it spans."""
        sizes = np.abs(self.value)
        if not self.posterior.mixture.sign or sizes.min() <= 1e-6 * sizes.max():
            return np.ones(len(sizes))
        return np.asarray((sizes / sizes.max()) ** -min(1.0, RELATIVE * np.log(sizes.max() / sizes.min())))
