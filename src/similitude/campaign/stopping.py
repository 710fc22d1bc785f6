"""Whether a model meets its tolerance, and about how many more runs it needs if not.

Error means the gap between a prediction and a fresh measurement, over the region: what `verify` will see.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Mask
from similitude.campaign import accuracy, gaps
from similitude.campaign.accuracy import NO_ERROR, Tolerances, count_of, rms
from similitude.campaign.arguments import check_model
from similitude.campaign.failures import nearest
from similitude.campaign.space import encoded, points_of
from similitude.columns import Table
from similitude.errors import listed
from similitude.model import Model
from similitude.tolerance import Tolerance

FEWEST_RUNS = 4
TRUST = 3  # the model's own intervals count as this many runs, against the evidence of leaving runs out
CONFIDENCE = 0.9
WORST_CASE = 2.5  # the largest error, in standard deviations at the least certain point
UNSEEN = 1.5  # on the error that is not noise, for features that lie between the runs; set on simulated campaigns
CLIPPED_SURPRISE = 4.0  # standard deviations: the most that a miss of a clipped interval counts for
CONTRADICTED = 8.0  # standard deviations: on the benchmark's families, only a slip was missed by as many
REPEAT = 0.01  # of the ranges: a sound run this close to a suspect one shows that it was a slip
MOSTLY = 0.6  # noise is blamed once it is this share of the error
FAST, USUAL, SLOW = 3.5, 1.2, 0.45  # the error falls as the number of runs to about these powers
FARTHEST_FORECAST = 500  # runs

State = Literal["done", "more runs", "too few runs", "check suspects", "too noisy"]


@dataclass(frozen=True)
class Standing:
    """One output against its tolerance. The errors are shares of the tolerance, so 1 just meets it."""

    output: str
    tolerance: Tolerance
    state: State
    runs: int
    estimate: float  # the likely error over the region
    bound: float  # the error is unlikely to be above this
    noise: float  # the part that comes from the scatter of measurements, which no run removes
    more_runs: tuple[int, int | None]  # at least and at most, roughly; None if there is no end in sight
    likely_runs: int | None = None  # within `more_runs`; None if there is no telling
    crosses_zero: bool = False  # or comes close enough to it to swell a share of the reading
    unmeasured: float = 0.0  # the share of the region that is left out, since runs there do not give this output
    contradicted: int | str | None = None  # a run that the model learns from, though the others rule its reading out
    suspects: tuple[int | str, ...] = ()  # the runs that it discounts, unless a sound repeat has settled them

    @property
    def unbounded(self) -> bool:
        """Whether the error is a share of a reading of exactly zero, so that no forecast of runs means anything."""
        return self.state in ("more runs", "too noisy") and self.crosses_zero and self.estimate == np.inf

    def __str__(self) -> str:
        if self.unbounded:
            return f"{self.output}: the error has no bound. Its readings reach zero, {NO_ERROR}"
        words = self.tolerance.describe
        error = f"the error is about {words(self.estimate)} and unlikely to be above {words(self.bound)}"
        against, more = f"{error}; the tolerance is {self.tolerance}", _more(self.more_runs, self.likely_runs)
        text = {
            "done": f"{against}. That is met.",
            "more runs": f"{against}. It needs {more}.",
            "too few runs": f"too few runs ({self.runs}) to judge the error. It needs {more}.",
            "check suspects": f"{against}. That is met only if its suspect runs are wrong: {listed(self.suspects)}.",
            "too noisy": f"{against}. Scatter alone, about {words(self.noise)}, puts that out of reach.",
        }[self.state]
        hint = f" Its readings pass near zero, {NO_ERROR}"
        if self.unmeasured:
            text += " " + accuracy.leaves_out("This", self.unmeasured, f"the runs do not give {self.output}")
        if self.contradicted is not None:
            text += (
                f" The other runs contradict the reading in {_row(self.contradicted)}, and these figures include it."
            )
        return f"{self.output}: {text}{hint if self.crosses_zero and self.state != 'done' else ''}"


@dataclass(frozen=True)
class Advice:
    """Whether to stop. As text, it says what to do next."""

    outputs: dict[str, Standing]  # those that have a tolerance

    @property
    def done(self) -> bool:
        return all(standing.state == "done" for standing in self.outputs.values())

    @property
    def more_runs(self) -> tuple[int, int | None]:
        """At least and at most, roughly, for the outputs that more runs can help."""
        needs = [each.more_runs for each in self.outputs.values() if each.state != "too noisy"]
        lows, highs = [low for low, _ in needs], [high for _, high in needs if high is not None]
        return max(lows, default=0), max(highs) if needs and len(highs) == len(needs) else None

    @property
    def likely_runs(self) -> int | None:
        counts = [each.likely_runs for each in self.outputs.values() if each.state != "too noisy"]
        return None if None in counts else max((count or 0 for count in counts), default=None)

    def __str__(self) -> str:
        if self.done:
            return "Stop: the tolerance is met. Freeze the model, and verify it on runs that it has not seen."
        if hopeless := [name for name, standing in self.outputs.items() if standing.unbounded]:
            return f"Change the tolerance of {listed(hopeless, 5)}. The readings reach zero, {NO_ERROR}"
        if odd := [f"{k} in {_row(s.contradicted)}" for k, s in self.outputs.items() if s.contradicted is not None]:
            return f"Before planning more, check {listed(odd, 5)}. Correct, exclude or repeat each, and fit again."
        sentences = []
        if self._in("more runs") or self._in("too few runs"):
            sentences.append(f"Go on: the tolerance needs {_more(self.more_runs, self.likely_runs)}.")
        if self._in("more runs") and self.likely_runs is None and not self._in("too few runs"):
            sentences.append("Measuring one setting three times would show whether scatter is in the way.")
        if names := self._in("check suspects"):
            sentences.append(f"Check the suspect runs of {names}: correct, exclude or repeat them.")
        if names := self._in("too noisy"):
            sentences.append(
                f"More runs are unlikely to bring {names} within tolerance, because the measurements scatter by more. "
                "Widen the tolerance, measure more precisely, or look for a faulty run."
            )
        return " ".join(sentences)

    def _in(self, state: State) -> str:
        return listed((name for name, standing in self.outputs.items() if standing.state == state), 5)


def advise(model: Model, tolerance: Tolerances, region: Table | None = None) -> Advice:
    """Judge the model against its tolerance over the points of `region`, by default the family's ranges."""
    check_model(model)
    tolerances = accuracy.by_output(tolerance, model.schema)
    points = points_of(model, region)
    measured, curve = model.predict(points), model.predict(points, noise=False)
    x, standings = encoded(model, points, "region's points"), {}
    for name, allowed in tolerances.items():
        kept = gaps.measurable(model, name, x)
        standing = _standing(model, name, allowed, measured[kept], curve[kept])
        standings[name] = replace(standing, unmeasured=float((~kept).mean()))
    return Advice(standings)


