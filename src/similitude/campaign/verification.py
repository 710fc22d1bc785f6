"""Judge a frozen model on runs that it has not seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from similitude.arrays import Array, Indices, Mask
from similitude.campaign import accuracy, gaps
from similitude.campaign.accuracy import Tolerances, count_of, rms
from similitude.campaign.arguments import check_model
from similitude.campaign.blind_spots import blind_spots
from similitude.campaign.failures import nearest
from similitude.campaign.planning import SAME_SETTING
from similitude.campaign.space import Region, Space, encoded, points_of
from similitude.columns import Table, numbers
from similitude.errors import DataError, listed
from similitude.model import Model
from similitude.tolerance import Tolerance

FEWEST_SETTINGS = 3
CONFIDENCE = 0.9
WORST_CASE = 3.0  # the largest error in the region, in RMS errors
PEAK = 2.0  # or, if that is more, in standard deviations at the least certain point
MOST_ALLOWANCE = 2.0  # the model's word on where it is unsure may raise a bound by up to this factor
WILKS = 45  # this many runs all within a limit put 95 % of errors within it, with 90 % confidence, whatever their law
NEAR_REPEAT = 0.2  # of the usual distance from a point of the region to the nearest fitted run
BY_CHANCE = 1 / 3  # of a fair sample may be that near
SAME_READING = 1e-5  # relative: a copy that was saved to six figures, or converted between units, is still a copy

Verdict = Literal["pass", "fail", "too few runs"]


@dataclass(frozen=True)
class Finding:
    """One output on the verification runs. The errors are shares of the tolerance, so 1 just meets it."""

    output: str
    tolerance: Tolerance
    verdict: Verdict
    runs: int
    error: float  # over these runs
    lower: float  # the error over the region is above this, with 90 % confidence
    upper: float  # and below this; infinite with too few new settings
    inside: int  # the runs that fell within their 95 % interval

    def __str__(self) -> str:
        if not self.runs:
            return f"{self.output}: too few runs. None within the region has a result for it."
        if np.isinf(self.error):
            return (
                f"{self.output}: {self.verdict}. A reading is zero, where {self.tolerance.describe()} allows no error. "
                "Use '% of full scale', or empty the cell if its sensor was dead."
            )
        words = self.tolerance.describe
        bounds = f"between {words(self.lower)} and {words(self.upper)}"
        if np.isinf(self.upper):
            off = ", off any plateau" if self.runs >= FEWEST_SETTINGS else ""
            bounds = f"at least {words(self.lower)}; an upper bound takes {FEWEST_SETTINGS} new settings{off}"
        return (
            f"{self.output}: {self.verdict}. The error on {count_of(self.runs, 'run')} is {words(self.error)}, and the "
            f"tolerance is {self.tolerance}. Over the region it is likely {bounds}. "
            f"Within the 95 % interval: {self.inside} of {self.runs}."
        )


@dataclass(frozen=True)
class Verification:
    model: str  # its hash
    outputs: dict[str, Finding]  # those that have a tolerance
    repeats: tuple[int | str, ...]  # new measurements at fitted settings: they can fail a model, but not pass it
    uncovered: tuple[str, ...] = ()  # a sentence for each part of the region that the verdict says nothing of

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.outputs.values()}
        return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "too few runs"

    def __str__(self) -> str:
        headline = {"pass": "passes", "fail": "fails", "too few runs": "has too few runs to tell"}[self.verdict]
        lines = [f"Model {self.model[:12]} {headline}.", *map(str, self.outputs.values())]
        if self.repeats:
            rows = listed(self.repeats)
            lines.append(f"Repeats of settings that it was fitted to can fail it, but do not count to a pass: {rows}.")
        return "\n".join([*lines, *self.uncovered])


def verify(model: Model, runs: Table, tolerance: Tolerances, region: Table | None = None) -> Verification:
    """Pass, fail, or too few runs to tell. A run that the model was fitted to is refused.

    Args:
        runs: A fair sample of the region, such as `plan_verification` gives. Rows without results are passed over,
            and so are those outside the region.
        region: The points where accuracy matters, which set the full scale. The default is the family's ranges.
    """
    check_model(model)
    return verify_within(model, runs, tolerance, Region(points_of(model, region), 0.0, Space()))


def verify_within(model: Model, runs: Table, tolerance: Tolerances, region: Region) -> Verification:
    """As `verify`, within the limits too, and saying how much the failed runs took from the region."""
    tolerances = accuracy.by_output(tolerance, model.schema)
    table = model.schema.frame(runs, "runs")
    if len(table) and not set(tolerances) & set(table.columns):
        numbers(table, next(iter(tolerances)), "runs")  # raises, offering the nearest name
    table = table.iloc[np.flatnonzero(~np.isnan(_readings(model, table)).all(axis=1))]
    if not len(table):
        table = model.runs.iloc[:0]
    if (known := seen(model, table) & ~_all_on_plateaus(model, table)).any():
        raise DataError(
            f"Model {model.hash[:12]} was fitted to {known.sum()} of these {len(table)} runs, the first in row "
            f"{table.index[int(known.argmax())]}, so they cannot verify it. Give only runs that it has not seen."
        )
    x, points = model.schema.encode(table, "runs"), region.points
    within = region.holds(model, table)
    outside, table, x = table.index[~within], table[within], x[within]
    readings = _readings(model, table)
    fresh = _untried(model, x, area := encoded(model, points, "region's points"))
    predicted, everywhere = model.predict(table), model.predict(points)
    findings, uncovered = {}, blind_spots(model, x, area)
    if len(outside):
        uncovered.append(
            f"Runs outside the region say nothing of it, and are left out: {listed(outside)}. "
            "If accuracy matters there too, widen the ranges or the limits."
        )
    for name, allowed in tolerances.items():
        span = everywhere[kept := gaps.measurable(model, name, area)]
        rows = ~np.isnan(values := readings[:, model.outputs.index(name)])
        if not kept.all():
            uncovered.append(accuracy.leaves_out("The verdict", (~kept).mean(), f"the runs do not give {name}"))
        elif rows.any() and not rows.all():
            uncovered.append(f"{name} was not tested at the runs that lack it: {listed(table.index[~rows])}.")
        band, values = predicted[rows], values[rows]
        shares = accuracy.shares(allowed, band[name].to_numpy() - values, values, span[name])
        inside = int(((band[f"{name}_lower"] <= values) & (values <= band[f"{name}_upper"])).sum())
        allowance = _allowance(allowed, name, band[fresh[rows]], span)
        worth = accuracy.worth(model, name, accuracy.foretold(model, name, band[name], values)[fresh[rows]], span[name])
        verdict, error, lower, upper = _judge(allowed, shares, fresh[rows], x[rows], len(span), allowance, worth)
        findings[name] = Finding(name, allowed, verdict, len(values), error, lower, upper, inside)
    return Verification(model.hash, findings, tuple(table.index[~fresh]), (*uncovered, *region.caveats("The verdict")))


def seen(model: Model, runs: pd.DataFrame) -> Mask:
    """Which runs the model was fitted to: those with the setting of one of its runs, and the same readings."""
    return places_among(model, runs, model.runs) >= 0


def places_among(model: Model, runs: pd.DataFrame, others: pd.DataFrame) -> Indices:
    """For each run, the place of a row of `others` with its setting and readings, or -1 if there is none."""
    x, readings = encoded(model, runs, "runs"), _readings(model, runs)
    places = np.full(len(runs), -1)
    known = zip(encoded(model, others, "runs"), _readings(model, others), strict=True)
    for place, (setting, theirs) in enumerate(known):
        rows = np.flatnonzero(nearest(x, setting[None]) < SAME_SETTING)
        same = np.isclose(readings[rows], theirs, rtol=SAME_READING, atol=0)
        places[rows[same.any(axis=1) & (same | np.isnan(readings[rows] + theirs)).all(axis=1)]] = place
    return places


def _all_on_plateaus(model: Model, runs: pd.DataFrame) -> Mask:
    """Which runs have no reading off a plateau. A true repeat of such a run reads just what a copy of it does."""
    pairs = zip(model.outputs, _readings(model, runs).T, strict=True)
    return np.asarray(np.all([accuracy.on_plateau(model, name, y) | np.isnan(y) for name, y in pairs], axis=0))


def _untried(model: Model, x: Array, region: Array) -> Mask:
    """Which settings test prediction. No rig achieves a repeat exactly, but a fair sample has few runs that close."""
    gaps, usual = nearest(x, model.measured.x), nearest(region, model.measured.x)
    if (usual < SAME_SETTING).all():  # the rig has no other settings, so repeats are a fair sample of it
        return np.ones(len(x), dtype=bool)
    close = gaps < NEAR_REPEAT * np.median(usual)
    untried: Mask = (gaps >= SAME_SETTING) & (~close | (close.sum() <= BY_CHANCE * len(x)))
    return untried


def _readings(model: Model, runs: pd.DataFrame) -> Array:
    """(n, outputs) NaN where a run lacks an output."""
    absent = np.full(len(runs), np.nan)
    return np.column_stack([numbers(runs, name, "runs") if name in runs.columns else absent for name in model.outputs])


def _allowance(tolerance: Tolerance, name: str, checked: pd.DataFrame, region: pd.DataFrame) -> float:
    """A factor on the upper bound, since a few runs may all fall where the model is surer than it is elsewhere."""
    here, everywhere = (
        accuracy.shares(tolerance, accuracy.deviation(band, f"{name}_lower", f"{name}_upper"), band[name], region[name])
        for band in (checked, region)
    )
    if not 0 < rms(here) < np.inf:
        return 1.0
    wider = rms(everywhere) if tolerance.statistic == "rms" else PEAK * everywhere.max() / WORST_CASE
    return float(np.clip(wider / rms(here), 1, MOST_ALLOWANCE))


def _judge(
    tolerance: Tolerance, shares: Array, fresh: Mask, x: Array, points: int, allowance: float, worth: float
) -> tuple[Verdict, float, float, float]:
    """The verdict, the error on these runs, and the bounds on the error over the region."""
    if not len(shares):
        return "too few runs", np.nan, 0.0, np.inf
    settings = round(worth * _count_settings(x[fresh]))
    upper = np.inf
    if settings >= min(FEWEST_SETTINGS, points):
        upper = allowance * max(rms(shares[fresh]), rms(shares)) * _factor(shares[fresh], settings, CONFIDENCE)
        upper /= worth**0.5
    if tolerance.statistic == "rms":
        error = rms(shares)
        lower = error * _factor(shares, len(shares), 1 - CONFIDENCE)
    else:
        error = lower = float(shares.max())
        upper = error if settings >= WILKS else max(error, WORST_CASE * upper)
    return "fail" if lower > 1 else "pass" if upper <= 1 else "too few runs", error, lower, upper


def _count_settings(x: Array) -> int:
    return len(np.unique((x / SAME_SETTING).round(), axis=0))


def _factor(shares: Array, count: int, confidence: float) -> float:
    """A few large errors among small ones say less than their number suggests: Satterthwaite's ν = 2 n m₂² / var e²."""
    squares = np.minimum(shares, 1e50) ** 2
    freedom = min(count, 2 * len(squares) * squares.mean() ** 2 / squares.var()) if squares.var() > 0 else count
    return float(accuracy.confidence_factor(freedom, confidence))
