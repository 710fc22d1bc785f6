"""The members' variances at the cost of a frame rather than of a member."""

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.evidence import signal, unexplained
from similitude.methods.bayesian.frames import View
from similitude.methods.bayesian.hypotheses import Hypotheses
from similitude.methods.bayesian.mixture import Posterior, problems_of


class StandIns:
    """For each frame, one Gaussian process: its heaviest member's base, with its members' geometric mean variances."""

    def __init__(self, posterior: Posterior) -> None:
        mixture, self._lens = posterior.mixture, posterior.lens
        weights = (mixture.bases.frame == np.arange(len(mixture.frames.pools))[:, None]) * mixture.weights
        self._bases: Hypotheses = mixture.bases.take(weights.argmax(axis=1))
        weights /= weights.sum(axis=1, keepdims=True)
        self._variances = np.exp(weights @ np.log(mixture.variances))
        problems = problems_of(
            self._bases, posterior.view, posterior.problems.kernels, posterior.runs, mixture.logarithm
        )
        self._features = problems.features
        self._whitening = np.linalg.inv(np.linalg.cholesky(problems.covariance(self._variances)))

    def at(self, view: View, kernels: Array) -> tuple[Array, Array]:
        """(J, m) the variance that more runs could remove, in units of the spread; and the shape of uneven noise."""
        _, features, uneven = self._bases.at(view)
        cross = signal(self._variances, self._bases.frame, features, self._features, kernels)
        return unexplained(self._variances, features, self._lens.diagonals(view), cross, self._whitening), uneven
