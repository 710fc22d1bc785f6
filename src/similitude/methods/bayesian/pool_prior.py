"""The prior of the pool's parameters, and the parts of it that the data resets."""

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import extent
from similitude.methods.bayesian.pool_likelihood import Likelihood, Sample

MOVE = (0.06, 0.09)  # first prior sd of shifts and log stretches, before the data resets them
LEAST_MOVE = 0.013
FOLLOW_SD = 0.6  # of the share of the range-matching moves that the processes make
SKEW_SD = 0.4
SIGNIFICANT = 4.0  # twice the log likelihood that a skew must promise before it is set free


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
        state(at.lengths[1], length - 0.7 * (count == 1), 0.6 if count > 1 else 2.1, 0.6)
        covariance[: 2 * d, : 2 * d] += np.tile(1.3**2 * np.eye(d) + 0.7, (2, 2))  # what both kernels' lengths share
        state(at.bends, 0.0, 1.35 if at.moves.size else 2.1)
        state(at.skews, 0.0, SKEW_SD)
        state(at.tilts[0], -0.7, 0.7, 2.0)
        state(at.tilts[1], -5.0 if rigid else -1.0, 0.7, 2.0)
        state(at.tails, -2.3, 1.7)
        state(at.size, 0.3, 1.2)
        state(at.gains, 1.0, 0.55 if count > 1 else 0.01)
        state(at.deviations, -3.1 if rigid else -1.2, 0.7, 1.6)
        state(at.noises, -4.0, 0.85, 3.0)
        state(at.uneven, -1.4, 3.0)
        self.precision = np.linalg.inv(covariance)
        if rigid:
            held = np.concatenate([at.deviations, at.lengths[1], at.tilts[1]])
            self.precision[held, held] += 1e3
        self.skewed = np.zeros(len(at.skews), dtype=bool)  # the others are held at 0
        self.free = np.delete(np.arange(len(self.mean)), at.skews)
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
        free = np.ix_(self.free, self.free)
        remaining = np.linalg.inv((information + self.precision)[free]).diagonal() * self.precision[free].diagonal()
        determined = np.maximum((1 - remaining[-self.moves.size :].reshape(self.moves.shape)).sum(axis=0), 0)
        moves, matched = vector[self.moves], self.matched
        follow = (moves * matched).sum(axis=(0, 1)) / (
            (matched**2).sum(axis=(0, 1)) + (self.spread[0] / FOLLOW_SD) ** 2
        )
        squares = ((moves - follow * matched) ** 2).sum(axis=0)
        spread = np.sqrt((squares + 0.3 * LEAST_MOVE**2) / (determined + 0.3))
        self.set_spread(np.clip(spread, self.spread / 2, self.spread * 2))

    def admit(self, gradient: Array, curvature: Array) -> None:
        """Free skews one by one, while the best would still be significant with all that is free refitted."""
        held, free = self.places.skews[~self.skewed], self.free
        coupling = curvature[np.ix_(free, held)]
        refit = np.linalg.solve(curvature[np.ix_(free, free)], coupling).T
        slopes, left = gradient[held] - refit @ gradient[free], curvature[np.ix_(held, held)] - refit @ coupling
        waiting = np.flatnonzero(~self.skewed)
        for _ in held:
            worth = slopes**2 / np.maximum(left.diagonal(), SKEW_SD**-2)
            if worth[best := worth.argmax()] < SIGNIFICANT:
                break
            self.skewed[waiting[best]], share = True, left[best] / left[best, best]
            slopes, left = slopes - share * slopes[best], left - np.outer(share, left[best])
        self.free = np.union1d(free, self.places.skews[self.skewed])

    def set_spread(self, spread: Array) -> None:
        """(2, moving inputs) the sd of shifts and log stretches, beside the moves that match the ranges."""
        self.spread = spread
        count, _, width = self.moves.shape
        places, matched = self.moves.reshape(2 * count, width).T, FOLLOW_SD * self.matched.reshape(2 * count, width).T
        own = np.tile(self.spread.T**2, count)[:, :, None] * np.eye(2 * count)
        self.precision[places[:, :, None], places[:, None]] = np.linalg.inv(
            own + matched[:, :, None] * matched[:, None]
        )


def range_matching(sample: Sample) -> Array:
    """(K, 2, moving inputs) the moves that would lay the processes' ranges over each other."""
    middle, width = np.stack([extent(sample.x[rows][:, sample.moving]) for rows in sample.blocks], axis=1)
    spread = (width > 1e-3).all(axis=0)
    stretch = -np.log(np.where(spread, width, 1))
    stretch -= stretch.mean(axis=0)
    shift = -middle * np.exp(stretch / 2)
    return np.asarray(np.stack([shift - shift.mean(axis=0), stretch], axis=1) * spread)
