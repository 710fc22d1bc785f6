"""The terms' covariances at given points, in each of J frames: a pool and a move of the inputs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import affine, counterpart, gaussian, lift, matern, rational
from similitude.methods.bayesian.pool import Pool, stacked
from similitude.methods.bayesian.terms import KERNELS

LOCAL, DETAIL = 1.67, 0.81  # length scales, in one input's range
DEVIATION = 0.71  # the length scales of the new process's deviation, over those of the relatives'
FREE = 0.79  # the rough kernel's, over the frames' own
SMOOTH = 1.54  # of the smooth kernel, over the rough one's
MAP = 1.67  # the length scale of the output map, in spreads
STEEPEST = 20.0  # slopes level off at about six times their usual size: no move changes a curve without bound
LEAN = 0.42


@dataclass(frozen=True, eq=False)
class Frames:
    pools: Indices  # (J,)
    moves: Array  # (J, 2, d)
    box: Array  # (2, d) the middle and the width of the new process's range
    metric: Array  # (d,) inverse length scales of the terms that owe nothing to the relatives


class View(NamedTuple):
    """The frames at m points."""

    curves: Array  # (J, m, K)
    features: Array  # (J, m, F - 2) those that do not depend on the choice of base
    shape: Array  # (J, m, 1) the mean of the standardised curves
    pairs: Array  # (J, m, d) the inputs, each as far as it is expected to matter
    modes: Array  # (J, m, R) of the base's error
    places: Array  # (J, 4, m, d) scaled for the kernels: local, deviation, detail, and free

    def take(self, points: slice) -> "View":
        return View(*(part[..., points, :] for part in self))


class Lens:
    """Evaluates the frames."""

    def __init__(self, frames: Frames, pools: tuple[Pool, ...]) -> None:
        used = [pools[k] for k in frames.pools]
        self.stack = stacked(*(pool.expansion for pool in used))
        self.stretch, self.shift = affine(frames.moves)
        self.half = np.sqrt(self.stretch)
        self.middle, self.zoom = frames.box[0], np.sqrt(12) / frames.box[1]
        self.count = len(used[0].means)
        parts = (np.array(part) for part in zip(*map(_constants, used), strict=True))
        self.means, self.mixing, self.levels, self.standard, self.steepest, self.leaning, self.metrics = parts
        self.metric = frames.metric / (FREE * np.sqrt(12))

    def view(self, x: Array) -> View:
        count, (m, d) = self.count, x.shape
        stretched = x * self.stretch
        v, bending = self.stack.bend(stretched + self.shift)
        columns, slopes = self.stack.at(v)
        slopes *= bending * self.standard
        slopes /= (1 + np.square(np.square(np.square(slopes / self.steepest)))) ** 0.125  # a sharp but smooth knee
        moved = np.concatenate(
            [slopes * self.half, slopes * (stretched + self.shift / 2), columns[..., :count] - self.means], axis=2
        )
        mixed = moved @ self.mixing + self.levels
        e = (x - self.middle) * self.zoom
        features = np.ones((len(v), m, 1 + 6 * d + 2 * count))
        features[..., 1 : 1 + 2 * d] = moved[..., : 2 * d]
        features[..., 1 + 2 * d : 1 + 3 * d] = mixed[..., :1] * e
        features[..., 1 + 3 * d : 1 + 4 * d] = e
        features[..., 1 + 4 * d : 1 + 5 * d] = np.sqrt(12) * v
        features[..., 1 + 5 * d : 1 + 6 * d] = e * e - 1
        features[..., 1 + 6 * d :] = mixed[..., 1:]
        places = (v @ self.stack.axes)[:, None] * self.metrics
        places[:, 0] = v * self.metrics[:, 0]
        places[:, 3] = e * self.metric
        return View(columns[..., :count], features, mixed[..., :1], e * self.leaning, columns[..., count:], places)

    def kernels(self, a: View, b: View) -> Array:
        """(J, KERNELS, m, n) in the order of TERMS."""
        r2 = np.abs(lift(a.places) @ counterpart(b.places))
        kernels = np.empty((len(r2), KERNELS, *r2.shape[2:]))
        local, kernels[:, 4] = gaussian(r2[:, ::3] / np.array([[[1]], [[SMOOTH**2]]])).swapaxes(0, 1)
        kernels[:, 0] = a.shape * b.shape.mT * local
        kernels[:, 1] = gaussian(((a.shape - b.shape.mT) / MAP) ** 2) * local
        kernels[:, 2] = rational(1 + r2[:, 1], self.stack.tails[:, -(self.count > 1)])
        kernels[:, 3:6:2] = matern(r2[:, 2:])
        kernels[:, 6] = (a.pairs @ b.pairs.mT) ** 2
        kernels[:, 7] = a.modes @ b.modes.mT
        return kernels

    def diagonals(self, a: View) -> Array:
        """(J, KERNELS, m)"""
        diagonals = np.ones((len(a.shape), KERNELS, a.shape.shape[1]))
        for place, factor in ((0, a.shape), (6, a.pairs), (7, a.modes)):
            diagonals[:, place] = np.vecdot(factor, factor)
        diagonals[:, 6] **= 2
        return diagonals


def leaning(relevance: Array) -> Array:
    """(d,) each input's expected share of a difference: partly its share of the base's variation, partly even."""
    return LEAN * relevance + (1 - LEAN) / len(relevance)


@lru_cache(maxsize=6)
def _constants(pool: Pool) -> tuple[Array, ...]:
    """The curves' means; the affine map from slopes and curves to the shape and the family terms; scalings."""
    count, d = len(pool.means), len(pool.relevance)
    contrast = (np.eye(count) - 1 / count) / np.sqrt(max(count - 1, 1))
    moves = pool.moves.reshape(count, -1).T @ contrast
    shapes = np.diag(pool.to_shapes)
    size = np.sqrt((pool.spreads**2).mean())
    curves = np.hstack([shapes.mean(axis=1, keepdims=True), contrast / size, shapes @ contrast])
    mixing = np.vstack([np.hstack([np.zeros((2 * d, 1)), moves, moves]), curves])
    inverse = pool.expansion.inverse_lengths
    detail = np.maximum(inverse[0] / max(inverse[0].max(), 1e-9), 0.1) / DETAIL / d**0.25
    lean = np.sqrt(leaning(pool.relevance))
    metrics = np.array([lean * d**0.25 / LOCAL, inverse[int(count > 1)] / DEVIATION, detail, detail])
    levels = np.concatenate([[0], pool.means @ contrast / size, np.zeros(count)])
    standard = np.full((1, 1), pool.standard)
    steepest = STEEPEST * (np.sqrt(pool.steepness) * standard + 0.1)
    return pool.means[None], mixing, levels[None], standard, steepest, lean[None], metrics[:, None]
