"""The scales on which Eq. 7 is tried. They bring a process of any size or sign within reach of small coefficients."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from similitude.arrays import Array
from similitude.methods.interface import Runs
from similitude.methods.staged.amendment import Amendment, Scale
from similitude.methods.staged.base_model import BaseModel
from similitude.methods.staged.options import Options

FAR = 2.0  # a ratio of sizes, or an offset in spreads, beyond which the runs get a scale of their own
COST = 3.0  # in log evidence, of each number that a scale takes from the runs


def starts(base: BaseModel, runs: Runs, options: Options) -> Iterator[tuple[Amendment, float]]:
    """Each amendment to try, with the handicap that it carries in log evidence."""
    positive = options.logarithms and base.lowest > 0 and (runs.y > 0).all()
    skewed = 2 * sum(committee.logarithmic for committee in base.committees) > len(base.committees)
    for logarithmic in (False, True) if positive else (False,):
        scale = _base_scale(base, logarithmic)
        start, handicap = Amendment(base, scale, scale), float(scale.logarithmic != skewed)
        yield start, handicap
        if len(runs.y):
            for new, taken in _resized(scale, start.value(runs.x, start.identity), runs.y):
                yield replace(start, new=new), handicap + COST * taken


def _base_scale(base: BaseModel, logarithmic: bool) -> Scale:
    unscaled = Amendment(base, Scale(0, 1, logarithmic), Scale(0, 1, logarithmic))
    curves = unscaled.curves(base.sample_x, unscaled.identity)
    centre = float((curves @ base.shares).mean())
    spread = float(curves.std(axis=0) @ base.shares)
    if spread <= 1e-9 * abs(centre):  # flat curves
        spread = float(curves.std()) + 0.1 * (1 if logarithmic else abs(centre) or 1)
    return Scale(centre, spread, logarithmic)


def _resized(old: Scale, expected: Array, y: Array) -> Iterator[tuple[Scale, float]]:
    """Scales that match the runs to the base by an offset, a ratio, or both, where these are large."""
    found = old.apply(y)

    def matched(gain: float) -> Scale:
        centre = old.centre + old.spread * float((found - gain * expected).mean())
        return Scale(centre, old.spread * gain, old.logarithmic)

    if (offset := abs(float((found - expected).mean()))) > FAR:
        # One run fits an offset as well as a ratio, so the prior decides: a density of 1 / size for each.
        yield matched(1), 1 + (len(y) == 1 and not old.logarithmic) * np.log(offset) / COST
    if not old.logarithmic and (plain := old.invert(expected)).any() and y.any():
        ratio = float(np.copysign(np.linalg.norm(y) / np.linalg.norm(plain), y @ plain))
        if not 1 / FAR < ratio < FAR:
            yield Scale(old.centre * ratio, old.spread * ratio), 1
    if len(y) > 2 and min(expected.std(), found.std()) > 1e-9:
        gain = float(np.copysign(found.std() / expected.std(), np.cov(found, expected)[0, 1]))
        if not 1 / FAR < gain < FAR:
            yield matched(gain), 2
