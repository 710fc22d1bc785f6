"""From the hypotheses to the mixture: screen them, spread members over the best, and refine those."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.candidates import Candidates
from similitude.methods.bayesian.draws import normals, uniforms
from similitude.methods.bayesian.evidence import refine
from similitude.methods.bayesian.mixture import Mixture
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.bayesian.terms import LINEAR, NOISE, ROUGH, TERMS, Layout
from similitude.methods.interface import Runs

MEMBERS = 48
MANY_RUNS = 30  # beyond this, fewer members do; beyond twice this, screening sees a sample of the runs
TEMPER = 0.75  # the power of the likelihood: no hypothesis is quite right, so the best must not take all
FLATTEN = 0.55  # a further power when members are allotted, so that runners-up get a fair trial
RESERVED = 0.35  # members for the runs alone, for each of the others, where the relatives do not clearly win
DRAWN = 0.5  # a member's prior is a random piece of the whole, this many sd off its centre
CLEANER, NOISIER, EXACT = 0.13, 0.2, 0.1  # shares of the members: see `_pieces`
FAINT, FAINT_FRAME = 0.005, 0.04  # weights at which they are dropped, since each costs time in every prediction


class Inference(NamedTuple):
    mixture: Mixture
    evidence: float  # log density of the runs
    candidates: Candidates


def infer(relatives: Relatives, runs: Runs, configuration: Array, alone: bool) -> Inference:
    found, n = Candidates.of(relatives, runs, configuration, alone), len(runs.y)
    logs, scores = _screen(found, found.expected, steps=2)
    own = np.where(found.own, scores, -np.inf)
    contested = n > 5 and own.max() > scores.max() - 0.7 * n
    if contested or n > MANY_RUNS:
        found = found.with_lengths_of(int((scores if n > MANY_RUNS else own).argmax()))
        logs, scores = _screen(found, logs, steps=3)

    shares = _shares(scores)
    if contested:  # few steps underrate a model of the runs alone, whose noise has far to fall
        shares += RESERVED * _shares(np.where(found.own, scores, -np.inf))
    picks = _allot(shares, max(4, int(MEMBERS * min(1, MANY_RUNS / max(n, 1)))))
    drawn, exact = _pieces(found.order, len(picks))
    free = found.free[picks]
    centres = found.expected[picks] + (drawn + exact * ~found.own[picks, None]) * free
    priors = found.log_priors[picks] - np.log(np.bincount(picks)[picks])
    start, steps = centres + 0.85 * (logs - found.expected)[picks], int(np.clip(3 + (n - 8) // 6, 3, 7))
    logs, evidence = refine(found.problems.take(picks), found.order, centres, free, 1 - DRAWN**2, start, steps)
    evidence += found.jacobians[picks].sum(axis=1)
    mixture = _mixture(found, picks, logs, priors + TEMPER * evidence)
    return Inference(mixture, float(np.logaddexp.reduce(priors + evidence)), found)


def _screen(found: Candidates, start: Array, steps: int) -> tuple[Array, Array]:
    """Each hypothesis under the whole prior: its log variances, and its log posterior."""
    n = len(found.runs.y)
    rows = np.linspace(0, n - 1, min(n, 2 * MANY_RUNS)).astype(int)
    logs, evidence = refine(found.problems.on_runs(rows), found.order, found.expected, found.free, 1.0, start, steps)
    return logs, found.log_priors + TEMPER * (evidence + found.jacobians[:, rows].sum(axis=1))


def _shares(scores: Array) -> Array:
    shares = np.exp(FLATTEN * (scores - scores.max()))
    return np.asarray(shares / shares.sum())


def _allot(shares: Array, count: int) -> Indices:
    """A hypothesis for each member, by systematic sampling."""
    return np.asarray(np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count * shares.sum()))


@cache
def _pieces(order: Layout, count: int) -> tuple[Array, Array]:
    """(P, T) each member's offset from the prior's centre, in log variance; and a further one for related bases.

    Some members expect far cleaner runs than the relatives', and some far noisier, as when a rig follows a simulation.
    Some expect an exact relation: a few simple terms, and nothing rough.
    """
    widths = [len(level) for level in order.variances]
    draws = np.split(normals(count, sum(widths)), np.cumsum(widths)[:-1], axis=1)
    offsets = DRAWN * draws[-1] * np.sqrt(order.variances[-1])
    for draw, variance, parent in zip(draws[-2::-1], order.variances[-2::-1], order.parents[::-1], strict=True):
        offsets = offsets @ parent.T + DRAWN * draw * np.sqrt(variance)
    form, noise = uniforms(count, 2).T[..., None]
    offsets -= 6 * (noise < CLEANER) * (order.tier == NOISE)
    offsets[:, order.of["new_noise"]] += 8 * (noise > 1 - NOISIER)
    dropped = (np.random.default_rng(0).random((count, len(TERMS))) > 0.47)[:, order.term]
    exact = (order.tier == LINEAR) * (1.6 - 6.4 * dropped) - 6.4 * (order.tier == ROUGH)
    return offsets, exact * (form < EXACT)


def _mixture(found: Candidates, picks: Indices, logs: Array, scores: Array) -> Mixture:
    """Faint members and frames fade out rather than fall off, so that the mixture follows the data smoothly."""
    frame = found.bases.frame[picks]
    weights = np.maximum(np.exp(scores - scores.max()) - FAINT, 0)
    totals = np.bincount(frame, weights)
    weights *= np.clip(totals / totals.sum() / FAINT_FRAME - 1, 0, 1)[frame]
    kept = np.flatnonzero(weights)
    used, frame = np.unique(frame[kept], return_inverse=True)
    frames = replace(found.frames, pools=found.frames.pools[used], moves=found.frames.moves[used])
    bases = replace(found.bases.take(picks[kept]), frame=frame)
    return Mixture(frames, bases, np.exp(logs[kept]), weights[kept] / weights.sum(), found.sign)
