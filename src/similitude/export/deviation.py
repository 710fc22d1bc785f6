"""How far an export is from its model."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array
from similitude.export.domain import Domain, shares

CHECKS = 4000


@dataclass(frozen=True)
class Deviation:
    """Of one output's value and bounds, on points that the export was not fitted to."""

    output: str
    unit: str
    largest: float  # as a share of the width of the model's interval at the same point
    rms: float  # likewise
    in_units: float  # the largest deviation of the value, in the output's unit


def fresh_points(domain: Domain, random: np.random.Generator) -> Array:
    return domain.draw(CHECKS, random)


def measure(domain: Domain, exported: Array, bands: Array) -> list[Deviation]:
    """Both arrays are (outputs, 3, n)."""
    gaps = np.abs(exported - bands)[:, 0].max(axis=1)
    return [
        Deviation(output.name, output.unit, float(share.max()), float(np.sqrt(np.mean(share**2))), float(gap))
        for output, share, gap in zip(domain.model.schema.outputs, shares(exported, bands), gaps, strict=True)
    ]
