"""Readings that noise, or the limit of a sensor, has taken to zero or across it.

They have no logarithm, yet an output that spans decades needs that scale. There a reading is taken as exp(z) + ε,
where the sd of ε is the `resolution`, and is linearised about a likely size m:

    z ≈ log m + (y - m) / m ± resolution / m

Far above the resolution that is the plain logarithm. Within it, a reading tells only that the output is small.
Below, u stands for the readings turned to the positive side.
"""

import numpy as np

from similitude.arrays import Array, Mask

SMALL = 0.05  # of the largest reading: how far a stray may lie across zero
MOST = (1 / 3, 0.7)  # the share of strays among the rows of a relative, and among the new runs
ROUNDING = 1e-12  # of the largest reading: a zero that arithmetic has missed
SKEWED = 0.6  # median over mean. Above it, an exact zero is where a plain curve starts, as lift does at no incidence.
CLEAR = 3.0  # times the farthest stray: a reading that can be taken at face value
LIMIT = 0.3  # of the least positive run: about where a sensor starts to read zero
FAINTEST = 1e-3  # of the resolution: a smaller size tells no less


def side_of_runs(y: Array) -> float:
    """The sign that the readings have but for some strays, or 0."""
    return _side(y, MOST[1])


def side_of_relatives(tables: list[Array]) -> float:
    """The sign that the readings of each process have but for some strays, or 0."""
    sign, *others = {_side(y, MOST[0]) for y in tables}
    return 0.0 if others or any(_starts_at_zero(sign * y) for y in tables) else sign


def clear(u: Array) -> Mask:
    return np.asarray(u > -CLEAR * u.min(initial=0))


def resolution_of_table(u: Array) -> float:
    """From the strays' sizes, or if they are all zero, from the least reading that was told from zero."""
    if u.min() > 0:
        return 0.0
    return float(max(np.sqrt(np.mean(u[u <= 0] ** 2)), 0.2 * u[u > ROUNDING * u.max()].min()))


def resolution_of_runs(u: Array, bases: Array) -> float:
    """From how far the best of some logarithmic bases (H, n) misses the strays, and small runs far above it.

    Exact zeros tell only that the limit lies below the other readings.
    """
    expected = expected_by(bases, u)
    noisy = (u <= 0) | (u < SMALL * u.max()) & (u > 4 * expected)
    misses = ((u - expected) ** 2 * noisy).sum(axis=1) / noisy.sum(axis=1)
    found = np.sqrt(max(misses.min(), np.mean(u[u <= 0] ** 2)))
    least = LIMIT * min(u[u > 0].min(), SMALL * u.max()) * (u.min() == 0)
    return float(np.clip(found, least, SMALL * u.max()))


def expected_by(bases: Array, u: Array) -> Array:
    """(H, n) the readings that logarithmic bases (H, n) expect, once each is scaled to the clear ones."""
    rows = clear(u)
    lift = (np.log(u[rows]) - bases[:, rows]).mean(axis=1, keepdims=True)
    return np.asarray(np.exp(np.clip(bases + lift, -300, 300)))


def linearised(u: Array, resolution: Array, expected: Array) -> tuple[Array, Array]:
    """The readings on the logarithmic scale, and their likely sizes m: as near those expected as the noise allows."""
    least, most = np.maximum(u - resolution, FAINTEST * resolution), np.maximum(u + resolution, CLEAR * resolution)
    sizes = np.clip(expected, least, most)
    return np.log(sizes) + (u - sizes) / sizes, sizes


def _side(y: Array, most: float) -> float:
    sign = float(np.sign(y[np.abs(y).argmax()]))
    u = sign * y
    return sign if u.min() >= -SMALL * u.max() and (u <= 0).mean() <= most else 0.0


def _starts_at_zero(u: Array) -> bool:
    return bool(-ROUNDING * u.max() <= u.min() <= 0 and np.median(u) > SKEWED * u.mean())
