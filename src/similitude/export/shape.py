"""All of a curve but its centres, and how it is learnt: by the marginal likelihood of a Gaussian process."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from similitude.arrays import Array
from similitude.export.curve import Layer, Link, Warp, horner, kernel, matern

CURLS, BENDS, RATES, AMPLITUDES = (-3.0, 20.0), (-6.0, 6.0), (-7.0, 4.5), (-30.0, 20.0)  # bounds
JITTER = 1e-13  # of the kernel's variance. It keeps the kernel matrix positive definite in double precision.
STEPS = 25
REACH = 1.5  # the farthest that one step moves a parameter
ENOUGH = 0.001  # a gain in the log likelihood of a point that is not worth another step


@dataclass(frozen=True, eq=False)
class Shape:
    vector: Array  # the warp's parameters (2, f), then the logarithms of the layers' rates (L, f) and variances (L,)
    degrees: tuple[int, ...]  # (L,)
    link: Link

    @classmethod
    def guess(cls, curls: Array, degree: int, link: Link) -> "Shape":
        return cls(np.hstack([np.log(curls), 0 * curls, 0 * curls, 0]), (degree,), link)

    @property
    def parameters(self) -> Array:
        """(2 + L, f) all but the variances, which are over that of g."""
        return self.vector[: -len(self.degrees)].reshape(2 + len(self.degrees), -1)

    @property
    def amplitudes(self) -> Array:
        return self.vector[-len(self.degrees) :]

    @property
    def warp(self) -> Warp:
        return Warp.of(self.parameters[:2])

    @property
    def layers(self) -> tuple[Layer, ...]:
        parts = zip(self.parameters[2:], self.amplitudes, self.degrees, strict=True)
        return tuple(Layer(np.exp(rates), np.exp(size) * matern(degree)) for rates, size, degree in parts)

    def amplified(self, by: float) -> "Shape":
        return replace(self, vector=np.append(self.parameters, self.amplitudes + by))

    def awakened(self) -> "Shape":
        """A feature that fewer points showed no need of has no gradient left, so it is given some weight again."""
        warps, rates = np.split(self.parameters, [2])
        rates = np.maximum(rates, rates.max(axis=1, keepdims=True) - 4)
        return replace(self, vector=np.hstack([*warps, *rates, self.amplitudes]))

    def layered(self, degrees: tuple[int, int], detail: float) -> "Shape":
        """From one layer, a broader one and a finer one. `detail` is the log variance of the finer."""
        rates = self.parameters[2]
        vector = np.hstack([*self.parameters[:2], rates - 0.5, np.maximum(rates + 1, 0), self.amplitudes, detail])
        return replace(self, vector=vector, degrees=degrees)


class Likelihood:
    """Of standardised values g (n,) at the points t (n, f), with variances `noise` (n,)."""

    def __init__(self, shape: Shape, t: Array, g: Array, noise: Array) -> None:
        self.shape, self.t, self.u = shape, t, shape.warp(t)
        self.factor = _factor(np.vstack(list(kernel(self.u, self.u, shape.layers))), noise)
        self.alpha = np.asarray(cho_solve((self.factor, True), g, check_finite=False), dtype=float)
        self.cost = float(0.5 * g @ self.alpha + np.log(np.diag(self.factor)).sum())

    def derivatives(self) -> tuple[Array, Array]:
        """The cost's gradient, ½ tr(K⁻¹ dK) - ½ α' dK α, and the average information, ½ (dK α)' K⁻¹ (dK α)."""
        u, alpha, warps = self.u, self.alpha[:, None], self.shape.parameters[:2]
        inverse = lapack.dpotri(self.factor, lower=True)[0]
        inverse += np.tril(inverse, -1).T
        nudges = 1e-5 * np.eye(2)[:, :, None]
        w = np.array([*((Warp.of(warps + h)(self.t) - Warp.of(warps - h)(self.t)) / 2e-5 for h in nudges), u])
        by_places, by_sizes = [], []  # for each layer: dK α in n rows, and the trace below them
        for layer in self.shape.layers:
            r, polynomial = layer.distances(u, u), layer.polynomial
            decay = np.exp(-r)
            gram = horner(r, polynomial) * decay + JITTER * polynomial[0] * np.eye(len(u))
            by_sizes.append(np.append(gram @ alpha, np.vdot(inverse, gram)))
            # dK = k'(r) / r · rates² Δu Δw, where k'(r) / r = (p' - p) exp(-r) / r, and p' - p has no constant term.
            pull = horner(r, np.append(polynomial[2:] * np.arange(2, len(polynomial)), 0) - polynomial[1:]) * decay
            moved = w * (u * (pull @ alpha) - pull @ (u * alpha)) - u * (pull @ (w * alpha)) + pull @ (u * w * alpha)
            pull *= inverse
            traces = 2 * (w * (u * pull.sum(axis=1, keepdims=True) - pull @ u)).sum(axis=1, keepdims=True)
            by_places.append(np.hstack([moved, traces]) * layer.rates**2)
        places = np.array(by_places)
        table = np.column_stack([*places[:, :2].sum(axis=0), *places[:, 2], *by_sizes])
        whitened = solve_triangular(self.factor, table[:-1], lower=True, check_finite=False)
        return 0.5 * (table[-1] - self.alpha @ table[:-1]), 0.5 * whitened.T @ whitened


def tuned(shape: Shape, t: Array, g: Array, noise: Array) -> Shape:
    """By damped Newton steps, since the parameters trade off along a valley too narrow for the gradient alone."""
    (n, f), count = t.shape, len(shape.degrees)
    low, high = np.repeat([CURLS, BENDS, RATES, AMPLITUDES], [f, f, count * f, count], axis=0).T
    # Past this variance the jitter would hide the noise, and the likelihood would take it for more noise.
    high[-count:] = np.clip(np.log(3 * np.median(noise) / JITTER), 0, high[-1])
    shape = shape.awakened()
    likeliest = np.log(g @ Likelihood(shape, t, g, noise).alpha / n + 1e-2)
    found = Likelihood(replace(shape, vector=shape.amplified(likeliest).vector.clip(low, high)), t, g, noise)
    damping, fresh = 1.0, True
    for _ in range(STEPS):
        vector = found.shape.vector
        if fresh:
            gradient, information = found.derivatives()
            free = np.where(gradient > 0, vector > low, vector < high)
        step = -np.linalg.solve(information * np.outer(free, free) + damping * np.eye(len(free)), gradient * free)
        step *= REACH / max(np.abs(step).max(), REACH)
        trial = Likelihood(replace(shape, vector=(vector + step).clip(low, high)), t, g, noise)
        if fresh := (gain := found.cost - trial.cost) > 0:
            found = trial
        damping *= 0.3 if fresh else 8
        if abs(gain) < ENOUGH * n:
            break
    return found.shape


def _factor(gram: Array, noise: Array) -> Array:
    """The lower Cholesky factor of gram + diag(noise), with as much jitter as it needs."""
    for jitter in gram[0, 0] * JITTER * 100.0 ** np.arange(8):
        padded = gram.copy().T  # in Fortran's order, so that LAPACK works in place
        padded[np.diag_indices(len(noise))] += noise + jitter
        factor, failed = lapack.dpotrf(padded, lower=True, overwrite_a=True)
        if not failed:
            break
    return np.asarray(factor)