def _standing(model: Model, name: str, tolerance: Tolerance, measured: pd.DataFrame, curve: pd.DataFrame) -> Standing:
    values, left_out = measured[name].to_numpy(), model.leave_one_out(name)
    sound = ~left_out["suspect"].to_numpy(dtype=bool)
    missed = accuracy.shares(tolerance, left_out["predicted"] - left_out["measured"], left_out["measured"], values)
    flat = accuracy.foretold(model, name, left_out["predicted"], left_out["measured"])
    measured_runs = model.runs[model.runs[name].notna()]
    x = encoded(model, measured_runs, "runs")
    unsettled = ~sound & (nearest(x, x[sound]) > REPEAT)
    judged, fitted = left_out[sound & ~flat], model.predict(measured_runs[sound & ~flat])
    # A run that has already widened the model's own interval must not widen it again.
    widening = _widening(_surprises(judged, accuracy.deviation(fitted, f"{name}_lower", f"{name}_upper")))
    total, unknown = (
        widening * accuracy.deviation(band, f"{name}_lower", f"{name}_upper") for band in (measured, curve)
    )
    runs, proven = _repeats(model, name, tolerance, sound, values)
    runs = round(runs * (worth := accuracy.worth(model, name, flat[sound], values)))
    fewest = min(max(FEWEST_RUNS, len(model.inputs) + 1), len(values))
    noise = max(proven, _summary(tolerance, tolerance.shares(np.sqrt(np.maximum(total**2 - unknown**2, 0)), values)))
    # Each of the two catches what the other misses: places with no run, and intervals that are too narrow.
    doubt = tolerance.shares(total, values)
    expected, achieved = _summary(tolerance, doubt), _achieved(tolerance, missed[sound])
    estimate = float(np.nanmax([expected, achieved / (worth**0.5 or 1), noise]))
    excess = UNSEEN * np.sqrt(estimate**2 - noise**2) if np.isfinite(estimate) else np.inf
    bound = float(np.hypot(noise, excess) * _margin(runs))
    state: State = "more runs"
    # The model's word on noise must clear its own sampling error, and a widening may be for misfit instead.
    if proven > 1 or (noise / widening > max(_margin(runs), MOSTLY * estimate) and runs >= 2 * fewest):
        state = "too noisy"
    elif runs < fewest:
        state = "too few runs"
    elif bound <= 1:
        doubted = missed[sound | unsettled]
        state = "check suspects" if (rms(doubted) if tolerance.statistic == "rms" else doubted.max()) > 1 else "done"
    odd = _contradicted(judged) if state in ("more runs", "too noisy") else None
    if odd is not None and proven <= 1:  # one slip passes for scatter
        state = "more runs"
    more, likely = ((0, 0), 0) if state in ("done", "check suspects") else _forecast(noise, excess, runs, fewest)
    crosses = tolerance.basis == "reading" and (estimate == np.inf or _nears_zero(values, doubt))
    standing = Standing(name, tolerance, state, len(left_out), estimate, bound, noise, more, likely, crosses)
    return replace(standing, contradicted=odd, suspects=tuple(left_out.index[unsettled]))


