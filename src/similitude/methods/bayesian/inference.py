"""From the hypotheses to the mixture: screen them, spread members over the best, and refine those."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.candidates import Candidates
from similitude.methods.bayesian.evidence import refine
from similitude.methods.bayesian.members import enlist
from similitude.methods.bayesian.mixture import Mixture
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.bayesian.traits import EFFECTS
from similitude.methods.bayesian.weighing import weigh
from similitude.methods.interface import Runs

MEMBERS = 40
MANY_RUNS = 30  # beyond this, fewer members do; beyond twice this, screening sees a sample of the runs
SPARSE = 1.5  # rows of a relative for each run, short of which the runs may know the curve better
TEMPER = 0.75  # the power of the likelihood in screening
LEEWAY = 0.92  # the share of the prior's variance that a member has about its own centre
EARLY = 0.7  # beside the traits' effect, an interval is widened by 1 + EARLY / (runs + 1)
FIRST = (0.4, 1.19, 1.3)  # in place of that, while too few runs have thinned out the widest members
FAINT, FAINT_FRAME = 0.005, 0.06  # weights at which they are dropped, since each costs time in every prediction


class Inference(NamedTuple):
    mixture: Mixture
    evidence: float  # log density of the runs
    candidates: Candidates


def infer(relatives: Relatives, runs: Runs, configuration: Array, alone: bool) -> Inference:
    found, n = Candidates.of(relatives, runs, configuration, alone), len(runs.y)
    logs, scores = _screen(found, found.expected, steps=1)
    own = np.where(found.own, scores, -np.inf)
    contested = n > 5 and bool(own.max() > scores.max() - 0.7 * n or relatives.pools[0].rows < SPARSE * n)
    if contested or n > MANY_RUNS:
        found = found.with_lengths_of(int((scores if n > MANY_RUNS else own).argmax()))
        logs, scores = _screen(found, logs, steps=3)

    count = max(4, int(MEMBERS * min(1, MANY_RUNS / max(n, 1))))
    members, steps = enlist(found, logs, scores, count, contested), int(np.clip(3 + (n - 8) // 6, 3, 7))
    picks = members.picks
    fit = refine(
        found.problems.take(picks), found.order, members.centres, found.free[picks], LEEWAY, members.starts, steps
    )
    evidence = fit.evidence + found.problems.jacobians[picks].sum(axis=1)
    posteriors = found.log_priors[picks] + members.log_shares + evidence
    mixture = _mixture(found, picks, fit.logs, weigh(found, members, fit))
    return Inference(mixture, float(np.logaddexp.reduce(posteriors)), found)


def _screen(found: Candidates, start: Array, steps: int) -> tuple[Array, Array]:
    """Each hypothesis under the whole prior: its log variances, and its log posterior."""
    n = len(found.runs.y)
    rows = np.linspace(0, n - 1, min(n, 2 * MANY_RUNS)).astype(int)
    fit = refine(found.problems.on_runs(rows), found.order, found.expected, found.free, 1.0, start, steps)
    return fit.logs, found.log_priors + TEMPER * (fit.evidence + found.problems.jacobians[:, rows].sum(axis=1))


def _mixture(found: Candidates, picks: Indices, logs: Array, weights: Array) -> Mixture:
    """Faint members and frames fade out rather than fall off, so that the mixture follows the data smoothly."""
    frame = found.bases.frame[picks]
    weights = np.maximum(weights / weights.max() - FAINT, 0)
    totals = np.bincount(frame, weights)
    weights *= np.clip(totals / totals.sum() / FAINT_FRAME - 1, 0, 1)[frame]
    kept = np.flatnonzero(weights)
    used, frame = np.unique(frame[kept], return_inverse=True)
    frames = replace(found.frames, pools=found.frames.pools[used], moves=found.frames.moves[used])
    bases = replace(found.bases.take(picks[kept]), frame=frame)
    weights, n = weights / weights.sum(), len(found.runs.y)
    usual = FIRST[n] if n < len(FIRST) else 1 + EARLY / (n + 1)
    widening = usual * np.exp(weights @ found.traits[picks] @ EFFECTS["width"])
    return Mixture(
        frames, bases, np.exp(logs[kept]), weights[kept], found.logarithm, float(widening), found.kin.distance
    )
