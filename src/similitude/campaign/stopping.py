"""Whether a model meets its tolerance, and about how many more runs it needs if not.

Error means the gap between a prediction and a fresh measurement, over the region: what `verify` will see.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.campaign import accuracy
from similitude.campaign.accuracy import Tolerances, count_of, rms
from similitude.campaign.space import Space
from similitude.columns import Table, as_frame
from similitude.errors import DataError
from similitude.model import Model
from similitude.tolerance import Tolerance

FEWEST_RUNS = 4
TRUST = 3  # the model's own intervals count as this many runs, against the evidence of leaving runs out
CONFIDENCE = 0.9
WORST_CASE = 2.5  # the largest error, in standard deviations at the least certain point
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
    crosses_zero: bool = False  # under a tolerance that is a share of the reading

    def __str__(self) -> str:
        words = self.tolerance.describe
        error = f"the error is about {words(self.estimate)} and unlikely to be above {words(self.bound)}"
        against = f"{error}; the tolerance is {self.tolerance}"
        text = {
            "done": f"{against}. That is met.",
            "more runs": f"{against}. It needs {_more(self.more_runs)}.",
            "too few runs": f"too few runs ({self.runs}) to judge the error. It needs {_more(self.more_runs)}.",
            "check suspects": f"{against}. That is met only if its suspect runs are wrong.",
            "too noisy": f"{against}. Scatter alone, about {words(self.noise)}, puts that out of reach.",
        }[self.state]
        hint = " Its readings pass near zero, where a share of the reading allows no error: use '% of full scale'."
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

    def __str__(self) -> str:
        if self.done:
            return "Stop: the tolerance is met. Freeze the model, and verify it on runs that it has not seen."
        sentences = []
        if self._in("more runs") or self._in("too few runs"):
            sentences.append(f"Go on: the tolerance needs {_more(self.more_runs)}.")
        if names := self._in("check suspects"):
            sentences.append(f"Check the suspect runs of {names}: correct, exclude or repeat them.")
        if names := self._in("too noisy"):
            sentences.append(
                f"More runs are unlikely to bring {names} within tolerance, because the measurements scatter by more. "
                "Widen the tolerance, or measure more precisely."
            )
        return " ".join(sentences)

    def _in(self, state: State) -> str:
        names = [name for name, standing in self.outputs.items() if standing.state == state]
        return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def advise(model: Model, tolerance: Tolerances, region: Table | None = None) -> Advice:
    """Judge the model against its tolerance over the points of `region`, by default the family's ranges."""
    tolerances = accuracy.by_output(tolerance, model.schema)
    points = Space().region(model) if region is None else as_frame(region, "region's points")
    if not len(points):
        raise DataError("The region has no points. Give some, or leave it out.")
    measured, curve = model.predict(points), model.predict(points, noise=False)
    return Advice({name: _standing(model, name, allowed, measured, curve) for name, allowed in tolerances.items()})


def _standing(model: Model, name: str, tolerance: Tolerance, measured: pd.DataFrame, curve: pd.DataFrame) -> Standing:
    values = measured[name].to_numpy()
    total, unknown = (
        tolerance.shares(accuracy.deviation(band, f"{name}_lower", f"{name}_upper"), values)
        for band in (measured, curve)
    )
    left_out = model.leave_one_out(name)
    errors = (left_out["predicted"] - left_out["measured"]).to_numpy()
    missed = accuracy.shares(tolerance, errors, left_out["measured"], values)
    sound = ~left_out["suspect"].to_numpy(dtype=bool)
    with np.errstate(all="ignore"):
        surprises = np.nan_to_num(errors / accuracy.deviation(left_out, "lower", "upper"))[sound]
        scatter = np.nan_to_num(np.sqrt(np.maximum(total**2 - unknown**2, 0)))
    runs = _distinct(model, name, sound)
    # The intervals are widened or narrowed by how well they held for the runs that were left out.
    calibration = np.sqrt((TRUST + (surprises**2).sum()) / (TRUST + len(surprises)))
    estimate, noise = (float(calibration * _summary(tolerance, part)) for part in (total, scatter))
    bound = estimate * _margin(runs)
    fewest = _fewest(model, len(values))
    state: State = "more runs"
    if runs < fewest:
        state = "too few runs"
    elif bound <= 1:
        doubtful = (missed[~sound] > 1).any() and (tolerance.statistic != "rms" or rms(missed) > 1)
        state = "check suspects" if doubtful else "done"
    elif noise > 1 and noise > 0.7 * estimate and runs >= 2 * fewest:
        state = "too noisy"
    more = (0, 0) if state in ("done", "check suspects") else _forecast(estimate, noise, runs, fewest, model)
    crosses = tolerance.basis == "reading" and bool(values.min() <= 0 <= values.max())
    return Standing(name, tolerance, state, len(left_out), estimate, bound, noise, more, crosses)


def _distinct(model: Model, name: str, sound: Array) -> int:
    """Repeats of one setting say nothing of the others."""
    x = model.measured.x[~np.isnan(model.measured.y[:, model.outputs.index(name)])]
    return len(np.unique(x[sound].round(2), axis=0))


def _fewest(model: Model, points: int) -> int:
    return min(max(FEWEST_RUNS, len(model.inputs) + 1), points)


def _summary(tolerance: Tolerance, deviations: Array) -> float:
    return rms(deviations) if tolerance.statistic == "rms" else WORST_CASE * float(deviations.max())


def _margin(runs: int) -> float:
    return accuracy.confidence_factor(max(runs, 1), CONFIDENCE)


def _forecast(estimate: float, noise: float, runs: int, fewest: int, model: Model) -> tuple[int, int | None]:
    """The error that runs can remove falls as a power of their number, at a fast rate or at a slow one."""
    totals = np.arange(max(runs + 1, fewest), runs + FARTHEST_FORECAST)
    margins = np.array([_margin(total) for total in totals])

    def needed(rate: float, floor: float) -> int | None:
        excess = np.sqrt(max(estimate**2 - floor**2, 0)) * ((totals + 1) / (runs + 1)) ** -rate
        enough = margins * np.hypot(floor, excess) <= 1
        return int(totals[enough.argmax()] - runs) if enough.any() else None

    return needed(2.0, 0.0) or FARTHEST_FORECAST, needed(0.6, noise)


def _more(runs: tuple[int, int | None]) -> str:
    low, high = runs
    if high is None:
        return f"at least {count_of(low, 'more run')}, and perhaps many more"
    return f"about {count_of(low, 'more run')}" if low == high else f"about {low} to {high} more runs"
