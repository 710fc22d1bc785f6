"""Everything that the report shows of one output, computed once for the page and for the figures."""

from dataclasses import dataclass

import pandas as pd

from similitude.campaign import studies
from similitude.family import Family
from similitude.plots.chart import Chart
from similitude.plots.checks import parity_chart, residual_chart, stage_charts, unseen_chart
from similitude.plots.doubt import doubt_chart
from similitude.plots.kinship import kinship_chart, trends
from similitude.plots.learning import History, learning_chart
from similitude.plots.slicing import Slices
from similitude.plots.subject import Subject
from similitude.report import sliders
from similitude.similarity import Trend, among_relatives
from similitude.study import Study


@dataclass(frozen=True, eq=False)
class Chapter:
    subject: Subject
    slices: Slices
    packed: str  # what the sliders show; empty if there are none
    charts: dict[str, list[Chart]]  # by the name of their figure; those that the runs cannot support are absent
    trends: dict[str, Trend]
    odd_one_out: str | None
    forecasts: pd.DataFrame  # results against the predictions on their sheets

    @classmethod
    def of(cls, subject: Subject, family: Family, study: Study, unseen: pd.DataFrame, budget: int) -> "Chapter":
        """`unseen` holds the verification runs, and `budget` is the number of predictions to spend on sliders."""
        name, slices = subject.output.name, Slices.movable(subject, budget)
        likeness = among_relatives(family, subject.model.configuration)[name]
        planned, failed = (table.dropna(subset=study.inputs) for table in (study.pending, study.failed))
        charts = {"slices": slices.charts(), "uncertainty": [doubt_chart(subject, None, planned, failed)]}
        if len(subject.runs):
            charts["parity"], charts["residuals"] = [parity_chart(subject)], [residual_chart(subject)]
            charts["learning-curve"] = [learning_chart(subject, History.of(family, subject))]
        if len(measured := unseen.dropna(subset=name)):
            charts["verification"] = [unseen_chart(subject, measured)]
        if (kinship := kinship_chart(likeness, with_runs := trends(subject))).cells and pd.notna(
            kinship.cells.values
        ).any():
            charts["similarity"] = [kinship]
        if subject.model.method == "staged":
            charts["stages"] = stage_charts(subject)
        packed = sliders.packed(slices) if slices.sliders else ""
        forecasts = studies.reviewed(study, subject.model, pd.concat([study.runs, study.verification]))
        return cls(subject, slices, packed, charts, with_runs, likeness.odd_one_out, forecasts)
