"""How large an error is acceptable, and errors as shares of that."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from similitude.arrays import Array
from similitude.errors import SettingError, UnitError
from similitude.units import convert_difference

_LONGEST = 200
_AMOUNT = re.compile(r"(?:±|\+/-)? ?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(.*)", re.IGNORECASE | re.ASCII)
_STATISTIC = re.compile(r"(.*?),? ?(?:(?<=[ ,%])(rms|worst[ -]case|worst|max))?", re.IGNORECASE)
_SHARE = re.compile(r"(?:%|per ?cent)(?: ?(?:of )?(?:the )?(?:(reading)|(full[ -]?scale|fs)|(\d.*)))?", re.IGNORECASE)
_UNIT = re.compile(r"(?!of |per ?cent)(?:[^\W\d]|°)[^,%]*|1/[^,%]+|")
_FORMS = "Write it like '2 %', '1 % of full scale' or '5 kPa', and add 'worst case' unless it is RMS."


@dataclass(frozen=True)
class Tolerance:
    """An allowed error. Errors are within it when their `score` is at most 1."""

    value: float  # per cent, unless the basis is "absolute"
    basis: Literal["reading", "full scale", "absolute"] = "reading"
    statistic: Literal["rms", "worst case"] = "rms"
    unit: str = ""  # of an absolute value; empty means the output's own

    def __post_init__(self) -> None:
        if not 0 < self.value < np.inf:
            raise SettingError(f"A tolerance must be a number above zero, not {self.value!r}.")

    @classmethod
    def parse(cls, given: "str | float | Tolerance") -> "Tolerance":
        """Read "2 %", "1 % of full scale", "1 % of 500 kPa", "5 kPa" or 0.01, with "RMS" or "worst case" after it."""
        if isinstance(given, Tolerance):
            return given
        text = " ".join(str(given).split())
        refusal = SettingError(f"Cannot read {text[:_LONGEST]!r} as a tolerance. {_FORMS}")
        whole = _STATISTIC.fullmatch(text) if len(text) <= _LONGEST else None
        if not whole or not (amount := _AMOUNT.fullmatch(whole[1])):
            raise refusal
        value, rest = float(amount[1]), amount[2]
        statistic: Literal["rms", "worst case"] = "rms" if (whole[2] or "rms").lower() == "rms" else "worst case"
        if share := _SHARE.fullmatch(rest):
            if not share[3]:
                return cls(value, "full scale" if share[2] else "reading", statistic)
            if not (scale := _AMOUNT.fullmatch(share[3])):
                raise refusal
            value, rest = value * float(scale[1]) / 100, scale[2]
        if not _UNIT.fullmatch(rest):
            raise refusal
        return cls(value, "absolute", statistic, rest)

    def in_unit(self, unit: str) -> "Tolerance":
        """The same tolerance, for errors that are counted in `unit`."""
        if self.basis != "absolute" or self.unit in ("", unit):
            return replace(self, unit=unit) if self.basis == "absolute" else self
        if not unit:
            raise UnitError(f"The tolerance is in {self.unit}, but its output has no unit. Give the output's unit.")
        return replace(self, value=convert_difference(self.value, self.unit, unit), unit=unit)

    def allowed(self, readings: ArrayLike) -> Array:
        """The error allowed at each reading. Full scale is the largest of the readings in size."""
        size = np.abs(np.asarray(readings, dtype=float))
        if self.basis == "absolute":
            return np.full(size.shape, self.value)
        if self.basis == "full scale":
            size = np.full(size.shape, np.fmax.reduce(size, axis=None, initial=0.0))
        return np.asarray(size * (self.value / 100))

    def shares(self, errors: ArrayLike, readings: ArrayLike) -> Array:
        """The size of each error, as a share of what is allowed at its reading."""
        size = np.abs(np.asarray(errors, dtype=float))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(size == 0, 0.0, size / self.allowed(readings))

    def score(self, errors: ArrayLike, readings: ArrayLike) -> float:
        """The RMS or the largest of the shares, passing over NaN. It is NaN if there are none."""
        shares = self.shares(errors, readings)
        if not len(shares := shares[~np.isnan(shares)]):
            return np.nan
        return float(np.sqrt(np.mean(shares**2)) if self.statistic == "rms" else shares.max())

    def describe(self, score: float = 1.0) -> str:
        """An error of this score in the tolerance's own terms: 1.5 of "2 %" is "3 % of reading"."""
        if score == np.inf:
            return "unbounded"
        terms = self.unit if self.basis == "absolute" else f"% of {self.basis}"
        return f"{float(f'{score * self.value:.3g}'):g} {terms}".strip()

    def __str__(self) -> str:
        terms = self.unit if self.basis == "absolute" else f"% of {self.basis}"
        return f"{self.value:g} {terms}".strip() + (", RMS" if self.statistic == "rms" else ", worst case")
