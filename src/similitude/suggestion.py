"""Pick a batch of runs for all of a model's outputs together."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Indices
from similitude.columns import Table
from similitude.errors import DataError, SettingError
from similitude.parallel import on_one_thread
from similitude.schema import as_given

if TYPE_CHECKING:
    from similitude.model import Model

FREE_CANDIDATES = 512
MOST_SCORED = 1024  # more candidates than this are thinned to an even spread
MOST_REGION = 192
MOST_OUTPUTS = 16  # with more, an even sample of the outputs stands for all


def suggest(
    model: "Model",
    count: int,
    candidates: Table | None,
    pending: Table | None,
    cost: ArrayLike | None,
    region: Table | None,
    weights: list[float],
    relative: list[bool | None],
) -> pd.DataFrame:
    if not isinstance(count, int | np.integer) or count < 0:
        raise SettingError(f"The number of runs to suggest is {count!r}. Give a whole number.")
    if min(weights) < 0 or not 0 < sum(weights) < np.inf:
        raise SettingError("The outputs' weights must not be negative, and one at least must be positive.")
    schema = model.schema
    if candidates is None:
        table = schema.sample(max(FREE_CANDIDATES, 4 * count)).drop_duplicates()
    else:
        table = schema.frame(candidates, "candidates")
    if count > len(table):
        raise DataError(f"{count} runs were asked for, but there are only {len(table)} candidates. Allow more.")
    if not count:
        return table.iloc[:0]
    x = schema.encode(table, "candidates")
    if isinstance(cost, pd.Series) and cost.index.is_unique and table.index.isin(cost.index).all():
        cost = cost.loc[table.index]
    prices = _prices(cost, len(x))
    waiting = x[:0]
    if pending is not None and len(queue := schema.frame(pending, "pending runs")):
        waiting = schema.encode(queue, "pending runs")
    area = np.vstack([x, waiting, model.measured.x])
    if region is not None and not len(
        area := schema.encode(schema.frame(region, "region's points"), "region's points")
    ):
        raise DataError("The region has no points. Give some, or leave it out.")
    shortlist = _spread(x, max(MOST_SCORED, 2 * count), prices)
    scene = np.vstack([x[shortlist], waiting]), area[_sample(area, MOST_REGION)]
    picks = on_one_thread(_pick, model, *scene, prices[shortlist], count, weights, relative)
    chosen = table.iloc[shortlist[picks]]
    return as_given(schema, chosen).reset_index(drop=True) if candidates is None else chosen


def _pick(
    model: "Model",
    x: Array,
    region: Array,
    prices: Array,
    count: int,
    weights: list[float],
    relative: list[bool | None],
) -> list[int]:
    """Greedy in worth for cost. The rows of `x` past the last price are pending, and are taken first."""
    outputs = np.flatnonzero(weights)
    outputs = outputs[np.unique(np.linspace(0, len(outputs) - 1, MOST_OUTPUTS).round().astype(int))]
    budget = count + len(x) - len(prices)
    planners = [(weights[k], model.surrogates[k].planner(x, region, budget, relative[k])) for k in outputs]
    last_resort, whole = 1e12 * prices.max(), ~np.isnan(model.measured.y[:, outputs]).any(axis=1)
    for row in (*x[len(prices) :], *model.measured.x[whole]):  # repeated only when nothing else is left
        prices = np.where(np.abs(x[: len(prices)] - row).max(axis=1) < 1e-9, last_resort, prices)
    picks: list[int] = []
    for step in range(budget):
        if (index := len(prices) + step) >= len(x):
            worth = np.sum([weight * planner.scores()[: len(prices)] for weight, planner in planners], axis=0) / prices
            worth[picks] = -1
            index = int(np.argmax(worth >= worth.max() * (1 - 1e-7)))  # rounding must not break a tie
            picks.append(index)
        if step + 1 < budget:
            for _, planner in planners:
                planner.take(index)
    return picks


def _prices(cost: ArrayLike | None, count: int) -> Array:
    prices = np.ones(count) if cost is None else np.asarray(cost, dtype=float)
    if prices.shape != (count,) or not (np.isfinite(prices) & (prices > 0)).all():
        raise SettingError(f"The cost must be a positive number for each of the {count} candidates.")
    return prices


def _sample(x: Array, count: int) -> Indices:
    """At most `count` rows that follow the density of `x`, whatever the order of its rows."""
    order = np.lexsort(x.round(9).T)
    return order if len(x) <= count else order[np.sort(np.random.default_rng(0).choice(len(x), count, replace=False))]


def _spread(x: Array, count: int, prices: Array) -> Indices:
    """At most `count` rows: a sample, with the cheapest and those farthest from the centre, which a sample misses."""
    order = np.lexsort((prices, *x.round(9).T))
    if len(x) <= count:
        return order
    x, prices = x[order], prices[order]
    remote = np.argsort(-((x - x.mean(axis=0)) ** 2).sum(axis=1).round(9), kind="stable")[: len(x) // 20]
    cheap = np.flatnonzero(prices < np.quantile(prices, 0.05) + 1e-12)
    parts = [rows[_sample(x[rows], count // 4)] for rows in (remote, cheap)]
    return np.take(order, np.unique(np.hstack([_sample(x, count // 2), *parts, x.argmin(axis=0), x.argmax(axis=0)])))
