"""The prior size of each kind of difference from each base."""

from functools import cache, lru_cache

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.frames import leaning
from similitude.methods.bayesian.hypotheses import AFFINE, ALONE, PROPORTIONAL, SAME, SLACK, Hypotheses
from similitude.methods.bayesian.pool import Pool
from similitude.methods.bayesian.stated import narrowing
from similitude.methods.bayesian.terms import LINEAR, NOISE, OFF, TERMS, Layout
from similitude.methods.bayesian.traits import EFFECTS

BLIND = {"trend": 0.3, "tilted_gain": 0.06}  # sd along an input that no relative varies, whose whole effect is new


def expected_sizes(
    found: Hypotheses, pools: list[Pool], traits: Array, order: Layout, known: Array | None
) -> tuple[Array, Array]:
    """(H, T) the prior median of each term's log variance, and 0 for those that are pinned there.

    `known` (H, n) are the runs' variances, if all were stated.
    """
    of, reach = order.of, found.reach[:, None]
    sizes = np.array([_in_pool(pool, order) for pool in pools])[found.frame] + traits @ _effects(order)
    sizes[:, of["proportion"]] += np.minimum(reach, 0.5 * reach + 0.8).clip(max=4) + OFF * found.logarithmic[:, None]
    for name, size in BLIND.items():
        sizes[:, of[name].start + pools[0].blind] = np.log(size)
    sizes[found.kind == ALONE] = order.alone - 0.5 * np.log(len(pools[0].relevance)) * (order.tier == LINEAR)
    if known is not None:
        sizes += np.where(order.tier == NOISE, -2.0, (narrowing(known) * (found.kind != ALONE))[:, None])
    free = np.ones_like(sizes)
    proportional, affine = (found.kind == PROPORTIONAL) & (found.logarithmic == 0), found.kind == AFFINE
    for rows, name, size in (
        (proportional, "proportion", np.log(SLACK) + reach[proportional].clip(max=8)),
        (affine, "gain", np.log(SLACK)),
        (affine, "proportion", OFF),
        ((found.kind != SAME) & ~proportional, "offset", 0.0),
    ):
        sizes[rows, of[name]], free[rows, of[name]] = size, 0
    return np.clip(2 * sizes, -60, 16), free


@cache
def _effects(order: Layout) -> Array:
    """(traits, T)"""
    return np.array([EFFECTS[term.column] for term in TERMS.values()])[order.term].T


@lru_cache(maxsize=6)
def _in_pool(pool: Pool, order: Layout) -> Array:
    """(T,) log sd. Terms that the relatives have too are measured against theirs."""
    sizes: Array = order.size.copy()
    for name in ("tilted_gain", "trend", "bent_trend", "bow"):
        sizes[order.of[name]] += 0.5 * np.log(leaning(pool.relevance))
    theirs = {
        "deviation": pool.deviation + 1e-10,
        "base_error": pool.standard,
        "blur": pool.standard * (pool.blur + 1e-9),
        "noise": pool.noise * np.sqrt(1 - pool.uneven + 1e-6),
        "uneven_noise": pool.noise * np.sqrt(pool.uneven + 1e-9),
    }
    for name, size in theirs.items():
        sizes[order.of[name]] += np.log(size)
    return sizes
