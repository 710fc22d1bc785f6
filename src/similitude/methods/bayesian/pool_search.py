"""Find the most probable parameters of the pool, by damped Newton steps on the average information."""

from dataclasses import replace

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.pool_derivatives import derivatives
from similitude.methods.bayesian.pool_likelihood import Likelihood, Sample
from similitude.methods.bayesian.pool_prior import Prior

ROUGH_ROWS = 148  # most steps are taken on this many rows
STEPS, MOVED_STEPS = (14, 2), (24, 4)  # the most, on few rows and on all
RIGID_STEPS, SKEW_STEPS, SECOND_STEPS = 20, 16, 12
ROUGH_GAIN, GAIN, FINE_GAIN = 0.6, 1.0, 6.0  # the log probability that a step must promise
SECOND_GAIN = 3.0  # and that a second kernel must bring
REACH = 2.0  # the most that one step moves a parameter
MISSTEP = 0.4  # what a step that fails counts for, since it needs no new derivatives
OUTLYING = 3.4  # leave-one-out residuals beyond this many sd count as extra noise


class Search:
    """Most of the way on a thinned sample, with square axes. The rest waits until it is known to be worth its time."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.prior = sample, Prior(sample)
        rough = sample.thinned(max(ROUGH_ROWS, 12 * len(sample.sizes), 15 * sample.x.shape[1]))
        moves = bool(sample.moving.size)
        start, self.steps = (_registered(rough, self.prior), MOVED_STEPS) if moves else (self.prior.start(), STEPS)
        steps = self.steps[0] + 6 * (len(rough.t) < 120)
        self.rough = _descend(Likelihood(rough, start), self.prior, steps, ROUGH_GAIN)

    def finished(self, polish: bool) -> Likelihood:
        """On all the rows. To polish is to try a second kernel and oblique axes, and to take the last steps."""
        found = self.rough
        if polish and not self.sample.deviating and self.sample.varies.sum() > 1:
            found = _with_second_kernel(found, self.prior)
        if polish and self.prior.skewed.size:
            found = _descend(found, self.prior, SKEW_STEPS, GAIN, skewing=True)
        if len(found.alpha) < len(self.sample.t):
            found = factorised(replace(self.sample, deviating=found.sample.deviating), found.vector)
            found = _descend(found, self.prior, self.steps[1] * polish, FINE_GAIN, skewing=True)
        return _discounting_outliers(found)


def _registered(sample: Sample, prior: Prior) -> Array:
    """A start at which moves explain all that they can: deviations, once free, would absorb the differences."""
    rigid, at = Prior(sample, rigid=True), sample.places
    starts = [rigid.start()]
    if np.abs(rigid.matched).max() > 0.25:
        starts.append(rigid.start())
        starts[1][at.moves] = rigid.matched
    fits = [_descend(Likelihood(sample, start), rigid, RIGID_STEPS, GAIN) for start in starts]
    vector = min(fits, key=rigid.cost).vector
    vector[at.deviations] = np.maximum(vector[at.noises], -2.5)
    vector[at.tilts[1]] = prior.mean[at.tilts[1]]
    prior.set_spread(np.maximum(np.sqrt((vector[at.moves] ** 2).mean(axis=0)), prior.spread))
    return vector


def _with_second_kernel(found: Likelihood, prior: Prior) -> Likelihood:
    """A single curve as a sum of two kernels, if that is clearly better. The second starts along the other inputs."""
    at, vector = found.sample.places, found.vector.copy()
    lengths = vector[at.lengths[0]]
    vector[at.lengths[1]] = lengths + np.where(lengths == lengths.min(), 2, -1)
    vector[at.deviations], vector[at.tails[1]] = vector[at.size] - 1, vector[at.tails[0]]
    rival = _descend(factorised(replace(found.sample, deviating=True), vector), prior, SECOND_STEPS, GAIN)
    return rival if prior.cost(rival) < prior.cost(found) - SECOND_GAIN else found


def _descend(found: Likelihood, prior: Prior, steps: int, enough: float, skewing: bool = False) -> Likelihood:
    damping, reach, left, fresh, cost = 1.1, REACH, float(steps), True, prior.cost(found)
    while left > 0:
        if fresh:
            gradient, information = derivatives(found, np.flatnonzero(prior.skewed | skewing))
            if not prior.rigid and prior.moves.size and (damping < 0.2 or left < 3):
                prior.relearn(found.vector, information)
                cost = prior.cost(found)
            gradient = gradient + prior.precision @ (found.vector - prior.mean)
            curvature = information + prior.precision
            if skewing:
                prior.admit(gradient, curvature)
        step, free = np.zeros(len(gradient)), prior.free
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)] + damping * np.eye(len(free)), gradient[free])
        if -0.5 * gradient @ step < enough:
            break
        length = np.abs(step).max()
        trial = Likelihood(found.sample, found.vector + step * min(1, reach / length))
        if fresh := (gain := cost - prior.cost(trial)) > 0:
            found, cost, damping, reach, left = trial, cost - gain, 0.4 * damping, min(2 * reach, REACH), left - 1
        else:  # on clean data the curvature dwarfs any damping, so the step is cut short too
            damping, reach, left = 6 * damping + 2, 0.4 * min(reach, length), left - MISSTEP
        if 0 < gain < enough:  # the next step would promise less still
            break
    return found


def _discounting_outliers(found: Likelihood) -> Likelihood:
    """Give extra noise to rows that the others contradict, so that a kink or a bad reading stays local."""
    misses, variances = found.left_out
    extra = np.maximum(misses**2 - OUTLYING**2 * variances, 0)
    if not extra.any():
        return found
    return factorised(replace(found.sample, known=found.sample.known + extra), found.vector)


def factorised(sample: Sample, vector: Array) -> Likelihood:
    """At these parameters, with more noise if rounding makes the covariance of more rows singular."""
    for _ in range(20):
        if np.isfinite((found := Likelihood(sample, vector)).value):
            break
        vector = vector.copy()
        vector[sample.places.noises] = np.maximum(vector[sample.places.noises], -10) + 1
    return found
