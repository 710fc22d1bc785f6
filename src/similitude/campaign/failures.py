"""Where runs fail, judged from the runs that did and those that did not."""

from collections.abc import Iterator

import numpy as np

from similitude.arrays import Array, Mask

REACH = 0.4  # per root of the inputs' number: the mean distance between two points of the unit box
POWER = 4  # of the distance, in each run's weight
STEEPNESS = 8.5  # the prior sd of the change in the log odds of failure, across the ranges
LEVEL = 3.0  # the prior sd of the log odds amid the runs
SCEPTICISM = 4  # the power of the trend's rank correlation with failure, in its weight
CONVINCING = 8  # this many failures may write off any share of the settings; fewer, the square of their part of it
NEWTON_STEPS = 15
BLOCK = 4096


def nearest(x: Array, others: Array) -> Array:
    """(m,) the distance from each row of `x` to the nearest of `others`; infinite if there are none."""
    return np.concatenate([np.sqrt(block.min(axis=1, initial=np.inf)) for block in _squared_distances(x, others)])


def risk(x: Array, failed: Array, worked: Array, inputs: int) -> Array:
    """(m,) the chance that a run fails, for either of two causes: it is near a failure, or on the failures' side."""
    if not len(failed):
        return np.zeros(len(x))
    nearby = _nearby(x, failed, worked, inputs)
    return 1 - (1 - nearby) * (1 - _trend(x, failed, worked, inputs)) if len(worked) else nearby


def untried(x: Array, risk: Array, failed: Array, worked: Array) -> Mask:
    """Once many failures condemn most settings: those farther from every run than any safe setting is.

    Runs that keep to the safe settings can only confirm the fear, so without these a bad start would never be undone.
    """
    if len(failed) < CONVINCING or not 0 < (safe := risk < 0.5).mean() < 0.5:
        return np.zeros(len(x), dtype=bool)
    return np.asarray((gaps := nearest(x, np.vstack([failed, worked]))) > gaps[safe].max())


def written_off(risk: Array, failures: int) -> Mask:
    """Which settings are more likely to fail than not, up to a share of them that grows with the evidence.

    No run goes where accuracy is not sought, so nothing would ever correct the loss of a large part to one stray crash.
    """
    most = min(max(int((failures / CONVINCING) ** 2 * len(risk)), failures, 1), len(risk))
    return risk >= max(float(np.sort(risk)[-most]), 0.5)


def among_neighbours(runs: Array, marked: Mask) -> Array:
    """(n,) the share of the other runs that are marked, weighted by their nearness to each run."""
    weights = (np.vstack(list(_squared_distances(runs, runs))) + 1e-12) ** (-POWER / 2)
    np.fill_diagonal(weights, 0)
    shares: Array = weights @ marked / weights.sum(axis=1)
    return shares


def _nearby(x: Array, failed: Array, worked: Array, inputs: int) -> Array:
    """Shepard's interpolation of 1 at the failures and 0 at the other runs.

    One more run that worked is imagined at a fixed distance from every point, so that a lone failure does not
    condemn all the space that has not been tried. A few failures can write off little, and get a wide berth. With
    many, that distance shrinks as the spacing of the runs that worked does.
    """
    bad, good = (
        np.concatenate([((block + 1e-12) ** (-POWER / 2)).sum(axis=1) for block in _squared_distances(x, runs)])
        for runs in (failed, worked)
    )
    reach = REACH * np.sqrt(inputs) * (1 + len(worked) * (len(failed) >= CONVINCING)) ** (-1 / inputs)
    chance: Array = bad / (bad + good + reach**-POWER)
    return chance


def _trend(x: Array, failed: Array, worked: Array, inputs: int) -> Array:
    """Logistic regression with a Gaussian prior.

    A rig mostly fails past some boundary, such as stall or blow-out, so a failure warns of all that lies along it.
    It counts as far as it ranks the failures above the other runs: stray ones, or ones all around, mark no side.
    """
    runs = np.vstack([failed, worked])
    terms, at_x = (np.column_stack([np.ones(len(rows)), rows - runs.mean(axis=0)]) for rows in (runs, x))
    outcomes = np.arange(len(runs)) < len(failed)
    precision = np.diag([LEVEL**-2, *[inputs / STEEPNESS**2] * x.shape[1]])
    weights = np.zeros(len(precision))
    for _ in range(NEWTON_STEPS):
        chance = _logistic(terms @ weights)
        curvature = terms.T * (chance * (1 - chance)) @ terms + precision
        weights += np.linalg.solve(curvature, terms.T @ (outcomes - chance) - precision @ weights)
    odds = terms @ weights
    separation = 2 * float(np.mean(odds[outcomes, None] > odds[~outcomes])) - 1  # Somers' D
    return max(separation, 0) ** SCEPTICISM * _logistic(at_x @ weights)


def _logistic(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _squared_distances(x: Array, others: Array) -> Iterator[Array]:
    for start in range(0, max(len(x), 1), BLOCK):
        part = x[start : start + BLOCK]
        yield np.maximum((part**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * part @ others.T, 0)
