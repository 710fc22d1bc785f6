"""An axis: its title, its limits and its ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from similitude.arrays import Array, Mask

DECADES = 100.0  # positive values that differ by this factor get a logarithmic axis
MARGIN = 0.05


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log: bool = False
    levels: tuple[str, ...] = ()  # a category, whose level k stands at k
    whole: bool = False  # ticks at whole numbers only

    @classmethod
    def around(cls, title: str, *values: ArrayLike, log: bool = False, whole: bool = False) -> "Axis":
        """An axis that holds all the values that it can show, with a margin."""
        shown = _joined(values)
        shown = np.log(shown[shown > 0]) if log else shown
        low, high = (float(shown.min()), float(shown.max())) if len(shown) else (0.0, 1.0)
        size = max(abs(low), abs(high))
        margin = MARGIN * (high - low if high - low > 1e-9 * size else size or 1.0)
        margin = max(margin, 0.5) if whole else margin
        ends = (low - margin, high + margin)
        low, high = np.exp(np.clip(ends, -700, 700)).tolist() if log else ends
        return cls(title, low, high, log, whole=whole)

    @classmethod
    def of_levels(cls, title: str, levels: Sequence[str]) -> "Axis":
        return cls(title, -0.5, len(levels) - 0.5, levels=tuple(levels))

    def fraction(self, values: ArrayLike) -> Array:
        """0 at the low end and 1 at the high end. On a logarithmic axis, what is not positive is far below."""
        array, low, high = np.asarray(values, dtype=float), self.low, self.high
        if self.log:
            array, low, high = np.log(np.maximum(array, 1e-308)), math.log(low), math.log(high)
        return np.asarray((array - low) / (high - low))

    def value(self, fractions: ArrayLike) -> Array:
        array = np.asarray(fractions, dtype=float)
        low, high = self.low, self.high
        return np.asarray(low * (high / low) ** array if self.log else low + (high - low) * array)

    def holds(self, values: Array) -> Mask:
        return (values >= self.low) & (values <= self.high)

    def ticks(self, most: int = 7) -> list[tuple[float, str]]:
        if self.levels:
            return list(enumerate(self.levels))
        if self.log and self.high > 8 * self.low:
            return [(value, number(value)) for value in self._decades(most)]
        step = round_step((self.high - self.low) / most)
        step = max(step, 1.0) if self.whole else step
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        digits = max(3, math.ceil(math.log10(max(abs(self.low), abs(self.high)) / step)) + 1)
        return [(value, number(value, digits)) for value in values.tolist()]

    def _decades(self, most: int) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            values = [value for power in powers for k in factors if self.low <= (value := k * 10.0**power) <= self.high]
            if len(values) <= most:
                break
        return values[:: math.ceil(len(values) / most)]


def titled(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, without an exponent for everyday sizes, and a dash for what is unknown."""
    if not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e7:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return np.format_float_positional(value + 0.0, precision=digits, fractional=False, trim="-")


def digits_for(low: float, high: float, least: int = 3) -> int:
    """Significant digits enough to tell the ends of an interval apart, however far it lies from zero."""
    if not 1e-10 * abs(high) < high - low < math.inf:  # on a plateau, the ends differ by rounding alone
        return least
    return min(max(math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) + 2, least), 12)


def interval(low: float, high: float, least: int = 3) -> str:
    digits = digits_for(low, high, least)
    return f"{number(low, digits)} to {number(high, digits)}"


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def spans_decades(*values: ArrayLike) -> bool:
    known = _joined(values)
    return bool(len(known) and known.min() > 0 and known.max() >= DECADES * known.min())


def _joined(values: Sequence[ArrayLike]) -> Array:
    joined = np.concatenate([np.ravel(part) for part in values], dtype=float)
    return joined[np.isfinite(joined)]
