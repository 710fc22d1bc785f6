"""Find the runs that are more likely a slip than a measurement, and leave them out of the model."""

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.candidates import Candidates
from similitude.methods.bayesian.evidence import solved
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.inference import Inference, infer
from similitude.methods.bayesian.mixture import Posterior
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.interface import Runs

# The weight of a run being off by each of these factors, and in any other way. They are far above the chance of a
# slip, because missing one ruins the model, while leaving out a sound run costs little.
SLIPS = {10.0: 0.03, 0.1: 0.03, 100.0: 2e-3, 0.01: 2e-3, 1000.0: 2e-3, 0.001: 2e-3, -1.0: 1e-3}
WILD = {2.0: 0.02, 0.25: 0.01}  # by the typical size of the slip, in spreads
DROPOUT = 0.1  # density at a reading of exactly zero, times the spread, in an output that has stayed clear of it
ODDS = 0.7  # log odds of a slip that make a run suspect
PATIENCE = 6.0  # log odds that may be lost on the way to a second slip, which hid the first
FAR = 4.0  # spreads: a miss as gross as a factor of four
MILD = 0.4  # how much the strain of a lesser miss counts, since it is often a feature of the curve
LEAST_MISS = 0.02  # of the spread: a smaller one does little harm
CLEAR = 0.25  # of the spread: how far from zero a reading must be expected, for a zero to be a dropout


def screened(relatives: Relatives, runs: Runs, configuration: Array, alone: bool) -> tuple[Inference, Mask]:
    """The inference from the runs that are sound, and which those are. At most a third are ever left out."""
    sound = np.ones(len(runs.y), dtype=bool)
    found = infer(relatives, runs, configuration, alone)
    total, best = 0.0, (0.0, found, sound.copy())
    while (~sound).sum() < min(len(sound) // 3, 10):
        rows = np.flatnonzero(sound)
        trials = []
        for odd in rows[_strained(found.candidates, runs.y[rows])]:
            rest = runs.take(rows[rows != odd])
            rival = infer(relatives, rest, configuration, alone)
            slip = _slip_density(Posterior(relatives, rival.mixture, rest), runs.take(odd[None]))
            trials.append((rival.evidence + slip - found.evidence, odd, rival))
        if not trials:
            break
        odds, odd, found = max(trials)
        sound[odd], total = False, total + odds - ODDS
        if total > best[0]:
            best = total, found, sound.copy()
        elif total < best[0] - PATIENCE:
            break
    return best[1:]


def _strained(found: Candidates, y: Array) -> Indices:
    """The few runs that are worth the cost of a trial: those that, left out, would relieve most of a base's misfit.

    The terms are held at their prior sizes, since fitted ones swell to hide an outlier.
    """
    problems, n = found.problems, len(y)
    inverse, alpha = solved(problems.covariance(np.exp(found.expected)), problems.residuals)
    relief = alpha**2 / np.einsum("hii->hi", inverse)
    rest = np.vecdot(alpha, problems.residuals)[:, None] - relief
    typical = np.sort(relief, axis=1)[:, [n // 2 - (n < 5)]]
    strain = relief / (np.minimum(np.maximum(rest, 0) / n, 2 * typical) + 0.5)  # a squared Student statistic
    miss = relief / (alpha + 1e-300)
    shift = miss * found.bases.spread[:, None]
    ratio = np.where(found.bases.logarithmic[:, None], np.exp(shift.clip(-9, 9)), y / (y - shift + 1e-300))
    gross = (ratio < 0.25) | (ratio > 4) | (np.abs(miss) > FAR)
    strain = (strain * np.where(gross, 1, MILD) * (np.abs(miss) > LEAST_MISS)).max(axis=0)
    order = np.argsort(-strain, kind="stable")[:2]
    return np.compress(strain[order] > max(12 + 0.75 * n, 0.5 * strain.max()), order)


def _slip_density(rest: Posterior, run: Runs) -> float:
    """Log of the weight of a slip times the density of this reading after one, given the other runs."""
    factors, weights = np.array(list(SLIPS.items())).T
    value = Forecast(rest).value(run.x)[0]
    varied, size = rest.runs.y.std(), 0.1 * np.abs(rest.runs.y).mean()
    spread = varied + (min(size, 2 * varied) or size) or abs(run.y[0]) or 1.0
    if abs(run.y[0] - value) < LEAST_MISS * min(spread, abs(value)):
        return -np.inf
    wild = sum(w / (np.pi * k * spread * (1 + ((run.y[0] - value) / (k * spread)) ** 2)) for k, w in WILD.items())
    if not (run.y[0] or rest.relatives.reaches_zero(rest.runs.y)) and abs(value) > CLEAR * spread:
        wild += DROPOUT / spread
    return float(np.log(wild + (weights / np.abs(factors)) @ rest.density(run.x, run.y[0] / factors) + 1e-300))