def _row(label: int | str) -> str:
    return label if isinstance(label, str) else f"row {label}"


def _nears_zero(values: Array, shares: Array) -> bool:
    """An output may span decades and be none the worse, so the small readings must also carry the error."""
    small = np.abs(values) <= 0.02 * np.abs(values).max()
    return bool(values.min() <= 0 <= values.max() or rms(shares[small]) > 10 * rms(shares[~small]))


def _surprises(left_out: pd.DataFrame, least: Array | float = 0.0) -> "pd.Series[float]":
    """By run, its miss in standard deviations, which are taken to be at `least` so large."""
    errors = (left_out["predicted"] - left_out["measured"]).to_numpy()
    deviations = np.maximum(accuracy.deviation(left_out, "lower", "upper"), least)
    # An interval that a plateau cuts short may have no width left, and a miss of it would widen the rest without end.
    room = np.minimum(left_out["upper"] - left_out["predicted"], left_out["predicted"] - left_out["lower"])
    clipped = room <= 1e-8 * left_out["measured"].abs().max()
    deviations = np.maximum(deviations, np.where(clipped, np.abs(errors) / CLIPPED_SURPRISE, 0))
    wide = deviations > 0
    return pd.Series(np.abs(errors[wide]) / deviations[wide], left_out.index[wide])


def _contradicted(left_out: pd.DataFrame) -> int | str | None:
    """A slip too small for the method to set aside can still spoil the fit. It also makes its neighbours look odd."""
    surprises = _surprises(left_out)
    return cast("int | str", surprises.idxmax()) if surprises.max() > CONTRADICTED else None


def _widening(surprises: "pd.Series[float]") -> float:
    """How much wider the intervals had to be, for the runs that were left out. A lucky few do not narrow them."""
    return max(1.0, float(np.sqrt((TRUST + (surprises**2).sum()) / (TRUST + len(surprises)))))


def _repeats(model: Model, name: str, tolerance: Tolerance, sound: Mask, span: Array) -> tuple[int, float]:
    """The number of distinct settings, and the least scatter that their repeats prove, whatever the model believes."""
    rows = np.flatnonzero(~np.isnan(model.measured.y[:, model.outputs.index(name)]))[sound]
    settings, group = np.unique(model.measured.x[rows].round(3), axis=0, return_inverse=True)
    if (freedom := len(rows) - len(settings)) < 2:
        return len(settings), 0.0
    readings, group = model.runs[name].to_numpy()[rows], group.ravel()
    means = (np.bincount(group, readings) / np.bincount(group))[group]
    pure = np.sqrt((accuracy.shares(tolerance, readings - means, means, span) ** 2).sum() / freedom)
    return len(settings), _summary(tolerance, np.array([pure * accuracy.confidence_factor(freedom, 1 - CONFIDENCE)]))


def _summary(tolerance: Tolerance, deviations: Array) -> float:
    return rms(deviations) if tolerance.statistic == "rms" else WORST_CASE * float(deviations.max())


def _achieved(tolerance: Tolerance, missed: Array) -> float:
    if tolerance.statistic == "rms":
        return rms(missed)
    return max(WORST_CASE * rms(missed), float(missed.max(initial=0)))


def _margin(runs: ArrayLike) -> Any:
    return accuracy.confidence_factor(np.maximum(runs, 1), CONFIDENCE)


def _forecast(noise: float, excess: float, runs: int, fewest: int) -> tuple[tuple[int, int | None], int | None]:
    """The range of further runs, and the likely number.

    The error that runs can remove falls as a power of their number. At best, what now looks like noise does too.
    """
    if runs < fewest:  # the error is still that of a guess, and says little of what the first runs will leave
        return (fewest - runs, None), None
    totals = np.arange(runs + 1, runs + FARTHEST_FORECAST)
    growth = (totals + 1) / (runs + 1)
    errors = np.hypot(noise, excess) * growth**-FAST, *(np.hypot(noise, excess * growth**-r) for r in (USUAL, SLOW))
    enough = (totals[_margin(totals) * error <= 1] - runs for error in errors)
    low, likely, high = (int(counts[0]) if len(counts) else None for counts in enough)
    return (low or FARTHEST_FORECAST, high), likely


def _more(runs: tuple[int, int | None], likely: int | None) -> str:
    low, high = runs
    if likely is None:
        return f"at least {count_of(low, 'more run')}"
    spread = f" ({low} to {high})" if high else f" (at least {low}, and perhaps many)"
    return f"about {count_of(likely, 'more run')}{'' if low == high else spread}"
