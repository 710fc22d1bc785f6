"""Covariance functions, and the bend that an input passes through first."""

import numpy as np

from similitude.arrays import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(..., m, n) between the rows of a (..., m, d) and b (..., n, d)."""
    r2: Array = lift(a) @ counterpart(b)
    return np.abs(r2, out=r2)


def lift(a: Array) -> Array:
    """(..., m, d + 2) such that lift(a) @ counterpart(b) is |a|² - 2 a·b + |b|², in one matrix product."""
    lifted = np.ones((*a.shape[:-1], a.shape[-1] + 2))
    lifted[..., :-2] = a
    lifted[..., -2] = np.vecdot(a, a)
    return lifted


def counterpart(b: Array, plus: float = 0.0) -> Array:
    """(..., d + 2, n) the other factor, which adds `plus` to the product."""
    lifted = np.ones((*b.shape[:-2], b.shape[-1] + 2, b.shape[-2]))
    lifted[..., :-2, :] = -2 * b.mT
    lifted[..., -1, :] = np.vecdot(b, b) + plus
    return lifted


def gaussian(r2: Array) -> Array:
    k = np.minimum(r2, 160.0)  # underflow to subnormal numbers is very slow
    k *= -0.5
    return np.exp(k, out=k)


def matern(r2: Array) -> Array:
    """Matérn 5/2."""
    t = np.sqrt(5 * np.minimum(r2, 1280.0))
    return np.asarray((1 + t + t * t / 3) * np.exp(-t))


def rational(q: Array, tail: Array) -> Array:
    """The rational quadratic q^-tail, of q = 1 + r². A small tail mixes many length scales, a large one few."""
    k = np.log(q)
    k *= -tail
    return decayed(k, tail.max())


def decayed(exponents: Array, tail: float) -> Array:
    """The exponential of -tail log q, in place."""
    if tail > 8:  # only then can it underflow
        np.maximum(exponents, -80.0, out=exponents)
    return np.exp(exponents, out=exponents)


class Bend:
    """u = log(1 + (e^a - 1) x) / a, for an amount a of each input, with x and u in [0, 1] shifted to [-½, ½].

    With a = log(max / min) it is the logarithm of the unscaled input, but it needs no zero, so it ignores units.
    Outside the box it goes on as a straight line before it reaches the pole.
    """

    def __init__(self, amount: Array) -> None:
        self._amount = np.where(np.abs(amount) < 1e-4, 1e-4, amount)
        self._rise = np.expm1(self._amount)
        self._middle = 1 + self._rise / 2
        self._least = 0.5 * np.minimum(1, 1 + self._rise)
        self._offset = 1 / self._amount + 0.5

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """u and du/dx."""
        t = self._middle + self._rise * x
        held = np.maximum(t, self._least)
        return (np.log(held) + t / held) / self._amount - self._offset, self._rise / self._amount / held


def affine(moves: Array) -> tuple[Array, Array]:
    """The factor and the addend (..., 1, d) of moves (..., 2, d), each a shift and a log stretch.

    The shift acts half way through the stretch, so that stretches about one point lie nearly on a line.
    """
    half = np.exp(np.minimum(np.maximum(moves[..., 1:, :], -8), 8) / 2)
    return half * half, moves[..., :1, :] * half


def evening(x: Array) -> Array:
    """(d,) the bend that takes each input's median to the middle; none unless the input is clearly skewed."""
    middle = np.array([np.median(np.unique(column.round(9))) for column in x.T]).clip(-0.4999, 0.4999)
    amount = 2 * np.log((0.5 - middle) / (0.5 + middle))
    return np.asarray(amount * np.clip(np.abs(amount) - 1.5, 0, 1))


def extent(x: Array) -> Array:
    """(2, d) the middle and the width of the range that the rows were probably drawn from."""
    low, high = x.min(axis=0), x.max(axis=0)
    return np.array([(low + high) / 2, (high - low) * (len(x) + 1) / (len(x) - 0.5)])
