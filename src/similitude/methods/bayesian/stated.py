"""What follows from an uncertainty that the user states for the runs."""

from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.interface import Runs

WITHIN = 2.5  # sd: how far the truth may lie from a reading
PRECISE = 0.06  # the variance of the runs' mean, in squared spreads, at which the priors are half narrowed
NARROWEST = 0.15  # of their usual sd


class Stated(NamedTuple):
    """The uncertainty of the next reading: an absolute or a relative sd, whichever is steadier among the runs."""

    absolute: float
    relative: float

    @classmethod
    def of(cls, runs: Runs) -> "Stated":
        given = ~np.isnan(runs.sd) & (runs.y != 0)
        if not runs.sd[given].any():
            return cls(0.0, 0.0)
        forms = np.array([runs.sd[given], runs.sd[given] / np.abs(runs.y[given])])
        steadier = np.argmin((forms.std(axis=1) / forms.mean(axis=1)).round(9))
        return cls(*np.sqrt((forms**2).mean(axis=1)) * (np.arange(2) == steadier))

    def variance(self, means: Array, logarithmic: Indices) -> Array:
        """(P, m) on each member's output scale."""
        in_logs = (self.absolute * np.exp(-np.clip(means, -300, 300))).clip(max=1) + self.relative
        sd: Array = np.where(logarithmic[:, None], in_logs, self.absolute + self.relative * np.abs(means))
        return sd * sd


def like_a_relative(relatives: Relatives, runs: Runs) -> bool:
    """Whether the uncertainty alone explains how the runs differ from a relative, or from their mean.

    A base that was moved or rescaled to such runs would follow their noise.
    """
    n = len(runs.y)
    if not (n and (runs.sd > 0).all()):
        return False
    curves = np.array(list(relatives.curves(runs.x).values()))
    misses = (runs.y - np.vstack([curves, curves.mean(axis=0)])) / runs.sd
    return bool(np.vecdot(misses, misses).min() < n + WITHIN * np.sqrt(2 * n))  # χ²


def narrowing(known: Array) -> Array:
    """(H,) the change in the differences' prior log sd, for runs with these variances (H, n).

    The priors are far wider than most differences, which costs nothing when precise runs pin them down.
    Vague runs would carry the prediction with them.
    """
    vagueness = 1 / (1 + PRECISE * (1 / (known + 1e-12)).sum(axis=1))
    return np.asarray(np.log1p((NARROWEST - 1) * vagueness))
