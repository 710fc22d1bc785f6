"""Readings that only bound a value, replaced by readings with an uncertainty that tell about as much.

A side is 1 for a value above its reading, -1 for one below, and 0 for an ordinary reading.
"""

from dataclasses import replace

import numpy as np
from scipy.special import erfcx

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import share
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.planning import Points
from similitude.methods.bayesian.pool_search import Search, factorised
from similitude.methods.bayesian.pooling import standardised
from similitude.methods.bayesian.suspects import LEAST_MISS
from similitude.methods.interface import Runs

MOST_ORDINARY, MOST_BOUNDS = 350, 200  # rows of the relatives
JUMP = 2.0  # sd by which the free curves fall short of most bounds, if the output jumps there rather than turns
RULED_OUT = 4.0  # sd by which the forecast from the ordinary runs falls short of a bound
SWEEPS = 4
WEAKEST, STRONGEST = 0.01, 1e4  # the precision of a new reading, over that of the rest's prediction for it
FARTHEST = 20.0  # sd between that prediction and the bound


def freed_rows(runs: Runs, owners: Indices, sides: Array, sign: float) -> Runs | None:
    """The relatives' rows with their bounds replaced, or NaN for those left out. None if the output jumps to them.

    `runs.x` are the pools' inputs, and `sign` is that of the readings.
    """
    ordinary, bounds = np.flatnonzero(sides == 0), np.flatnonzero(sides)
    ordinary = ordinary[share(np.bincount(owners[ordinary]), max(MOST_ORDINARY, 12 * owners.max()))]
    bounds = bounds[share(np.bincount(owners[bounds]), MOST_BOUNDS)]
    forms = [standardised(runs.take(ordinary), owners[ordinary], s) for s in sorted({0.0, sign * runs.y.all()})]
    form, search = max(((f, Search(f.sample)) for f in forms), key=lambda pair: pair[0].evidence(pair[1].rough))
    found = search.finished(polish=True)

    levels, sizes = form.levels[owners[bounds]], form.sizes[owners[bounds]]
    t = ((np.log(sign * runs.y[bounds]) if form.logarithmic else runs.y[bounds]) - levels) / sizes
    added = {"x": runs.x[bounds], "t": t, "owners": owners[bounds], "known": 0 * t}
    added["noise_shape"] = np.full(len(t), found.sample.noise_shape.min())
    both = replace(found.sample, **{name: np.r_[getattr(found.sample, name), more] for name, more in added.items()})
    order = np.argsort(both.owners, kind="stable")
    whole, places = factorised(both.take(order), found.vector), np.argsort(order)[len(ordinary) :]
    covariance = np.asarray(np.linalg.inv(whole.precision[np.ix_(places, places)]), dtype=float)
    mean = t - covariance @ whole.alpha[places]
    turned = sides[bounds] * np.sign(sizes) * (sign if form.logarithmic else 1)
    if np.median(turned * (t - mean) / np.sqrt(covariance.diagonal())) > JUMP:
        return None

    t, variances = propagated(mean, covariance, t, turned)
    y, sd = np.where(sides, np.nan, runs.y), runs.sd.copy()
    y[bounds], sd[bounds] = levels + t * sizes, np.sqrt(variances) * np.abs(sizes)
    if form.logarithmic:
        y[bounds], sd[bounds] = sign * np.exp(y[bounds]), sd[bounds] * np.exp(y[bounds])
    return Runs(runs.x, y, sd)


def freed_runs(runs: Runs, sides: Array, rest: Forecast) -> tuple[Runs, Mask]:
    """The new runs with their bounds replaced, given the forecast from the ordinary ones, and which were replaced.

    A bound that the forecast rules out stays a plain reading. It may be a dropout, which would drag the others along.
    """
    bounds = np.flatnonzero(sides)
    points, y, sd = Points(rest, runs.x[bounds]), runs.y.copy(), runs.sd.copy()
    covariance = points.covariance(points, points.weights) + np.diag(points.weights @ points.noise)
    covariance *= rest.widening**2
    short = sides[bounds] * (y[bounds] - points.value)
    likely = short <= np.maximum(RULED_OUT * np.sqrt(covariance.diagonal()), LEAST_MISS * y.std())
    bounds, mean, covariance = bounds[likely], points.value[likely], covariance[np.ix_(likely, likely)]
    y[bounds], variances = propagated(mean, covariance, y[bounds], sides[bounds])
    sd[bounds] = np.sqrt(variances)
    return Runs(runs.x, y, sd), np.isin(np.arange(len(y)), bounds)


def propagated(mean: Array, covariance: Array, bounds: Array, sides: Array) -> tuple[Array, Array]:
    """The readings and their variances, by expectation propagation, for values that are normal beforehand.

    In turn, each value's distribution without its own reading is cut at the bound. Its reading becomes the one that
    would give the same mean and variance as that cut.
    """
    mean, covariance = mean - bounds, covariance + np.diag(1e-6 * covariance.diagonal())
    precisions, readings = np.zeros(len(mean)), np.zeros(len(mean))
    order = np.argsort((sides * mean / np.sqrt(covariance.diagonal())).round(6), kind="stable")
    for i in np.tile(order, SWEEPS):
        column = covariance[i].copy()
        variance = column[i] / max(1 - precisions[i] * column[i], 0.1 / STRONGEST)
        centre = mean[i] + variance * precisions[i] * (mean[i] - readings[i])
        z = np.clip(sides[i] * centre / np.sqrt(variance), -FARTHEST, FARTHEST)
        mills = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # φ(z) / Φ(z)
        removed = mills * (mills + z)  # the share of the variance that the cut takes
        precision = np.clip(removed / (1 - removed), WEAKEST, STRONGEST)
        cut = sides[i] * max(sides[i] * centre, (z + mills) * np.sqrt(variance))
        precisions[i], readings[i] = precision / variance, cut + (cut - centre) / precision
        mean = mean + column * (cut - mean[i]) / column[i]
        covariance -= np.outer(column, column * (1 - variance / (1 + precision) / column[i]) / column[i])
    return bounds + readings, 1 / precisions
