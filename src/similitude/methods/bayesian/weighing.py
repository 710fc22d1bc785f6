"""How much each member counts. No hypothesis is quite right, so the one with most evidence must not take all."""

import numpy as np
from scipy.special import expit, softmax

from similitude.arrays import Array, Indices
from similitude.methods.bayesian.candidates import Candidates
from similitude.methods.bayesian.evidence import Fit
from similitude.methods.bayesian.members import Members
from similitude.methods.bayesian.traits import EFFECTS

# The powers of a member's parts in its weight. Bayes' rule has 1 for all but the last, which it lacks.
PRIOR, SHARING, VOLUME, MISFIT, PENALTY, OCCAM, LEFT_OUT = 0.54, 1.09, 0.34, 0.71, 0.52, 0.54, 0.13
HEDGE = (-1.38, -0.04, 1.62, 0.64, 0.03)  # see `_hedged`
FEWEST_HEDGED = 3  # runs


def weigh(found: Candidates, members: Members, fit: Fit) -> Array:
    """(P,) the members' weights, which sum to 1."""
    picks = members.picks
    jacobians = found.problems.jacobians[picks]
    student = 0.5 * np.log(fit.precisions) - 2.5 * np.log1p(fit.misses**2 * fit.precisions / 4)
    left_out = (jacobians + student).sum(axis=1)
    costs = VOLUME * (fit.volume - 2 * jacobians.sum(axis=1)) + MISFIT * fit.misfit + PENALTY * fit.penalty
    priors = PRIOR * found.log_priors[picks] + SHARING * members.log_shares
    scores = priors - 0.5 * (costs + OCCAM * fit.occam) + LEFT_OUT * left_out
    own = found.own[picks]
    if len(found.runs.y) < FEWEST_HEDGED or own.all() or not own.any():
        return np.asarray(softmax(scores))
    errors = np.logaddexp.reduce(2 * (np.log(np.abs(fit.misses) + 1e-300) - jacobians), axis=1)
    return _hedged(found, picks, scores, errors, left_out)


def _hedged(found: Candidates, picks: Indices, scores: Array, errors: Array, left_out: Array) -> Array:
    """Lend some weight to the runs alone, the more as they predict each other nearly as well without the relatives.

    Evidence grows with the runs, and soon rules out a rival that is little worse, though a blend would beat both.
    `errors` are log sums of squares, and `left_out` log densities, of each run given the others.
    """
    own, n = found.own[picks], len(found.runs.y)
    groups = np.where([own, ~own], scores, -np.inf)
    totals = np.logaddexp.reduce(groups, axis=1)
    alone, related = np.exp(groups - totals[:, None])
    gap, ahead = np.clip(totals[0] - totals[1], -200, 200), related - alone
    signs = [1, np.arcsinh(gap), gap / n, np.clip(ahead @ errors, -12, 4), ahead @ left_out / n]
    lent = expit(np.dot(HEDGE, signs) + related @ found.traits[picks] @ EFFECTS["hedge"])
    scale = found.bases.logarithmic[picks]
    alike = alone * (np.bincount(scale, related)[scale] + 0.02)  # the relatives still tell which output scale suits
    lending = lent * alike / alike.sum() + (1 - lent) * related
    return np.asarray(expit(gap) * alone + expit(-gap) * lending)
