"""The existing processes as one Gaussian process, and the likelihood of its parameters.

Standardised, process k reads  gain_k f + deviation_k + constant_k + noise.  Each of f and deviation_k is a plane in
v = bend(stretch_k x + shift_k)  plus a stationary process in  u = v axes.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import share
from similitude.methods.bayesian.kernel import Bend, affine, counterpart, decayed, lift

LEVEL = 9.0  # prior variance of each process's constant
JITTER = 1e-11  # of the prior variance
LONGEST_TAIL = 200.0
MOST_SKEWED = 10  # with more inputs, the axes stay square


class Places(NamedTuple):
    """Where each parameter stands in one vector. Pairs are for f and for the deviations; sizes are log sd."""

    lengths: Indices  # (2, d) logarithms
    bends: Indices  # (d,)
    skews: Indices  # one for each of `Sample.pairs`
    tilts: Indices  # (2, d) of the planes' slopes
    tails: Indices  # (2,) logits
    size: Indices  # (1,) of f
    gains: Indices  # (K,)
    deviations: Indices  # (K,)
    noises: Indices  # (K,)
    uneven: Indices  # (1,) logit of the share of the noise that follows `Sample.noise_shape`
    moves: Indices  # (K, 2, moving inputs) shift and log stretch


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of the existing processes, one process after another."""

    x: Array  # (N, d) in [-½, ½]
    t: Array  # (N,) standardised
    known: Array  # (N,) variance known beforehand
    noise_shape: Array  # (N,) the variance of noise that is even on the other output scale
    owners: Indices  # (N,)
    varies: Mask  # (d,) the inputs that are not constant
    moving: Indices  # the inputs along which processes may be shifted and stretched
    deviating: bool  # a single process has no deviation, unless its curve needs a second kernel

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.owners)

    @cached_property
    def member(self) -> Array:
        """(N, K)"""
        return np.eye(len(self.sizes))[self.owners]

    @cached_property
    def blocks(self) -> list[slice]:
        ends = np.cumsum(self.sizes)
        return [slice(a, b) for a, b in zip(ends - self.sizes, ends, strict=True)]

    @cached_property
    def pairs(self) -> tuple[Indices, ...]:
        """The inputs, and the other inputs' axes that they may lean into."""
        both = np.outer(self.varies, self.varies) & (self.varies.sum() <= MOST_SKEWED)
        return np.nonzero(both & ~np.eye(len(both), dtype=bool))

    @cached_property
    def places(self) -> Places:
        d, count = self.x.shape[1], len(self.sizes)
        shapes = [(2, d), (d,), self.pairs[0].shape, (2, d), (2,), (1,), *[(count,)] * 3, (1,)]
        shapes.append((count, 2, len(self.moving)))
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        parts = np.split(np.arange(ends[-1]), ends[:-1])
        return Places(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def take(self, rows: Indices) -> "Sample":
        return replace(
            self, **{name: getattr(self, name)[rows] for name in ("x", "t", "known", "noise_shape", "owners")}
        )

    def thinned(self, most: int) -> "Sample":
        return self if len(self.t) <= most else self.take(share(self.sizes, most))


class Joint:
    """The Gaussian process at one vector of parameters, on one sample."""

    def __init__(self, sample: Sample, vector: Array) -> None:
        self.sample, self.vector = sample, vector
        at = sample.places
        self.bends = vector[at.bends]
        self.tails = LONGEST_TAIL / (1 + LONGEST_TAIL * np.exp(-vector[at.tails]))
        self.inverse_lengths = np.exp(-vector[at.lengths]) * sample.varies / np.sqrt(2 * self.tails[:, None])
        self.gains = vector[at.gains] * np.exp(vector[at.size])
        self.deviations = np.exp(2 * vector[at.deviations]) * sample.deviating
        self.noises = np.exp(2 * vector[at.noises])
        self.uneven = 1 / (1 + np.exp(-vector[at.uneven][0]))
        self.moves = np.zeros((len(at.gains), 2, sample.x.shape[1]))
        self.moves[:, :, sample.moving] = vector[at.moves]
        self.factors, self.addends = (each[sample.owners, 0] for each in affine(self.moves))
        self.moved = sample.x * self.factors + self.addends
        self.v, self.slope = Bend(vector[at.bends])(self.moved)
        self.axes = np.eye(len(self.bends))
        self.axes[sample.pairs] = vector[at.skews]
        self.u = self.v @ self.axes
        self.white = self.noises[sample.owners] * (1 + self.uneven * (sample.noise_shape - 1))
        self.tilts = np.exp(vector[at.tilts]) * sample.varies * [[1], [len(self.gains) > 1]]
        # (2, N, d) the factors of the planes' covariances, and their derivatives by v
        self.pitch = self.tilts[:, None] * np.array([self.gains, np.ones(len(self.gains))])[:, sample.owners, None]
        self.planes = self.pitch * self.v
        self.variances = (self.gains**2 + self.deviations + LEVEL)[sample.owners] + (self.planes**2).sum(axis=(0, 2))
        self.diagonal = self.white + sample.known + JITTER * self.variances + 1e-9

    def bases(self, which: int, a: Array, b: Array) -> Array:
        """1 + r² between points on the axes, for f (0) or the deviations (1)."""
        return lift(a * self.inverse_lengths[which]) @ counterpart(b * self.inverse_lengths[which], 1.0)

    def covariance(self, other: "Joint") -> tuple[Array, list[list["Block"]]]:
        """With another sample's rows, without noise; and the one block of f, then those of the deviations."""
        shared = Block.of(
            slice(None), self.bases(0, self.u, other.u), self.tails[0], self.gains[self.sample.owners, None]
        )
        shared.k[:] *= other.gains[other.sample.owners]
        total, own = self.planes[0] @ other.planes[0].T.copy(), []  # a copy avoids the symmetric product
        total += shared.k
        left = lift(self.u * self.inverse_lengths[1])
        right = counterpart(other.u * self.inverse_lengths[1], 1.0)
        for a, b, variance in zip(self.sample.blocks, other.sample.blocks, self.deviations, strict=True):
            total[a, b] += LEVEL + self.planes[1, a] @ other.planes[1, b].T.copy()
            if variance:
                own.append(Block.of(a, left[a] @ right[:, b], self.tails[1], variance))
                total[a, b] += own[-1].k
        return total, [[shared], own]


class Block(NamedTuple):
    """A rational quadratic covariance k = size q^-tail among some rows, with what its derivatives need."""

    rows: slice
    q: Array
    logs: Array  # of q
    k: Array

    @classmethod
    def of(cls, rows: slice, q: Array, tail: float, size: Array | float) -> "Block":
        logs = np.log(q)
        k = decayed(logs * -tail, tail)
        k *= size
        return cls(rows, q, logs, k)


class Likelihood(Joint):
    """`value` is the negative log likelihood, or infinity where the covariance cannot be factorised."""

    def __init__(self, sample: Sample, vector: Array) -> None:
        super().__init__(sample, vector)
        covariance, self.blocks = self.covariance(self)
        covariance.flat[:: len(covariance) + 1] += self.diagonal
        self.factor, failed = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
        self.alpha: Array = np.asarray(lapack.dpotrs(self.factor, sample.t, lower=1)[0])
        self.value = np.inf if failed else float(0.5 * sample.t @ self.alpha + np.log(self.factor.diagonal()).sum())

    @cached_property
    def whitening(self) -> Array:
        """The inverse of the Cholesky factor."""
        return triangular_inverse(self.factor)

    @cached_property
    def left_out(self) -> tuple[Array, Array]:
        """How far the others miss each row, and the variance of that miss."""
        variances = 1 / np.vecdot(self.whitening.T, self.whitening.T)
        return self.alpha * variances, variances

    @cached_property
    def precision(self) -> Array:
        half = lapack.dlauum(self.whitening, lower=1)[0]
        whole: Array = np.add(half, half.T, order="C")
        whole.flat[:: len(whole) + 1] *= 0.5
        return whole


def triangular_inverse(lower: Array) -> Array:
    """By halves, which puts most of the work in matrix products. It is a third quicker than LAPACK's own."""
    half = len(lower) // 2
    if half < 32:
        return np.asarray(lapack.dtrtri(lower, lower=1)[0])
    inverse = np.zeros(lower.shape, order="F")
    inverse[:half, :half] = first = triangular_inverse(lower[:half, :half])
    inverse[half:, half:] = last = triangular_inverse(lower[half:, half:])
    inverse[half:, :half] = blas.dtrmm(
        -1.0, last, blas.dtrmm(1.0, first, lower[half:, :half], side=1, lower=1), lower=1
    )
    return inverse
