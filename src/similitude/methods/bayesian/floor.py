"""An output that has only ever had one sign keeps it."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from similitude.arrays import Array, Mask

CLEAR = 8.0  # sd from zero, beyond which the cut changes nothing in double precision
FARTHEST = 1e4  # sd past zero, beyond which rounding would hide what is left
SHARP = 0.03  # the share of the sd that is cut, where the output is known to reach zero


class Floor(NamedTuple):
    """Cuts a normal distribution at zero, so that the less is known of a small value, the farther it is held off."""

    sign: float  # of the output, or 0 for no floor
    usual: float  # sd of a prediction
    reached: bool  # whether a reading of zero has been seen

    def bears_on(self, middle: Array) -> Mask:
        return (self.sign * middle < CLEAR * self.usual) & bool(self.sign)

    def median(self, middle: Array, sd: Array) -> Array:
        return self._beyond(middle, self._lifting(sd) * (SHARP if self.reached else 1), 0.5)

    def ends(self, middle: Array, half: Array, level: float) -> tuple[Array, Array]:
        """The nearer and the farther end of the interval `middle` ± `half`."""
        tail = (1 - level) / 2
        sd = half / -ndtri(tail)
        far = self._beyond(middle, sd, tail)
        if self.reached:
            return self.sign * np.maximum(self.sign * middle - half, 0), far
        lifting = self._lifting(sd)
        return self._beyond(middle - self.sign * half * (1 - lifting / sd), lifting, 1 - tail), far

    def _lifting(self, sd: Array) -> Array:
        """The part of the sd that holds a value off zero. Sheer ignorance must not lift a lower bound."""
        return np.asarray(self.usual * np.maximum(np.tanh(sd / self.usual), 1e-9))

    def _beyond(self, middle: Array, sd: Array, chance: float) -> Array:
        """The value that the cut distribution passes, going away from zero, with this chance."""
        z = np.maximum(self.sign * middle / sd, -FARTHEST)
        return np.asarray(self.sign * sd * (z - ndtri_exp(log_ndtr(z) + np.log(chance))))
