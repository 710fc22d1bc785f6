"""Where an output does not come, though the runs there work: a probe that saturates, or a shock that is not there.

Such gaps lie together in space. Those of a dead sensor lie anywhere, or together in time, and mark no area.
"""

import numpy as np

from similitude.arrays import Array, Mask
from similitude.campaign import failures
from similitude.campaign.space import for_distances
from similitude.model import Model

LIKELY, EVIDENT = 1.0, 2.0  # standard errors of `_togetherness`: enough to steer a plan, and to give up on an area
HOPELESS = 0.8  # no run goes where an output is given up on, so the doubtful edge of the area must stay


def risk(model: Model, output: str, x: Array) -> Array:
    """(m,) the chance that a run at each of these encoded settings lacks the output."""
    lacking = _lacking(model, output)
    mended = _spells(lacking) < 2 and not lacking[-1:].any()
    return np.zeros(len(x)) if mended or _togetherness(model, lacking) < LIKELY else _risk(model, lacking, x)


def measurable(model: Model, output: str, x: Array) -> Mask:
    """Which points of a region stay in it for this output. The others are written off as failing ones are."""
    lacking = _lacking(model, output)
    if _spells(lacking) < 2 or _togetherness(model, lacking) < EVIDENT:
        return np.ones(len(x), dtype=bool)
    chance = _risk(model, lacking, x)
    lost = failures.written_off(chance, int(lacking.sum())) & (chance > HOPELESS)
    return ~lost | lost.all()


def _lacking(model: Model, output: str) -> Mask:
    """(n,) in the order of the runs."""
    lacking: Mask = np.isnan(model.measured.y[:, model.outputs.index(output)])
    return lacking


def _spells(lacking: Mask) -> int:
    """How many times the output went missing, for one run or for several in a row."""
    return int((np.diff(lacking.astype(int), prepend=0) > 0).sum())


def _togetherness(model: Model, lacking: Mask) -> float:
    """The correlation between a run's lacking the output and its neighbours' doing so, in standard errors."""
    if lacking.sum() < 2 or lacking.all():
        return 0.0
    around = failures.among_neighbours(for_distances(model, model.measured.x), lacking)
    return float(np.corrcoef(lacking, around)[0, 1] * np.sqrt(len(lacking))) if np.ptp(around) > 1e-9 else 0.0


def _risk(model: Model, lacking: Mask, x: Array) -> Array:
    runs = for_distances(model, model.measured.x)
    return failures.risk(for_distances(model, x), runs[lacking], runs[~lacking], len(model.inputs))
