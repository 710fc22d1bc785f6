"""The report's plots as Matplotlib figures. Each shows one output, by default the first."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from similitude.errors import SettingError
from similitude.family import Family
from similitude.model import Model
from similitude.plots.chart import Chart
from similitude.plots.checks import parity_chart, residual_chart, stage_charts
from similitude.plots.doubt import doubt_chart
from similitude.plots.kinship import kinship_chart, trends
from similitude.plots.learning import History, learning_chart
from similitude.plots.slicing import Slices
from similitude.plots.subject import Stated, Subject
from similitude.similarity import among_relatives

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["learning_curve", "parity", "residuals", "save", "similarity", "slices", "stages", "uncertainty"]


def slices(model: Model, output: str | None = None, *, at: Mapping[str, Any] | None = None) -> "Figure":
    """The new process with its interval and runs, over its relatives: a panel for each input.

    `at` holds the other inputs at these values. By default each is amid the runs.
    """
    return _draw(*Slices.through(Subject.of(model, output), at).charts())


def uncertainty(model: Model, output: str | None = None, *, over: Sequence[str] | None = None) -> "Figure":
    """The half-width of the 95 % interval `over` one input or two, by default those that matter most."""
    return _draw(doubt_chart(Subject.of(model, output), [over] if isinstance(over, str) else over))


def parity(model: Model, output: str | None = None) -> "Figure":
    """Each run's prediction from the other runs, against its measurement."""
    return _draw(parity_chart(Subject.of(model, output)))


def residuals(model: Model, output: str | None = None, *, tolerance: Stated | None = None) -> "Figure":
    """What those predictions missed by, run by run, beside their intervals and a tolerance such as "2 %"."""
    return _draw(residual_chart(Subject.of(model, output, tolerance)))


def stages(model: Model, output: str | None = None) -> "Figure":
    """The curves that lead to the prediction: for the staged method, base, amendment and re-amendment."""
    return _draw(*stage_charts(Subject.of(model, output)))


def learning_curve(
    family: Family, model: Model, output: str | None = None, *, tolerance: Stated | None = None
) -> "Figure":
    """The error after the first few runs, with and without the relatives. `family` is the one that made `model`."""
    subject = Subject.of(model, output, tolerance)
    return _draw(learning_chart(subject, History.of(_family_of(subject, family), subject)))


def similarity(family: Family, model: Model, output: str | None = None) -> "Figure":
    """The difference in shape between each pair of processes, the new one among them."""
    subject = Subject.of(model, output)
    likeness = among_relatives(_family_of(subject, family), model.configuration)
    return _draw(kinship_chart(likeness[subject.output.name], trends(subject)))


def save(figure: "Figure", path: str | PathLike[str]) -> None:
    """Write a figure as .svg, .pdf or .png, with text that stays editable."""
    from similitude.plots import drawing

    drawing.save(figure, path)


def _family_of(subject: Subject, family: Family) -> Family:
    """The family, with the subject's output alone."""
    if family.inputs != subject.model.inputs or subject.output.name not in family.outputs:
        raise SettingError(f"{family!r} did not make this model of {subject.output.name!r}. Give the family that did.")
    return family.only(subject.output.name)


def _draw(*charts: Chart) -> "Figure":
    from similitude.plots import drawing  # the report needs the charts, but should not wait for Matplotlib

    return drawing.draw(charts)
