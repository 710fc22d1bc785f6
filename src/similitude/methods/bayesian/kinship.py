"""Which mixtures of the existing processes a new one is likely to resemble, before any run."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.draws import normals, uniforms
from similitude.methods.bayesian.kernel import Bend, gaussian, squared_distances
from similitude.methods.bayesian.pool import Pool
from similitude.methods.bayesian.relatives import Relatives

MEAN, ONE, INTERPOLATED = range(3)  # kinds of mix
METRICS = 48
MOST_SINGLES = 24
SINGLE, CONFIGURED = 0.0, 0.8  # log odds against the plain mean
FREEDOM = 3.2  # how many independent numbers a curve's difference from the others is worth


class Kinship(NamedTuple):
    mixes: Array  # (H, K) each sums to 1
    log_priors: Array  # (H,)
    nearness: Array  # (H,) log of the expected distance from the mix, over that between the processes
    kinds: Indices  # (H,)
    expected: Array  # (K,) the best single guess

    @property
    def distance(self) -> float:
        """How far the new process is expected to lie from its mix, over the distance between the processes."""
        return float(np.exp(1.7 * np.exp(self.log_priors) @ self.nearness))


@lru_cache(maxsize=6)
def kinship(relatives: Relatives, pool: Pool, configuration: bytes) -> Kinship:
    """The mean, each process, and interpolations in the configuration if it is known. It is kept for each update."""
    configurations, new = relatives.configurations, np.frombuffer(configuration)
    count = len(configurations)
    mean = np.full(count, 1 / count)
    options = [(mean, 0.0, 0.0, MEAN)]
    usable = ~np.isnan(new) & ~np.isnan(configurations).any(axis=0) & (np.ptp(configurations, axis=0) > 0)
    expected = mean
    if usable.any():
        interpolated = _interpolations(pool, np.vstack([configurations, new])[:, usable])
        options += [(*option, INTERPOLATED) for option in interpolated]
        chances = np.exp([option[1] for option in options]) * [0.35, 1, 1]
        expected = chances @ np.array([option[0] for option in options]) / chances.sum()
    if count > 1:
        nearest = np.argsort(-expected.round(9), kind="stable")[:MOST_SINGLES]
        options += [(mix, SINGLE - np.log(len(nearest)), 0.1, ONE) for mix in np.eye(count)[nearest]]
    mixes, odds, nearness, kinds = (np.array(column) for column in zip(*options, strict=True))
    return Kinship(mixes, odds - np.logaddexp.reduce(odds), nearness, kinds, expected)


def _interpolations(pool: Pool, settings: Array) -> list[tuple[Array, float, float]]:
    """Krige over the configuration under many metrics, each weighed by how well it explains the existing curves.

    One mix averages the metrics under which the configuration decides all, and one those with scatter beside it.
    """
    count, width = len(settings) - 1, settings.shape[1]
    box = (settings - settings.min(axis=0)) / np.ptp(settings, axis=0) - 0.5
    draws, even = normals(METRICS, width + 1), uniforms(METRICS, 2)
    bent = Bend(np.maximum(5 * even[:, :1, None] - 1.5, 0))(box)[0]
    scaled = bent * np.exp(0.45 * (draws[:, None, 1:] + 0.5 * draws[:, None, :1]) - 0.4) / np.sqrt(width)
    exact = np.arange(METRICS) < METRICS // 2
    scatter = np.exp(np.where(exact, -4 - 5 * even[:, 1], -3.9 + 3 * even[:, 1]))
    kernel = gaussian(squared_distances(scaled, scaled)) + scatter[:, None, None] * np.eye(count + 1)

    contrasts = np.eye(count + 1)[1:] - np.eye(count + 1)[0]  # each process less the first, the new one last
    kernel = contrasts @ kernel @ contrasts.T
    inverse = np.linalg.inv(kernel[:, :-1, :-1])
    weights = (inverse @ kernel[:, :-1, -1:])[..., 0]
    moves = (pool.moves * np.sqrt(pool.relevance) * [[3.5], [1]]).reshape(count, -1)
    centred = (pool.means - pool.means.mean()) / pool.spread
    gram = pool.covariance / pool.spread**2 + np.outer(centred, centred) + moves @ moves.T
    gram = contrasts[:-1, :-1] @ gram @ contrasts[:-1, :-1].T
    size = np.abs((inverse * gram).sum(axis=(1, 2))) / (count - 1)
    fit = 0.5 * FREEDOM * (np.linalg.slogdet(inverse)[1] - (count - 1) * np.log(size))
    miss = size * np.abs(kernel[:, -1, -1] - np.vecdot(weights, kernel[:, :-1, -1])) / (gram.diagonal().mean() / 2)
    mixes = np.column_stack([1 - weights.sum(axis=1), weights])
    # The configuration gains or loses by how much better than pure scatter it explains the curves.
    unrelated = np.linalg.inv(contrasts[:-1, :-1] @ contrasts[:-1, :-1].T)
    null = 0.5 * FREEDOM * (-np.log(count) - (count - 1) * np.log(np.vdot(unrelated, gram) / (count - 1)))
    gain = 1.25 * np.clip(np.logaddexp.reduce(fit) - np.log(METRICS) - null, -3, 5)
    found = []
    for part in (exact, ~exact):
        total = np.logaddexp.reduce(fit[part])
        shares = np.exp(fit[part] - total)
        odds = CONFIGURED + gain + total - np.logaddexp.reduce(fit)
        found.append((shares @ mixes[part], odds, 0.28 * np.log(shares @ miss[part] + 1e-3)))
    return found
