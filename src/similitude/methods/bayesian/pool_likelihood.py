"""The existing processes as one Gaussian process, and the likelihood of its parameters.

Standardised, process k reads  gain_k f(v) + deviation_k(v) + constant_k + noise,  at  v = bend(stretch_k x + shift_k).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import share
from similitude.methods.bayesian.kernel import Bend, affine, counterpart, lift, rational

LEVEL = 9.0  # prior variance of each process's constant
JITTER = 1e-11  # of the prior variance
LONGEST_TAIL = 200.0


class Places(NamedTuple):
    """Where each parameter stands in one vector. Pairs are for f and for the deviations; sizes are log sd."""

    lengths: Indices  # (2, d) logarithms
    bends: Indices  # (d,)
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
    def places(self) -> Places:
        d, count = self.x.shape[1], len(self.sizes)
        shapes = [(2, d), (d,), (2,), (1,), (count,), (count,), (count,), (1,), (count, 2, len(self.moving))]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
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
        self.bends, self.raw_gains = vector[at.bends], vector[at.gains]
        self.tails = LONGEST_TAIL / (1 + LONGEST_TAIL * np.exp(-vector[at.tails]))
        self.inverse_lengths = np.exp(-vector[at.lengths]) * sample.varies / np.sqrt(2 * self.tails[:, None])
        self.gains = vector[at.gains] * np.exp(vector[at.size])
        self.deviations = np.exp(2 * vector[at.deviations]) * (len(at.gains) > 1)
        self.noises = np.exp(2 * vector[at.noises])
        self.uneven = 1 / (1 + np.exp(-vector[at.uneven][0]))
        self.moves = np.zeros((len(at.gains), 2, sample.x.shape[1]))
        self.moves[:, :, sample.moving] = vector[at.moves]
        self.factors, self.addends = (each[sample.owners, 0] for each in affine(self.moves))
        self.moved = sample.x * self.factors + self.addends
        self.v, self.slope = Bend(vector[at.bends])(self.moved)
        self.white = self.noises[sample.owners] * (1 + self.uneven * (sample.noise_shape - 1))
        self.variances = (self.gains**2 + self.deviations + LEVEL)[sample.owners]
        self.diagonal = self.white + sample.known + JITTER * self.variances + 1e-9

    def bases(self, which: int, a: Array, b: Array) -> Array:
        """1 + r² between points, for f (0) or the deviations (1)."""
        return lift(a * self.inverse_lengths[which]) @ counterpart(b * self.inverse_lengths[which], 1.0)

    def covariance(self, other: "Joint") -> tuple[Array, list[tuple[Array, Array]]]:
        """With another sample's rows, without noise; and 1 + r² and the covariance of f, then of each deviation."""
        q = self.bases(0, self.v, other.v)
        shared = rational(q, self.tails[0])
        shared *= self.gains[self.sample.owners, None]
        shared *= self.gains[other.sample.owners]
        total, parts = shared.copy(), [(q, shared)]
        left = lift(self.v * self.inverse_lengths[1])
        right = counterpart(other.v * self.inverse_lengths[1], 1.0)
        for a, b, variance in zip(self.sample.blocks, other.sample.blocks, self.deviations, strict=True):
            total[a, b] += LEVEL
            if variance:
                q = left[a] @ right[:, b]
                parts.append((q, variance * rational(q, self.tails[1])))
                total[a, b] += parts[-1][1]
        return total, parts


