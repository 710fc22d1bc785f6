"""The staged method's options, among them those that follow the paper's letter."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from similitude.errors import SettingError, did_you_mean

_COUNTS = {"networks": (2, 200), "units": (1, 50), "pairs": (3, 10**6), "regions": (1, 200), "seed": (0, 2**32 - 1)}
_SWITCHES = ("pairs_in_total", "shift_configuration", "logarithms", "lean", "tilt")
_CHOICES = {"cluster": ("base", "existing"), "fusion": ("query", "global")}


@dataclass(frozen=True)
class Options:
    networks: int = 20  # K in Eq. 4
    units: int = 10  # tanh units in each network
    pairs: int | None = None  # rows drawn from each process for the base model; None for all
    pairs_in_total: bool = False  # whether `pairs` is shared between the processes
    seed: int = 0
    cluster: str = "base"  # whose points Eq. 5 clusters: the base model's, or the "existing" processes'
    shift_configuration: bool = False  # whether C1 and B1 act on the configuration too
    regions: int = 24  # N
    shrinkage: float | None = None  # of the regions towards the overall fit; None lets cross-validation pick
    fusion: str = "query"  # Eq. 12 at each "query" point, or once for a "global" G
    logarithms: bool = True  # whether an output or a skewed input may be taken on a logarithmic scale
    lean: bool = True  # whether the runs may reweigh the existing processes
    tilt: bool = True  # whether Eq. 7 gains a term that is linear in the inputs

    def __post_init__(self) -> None:
        for name, (low, high) in _COUNTS.items():
            value = getattr(self, name)
            if name == "pairs" and value is None:
                continue
            if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
                raise self._refusal(name, f"Give a whole number from {low} to {high:,}.")
            object.__setattr__(self, name, int(value))
        for name in _SWITCHES:
            if not isinstance(getattr(self, name), bool):
                raise self._refusal(name, "Give true or false.")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise self._refusal(name, did_you_mean(getattr(self, name), choices))
        if self.pairs_in_total and self.pairs is None:
            raise self._refusal("pairs_in_total", "Give their number as the option 'pairs'.")
        if (amount := self.shrinkage) is not None:
            if isinstance(amount, bool) or not isinstance(amount, Real) or not 0 <= float(amount) < math.inf:
                raise self._refusal("shrinkage", "Give a finite number that is not negative, or leave it out.")
            object.__setattr__(self, "shrinkage", float(amount))

    def _refusal(self, name: str, remedy: str) -> SettingError:
        return SettingError(f"The staged method's option {name!r} is {getattr(self, name)!r}. {remedy}")
