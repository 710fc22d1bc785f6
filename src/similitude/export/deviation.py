"""How far an export is from its model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array
from similitude.export.domain import Domain

SPREAD = 6000  # points all over the ranges
HUNT = 800  # then, in each round, this many close to the worst so far
LEADS = (400, 200, 60, 20, 5)  # how many of the worst each round follows: a narrow peak shows only its foot at first
CHECKS = SPREAD + HUNT * len(LEADS)


@dataclass(frozen=True)
class Deviation:
    """Of one output's value and bounds, on points that the export was not fitted to."""

    output: str
    unit: str
    largest: float  # as a share of the width of the model's interval at the same point
    rms: float  # likewise, over the points that are spread out
    in_units: float  # the largest deviation of the value, in the output's unit


@dataclass(frozen=True, eq=False)
class Trial:
    points: Array  # (n, inputs)
    bands: Array  # (outputs, 3, n) the model's, before clipping
    deviations: list[Deviation]


def try_out(domain: Domain, export: Callable[[Array], Array], random: np.random.Generator) -> Trial:
    """Compare an export with its model at fresh points, some of which hunt for the worst place."""
    points = domain.draw(SPREAD, random)
    bands, exported = domain.bands(points), export(points)
    for count in LEADS:
        worst = np.argsort(-domain.shares(exported, bands).max(axis=0))[:count]
        more = domain.near(points[worst], domain.draw(HUNT, random), random)
        points = np.concatenate([points, more])
        bands, exported = np.dstack([bands, domain.bands(more)]), np.dstack([exported, export(more)])
    shares, gaps = domain.shares(exported, bands), np.abs(exported - domain.clipped(bands))[:, 0].max(axis=1)
    deviations = [
        Deviation(
            output.name, output.unit, float(share.max()), float(np.sqrt(np.mean(share[:SPREAD] ** 2))), float(gap)
        )
        for output, share, gap in zip(domain.model.schema.outputs, shares, gaps, strict=True)
    ]
    return Trial(points, bands, deviations)
