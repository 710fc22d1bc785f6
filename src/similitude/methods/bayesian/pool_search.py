"""Find the most probable parameters of the pool, by damped Newton steps on the average information."""

from dataclasses import replace

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import extent
from similitude.methods.bayesian.pool_likelihood import Likelihood, Sample

ROUGH_ROWS = 160  # most steps are taken on this many rows
STEPS, MOVED_STEPS, RIGID_STEPS = (14, 3), (30, 8), 20  # the most, on few rows and on all
ROUGH_GAIN, FINE_GAIN = 0.3, 3.0  # the log probability that a step must promise, on few rows and on all
MOVE = (0.06, 0.09)  # first prior sd of shifts and log stretches, before the data resets them
LEAST_MOVE = 0.013
FOLLOW_SD = 0.6  # of the share of the range-matching moves that the processes make
OUTLYING = 3.7  # leave-one-out residuals beyond this many sd count as extra noise


class Prior:
    """Normal. The spread of the moves is learnt input by input, so that those without evidence shrink to nothing.

    A rigid prior holds the deviations small and lets the moves range widely.
    """

    def __init__(self, sample: Sample, rigid: bool = False) -> None:
        at, d, count = sample.places, sample.x.shape[1], len(sample.sizes)
        self.places, self.moves, self.rigid = at, at.moves, rigid
        self.mean = np.zeros(sum(place.size for place in at))
        covariance = np.eye(len(self.mean))

        def state(places: Indices, mean: float, own_sd: float, common_sd: float = 0.0) -> None:
            self.mean[places] = mean
            covariance[np.ix_(places, places)] = own_sd**2 * np.eye(len(places)) + common_sd**2

        length = 0.5 * np.log(max(sample.varies.sum(), 1)) - 0.8
        state(at.lengths[0], length, 0.0)
        state(at.lengths[1], length, 0.6, 0.6)
        covariance[: 2 * d, : 2 * d] += np.tile(1.3**2 * np.eye(d) + 0.7, (2, 2))  # what both kernels' lengths share
        state(at.bends, 0.0, 1.35 if at.moves.size else 2.1)
        state(at.tails, -2.3, 1.7)
        state(at.size, 0.3, 1.2)
        state(at.gains, 1.0, 0.55 if count > 1 else 0.01)
        state(at.deviations, -3.1 if rigid else -1.2, 0.7, 1.6)
        state(at.noises, -4.0, 0.85, 3.0)
        state(at.uneven, -1.4, 3.0)
        self.precision = np.linalg.inv(covariance)
        if rigid:
            held = np.append(at.deviations, at.lengths[1])
            self.precision[held, held] += 1e3
        self.matched = range_matching(sample)
        self.set_spread(np.outer(MOVE, np.ones(len(sample.moving))) * (2.7 if rigid else 1))

    def start(self) -> Array:
        vector = self.mean.copy()
        vector[self.places.lengths[: 2 - self.rigid]] -= 0.4
        vector[self.places.noises] = -1.25 if self.rigid else -2.6
        return vector

    def cost(self, found: Likelihood) -> float:
        """The negative log posterior."""
        return found.value + float(0.5 * (found.vector - self.mean) @ self.precision @ (found.vector - self.mean))

    def relearn(self, vector: Array, information: Array) -> None:
        """MacKay's update: the moves' squares over the number of them that the data determines."""
        remaining = np.linalg.inv(information + self.precision).diagonal() * self.precision.diagonal()
        determined = np.maximum((1 - remaining[self.moves]).sum(axis=0), 0)
        moves, matched = vector[self.moves], self.matched
        follow = (moves * matched).sum(axis=(0, 1)) / (
            (matched**2).sum(axis=(0, 1)) + (self.spread[0] / FOLLOW_SD) ** 2
        )
        squares = ((moves - follow * matched) ** 2).sum(axis=0)
        spread = np.sqrt((squares + 0.3 * LEAST_MOVE**2) / (determined + 0.3))
        self.set_spread(np.clip(spread, self.spread / 2, self.spread * 2))

    def set_spread(self, spread: Array) -> None:
        """(2, moving inputs) the sd of shifts and log stretches, beside the moves that match the ranges."""
        self.spread = spread
        count, _, width = self.moves.shape
        places, matched = self.moves.reshape(2 * count, width).T, FOLLOW_SD * self.matched.reshape(2 * count, width).T
        own = np.tile(self.spread.T**2, count)[:, :, None] * np.eye(2 * count)
        self.precision[places[:, :, None], places[:, None]] = np.linalg.inv(
            own + matched[:, :, None] * matched[:, None]
        )


