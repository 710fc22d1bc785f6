"""What a posterior says about itself: which relatives it leans on, and how the new process differs from them."""

from collections import defaultdict

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.evidence import signal
from similitude.methods.bayesian.hypotheses import ALONE, SAME
from similitude.methods.bayesian.mixture import Posterior
from similitude.methods.bayesian.pool import Pool
from similitude.methods.bayesian.terms import TERMS, WHITES, layout

NOTABLE = 0.25  # of the largest difference
NEGLIGIBLE = 0.005  # of the spread


def leanings(posterior: Posterior) -> Array:
    """(K,) each relative's share of the prediction's shape. The shares fall short of 1 as the relatives count for less.

    A member's relatives count as far as its base and the terms made from their curves explain its fit to the runs.
    """
    mixture = posterior.mixture
    pools = _pools(posterior)
    count, coefficients, gain = len(posterior.relatives.names), posterior.fitted, posterior.gains[:, None]
    order = layout(posterior.runs.x.shape[1], count)
    family = coefficients[:, order.of["family"]] + coefficients[:, order.of["shape"]]
    pulls = mixture.bases.mix * np.array([pool.spreads for pool in pools]) / posterior.spread * gain
    direction = np.sign(np.array([pool.to_shapes for pool in pools]))
    pulls = (pulls + (family - family.mean(axis=1, keepdims=True)) / np.sqrt(max(count - 1, 1))) * direction
    pulls = np.maximum(pulls * np.sign(pulls.sum(axis=1, keepdims=True)), 0)
    carried = np.clip(np.abs(pulls).sum(axis=1) / 0.3, 0, 1) * (mixture.bases.kind != ALONE)
    return np.asarray((mixture.weights * carried) @ (pulls / (pulls.sum(axis=1, keepdims=True) + 1e-300)))


def differences(posterior: Posterior) -> tuple[str, ...]:
    """The kinds of difference from the base that matter at the runs, largest first."""
    related = posterior.mixture.weights * (posterior.mixture.bases.kind != ALONE)
    if not len(posterior.runs.y) or related.sum() < 0.5:
        return ()
    sizes = defaultdict(float, _in_terms(posterior, related))
    for meaning, size in _in_bases(posterior, related).items():
        sizes[meaning] += size
    least = max(NOTABLE * min(max(sizes.values(), default=0), 1), NEGLIGIBLE)
    return tuple(meaning for meaning in sorted(sizes, key=lambda key: -sizes[key])[:3] if sizes[meaning] >= least)


def _in_terms(posterior: Posterior, weights: Array) -> dict[str, float]:
    """By meaning, the RMS of the terms' fitted effect at the runs, in spreads."""
    mixture, problems = posterior.mixture, posterior.problems
    order = layout(posterior.runs.x.shape[1], len(posterior.relatives.names))
    parts: dict[str, Array] = defaultdict(lambda: np.zeros(len(posterior.runs.y)))
    for name, term in list(TERMS.items())[:-WHITES]:
        only = np.zeros_like(mixture.variances)
        only[:, order.of[name]] = mixture.variances[:, order.of[name]]
        covariance = signal(only, problems.frame, problems.features, problems.features, problems.kernels)
        effect = (covariance @ posterior.alpha)[..., 0]
        as_gain = weights * mixture.bases.logarithmic * (name == "offset")  # an offset of the logarithm is a gain
        parts[TERMS["gain"].meaning] += as_gain @ effect
        parts[term.meaning] += (weights - as_gain) @ effect
    return {meaning: float(np.sqrt(np.mean(part**2))) for meaning, part in parts.items() if meaning}


def _in_bases(posterior: Posterior, weights: Array) -> dict[str, float]:
    """By meaning, how far the bases themselves were turned over, rescaled and moved, in about spreads."""
    mixture, bases, pools = posterior.mixture, posterior.mixture.bases, _pools(posterior)
    turned = np.vecdot(bases.mix, np.array([pool.spreads for pool in pools])) * posterior.gains < 0
    turned ^= (bases.logarithmic == 1) & (mixture.logarithm.sign != posterior.relatives.side)
    resized = np.abs(np.log(bases.spread / [pool.spread for pool in pools])) * (bases.kind != SAME)
    lifted = np.abs(bases.level - np.array([pool.means.mean() for pool in pools])) / bases.spread * (bases.kind != SAME)
    offset = np.minimum(lifted, np.abs(bases.offset) / bases.spread) * (1 - bases.logarithmic)
    moves = mixture.frames.moves[bases.frame] - np.array([pool.moves.mean(axis=0) for pool in pools])
    moved = np.einsum("p,pcd,pd->cd", weights, moves, np.sqrt([pool.relevance for pool in pools]))
    return {
        "a mirrored response": 1e300 * (weights @ turned > 0.5),
        TERMS["gain"].meaning: weights @ (resized + lifted * bases.logarithmic),
        TERMS["offset"].meaning: weights @ offset,
        TERMS["shift"].meaning: np.sqrt(12 * moved[0] @ moved[0]),
        TERMS["stretch"].meaning: np.sqrt(moved[1] @ moved[1]),
    }


def _pools(posterior: Posterior) -> list[Pool]:
    """Of each member."""
    return [posterior.relatives.pools[k] for k in posterior.mixture.frames.pools[posterior.mixture.bases.frame]]
