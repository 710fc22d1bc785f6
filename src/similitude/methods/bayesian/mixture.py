"""The posterior: a weighted mixture of Gaussian processes, each a base and a set of variances for the terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from similitude.arrays import Array
from similitude.even_points import even_points
from similitude.methods.bayesian.evidence import Problems, signal, white
from similitude.methods.bayesian.frames import Frames, Lens, View
from similitude.methods.bayesian.hypotheses import Hypotheses
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.bayesian.terms import WHITES
from similitude.methods.interface import Band, Runs

FREEDOM = 8.5  # of the intervals' Student distribution
WIDEN, EARLY = 1.04, 0.7  # an interval is widened by WIDEN (1 + EARLY / (runs + 1)); set on the benchmark families
POWER = 1.25  # of the mean of the members' sd: at 2, one faint and very wide member would rule the interval
PROBES = 16


class Sight(NamedTuple):
    """The P members at m points, in units of each one's spread."""

    view: View
    features: Array  # (P, m, F)
    uneven: Array  # (P, m)
    cross: Array  # (P, m, n) the covariance with the runs
    means: Array  # (P, m) on the member's output scale


def problems_of(bases: Hypotheses, lens: Lens, view: View, runs: Runs) -> Problems:
    base, features, uneven = bases.at(view)
    z, sd = scaled(runs, int(bases.logarithmic.max()) + 1)
    spread = bases.spread[:, None]
    residuals, known = (z[bases.logarithmic] - base) / spread, (sd[bases.logarithmic] / spread) ** 2
    return Problems(residuals, features, lens.kernels(view, view), bases.frame, uneven, known)


def scaled(runs: Runs, scales: int) -> tuple[Array, Array]:
    """(scales, n) the outputs and their known sd: plain, then logarithmic."""
    sd = np.where(np.isnan(runs.sd), 0, runs.sd)
    if scales == 1:
        return runs.y[None], sd[None]
    return np.array([runs.y, np.log(np.abs(runs.y))]), np.array([sd, sd / np.abs(runs.y)])


@dataclass(frozen=True, eq=False)
class Mixture:
    frames: Frames
    bases: Hypotheses  # (P,)
    variances: Array  # (P, T)
    weights: Array  # (P,)
    sign: float  # of the runs, which the logarithmic scale drops


