"""A smooth function on the unit box, in the one shape that every language is given, and how one is fitted.

    z_j = scale_j · expm1(bend_j · log1p(curl_j · t_j))       a monotone warp of each feature t_j
    g   = constant + Σ_i weight_i · p(r_i) · exp(-r_i)        r_i = |z - centre_i|, and p is a Matérn polynomial
    y   = g, or origin + exp(g)

The warp spans the straight line, the logarithm, powers and exponentials. It is learned, with the polynomial and the
logarithm, by the marginal likelihood of a Gaussian process. Centres are then added where the error is worst.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.polynomial import polyder, polysub
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from similitude.arrays import Array, Indices

# Matérn 3/2, 5/2 and 9/2: a kink needs the first, and an analytic function the fewest centres with the last.
POLYNOMIALS = ((1.0, 1.0), (1.0, 1.0, 1 / 3), (1.0, 1.0, 3 / 7, 2 / 21, 1 / 105))
MOST_CENTRES = 3000
LESSON = 300  # the most points that a warp is learned from
GROWTH = 0.4  # centres added in one round, as a share of those already there
SLACK = 0.1  # the misfit tolerated at a centre, as a share of the error allowed there
JITTER = 1e-13  # keeps the kernel matrix positive definite in double precision
BLOCK = 2**16  # kernel entries computed at a time: few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Warp:
    scale: Array  # (f,)
    bend: Array  # (f,)
    curl: Array  # (f,)

    @classmethod
    def of(cls, parameters: Array) -> "Warp":
        """`parameters` (3, f): the logarithm of the warped length, the logarithm of the curl, and the total bend."""
        length, curl = np.exp(parameters[:2])
        total = np.where(np.abs(parameters[2]) < 1e-8, 1e-8, parameters[2])
        return cls(length / np.expm1(total), total / np.log1p(curl), curl)

    def __call__(self, t: Array) -> Array:
        return self.scale * np.expm1(self.bend * np.log1p(self.curl * t))


@dataclass(frozen=True, eq=False)
class Curve:
    warp: Warp
    polynomial: tuple[float, ...]  # from the constant term up
    centres: Array  # (m, f) already warped
    weights: Array  # (m,)
    constant: float
    origin: float | None  # None where y is g itself

    def __call__(self, t: Array) -> Array:
        blocks = np.array_split(self.warp(t), 1 + len(t) * len(self.weights) // BLOCK)
        g = self.constant + np.concatenate(
            [_kernel(cdist(z, self.centres), self.polynomial) @ self.weights for z in blocks]
        )
        return g if self.origin is None else self.origin + np.exp(np.minimum(g, 700))


@dataclass(frozen=True, eq=False)
class Samples:
    """What a curve must follow. Any leading part of the points is spread over the whole box."""

    t: Array  # (n, f)
    y: Array  # (n,)
    allowed: Array  # (n,) the error allowed at each point

    def transformed(self, rows: Indices, origin: float | None) -> tuple[Array, Array]:
        """g at these rows, and the error allowed in g."""
        y, allowed = self.y[rows], self.allowed[rows]
        return (y, allowed) if origin is None else (np.log(y - origin), np.log1p(allowed / (y - origin)))


@dataclass(frozen=True, eq=False)
class _Shape:
    """All of a curve but its centres."""

    parameters: Array  # (3, f) as `Warp.of` takes them
    amplitude: float  # the logarithm of the kernel's variance, over that of g
    polynomial: tuple[float, ...]
    origin: float | None
    cost: float = np.inf  # the negative logarithm of the likelihood


def fit_curve(samples: Samples, curls: Array, origins: tuple[float | None, ...]) -> Curve:
    """A curve within the allowed error of every sample, or the nearest found with `MOST_CENTRES` centres.

    `curls` (f,) is the first guess at each warp, and `origins` are those that may be tried.
    """
    count, features = samples.t.shape
    start = np.array([np.zeros(features), np.log(curls), np.zeros(features)])
    shape = _Shape(start, 0.0, POLYNOMIALS[1], origins[0])
    chosen = np.arange(min(count, 8 + 4 * features))
    best, least, learned = None, np.inf, 0
    while True:
        if learned < LESSON and len(chosen) >= max(2.5 * learned, 24):
            shape, learned = _learn(samples, chosen, shape, origins), len(chosen)
        curve = _interpolate(samples, chosen, shape)
        errors = _errors(curve, samples, 12 * len(chosen))
        if errors.max() <= 1 or len(chosen) >= MOST_CENTRES // 2:
            errors = _errors(curve, samples, count)
            if errors.max() < least:
                best, least = curve, errors.max()
        errors[chosen] = 0
        if errors.max() <= 1 or len(chosen) >= MOST_CENTRES:
            return best or curve
        room = min(int(GROWTH * len(chosen)), MOST_CENTRES - len(chosen))
        chosen = np.concatenate([chosen, _worst(curve, samples.t, errors, room)])


def _errors(curve: Curve, samples: Samples, count: int) -> Array:
    """As shares of the allowed error. Points past the first `count` are not looked at, and get zero."""
    errors = np.zeros(len(samples.y))
    errors[:count] = np.abs(curve(samples.t[:count]) - samples.y[:count]) / samples.allowed[:count]
    return errors


def _worst(curve: Curve, t: Array, errors: Array, count: int) -> Indices:
    """The worst points, but only one from each gap between the centres, as one centre may mend them all."""
    ranked = np.argsort(-errors)[: 4 * count]
    ranked = ranked[errors[ranked] > 0.5]
    z = curve.warp(t[ranked])
    reach = cdist(z, curve.centres).min(axis=1)
    free = np.ones(len(z), dtype=bool)
    picks: list[int] = []
    while free.any() and len(picks) < count:
        picks.append(pick := int(free.argmax()))
        free &= cdist(z[[pick]], z)[0] > 0.7 * reach[pick]
    return ranked[picks]


def _interpolate(samples: Samples, rows: Indices, shape: _Shape) -> Curve:
    g, allowed = samples.transformed(rows, shape.origin)
    warp = Warp.of(shape.parameters)
    centres = warp(samples.t[rows])
    gram = np.concatenate(
        [_kernel(cdist(z, centres), shape.polynomial) for z in np.array_split(centres, 1 + len(rows) ** 2 // BLOCK)]
    )
    factor = _factor(gram, (SLACK * allowed / _spread(g, allowed)) ** 2 / np.exp(shape.amplitude))
    weights = cho_solve((factor, True), g - g.mean(), check_finite=False)
    return Curve(warp, shape.polynomial, centres, weights, float(g.mean()), shape.origin)


def _learn(samples: Samples, chosen: Indices, shape: _Shape, origins: tuple[float | None, ...]) -> _Shape:
    """Settle the origin, then the polynomial, each with the best warp for it."""
    rows = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), LESSON)).astype(int)]
    tuned = [_tune(samples, rows, replace(shape, origin=origin), 30) for origin in origins]
    shape = min(tuned, key=lambda each: each.cost)
    others = [replace(shape, polynomial=other) for other in POLYNOMIALS if other != shape.polynomial]
    return min([shape, *(_tune(samples, rows, other, 15) for other in others)], key=lambda each: each.cost)


def _tune(samples: Samples, rows: Indices, shape: _Shape, steps: int) -> _Shape:
    g, allowed = samples.transformed(rows, shape.origin)
    spread, features = _spread(g, allowed), samples.t.shape[1]
    arguments = (samples.t[rows], (g - g.mean()) / spread, (SLACK * allowed / spread) ** 2, shape.polynomial)
    bounds = [(-7.0, 6.0)] * features + [(-3.0, 20.0)] * features + [(-8.0, 8.0)] * features + [(-6.0, 14.0)]
    start = np.append(shape.parameters, shape.amplitude)
    found = minimize(
        _cost, start, arguments, "L-BFGS-B", jac=True, bounds=bounds, options={"maxfun": steps, "ftol": 1e-4}
    )
    # The Jacobian of y to standardised g makes costs comparable between origins.
    jacobian = np.log(spread) + (0 if shape.origin is None else g.mean())
    return replace(shape, parameters=found.x[:-1].reshape(3, -1), amplitude=found.x[-1], cost=found.fun + jacobian)


def _cost(point: Array, t: Array, g: Array, noise: Array, polynomial: tuple[float, ...]) -> tuple[float, Array]:
    """The negative log marginal likelihood for each point, and its gradient (Rasmussen and Williams, 5.8 and 5.9)."""
    parameters, variance, count = point[:-1].reshape(3, -1), np.exp(point[-1]), len(g)
    z = Warp.of(parameters)(t)
    r = cdist(z, z)
    decay = np.exp(-r)
    gram = _horner(r, polynomial) * decay
    factor = _factor(gram, noise / variance)
    alpha = cho_solve((factor, True), g, check_finite=False)
    cost = 0.5 * (g @ alpha / variance + count * point[-1]) + np.log(np.diag(factor)).sum()
    inverse = lapack.dpotri(factor, lower=True)[0]
    by_gram = 0.5 * (inverse + np.tril(inverse, -1).T - np.outer(alpha, alpha) / variance)
    # k'(r) / r = (p' - p) exp(-r) / r, and p' - p has no constant term.
    pull = by_gram * decay * _horner(r, tuple(polysub(polyder(polynomial), polynomial)[1:]))
    by_z = 2 * (pull.sum(axis=1)[:, None] * z - pull @ z)
    nudges = 1e-5 * np.eye(3)[:, :, None]
    by_warp = [(by_z * (Warp.of(parameters + h)(t) - Warp.of(parameters - h)(t))).sum(axis=0) / 2e-5 for h in nudges]
    by_amplitude = (by_gram * gram).sum() + JITTER * np.trace(by_gram)
    return cost / count, np.append(by_warp, by_amplitude) / count


def _factor(gram: Array, noise: Array) -> Array:
    """The lower Cholesky factor of gram + diag(noise), with as much jitter as it needs."""
    for jitter in JITTER * 100.0 ** np.arange(8):
        factor, failed = lapack.dpotrf(gram + np.diag(noise + jitter), lower=True, overwrite_a=True)
        if not failed:
            break
    return np.asarray(factor)


def _kernel(r: Array, polynomial: tuple[float, ...]) -> Array:
    return _horner(r, polynomial) * np.exp(-r)


def _horner(r: Array, polynomial: tuple[float, ...]) -> Array:
    """As NumPy's `polyval`, but in place, which is most of the time that a fit takes."""
    total = np.full_like(r, polynomial[-1])
    for coefficient in polynomial[-2::-1]:
        total *= r
        total += coefficient
    return total


def _spread(g: Array, allowed: Array) -> float:
    return float(max(g.std(), np.median(allowed)))
