"""The model against its runs: each one left out in turn, those it never saw, and the stages that led to it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.plots import chart
from similitude.plots.axis import Axis, number, spans_decades, titled
from similitude.plots.chart import Chart, Curve, Mark, Points, Style, run_marks, whiskers
from similitude.plots.slicing import Slices
from similitude.plots.subject import Subject

RUN_ORDER = "Run, in the order listed"


def parity_chart(subject: Subject) -> Chart:
    return _parity("Each run, predicted without it", subject, subject.left_out)


def unseen_chart(subject: Subject, runs: pd.DataFrame) -> Chart:
    """Parity for runs that the model was not fitted to."""
    band = subject.model.predict(runs).iloc[:, :3].set_axis(["predicted", "lower", "upper"], axis=1)
    return _parity("Runs that it never saw", subject, band.assign(measured=runs[subject.output.name], suspect=False))


def residual_chart(subject: Subject) -> Chart:
    """A run falls on its bar exactly when its interval held it."""
    measured, sound, order = subject.measured, ~subject.suspect, _order(subject)
    predicted, lower, upper = subject.left_out[["predicted", "lower", "upper"]].to_numpy(float).T
    miss, below, above = (subject.errors(values - predicted, measured) for values in (measured, lower, upper))
    marks: list[Mark] = [whiskers("95 % interval", order, below, above)]
    shown = [miss[sound], np.zeros(1), *(np.quantile(v[sound], [0.2, 0.8]) for v in (below, above) if sound.any())]
    if subject.tolerance and sound.any():
        allowed = subject.errors(subject.allowed(subject.tolerance), measured[sound])
        # One line if it is the same for all runs, or else a piece over each.
        ends = np.column_stack([order[sound] - 0.5, order[sound] + 0.5, np.full(len(allowed), np.nan)])
        steps, edge = ends.ravel(), np.repeat(allowed, 3)
        if np.allclose(allowed, allowed[0], atol=0):
            steps, edge = np.array([ends[0, 0], ends[-1, 1], np.nan]), edge[:3]
        marks.append(Curve(f"Tolerance: {subject.tolerance}", chart.TOLERANCE, np.tile(steps, 2), np.r_[edge, -edge]))
        shown.append(np.median(allowed, keepdims=True))
    reach = np.abs(np.concatenate(shown))
    x = Axis.around(RUN_ORDER, order, whole=True)
    y = Axis.around(titled("Measured minus predicted", subject.error_unit), reach, -reach)
    marks += run_marks((x, y), order, miss, subject.suspect, subject.run_names)
    return Chart("What it missed by", x, y, (_zero(x), *marks))


def stage_charts(subject: Subject) -> list[Chart]:
    """Each stage's curve along the input that matters most, and what each leaves unexplained at the runs."""
    slices, k, name = Slices.through(subject), subject.ranked[0], subject.output.name
    trace = slices.traces[k]
    points = np.tile(slices.setting, (len(trace), 1))
    points[:, k] = np.nan_to_num(trace)
    curves = subject.model.stages(subject.table(points), name)
    styles = [*chart.OTHERS[: curves.shape[1] - 1], chart.MODEL]
    y = Axis.around(subject.title, curves, subject.measured[~subject.suspect], log=subject.logarithmic)
    lines = [
        Curve(str(stage).capitalize(), style, trace, np.where(np.isnan(trace), np.nan, curves[stage]))
        for stage, style in zip(curves, styles, strict=False)
    ]
    marks: tuple[Mark, ...] = (*reversed(lines), *slices.runs_along(k, y))
    along = Chart("Stage by stage", subject.dimensions[k].axis, y, marks, note=slices.held)
    return [along, _stage_residuals(subject, styles)] if (~subject.suspect).any() else [along]


def _parity(title: str, subject: Subject, runs: pd.DataFrame) -> Chart:
    measured, predicted, lower, upper = runs[["measured", "predicted", "lower", "upper"]].to_numpy(float).T
    shown = (measured[~(suspect := runs["suspect"].to_numpy(bool))], predicted)
    log = spans_decades(*shown) or (subject.logarithmic and all((values > 0).all() for values in shown))
    x, y = (Axis.around(f"{w} {subject.title}", *shown, log=log) for w in ("Measured", "Predicted"))
    ends = np.array([x.low, x.high])
    marks: tuple[Mark, ...] = (
        Curve("Perfect agreement", chart.GUIDE, ends, ends),
        whiskers("95 % interval", measured, lower, upper),
        *run_marks((x, y), measured, predicted, suspect, [str(name) for name in runs.index]),
    )
    return Chart(title, x, y, marks)


def _stage_residuals(subject: Subject, styles: Sequence[Style]) -> Chart:
    sound = ~subject.suspect
    order, measured = _order(subject)[sound], subject.measured[sound]
    fitted = subject.model.stages(subject.table(subject.runs[sound]), subject.output.name)
    marks: list[Mark] = []
    for place, (stage, style) in enumerate(zip(fitted, styles, strict=False)):
        miss = subject.errors(measured - fitted[stage].to_numpy(float), measured)
        label = f"{str(stage).capitalize()}: RMS {number(float(np.sqrt(np.mean(miss**2))))} {subject.error_unit}"
        marks.append(Points(label.strip(), Style(style.colour, max(11 - 2.5 * place, 4)), order, miss))
    x = Axis.around(RUN_ORDER, order, whole=True)
    misses = [mark.y for mark in marks if isinstance(mark, Points)]
    y = Axis.around(titled("Measured minus stage", subject.error_unit), *misses, [0.0])
    note = "The later stages were fitted to these runs, so they flatter. The verdict leaves each run out."
    return Chart("What each stage leaves", x, y, (_zero(x), *marks), note=note)


def _order(subject: Subject) -> Array:
    """Each run's number among all the model's runs, which include those that lack this output."""
    return np.flatnonzero(~np.isnan(subject.model.measured.y[:, 0])).astype(np.float64) + 1


def _zero(x: Axis) -> Curve:
    return Curve("", chart.GUIDE, np.array([x.low, x.high]), np.zeros(2))
