"""Intervals, which the paper lacks: the spread that the ridge fit leaves in its coefficients, plus the noise."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array
from similitude.methods.interface import Band, Runs
from similitude.methods.staged.changes import Kind
from similitude.methods.staged.migration import LEAST_NOISE, Migration

PRIOR_RUNS = 3  # what the usual sizes are worth, in Student's degrees of freedom
TRUST = 4.0  # and in runs, against the leave-one-out errors
WIDEST = 1000.0  # the factor to a bound on the logarithmic scale, where a curve that nears zero has no limit


@dataclass(frozen=True, eq=False)
class Spread:
    """The uncertainty of one migration, in scaled units."""

    migration: Migration
    explained: Array  # (p, k) the moves' covariance is diag(sizes²) - explained explained'
    inflation: float  # of the variance, where the left-out runs fell wider than they should
    stated: float | None  # the runs' typical known variance
    runs: int

    @classmethod
    def of(cls, migration: Migration, runs: Runs, miss: Array, variance: Array) -> "Spread":
        linear = migration.linearised(runs)
        among, across = migration.covariance(linear)
        explained = np.linalg.solve(np.linalg.cholesky(among), across.T).T
        if explained.shape[1] > len(explained):
            explained = np.linalg.qr(explained.T).R.T
        inflation = max(float(((miss**2 / variance).sum() + TRUST) / (len(miss) + TRUST)), 1)
        stated = linear.known[~np.isnan(runs.sd)]
        return cls(migration, explained, inflation, float(np.median(stated)) if len(stated) else None, len(miss))

    def variance(self, x: Array, noise: bool) -> tuple[Array, Array]:
        """The prediction, and its variance.

        Scatter beyond what is stated, or beyond the relatives', may be misfit, so the curve's interval keeps it.
        """
        fit = self.migration
        tangent = fit.amendment.tangent(x, fit.fused(x))
        features = fit.features(x, tangent)
        curve = features**2 @ fit.sizes[fit.kinds] ** 2 - ((features @ self.explained) ** 2).sum(axis=1)
        usual = fit.usual_noise if self.stated is None else LEAST_NOISE
        scatter = (fit.sizes[Kind.NOISE] * usual) ** 2
        if not noise:
            scatter = max(scatter - usual**2, 0)
        variance = np.maximum(curve, 0) + fit.sizes[Kind.BASE_ERROR] ** 2 * tangent.doubt + scatter
        return tangent.value, self.inflation * variance + noise * (self.stated or 0)

    def band(self, value: Array, variance: Array, level: float) -> Band:
        """In the output's unit."""
        from scipy.special import stdtrit

        reach = stdtrit(self.runs + PRIOR_RUNS, (1 + level) / 2) * np.sqrt(variance)
        scale = self.migration.amendment.new
        if scale.logarithmic:
            most = np.log(WIDEST) / abs(scale.spread)
            reach = most * np.tanh(reach / most)
        middle, first, second = scale.invert(np.array([value, value - reach, value + reach]))
        return Band(middle, np.minimum(first, second), np.maximum(first, second))
