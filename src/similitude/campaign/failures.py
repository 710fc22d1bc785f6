"""Where runs fail, judged from the runs that did and those that did not."""

from collections.abc import Iterator

import numpy as np

from similitude.arrays import Array

REACH = 0.4  # per root of the inputs' number: the mean distance between two points of the unit box
POWER = 4  # of the distance, in each run's weight
BLOCK = 4096


def nearest(x: Array, others: Array) -> Array:
    """(m,) the distance from each row of `x` to the nearest of `others`; infinite if there are none."""
    return np.concatenate([np.sqrt(block.min(axis=1, initial=np.inf)) for block in _squared_distances(x, others)])


def risk(x: Array, failed: Array, worked: Array, inputs: int) -> Array:
    """(m,) the chance that a run fails, by Shepard's interpolation of 1 at the failures and 0 at the other runs.

    One more run that worked is imagined at a fixed distance from every point, so that a lone failure does not
    condemn all the space that has not been tried.
    """
    if not len(failed):
        return np.zeros(len(x))
    bad, good = (
        np.concatenate([((block + 1e-12) ** (-POWER / 2)).sum(axis=1) for block in _squared_distances(x, runs)])
        for runs in (failed, worked)
    )
    chance: Array = bad / (bad + good + (REACH**2 * inputs) ** (-POWER / 2))
    return chance


def _squared_distances(x: Array, others: Array) -> Iterator[Array]:
    for start in range(0, max(len(x), 1), BLOCK):
        part = x[start : start + BLOCK]
        yield np.maximum((part**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * part @ others.T, 0)
