"""The covariance function, and the bend that each input passes through first."""

import numpy as np

from similitude.arrays import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(..., m, n) between the rows of a (..., m, d) and b (..., n, d), as one matrix product."""
    left = np.concatenate([a, (a * a).sum(axis=-1, keepdims=True), np.ones((*a.shape[:-1], 1))], axis=-1)
    right = np.concatenate([-2 * b, np.ones((*b.shape[:-1], 1)), (b * b).sum(axis=-1, keepdims=True)], axis=-1)
    r2: Array = left @ right.swapaxes(-1, -2)
    return np.abs(r2, out=r2)


def gaussian(r2: Array) -> Array:
    k = r2 * -0.5
    np.maximum(k, -80.0, out=k)  # underflow to subnormal numbers is very slow
    return np.exp(k, out=k)


def matern(r2: Array) -> tuple[Array, Array]:
    """Matérn 5/2, and its slope -2 dk/d(r²)."""
    t = np.minimum(r2, 1280.0)
    t *= 5
    np.sqrt(t, out=t)
    decay = np.negative(t)
    np.exp(decay, out=decay)
    slope = t + 1
    slope *= decay
    t *= t
    t *= decay
    t *= 1 / 3
    t += slope
    slope *= 5 / 3
    return t, slope


def blend(r2: Array, rough: float | Array) -> tuple[Array, Array]:
    """(1 - rough) Gaussian + rough Matérn, and its slope -2 dk/d(r²)."""
    k, slope = matern(r2)
    smooth = gaussian(r2)
    smooth *= 1 - rough
    k *= rough
    k += smooth
    slope *= rough
    slope += smooth
    return k, slope


def bend(x: Array, amount: Array) -> tuple[Array, Array]:
    """u = log(1 + (e^a - 1) x) / a, and du/dx. It maps [0, 1] onto itself.

    With a = log(max / min) it is the logarithm of the unscaled input, but it needs no zero, so it ignores units.
    Outside the box it goes on as a straight line before it reaches the pole.
    """
    amount = np.where(np.abs(amount) < 1e-4, 1e-4, amount)
    rise = np.expm1(amount)
    t = 1 + rise * x
    held = np.maximum(t, 0.5 * np.minimum(1, 1 + rise))
    return (np.log(held) + t / held - 1) / amount, rise / amount / held


def evening_bend(x: Array) -> Array:
    """(d,) the bend that takes each input's median to the middle; none unless the input is clearly skewed."""
    middle = np.array([np.median(np.unique(column.round(9))) for column in x.T]).clip(1e-4, 1 - 1e-4)
    amount = 2 * np.log((1 - middle) / middle)
    even: Array = amount * np.clip(np.abs(amount) - 1.5, 0, 1)
    return even
