"""The gradient and the average information of the pool's likelihood.

For each parameter they need only dK α, its push, and tr(K⁻¹ dK), its trace. No dK is ever formed.
"""

import numpy as np
from scipy.linalg import blas

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.kernel import Bend
from similitude.methods.bayesian.pool_likelihood import LONGEST_TAIL, Likelihood

_NUDGES = np.array([[[1e-3]], [[-1e-3]]])


def derivatives(found: Likelihood, skews: Indices) -> tuple[Array, Array]:
    """½ tr(K⁻¹ dK) - ½ α' dK α, and ½ (dK α)' K⁻¹ (dK α). Both are 0 for the skews that are not listed."""
    at, member, alpha = found.sample.places, found.sample.member, found.alpha
    both = np.zeros((2, len(alpha), len(found.vector)))  # the pushes, and each row's part of the traces
    motions = _motions(found)
    for which in range(1 + found.sample.deviating):
        _add_kernel(both, found, which, motions, skews)

    by_size = both[..., at.size] / 2
    both[..., at.gains] = member * by_size
    own = member * alpha[:, None]
    both[0][:, at.gains] += found.blocks[0][0].k @ own + found.planes[0] @ (found.planes[0].T @ own)
    both[1][:, at.gains] *= 2
    both[..., at.gains] /= found.vector[at.gains]
    shaped = found.noises[found.sample.owners] * (found.sample.noise_shape - 1) * found.uneven * (1 - found.uneven)
    whites = np.column_stack([2 * found.white[:, None] * member, shaped])
    both[..., np.append(at.noises, at.uneven)] = whites * np.array([alpha, found.precision.diagonal()])[..., None]

    gradient = 0.5 * (both[1].sum(axis=0) - alpha @ both[0])
    whitened = blas.dtrmm(1.0, found.whitening, both[0], lower=1)
    information = 0.5 * (whitened.T @ whitened)
    sizes = np.concatenate([at.size, at.deviations, at.noises, at.tilts.ravel()])
    # A variance that is far too large has little average information, and would take too long a step.
    information[sizes, sizes] += 0.6 * np.maximum(gradient[sizes], 0)
    return gradient, information


def _motions(found: Likelihood) -> Array:
    """(3, N, d) dv by the bend, and by the row's own shift and log stretch."""
    ahead, behind = Bend(found.bends + _NUDGES)(found.moved)[0]
    by_move = np.array([np.sqrt(found.factors), found.moved - found.addends / 2])
    return np.array([(ahead - behind) / 2e-3, *(found.slope * by_move)])


def _add_kernel(both: Array, found: Likelihood, which: int, motions: Array, skews: Indices) -> None:
    """Add the pushes and traces of f (0) or of the deviations (1)."""
    sample, at, tail = found.sample, found.sample.places, found.tails[which]
    on_axes = -2 * tail * found.inverse_lengths[which] ** 2 * found.u
    on_inputs, (inputs, axes) = on_axes @ found.axes.T, (index[skews] for index in sample.pairs)
    moves = np.hstack([*motions[1:, :, sample.moving]])
    if not which:  # f ties the processes together, so a move of one is felt at the rows of all
        moves = (sample.member[:, :, None] * moves[:, None]).reshape(len(moves), -1)
    moving = np.tile(sample.moving, 2 if which else 2 * len(sample.sizes))
    levers = np.hstack([on_axes, on_inputs, on_axes[:, axes], on_inputs[:, moving]])
    terms = _terms(found, which, levers, np.hstack([-found.u, motions[0], found.v[:, inputs], moves]))
    common = np.concatenate([at.tails[[which]], at.lengths[which], at.bends, at.skews[skews]])
    both[..., common] += terms[..., 1 : 1 + len(common)]
    d = len(at.bends)
    planar = _planar(found, which, np.r_[:d, :d, moving], np.hstack([found.v, motions[0], moves]))
    both[..., np.append(at.tilts[which], at.bends)] += planar[..., : 2 * d]
    terms[..., 1 + len(common) :] += planar[..., 2 * d :]
    if which:
        own = np.column_stack([at.deviations, at.moves.reshape(len(at.moves), -1)])[sample.owners]
        both[:, np.arange(len(own))[:, None], own] += np.delete(terms, slice(1, 1 + len(common)), axis=2)
    else:
        both[..., at.size] = terms[..., :1] + planar[..., :d].sum(axis=2, keepdims=True)
        both[..., at.moves.ravel()] = terms[..., 1 + len(common) :]


def _planar(found: Likelihood, which: int, inputs: Indices, motions: Array) -> Array:
    """(2, N, c) for a plane, by c ways of moving the points, each along one input.

    That changes the input's factor p by e, and gives  dK = e p' + p e'.
    """
    terms, changes = np.empty((2, *motions.shape)), found.pitch[which][:, inputs] * motions
    for rows in found.sample.blocks if which else [slice(None)]:
        planes, alpha, change = found.planes[which, rows], found.alpha[rows], changes[rows]
        terms[0, rows] = change * (alpha @ planes)[inputs] + planes[:, inputs] * (alpha @ change)
        terms[1, rows] = 2 * change * (found.precision[rows, rows] @ planes)[:, inputs]
    return terms


def _terms(found: Likelihood, which: int, levers: Array, motions: Array) -> Array:
    """(2, N, 2 + c) by a kernel's log size, by its tail, and by c ways of moving its points.

    A motion e with a lever g gives  dK_ab = (k_ab / q_ab) (g_a - g_b) (e_a - e_b).
    """
    alpha, tail, (n, c) = found.alpha, found.tails[which], levers.shape
    columns = np.hstack([np.ones((n, 1)), levers, motions, levers * motions])
    weighted, pushed, traced = columns * alpha[:, None], np.empty(columns.shape), np.empty((n, 1 + c))
    by_size, by_log = np.empty((2, 2, n))
    for rows, q, logs, k in found.blocks[which]:
        precision, work = found.precision[rows, rows], k * logs
        by_size[:, rows] = k @ alpha[rows], np.vecdot(precision, k)
        by_log[:, rows] = work @ alpha[rows], np.vecdot(precision, work)
        pushed[rows] = np.divide(k, q, out=work) @ weighted[rows]
        traced[rows] = np.multiply(work, precision, out=work) @ columns[rows, : 1 + c]
    terms = np.empty((2, n, 2 + c))
    terms[..., 0] = 2 * by_size
    terms[..., 1] = tail * (tail / LONGEST_TAIL - 1) * (by_log - by_size + [pushed[:, 0], traced[:, 0]])
    by_lever, by_motion, by_both = pushed[:, 1:].reshape(n, 3, c).swapaxes(0, 1)
    terms[0, :, 2:] = motions * (levers * pushed[:, :1] - by_lever) - levers * by_motion + by_both
    terms[1, :, 2:] = 2 * motions * (levers * traced[:, :1] - traced[:, 1:])
    return terms
