"""The Bayesian method behind the interface that all methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.errors import SettingError
from similitude.methods.bayesian.account import differences, leanings
from similitude.methods.bayesian.censoring import freed_runs
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.inference import infer
from similitude.methods.bayesian.mixture import Mixture, Posterior
from similitude.methods.bayesian.planning import Planner
from similitude.methods.bayesian.plateau import Plateau, resting
from similitude.methods.bayesian.relatives import Relatives, distinct, sign_of
from similitude.methods.bayesian.suspects import screened
from similitude.methods.interface import NO_LIMITS, Assessment, Band, Runs, Source

MOST_REFITS = 12  # with more runs, leaving one out barely moves the members, and they are held as they are
HAIR = 1e-12  # of a limit
DECADES = 50.0  # unless told otherwise, errors count as relative in an output that spans more than this ratio


@dataclass(frozen=True)
class Options:
    relatives: bool = True  # False models the new runs alone
    screening: bool = True  # False takes every run at face value

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, bool):
                raise SettingError(f"The option {name!r} is {value!r}. Give true or false.")


def fit(sources: tuple[Source, ...], categorical: Mask, options: Options) -> "Base":
    relatives = Relatives.fit(sources, categorical, sketch=not options.relatives)
    return Base(relatives, Plateau.fit(sources, categorical, relatives) if options.relatives else None, options)


@dataclass(frozen=True, eq=False)
class Base:
    relatives: Relatives
    plateau: Plateau | None
    options: Options

    def migrate(self, runs: Runs, configuration: Array) -> "Surrogate":
        runs, places = distinct(runs)
        limits = self.plateau.limits(runs) if self.plateau else None
        if not self.plateau or limits is None or self._rests_elsewhere(self.plateau, runs, limits, configuration):
            return Surrogate(self, runs, places, configuration, *self._infer(self.relatives, runs, configuration), None)
        relatives, sides = self.plateau.relatives, resting(runs.y, limits)
        ordinary, freed, replaced = runs.take(np.flatnonzero(sides == 0)), runs, sides != 0
        sound, mixture = self._infer(relatives, ordinary, configuration)
        if sides.any():
            rest = Posterior(relatives, mixture, ordinary.take(np.flatnonzero(sound)))
            freed, replaced = freed_runs(runs, sides, Forecast(rest))
            sound, mixture = self._infer(relatives, freed, configuration)
        return Surrogate(self, runs, places, configuration, sound, mixture, Clipping(limits, freed, replaced))

    def _rests_elsewhere(self, plateau: Plateau, runs: Runs, limits: Array, configuration: Array) -> bool:
        """Whether runs that miss the relatives' plateau still follow its shape, as they do on a sensor with a tare."""
        if not plateau.missed(runs, limits):
            return False
        runs = runs.take(np.flatnonzero(resting(runs.y, limits) == 0))
        cornered, free = (infer(each, runs, configuration, False) for each in (self.relatives, plateau.relatives))
        return cornered.evidence > free.evidence

    def _infer(self, relatives: Relatives, runs: Runs, configuration: Array) -> tuple[Mask, Mixture]:
        arguments = relatives, runs, configuration, not self.options.relatives
        if not self.options.screening:
            return np.ones(len(runs.y), dtype=bool), infer(*arguments).mixture
        found, sound = screened(*arguments)
        return sound, found.mixture


@dataclass(frozen=True, eq=False)
class Clipping:
    """The new process has a plateau, and the mixture is of its free curve."""

    limits: Array  # (2,)
    runs: Runs
    replaced: Mask  # those of them that stand for a reading on the plateau


@dataclass(frozen=True, eq=False)
class Surrogate:
    base: Base
    runs: Runs  # each only once
    places: Indices  # among them, of the runs as they were given
    configuration: Array
    sound: Mask  # the runs that the mixture rests on
    mixture: Mixture
    clipping: Clipping | None

    def value(self, x: Array) -> Array:
        values = self._forecast.value(x)
        return values.clip(*self.clipping.limits) if self.clipping else values

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        return self._clipped(self._forecast.predict(x, level, noise))

    def stages(self, x: Array) -> dict[str, Array]:
        return {"base": self._before_runs.value(x)}

    def relatives(self, x: Array) -> dict[str, Array]:
        return (self.base.plateau or self.base.relatives).curves(x)

    def assess(self) -> Assessment:
        alone = replace(self.base, plateau=None, options=Options(relatives=False, screening=False))
        rows = np.flatnonzero(self.sound)
        by_itself = np.full(len(self.sound), np.nan)
        refit = len(rows) <= MOST_REFITS
        if len(rows) > 1:
            by_itself[rows] = alone.migrate(self.runs.take(rows), self.configuration)._left_out(refit).value
        return Assessment(
            Band(*np.array(self._left_out(refit))[:, self.places]),
            self._before_runs.value(self.runs.x)[self.places],
            by_itself[self.places],
            ~self.sound[self.places],
            dict(zip(self.base.relatives.names, leanings(self._posterior).tolist(), strict=True)),
            differences(self._posterior),
        )

    def unclipped(self) -> tuple["Surrogate", Array]:
        if not self.clipping:
            return self, NO_LIMITS
        return replace(self, clipping=replace(self.clipping, limits=NO_LIMITS)), self.clipping.limits

    def lesson(self) -> Base:
        return self.base

    def planner(self, candidates: Array, region: Array, budget: int, relative: bool | None) -> Planner:
        relatives = self.base.relatives
        least, most = relatives.magnitudes
        y = self.runs.y[self.sound]
        off_zero = relatives.sign and (sign_of(y) or not len(y)) and not relatives.reaches_zero(y)
        wanted = DECADES * least < most if relative is None else relative
        limits = self.clipping.limits if self.clipping else None
        return Planner(self._forecast, candidates, region, budget, bool(wanted and off_zero), limits)

    @cached_property
    def _posterior(self) -> Posterior:
        rows = np.flatnonzero(self.sound)
        if not (self.clipping and self.base.plateau):
            return Posterior(self.base.relatives, self.mixture, self.runs.take(rows))
        runs, replaced = self.clipping.runs.take(rows), self.clipping.replaced[rows]
        return Posterior(self.base.plateau.relatives, self.mixture, runs, replaced)

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self._posterior)

    @cached_property
    def _before_runs(self) -> "Surrogate":
        return self._from(np.arange(0))

    def _clipped(self, band: Band) -> Band:
        """An interval reaches a hair past a limit, so that a reading on it is inside after a change of units."""
        if not self.clipping:
            return band
        limits = self.clipping.limits
        hairs = np.where(np.isfinite(limits), HAIR * np.abs(limits), 0)
        return Band(band.value.clip(*limits), band.lower.clip(*limits - hairs), band.upper.clip(*limits + hairs))

    def _from(self, rows: Indices) -> "Surrogate":
        trusting = replace(self.base, options=replace(self.base.options, screening=False))
        return trusting.migrate(self.runs.take(rows), self.configuration)

    def _left_out(self, refit: bool) -> Band:
        """Each run from the sound others."""
        rows, bands = np.flatnonzero(self.sound), np.empty((3, len(self.sound)))
        if not self.sound.all():
            bands[:, ~self.sound] = self.predict(self.runs.x[~self.sound], 0.95, True)
        if not refit:
            bands[:, rows] = self._clipped(self._forecast.band(*self._posterior.left_out(), 0.95))
        for row in rows if refit else ():
            bands[:, [row]] = self._from(rows[rows != row]).predict(self.runs.x[[row]], 0.95, True)
        return Band(*bands)
