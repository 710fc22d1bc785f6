"""A smooth function on the unit box, in the one shape that every language is given.

    u_j = scale_j · expm1(bend_j · log1p(curl_j · t_j))       a monotone warp of each feature t_j, from 0 to 1
    g   = constant + Σ_i weight_i · Σ_l p_l(r) · exp(-r)      r = |rates_l · (u - centre_i)|, in each layer l
    y   = g, exp(g) or sqrt(g)                                the link

The warp spans the straight line, the logarithm, powers and exponentials, and p is a Matérn polynomial. A second layer
takes fine detail that lies along a few inputs, so that the first can stay broad along all.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from similitude.arrays import Array

Link = Literal["plain", "exp", "sqrt"]

STRAIGHT = 0.3  # a curl that hardly bends, but that the likelihood can move
BLOCK = 2**16  # kernel entries computed at a time: few enough to stay in the processor's cache


def matern(degree: int) -> Array:
    """The polynomial p of the Matérn kernel of order degree + 1/2 (Rasmussen and Williams, 4.16)."""
    return np.array([2**k * math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)])


@dataclass(frozen=True, eq=False)
class Warp:
    scale: Array  # (f,)
    bend: Array  # (f,)
    curl: Array  # (f,)

    @classmethod
    def of(cls, parameters: Array) -> "Warp":
        """`parameters` (2, f): the logarithm of the curl, and the total bend."""
        curl, total = np.exp(parameters[0]), np.where(np.abs(parameters[1]) < 1e-8, 1e-8, parameters[1])
        return cls(1 / np.expm1(total), total / np.log1p(curl), curl)

    def __call__(self, t: Array) -> Array:
        return self.scale * np.expm1(self.bend * np.log1p(self.curl * t))


class Layer(NamedTuple):
    rates: Array  # (f,) inverse length scales
    polynomial: Array  # from the constant term up, which is the layer's variance

    def distances(self, u: Array, centres: Array) -> Array:
        return np.asarray(cdist(u * self.rates, centres * self.rates), dtype=float)


@dataclass(frozen=True, eq=False)
class Curve:
    warp: Warp
    layers: tuple[Layer, ...]
    centres: Array  # (m, f) already warped
    weights: Array  # (m,)
    constant: float
    link: Link

    def __call__(self, t: Array) -> Array:
        g = self.constant + np.concatenate([k @ self.weights for k in kernel(self.warp(t), self.centres, self.layers)])
        if self.link == "exp":
            return np.exp(np.minimum(g, 200))
        return np.sqrt(np.maximum(g, 0)) if self.link == "sqrt" else g


def kernel(u: Array, centres: Array, layers: Sequence[Layer]) -> Iterator[Array]:
    """(n, m) in blocks of rows."""
    for block in np.array_split(u, 1 + len(u) * len(centres) // BLOCK):
        total = np.zeros((len(block), len(centres)))
        for layer in layers:
            r = layer.distances(block, centres)
            total += horner(r, layer.polynomial) * np.exp(-r)
        yield total


def horner(r: Array, polynomial: Array) -> Array:
    """As NumPy's `polyval`, but in place, which is most of the time that a fit takes."""
    total = np.full_like(r, polynomial[-1])
    for coefficient in polynomial[-2::-1]:
        total *= r
        total += coefficient
    return total
