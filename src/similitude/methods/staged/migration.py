"""Overall migration (§3.3) and local migration (§3.4): ridge estimates of Eq. 7's coefficients, by Gauss-Newton.

Both stages are one problem. The coefficients at x are G(x) = Σ w_i(x) G_i, and the overall stage has a single region.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.interface import Runs
from similitude.methods.staged import ridge
from similitude.methods.staged.amendment import Amendment, Tangent
from similitude.methods.staged.base_model import BaseModel
from similitude.methods.staged.changes import IS_LOCAL, Changes, Kind, allowed
from similitude.methods.staged.options import Options
from similitude.methods.staged.regions import Regions
from similitude.methods.staged.scales import starts

LEAST_NOISE = 2e-3  # the usual noise of a clean process, in spreads
MOST_TUNED = 80  # runs that choose the ridges; all of them fit the coefficients
STEPS = 4
LEAST_IMPORTANCE = 0.3
LOOSENINGS = (1.0, 0.3, 0.01, 3.0)  # what cross-validation may do to the local sizes
RELUCTANCE = 1.0  # the gain in log density that it must show for that
UNSHRUNK = 30.0  # the local sizes when the shrinkage is 0
MOST_RETUNED = 30
IGNORED = 1e12  # a variance that takes a run out of a fit


class Linear(NamedTuple):
    """Eq. 8-9 about the present coefficients: target = features · moves + noise."""

    features: Array  # (n, p)
    noises: Array  # (2, n) the usual variance of the noise and of the base model's error
    known: Array  # (n,) the stated variance
    residual: Array  # (n,)
    target: Array  # (n,)


@dataclass(frozen=True, eq=False)
class Migration:
    amendment: Amendment
    options: Options
    regions: Regions | None  # None for the overall stage
    moves: Array  # (p,) how far each allowed change is taken: the overall ones, then each region's
    sizes: Array  # (kinds,) the inverse square roots of the ridges

    @cached_property
    def coefficients(self) -> Array:
        """(N, q) G_i."""
        overall, local = self._changes
        shared = self.amendment.identity + self.moves[: len(overall.kinds)] @ overall.steps
        if self.regions is None:
            return shared[None]
        mean, norm = self._contrast
        own = self.moves[len(overall.kinds) :].reshape(len(mean), -1) @ local.steps
        return shared + (own - mean @ own) / norm

    @cached_property
    def kinds(self) -> Indices:
        overall, local = self._changes
        return np.append(overall.kinds, np.tile(local.kinds, 0 if self.regions is None else len(self.regions.low)))

    def fused(self, x: Array) -> Array:
        """(m, q) G at each point, Eq. 12."""
        if self.regions is None:
            return np.repeat(self.coefficients, len(x), axis=0)
        return self.regions.membership(x) @ self.coefficients

    def value(self, x: Array) -> Array:
        """In scaled units."""
        return self.amendment.value(x, self.fused(x))

    def features(self, x: Array, tangent: Tangent) -> Array:
        """(m, p) the prediction's derivatives by the moves."""
        overall, local = (tangent.slopes @ changes.steps.T for changes in self._changes)
        if self.regions is None:
            return overall
        mean, norm = self._contrast
        each = ((self.regions.membership(x) - mean) / norm)[:, :, None] * local[:, None]
        return np.hstack([overall, each.reshape(len(x), len(mean) * local.shape[1])])

    def linearised(self, runs: Runs) -> Linear:
        scale = self.amendment.new
        tangent = self.amendment.tangent(runs.x, self.fused(runs.x))
        features, residual = self.features(runs.x, tangent), scale.apply(runs.y) - tangent.value
        noise = np.where(np.isnan(runs.sd), self.usual_noise, LEAST_NOISE)
        known = np.nan_to_num(runs.sd * scale.slope(runs.y)) ** 2
        return Linear(features, np.array([noise**2, tangent.doubt]), known, residual, residual + features @ self.moves)

    @property
    def usual_noise(self) -> float:
        return max(self.amendment.noise, LEAST_NOISE)

    def parts(self, linear: Linear) -> Array:
        """(kinds, n, n) the runs' covariance from each kind of change at its usual size."""
        blocks = [linear.features[:, self.kinds == kind] for kind in range(Kind.NOISE)]
        return np.array([*(block @ block.T for block in blocks), *map(np.diag, linear.noises)])

    def noise(self, linear: Linear) -> Array:
        return self.sizes[Kind.NOISE :] ** 2 @ linear.noises + linear.known

    def covariance(self, linear: Linear) -> tuple[Array, Array]:
        """Of the runs (n, n), and of the moves with the runs (p, n)."""
        across = (linear.features * self.sizes[self.kinds] ** 2).T
        return ridge.with_noise(linear.features @ across, self.noise(linear)), across

    def solved(self, runs: Runs) -> "Migration":
        """With the moves that minimise Eq. 8 plus the ridges."""
        present, measured = self, self.amendment.new.apply(runs.y)
        for _ in range(STEPS):
            linear = present.linearised(runs)
            among, across = present.covariance(linear)
            step, noise = across @ np.linalg.solve(among, linear.target) - present.moves, present.noise(linear)
            loss = present._loss(linear.residual, noise)
            for share in (1, 0.4, 0.1):
                trial = replace(present, moves=present.moves + share * step)
                if (gain := loss - trial._loss(measured - trial.value(runs.x), noise)) > 0:
                    present = trial
                    break
            if gain < 0.01:
                break
        return present

    def left_out(self, runs: Runs) -> tuple[Array, Array]:
        """Each run less its prediction from the others, to first order in scaled units, and the variance of that.

        Few runs sway the ridges, so these are then chosen again without each run.
        """
        linear, count = self.linearised(runs), len(runs.y)
        if count > MOST_RETUNED:
            miss, variance = ridge.leave_one_out(self.covariance(linear)[0][None], linear.target)
            return miss[0], variance[0]
        parts = self.parts(linear)[None]
        tuned = ridge.tune(parts, linear.known + IGNORED * np.eye(count + 1, count), linear.target[None]).sizes
        fixed = IS_LOCAL & (self.options.shrinkage is not None)
        sizes = self.sizes * np.where(fixed, 1, tuned[:-1] / tuned[-1])
        miss, variance = ridge.leave_one_out(ridge.covariance(parts, sizes, linear.known), linear.target)
        return np.diag(miss), np.diag(variance)

    def _loss(self, residual: Array, noise: Array) -> float:
        return float(residual**2 @ (1 / noise) + ((self.moves / self.sizes[self.kinds]) ** 2).sum())

    @cached_property
    def _changes(self) -> tuple[Changes, Changes]:
        return allowed(self.amendment, self.options)

    @cached_property
    def _contrast(self) -> tuple[Array, float]:
        """The mean membership and its spread, so that local moves have one size at every width and no overall part."""
        assert self.regions is not None
        membership = self.regions.membership(self.regions.centres)
        spread = float(np.sqrt(membership.var(axis=0).sum()))
        return membership.mean(axis=0), spread if spread > 1e-6 else 1.0


