"""Fit a curve to samples of a model.

For each link and kernel a shape is learnt, and the rival that errs least is kept. Centres are added where the error is
worst, and the contest is held again as their number grows.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from similitude.arrays import Array, Indices
from similitude.export.curve import STRAIGHT, Curve, Link
from similitude.export.shape import AMPLITUDES, Likelihood, Shape, tuned

# A kink needs a low degree, and a high one follows an analytic function with the fewest centres.
DEGREES = {"plain": (2, 4), "exp": (1, 2, 4), "sqrt": (2, 4)}
LAYERED = ((4, 4), (4, 2), (2, 1))  # the degrees of two layers
FEWEST_LAYERED = 250  # centres. With fewer, one layer is cheap enough.
MOST_CENTRES = 6000
LAST_CONTEST = 3000  # centres
LESSON = (240, 800)  # the points that a shape is learnt from: half as many as the centres, within these bounds
GROWTH = 0.4  # centres added in one round, as a share of those already there
SETTLED, FEW = 0.25, 0.15  # with many centres, so small an error is not looked at again after adding so few
SLACK = 0.1  # the misfit tolerated at a centre, as a share of the error allowed there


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
class Search:
    """The state of a fit, from which it can go on after samples have been added at the end."""

    rows: Indices  # the samples that are centres
    shape: Shape
    rivals: tuple[Shape, ...]
    cautious: Shape  # never tuned: slow to converge, but nothing can mislead it
    contested: int = 0  # how many centres there were at the last contest

    @classmethod
    def start(cls, curls: Array, links: tuple[Link, ...]) -> "Search":
        """`curls` (f,) is the first guess at each warp."""
        rivals = tuple(Shape.guess(curls, degree, link) for link in links for degree in DEGREES[link])
        cautious = Shape.guess(curls, 1, links[0])
        return cls(np.arange(16 + 4 * len(curls)), cautious, rivals, cautious)

    def contest(self, samples: Samples) -> "Search":
        lesson, misfit = _lesson(self.rows), partial(_misfit, samples, self.rows)
        rivals = {shape: misfit(shape) for shape in (_tune(samples, lesson, rival) for rival in self.rivals)}
        entries = {shape: misfit(shape) for shape in (self.shape, self.cautious)} | rivals
        if len(self.rows) >= FEWEST_LAYERED:
            best = min(rivals, key=rivals.__getitem__)
            detail = _unexplained(samples, lesson, best)
            layered = [best.layered(degrees, detail) for degrees in LAYERED]
            layered += [self.shape] * (len(self.shape.degrees) > 1)
            entries |= {shape: misfit(shape) for shape in (_tune(samples, lesson, each) for each in layered)}
        winner = min(entries, key=entries.__getitem__)
        return replace(self, shape=winner, rivals=tuple(rivals), contested=len(self.rows))


@dataclass(frozen=True, eq=False)
class Fitted(Curve):
    search: Search  # where its fit stopped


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


def fit_curve(samples: Samples, search: Search) -> Fitted:
    """A curve within the allowed error of every sample, or the nearest found with `MOST_CENTRES` centres."""
    best, least, errors = None, np.inf, np.full(len(samples.y), np.inf)
    while True:
        count = len(search.rows)
        if 2.5 * search.contested <= count <= LAST_CONTEST:
            search, errors[:] = search.contest(samples), np.inf
        curve = _interpolate(samples, search.rows, search.shape)
        elsewhere = np.ones(len(errors), dtype=bool)
        elsewhere[search.rows] = False
        for rows in np.split(np.arange(len(errors)), [12 * count]):  # while the first fail, the rest can wait
            doubtful = rows[errors[rows] > SETTLED]
            errors[doubtful] = _errors(curve, samples, doubtful)
            if count < MOST_CENTRES // 2 and (errors[rows[elsewhere[rows]]] > 1).any():
                break
        if errors.max() < least:
            best, least = curve, errors.max()
        stiff = errors[search.rows].max() > 1 and search.shape.amplitudes.max() < AMPLITUDES[1]
        if count >= MOST_CENTRES or ((errors[elsewhere] <= 1).all() and not stiff):
            return Fitted(**vars(best or curve), search=search)
        seen = np.where(elsewhere & np.isfinite(errors), errors, 0)
        added = _worst(curve, samples.t, seen, min(int(GROWTH * count), MOST_CENTRES - count))
        if stiff or len(added) > FEW * count or count < MOST_CENTRES // 2:
            errors[:] = np.inf
        shape = search.shape.amplified(3) if stiff else search.shape
        search = replace(search, rows=np.concatenate([search.rows, added]), shape=shape)


def _errors(curve: Curve, samples: Samples, rows: Indices) -> Array:
    """As shares of the allowed error."""
    return np.minimum(np.abs(curve(samples.t[rows]) - samples.y[rows]) / samples.allowed[rows], 1e30)


def _worst(curve: Curve, t: Array, errors: Array, count: int) -> Indices:
    """The worst points, but only one from each gap between the centres, as one centre may mend them all."""
    ranked = np.argsort(-errors)[: 4 * count]
    ranked = ranked[errors[ranked] > 0.5]
    rates = np.max([layer.rates for layer in curve.layers], axis=0)
    z = curve.warp(t[ranked]) * rates
    reach = cdist(z, curve.centres * rates).min(axis=1)
    free = np.ones(len(z), dtype=bool)
    picks: list[int] = []
    while free.any() and len(picks) < count:
        picks.append(pick := int(free.argmax()))
        free &= cdist(z[[pick]], z)[0] > 0.7 * reach[pick]
    return ranked[picks]


def _interpolate(samples: Samples, rows: Indices, shape: Shape) -> Curve:
    level, spread, data = _standardised(samples, rows, shape.link)
    found = Likelihood(shape, *data)
    return Curve(shape.warp, shape.layers, found.u, spread * found.alpha, level, shape.link)


def _lesson(chosen: Indices) -> Indices:
    """The rows to learn a warp from. Centres crowd where the curve is hardest, so half are spread evenly instead."""
    half = min(len(chosen), int(np.clip(len(chosen) / 2, *LESSON)) // 2)
    return np.union1d(chosen[np.linspace(0, len(chosen) - 1, half).astype(int)], np.arange(half))


def _misfit(samples: Samples, rows: Indices, shape: Shape) -> float:
    """Errors count once they pass what is allowed, but no single one can decide. A stiff shape misses centres too."""
    judged = np.union1d(rows, np.arange(min(max(500, 4 * len(rows)), len(samples.y))))
    errors = _errors(_interpolate(samples, rows, shape), samples, judged)
    return float(np.log1p(errors**4).sum())


def _tune(samples: Samples, rows: Indices, shape: Shape) -> Shape:
    return tuned(shape, *_standardised(samples, rows, shape.link)[2])


def _unexplained(samples: Samples, rows: Indices, shape: Shape) -> float:
    """The log variance of the standardised misses at a quarter of the rows, from the others."""
    t, g, noise = _standardised(samples, rows, shape.link)[2]
    known = np.arange(len(g)) % 4 > 0
    found = Likelihood(shape, t[known], g[known], noise[known])
    misses = Curve(shape.warp, shape.layers, found.u, found.alpha, 0.0, "plain")(t[~known]) - g[~known]
    return float(np.log(np.mean(misses**2) + np.median(noise)))


def _standardised(samples: Samples, rows: Indices, link: Link) -> tuple[float, float, tuple[Array, Array, Array]]:
    """The level and the spread of g at these rows, and their points, values and variances for a likelihood."""
    g, allowed = samples.transformed(rows, link)
    level, spread = float(g.mean()), float(max(g.std(), np.median(allowed)))
    return level, spread, (samples.t[rows], (g - level) / spread, (SLACK * allowed / spread) ** 2)
