"""Set out every hypothesis about the new runs: its frame, its base, its prior, and the runs as it sees them."""

from dataclasses import dataclass, replace

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.alignment import alignments
from similitude.methods.bayesian.evidence import Problems
from similitude.methods.bayesian.frames import Frames, Lens
from similitude.methods.bayesian.hypotheses import ALONE, MILD, Hypotheses, propose
from similitude.methods.bayesian.kernel import extent
from similitude.methods.bayesian.kinship import Kinship, kinship
from similitude.methods.bayesian.mixture import Logarithm, problems_of
from similitude.methods.bayesian.pool_likelihood import Sample
from similitude.methods.bayesian.pool_search import Search
from similitude.methods.bayesian.relatives import Relatives
from similitude.methods.bayesian.sizes import expected_sizes
from similitude.methods.bayesian.stated import like_a_relative
from similitude.methods.bayesian.strays import clear, resolution_of_runs, side_of_runs
from similitude.methods.bayesian.terms import Layout, layout
from similitude.methods.bayesian.traits import EFFECTS, traits
from similitude.methods.interface import Runs

OTHER_SIGN = -3.0  # log odds of a logarithm that has changed sign
OVERREACH = -8.0  # at most, and with up to three runs
FREE_LENGTH = 0.64  # of the free kernels, in one input's range


@dataclass(frozen=True, eq=False)
class Candidates:
    """H hypotheses about n runs."""

    relatives: Relatives
    runs: Runs
    logarithm: Logarithm
    kin: Kinship
    frames: Frames
    bases: Hypotheses
    traits: Array  # (H, traits)
    log_priors: Array  # (H,)
    expected: Array  # (H, T) prior log variances
    free: Array  # (H, T) 0 where one is pinned
    problems: Problems

    @classmethod
    def of(cls, relatives: Relatives, runs: Runs, configuration: Array, alone: bool) -> "Candidates":
        """With `alone`, the relatives lend only their ranges and a rough size."""
        x, n = relatives.even(runs.x), len(runs.y)
        telling = n > 0 and (alone or not like_a_relative(relatives, runs))
        sign = side_of_runs(runs.y) if telling else relatives.side
        usable = np.flatnonzero([bool(sign) or not pool.logarithmic for pool in relatives.pools])
        pools = [relatives.pools[k] for k in usable]
        scales = np.array([pool.logarithmic for pool in pools], dtype=np.intp)
        sure = (clear(sign * runs.y) | (not scales.any())) & telling  # only these place and size the bases
        z = np.array([runs.y[sure], np.log(sign * runs.y[sure])] if scales.any() else [runs.y[sure]])
        kin = kinship(relatives, max(pools, key=lambda pool: pool.evidence), configuration.astype(float).tobytes())
        which, moves, odds = alignments(pools, x[sure & (not alone)], z[scales], kin.expected, relatives.movable)
        frames = Frames(usable[which], moves, _box(x), np.full(x.shape[1], 1 / (FREE_LENGTH * np.sqrt(x.shape[1]))))
        lens, used = Lens(frames, relatives.pools), [pools[k] for k in which]
        view = lens.view(x)
        bases, priors, mixes = propose(used, kin, view.curves[:, sure], z[scales[which]])
        own = bases.kind == ALONE
        once = own & (bases.frame <= scales.max())  # the first frames are one of each scale
        rows = np.flatnonzero(once if alone else ~own | (once & (n > 0)))
        bases, order = bases.take(rows), layout(x.shape[1], len(relatives.names))
        marks = traits(bases, used, np.arange(len(used)) >= len(pools), kin, mixes[rows], n)
        related = (
            odds[bases.frame] + marks @ EFFECTS["odds"] + OTHER_SIGN * (sign != relatives.side) * bases.logarithmic
        )
        priors = priors[rows] + np.where(own[rows], marks @ EFFECTS["odds_alone"], related)
        logarithm = Logarithm(sign, 0.0)
        if telling and not sure.all():
            logarithm = Logarithm(sign, resolution_of_runs(sign * runs.y, bases.at(view)[0][bases.logarithmic == 1]))
        problems = problems_of(bases, view, lens.kernels(view, view), runs, logarithm)
        sizes = expected_sizes(bases, used, marks, order, problems.known if n and (runs.sd >= 0).all() else None)
        if telling and n > 1:
            priors += _overreach(bases, problems.residuals[:, sure], n)
        return cls(relatives, runs, logarithm, kin, frames, bases, marks, priors, *sizes, problems)

    @property
    def order(self) -> Layout:
        return layout(self.runs.x.shape[1], len(self.relatives.names))

    @property
    def own(self) -> Mask:
        """The hypotheses in which the new runs stand alone."""
        return np.asarray(self.bases.kind == ALONE)

    def with_lengths_of(self, hypothesis: int) -> "Candidates":
        """With the free kernels' length scales fitted to what one hypothesis leaves unexplained."""
        x, residuals = self.relatives.even(self.runs.x), self.problems.trusted[hypothesis]
        (n, d), (middle, width) = x.shape, self.frames.box
        t = (residuals - residuals.mean()) / (residuals.std() + 1e-12)
        owners: Indices = np.zeros(n, dtype=np.intp)
        sample = Sample(
            (x - middle) / width, t, np.zeros(n), np.ones(n), owners, np.ones(d, dtype=bool), owners[:0], False
        )
        found = Search(sample.thinned(200)).finished(polish=False)
        fitted = found.inverse_lengths[0] * np.sqrt(2 * found.tails[0]) * found.slope.mean(axis=0)
        doubt = min(0.4, 4 / n)
        frames = replace(self.frames, metric=fitted ** (1 - doubt) * self.frames.metric**doubt)
        lens = Lens(frames, self.relatives.pools)
        view = lens.view(x)
        problems = problems_of(self.bases, view, lens.kernels(view, view), self.runs, self.logarithm)
        return replace(self, frames=frames, problems=problems)


def _overreach(bases: Hypotheses, residuals: Array, n: int) -> Array:
    """(H,) log odds against a logarithmic base that varies far less than the runs differ from it.

    Its terms would have to magnify it, and with few runs to hold them the exponential grows out of all bounds.
    """
    excess = residuals.std(axis=1) / np.maximum(1.5, MILD / bases.spread) - 1
    return np.asarray(OVERREACH * min(1, 3 / n) ** 2 * excess.clip(0, 1) * bases.logarithmic * (bases.kind != ALONE))


def _box(x: Array) -> Array:
    """The new process's range: the relatives', drawn towards that of its runs as they grow in number."""
    n, d = x.shape
    if not n:
        return np.array([np.zeros(d), np.ones(d)])
    if n == 1:  # a run far outside the relatives' range tells of a range as wide as that distance
        width = np.maximum(np.abs(x[0]) - 0.5, 1)
        return np.array([x[0] - np.clip(x[0], -0.6 * width, 0.6 * width), width])
    (middle, width), trust = extent(x), 0.9 * (n - 1) / (n + 1)
    return np.array([trust * middle, np.maximum(width, 0.1) ** np.where(width > 1, 1, 0.7 * trust)])
