"""The gas dynamics, for a gas of constant properties. Station 3 is the entry and 4 the exit; x runs from 0 to 1."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array

STEPS = 80  # of Runge-Kutta along the duct: the exit Mach number is then good to about 1e-8
HIGHEST_MACH = 1e3


@dataclass(frozen=True, eq=False)
class Flow:
    """The conditions of n runs: each field is (n,), in SI units."""

    phi: Array
    area_ratio: Array
    mach: Array
    total_temperature: Array
    total_pressure: Array
    gamma: Array
    gas_constant: Array
    stoichiometric_ratio: Array
    heating_value: Array
    fuel_temperature: Array
    efficiency: Array
    friction: Array
    length: Array

    def k(self, mach: Array) -> Array:
        """Tt / T."""
        return 1 + (self.gamma - 1) / 2 * mach**2

    @property
    def fuel(self) -> Array:
        """f, the mass of fuel for a mass of air."""
        return self.phi * self.stoichiometric_ratio

    @property
    def heat(self) -> Array:
        """q in m Tt / Tt3 = 1 + q s, where s is the burnt fraction and m = 1 + f s."""
        cp = self.gamma * self.gas_constant / (self.gamma - 1)
        released = self.efficiency * np.minimum(self.phi, 1) * self.stoichiometric_ratio * self.heating_value / cp
        return (released + self.fuel * self.fuel_temperature) / self.total_temperature

    def force_ratio(self, exit_mach: Array) -> Array:
        """z = p4 A4 / (p3 A3), from continuity."""
        flux = (1 + self.fuel) * (1 + self.heat) * self.k(self.mach) / self.k(exit_mach)
        return np.sqrt(flux) * self.mach / exit_mach

    def exit_state(self, exit_mach: Array) -> dict[str, Array]:
        exponent = self.gamma / (self.gamma - 1)
        pressure = self.total_pressure / self.k(self.mach) ** exponent * self.force_ratio(exit_mach) / self.area_ratio
        total_pressure = pressure * self.k(exit_mach) ** exponent
        total_temperature = self.total_temperature * (1 + self.heat) / (1 + self.fuel)
        return {
            "recovery": total_pressure / self.total_pressure,
            "exit_total_pressure": total_pressure,
            "exit_pressure": pressure,
            "exit_total_temperature": np.where(np.isnan(exit_mach), np.nan, total_temperature),
            "exit_temperature": total_temperature / self.k(exit_mach),
            "exit_mach": exit_mach,
        }


def march(flow: Flow) -> tuple[Array, Array]:
    """Shapiro's duct: the exit Mach number, NaN if choked, and the x at which it chokes, NaN if not.

    dM²/M² = k / (1 - M²) [...] has a pole at M = 1, so we integrate u = (M² - 1)², which crosses zero there.
    """
    fuel, heat = flow.fuel, flow.heat

    def slope(x: float, u: Array) -> Array:
        squared = 1 + np.sqrt(np.maximum(u, 0))
        burnt, burning = 3 * x / (1 + 2 * x), 3 / (1 + 2 * x) ** 2
        area = 1 + (flow.area_ratio - 1) * x
        heating = burning * (heat / (1 + heat * burnt) + fuel / (1 + fuel * burnt))  # dTt/Tt + 2 dm/m
        drag = flow.gamma * squared * 4 * flow.friction * flow.length / np.sqrt(area)
        bracket = -2 * (flow.area_ratio - 1) / area + (1 + flow.gamma * squared) * heating + drag
        rate: Array = -2 * squared * (1 + (flow.gamma - 1) / 2 * squared) * bracket
        return rate

    u = (flow.mach**2 - 1) ** 2
    choked_at = np.full(len(u), np.nan)
    stations = np.linspace(0, 1, STEPS + 1) ** 2  # closer at the entry, where most of the heat goes in
    for x, h in zip(stations, np.diff(stations), strict=False):
        a = slope(x, u)
        b = slope(x + h / 2, u + h / 2 * a)
        c = slope(x + h / 2, u + h / 2 * b)
        after = u + h / 6 * (a + 2 * b + 2 * c + slope(x + h, u + h * c))
        sonic = after <= 0
        choked_at[sonic] = x + h * u[sonic] / (u[sonic] - after[sonic])
        u = np.where(sonic, np.nan, after)
    return np.sqrt(1 + np.sqrt(u)), choked_at


def solve_crocco(flow: Flow) -> Array:
    """The supersonic exit Mach number under Crocco's pressure-area law, NaN where there is none.

    Eliminating ε between z = AR^(1/(1-ε)) and momentum leaves one equation in M4, free of ε's pole at z = 1.
    """

    def excess(mach: Array) -> Array:
        z = flow.force_ratio(mach)
        log_slope = np.divide(np.log(z), z - 1, out=np.ones_like(z), where=z != 1)
        thrust = z * (1 + flow.gamma * mach**2) - (1 + flow.gamma * flow.mach**2)
        residual: Array = thrust * log_slope - np.log(flow.area_ratio)
        return residual

    low, high = np.ones_like(flow.mach), np.full_like(flow.mach, HIGHEST_MACH)
    solvable = (excess(low) < 0) & (excess(high) > 0)
    for _ in range(56):
        middle = np.sqrt(low * high)
        above = excess(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return np.where(solvable, low, np.nan)
