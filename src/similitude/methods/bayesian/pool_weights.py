"""The weights of a pool's kernel expansion: for the curves, and for the modes of their error."""

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, lapack

from similitude.arrays import Array
from similitude.methods.bayesian.draws import normals
from similitude.methods.bayesian.kernel import Bend, rational
from similitude.methods.bayesian.pool import Expansion
from similitude.methods.bayesian.pool_likelihood import LEVEL, Joint, Likelihood, Sample, triangular_inverse

MODES = 12
PROBES = 96


def expand(found: Likelihood, everything: Sample, levels: Array, sizes: Array) -> tuple[Expansion, float]:
    alpha = found.alpha if len(everything.t) == len(found.alpha) else _weights_from_all(found, everything)
    probes, modes, blur = _error_modes(found)
    expansion = Expansion(
        found.bends,
        found.axes,
        found.inverse_lengths,
        found.tails,
        found.tilts,
        np.vstack([found.v, probes]),
        np.append(found.sample.owners, np.full(len(probes), len(sizes))),
        found.gains,
        found.deviations,
        LEVEL,
        np.column_stack([np.append(alpha, np.zeros(len(probes))), modes]),
        levels,
        sizes,
    )
    return expansion, blur


def _weights_from_all(found: Likelihood, everything: Sample) -> Array:
    """The centres' weights from every row, with what the centres cannot express counted as noise (FITC)."""
    inner = found.covariance(found)[0] + np.diag(1e-10 * found.variances + 1e-3 * found.diagonal)
    whitening = triangular_inverse(np.linalg.cholesky(inner))
    gram, moment = np.eye(len(inner), order="F"), np.zeros(len(inner))
    parts = min(-(-len(everything.t) // 1000), everything.sizes.min())  # each part has rows of every process
    for part in range(parts):
        rows = Joint(everything.take(np.arange(part, len(everything.t), parts)), found.vector)
        features = blas.dtrmm(1.0, whitening, rows.covariance(found)[0].T, lower=1, overwrite_b=1)
        scale = (rows.diagonal + np.maximum(rows.variances - np.vecdot(features.T, features.T), 0)) ** -0.5
        features *= scale
        gram = blas.dsyrk(1.0, features, 1.0, gram, overwrite_c=1)
        moment += features @ (rows.sample.t * scale)
    return np.asarray(whitening.T @ cho_solve(cho_factor(gram), moment))


def _error_modes(found: Likelihood) -> tuple[Array, Array, float]:
    """The mean curve's error, as its covariance with the R probes that matter most: the first steps of a Cholesky.

    Returns those probes, the modes' coefficients at the centres and the probes, and the sd left over inside the data.
    """
    count, owners, d = len(found.gains), found.sample.owners, found.v.shape[1]
    gap = len(found.v) ** (-1 / d)
    reach = np.repeat([0.5 * gap, gap, 2.5 * gap + 0.1], PROBES // 3)[:, None]  # among the rows, and beyond them
    around = found.moved[np.linspace(0, len(owners) - 1, PROBES // 3).astype(int)]
    probes = Bend(found.bends)(np.tile(around, (3, 1)) + 0.4 * reach * normals(PROBES, d))[0]

    def mean_with(points: Array, gains: Array, deviations: Array) -> Array:
        a, b = probes @ found.axes, points @ found.axes
        shared, own = (rational(found.bases(which, a, b), found.tails[which]) for which in (0, 1))
        planes = (probes * found.tilts[:, None] ** 2) @ points.T
        shared, own = (shared + planes[0]) * (found.gains.mean() * gains), own * deviations + planes[1] + LEVEL
        return np.transpose(shared + own / count)

    cross = mean_with(found.v, found.gains[owners], found.deviations[owners])
    cross = blas.dtrsm(1.0, found.factor, cross, lower=1)  # a product with the inverse would round far worse
    prior = mean_with(probes, found.gains.mean(), found.deviations.mean())
    error = prior - cross.T @ cross
    least = 1e-10 * prior[0, 0] + 1e-8  # below this lies rounding, which must not show in the result
    error = (error + error.T) / 2 + least * np.eye(PROBES)
    factor, order = lapack.dpstrf(error, lower=1)[:2]
    chosen, factor = order[:MODES] - 1, np.tril(factor[:, :MODES])
    left = (error.diagonal()[order - 1] - np.vecdot(factor, factor))[order <= PROBES // 3]
    mixing = np.linalg.inv(factor[:MODES]).T
    return (
        probes[chosen],
        np.vstack([blas.dtrsm(-1.0, found.factor, cross[:, chosen] @ mixing, lower=1, trans_a=1), mixing]),
        float(np.sqrt(np.maximum(left, 3 * least)).mean()),
    )
