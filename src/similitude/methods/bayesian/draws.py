"""Fixed stand-ins for random numbers, so that the same data always gives the same model."""

from functools import cache

import numpy as np

from similitude.arrays import Array, Indices


@cache
def normals(count: int, width: int) -> Array:
    """(count, width) standard normal, in pairs of opposite sign."""
    half = np.random.default_rng(width).standard_normal(((count + 1) // 2, width))
    return np.stack([half, -half], axis=1).reshape(2 * len(half), width)[:count]


@cache
def uniforms(count: int, width: int) -> Array:
    """(count, width) in [0, 1), each column spread evenly over any run of rows."""
    primes = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53])[:width]
    return np.asarray((np.arange(1, count + 1)[:, None] * np.sqrt(primes)) % 1)


def share(sizes: Indices, most: int) -> Indices:
    """At most `most` rows of consecutive groups of these sizes, shared as equally as the groups allow.

    A larger `most` keeps the rows of a smaller one.
    """
    if sizes.sum() <= most:
        return np.arange(sizes.sum())
    smaller = np.cumsum(np.sort(sizes)) - np.sort(sizes)
    each = max(int(((most - smaller) / np.arange(len(sizes), 0, -1)).max()), 1)
    generator = np.random.default_rng(0)
    starts = np.cumsum(sizes) - sizes
    return np.concatenate([a + np.sort(generator.permutation(n)[:each]) for a, n in zip(starts, sizes, strict=True)])
