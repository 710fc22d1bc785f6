"""The most probable variances of the terms, and the evidence around them, for many hypotheses at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.terms import KERNELS, WHITES, Layout

FLOOR = 1e-8  # variance, in units of the spread, that keeps covariances clear of rounding
JUMPS = (-3.2, 8.2)  # the farthest fall and rise of a log variance that one step heeds
STRIDE = 1.22  # the fixed point falls short, so each step goes this much further
OCCAM = 1.7  # how fast the information on a variance falls away once the runs no longer determine its term


@dataclass(frozen=True, eq=False)
class Problems:
    """P Gaussian processes on the same n runs, each in units of its own spread."""

    residuals: Array  # (P, n) from the base
    features: Array  # (P, n, F)
    kernels: Array  # (J, KERNELS, n, n)
    frame: Indices  # (P,)
    uneven: Array  # (P, n)
    known: Array  # (P, n) variances
    jacobians: Array  # (P, n) log d(residual)/dy

    @property
    def trusted(self) -> Array:
        """(P, n) the residuals, less what known noise explains. A stray's may be any size, and mean nothing."""
        return self.residuals / (1 + self.known)

    def take(self, rows: Indices) -> "Problems":
        picked = {name: column[rows] for name, column in vars(self).items() if name != "kernels"}
        return Problems(kernels=self.kernels, **picked)

    def on_runs(self, rows: Indices) -> "Problems":
        if len(rows) == self.residuals.shape[1]:
            return self
        picked = {name: column[:, rows] for name, column in vars(self).items() if name not in ("kernels", "frame")}
        return Problems(kernels=self.kernels[:, :, rows[:, None], rows], frame=self.frame, **picked)

    def covariance(self, variances: Array) -> Array:
        """(P, n, n) for variances (P, T)."""
        covariance = signal(variances, self.frame, self.features, self.features, self.kernels)
        diagonal = np.einsum("pii->pi", covariance)
        diagonal += 1e-11 * diagonal + white(variances, self.uneven, True) + self.known
        return covariance

    def pressures(self, inverse: Array, alpha: Array) -> Array:
        """(2, P, T) for each term G: α' G α, which asks for more variance, and tr(K⁻¹ G), which asks for less."""
        count, n = alpha.shape
        both = np.array([alpha[:, :, None] * alpha[:, None], inverse]).reshape(2, count, n * n)
        features = [
            np.einsum("pn,pnf->pf", alpha, self.features) ** 2,
            np.einsum("pnf,pnf->pf", inverse @ self.features, self.features),
        ]
        kernels = (both @ self.kernels.reshape(-1, n * n).T).reshape(2, count, -1, KERNELS)[
            :, np.arange(count), self.frame
        ]
        whites = np.repeat(both[..., :: n + 1].sum(axis=2, keepdims=True), WHITES, axis=2)
        whites[..., 2] = np.vecdot(both[..., :: n + 1], self.uneven)
        return np.concatenate([features, kernels, whites], axis=2)


def signal(variances: Array, frame: Indices, a: Array, b: Array, kernels: Array) -> Array:
    """(P, m, n) the covariance without white terms, between points with features a (P, m, F) and b (P, n, F)."""
    count, width = len(frame), a.shape[2]
    spread = np.zeros((count, *kernels.shape[:2]))
    spread[np.arange(count), frame] = variances[:, width:-WHITES]
    covariance: Array = a @ (b * variances[:, None, :width]).mT
    flat = kernels.reshape(spread[0].size, covariance[0].size)
    covariance += (spread.reshape(count, -1) @ flat).reshape(covariance.shape)
    return covariance


def unexplained(variances: Array, features: Array, diagonals: Array, cross: Array, whitening: Array) -> Array:
    """(P, m) the prior variance without white terms, less what the runs explain: k - |L⁻¹ cross|²."""
    width = features.shape[2]
    prior = (features**2 @ variances[:, :width, None])[..., 0] + (variances[:, None, width:-WHITES] @ diagonals)[:, 0]
    explained = cross @ whitening.mT
    return np.asarray(np.maximum(prior * (1 + 1e-11) - np.vecdot(explained, explained), 0))