def most_probable(sample: Sample) -> Likelihood:
    """Most of the way on a thinned sample, and the last steps on all of it."""
    prior, at = Prior(sample), sample.places
    rough = sample.thinned(max(ROUGH_ROWS, 12 * len(sample.sizes), 15 * sample.x.shape[1]))
    vector, steps = (_registered(rough, prior), MOVED_STEPS) if at.moves.size else (prior.start(), STEPS)
    found = _descend(Likelihood(rough, vector), prior, steps[0] + 6 * (len(rough.t) < 120), ROUGH_GAIN)
    if rough is not sample:
        found = _descend(_factorised(sample, found.vector), prior, steps[1], FINE_GAIN)
    return _discounting_outliers(found)


def _registered(sample: Sample, prior: Prior) -> Array:
    """A start at which moves explain all that they can: deviations, once free, would absorb the differences."""
    rigid, at = Prior(sample, rigid=True), sample.places
    starts = [rigid.start()]
    if np.abs(rigid.matched).max() > 0.25:
        starts.append(rigid.start())
        starts[1][at.moves] = rigid.matched
    fits = [_descend(Likelihood(sample, start), rigid, RIGID_STEPS, 1.0) for start in starts]
    vector = min(fits, key=rigid.cost).vector
    vector[at.deviations] = np.maximum(vector[at.noises], -2.5)
    prior.set_spread(np.maximum(np.sqrt((vector[at.moves] ** 2).mean(axis=0)), prior.spread))
    return vector


def range_matching(sample: Sample) -> Array:
    """(K, 2, moving inputs) the moves that would lay the processes' ranges over each other."""
    middle, width = np.stack([extent(sample.x[rows][:, sample.moving]) for rows in sample.blocks], axis=1)
    spread = (width > 1e-3).all(axis=0)
    stretch = -np.log(np.where(spread, width, 1))
    stretch -= stretch.mean(axis=0)
    shift = -middle * np.exp(stretch / 2)
    return np.asarray(np.stack([shift - shift.mean(axis=0), stretch], axis=1) * spread)


def _descend(found: Likelihood, prior: Prior, steps: int, enough: float) -> Likelihood:
    damping, fresh = 1.1, True
    for left in range(steps, 0, -1):
        gradient, information = found.derivatives
        if not prior.rigid and fresh and prior.moves.size and (damping < 0.2 or left < 3):
            prior.relearn(found.vector, information)
        gradient = gradient + prior.precision @ (found.vector - prior.mean)
        step = -np.linalg.solve(information + prior.precision + damping * np.eye(len(gradient)), gradient)
        if -0.5 * gradient @ step < enough:
            break
        trial = Likelihood(found.sample, found.vector + step * min(1, 2 / np.abs(step).max()))
        fresh = prior.cost(trial) < prior.cost(found)
        found, damping = (trial, 0.4 * damping) if fresh else (found, 6 * damping + 2)
    return found


def _discounting_outliers(found: Likelihood) -> Likelihood:
    """Give extra noise to rows that the others contradict, so that a kink or a bad reading stays local."""
    variance = 1 / found.precision.diagonal()
    extra = np.maximum((found.alpha * variance) ** 2 - OUTLYING**2 * variance, 0)
    if not extra.any():
        return found
    return _factorised(replace(found.sample, known=found.sample.known + extra), found.vector)


def _factorised(sample: Sample, vector: Array) -> Likelihood:
    """At these parameters, with more noise if rounding makes the covariance of more rows singular."""
    for _ in range(20):
        if np.isfinite((found := Likelihood(sample, vector)).value):
            break
        vector = vector.copy()
        vector[sample.places.noises] = np.maximum(vector[sample.places.noises], -10) + 1
    return found
