"""The posterior: a weighted mixture of Gaussian processes, each a base and a set of variances for the terms."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Mask
from similitude.even_points import even_points
from similitude.methods.bayesian.evidence import Problems, signal, unexplained, white
from similitude.methods.bayesian.frames import Frames, Lens, View
from similitude.methods.bayesian.hypotheses import Hypotheses
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.bayesian.stated import WITHIN, Stated
from similitude.methods.bayesian.strays import expected_by, linearised
from similitude.methods.interface import Runs

PROBES = 12


class Sight(NamedTuple):
    """The P members at m points, in units of each one's spread."""

    view: View
    kernels: Array  # (J, KERNELS, m, n) with the runs
    features: Array  # (P, m, F)
    uneven: Array  # (P, m)
    cross: Array  # (P, m, n) the covariance with the runs
    means: Array  # (P, m) on the member's output scale


@dataclass(frozen=True)
class Logarithm:
    """How the runs are taken to that scale."""

    sign: float  # which it drops; 0 if they have both
    resolution: float  # sd of the noise about zero, if some runs stray that far; else 0


def problems_of(bases: Hypotheses, view: View, kernels: Array, runs: Runs, logarithm: Logarithm) -> Problems:
    base, features, uneven = bases.at(view)
    z, sd, slopes = runs.y, np.where(np.isnan(runs.sd), 0, runs.sd), np.ones(len(runs.y))
    if bases.logarithmic.any():
        u, rows = logarithm.sign * runs.y, bases.logarithmic[:, None]
        if logarithm.resolution:
            noise = np.maximum(sd, logarithm.resolution * ((u <= 0) | (u.min() < 0)))  # a limit blurs no other reading
            (logs, sizes), sd = linearised(u, noise, expected_by(base, u)), np.where(rows, noise, sd)
        else:
            logs, sizes = linearised(u, WITHIN * sd, np.exp(base.clip(-300, 300))) if sd.any() else (np.log(u), u)
        z, slopes = np.where(rows, logs, z), np.where(rows, sizes, slopes)
    spread = bases.spread[:, None]
    unit = slopes * spread
    return Problems((z - base) / spread, features, kernels, bases.frame, uneven, (sd / unit) ** 2, -np.log(unit))


@dataclass(frozen=True, eq=False)
class Mixture:
    frames: Frames
    bases: Hypotheses  # (P,)
    variances: Array  # (P, T)
    weights: Array  # (P,)
    logarithm: Logarithm
    widening: float  # of the intervals
    distance: float  # expected of the new process before any run, over that between the relatives


class Posterior:
    """A mixture conditioned on the runs. Those that are `replaced` stand for bounds, and their sd is no noise."""

    def __init__(self, relatives: Relatives, mixture: Mixture, runs: Runs, replaced: Mask | bool = False) -> None:
        self.relatives, self.mixture, self.runs, self._replaced = relatives, mixture, runs, replaced
        self.lens = Lens(mixture.frames, relatives.pools)
        (middle, width), n = mixture.frames.box, len(runs.y)
        x, probes = relatives.even(runs.x), middle + width * _probes(len(middle))
        for k in relatives.pools[0].blind:
            if np.abs(x[:, k]).max(initial=0) < 1e-6:  # the runs do not vary it either
                probes[:, k] = 0
        view = self.lens.view(np.vstack([x, probes]))
        self.view = view.take(slice(n))
        kernels = self.lens.kernels(view, self.view)
        self.problems = problems_of(mixture.bases, self.view, kernels[:, :, :n], runs, mixture.logarithm)
        self.whitening = np.linalg.inv(np.linalg.cholesky(self.problems.covariance(mixture.variances)))
        self.alpha = self.whitening.mT @ (self.whitening @ self.problems.residuals[..., None])
        features = self.problems.features
        self.fitted = (
            mixture.variances[:, : features.shape[2]] * (self.alpha.mT @ features)[:, 0]
        )  # (P, F) coefficients
        self.spread = mixture.bases.spread[:, None]
        self.stated = Stated.of(Runs(runs.x, runs.y, np.where(replaced, np.nan, runs.sd)))
        self.probes = self._sight_of(view.take(slice(n, None)), kernels[:, :, n:])  # spread over the range

    @cached_property
    def gains(self) -> Array:
        """(P,) each member's fitted gain on its base."""
        bases = self.mixture.bases
        return np.asarray(
            1 + self.fitted[:, 0] + self.fitted[:, 1] * bases.spread / np.hypot(bases.level, bases.spread)
        )

    def sight(self, x: Array) -> Sight:
        return self._sight_of(*self.look(x))

    def look(self, x: Array) -> tuple[View, Array]:
        """The frames at some points, and their kernels with the runs."""
        view = self.lens.view(self.relatives.even(x))
        return view, self.lens.kernels(view, self.view)

    def _sight_of(self, view: View, kernels: Array) -> Sight:
        base, features, uneven = self.mixture.bases.at(view)
        cross = signal(self.mixture.variances, self.mixture.bases.frame, features, self.problems.features, kernels)
        return Sight(view, kernels, features, uneven, cross, base + (cross @ self.alpha)[..., 0] * self.spread)

    def unknown(self, sight: Sight) -> Array:
        """(P, m) the variance that more runs could remove, on the member's output scale."""
        diagonals = self.lens.diagonals(sight.view)[self.mixture.bases.frame]
        left = unexplained(self.mixture.variances, sight.features, diagonals, sight.cross, self.whitening)
        return left * self.spread**2

    def scatter(self, means: Array, uneven: Array, noise: bool) -> Array:
        """(P, m) the variance that they could not."""
        variances = self.white(uneven, noise)
        if noise and any(self.stated):
            return variances + self.stated.variance(means, self.mixture.bases.logarithmic)
        return variances

    def white(self, uneven: Array, noise: bool) -> Array:
        """(P, m) the same without the stated uncertainty."""
        return white(self.mixture.variances, uneven, noise) * self.spread**2

    def variances(self, sight: Sight, noise: bool) -> Array:
        return self.unknown(sight) + self.scatter(sight.means, sight.uneven, noise)

    def left_out(self) -> tuple[Array, Array]:
        """(P, n) the means and variances of each run given the others, with the members held as they are."""
        variances = 1 / (self.whitening**2).sum(axis=1)
        bases, differences = self.mixture.bases, self.problems.residuals - self.alpha[..., 0] * variances
        strays = bases.logarithmic[:, None] * self.mixture.logarithm.resolution > 0  # the forecast adds their noise
        variances = np.maximum(variances - self.problems.known * (strays | self._replaced), 0)
        return bases.at(self.view)[0] + differences * self.spread, variances * self.spread**2

    def density(self, x: Array, readings: Array) -> Array:
        """The density of each of the readings at one point (1, d), with Student tails of 4 degrees of freedom."""
        sight = self.sight(x)
        variances, logarithmic = self.variances(sight, True), self.mixture.bases.logarithmic[:, None]
        sizes = np.abs(readings) + 1e-300
        z = np.where(logarithmic, np.log(sizes), readings)
        jacobian = np.where(logarithmic, (readings * self.mixture.logarithm.sign > 0) / sizes, 1.0)
        student = 0.375 / np.sqrt(variances) * (1 + (z - sight.means) ** 2 / variances / 4) ** -2.5
        return np.asarray(self.mixture.weights @ (student * jacobian))


@cache
def _probes(inputs: int) -> Array:
    return 0.9 * (even_points(PROBES, inputs) - 0.5)
