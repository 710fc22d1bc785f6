"""What a posterior says about itself: which relatives it leans on, and how the new process differs from them."""

from collections import defaultdict

import numpy as np

from similitude.arrays import Array
from similitude.methods.bayesian.evidence import signal
from similitude.methods.bayesian.hypotheses import AFFINE, ALONE, PROPORTIONAL
from similitude.methods.bayesian.mixture import Posterior
from similitude.methods.bayesian.terms import TERMS, WHITES, layout

NOTABLE = 0.25  # of the largest difference
NEGLIGIBLE = 0.005  # of the spread


def leanings(posterior: Posterior) -> Array:
    """(K,) each relative's share of the prediction's shape. The shares fall short of 1 as the relatives count for less.

    A member's relatives count as far as its base and the terms made from their curves explain its fit to the runs.
    """
    mixture = posterior.mixture
    pools = [posterior.relatives.pools[k] for k in mixture.frames.pools[mixture.bases.frame]]
    count, coefficients, gain = len(posterior.relatives.names), posterior.fitted, _gains(posterior)[:, None]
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
    mixture, bases, problems = posterior.mixture, posterior.mixture.bases, posterior.problems
    related = mixture.weights * (bases.kind != ALONE)
    if not len(posterior.runs.y) or related.sum() < 0.5:
        return ()
    order = layout(posterior.runs.x.shape[1], len(posterior.relatives.names))
    parts: dict[str, Array] = defaultdict(lambda: np.zeros(len(posterior.runs.y)))
    for name, term in list(TERMS.items())[:-WHITES]:
        only = np.zeros_like(mixture.variances)
        only[:, order.of[name]] = mixture.variances[:, order.of[name]]
        effect = (signal(only, bases.frame, problems.features, problems.features, problems.kernels) @ posterior.alpha)[
            ..., 0
        ]
        if name == "offset":  # on the logarithmic scale, an offset is a gain
            parts[TERMS["gain"].meaning] += (related * bases.logarithmic) @ effect
            effect = effect * (1 - bases.logarithmic[:, None])
        parts[term.meaning] += related @ effect
    sizes = {meaning: float(np.sqrt(np.mean(part**2))) for meaning, part in parts.items() if meaning}

    pools = [posterior.relatives.pools[k] for k in mixture.frames.pools[bases.frame]]
    turned = np.vecdot(bases.mix, np.array([pool.spreads for pool in pools])) * _gains(posterior) < 0
    turned ^= (bases.logarithmic == 1) & (mixture.sign != posterior.relatives.sign)
    rescaled = related * ((bases.kind == PROPORTIONAL) | (bases.kind == AFFINE))
    sizes["a mirrored response"] = 10 * float(related @ turned > 0.5)
    sizes[TERMS["gain"].meaning] += rescaled @ np.abs(np.log(bases.spread / [pool.spread for pool in pools]))
    centres = np.array([pool.means.mean() for pool in pools])
    sizes[TERMS["offset"].meaning] += (related * (bases.kind == AFFINE)) @ np.minimum(
        np.abs(bases.offset) / bases.spread, np.abs(bases.level - centres) / bases.spread
    )
    moves = mixture.frames.moves[bases.frame] - np.array([pool.moves.mean(axis=0) for pool in pools])
    moved = np.einsum("p,pcd,pd->cd", related, moves, np.sqrt([pool.relevance for pool in pools]))
    for name, size in zip(("shift", "stretch"), np.linalg.norm(moved, axis=1) * [3.5, 1], strict=True):
        sizes[TERMS[name].meaning] += size
    least = max(NOTABLE * min(max(sizes.values()), 1), NEGLIGIBLE)
    return tuple(meaning for meaning in sorted(sizes, key=lambda key: -sizes[key]) if sizes[meaning] >= least)[:3]


def _gains(posterior: Posterior) -> Array:
    """(P,) each member's fitted gain on its base."""
    bases = posterior.mixture.bases
    return np.asarray(
        1 + posterior.fitted[:, 0] + posterior.fitted[:, 1] * bases.spread / np.hypot(bases.level, bases.spread)
    )
