"""Choose runs by how much each would lower the variance over the region."""

import numpy as np
from scipy.special import ndtr

from similitude.arrays import Array
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.kernel import gaussian, squared_distances
from similitude.methods.bayesian.terms import WHITES

FIRST_RUNS = 3  # no campaign has fewer, so these are planned as one batch
LOOKAHEAD = (2, 4)  # the fewest and the most runs that are weighed together
DISAGREEMENT = 1.4  # how much the members' differences count, beside their own variances
LEAST = 1e-7  # the share of a candidate's variance that stays whatever is picked, since rounding hides it
BLUR = 0.03  # of a range. The base's own error is white to the model, but a repeat would meet the same one.
FLATTEN = 0.3  # the power of the members' weights: a run should also serve if a runner-up proves right


class Planner:
    """The members' covariances summed into one Gaussian process, conditioned on one pick after another.

    A greedy pick sits in the middle of what is unknown, where the next pick cannot complement it. So each
    candidate is scored beside the best partners for the runs that will follow.
    """

    def __init__(
        self, forecast: Forecast, candidates: Array, region: Array, budget: int, relative: bool, limits: Array | None
    ) -> None:
        self._forecast, self._x = forecast, candidates
        self._candidates, area = Points(forecast, candidates), Points(forecast, region)
        variances, emphasis = area.doubt + area.noise, np.ones(len(region))
        if relative:  # a reading that is small but unknown must not take all
            emphasis /= area.value**2 + np.exp(forecast.mixture.weights @ np.log(variances))
        if limits is not None:  # on a plateau there is no error to remove
            emphasis *= area.chance_within(limits)
        # Halving an error is worth the same at any size, so each member counts by the share of its own that goes.
        odds, totals = forecast.mixture.weights**FLATTEN, variances @ emphasis
        odds /= odds.sum()
        self._weights = odds / totals
        # A mean of the noise's sd, not of its variance: a few members that expect much noise must not ask for repeats.
        noise = (odds @ np.sqrt(self._candidates.noise / totals[:, None])) ** 2
        doubt = self._weights @ self._candidates.doubt
        if limits is not None:  # and a run there gives only a bound
            noise += doubt * (1 / self._candidates.chance_within(limits) - 1)
        self._variances = doubt + noise
        self._least = noise + LEAST * self._variances
        self._shared = self._candidates.covariance(area, self._weights) * np.sqrt(emphasis)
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
            pick = Points(self._forecast, self._x[[index]])
            self._columns[index] = self._candidates.covariance(pick, self._weights)[:, 0]
        return self._columns[index] - self._taken[:, index] @ self._taken


def _best(gains: Array) -> int:
    """The first of those that rounding cannot tell apart."""
    return int(np.argmax(gains >= gains.max() * (1 - 1e-7)))


class Points:
    """The members at some points, on the plain scale by the delta method."""

    def __init__(self, forecast: Forecast, x: Array) -> None:
        self.posterior = posterior = forecast.posterior
        self.sight = sight = posterior.sight(x)
        shares, within = forecast.votes
        middle, unknown = within @ sight.means, posterior.unknown(sight)
        apart = sight.means - middle[forecast.scale]
        doubt = unknown + apart**2
        medians = forecast.medians(forecast.tamed(middle, doubt), doubt)
        self.value, self.weights = shares @ medians, shares @ within
        self.slope = np.where(forecast.logarithmic[:, None], medians, 1.0)[forecast.scale]  # (P, m) dy/dz
        self.apart = DISAGREEMENT * (apart * self.slope + (medians - self.value)[forecast.scale])
        blur, scatter = (posterior.scatter(sight.means, sight.uneven, noise) for noise in (False, True))
        self.x, self.blur = x, np.sqrt(blur) * self.slope
        self.doubt = (unknown + blur) * self.slope**2 + self.apart**2  # (P, m) the variance of the curve about `value`
        about_zero = posterior.mixture.logarithm.resolution * posterior.mixture.bases.logarithmic[:, None]
        self.noise = np.maximum(scatter - blur, 0) * self.slope**2 + about_zero**2
        width = sight.features.shape[2]
        unit = (self.slope * posterior.spread)[..., None]
        self.features = np.hstack([*unit * sight.features * np.sqrt(posterior.mixture.variances[:, None, :width])])
        self.explained = np.hstack([*unit * (sight.cross @ posterior.whitening.mT)])

    def chance_within(self, limits: Array) -> Array:
        """(m,) never quite 0."""
        low, high = ndtr((limits[:, None] - self.value) / np.sqrt(self.weights @ self.doubt))
        return np.asarray(np.maximum(high - low, 0.01))

    def covariance(self, other: "Points", weights: Array) -> Array:
        """The sum over the members, with these weights."""
        mixture, width = self.posterior.mixture, self.sight.features.shape[2]
        total = self.apart.T @ (other.apart * weights[:, None])
        total += self.features @ (other.features * np.repeat(weights, width)).T
        total -= self.explained @ (other.explained * np.repeat(weights, len(self.posterior.runs.y))).T
        total += self.blur.T @ (other.blur * weights[:, None]) * gaussian(squared_distances(self.x, other.x) / BLUR**2)
        sizes = mixture.variances[:, width:-WHITES] * weights[:, None] * self.posterior.spread**2
        for frame, kernels in enumerate(self.posterior.lens.kernels(self.sight.view, other.sight.view)):
            members = np.flatnonzero(mixture.bases.frame == frame)
            slopes = np.outer(self.slope[members[0]], other.slope[members[0]])  # one frame has one output scale
            total += np.tensordot(sizes[members].sum(axis=0), kernels, axes=1) * slopes
        return np.asarray(total)
