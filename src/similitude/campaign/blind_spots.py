"""The values of each input that a set of runs did not test."""

import numpy as np

from similitude.arrays import Array
from similitude.errors import listed
from similitude.model import Model

NARROW = 1 / 3  # of the region's range; six runs drawn at random span less once in 56 times


def blind_spots(model: Model, runs: Array, region: Array) -> list[str]:
    """A sentence for each input that the runs hardly varied, as is usual for one that cannot be set.

    The runs and the region's points are encoded.
    """
    if not len(runs):
        return []
    met, wanted = model.schema.decode(runs), model.schema.decode(region)
    found = []
    for variable in model.schema.inputs:
        name, unit = variable.name, variable.unit
        if variable.levels:
            if absent := np.setdiff1d(wanted[name], met[name]).tolist():
                found.append(f"The verdict does not cover {name} = {listed(absent)}, which none of these runs has.")
        elif np.ptp(met[name].clip(wanted[name].min(), wanted[name].max())) < NARROW * np.ptp(wanted[name]):
            found.append(
                f"The verdict covers {name} only at {_span(met[name], variable.span, unit)}, where these runs were "
                f"made, and not the region's {_span(wanted[name], variable.span, unit)}."
            )
    return found


def _span(values: Array, scale: float, unit: str) -> str:
    """To about a thousandth of `scale`, since a region's points only come near its ends."""
    digits = 2 - int(np.floor(np.log10(scale)))
    ends = dict.fromkeys(f"{round(float(end), digits) + 0.0:.10g}" for end in (values.min(), values.max()))
    return f"{' to '.join(ends)} {unit}".strip()
