"""How alike the processes are in shape: the relatives among themselves, and each with the new runs."""

import numpy as np

from similitude.plots import chart
from similitude.plots.axis import Axis
from similitude.plots.chart import Cells, Chart
from similitude.plots.subject import Subject
from similitude.similarity import Likeness, Trend, compare

MOST_SHOWN = 12
BOUNDS = np.array([0.0, 2, 5, 10, 20, 30, 60, 100])


def trends(subject: Subject) -> dict[str, Trend]:
    """Each relative's curve against the runs that are not suspect, the most leaned on first.

    Repeats of a setting are averaged, since their scatter is no trend.
    """
    sound, weights = ~subject.suspect, subject.explanation.weights
    settings, group = np.unique(subject.runs[sound], axis=0, return_inverse=True)
    readings = np.bincount(group.ravel(), subject.measured[sound]) / np.bincount(group.ravel())
    curves = subject.relatives(settings if sound.any() else subject.probes[:1]).iloc[: len(settings)]
    names = sorted(map(str, curves), key=lambda name: -weights.get(name, 0.0))
    return {name: compare(curves[name], readings) for name in names}


def kinship_chart(likeness: Likeness, with_runs: dict[str, Trend]) -> Chart:
    names = [name for name in with_runs if name in likeness.processes][:MOST_SHOWN]
    values = np.zeros((len(names) + 1, len(names) + 1))
    values[1:, 1:] = likeness.matrix("residual").loc[names, names]
    values[0, 1:] = values[1:, 0] = [with_runs[name].residual for name in names]
    np.fill_diagonal(values, np.nan)
    labels = ["New runs", *names]
    cells = Cells("Difference in shape [% of the spread]", 100 * values[::-1], BOUNDS, chart.BLUES)
    note = f"These are the {len(names)} most leaned on, of {len(with_runs)}." if len(with_runs) > len(names) else ""
    return Chart("Who resembles whom", Axis.of_levels("", labels), Axis.of_levels("", labels[::-1]), (), cells, note)
