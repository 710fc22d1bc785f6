"""The bases that a new process might follow, and the odds of rescaling them."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.frames import View
from similitude.methods.bayesian.kinship import Kinship
from similitude.methods.bayesian.pool import Pool

# How a mix of the curves becomes a base: as it is, times a factor, rescaled and offset, or not at all.
SAME, PROPORTIONAL, AFFINE, ALONE = range(4)
LOG_ODDS = (0.0, -0.5, -1.7, -2.6)
MIRRORED = -2.8  # log odds
SLACK = 0.5  # sd of a gain about its estimate from the runs
FAR = 0.28  # a rescaled base is tried if its log size differs by this much
FARTHEST = 3.0  # or, on the logarithmic scale, its level by this much
STEEPEST = 2.0  # gain on the logarithmic scale. It is a power of the output, which soon grows out of all bounds.
QUIET = 0.1  # spreads
MILD = 0.33  # a spread of logarithms so small that any gain is harmless


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """H bases, each `curves @ mix + offset` in one frame."""

    frame: Indices
    kind: Indices
    mix: Array  # (H, K)
    offset: Array
    level: Array  # the base's mean
    spread: Array  # its sd: the unit of every term
    logarithmic: Indices  # 1 on the logarithmic scale

    @property
    def reach(self) -> Array:
        """Log of the base's size over its spread."""
        return np.asarray(np.log(np.hypot(self.level, self.spread) / self.spread))

    def take(self, rows: Indices) -> "Hypotheses":
        return Hypotheses(*(column[rows] for column in vars(self).values()))

    def at(self, view: View) -> tuple[Array, Array, Array]:
        """The bases (H, m), all their features (H, m, F), and the shape of uneven noise (H, m)."""
        base = (view.curves[self.frame] @ self.mix[..., None])[..., 0] + self.offset[:, None]
        centred = base - self.level[:, None]
        features = np.empty((*base.shape, 2 + view.features.shape[2]))
        features[..., 0] = centred / self.spread[:, None]
        features[..., 1] = base / np.hypot(self.level, self.spread)[:, None]
        features[..., 2:] = view.features[self.frame]
        uneven = np.where(self.logarithmic[:, None], np.exp(np.clip(-2 * centred, -30, 6)), features[..., 1] ** 2)
        return base, features, uneven


def propose(pools: list[Pool], kin: Kinship, curves: Array, z: Array) -> tuple[Hypotheses, Array, Indices]:
    """Hypotheses for runs z (J, n) in frames with these pools and curves (J, n, K), their log priors and mixes.

    Arrays run over (kind, frame, mix). A rescaled base is kept only where it differs from the same mix as it is.
    """
    means, covariance = np.array([p.means for p in pools]), np.array([p.covariance for p in pools])
    spreads, typical = np.array([p.spreads for p in pools]), np.array([[p.spread] for p in pools])
    plain = np.array([[not p.logarithmic] for p in pools])
    shapes = kin.mixes * (np.array([p.to_shapes for p in pools]) * typical)[:, None]
    mixes = np.stack([np.broadcast_to(kin.mixes, shapes.shape), shapes, shapes, 0 * shapes])
    level = (mixes @ means[..., None])[..., 0]
    spread = np.sqrt(np.vecdot(mixes @ covariance, mixes) + 0.01 * (mixes**2 @ spreads[..., None] ** 2)[..., 0])
    gain, offset, keep = np.ones(level.shape), np.zeros(level.shape), np.zeros(level.shape, dtype=bool)
    offset[ALONE], spread[ALONE] = means.mean(axis=1, keepdims=True), typical
    if z.size:
        middle, own = z.mean(axis=1, keepdims=True), z.std(axis=1, keepdims=True)
        varied = own > 1e-13 * np.abs(middle)
        quiet = plain.all() and _quiet(curves / spreads[:, None], z / typical)
        guess = np.where(plain, np.minimum(typical, np.abs(middle)), typical)
        offset[ALONE], spread[ALONE] = middle, np.where(quiet, typical, np.where(varied, own, guess))
        gain[1:ALONE], offset[1:ALONE] = _matched(shapes @ curves.mT, spread[AFFINE], z, varied, plain)
        tame = plain | (np.abs(gain[AFFINE]) < np.maximum(STEEPEST, MILD / spread[AFFINE]))
        if not quiet:
            keep[PROPORTIONAL], keep[AFFINE] = True, tame & (varied | plain & (z.shape[1] == 1))
    mixes, level, spread = mixes * gain[..., None], level * gain + offset, spread * np.abs(gain)

    near = np.where(plain, 5 * spread, np.minimum(5 * spread, FARTHEST))
    apart = (np.abs(np.log(spread / spread[SAME])) > FAR) | (np.abs(level - level[SAME]) > near)
    keep &= apart | (np.vecdot(mixes @ covariance, mixes[SAME]) < 0)
    keep[SAME] = keep[ALONE, :, 0] = True
    odds = _rescaling_odds(level, spread, means, typical, plain) + MIRRORED * (gain < 0)
    odds[:ALONE] += kin.log_priors
    kind, frame, mix = np.nonzero(keep)
    found = Hypotheses(frame, kind, mixes[keep], offset[keep], level[keep], spread[keep], 1 - plain[frame, 0])
    return found, odds[keep], mix


def _quiet(curves: Array, z: Array) -> bool:
    """Whether the runs are zero, or near it where a relative is too. They then say nothing of the size."""
    small = np.abs(curves).max(axis=1).min() < QUIET
    return bool(np.abs(z).max() <= QUIET * small)


def _matched(bases: Array, spread: Array, z: Array, varied: Mask, plain: Mask) -> tuple[Array, Array]:
    """The gains and the offsets (2, J, H) that take bases (J, H, n) to the runs: in proportion, and affinely."""
    middle, centre = z.mean(axis=1, keepdims=True), bases.mean(axis=2)
    factor = np.vecdot(bases, z[:, None]) / (np.vecdot(bases, bases) + 1e-6 * z.shape[1] * spread**2)
    direction = np.where(np.vecdot(bases, (z - middle)[:, None]) < 0, -1, 1)
    slope = direction * z.std(axis=1, keepdims=True) / np.maximum(bases.std(axis=2), 0.05 * spread)
    gains = np.array([np.where(plain, factor, 1), np.where(varied, slope, 1)])
    gains[np.abs(gains) < 1e-30] = 1e-30
    return gains, np.array([np.where(plain, 0, middle - centre), middle - gains[1] * centre])


def _rescaling_odds(level: Array, spread: Array, means: Array, typical: Array, plain: Mask) -> Array:
    """A rescaled base takes its size and level from the runs, so it must pay for them.

    Its odds are their heavy-tailed prior density, over the density with which its pinned terms would give them:
    the integral over all sizes and levels, done near its peak.
    """
    sizing, width = _cauchy(np.log(spread / typical), 1.5) + np.log(2.5 * SLACK), np.log(2.5 * spread)
    near = _cauchy(level - means.mean(axis=1)[:, None], typical + spread + means.std(axis=1)[:, None])
    odds = sizing + np.where(plain, np.logaddexp(near, _cauchy(level, 3 * spread)) - np.log(2), near) + width
    odds[PROPORTIONAL] = np.where(plain, sizing, _cauchy(level - level[SAME], 1.5) + width)[PROPORTIONAL]
    odds[SAME] = 0
    return np.asarray(odds + np.array(LOG_ODDS)[:, None, None])


def _cauchy(value: Array, scale: Array | float) -> Array:
    return np.asarray(-np.log(np.pi * scale * (1 + (value / scale) ** 2)))
