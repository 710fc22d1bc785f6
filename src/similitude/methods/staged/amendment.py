"""Eq. 7, Y = C0 f(C1 X + B1) + B0, and its derivatives by the coefficients, in scaled units."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from similitude.arrays import Array
from similitude.methods.staged.base_model import BaseModel

MIDDLE = 0.5  # inputs are stretched and tilted about the middle of their range
FLOOR = 3e-3  # of the lowest existing output


@dataclass(frozen=True)
class Scale:
    """From an output to scaled units: (y - centre) / spread, or the same of log y."""

    centre: float
    spread: float  # negative for a process that mirrors its relatives
    logarithmic: bool = False

    def apply(self, y: Array) -> Array:
        return ((np.log(y) if self.logarithmic else y) - self.centre) / self.spread

    def slope(self, y: Array) -> Array:
        return 1 / (self.spread * (y if self.logarithmic else np.ones_like(y)))

    def invert(self, scaled: Array) -> Array:
        y = self.centre + self.spread * scaled
        return np.exp(np.minimum(y, 300)) if self.logarithmic else y


class Coefficients(NamedTuple):
    """Views of the last axis of a coefficient array, for y = offset + gains · curves(z) + tilt · (x - ½).

    The networks' inputs move to z = ½ + exp(log_stretch) (z - ½) + shift. So B0 is the offset, C0 the sum of the
    gains, C1 the stretch, and B1 the shift.
    """

    offset: Array  # (..., 1)
    gains: Array  # (..., curves)
    tilt: Array  # (..., d)
    log_stretch: Array  # (..., d + c)
    shift: Array  # (..., d + c)


class Tangent(NamedTuple):
    value: Array  # (m,)
    slopes: Array  # (m, q) by the coefficients
    doubt: Array  # (m,) the variance between the base model's networks


@dataclass(frozen=True, eq=False)
class Amendment:
    """Eq. 7 on a base model. `theta` is one set of q coefficients, or a set for each of the m points `x`."""

    base: BaseModel
    old: Scale  # of the existing processes
    new: Scale

    @cached_property
    def identity(self) -> Array:
        """(q,) the coefficients that leave the base model as it is."""
        inputs = len(self.base.bends)
        return np.concatenate([[0], self.base.shares, np.zeros(3 * inputs + 2 * len(self.base.configuration))])

    def unpack(self, theta: Array) -> Coefficients:
        gains = 1 + len(self.base.shares)
        tilt = gains + len(self.base.bends)
        stretch = (tilt + theta.shape[-1]) // 2
        parts = slice(1), slice(1, gains), slice(gains, tilt), slice(tilt, stretch), slice(stretch, None)
        return Coefficients(*(theta[..., part] for part in parts))

    def moved(self, x: Array, theta: Array) -> Array:
        """(m, d + c) C1 X + B1."""
        c = self.unpack(theta)
        return MIDDLE + np.exp(np.clip(c.log_stretch, -5, 5)) * (self.base.placed(x) - MIDDLE) + c.shift

    def curves(self, x: Array, theta: Array) -> Array:
        return self._scaled(self.base.curves(self.moved(x, theta)))[0]

    def value(self, x: Array, theta: Array) -> Array:
        return self._combine(x, self.unpack(theta), self.curves(x, theta))

    def tangent(self, x: Array, theta: Array) -> Tangent:
        c, z = self.unpack(theta), self.moved(x, theta)
        curves, spreads = np.empty((2, len(x), len(self.base.shares)))
        gradient = np.zeros_like(z)
        for k, committee in enumerate(self.base.committees):
            value, rate, spread = committee.expand(z)
            curves[:, k], slope = self._scaled(value, spread)
            spreads[:, k] = spread * slope
            gradient += (c.gains[..., k] * slope)[:, None] * rate
        slopes = np.hstack([np.ones((len(x), 1)), curves, x - MIDDLE, gradient * (z - c.shift - MIDDLE), gradient])
        return Tangent(self._combine(x, c, curves), slopes, ((c.gains * spreads) ** 2).sum(axis=1))

    @cached_property
    def survey(self) -> Tangent:
        """The base model over the sample of existing rows."""
        return self.tangent(self.base.sample_x, self.identity)

    @cached_property
    def noise(self) -> float:
        """The existing processes' typical scatter about their own curves, in scaled units."""
        y = np.median(self.base.sample_y, keepdims=True)
        own = self.base.committees[: len(self.base.names)]
        return float(np.median([each.noise * (y if each.logarithmic else 1) * self.old.slope(y) for each in own]))

    def _scaled(self, value: Array, spread: Array | float = 0.0) -> tuple[Array, Array]:
        """With its slope. A network may dip below zero, so before a logarithm it levels off smoothly at a floor.

        The slope is taken across the networks' `spread`, or it would have a narrow spike where they cross zero.
        """
        if not self.old.logarithmic:
            return self.old.apply(value), self.old.slope(value)
        floor = FLOOR * self.base.lowest
        size = np.sqrt(value**2 + 4 * floor**2 + 4 * spread**2)
        return self.old.apply(floor * np.exp(np.arcsinh(value / (2 * floor)))), self.old.slope(size)

    @staticmethod
    def _combine(x: Array, c: Coefficients, curves: Array) -> Array:
        value: Array = c.offset[..., 0] + (c.gains * curves).sum(axis=1) + (c.tilt * (x - MIDDLE)).sum(axis=1)
        return value
