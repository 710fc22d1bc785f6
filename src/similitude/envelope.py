"""The part of the input space that data covers."""

from dataclasses import dataclass, replace

import numpy as np

from similitude.arrays import Array, Mask

MARGIN = 0.02  # of the covered range, on each side, or less where the points crowd


@dataclass(frozen=True, eq=False)
class Envelope:
    """A box around the points, cut by an ellipsoid that catches combinations which they never visit."""

    low: Array  # (d,)
    high: Array  # (d,)
    centre: Array  # (d,)
    whitening: Array  # (d, d) takes the ellipsoid to the unit ball

    @classmethod
    def around(cls, x: Array) -> "Envelope":
        """`x` (n, d) may have gaps. Points with gaps count for the box alone."""
        low, high = box(x)
        low, high = np.where(low <= high, low, 0.5), np.where(low <= high, high, 0.5)
        slack = MARGIN * (high - low) + 1e-9
        below, above = np.minimum(slack, 4 * MARGIN * _to_quartiles(x) + 1e-9)
        lowest, highest = low - below, high + above
        count, width = x.shape
        if count < 10 * width or np.isnan(x).any():
            return cls(lowest, highest, np.zeros(width), np.zeros((width, width)))
        centre = x.mean(axis=0)
        variances, axes = np.linalg.eigh((x - centre).T @ (x - centre) / count + np.diag(slack**2))
        whitening = axes / np.sqrt(np.maximum(variances, 1e-18))
        # Twice the data's largest squared distance leaves room for the corners of a box that is filled at random.
        reach = max(2 * (((x - centre) @ whitening) ** 2).sum(axis=1).max(), 3.5 * width)
        return cls(lowest, highest, centre, whitening / np.sqrt(reach))

    def within(self, boxes: Array) -> "Envelope":
        """Cut down to what all of `boxes` (k, 2, d) hold, with a margin. An empty box cuts nothing."""
        low, high = boxes.swapaxes(0, 1)
        slack = np.where(low <= high, MARGIN * (high - low) + 1e-9, np.nan)
        lowest, highest = np.fmax.reduce(low - slack), np.fmin.reduce(high + slack)
        return replace(self, low=np.fmax(self.low, lowest), high=np.fmin(self.high, highest))

    def emptied(self) -> "Envelope":
        return replace(self, low=self.high, high=self.low)

    def excludes(self, x: Array) -> Mask:
        whitened = (x - self.centre) @ self.whitening
        outside: Mask = ((x < self.low) | (x > self.high)).any(axis=1) | (np.einsum("md,md->m", whitened, whitened) > 1)
        return outside


def box(x: Array) -> Array:
    """(2, d) the lowest and highest of each column, and the wrong way round for one without values."""
    return np.array([np.fmin.reduce(x, axis=0, initial=np.inf), np.fmax.reduce(x, axis=0, initial=-np.inf)])


def _to_quartiles(x: Array) -> Array:
    """(2, d) from each end of an input's values to their quartile. An input that spans decades is dense at one end."""
    gaps = np.zeros((2, x.shape[1]))
    for k, column in enumerate(x.T):
        if len(values := np.unique(column[~np.isnan(column)].round(12))):
            quarter = (len(values) + 2) // 4
            gaps[:, k] = values[quarter] - values[0], values[-1] - values[-1 - quarter]
    return gaps