def migrate(base: BaseModel, runs: Runs, options: Options) -> tuple[Migration, Migration]:
    """The amendment model and the re-amendment model, on the scale and at the width that explain the runs best."""
    some = _sample(runs)
    amendments, handicaps = zip(*starts(base, some, options), strict=True)
    overalls = [each.solved(some) for each in _tuned([_unmoved(a, options, None) for a in amendments], some)[0]]
    trials = [(start, local) for start, overall in enumerate(overalls) for local in _localised(overall, runs)]
    tuned, evidence = _tuned([local for _, local in trials], some)
    best = int((evidence - [handicaps[start] for start, _ in trials]).round(6).argmax())
    (overall, local), _ = _tuned([overalls[trials[best][0]], tuned[best].solved(some)], some)
    return overall.solved(runs), _shrunk(local, some).solved(runs)


def _unmoved(amendment: Amendment, options: Options, regions: Regions | None) -> Migration:
    blank = Migration(amendment, options, regions, np.zeros(0), np.ones(len(Kind)))
    return replace(blank, moves=np.zeros(len(blank.kinds)))


def _localised(overall: Migration, runs: Runs) -> list[Migration]:
    """The amendment model, with regions that do not yet differ from it, at each width of membership."""
    amendment = overall.amendment
    x = np.vstack([np.clip(amendment.base.covered, 0, 1), runs.x])
    slopes = amendment.unpack(amendment.survey.slopes).shift[:, : x.shape[1]]
    rates = np.sqrt((slopes**2).mean(axis=0))
    importance = np.maximum(np.sqrt(rates / (rates.max() or 1)), LEAST_IMPORTANCE)
    importance = np.where(rates > 0, importance, 1).round(2)
    regions = Regions.dividing(x.min(axis=0), x.max(axis=0), importance, overall.options.regions)
    blanks = [_unmoved(amendment, overall.options, each) for each in regions.at_each_width()]
    return [replace(each, moves=np.append(overall.moves, each.moves[len(overall.moves) :])) for each in blanks]


def _tuned(migrations: list[Migration], runs: Runs) -> tuple[list[Migration], Array]:
    """Each with the ridges that its linearisation favours, and the log density that it then gives the runs."""
    linears = [each.linearised(runs) for each in migrations]
    parts = np.array([each.parts(linear) for each, linear in zip(migrations, linears, strict=True)])
    found = ridge.tune(parts, np.array([each.known for each in linears]), np.array([each.target for each in linears]))
    jacobians = [np.log(np.abs(each.amendment.new.slope(runs.y))).sum() for each in migrations]
    tuned = [replace(each, sizes=sizes) for each, sizes in zip(migrations, found.sizes, strict=True)]
    return tuned, found.evidence + jacobians


def _shrunk(local: Migration, runs: Runs) -> Migration:
    """With the regions drawn towards the overall fit by the stated amount, or by the one that cross-validates best."""
    if (stated := local.options.shrinkage) is not None:
        return replace(local, sizes=np.where(IS_LOCAL, 1 / np.sqrt(stated + UNSHRUNK**-2), local.sizes))
    linear = local.linearised(runs)
    sizes = local.sizes * np.where(IS_LOCAL, np.array(LOOSENINGS)[:, None], 1)
    miss, variance = ridge.leave_one_out(ridge.covariance(local.parts(linear), sizes, linear.known), linear.target)
    density = -(miss**2 / variance + np.log(variance)).sum(axis=1) / 2
    density[0] += RELUCTANCE
    return replace(local, sizes=sizes[density.argmax()])


def _sample(runs: Runs) -> Runs:
    rows = np.sort(np.random.default_rng(0).permutation(len(runs.y))[:MOST_TUNED])
    return Runs(runs.x[rows], runs.y[rows], runs.sd[rows])
