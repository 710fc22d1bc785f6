"""The stages put together, behind the interface that the methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from similitude.arrays import Array, Mask
from similitude.methods.interface import NO_LIMITS, Assessment, Band, Planner, Runs, Source
from similitude.methods.staged import account
from similitude.methods.staged.base_model import BaseModel
from similitude.methods.staged.committee import cross_validated
from similitude.methods.staged.intervals import Spread
from similitude.methods.staged.migration import Migration
from similitude.methods.staged.options import Options
from similitude.methods.staged.planning import FollowUp, Preliminary
from similitude.methods.staged.screening import migrate_sound_runs, select
from similitude.parallel import on_one_thread

FEWEST_RUNS = 3  # for leave-one-out errors to mean anything


@dataclass(frozen=True, eq=False)
class Surrogate:
    """One output of the new process."""

    local: Migration  # the re-amendment model
    overall_moves: Array
    runs: Runs  # with the inputs bent as the base model takes them
    suspect: Mask

    @property
    def base(self) -> BaseModel:
        return self.local.amendment.base

    @cached_property
    def overall(self) -> Migration:
        """The amendment model."""
        return replace(self.local, regions=None, moves=self.overall_moves)

    def value(self, x: Array) -> Array:
        return self.local.amendment.new.invert(self._scaled(self.base.bend(x)))

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        return self._spread.band(*self._moments(self.base.bend(x), noise), level)

    def stages(self, x: Array) -> dict[str, Array]:
        bent = self.base.bend(x)
        amended = self.local.amendment.new.invert(self.overall.value(bent))
        return {"base": self._unamended(bent), "amendment": amended, "re-amendment": self.value(x)}

    def relatives(self, x: Array) -> dict[str, Array]:
        z = self.base.placed(self.base.bend(x))  # a process's own networks ignore the configuration
        return {
            name: committee.value(z) for name, committee in zip(self.base.names, self.base.committees, strict=False)
        }

    def strays(self, x: Array) -> Mask:
        """Where the shifted inputs leave the base model's range."""
        return account.strays(self.local, self.base.bend(x))

    def assess(self) -> Assessment:
        sound, (miss, scatter) = self._sound, self._left_out
        value, variance = self._moments(self.runs.x, noise=True)
        gap = value[~self.suspect] - self.local.value(sound.x)  # none unless the fusion is global
        value[~self.suspect] = self.local.amendment.new.apply(sound.y) - miss + gap
        variance[~self.suspect] = self._spread.inflation * scatter + gap**2
        alone = np.full(len(value), np.nan)
        if len(sound.y) >= FEWEST_RUNS:
            alone[~self.suspect] = cross_validated(sound, self.local.options)
        return Assessment(
            left_out=self._spread.band(value, variance, 0.95),
            base=self._unamended(self.runs.x),
            alone=alone,
            suspect=self.suspect,
            weights=account.weights(self.local),
            differences=account.differences(self.local),
        )

    def unclipped(self) -> tuple["Surrogate", Array]:
        return self, NO_LIMITS

    def lesson(self) -> "Lesson | None":
        return Lesson(base, self.local.options) if (base := self.base.as_fitted()) else None

    def planner(self, candidates: Array, region: Array, budget: int, relative: bool | None) -> Planner:
        sites, points = (self._points(self.base.bend(x)) for x in (candidates, region))
        if not len(self.runs.y):
            if stacked := self.local.options.cluster == "existing":
                points = np.column_stack([self.base.sample_x, self.local.amendment.old.apply(self.base.sample_y)])
            return Preliminary(sites, points, budget, at_points=stacked)
        errors = np.abs(self._left_out[0])
        edges = errors / (errors.max() + 1e-9) * (len(errors) >= FEWEST_RUNS)
        assert self.local.regions is not None
        return FollowUp(sites, points, self._points(self._sound.x), edges, self.local.regions, budget)

    def _unamended(self, x: Array) -> Array:
        amendment = self.local.amendment
        return amendment.old.invert(amendment.value(x, amendment.identity))

    def _points(self, x: Array) -> Array:
        return np.column_stack([x, self._scaled(x)])

    def _scaled(self, x: Array) -> Array:
        if self.local.options.fusion == "global":
            return self.local.amendment.value(x, self._global_coefficients)
        return self.local.value(x)

    def _moments(self, x: Array, noise: bool) -> tuple[Array, Array]:
        """A global G gives up what the regions found, so that counts as error."""
        fused, variance = self._spread.variance(x, noise)
        value = self._scaled(x) if self.local.options.fusion == "global" else fused
        return value, variance + (value - fused) ** 2

    @cached_property
    def _global_coefficients(self) -> Array:
        """Eq. 12 by its letter: each region weighs as much as the runs belong to it."""
        each = self.local.fused(self._sound.x) if len(self.runs.y) else self.local.coefficients
        mean: Array = each.mean(axis=0)
        return mean

    @cached_property
    def _sound(self) -> Runs:
        return select(self.runs, ~self.suspect)

    @cached_property
    def _left_out(self) -> tuple[Array, Array]:
        return on_one_thread(self.local.left_out, self._sound)

    @cached_property
    def _spread(self) -> Spread:
        return on_one_thread(Spread.of, self.local, self._sound, *self._left_out)


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the existing processes teach about one output."""

    base: BaseModel
    options: Options

    def migrate(self, runs: Runs, configuration: Array) -> Surrogate:
        bent = replace(runs, x=self.base.bend(runs.x))
        base = self.base.at(configuration)
        if len(runs.y) > 1 and base.is_remote():  # the pooled networks lose the shape there, and the runs give the size
            base = self.base
        overall, local, suspect = migrate_sound_runs(base, bent, self.options)
        return Surrogate(local, overall.moves, bent, suspect)


def fit(sources: tuple[Source, ...], categorical: Mask, options: Options) -> Lesson:
    return Lesson(BaseModel.fit(sources, categorical, options), options)
