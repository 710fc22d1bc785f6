"""Outputs that rest on a limit over part of the range, as power does below cut-in, or at its rating.

A smooth kernel rings at the corner. So a reading on the limit is taken to mean only that a smooth *free* curve lies
beyond it. That curve is migrated, and the prediction is clipped. Pairs are for the lower limit and the upper.
"""

from dataclasses import dataclass, replace

import numpy as np

from similitude.arrays import Array, Mask
from similitude.methods.bayesian.censoring import freed_rows
from similitude.methods.bayesian.relatives import Relatives, distinct, stacked_rows
from similitude.methods.bayesian.strays import SMALL
from similitude.methods.interface import NO_LIMITS, Runs, Source

SIDES = np.array([-1.0, 1.0])
FEWEST = 3  # rows of a process on a plateau, and off it
LEAST_SHARE = 0.04  # of its rows
DEEP = 0.1  # spreads beyond a limit
SURPRISING = 0.03  # spreads between the free curves at two runs, at which their tie tells of a plateau
STEPS = 3.0  # of rounded readings, by which the free curves must differ besides
SAME = 1e-12  # relative: a limit that went through a change of units


@dataclass(frozen=True, eq=False)
class Plateau:
    relatives: Relatives  # their free curves
    theirs: Array  # (2, K) their limits, infinite where there is none

    @classmethod
    def fit(cls, sources: tuple[Source, ...], categorical: Mask, relatives: Relatives) -> "Plateau | None":
        """None unless some relative has a plateau. `relatives` is the ordinary fit of these sources."""
        parts = [distinct(source.runs)[0] for source in sources]
        theirs = np.array([[_limit(runs, side) for runs in parts] for side in SIDES])
        if np.isinf(theirs).all():
            return None
        ends = np.array([[runs.y.min(), runs.y.max()] for runs in parts]).T
        theirs = np.where([np.isin(*pair) for pair in zip(ends, theirs, strict=True)], ends, theirs)  # however few tie
        runs, owners = stacked_rows(parts)
        at_zero = np.isin([runs.y.min(), runs.y.max()], 0) & ((theirs == 0) == np.isfinite(theirs)).all(axis=1)
        theirs[at_zero & np.isfinite(theirs).any(axis=1)] = 0  # it binds those that never reach it too
        sides = resting(runs.y, theirs[:, owners])
        if np.bincount(owners, sides == 0).min() < FEWEST:
            return None
        if (freed := freed_rows(replace(runs, x=relatives.even(runs.x)), owners, sides, relatives.sign)) is None:
            return None
        freed = replace(freed, x=np.vstack([part.x for part in parts]))
        rows = [np.flatnonzero((owners == k) & ~np.isnan(freed.y)) for k in range(len(sources))]
        free = tuple(replace(source, runs=freed.take(own)) for source, own in zip(sources, rows, strict=True))
        return cls(Relatives.fit(free, categorical, sketch=False), theirs)

    def limits(self, runs: Runs) -> Array | None:
        """(2,) those of the new process, or None while one is unknown."""
        limits = NO_LIMITS.copy()
        for k in np.flatnonzero(np.isfinite(self.theirs).any(axis=1)).tolist():
            limits[k] = self._limit_of(runs, k)
        return None if np.isnan(limits).any() else limits

    def curves(self, x: Array) -> dict[str, Array]:
        pairs = zip(self.relatives.curves(x).items(), self.theirs.T, strict=True)
        return {name: curve.clip(*limits) for (name, curve), limits in pairs}

    def missed(self, runs: Runs, limits: Array) -> bool:
        """Whether no run reads a limit of zero, though one lies well inside every relative's plateau there."""
        unread = np.isfinite(limits) & ~np.isin(limits, runs.y)
        return bool(len(runs.y)) and any(self._deep(runs.x, side).any() for side in SIDES[unread])

    def _limit_of(self, runs: Runs, k: int) -> float:
        """Zero holds at any size. Another limit may be the relatives' alone: it needs a run on it, or two that tie."""
        side, at_zero = float(SIDES[k]), not self.theirs[k].any()
        if not len(runs.y):
            return 0.0 if at_zero else np.nan
        farthest = side * float((side * runs.y).max())
        known = np.isclose(farthest, self.theirs[k], rtol=SAME, atol=0).any()
        if (farthest or not at_zero) and (known or self._tie_at(runs, farthest)):
            return farthest
        return 0.0 if at_zero and side * farthest <= 0 and not self._noisy(runs, side) else np.nan

    def _tie_at(self, runs: Runs, reading: float) -> bool:
        """Whether runs share this reading though the free curves differ, by more than rounding would hide."""
        if (tied := runs.y == reading).sum() < 2 or tied.all():
            return False
        free = self._free(runs.x)
        hidden = STEPS * _step(runs.y) / np.ptp(runs.y) * np.ptp(free, axis=1).mean()
        return bool(np.ptp(free[:, tied], axis=1).mean() > SURPRISING + hidden)

    def _noisy(self, runs: Runs, side: float) -> bool:
        """Whether runs read nearly zero well inside every relative's plateau.

        Beside true zeros, a few such runs are more likely at a corner that has moved.
        """
        deep, sizes = self._deep(runs.x, side), np.abs(runs.y)
        small = sizes < SMALL * max(sizes.max(), deep.all() * self.relatives.pools[0].spread)
        return bool((deep & small & (sizes > 0)).sum() > (sizes == 0).any() + (sizes == 0).sum() / 3)

    def _deep(self, x: Array, side: float) -> Mask:
        """Which points lie well inside every relative's plateau at zero."""
        return np.asarray((side * self._free(x) > DEEP).all(axis=0))

    def _free(self, x: Array) -> Array:
        """(K, m) the free curves, in spreads."""
        return np.divide(list(self.relatives.curves(x).values()), self.relatives.pools[0].spread)


def resting(y: Array, limits: Array) -> Array:
    """-1 for a reading on the lower limit, 1 for one on the upper, else 0."""
    return np.asarray(1.0 * (y >= limits[1]) - (y <= limits[0]))


def _step(y: Array) -> float:
    """What the readings were rounded to, in any unit, or 0 if that is too fine to tell or they are too few."""
    if len(gaps := np.diff(np.unique(y))) < 2:
        return 0.0
    steps = gaps.min() / np.arange(1, 21)
    counts = gaps / steps[:, None]
    return float(steps[(np.abs(counts - counts.round()) < 1e-6).all(axis=1)].max(initial=0))


def _limit(runs: Runs, side: float) -> float:
    """The farthest reading on this side, if many rows tie there; else infinite.

    Rounding makes ties at every value. And a whole face of the range may tie with no plateau, as power does at no flow.
    """
    values, counts = np.unique(side * runs.y, return_counts=True)
    if len(values) <= FEWEST or counts[-1] < max(FEWEST, 2 * counts[1:-1].max() + 1):
        return side * np.inf
    tied = side * runs.y == values[-1]
    faces = np.hstack([runs.x == runs.x.min(axis=0), runs.x == runs.x.max(axis=0)])
    inside = tied & ~faces[:, ~faces[~tied].any(axis=0)].any(axis=1)
    return float(side * (values[-1] if inside.sum() >= max(FEWEST - 1, LEAST_SHARE * len(tied)) else np.inf))
