"""Share the mixture's members among the hypotheses, and give each a piece of the prior."""

from functools import cache
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.candidates import Candidates
from similitude.methods.bayesian.draws import normals, uniforms
from similitude.methods.bayesian.terms import LINEAR, NOISE, ROUGH, Layout

FLATTEN = 0.55  # the power of the scores by which members are shared, so that runners-up get a fair trial
RESERVED = (0.1, 0.3)  # members for the runs alone, for each of the others: if the relatives clearly win, and if not
DRAWN = 0.69  # a member's prior is a random piece of the whole, this many sd off its centre
CLEANER, NOISIER = 0.26, 0.2  # shares of the members: see `_pieces`
RESUMED = 0.85  # of the way that screening took the variances

# Exact relations, as between a solver and its coarse form: a gain, an offset, these terms and nothing else.
FORMS = (("trend",), ("trend", "shift", "stretch"), ("trend", "bow", "pairs"), ("bent_trend", "output_map"))
EXACT = 0.07  # the prior share of each
EXACT_FRAMES = 2  # in which they are tried
FEWEST_EXACT = 4  # runs


class Members(NamedTuple):
    picks: Indices  # (P,) each one's hypothesis
    log_shares: Array  # (P,) of its hypothesis's prior
    centres: Array  # (P, T) of its prior
    starts: Array  # (P, T) log variances


def enlist(found: Candidates, logs: Array, scores: Array, count: int, contested: bool) -> Members:
    """About `count` members, from the hypotheses' log variances and log posteriors after screening."""
    n, shares = len(found.runs.y), _shares(scores)
    if n:  # few steps underrate a model of the runs alone, whose noise has far to fall
        shares += RESERVED[contested] * _shares(np.where(found.own, scores, -np.inf))
    picks = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count * shares.sum())
    centres = found.expected[picks] + _pieces(found.order, count) * found.free[picks]
    usual = Members(
        picks, -np.log(np.bincount(picks)[picks]), centres, centres + RESUMED * (logs - found.expected)[picks]
    )
    if n < FEWEST_EXACT or found.own.all():
        return usual
    leaders = _leaders(scores, found.bases.frame, ~found.own)
    picks = np.repeat(leaders, len(FORMS))
    centres = found.expected[picks] + np.tile(_forms(found.order), (len(leaders), 1)) * found.free[picks]
    exact = Members(picks, np.full(len(picks), np.log(EXACT)), centres, centres)
    return Members._make(np.concatenate(parts) for parts in zip(usual, exact, strict=True))


def _shares(scores: Array) -> Array:
    shares = np.exp(FLATTEN * (scores - scores.max()))
    return np.asarray(shares / shares.sum())


def _leaders(scores: Array, frames: Indices, eligible: Mask) -> Indices:
    """The best hypothesis of each of the best frames."""
    ranked = np.flatnonzero(eligible)[np.argsort(-scores[eligible].round(6), kind="stable")]
    return np.asarray(ranked[np.sort(np.unique(frames[ranked], return_index=True)[1])[:EXACT_FRAMES]])


@cache
def _pieces(order: Layout, count: int) -> Array:
    """(P, T) each member's offset from the prior's centre, in log variance.

    Some members expect far cleaner runs than the relatives', and some far noisier, as when a rig follows a simulation.
    """
    widths = [len(level) for level in order.variances]
    draws = np.split(normals(count, sum(widths)), np.cumsum(widths)[:-1], axis=1)
    offsets: Array = DRAWN * draws[-1] * np.sqrt(order.variances[-1])
    for draw, variance, parent in zip(draws[-2::-1], order.variances[-2::-1], order.parents[::-1], strict=True):
        offsets = offsets @ parent.T + DRAWN * draw * np.sqrt(variance)
    noise = uniforms(count, 2)[:, 1:]
    offsets -= 6 * (noise < CLEANER) * (order.tier == NOISE)
    offsets[:, order.of["new_noise"]] += 8.3 * (noise > 1 - NOISIER)
    return offsets


@cache
def _forms(order: Layout) -> Array:
    """(FORMS, T) offsets from the prior's centre."""
    offsets = np.tile(-10.0 * np.isin(order.tier, (LINEAR, ROUGH)) - 2 * (order.tier >= NOISE), (len(FORMS), 1))
    for row, names in zip(offsets, FORMS, strict=True):
        for name in ("gain", "offset", *names):
            row[order.of[name]] = 3.7
    return offsets
