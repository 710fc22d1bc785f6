"""The existing processes on one output scale, as one Gaussian process."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import bend, blend, squared_distances

LEVEL = 9.0  # prior variance of each process's constant


class View(NamedTuple):
    """The pool at m points."""

    x: Array  # (m, d) in the box of the existing data
    u: Array  # (m, d) bent
    curves: Array  # (m, K)
    slopes: Array  # (m, K, d) by u
    explained: Array  # (m, M) the base's error has covariance prior - explained explained'


@dataclass(frozen=True, eq=False)
class Pool:
    """Process k is level_k + size_k (gain_k f(u) + d_k(u)): a shared curve and a deviation of its own."""

    bends: Array  # (d,)
    shared: Array  # (d,) inverse length scales of f
    own: Array  # (d,) inverse length scales of d
    rough: Array  # (2,) the Matérn share of f and of d
    gains: Array  # (K,) times the amplitude of f
    deviations: Array  # (K,) variances of d
    centres: Array  # (M, d) bent
    owners: Indices  # (M,)
    noises: Array  # (M,) variances
    weights: Array  # (2, M, K) of the kernels of f and d at the centres, in each curve
    levels: Array  # (K,)

    def view(self, x: Array, errors: bool = True) -> View:
        u = bend(x, self.bends)[0]
        m, d = u.shape
        curves, slopes, kernels = self.levels, 0.0, []
        for inverse, rough, weights, moments in zip((self.shared, self.own), self.rough, self.weights, self._moments):
            k, slope = blend(squared_distances(u * inverse, self.centres * inverse), rough)
            pulls = (slope @ moments).reshape(m, len(self.levels), d + 1)
            curves = curves + k @ weights
            slopes = slopes + (pulls[..., :d] - pulls[..., d:] * u[:, None]) * inverse**2
            kernels.append(k)
            if len(self.levels) == 1:
                break
        if not errors:
            return View(x, u, curves, slopes, u[:, :0])
        count = len(self.levels)
        cross = kernels[0] * (self.gains.mean() * self.gains[self.owners]) + LEVEL / count
        if count > 1:
            cross += kernels[1] * (self.deviations[self.owners] / count)
        return View(x, u, curves, slopes, cross @ self._whitening.T)

    def covariances(self, a: View, b: View) -> tuple[Array, Array]:
        """(m, n) the covariance of the mean curve's error, and the correlation of a process's own deviation."""
        f, d = (blend(squared_distances(a.u * s, b.u * s), r)[0] for s, r in zip((self.shared, self.own), self.rough))
        return self._prior(f, d) - a.explained @ b.explained.T, d

    def variances(self, a: View) -> Array:
        return np.maximum(self._prior(1.0, 1.0) - np.einsum("mj,mj->m", a.explained, a.explained), 0)

    def _prior(self, f, d):
        count = len(self.levels)
        return self.gains.mean() ** 2 * f + self.deviations.mean() / count * d + LEVEL / count

    @cached_property
    def _moments(self) -> Array:
        extended = np.column_stack([self.centres, np.ones(len(self.centres))])
        return (self.weights[..., None] * extended[:, None]).reshape(2, len(extended), -1)

    @cached_property
    def _whitening(self) -> Array:
        u, gains = self.centres, self.gains[self.owners]
        k = blend(squared_distances(u * self.shared, u * self.shared), self.rough[0])[0] * gains * gains[:, None]
        edges = np.searchsorted(self.owners, np.arange(len(self.levels) + 1))
        for a, b, variance in zip(edges, edges[1:], self.deviations):
            k[a:b, a:b] += LEVEL + variance * blend(squared_distances(u[a:b] * self.own, u[a:b] * self.own), self.rough[1])[0]
        k.flat[:: len(k) + 1] += self.noises
        return lapack.dtrtri(lapack.dpotrf(k.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
