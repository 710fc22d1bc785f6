"""Bagging, Eq. 3-4: networks trained on bootstrap samples, and averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.interface import Runs
from similitude.methods.staged.options import Options
from similitude.methods.staged.training import train

MOST_DRAWS = 500  # in one bag: a few dozen weights gain little from more
MOST_JUDGED = 1000  # rows that measure the noise
DECADES = 30.0
MANY_LEVELS = 12
FOLDS = 12
NETWORKS_IN_A_FOLD = 3


@dataclass(frozen=True, eq=False)
class Committee:
    """k networks of h tanh units on d inputs."""

    hidden: Array  # (d, k h)
    hidden_bias: Array  # (k h,)
    output: Array  # (k, h)
    output_bias: Array  # (k,)
    logarithmic: bool  # whether the networks give the logarithm of the output
    noise: float = 0.0  # the typical out-of-bag error, on the networks' scale

    def value(self, x: Array) -> Array:
        return self._restore(self._activity(x) @ self.output.ravel() / len(self.output) + self.output_bias.mean())

    def expand(self, x: Array) -> tuple[Array, Array, Array]:
        """The value (m,), its gradient (m, d), and the standard deviation between the networks (m,)."""
        active = self._activity(x)
        members = self._members(active)
        value = self._restore(members.mean(axis=1))
        gradient = (1 - active * active) @ (self.hidden * self.output.ravel() / len(self.output)).T
        slope = value if self.logarithmic else np.ones(len(x))
        return value, gradient * slope[:, None], members.std(axis=1) * slope

    def members(self, x: Array) -> Array:
        """(m, k) each network's prediction, on the networks' scale."""
        return self._members(self._activity(x))

    def _activity(self, x: Array) -> Array:
        sums: Array = x @ self.hidden
        sums += self.hidden_bias
        return np.tanh(sums, out=sums)

    def _members(self, active: Array) -> Array:
        sums: Array = np.einsum("mkh,kh->mk", active.reshape(len(active), *self.output.shape), self.output)
        return sums + self.output_bias

    def _restore(self, mean: Array) -> Array:
        return np.exp(np.clip(mean, -300, 300)) if self.logarithmic else mean


def bag(processes: Sequence[Runs], count: int, options: Options) -> Committee:
    """Each process is resampled on its own, so that no bag loses one."""
    rng = np.random.default_rng(options.seed)
    sizes = [len(runs.y) for runs in processes]
    most = max(MOST_DRAWS // len(sizes), 5)
    draws = [
        start + rng.integers(size, size=(count, min(size, most)))
        for start, size in zip(np.cumsum([0, *sizes]), sizes, strict=False)
    ]
    pooled = Runs(*(np.concatenate([getattr(runs, part) for runs in processes]) for part in ("x", "y", "sd")))
    bags = np.hstack(draws)
    committee = _trained(pooled, list(bags), options, rng)
    rows = rng.permutation(len(pooled.y))[:MOST_JUDGED]
    errors = _out_of_bag(committee, pooled.x[rows], [np.isin(rows, drawn) for drawn in bags])
    errors -= np.log(pooled.y[rows]) if committee.logarithmic else pooled.y[rows]
    errors = np.abs(errors[~np.isnan(errors)])
    return replace(committee, noise=1.48 * float(np.median(errors)) if len(errors) else 0.0)


def cross_validated(runs: Runs, options: Options) -> Array:
    """Each run predicted by networks trained from scratch on the others: one left out, or one fold if they are many."""
    rng = np.random.default_rng(options.seed)
    folds = np.arange(len(runs.y)) % FOLDS
    left_out = np.repeat(np.unique(folds), NETWORKS_IN_A_FOLD)
    bags = [rng.permutation(np.flatnonzero(folds != fold))[:MOST_DRAWS] for fold in left_out]
    committee = _trained(runs, bags, options, rng)
    mean = _out_of_bag(committee, runs.x, [folds != fold for fold in left_out])
    return np.exp(mean) if committee.logarithmic else mean


def skew(values: Array) -> float:
    centred = values - values.mean()
    return float(((centred / centred.std()) ** 3).mean()) if varies(values) else 0.0


def varies(values: Array) -> bool:
    """Whether the values differ by more than rounding."""
    return bool(np.ptp(values) > 1e-10 * np.abs(values).max())


def _trained(runs: Runs, bags: list[Indices], options: Options, rng: np.random.Generator) -> Committee:
    y, sd = runs.y, runs.sd
    if logarithmic := options.logarithms and _wants_logarithm(y):
        y, sd = np.log(y), sd / y
    x_mean, x_gain = runs.x.mean(axis=0), np.array([_gain(column) for column in runs.x.T])
    y_mean, y_spread = y.mean(), y.std() * varies(y)
    rows, repeats = _tally(bags)
    # Training magnifies rounding, so the last digits, which depend on the user's units, are dropped.
    parts = ((runs.x - x_mean) * x_gain)[:, x_gain > 0], (y - y_mean) / (y_spread or 1), _precision(sd)
    x, target, precision = (part.round(7)[rows] for part in parts)
    hidden, output = train(x, target, repeats * precision, options.units, rng)
    weights = np.concatenate(hidden[:, :, :-1]) @ np.diag(x_gain)[x_gain > 0]  # none on an input that never varies
    bias = hidden[:, :, -1].ravel() - weights @ x_mean
    return Committee(weights.T.copy(), bias, output[:, :-1] * y_spread, output[:, -1] * y_spread + y_mean, logarithmic)


def _gain(column: Array) -> float:
    """It standardises an input. One with few levels counts for less, so that the networks are smooth between them."""
    if not varies(column):
        return 0.0
    return min(len(np.unique(column.round(6))) / MANY_LEVELS, 1) / max(float(column.std()), 0.1)


def _wants_logarithm(y: Array) -> bool:
    """If many values lie decades below the largest, or if the logarithm is the more symmetric."""
    if y.min() <= 0:
        return False
    return bool(np.quantile(y, 0.1) * DECADES < y.max() or abs(skew(np.log(y))) < abs(skew(y)) - 1e-9)


def _tally(bags: list[Indices]) -> tuple[Indices, Array]:
    """(k, n) each bag's distinct rows and how often it drew them, padded with rows that it drew no times."""
    tallies = [np.unique(drawn, return_counts=True) for drawn in bags]
    shape = len(bags), max(len(distinct) for distinct, _ in tallies)
    rows, repeats = np.zeros(shape, dtype=np.intp), np.zeros(shape)
    for k, (distinct, counts) in enumerate(tallies):
        rows[k, : len(distinct)], repeats[k, : len(distinct)] = distinct, counts
    return rows, repeats


def _precision(sd: Array) -> Array:
    """Weights from known uncertainties. The typical one is added to each, for the networks' own misfit."""
    if not len(stated := sd[sd > 0]):
        return np.ones(len(sd))
    return np.maximum(2 / (1 + np.nan_to_num(sd / np.median(stated), nan=1.0) ** 2), 1e-6)


def _out_of_bag(committee: Committee, x: Array, seen: Sequence[Mask]) -> Array:
    """The mean of the networks that never saw each row, NaN if all did."""
    unseen = ~np.transpose(seen)
    votes = unseen.sum(axis=1)
    return np.where(votes > 0, (committee.members(x) * unseen).sum(axis=1) / np.maximum(votes, 1), np.nan)
