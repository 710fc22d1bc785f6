"""The existing processes on one output scale, fitted together and reduced to kernel expansions."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import Bend, counterpart, lift, rational

CACHE = 80_000  # kernel values that fit in the processor's cache


class Weights(NamedTuple):
    """Of an expansion's parts."""

    kernels: Array  # (2, M, K + R)
    constants: Array  # (1, K + R)
    planes: Array  # (d, K + R + 1) the last is the mean curve's
    pulls: Array  # (2, M, d + 1) for the mean curve's slopes


@dataclass(frozen=True, eq=False)
class Expansion:
    """Each process's curve, then R modes of the error of their mean, as planes plus kernels at the centres."""

    bends: Array  # (d,)
    axes: Array  # (d, d) a column for each axis of the kernels, as a sum of the bent inputs
    inverse_lengths: Array  # (2, d) of the shared curve and of the deviations
    tails: Array  # (2,)
    tilts: Array  # (2, d) the prior sd of their planes' slopes
    centres: Array  # (M, d) bent
    owners: Indices  # (M,) the process of each centre; K for those that belong to the mean curve
    gains: Array  # (K,)
    deviations: Array  # (K,) variances
    constant: float  # the variance of each process's constant
    coefficients: Array  # (M, 1 + R) for the curves, and for the modes
    levels: Array  # (K,) from standardised to the output's scale
    sizes: Array  # (K,) negative for a mirrored process

    @cached_property
    def shared(self) -> "Expansion":
        """Without the processes' own deviations. A single process has none: its second kernel is part of its curve."""
        if len(self.gains) == 1:
            return self
        return replace(self, deviations=0 * self.deviations, tilts=self.tilts * [[1], [0]])

    @cached_property
    def weights(self) -> Weights:
        count = len(self.gains)
        shares = np.vstack([np.eye(count), np.full(count, 1 / count)])
        member = shares[self.owners]
        first = self.coefficients[:, :1]
        columns = np.hstack([first * self.sizes, self.coefficients[:, 1:], first])
        targets = shares[np.minimum(np.arange(columns.shape[1]), count)].T  # (K, K + R + 1)
        shared, own = np.outer(member @ self.gains, self.gains @ targets) * columns, member @ targets * columns
        kernels = np.array([shared, (member * self.deviations) @ targets * columns])
        planes = (self.tilts[..., None] ** 2 * (self.centres.T @ np.array([shared, own]))).sum(axis=0)
        constants = self.constant * own[:, :-1].sum(axis=0, keepdims=True)
        constants[0, :count] += self.levels
        levers = np.column_stack([self.centres @ self.axes, np.ones(len(member))])
        pulls = -2 * self.tails[:, None, None] * kernels[..., -1:] * levers
        return Weights(kernels[..., :-1], constants, planes, pulls)


class Stack:
    """Expansions of equal size, evaluated side by side along a first axis of J."""

    def __init__(self, *expansions: Expansion) -> None:
        kernels = 1 + any(each.deviations.any() for each in expansions)
        weights, self.constants, self.planes, pulls = map(np.array, zip(*(e.weights for e in expansions), strict=True))
        self.weights, self.pulls = weights[:, :kernels], pulls[:, :kernels]
        self.axes = np.array([each.axes for each in expansions])
        self.bend = Bend(np.array([each.bends for each in expansions])[:, None])
        self.inverse_lengths = np.array([each.inverse_lengths[:kernels] for each in expansions])[:, :, None]
        self.tails = np.array([each.tails[:kernels] for each in expansions])[:, :, None, None]
        centres = np.array([each.centres @ each.axes for each in expansions])[:, None]
        self.counterpart = counterpart(centres * self.inverse_lengths, 1.0)

    def at(self, v: Array) -> tuple[Array, Array]:
        """At bent points (J, m, d): the columns (J, m, K + R), and the slopes of the standardised mean curve by v."""
        u = (v @ self.axes)[:, None]
        lifted = lift(u * self.inverse_lengths)
        columns, pulls = [], []
        rows = max(CACHE // self.counterpart[:, :, 0].size, 8)
        for start in range(0, max(v.shape[1], 1), rows):
            q = lifted[:, :, start : start + rows] @ self.counterpart
            k = rational(q, self.tails)
            columns.append(k @ self.weights)
            pulls.append(np.divide(k, q, out=q) @ self.pulls)
        values = np.concatenate(columns, axis=2).sum(axis=1) + v @ self.planes[..., :-1] + self.constants
        return values, self._slopes(u, np.concatenate(pulls, axis=2))

    def mean_at(self, v: Array) -> tuple[Array, Array]:
        """The standardised mean curve alone (J, m), less a constant, and its slopes."""
        u = (v @ self.axes)[:, None]
        q = lift(u * self.inverse_lengths) @ self.counterpart
        k = rational(q, self.tails)
        values = (k @ self.pulls[..., -1:] / (-2 * self.tails)).sum(axis=1) + v @ self.planes[..., -1:]
        return values[..., 0], self._slopes(u, np.divide(k, q, out=q) @ self.pulls)

    def _slopes(self, u: Array, pulls: Array) -> Array:
        on_axes = ((pulls[..., -1:] * u - pulls[..., :-1]) * self.inverse_lengths**2).sum(axis=1)
        return np.asarray(on_axes @ self.axes.mT + self.planes[:, None, :, -1])


stacked = lru_cache(maxsize=6)(Stack)
"""One family's models ask for the same few stacks again and again."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The expansion, and what a new process may expect from it. Spreads are over the points that the data covers."""

    logarithmic: bool
    expansion: Expansion
    evidence: float  # log likelihood of a row, in the plain output
    moves: Array  # (K, 2, d) each process's shift and log stretch
    extents: Array  # (K, 2, d) the middle and the width of its range, once moved
    means: Array  # (K,) of the curves
    covariance: Array  # (K, K) of the curves
    noise: float  # typical sd, over the spread
    uneven: float  # the share of its variance that is even on the other output scale
    blur: float  # sd of the mean curve's error that the modes leave out, standardised
    steepness: float  # the mean curve's squared slope over that of a plane, standardised
    relevance: Array  # (d,) each input's share of the variation
    unlikeness: Array  # (4,) how the processes differ: in level, size and shape, and beyond what the others explain

    @cached_property
    def spreads(self) -> Array:
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def spread(self) -> float:
        return float(np.exp(np.log(self.spreads).mean()))

    @cached_property
    def rows(self) -> float:
        """Of a process, on average, that are centres."""
        return float((self.expansion.owners < len(self.means)).sum() / len(self.means))

    @cached_property
    def blind(self) -> Indices:
        """The inputs that no process varies."""
        return np.flatnonzero(self.expansion.inverse_lengths[0] == 0)

    @cached_property
    def to_shapes(self) -> Array:
        """(K,) factors that give the curves one spread and one direction."""
        return np.sign(self.expansion.sizes) / self.spreads

    @cached_property
    def standard(self) -> float:
        """A standardised unit over the spread."""
        return float(np.exp(np.log(np.abs(self.expansion.sizes) / self.spreads).mean()))

    @cached_property
    def deviation(self) -> float:
        """The prior sd of a process's own deviation, over the spread; 0 if there are no others to deviate from."""
        return (
            self.standard * float(np.exp(np.log(self.expansion.deviations).mean() / 2)) if len(self.means) > 1 else 0.0
        )
