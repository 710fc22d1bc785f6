"""From the members' Gaussians to one prediction and its interval, in the user's unit."""

from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from similitude.arrays import Array
from similitude.methods.bayesian.floor import Floor
from similitude.methods.bayesian.frames import View
from similitude.methods.bayesian.hypotheses import ALONE
from similitude.methods.bayesian.mixture import Posterior
from similitude.methods.bayesian.stand_ins import StandIns
from similitude.methods.bayesian.terms import WHITES, layout
from similitude.methods.interface import Band

FREEDOM = 8.5  # of the intervals' Student distribution
POWER = 1.29  # of the mean of the members' sd: at 2, one faint and very wide member would rule the interval
LEAST_APART = 0.05  # spreads, by which a new process differs from even identical relatives
HEADROOM = 0.7  # prior sd of a logarithm's rise above all that was seen
WIDEST = np.log(300.0)  # half of an interval, on the logarithmic scale


class Forecast:
    """Predicts at the cost of a frame rather than of a member.

    Each member's mean is exact: a weighted sum of its frame's features and kernels. Its variance is that of one
    stand-in for all the frame's members, scaled to match the member's own at some probes.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.mixture = posterior, posterior.mixture
        self.logarithmic, self.scale = np.unique(self.mixture.bases.logarithmic, return_inverse=True)
        self._probes = posterior.probes
        self._unknown = posterior.unknown(self._probes)
        self._variances = self._unknown + posterior.white(self._probes.uneven, True)
        self.beliefs = self._by_scale(self.mixture.weights)
        self.votes = self._by_scale(self.mixture.weights * self._trust())
        self._coefficients, self._places = _coefficients(posterior)

    def value(self, x: Array) -> Array:
        shares, within = self.votes
        middle = within @ self._means(*self.posterior.look(x))
        values: Array = shares @ self.plain(middle)
        if (near := self._floor.bears_on(middle[0]) | (middle[-1] > self._ceiling)).any():
            values[near] = self.predict(x[near], 0.95, False).value
        return values

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        view, kernels = self.posterior.look(x)
        means, frame = self._means(view, kernels), self.mixture.bases.frame
        unknown, uneven = self._stand_ins.at(view, kernels)
        return self.band(
            means, self._ratios * unknown[frame], level, self.posterior.scatter(means, uneven[frame], noise)
        )

    def band(self, means: Array, unknown: Array, level: float, scatter: Array | float = 0.0) -> Band:
        """Each scale's members make one Student interval, widened by the scales' disagreement; those are averaged."""
        (shares, within), (odds, among) = self.votes, self.beliefs
        middle = within @ means
        doubt = unknown + (means - middle[self.scale]) ** 2
        power = POWER if self.posterior.lens.count > 1 else 2  # one relative tells nothing of how wide is too wide
        sd = (among @ (doubt + scatter) ** (power / 2)) ** (1 / power)
        middle = self.tamed(middle, doubt)
        medians = self.medians(middle, doubt)
        value = shares @ medians
        gap = value - medians
        if self.logarithmic[-1]:
            gap[-1] /= np.hypot(value, medians[-1]) / np.sqrt(2)
        quantile = stdtrit(FREEDOM, 0.5 + level / 2)
        half = quantile * self.widening * np.hypot(sd, gap)
        if self.logarithmic[-1]:
            half[-1] /= (1 + (half[-1] / WIDEST) ** 4) ** 0.25
        a, b = self.plain(middle - half), self.plain(middle + half)
        if self.mixture.logarithm.resolution and self.logarithmic[-1]:
            about_zero = quantile * self._resolution
            inner, outer = self.mixture.logarithm.sign * np.hypot([a[-1], b[-1]] - medians[-1], about_zero)
            a[-1], b[-1] = medians[-1] - inner, medians[-1] + outer
            a[-1, self._kept_sign * a[-1] < 0] = 0
        if self._floor.sign:
            a[0], b[0] = self._floor.ends(middle[0], half[0], level)
        return Band(value, np.minimum(odds @ np.minimum(a, b), value), np.maximum(odds @ np.maximum(a, b), value))

    def tamed(self, middle: Array, doubt: Array) -> Array:
        """Each scale's mean (scales, m), with a logarithm above all that was seen drawn back as far as it is in doubt.

        Far from the runs a trend is a guess, and its exponential would pass all bounds.
        """
        if not (excess := np.maximum(middle[-1] - self._ceiling, 0)).any():
            return middle
        variance = self.votes[1][-1] @ doubt
        excess -= np.tanh(excess)  # it sets in smoothly, since a kink is hard on optimisers and exports
        return np.vstack([middle[:-1], middle[-1] - excess * variance / (variance + HEADROOM**2)])

    def medians(self, middle: Array, doubt: Array) -> Array:
        """(scales, m) in the user's unit, from each scale's mean and (P, m) the members' squared errors about it."""
        medians = self.plain(middle)
        if self._floor.sign:
            medians[0] = self._floor.median(middle[0], np.sqrt(self.votes[1][0] @ doubt))
        return medians

    def plain(self, values: Array) -> Array:
        """(scales, m) from each output scale to the plain one."""
        plain = values.copy()
        if self.logarithmic[-1]:
            plain[-1] = self.mixture.logarithm.sign * np.exp(np.minimum(np.maximum(values[-1], -300), 300))
        return plain

    @cached_property
    def widening(self) -> float:
        """Of the intervals. Before any run, several relatives tell better than the prior how far off it may be."""
        posterior, weights, count = self.posterior, self.mixture.weights, self.posterior.lens.count
        if len(posterior.runs.y) or count == 1:
            return self.mixture.widening
        family = self._probes.features[..., layout(posterior.runs.x.shape[1], count).of["family"]]
        noise = np.array([posterior.relatives.pools[k].noise for k in self.mixture.frames.pools])
        apart = np.vecdot(family, family).mean(axis=1) * self.mixture.distance**2
        apart += noise[self.mixture.bases.frame] ** 2 + LEAST_APART**2
        claimed = (weights @ (self._variances.mean(axis=1) / posterior.spread[:, 0] ** 2) ** (POWER / 2)) ** (1 / POWER)
        return float((1 + 0.9 / (count - 1)) * np.exp(weights @ np.log(apart) / 2) / claimed)

    def _means(self, view: View, kernels: Array) -> Array:
        """(P, m)"""
        parts = [(view.curves - self.posterior.lens.means).mT, view.features.mT, *kernels.mT.swapaxes(0, 1)]
        means: Array = (self._coefficients @ np.concatenate(parts, axis=1))[self.mixture.bases.frame, self._places]
        means += self.mixture.bases.level[:, None]
        return means

    def _by_scale(self, weights: Array) -> tuple[Array, Array]:
        """Each output scale's share of the weights, and (scales, P) each member's share of its scale's."""
        members = (self.scale == np.arange(len(self.logarithmic))[:, None]) * weights
        return members.sum(axis=1) / weights.sum(), members / members.sum(axis=1, keepdims=True)

    def _trust(self) -> Array:
        """(P,) factors on the members' weights in the prediction, though not in the interval.

        Halving an error is worth the same at any size, so the loss is its logarithm. The estimate that minimises that
        divides each weight by the squared error that the consensus would have if the member were right. One faint
        member that is far from the others then cannot drag the prediction.
        """
        sight, weights, logarithmic = self._probes, self.mixture.weights, self.mixture.bases.logarithmic[:, None]
        sign = self.mixture.logarithm.sign
        means = np.where(logarithmic, sign * np.exp(np.clip(sight.means, -100, 100)), sight.means)
        variances = self._variances * np.where(logarithmic, means**2, 1) + 1e-300
        unit = np.exp(weights @ np.log(variances))
        own = (variances / unit).mean(axis=1)
        trust = 1 / (own + 1)
        for _ in range(3):
            consensus = (weights * trust) @ means / (weights @ trust)
            trust = 1 / (own + 0.4 + ((means - consensus) ** 2 / unit).mean(axis=1))
        return np.asarray(np.maximum(trust / trust.max(), 1e-30) ** 0.75)

    @cached_property
    def _stand_ins(self) -> StandIns:
        return StandIns(self.posterior)

    @cached_property
    def _ratios(self) -> Array:
        """(P, 1) each member's variance over its stand-in's."""
        unknown = self._stand_ins.at(self._probes.view, self._probes.kernels)[0]
        least = 1e-8 * self.posterior.spread**2
        ratios = (self._unknown + least) / (unknown[self.mixture.bases.frame] * self.posterior.spread**2 + least)
        return np.asarray(np.exp(np.log(ratios).mean(axis=1, keepdims=True)) * self.posterior.spread**2)

    @cached_property
    def _ceiling(self) -> float:
        """The logarithm of the largest run, or of about the top of the bases once they are scaled to the runs."""
        y, bases = self.posterior.runs.y, self.mixture.bases
        if not (self.logarithmic[-1] and y.any()):
            return np.inf
        largest = np.log(np.abs(y).max())
        tops = bases.level + (self.posterior.problems.trusted.mean(axis=1) + 2) * bases.spread
        return float(max(largest, self.votes[1][-1] @ np.where(bases.kind == ALONE, largest, tops)))

    @cached_property
    def _resolution(self) -> float:
        """A base that was near the strays by luck must not leave them all outside their 95 % intervals."""
        runs, logarithm = self.posterior.runs, self.mixture.logarithm
        strays = runs.take(np.flatnonzero(logarithm.sign * runs.y <= 0))
        fitted = self.plain(self.votes[1] @ self._means(*self.posterior.look(strays.x)))[-1]
        return max(logarithm.resolution, float(np.abs(fitted - strays.y).min()) / 2)

    @cached_property
    def _kept_sign(self) -> float:
        """The sign that no reading so far has gone against, or 0."""
        sign = self.posterior.relatives.sign
        return sign * bool((sign * self.posterior.runs.y >= 0).all())

    @cached_property
    def _floor(self) -> Floor:
        """Only the plain scale needs one."""
        relatives, y = self.posterior.relatives, self.posterior.runs.y
        if self.logarithmic[0] or not self._kept_sign:
            return Floor(0.0, 0.0, False)
        usual = np.exp(0.5 * (self.votes[1][0] @ np.log(self._variances)).mean())
        least = relatives.magnitudes[0]
        if least and not len(y):  # the prediction is then the base, whose small values are no misses
            usual = min(usual, least / 2)
        return Floor(self._kept_sign, float(usual), relatives.reaches_zero(y))


def _coefficients(posterior: Posterior) -> tuple[Array, Array]:
    """(J, members, K + F - 2 + KERNELS n) of the centred curves, the shared features and the kernels at the runs.

    Also each member's place among those of its frame.
    """
    bases, variances, width = posterior.mixture.bases, posterior.mixture.variances, posterior.problems.features.shape[2]
    fitted = posterior.fitted * posterior.spread
    fitted[:, 2] += fitted[:, 1] / np.hypot(bases.level, bases.spread) * bases.level  # the proportion's constant part
    kernels = variances[:, width:-WHITES, None] * posterior.alpha.mT * posterior.spread[..., None]
    rows = np.hstack([bases.mix * posterior.gains[:, None], fitted[:, 2:], kernels.reshape(len(fitted), -1)])
    places = np.tril(bases.frame == bases.frame[:, None], -1).sum(axis=1)
    coefficients = np.zeros((bases.frame.max() + 1, places.max() + 1, rows.shape[1]))
    coefficients[bases.frame, places] = rows
    return coefficients, places
