"""The Bayesian method behind the interface that all methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.errors import SettingError
from similitude.methods.bayesian.account import differences, leanings
from similitude.methods.bayesian.forecast import Forecast
from similitude.methods.bayesian.inference import infer
from similitude.methods.bayesian.mixture import Mixture, Posterior
from similitude.methods.bayesian.planning import Planner
from similitude.methods.bayesian.relatives import Relatives, distinct, sign_of
from similitude.methods.bayesian.suspects import screened
from similitude.methods.interface import Assessment, Band, Runs, Source

MOST_REFITS = 12  # with more runs, leaving one out barely moves the members, and they are held as they are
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
    return Base(Relatives.fit(sources, categorical, sketch=not options.relatives), options)


@dataclass(frozen=True, eq=False)
class Base:
    relatives: Relatives
    options: Options

    def migrate(self, runs: Runs, configuration: Array) -> "Surrogate":
        runs, places = distinct(runs)
        arguments = self.relatives, runs, configuration, not self.options.relatives
        if self.options.screening:
            found, sound = screened(*arguments)
        else:
            found, sound = infer(*arguments), np.ones(len(runs.y), dtype=bool)
        return Surrogate(self, runs, places, configuration, sound, found.mixture)


@dataclass(frozen=True, eq=False)
class Surrogate:
    base: Base
    runs: Runs  # each only once
    places: Indices  # among them, of the runs as they were given
    configuration: Array
    sound: Mask  # the runs that the mixture rests on
    mixture: Mixture

    def value(self, x: Array) -> Array:
        return self._forecast.value(x)

    def predict(self, x: Array, level: float, noise: bool) -> Band:
        return self._forecast.predict(x, level, noise)

    def stages(self, x: Array) -> dict[str, Array]:
        return {"base": self._before_runs.value(x)}

    def relatives(self, x: Array) -> dict[str, Array]:
        return self.base.relatives.curves(x)

    def assess(self) -> Assessment:
        alone = replace(self.base, options=Options(relatives=False, screening=False))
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

    def lesson(self) -> Base:
        return self.base

    def planner(self, candidates: Array, region: Array, budget: int, relative: bool | None) -> Planner:
        relatives = self.base.relatives
        least, most = relatives.magnitudes
        y = self._posterior.runs.y
        off_zero = relatives.sign and (sign_of(y) or not len(y)) and not relatives.reaches_zero(y)
        wanted = DECADES * least < most if relative is None else relative
        return Planner(self._forecast, candidates, region, budget, bool(wanted and off_zero))

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.base.relatives, self.mixture, self.runs.take(np.flatnonzero(self.sound)))

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self._posterior)

    @cached_property
    def _before_runs(self) -> "Surrogate":
        return self._from(np.arange(0))

    def _from(self, rows: Indices) -> "Surrogate":
        trusting = replace(self.base, options=replace(self.base.options, screening=False))
        return trusting.migrate(self.runs.take(rows), self.configuration)

    def _left_out(self, refit: bool) -> Band:
        """Each run from the sound others."""
        rows, bands = np.flatnonzero(self.sound), np.empty((3, len(self.sound)))
        if not self.sound.all():
            bands[:, ~self.sound] = self.predict(self.runs.x[~self.sound], 0.95, True)
        if not refit:
            bands[:, rows] = self._forecast.band(*self._posterior.left_out(), 0.95)
        for row in rows if refit else ():
            bands[:, [row]] = self._from(rows[rows != row]).predict(self.runs.x[[row]], 0.95, True)
        return Band(*bands)
