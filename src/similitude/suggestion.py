"""Pick a batch of runs for all of a model's outputs together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Indices, Mask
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


@dataclass(frozen=True, eq=False)
class Aim:
    """What the runs are to do for one output."""

    output: int
    weight: float
    relative: bool | None
    region: Array  # (r, d) where its accuracy matters, `thinned`
    chance: Array | None = None  # (candidates,) that a run gives it, if that is in doubt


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
    if not 0 < _floats(weights).sum() < np.inf or min(weights) < 0:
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
    area = thinned(area)
    aims = [Aim(k, weights[k], relative[k], area) for k in weighed(weights)]
    held = held_back(model, aims, waiting, partial(visits, x))
    chosen = table.iloc[choose(model, aims, count, x, prices, held, waiting)]
    return as_given(schema, chosen).reset_index(drop=True) if candidates is None else chosen


def weighed(weights: Sequence[float]) -> list[int]:
    """The outputs that a batch is chosen for."""
    outputs = np.flatnonzero(weights)
    return [int(k) for k in outputs[np.unique(np.linspace(0, len(outputs) - 1, MOST_OUTPUTS).round().astype(int))]]


def thinned(region: Array) -> Array:
    """As many points of a region as a planner weighs."""
    return region[_sample(region, MOST_REGION)]


def visits(x: Array, runs: Array, within: float = 1e-9) -> Array:
    """(m,) how many of the runs are at each row of `x`."""
    counts = np.zeros(len(x))
    first = x[:, :1].sum(axis=1)  # one column rules out most rows
    for run in runs:
        rows = np.flatnonzero(np.abs(first - run[:1].sum()) < within)
        counts[rows] += np.linalg.norm(x[rows] - run, axis=1) < within
    return counts


def held_back(model: "Model", aims: Sequence[Aim], waiting: Array, visited: Callable[[Array], Array]) -> Mask:
    """The candidates that are pending or made. A run that lacked an output leaves its setting one more try.

    `visited` counts, for each candidate, how many of some runs are at its setting.
    """
    made = model.measured.x
    lacking = np.isnan(model.measured.y[:, [aim.output for aim in aims]]).any(axis=1)
    return (visited(np.vstack([waiting, made[~lacking]])) > 0) | (visited(made[lacking]) > 1)


def choose(
    model: "Model", aims: Sequence[Aim], count: int, x: Array, prices: Array, held: Mask, waiting: Array
) -> Indices:
    """The best rows of `x` by worth for cost, in order. Those that are `held` come only when no other is left."""
    rows = np.flatnonzero(~held)
    room = max(MOST_SCORED, 2 * count)
    shortlist = rows[_spread(x[rows], room, prices[rows])]
    if len(rows) < count:
        rows = np.flatnonzero(held)
        shortlist = np.concatenate([shortlist, rows[_spread(x[rows], room, prices[rows])]])
    factors = [aim.weight * (1 if aim.chance is None else aim.chance[shortlist]) / prices[shortlist] for aim in aims]
    scene = np.vstack([x[shortlist], waiting])
    return shortlist[on_one_thread(_pick, model, aims, count, scene, factors, held[shortlist])]


def _pick(model: "Model", aims: Sequence[Aim], count: int, x: Array, factors: list[Array], held: Mask) -> list[int]:
    """Greedy. The rows of `x` past those of `held` are pending, and are taken first."""
    offered, budget = len(held), count + len(x) - len(held)
    planners = [model.surrogates[aim.output].planner(x, aim.region, budget, aim.relative) for aim in aims]
    turn = held.astype(int)
    picks: list[int] = []
    for step in range(budget):
        if (index := offered + step) >= len(x):
            worth = np.sum([f * planner.scores()[:offered] for f, planner in zip(factors, planners, strict=True)], 0)
            worth[turn > turn.min()] = -1
            index = int(np.argmax(worth >= worth.max() * (1 - 1e-7)))  # rounding must not break a tie
            picks.append(index)
            turn[index] = 2
        if step + 1 < budget:
            for planner in planners:
                planner.take(index)
    return picks


def _prices(cost: ArrayLike | None, count: int) -> Array:
    prices = np.ones(count) if cost is None else _floats(cost)
    if prices.shape != (count,) or not (np.isfinite(prices) & (prices > 0)).all():
        raise SettingError(f"The cost must be a positive number for each of the {count} candidates.")
    return prices


def _floats(values: ArrayLike) -> Array:
    """NaN for what is not numbers, which every check then refuses."""
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        return np.array(np.nan)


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