class Likelihood(Joint):
    """`value` is the negative log likelihood, or infinity where the covariance cannot be factorised."""

    def __init__(self, sample: Sample, vector: Array) -> None:
        super().__init__(sample, vector)
        covariance, self._parts = self.covariance(self)
        covariance.flat[:: len(covariance) + 1] += self.diagonal
        self.factor, failed = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
        self.alpha: Array = self.solve(sample.t)
        self.value = np.inf if failed else float(0.5 * sample.t @ self.alpha + np.log(self.factor.diagonal()).sum())

    def solve(self, right: Array) -> Array:
        return np.asarray(lapack.dpotrs(self.factor, right, lower=1)[0])

    @cached_property
    def precision(self) -> Array:
        half = lapack.dpotri(self.factor, lower=1)[0]
        whole: Array = np.add(half, half.T, order="C")
        whole.flat[:: len(whole) + 1] *= 0.5
        return whole

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The gradient ½ tr(K⁻¹ dK) - ½ α' dK α, and the average information ½ (dK α)' K⁻¹ (dK α)."""
        at, member, alpha = self.sample.places, self.sample.member, self.alpha
        pushes, traces = np.zeros((len(alpha), len(self.vector))), np.zeros(len(self.vector))  # dK α and tr(K⁻¹ dK)
        motions = self._motions()
        for part, ((q, k), rows) in enumerate(zip(self._parts, [slice(None), *self.sample.blocks], strict=False)):
            which = min(part, 1)
            places, moved = self._moved_by(which, part - 1, motions[rows])
            push, trace = self._kernel_terms(which, q, k, rows, moved)
            size = at.deviations[part - 1] if which else at.size[0]
            columns = np.concatenate([[size, at.tails[which]], places.ravel()])
            real = columns >= 0
            pushes[rows, columns[real]] += push[:, real]
            traces[columns[real]] += trace[real]

        shared = self._parts[0][1]
        pushes[:, at.gains] = (shared @ (member * alpha[:, None]) + member * pushes[:, at.size] / 2) / self.raw_gains
        traces[at.gains] = 2 * np.vecdot(self.precision, shared) @ member / self.raw_gains
        tilt = self.noises[self.sample.owners] * (self.sample.noise_shape - 1) * self.uneven * (1 - self.uneven)
        whites, columns = np.column_stack([2 * self.white[:, None] * member, tilt]), np.append(at.noises, at.uneven)
        pushes[:, columns], traces[columns] = whites * alpha[:, None], self.precision.diagonal() @ whites

        gradient = 0.5 * (traces - alpha @ pushes)
        information = 0.5 * pushes.T @ (self.precision @ pushes)
        sizes = np.concatenate([at.size, at.deviations, at.noises])
        # A variance that is far too large has little average information, and would take too long a step.
        information[sizes, sizes] += 0.6 * np.maximum(gradient[sizes], 0)
        return gradient, information

    def _motions(self) -> Array:
        """(N, 4, d) dv by the log length, the bend, and the row's own shift and log stretch."""
        by_move = np.array([np.sqrt(self.factors), self.moved - self.addends / 2])
        ahead, behind = Bend(self.bends + np.array([1e-3, -1e-3])[:, None, None])(self.moved)[0]
        return np.stack([-self.v, (ahead - behind) / 2e-3, *(self.slope * by_move)], axis=1)

    def _moved_by(self, which: int, owner: int, motions: Array) -> tuple[Indices, Array]:
        """The places (c, d) of the parameters that move a kernel's points, -1 for none; and dv (rows, c, d)."""
        at, sample = self.sample.places, self.sample
        moves = np.full(self.moves.shape, -1)
        moves[:, :, sample.moving] = at.moves
        if which:
            return np.vstack([at.lengths[1], at.bends, moves[owner]]), motions
        if not len(sample.moving):
            return np.vstack([at.lengths[0], at.bends]), motions[:, :2]
        each = (sample.member[:, :, None, None] * motions[:, None, 2:]).reshape(len(motions), -1, motions.shape[2])
        return np.vstack([at.lengths[0], at.bends, *moves]), np.concatenate([motions[:, :2], each], axis=1)

    def _kernel_terms(self, which: int, q: Array, k: Array, rows: slice, moved: Array) -> tuple[Array, Array]:
        """dK α and tr(K⁻¹ dK) of one kernel: by its size, by its tail, and by each way of moving its points."""
        v, alpha, precision, tail = self.v[rows], self.alpha[rows], self.precision[rows, rows], self.tails[which]
        slope = k / q
        by_tail = np.log(q, out=q)  # q is not needed again
        by_tail -= 1
        by_tail *= k
        by_tail += slope
        turn = -tail * (1 - tail / LONGEST_TAIL)

        # Moving the points by e in input i gives dK_ab = -2 tail λ_i² slope_ab (v_a - v_b)(e_a - e_b).
        weighted = np.concatenate([np.ones_like(moved[:, :1]), moved], axis=1) * alpha[:, None, None]
        both = slope @ np.stack([weighted, weighted * v[:, None]], axis=1).reshape(len(v), -1)
        plain, levered = both.reshape(len(v), 2, -1, v.shape[1]).swapaxes(0, 1)
        pull = v[:, None] * plain - levered
        rate = -2 * tail * self.inverse_lengths[which] ** 2
        push = (moved * pull[:, :1] - pull[:, 1:]) * rate
        slope *= precision
        trace = 2 * np.einsum("ncd,nd->cd", moved, slope.sum(axis=1)[:, None] * v - slope @ v) * rate
        pushes = np.column_stack([2 * (k @ alpha), turn * (by_tail @ alpha), push.reshape(len(v), -1)])
        totals = [2 * np.vecdot(precision, k).sum(), turn * np.vecdot(precision, by_tail).sum()]
        return pushes, np.concatenate([totals, trace.ravel()])
