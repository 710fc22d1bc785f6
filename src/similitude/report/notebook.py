"""What a notebook shows for a model."""

from similitude.model import Model
from similitude.plots.checks import parity_chart
from similitude.plots.slicing import Slices
from similitude.plots.subject import Subject
from similitude.report.rendering import render

MOST_OUTPUTS = 12
MOST_SLICES = 2


def summary(model: Model) -> str:
    """HTML without scripts: how each output stands, and plots of the first."""
    subjects = [Subject.of(model, name) for name in model.outputs[:MOST_OUTPUTS]]
    slices = Slices.through(first := subjects[0])
    charts = slices.charts()[:MOST_SLICES]
    charts += [parity_chart(first)] if len(first.runs) else []
    return render("notebook.html", model=model, subjects=subjects, slices=slices, charts=charts)