def white(variances: Array, uneven: Array, noise: bool) -> Array:
    """(P, m) the variance that no other point shares, with or without that of the measurement."""
    blur, even, shaped, new = variances.T[-WHITES:, :, None]
    return np.asarray(FLOOR + blur + noise * (even + new) + noise * shaped * uneven)


class Fit(NamedTuple):
    """P problems at their refined variances. The last four are parts of -2 log evidence, by Laplace's estimate."""

    logs: Array  # (P, T) log variances
    misses: Array  # (P, n) of each run, predicted from the others
    precisions: Array  # (P, n) of those predictions
    volume: Array  # log det(2π K)
    misfit: Array  # r' K⁻¹ r
    penalty: Array  # for the variances' distance from the prior's centre
    occam: Array  # for their being narrowed

    @property
    def evidence(self) -> Array:
        return -0.5 * (self.volume + self.misfit + self.penalty + self.occam)


def refine(
    problems: Problems, order: Layout, centre: Array, free: Array, share: float, start: Array, steps: int
) -> Fit:
    """Take some steps from `start`, under the layout's tree about `centre`, with `share` of its variance.

    Each step takes MacKay's fixed point, variance × α'Gα / tr(K⁻¹G), as a normal observation of the log variance,
    and solves the tree for all of them.
    """
    logs, residuals = np.minimum(start, order.ceiling), problems.residuals
    if not residuals.size:
        return Fit(centre, residuals, residuals, *np.zeros((4, len(centre))))
    levels = [share * variances for variances in order.variances]
    for _ in range(steps):
        variances = np.exp(logs)
        inverse, alpha = solved(problems.covariance(variances), residuals)
        asked, used = np.maximum(problems.pressures(inverse, alpha) * variances, 1e-30)
        jump = np.minimum(np.maximum(np.log(asked / used) + 1e-9, JUMPS[0]), JUMPS[1])
        precision = 0.5 * np.abs((asked - used) / jump) * free
        change, penalty = _solve_tree(precision, logs - centre + STRIDE * jump, levels, order.parents)
        logs = np.minimum(centre + change * free, order.ceiling)
    covariance = problems.covariance(np.exp(logs))
    (sign, volume), (inverse, alpha) = np.linalg.slogdet(covariance), solved(covariance, residuals)
    misfit, precisions = np.vecdot(alpha, residuals), np.abs(inverse.diagonal(axis1=1, axis2=2))
    occam = _tree_volume(0.5 * used * np.minimum(used, 1) ** OCCAM * free, levels, order.parents)
    misfit[(sign <= 0) | (misfit < 0)] = 1e30  # rounding has spoilt it
    return Fit(
        logs, alpha / precisions, precisions, volume + alpha.shape[1] * np.log(2 * np.pi), misfit, penalty, occam
    )


def solved(covariance: Array, residuals: Array) -> tuple[Array, Array]:
    """K⁻¹ (P, n, n), and α = K⁻¹ r (P, n)."""
    inverse: Array = np.linalg.inv(covariance).astype(float, copy=False)
    return inverse, (inverse @ residuals[..., None])[..., 0]


def _solve_tree(precision: Array, target: Array, levels: list[Array], parents: list[Array]) -> tuple[Array, Array]:
    """The most probable leaves of a tree of normal steps whose leaves are observed, and the steps' squared size."""
    messages, passed = np.array([precision, precision * target]), []
    for variance, parent in zip(levels, [*parents, None], strict=True):
        messages = messages / (1 + messages[0] * variance)
        passed.append(messages)
        if parent is not None:
            messages = messages @ parent
    value, penalty = np.zeros((len(target), 1)), np.zeros(len(target))
    for (weight, pull), variance, parent in zip(passed[::-1], levels[::-1], [None, *parents[::-1]], strict=True):
        if parent is not None:
            value = value @ parent.T
        force = pull - weight * value
        penalty += force**2 @ variance
        value = value + force * variance
    return value, penalty


def _tree_volume(precision: Array, levels: list[Array], parents: list[Array]) -> Array:
    """log det(I + prior covariance × precision)."""
    volume = np.zeros(len(precision))
    for variance, parent in zip(levels, [*parents, None], strict=True):
        narrowing = 1 + precision * variance
        volume += np.log(narrowing).sum(axis=1)
        if parent is not None:
            precision = (precision / narrowing) @ parent
    return volume
