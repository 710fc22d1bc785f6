"""Choose the ridges of a linear least-squares problem from its data. Shapes: b problems, g kinds, n runs.

The runs' covariance is K = Σ size² part + diag(known), with a part for each kind of change and for the noise.
"""

from typing import NamedTuple

import numpy as np

from similitude.arrays import Array

OWN_DOUBT = 1.5  # the standard deviation of each log size about its usual value
SHARED_DOUBT = 0.8  # and of a factor that they all share
STEPS = 12
JITTER = 1e-9  # of the covariance's diagonal
WIDEN = 0.25  # of a log size's variance, added to it: a ridge that is too loose costs less than one too tight


class Tuned(NamedTuple):
    sizes: Array  # (b, g) as multiples of the usual sizes
    evidence: Array  # (b,) the log density of the targets and the sizes


def tune(parts: Array, known: Array, target: Array) -> Tuned:
    """The most probable sizes, by Fisher scoring. `parts` is (b, g, n, n); `known` and `target` are (b, n)."""
    (count, runs), kinds = known.shape, parts.shape[1]
    prior = np.linalg.inv(OWN_DOUBT**2 * np.eye(kinds) + SHARED_DOUBT**2)
    logs = np.zeros((count, kinds))
    for step in range(STEPS):
        scaled = np.exp(2 * logs)[:, :, None, None] * parts
        inverse = np.linalg.inv(with_noise(scaled.sum(axis=1), known))
        pull = inverse @ target[:, :, None]
        shares = inverse[:, None] @ scaled
        # d log p / d log size = a' K_g a - tr(K⁻¹ K_g), and the information is 2 tr(K⁻¹ K_g K⁻¹ K_h).
        explained = (pull[:, None].mT @ scaled @ pull[:, None])[:, :, 0, 0]
        surplus = explained - np.trace(shares, axis1=2, axis2=3)
        flat = count, kinds, runs * runs
        information = 2 * shares.reshape(flat) @ shares.mT.reshape(flat).mT + prior
        # A size that is far too small would overshoot, so its surplus counts as curvature too.
        cautious = information + np.maximum(surplus, 0)[:, :, None] * np.eye(kinds)
        move = np.linalg.solve(cautious, (surplus - logs @ prior)[:, :, None])[:, :, 0]
        logs += np.clip(move, -1, 1) * (1 if step < STEPS // 2 else 0.6)
    total = covariance(parts, np.exp(logs), known)
    misfit = (target[:, None] @ np.linalg.solve(total, target[:, :, None]))[:, 0, 0]
    volume = np.linalg.slogdet(total)[1] + np.linalg.slogdet(information)[1] - np.linalg.slogdet(prior)[1]
    evidence = -(misfit + volume + ((logs @ prior) * logs).sum(axis=1)) / 2
    doubt = np.einsum("bgg->bg", np.linalg.inv(information))
    return Tuned(np.exp(logs + WIDEN * doubt), evidence)


def covariance(parts: Array, sizes: Array, known: Array) -> Array:
    """(b, n, n) K."""
    return with_noise((sizes[:, :, None, None] ** 2 * parts).sum(axis=1), known)


def leave_one_out(among: Array, target: Array) -> tuple[Array, Array]:
    """(b, n) each target less its prediction from the others, and that difference's variance, given K."""
    inverse = np.linalg.inv(among)
    variance = 1 / np.einsum("bii->bi", inverse)
    return inverse @ target * variance, variance


def with_noise(signal: Array, noise: Array) -> Array:
    """`signal` (..., n, n) with `noise` (..., n) on its diagonal, and enough more to keep it positive definite."""
    total = signal.copy()
    diagonal = np.einsum("...ii->...i", total)
    diagonal += noise + JITTER * diagonal
    return total
