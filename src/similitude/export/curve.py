"""A smooth function on the unit box, in the one shape that every language is given, and how one is fitted.

    z_j = scale_j · expm1(bend_j · log1p(curl_j · t_j))       a monotone warp of each feature t_j
    g   = constant + Σ_i weight_i · p(r_i) · exp(-r_i)        r_i = |z - centre_i|, and p is a Matérn polynomial
    y   = g, exp(g) or sqrt(g)                                the link

The warp spans the straight line, the logarithm, powers and exponentials. For each link and polynomial it is learned
by the marginal likelihood of a Gaussian process, and the rival that errs least is kept. Centres are added where the
error is worst, and the contest is held again as their number grows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyder, polysub
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from similitude.arrays import Array, Indices

Link = Literal["plain", "exp", "sqrt"]


def matern(degree: int) -> tuple[float, ...]:
    """The polynomial p of the Matérn kernel of order degree + 1/2 (Rasmussen and Williams, 4.16)."""
    return tuple(2**k * math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1))


# A kink needs a low degree, and a high one follows an analytic function with the fewest centres.
DEGREES = {"plain": (2, 4), "exp": (1, 2, 4), "sqrt": (2, 4)}
BOUNDS = ((-6.0, 4.5), (-3.0, 20.0), (-6.0, 6.0))  # of the parameters of `Warp.of`
STRAIGHT = 0.3  # a curl that hardly bends, but that the likelihood can move
MOST_AMPLITUDE = 20.0  # a curve that misses its own centres is too stiff, and its amplitude is raised up to this
MOST_CENTRES = 6000
LAST_CONTEST = 3000  # centres
LESSON = (240, 800)  # the points that a warp is learned from: half as many as the centres, within these bounds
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
    link: Link
    search: "Search"  # where its fit stopped

    def __call__(self, t: Array) -> Array:
        g = self.constant + np.concatenate(
            [k @ self.weights for k in _kernel(self.warp(t), self.centres, self.polynomial)]
        )
        if self.link == "exp":
            return np.exp(np.minimum(g, 200))
        return np.sqrt(np.maximum(g, 0)) if self.link == "sqrt" else g


@dataclass(frozen=True, eq=False)
class Samples:
    """What a curve must follow. Any leading part of the points is spread over the whole box."""

    t: Array  # (n, f)
    y: Array  # (n,)
    allowed: Array  # (n,) the error allowed at each point

    def transformed(self, rows: Indices, link: Link) -> tuple[Array, Array]:
        """g at these rows, and the error allowed in g."""
        y, allowed = self.y[rows], self.allowed[rows]
        if link == "exp":
            return np.log(y), np.log1p(allowed / y)
        return (y**2, 2 * y * allowed) if link == "sqrt" else (y, allowed)


@dataclass(frozen=True, eq=False)
class _Shape:
    """All of a curve but its centres."""

    parameters: Array  # (3, f) as `Warp.of` takes them
    amplitude: float  # the logarithm of the kernel's variance, over that of g
    polynomial: tuple[float, ...]
    link: Link


@dataclass(frozen=True, eq=False)
class Search:
    """The state of a fit, from which it can go on after samples have been added at the end."""

    rows: Indices  # the samples that are centres
    shape: _Shape
    rivals: tuple[_Shape, ...]
    cautious: _Shape  # never tuned: slow to converge, but nothing can mislead it
    contested: int = 0  # how many centres there were at the last contest

    @classmethod
    def start(cls, curls: Array, links: tuple[Link, ...]) -> "Search":
        """`curls` (f,) is the first guess at each warp."""
        guess = np.array([0 * curls, np.log(curls), 0 * curls])
        rivals = tuple(_Shape(guess, 0.0, matern(degree), link) for link in links for degree in DEGREES[link])
        cautious = _Shape(guess, 0.0, matern(1), links[0])
        return cls(np.arange(16 + 4 * len(curls)), cautious, rivals, cautious)

    def contest(self, samples: Samples) -> "Search":
        rivals = tuple(_tune(samples, _lesson(self.rows), rival) for rival in self.rivals)
        entries = (replace(self, shape=shape) for shape in (self.shape, self.cautious, *rivals))
        return replace(min(entries, key=partial(_misfit, samples)), rivals=rivals, contested=len(self.rows))


def guess_curls(t: Array, g: Array, largest: Array) -> Array:
    """(f,) for each feature in turn, the curl with which a sum of cubics follows g best.

    An input that starts near zero spans decades, though g may be straight in it, and a poor guess traps the likelihood.
    """
    t, g = t[:1000], g[:1000]

    def residual(curls: Array) -> float:
        u = np.log1p(curls * t) / np.log1p(curls)
        terms = np.column_stack([np.ones(len(t)), u, u**2, u**3])
        return float(np.std(g - terms @ np.linalg.lstsq(terms, g)[0]))

    curls = np.full(len(largest), STRAIGHT)
    for k in 2 * np.flatnonzero(largest > STRAIGHT).tolist():
        ladder = np.geomspace(STRAIGHT, largest[k], 5)
        curls = min((np.where(np.arange(len(curls)) == k, curl, curls) for curl in ladder), key=residual)
    return curls


def fit_curve(samples: Samples, search: Search) -> Curve:
    """A curve within the allowed error of every sample, or the nearest found with `MOST_CENTRES` centres."""
    best, least = None, np.inf
    while True:
        count = len(search.rows)
        if 2.5 * search.contested <= count <= LAST_CONTEST:
            search = search.contest(samples)
        curve = _interpolate(samples, search)
        errors = _errors(curve, samples, 12 * count)
        elsewhere = np.ones(len(errors), dtype=bool)
        elsewhere[search.rows] = False
        if (errors[elsewhere] <= 1).all() or count >= MOST_CENTRES // 2:
            errors = _errors(curve, samples, len(errors))
            if errors.max() < least:
                best, least = curve, errors.max()
        stiff = errors[search.rows].max() > 1 and search.shape.amplitude < MOST_AMPLITUDE
        if count >= MOST_CENTRES or ((errors[elsewhere] <= 1).all() and not stiff):
            return replace(best or curve, search=search)
        added = _worst(curve, samples.t, errors * elsewhere, min(int(GROWTH * count), MOST_CENTRES - count))
        shape = replace(search.shape, amplitude=search.shape.amplitude + 3) if stiff else search.shape
        search = replace(search, rows=np.concatenate([search.rows, added]), shape=shape)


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


def _interpolate(samples: Samples, search: Search) -> Curve:
    rows, shape = search.rows, search.shape
    g, allowed = samples.transformed(rows, shape.link)
    warp = Warp.of(shape.parameters)
    centres = warp(samples.t[rows])
    gram = np.vstack(list(_kernel(centres, centres, shape.polynomial)))
    factor = _factor(gram, (SLACK * allowed / _spread(g, allowed)) ** 2 / np.exp(shape.amplitude))
    weights = cho_solve((factor, True), g - g.mean(), check_finite=False)
    return Curve(warp, shape.polynomial, centres, weights, float(g.mean()), shape.link, search)


def _lesson(chosen: Indices) -> Indices:
    """The rows to learn a warp from. Centres crowd where the curve is hardest, so half are spread evenly instead."""
    half = min(len(chosen), int(np.clip(len(chosen) / 2, *LESSON)) // 2)
    return np.union1d(chosen[np.linspace(0, len(chosen) - 1, half).astype(int)], np.arange(half))


def _misfit(samples: Samples, search: Search) -> float:
    """Errors count once they pass what is allowed, but no single one can decide."""
    errors = _errors(_interpolate(samples, search), samples, max(500, 4 * len(search.rows)))
    return float(np.log1p(np.minimum(errors, 1e30) ** 4).sum())


def _tune(samples: Samples, rows: Indices, shape: _Shape) -> _Shape:
    g, allowed = samples.transformed(rows, shape.link)
    t, spread = samples.t[rows], _spread(g, allowed)
    g, noise = (g - g.mean()) / spread, (SLACK * allowed / spread) ** 2
    z = Warp.of(shape.parameters)(t)
    factor = _factor(np.vstack(list(_kernel(z, z, shape.polynomial))), noise / np.exp(shape.amplitude))
    amplitude = np.log(g @ cho_solve((factor, True), g) / len(g) + 1e-2)  # the likeliest for the present warp
    # With one bound missing, L-BFGS-B's first step has unit length. Otherwise it leaps to a corner of the box.
    bounds = [*(ends for ends in BOUNDS for _ in range(t.shape[1])), (None, MOST_AMPLITUDE)]
    start, data = np.append(shape.parameters, amplitude), (t, g, noise, shape.polynomial)
    found = minimize(_cost, start, data, "L-BFGS-B", jac=True, bounds=bounds, options={"maxfun": 25, "ftol": 1e-3})
    return replace(shape, parameters=found.x[:-1].reshape(3, -1), amplitude=found.x[-1])


def _cost(point: Array, t: Array, g: Array, noise: Array, polynomial: tuple[float, ...]) -> tuple[float, Array]:
    """The negative log marginal likelihood for each point, and its gradient (Rasmussen and Williams, 5.8 and 5.9)."""
    parameters, variance, count = point[:-1].reshape(3, -1), np.exp(point[-1]), len(g)
    z = Warp.of(parameters)(t)
    r = np.asarray(cdist(z, z), dtype=float)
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
        padded = gram.copy().T  # in Fortran's order, so that LAPACK works in place
        padded[np.diag_indices(len(noise))] += noise + jitter
        factor, failed = lapack.dpotrf(padded, lower=True, overwrite_a=True)
        if not failed:
            break
    return np.asarray(factor)


def _kernel(z: Array, centres: Array, polynomial: tuple[float, ...]) -> Iterator[Array]:
    """(n, m) in blocks of rows."""
    for block in np.array_split(z, 1 + len(z) * len(centres) // BLOCK):
        r = np.asarray(cdist(block, centres), dtype=float)
        yield _horner(r, polynomial) * np.exp(-r)


def _horner(r: Array, polynomial: tuple[float, ...]) -> Array:
    """As NumPy's `polyval`, but in place, which is most of the time that a fit takes."""
    total = np.full_like(r, polynomial[-1])
    for coefficient in polynomial[-2::-1]:
        total *= r
        total += coefficient
    return total


def _spread(g: Array, allowed: Array) -> float:
    return float(max(g.std(), np.median(allowed)))
