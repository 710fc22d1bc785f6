"""From the rows of the existing processes to their pool."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import share
from similitude.methods.bayesian.kernel import extent, gaussian, squared_distances
from similitude.methods.bayesian.pool import Expansion, Pool, Stack
from similitude.methods.bayesian.pool_likelihood import Likelihood, Sample
from similitude.methods.bayesian.pool_search import Search
from similitude.methods.bayesian.pool_weights import expand
from similitude.methods.bayesian.strays import linearised, resolution_of_table
from similitude.methods.interface import Runs

CENTRES = (500, 1200)  # for a few processes and for many: rows beyond these enter through the weights alone
ROWS_PER_CENTRE = 30  # rows beyond this many add nothing that a new process could use
MOST_MOVES = 150  # processes times inputs
HOPELESS = 0.4  # a pool is polished unless it trails the other scale's by this log likelihood a row
MOVED_GAIN = 0.05  # and the pool with moves only if it leads by this
SLIP = (2.0, 12.0)  # the miss that makes a row a slip: in sd of all the rows, and over the median miss
MIRRORED = 0.75  # correlation with the others, at which a process is turned over


def fit_pools(runs: Runs, owners: Indices, movable: Mask, scales: list[float], slips: int = 2) -> tuple[Pool, ...]:
    """Pools for the plain output (0) and its logarithm (its sign), and for the better one with moved inputs.

    `runs.x` is in [-½, ½]. Up to `slips` rows of a single process may be left out.
    """
    count = owners.max() + 1
    most = int(np.clip(60 * count, *CENTRES))
    rows = share(np.bincount(owners), most * ROWS_PER_CENTRE)
    runs, owners = runs.take(rows), owners[rows]
    forms = [standardised(runs, owners, sign) for sign in scales]
    searches = [Search(form.sample.thinned(most)) for form in forms]
    rough = [form.evidence(search.rough) for form, search in zip(forms, searches, strict=True)]
    lead = max(rough) if len(owners) <= most else -np.inf  # a few of very many rows cannot tell which pool trails
    fits = [search.finished(evidence > lead - HOPELESS) for search, evidence in zip(searches, rough, strict=True)]
    best, found = max(zip(forms, fits, strict=True), key=lambda pair: pair[0].evidence(pair[1]))
    if count == 1 and slips and len(owners) <= most and (slip := _slip(found)) is not None:
        # With no other process to contradict it, a slip has already bent the parameters, so start again without it.
        rest = np.delete(np.arange(len(owners)), slip)
        return fit_pools(runs.take(rest), owners[rest], movable, scales, slips - 1)
    pools = list(map(_pool, forms, fits))
    moving = np.flatnonzero(best.sample.varies & movable)
    if count > 1 and 0 < count * len(moving) <= MOST_MOVES:
        moved = best._replace(sample=replace(best.sample, moving=moving))
        search = Search(moved.sample.thinned(most))
        pools.append(_pool(moved, search.finished(polish=moved.evidence(search.rough) > lead + MOVED_GAIN)))
    return tuple(pools)


class Form(NamedTuple):
    """The rows on one output scale."""

    logarithmic: bool
    sample: Sample
    levels: Array
    sizes: Array
    jacobian: float  # mean log dy/dt

    def evidence(self, found: Likelihood) -> float:
        """The log likelihood of a row, in the plain output."""
        return -found.value / len(found.alpha) - self.jacobian


def _slip(found: Likelihood) -> int | None:
    """The row that the others miss by most, if that is gross."""
    misses = np.abs(found.left_out[0])
    return int(misses.argmax()) if misses.max() > max(SLIP[0], SLIP[1] * np.median(misses)) else None


def _pool(form: Form, found: Likelihood) -> Pool:
    expansion, blur = expand(found, replace(form.sample, deviating=found.sample.deviating), form.levels, form.sizes)
    return _summarise(found, expansion, blur, form.logarithmic, form.evidence(found))


def standardised(runs: Runs, owners: Indices, sign: float) -> Form:
    counts, logarithmic = np.bincount(owners), bool(sign)

    def mean(values: Array) -> Array:
        return np.bincount(owners, values) / counts

    z, sd, slopes = runs.y, np.nan_to_num(runs.sd), np.ones(len(owners))
    if logarithmic:
        u = sign * runs.y
        resolution = np.array([resolution_of_table(u[owners == k]) for k in range(len(counts))])[owners]
        (z, slopes), sd = linearised(u, resolution, np.maximum(u, resolution)), np.maximum(sd, resolution)
    levels = mean(z)
    centred = z - levels[owners]
    sizes = np.sqrt(mean(centred**2))
    varied = sizes > 1e-13 * np.maximum(np.abs(levels), logarithmic)
    sizes[~varied] = np.exp(np.log(sizes[varied]).mean()) if varied.any() else 0.1 * np.abs(levels).max() or 1.0
    sizes *= _directions(runs.x, centred / sizes[owners], owners)
    shape = np.exp(np.minimum(-2 * centred, 6)) if logarithmic else z**2 / np.maximum(mean(z**2), 1e-300)[owners]
    known = (sd / slopes / sizes[owners]) ** 2
    varies = np.ptp(runs.x, axis=0) > 1e-9
    sample = Sample(runs.x, centred / sizes[owners], known, shape, owners, varies, owners[:0], len(counts) > 1)
    return Form(logarithmic, sample, levels, sizes, float(np.log(np.abs(sizes[owners]) * slopes).mean()))


def _directions(x: Array, t: Array, owners: Indices) -> Array:
    """(K,) -1 for a process that clearly falls where most others rise, else 1."""
    if (count := owners.max() + 1) == 1:
        return np.ones(1)
    rows = share(np.bincount(owners), 40 * count)
    x, t, owners = x[rows], t[rows], owners[rows]
    fitted = np.empty((len(t), count))
    for k, own in enumerate(owners == np.arange(count)[:, None]):
        kernel = gaussian(squared_distances(x, x[own]) / (0.15 * x.shape[1])) + 1
        fitted[:, k] = kernel @ np.linalg.solve(kernel[own] + 0.05 * np.eye(own.sum()), t[own])
    member = np.eye(count)[owners]
    fitted -= member @ (member.T @ fitted / np.bincount(owners)[:, None])
    itself = (fitted * member).sum(axis=1, keepdims=True)
    agreement = member.T @ (fitted * itself) / np.sqrt((member.T @ fitted**2) * (member.T @ itself**2) + 1e-300)
    agreement = (agreement + agreement.T) / 2
    lead = np.linalg.eigh(agreement)[1][:, -1]
    lead = np.where(np.abs(lead) > 1e-6, np.sign(lead), 0)
    lead *= np.sign(lead.sum()) or lead[lead != 0][0]
    return np.where((lead < 0) & (agreement[:, lead > 0].mean(axis=1) < -MIRRORED), -1.0, 1.0)


def _summarise(found: Likelihood, expansion: Expansion, blur: float, logarithmic: bool, evidence: float) -> Pool:
    sample, sizes = found.sample, expansion.sizes
    rows = share(sample.sizes, max(96, 4 * len(sizes)))
    columns, slopes = (each[0] for each in Stack(expansion).at(found.v[None, rows]))
    means = columns[:, : len(sizes)].mean(axis=0)
    curves = columns[:, : len(sizes)] - means
    flat = curves.std(axis=0) < 1e-3 * np.abs(sizes)
    covariance = curves.T @ curves / len(rows) + np.diag(sizes**2 * (1e-6 + found.noises / 4 + flat))
    spreads = np.sqrt(covariance.diagonal())
    variation = (slopes**2).mean(axis=0) * found.v.var(axis=0) + 1e-12
    noise = np.exp(np.log((found.noises + np.median(sample.known)) * (sizes / spreads) ** 2 + 1e-10).mean() / 2)
    return Pool(
        logarithmic,
        expansion,
        float(evidence),
        found.moves,
        np.array([extent(found.moved[rows]) for rows in sample.blocks]),
        means,
        covariance,
        float(noise),
        float(found.uneven),
        blur,
        float(variation.sum()),
        np.where(sample.varies, variation / variation.sum(), 1 / len(variation)),
        _unlikeness(curves * np.sign(sizes) / spreads, means, spreads, found.v[rows]),
    )


def _unlikeness(shapes: Array, means: Array, spreads: Array, v: Array) -> Array:
    """The last figure rehearses: what is left of each shape once the others and a trend have been fitted to it."""
    if len(means) == 1:
        return np.zeros(4)
    design = np.hstack([shapes, v - v.mean(axis=0)])
    gram = design.T @ design / len(v)
    left = 1 / np.linalg.inv(gram + 1e-8 * np.eye(len(gram))).diagonal()[: len(means)]
    level = means.std(ddof=1) / np.exp(np.log(spreads).mean())
    shape = np.sqrt(shapes.var(axis=1, ddof=1).mean())
    return np.array([level, np.log(spreads).std(ddof=1), shape, np.exp(np.log(np.abs(left)).mean() / 2)])
