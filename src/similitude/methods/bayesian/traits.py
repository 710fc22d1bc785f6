"""What is known of a hypothesis before it is tried, and the fitted table that turns that into its prior.

Each trait is near 0 for a usual hypothesis, and is clipped to the range over which the table was fitted.
"""

import csv
from functools import lru_cache
from importlib.resources import files

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.hypotheses import AFFINE, ALONE, PROPORTIONAL, Hypotheses
from similitude.methods.bayesian.kinship import INTERPOLATED, ONE, Kinship
from similitude.methods.bayesian.pool import Pool

_COLUMNS = list(zip(*csv.reader(files(__package__).joinpath("traits.csv").read_text().splitlines()), strict=True))
EFFECTS = {name: np.array(values, dtype=float) for name, *values in _COLUMNS[1:]}
"""By what it acts on, the effect of each trait: on a log sd, on log odds, or on the log width of the interval."""


def traits(bases: Hypotheses, pools: list[Pool], aligned: Mask, kin: Kinship, mixes: Indices, runs: int) -> Array:
    """(H, traits) in the order of the table's rows. `pools` and `aligned` are by frame, `mixes` by hypothesis."""
    evidence = np.array([pool.evidence for pool in pools])
    # Whether the runs stand alone is a question about the relatives at their best, whatever the output scale.
    of_pools = np.array([_of_pool(pool) for pool in pools])[
        np.where(bases.kind == ALONE, evidence.argmax(), bases.frame)
    ]
    resized = np.abs(np.log(bases.spread / np.array([pool.spread for pool in pools])[bases.frame]))
    own = [
        bases.logarithmic - 0.5,
        np.array([pool.moves.any() for pool in pools])[bases.frame],
        np.maximum(evidence - evidence.max(), -0.72)[bases.frame],
        aligned[bases.frame],
        np.full(len(mixes), np.log(min(max(runs, 1), 20)) - 2),
        2 * kin.nearness[mixes],
        (np.minimum(bases.reach, 4) - 1) * (1 - bases.logarithmic),
        bases.kind == PROPORTIONAL,
        bases.kind == AFFINE,
        kin.kinds[mixes] == ONE,
        kin.kinds[mixes] == INTERPOLATED,
        np.minimum(resized, 2) * (bases.kind != ALONE),
        bases.mix.sum(axis=1) < 0,
    ]
    return np.hstack([of_pools, np.transpose(own)])


@lru_cache(maxsize=6)
def _of_pool(pool: Pool) -> Array:
    count, expansion = len(pool.means), pool.expansion
    unlike = np.log(np.hypot(pool.unlikeness, 0.3 * pool.noise + 0.003)) + np.array([0.85, 1.5, 0.6, 3.5])
    deviation = np.clip(np.log(pool.deviation + 1e-9), -5, 2) + 1.5
    compared = np.array([*np.minimum(unlike, [4, 2, 2, 2]), deviation, np.log(min(count, 4) / 4)]) * (count > 1)
    blur, steepness = pool.blur * pool.standard, pool.steepness * pool.standard**2
    sizes = np.array([pool.noise, blur, steepness, expansion.tails[0], len(pool.relevance)])
    logs = np.clip(np.log(sizes + 1e-9), [-7, -7, -2, -4, 0], [-0.9, 0, 3, 2, 2.3]) + np.array([3.5, 4, 0, 1, -1])
    return np.array([1, count == 1, *compared, *logs])
