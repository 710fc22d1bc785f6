"""The learning curve: what the model would have been after its first few runs, with and without the relatives.

Suspect runs play no part, and every point is judged on all the others. A run that came later is simply predicted,
and one that the early model had seen is left out in turn. So the curve ends at the leave-one-out error.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.columns import with_columns
from similitude.family import Family
from similitude.model import Model
from similitude.plots import chart
from similitude.plots.axis import Axis, titled
from similitude.plots.chart import Chart, Curve, Mark, Points, Style
from similitude.plots.subject import Subject

REFITS = 4  # between none of the runs and all of them
FEWEST_ALONE = 2


@dataclass(frozen=True, eq=False)
class History:
    """By number of runs, models of one output."""

    migrated: dict[int, Model]
    alone: dict[int, Model]

    @classmethod
    def of(cls, family: Family, subject: Subject) -> "History":
        """Runs that lack the output are not counted."""
        model, name, total = subject.model, subject.output.name, len(subject.runs)
        stated = {name: f"(uncertainty of {name})"}
        runs = with_columns(model.runs, {stated[name]: model.measured.sd[:, 0]}).dropna(subset=name)
        between = np.geomspace(min(FEWEST_ALONE, total) or 1, total or 1, REFITS + 1)[:-1].round().astype(int)
        counts = sorted({0, *between.tolist()} - {total}) if total else []

        def refit(source: Family, count: int) -> Model:
            # The later runs stay as pending ones, so that the model knows a level that only they have.
            known = runs[name].where((np.arange(total) < count) & ~subject.suspect)
            return source.migrate(
                with_columns(runs.drop(columns=name), {name: known.to_numpy()}), model.configuration, uncertainty=stated
            )

        alone = family.alone()
        return cls({n: refit(family, n) for n in counts}, {n: refit(alone, n) for n in counts if n >= FEWEST_ALONE})


def learning_chart(subject: Subject, history: History) -> Chart:
    total, last = len(subject.runs), subject.left_out
    if subject.tolerance and _error(subject, last["predicted"].to_numpy(float)[~subject.suspect]) == np.inf:
        note = "A share of a reading of zero has no bound, so the tolerance is not drawn."
        return replace(learning_chart(replace(subject, tolerance=None), history), note=note)
    marks: list[Mark] = []
    errors = []
    migrated = {count: Subject.of(model, subject.output.name) for count, model in history.migrated.items()}
    together = {count: _unseen(subject, then, then.left_out["predicted"]) for count, then in migrated.items()}
    alone = {count: _unseen_alone(subject, model, migrated[count]) for count, model in history.alone.items()}
    for label, style, early, final in (
        ("New runs alone", chart.OTHERS[0], alone, last["alone"]),
        ("With the relatives", chart.MODEL, together, last["predicted"]),
    ):
        counts = np.array([*early, total], dtype=float)
        predictions = [*early.values(), final.to_numpy(float)[~subject.suspect]]
        errors.append(error := np.array([_error(subject, predicted) for predicted in predictions]))
        marks += [Curve(label, style, counts, error), Points("", Style(style.colour, 6), counts, error)]
    x, tolerance = Axis.around("Runs, in the order listed", [0, total], whole=True), subject.tolerance
    title = titled("RMS error", subject.error_unit)
    if tolerance:
        errors.append(level := np.full(2, tolerance.value))
        marks.insert(0, Curve("Tolerance", chart.TOLERANCE, np.array([x.low, x.high]), level))
        unit = tolerance.unit if tolerance.basis == "absolute" else f"% of {tolerance.basis}"
        title = titled("RMS error" if tolerance.statistic == "rms" else "Largest error", unit)
    return Chart("Learning curve", x, Axis.around(title, *errors, log=True), tuple(marks))


def _unseen_alone(subject: Subject, early: Model, migrated: Subject) -> Array:
    """A migrated model of the same method and runs has already left each run out of a model of the runs alone."""
    then, known = Subject.of(early, subject.output.name), migrated.left_out["alone"]
    reusable = migrated.model.method == early.method and known.notna().all()
    return _unseen(subject, then, known if reusable else then.left_out["predicted"])


def _unseen(subject: Subject, then: Subject, left_out: "pd.Series[float]") -> Array:
    """Each sound run, predicted by the early model without that run."""
    if not len(sound := subject.runs[~subject.suspect]):
        return np.empty(0)
    predicted = then.model.predict(subject.table(sound)).iloc[:, 0].to_numpy(float, copy=True)
    predicted[: len(left_out)] = left_out
    return predicted


def _error(subject: Subject, predicted: Array) -> float:
    sound, tolerance = ~subject.suspect, subject.tolerance
    if not sound.any():
        return np.nan
    misses = np.abs(predicted - subject.measured[sound])
    if tolerance is None:
        return float(np.sqrt(np.mean(subject.errors(misses, subject.measured[sound]) ** 2)))
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.where(misses == 0, 0.0, misses / subject.allowed(tolerance))
    return tolerance.value * float(np.sqrt(np.mean(shares**2)) if tolerance.statistic == "rms" else shares.max())