class Posterior:
    """A mixture conditioned on the runs."""

    def __init__(self, relatives: Relatives, mixture: Mixture, runs: Runs) -> None:
        self.relatives, self.mixture, self.runs = relatives, mixture, runs
        self.lens = Lens(mixture.frames, relatives.pools)
        self.view = self.lens.view(relatives.even(runs.x))
        self.problems = problems_of(mixture.bases, self.lens, self.view, runs)
        self.whitening = np.linalg.inv(np.linalg.cholesky(self.problems.covariance(mixture.variances)))
        self.alpha = self.whitening.mT @ (self.whitening @ self.problems.residuals[..., None])
        self.spread = mixture.bases.spread[:, None]
        self.logarithmic, self.scale = np.unique(mixture.bases.logarithmic, return_inverse=True)

    def _by_scale(self, weights: Array) -> tuple[Array, Array]:
        """Each output scale's share of the weights, and (scales, P) each member's share of its scale's."""
        members = (self.scale == np.arange(len(self.logarithmic))[:, None]) * weights
        return members.sum(axis=1) / weights.sum(), members / members.sum(axis=1, keepdims=True)

    @cached_property
    def beliefs(self) -> tuple[Array, Array]:
        """The members' weights by scale, for intervals."""
        return self._by_scale(self.mixture.weights)

    @cached_property
    def votes(self) -> tuple[Array, Array]:
        """The members' weights by scale, for the prediction.

        Halving an error is worth the same at any size, so the loss is its logarithm. The estimate that minimises that
        divides each weight by the squared error that the consensus would have if the member were right. One faint
        member that is far from the others then cannot drag the prediction.
        """
        (middle, width), weights = self.mixture.frames.box, self.mixture.weights
        sight = self._sight(middle + 0.9 * width * (even_points(PROBES, len(middle)) - 0.5))
        logarithmic = self.mixture.bases.logarithmic[:, None]
        means = np.where(logarithmic, self.mixture.sign * np.exp(np.clip(sight.means, -100, 100)), sight.means)
        variances = self.variances(sight, True) * np.where(logarithmic, means**2, 1) + 1e-300
        unit = np.exp(weights @ np.log(variances))
        own = (variances / unit).mean(axis=1)
        trust = 1 / (own + 1)
        for _ in range(3):
            consensus = (weights * trust) @ means / (weights @ trust)
            trust = 1 / (own + 0.4 + ((means - consensus) ** 2 / unit).mean(axis=1))
        return self._by_scale(weights * np.maximum(trust / trust.max(), 1e-30) ** 0.75)

    def sight(self, x: Array) -> Sight:
        return self._sight(self.relatives.even(x))

    def _sight(self, even: Array) -> Sight:
        view = self.lens.view(even)
        base, features, uneven = self.mixture.bases.at(view)
        cross = self.covariance(view, features, self.view, self.problems.features)
        return Sight(view, features, uneven, cross, base + (cross @ self.alpha)[..., 0] * self.spread)

    def covariance(self, a: View, a_features: Array, b: View, b_features: Array) -> Array:
        """(P, m, n) before the runs."""
        return signal(self.mixture.variances, self.mixture.bases.frame, a_features, b_features, self.lens.kernels(a, b))

    def variances(self, sight: Sight, noise: bool) -> Array:
        """(P, m) on the member's output scale."""
        sizes, width = self.mixture.variances, sight.features.shape[2]
        prior = (sight.features**2 @ sizes[:, :width, None])[..., 0]
        prior += (sizes[:, None, width:-WHITES] @ self.lens.diagonals(sight.view)[self.mixture.bases.frame])[:, 0]
        explained = sight.cross @ self.whitening.mT
        left = np.maximum(prior * (1 + 1e-11) - np.vecdot(explained, explained), 0)
        variances: Array = (left + white(sizes, sight.uneven, noise)) * self.spread**2
        return variances + self._stated_variance(sight.means) if noise and self._stated.any() else variances

    def value(self, means: Array) -> Array:
        shares, within = self.votes
        return self._bounded(shares @ self.plain(within @ means))

    def band(self, means: Array, variances: Array, level: float) -> Band:
        """Each scale's members make one Student interval, widened by the scales' disagreement; those are averaged."""
        (shares, within), (odds, spread_over) = self.votes, self.beliefs
        middle = within @ means
        sd = (spread_over @ (variances + (means - middle[self.scale]) ** 2) ** (POWER / 2)) ** (1 / POWER)
        medians = self.plain(middle)
        value = shares @ medians
        gap = value - medians
        if self.logarithmic[-1]:
            gap[-1] /= np.maximum(np.abs(value), np.abs(medians[-1]))
        n = len(self.runs.y)
        half = stdtrit(FREEDOM, 0.5 + level / 2) * WIDEN * (1 + EARLY / (n + 1)) * np.hypot(sd, gap)
        a, b = self.plain(middle - half), self.plain(middle + half)
        return Band(*self._bounded(np.array([value, odds @ np.minimum(a, b), odds @ np.maximum(a, b)])))

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        sight = self.sight(x)
        return self.band(sight.means, self.variances(sight, noise), level)

    def left_out(self) -> Band:
        """Each run from the others, with the members held as they are."""
        variances = 1 / (self.whitening**2).sum(axis=1)
        z = scaled(self.runs, self.logarithmic[-1] + 1)[0][self.mixture.bases.logarithmic]
        return self.band(z - self.alpha[..., 0] * variances * self.spread, variances * self.spread**2, 0.95)

    def density(self, x: Array, readings: Array) -> Array:
        """The density of each of the readings at one point (1, d), with Student tails of 4 degrees of freedom."""
        sight = self.sight(x)
        variances, logarithmic = self.variances(sight, True), self.mixture.bases.logarithmic[:, None]
        sizes = np.abs(readings) + 1e-300
        z = np.where(logarithmic, np.log(sizes), readings)
        jacobian = np.where(logarithmic, (readings * self.mixture.sign > 0) / sizes, 1.0)
        student = 0.375 / np.sqrt(variances) * (1 + (z - sight.means) ** 2 / variances / 4) ** -2.5
        return np.asarray(self.mixture.weights @ (student * jacobian))

    def plain(self, values: Array) -> Array:
        """(scales, m) from each output scale to the plain one."""
        if not self.logarithmic[-1]:
            return values
        plain = values.copy()
        plain[-1] = self.mixture.sign * np.exp(np.minimum(np.maximum(values[-1], -300), 300))
        return plain

    def _bounded(self, values: Array) -> Array:
        """An output that has only ever had one sign keeps it. The softplus leaves all but the last stretch alone."""
        if not (knee := self._knee):
            return values
        return np.asarray(knee * np.maximum(np.logaddexp(0, values / knee), 1e-6))

    @cached_property
    def _knee(self) -> float:
        if self.mixture.sign != self.relatives.sign:
            return 0.0
        least = min(self.relatives.least, np.abs(self.runs.y).min(initial=np.inf))
        return self.relatives.sign * float(0.025 * least or 1e-3 * self.mixture.bases.spread.min())

    @cached_property
    def _stated(self) -> Array:
        """The runs' known uncertainty as an absolute and a relative sd, of which the steadier one is used."""
        given = ~np.isnan(self.runs.sd) & (self.runs.y != 0)
        if not given.any() or not self.runs.sd[given].any():
            return np.zeros(2)
        forms = np.array([self.runs.sd[given], self.runs.sd[given] / np.abs(self.runs.y[given])])
        steadier = np.argmin((forms.std(axis=1) / forms.mean(axis=1)).round(9))
        return np.asarray(np.sqrt((forms**2).mean(axis=1)) * (np.arange(2) == steadier))

    def _stated_variance(self, means: Array) -> Array:
        absolute, relative = self._stated
        in_logs = (absolute * np.exp(-np.clip(means, -300, 300))).clip(max=1) + relative
        sd: Array = np.where(self.mixture.bases.logarithmic[:, None], in_logs, absolute + relative * np.abs(means))
        return sd * sd
