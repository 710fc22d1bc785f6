"""The local regions of §3.4, and each point's membership in them, Eq. 12."""

from dataclasses import dataclass, replace

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.staged.clustering import squared_distances

WIDTHS = (0.07, 0.15, 0.3, 0.7)  # of the membership, in the unit box


@dataclass(frozen=True, eq=False)
class Regions:
    """Boxes of equal volume that fill the input space."""

    low: Array  # (N, d)
    high: Array  # (N, d)
    importance: Array  # (d,) from 0 to 1: how much a step in each input counts in a distance
    width: float = WIDTHS[-1]

    @classmethod
    def dividing(cls, low: Array, high: Array, importance: Array, count: int) -> "Regions":
        boxes = np.array(_divide(low, high, importance, count))
        return cls(boxes[:, 0].copy(), boxes[:, 1].copy(), importance)

    @property
    def centres(self) -> Array:
        return (self.low + self.high) / 2

    def holding(self, x: Array) -> Indices:
        """(m,) the region that each point lies in, or the nearest."""
        gaps = [(np.clip(x, low, high) - x) ** 2 for low, high in zip(self.low, self.high, strict=True)]
        nearest: Indices = np.sum(gaps, axis=2).round(12).argmin(axis=0)
        return nearest

    def membership(self, x: Array) -> Array:
        """(m, N) Gaussian in the distance to each centre, and summing to 1."""
        logs = squared_distances(x * self.importance, self.centres * self.importance) / (-2 * self.width**2)
        weights: Array = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def at_each_width(self) -> list["Regions"]:
        """Leaving out memberships so narrow that the fused coefficients would jump between regions."""
        side = float(np.median(((self.high - self.low) * self.importance).max(axis=1)))
        return [replace(self, width=width) for width in sorted({max(width, side / 2) for width in WIDTHS})]


def _divide(low: Array, high: Array, importance: Array, count: int) -> list[tuple[Array, Array]]:
    """Cut across the side that matters most, into three if the count allows and else into two."""
    if count == 1:
        return [(low, high)]
    axis = np.arange(len(low)) == ((high - low) * importance).round(6).argmax()
    parts = [count // 3] * 3 if count % 3 == 0 else [count // 2, count - count // 2]
    cuts = [low + (high - low) * done / count for done in np.cumsum([0, *parts])]
    return [
        box
        for part, start, end in zip(parts, cuts, cuts[1:], strict=False)
        for box in _divide(np.where(axis, start, low), np.where(axis, end, high), importance, part)
    ]
